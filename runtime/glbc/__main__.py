import argparse
import os

from driverlab.kube import Client
from runtime.common import process, web
from runtime.common.work import Work
from runtime.glbc.controller import Controller
from runtime.glbc.hubs import Hub, KcpHub
from runtime.glbc.issuers import CertManager, OwnAuthority
from runtime.glbc.zone import Zone

ISSUERS = {"glbc-ca": OwnAuthority, "cert-manager": CertManager}


def main() -> None:
    parser = argparse.ArgumentParser(prog="glbc")
    parser.add_argument("--hub", choices=["kcp", "kubernetes"], required=True)
    parser.add_argument("--domain", default="dev.hcpapps.net")
    parser.add_argument("--dns-server", required=True, help="the address of the glbc-dns component")
    parser.add_argument("--ttl", type=int, default=60)
    parser.add_argument("--glbc-tls-provider", choices=ISSUERS, default="glbc-ca")
    options = parser.parse_args()
    ending, work = process.begin(), Work()

    # The syncer has pointed this at our own workspace, not at the cluster that the pod runs in.
    own = Client.in_cluster(timeout=10)
    issuer = ISSUERS[options.glbc_tls_provider](own, os.environ["NAMESPACE"])
    # Before the hub: kcp's has nothing to show until a workspace binds the export.
    web.show_ready()
    hub = KcpHub(own, ending) if options.hub == "kcp" else Hub(own)
    zone = Zone(options.dns_server, os.environ["DNS_TOKEN"], options.ttl)
    work.run(Controller(hub, zone, issuer, options.domain, work.wake).pending, ending)


if __name__ == "__main__":
    main()
