import argparse
import os
import sys
from pathlib import Path

from runtime.common import process
from runtime.plugin_installer import plugin, turns
from runtime.plugin_installer.simulator import SimulatedHost

STATUS_EXIT = {"installed": 0, "absent": 3, "partial": 4}


def change(host: SimulatedHost, options: argparse.Namespace) -> str:
    host.boot()
    with turns.exclusively(host.state):
        host.tidy()
        if options.command == "uninstall":
            if not turns.may_uninstall(host.state, options.installation):
                return "a later installation owns the plugin, so it stays"
            return plugin.uninstall(host, options.version)
        if not turns.may_install(host.state, options.installation):
            return "this installation has been uninstalled, so nothing is installed"
        return plugin.install(host, options.version)


def main() -> int:
    parser = argparse.ArgumentParser(prog="plugin-installer", description="Works on a simulated Windows host.")
    parser.add_argument("command", choices=["install", "upgrade", "uninstall", "status", "pause", "await-uninstall"])
    parser.add_argument("--host", type=Path, default=Path("/host"), help="the simulated host's directory")
    parser.add_argument("--version", default=os.environ.get("PLUGIN_VERSION", "1"))
    parser.add_argument("--installation", default=os.environ.get("PLUGIN_INSTALLATION", ""))
    parser.add_argument("--daemonset", help="for await-uninstall: NAMESPACE/NAME")
    parser.add_argument("--seconds", type=float, default=240)
    parser.add_argument("--unreachable-seconds", type=float, default=30)
    options = parser.parse_args()
    host = SimulatedHost(options.host)

    if options.command == "pause":
        process.begin().wait()
    elif options.command == "await-uninstall":
        from driverlab.kube import Client
        from runtime.plugin_installer.awaiting import wait

        limits = {"seconds": options.seconds, "unreachable_seconds": options.unreachable_seconds}
        return int(not wait(Client.in_cluster(timeout=10), *options.daemonset.split("/"), **limits))
    elif options.command == "status":
        print(status := plugin.status(host, options.version))
        return STATUS_EXIT[status.word]
    else:
        # A change that has begun is finished, even if the pod is being deleted.
        process.begin()
        try:
            print(change(host, options))
        except OSError as error:
            print(f"{options.command} failed: {error}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
