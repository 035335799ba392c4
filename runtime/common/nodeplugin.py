"""Running a CSI node plugin: its socket, its registration with the kubelet, and its node's ready label."""

import argparse
import logging
import queue
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from google.protobuf.descriptor import ServiceDescriptor

from driverlab.csi import registration
from driverlab.kube import Client, KubeError
from runtime.common import serving

REGISTRATION = registration.DESCRIPTOR.services_by_name["Registration"]
RETRY_SECONDS = 1
log = logging.getLogger(__name__)


def add_options(parser: argparse.ArgumentParser, driver: str) -> None:
    parser.add_argument("--drivername", default=driver)
    parser.add_argument("--nodeid", required=True)
    parser.add_argument("--endpoint", default="unix:///csi/csi.sock")
    parser.add_argument("--kubelet-registration-path", help="the endpoint's path on the node; registers the plugin")
    parser.add_argument("--registration-dir", type=Path, default=Path("/registration"))
    parser.add_argument(
        "--ready-label",
        choices=["true", "false"],
        default="false",
        help="label the node DRIVER/driver-ready while registered",
    )


class Registration:
    def __init__(self, driver: str, endpoint: str) -> None:
        self.driver, self.endpoint = driver, endpoint
        self.outcomes: queue.SimpleQueue[bool] = queue.SimpleQueue()

    def GetInfo(self, _: object) -> registration.PluginInfo:
        return registration.PluginInfo(
            type="CSIPlugin", name=self.driver, endpoint=self.endpoint, supported_versions=["1.0.0"]
        )

    def NotifyRegistrationStatus(self, status: registration.RegistrationStatus) -> object:
        log.info("registered with the kubelet" if status.plugin_registered else f"not registered: {status.error}")
        self.outcomes.put(status.plugin_registered)
        return registration.RegistrationStatusResponse()


class ReadyLabel:
    def __init__(self, options: argparse.Namespace) -> None:
        self._api = Client.in_cluster(timeout=3) if options.ready_label == "true" else None
        self._node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": options.nodeid}}
        self._key = f"{options.drivername}/driver-ready"
        # Unknown at first: a killed plugin leaves its label behind.
        self._written: bool | None = None

    def show(self, ready: bool) -> None:
        if self._api and ready != self._written:
            try:
                self._api.patch(self._node, {"metadata": {"labels": {self._key: "true" if ready else None}}})
                self._written = ready
            except KubeError as error:
                log.warning("cannot label the node: %s", error)


def run(options: argparse.Namespace, services: Mapping[ServiceDescriptor, object], ending: threading.Event) -> None:
    server = serving.serve(serving.socket_path(options.endpoint), services)
    log.info("serving %s on %s", options.drivername, options.endpoint)
    if options.kubelet_registration_path:
        label = ReadyLabel(options)
        while not ending.is_set():
            _stay_registered(options, label, ending)
            ending.wait(RETRY_SECONDS)
    ending.wait()
    server.stop(grace=5).wait()


def _stay_registered(options: argparse.Namespace, label: ReadyLabel, ending: threading.Event) -> None:
    """Returns after a failed registration: the kubelet tries again only when the socket appears anew."""
    service = Registration(options.drivername, options.kubelet_registration_path)
    socket = options.registration_dir / f"{options.drivername}-reg.sock"
    server = serving.serve(socket, {REGISTRATION: service})
    registered = None
    while registered is not False and not ending.is_set():
        label.show(bool(registered))
        with suppress(queue.Empty):
            registered = service.outcomes.get(timeout=0.2)
    label.show(False)
    server.stop(grace=1).wait()
    socket.unlink(missing_ok=True)
