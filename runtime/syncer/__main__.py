import argparse
from pathlib import Path

from driverlab.kube import Client
from runtime.common import process, web
from runtime.common.work import Work
from runtime.syncer.syncing import Syncer
from runtime.syncer.translation import Translator


def main() -> None:
    parser = argparse.ArgumentParser(prog="syncer")
    parser.add_argument("--kubeconfig", required=True, help="for the workspace")
    parser.add_argument("--identity", required=True)
    parser.add_argument("--cluster", required=True, help="this cluster's name in placement labels")
    parser.add_argument("--kinds", required=True, help="comma-separated, such as apps/v1/Deployment")
    parser.add_argument("--schedule", choices=["true", "false"], default="false", help="place new namespaces here")
    options = parser.parse_args()
    ending, work = process.begin(), Work(every=1)

    hub = Client.from_kubeconfig(options.kubeconfig, timeout=10)
    translator = Translator(options.identity, hub.server)
    syncer = Syncer(
        hub, Client.in_cluster(timeout=10), translator, options.cluster, options.kinds.split(","), work.wake
    )
    syncer.schedules, syncer.authority = options.schedule == "true", Path(hub.configuration.ssl_ca_cert).read_bytes()
    web.show_ready()
    work.run(syncer.pending, ending)


if __name__ == "__main__":
    main()
