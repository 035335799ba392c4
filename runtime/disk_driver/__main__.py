import argparse
from pathlib import Path

from driverlab.csi import messages
from runtime.common import nodeplugin, process
from runtime.common.serving import SERVICES, Identity
from runtime.disk_driver.node import NodeService


def main() -> None:
    parser = argparse.ArgumentParser(prog="disk-driver")
    nodeplugin.add_options(parser, "named-disk.csi.cloud-director.vmware.com")
    parser.add_argument("--cloud-config", type=Path, help="serves the Controller service too")
    parser.add_argument("--credentials", type=Path, default=Path("/etc/kubernetes/vcloud/basic-auth"))
    parser.add_argument("--ca-file", type=Path, help="if it exists, trusted in place of the system's authorities")
    options = parser.parse_args()
    ending = process.begin()

    capability = messages.PluginCapability
    identity = Identity(options.drivername, capability.Service.CONTROLLER_SERVICE)
    identity.expansion = capability.VolumeExpansion.OFFLINE
    services = {SERVICES["Identity"]: identity, SERVICES["Node"]: NodeService(options.nodeid)}
    if options.cloud_config:
        import certifi

        from runtime.disk_driver.controller import ControllerService
        from runtime.disk_driver.director import Director
        from runtime.disk_driver.session import Config, Session

        authority = options.ca_file if options.ca_file and options.ca_file.exists() else Path(certifi.where())
        try:
            session = Session(Config.read(options.cloud_config), options.credentials, authority)
        except (ValueError, OSError) as error:
            parser.exit(1, f"{error}\n")
        services[SERVICES["Controller"]] = ControllerService(Director(session))
    nodeplugin.run(options, services, ending)


if __name__ == "__main__":
    main()
