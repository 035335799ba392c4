"""Running a CSI node plugin: its socket, and its registration with the kubelet."""

import argparse
import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from google.protobuf.descriptor import ServiceDescriptor

from driverlab.csi import registration
from runtime.common import serving

log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser, driver: str) -> None:
    parser.add_argument("--drivername", default=driver)
    parser.add_argument("--nodeid", required=True)
    parser.add_argument("--endpoint", default="unix:///csi/csi.sock")
    parser.add_argument("--kubelet-registration-path", help="the endpoint's path on the node; registers the plugin")
    parser.add_argument("--registration-dir", type=Path, default=Path("/registration"))


class Registration:
    def __init__(self, driver: str, endpoint: str, on_result: Callable[[bool], None]) -> None:
        self.driver, self.endpoint, self.on_result = driver, endpoint, on_result

    def GetInfo(self, _: object) -> registration.PluginInfo:
        return registration.PluginInfo(
            type="CSIPlugin", name=self.driver, endpoint=self.endpoint, supported_versions=["1.0.0"]
        )

    def NotifyRegistrationStatus(self, status: registration.RegistrationStatus) -> object:
        # The kubelet retries a failed registration by itself.
        log.info("registered with the kubelet" if status.plugin_registered else f"not registered: {status.error}")
        self.on_result(status.plugin_registered)
        return registration.RegistrationStatusResponse()


def run(options: argparse.Namespace, services: Mapping[ServiceDescriptor, object], ending: threading.Event) -> None:
    servers = [serving.serve(serving.socket_path(options.endpoint), services)]
    socket = options.registration_dir / f"{options.drivername}-reg.sock"
    if options.kubelet_registration_path:
        service = Registration(options.drivername, options.kubelet_registration_path, lambda _: None)
        servers.append(serving.serve(socket, {registration.DESCRIPTOR.services_by_name["Registration"]: service}))
    log.info("serving %s on %s", options.drivername, options.endpoint)
    ending.wait()
    for server in reversed(servers):
        server.stop(grace=5).wait()
