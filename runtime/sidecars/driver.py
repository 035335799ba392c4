"""Calling a CSI driver's controller, and what Kubernetes' words mean to it."""

import argparse
from functools import cached_property
from pathlib import Path
from typing import Any

import grpc
from google.protobuf.message_factory import GetMessageClass

from driverlab.kube import Client, Object
from runtime.common.serving import SERVICES
from runtime.sidecars import options

MODES = {"ReadWriteMany": "MULTI_NODE_MULTI_WRITER", "ReadOnlyMany": "MULTI_NODE_READER_ONLY"}
NEWER_MODES = {"ReadWriteOnce": "SINGLE_NODE_MULTI_WRITER", "ReadWriteOncePod": "SINGLE_NODE_SINGLE_WRITER"}
# After these the driver may have done the work all the same.
UNCERTAIN = ("DEADLINE_EXCEEDED", "UNAVAILABLE", "ABORTED", "CANCELLED")
# The stock sidecars' default timeouts, in seconds.
TIMEOUTS = {"ControllerPublishVolume": 15, "ControllerUnpublishVolume": 15}
TIMEOUT, START_SECONDS = 10, 180
OPTIONS = [
    ("grpc.default_authority", "localhost"),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.initial_reconnect_backoff_ms", 100),
]


class CallFailed(Exception):
    def __init__(self, error: grpc.RpcError) -> None:
        code = error.code().name
        super().__init__(f"rpc error: code = {code.title().replace('_', '')} desc = {error.details()}")
        self.code, self.uncertain = code, code in UNCERTAIN


class Driver:
    def __init__(self, socket: Path, flags: argparse.Namespace | None = None) -> None:
        self.flags = flags or options.parse(["provisioner"])
        self._channel = grpc.insecure_channel(f"unix://{socket}", OPTIONS)
        self.name: str = self.call("GetPluginInfo", service="Identity").name

    @cached_property
    def offers(self) -> set[str]:
        """The names of its plugin's services and of its controller's calls."""
        plugin = self.call("GetPluginCapabilities", service="Identity").capabilities
        names = {each.service.Type.Name(each.service.type) for each in plugin}
        calls = self.call("ControllerGetCapabilities").capabilities if "CONTROLLER_SERVICE" in names else []
        # One that is newer than our copy of the protocol has no name.
        return names | {each.rpc.Type.Name(each.rpc.type) for each in calls if each.rpc.type in each.rpc.Type.values()}

    def call(self, name: str, /, *, service: str = "Controller", **fields: Any) -> Any:
        method = SERVICES[service].methods_by_name[name]
        request = GetMessageClass(method.input_type)(**fields).SerializeToString()
        send: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(f"/csi.v1.{service}/{name}")
        own = {"GetPluginInfo": START_SECONDS, "Probe": self.flags.probe_timeout}
        try:
            reply = send(
                request, timeout=own.get(name) or self.flags.timeout or TIMEOUTS.get(name, TIMEOUT), wait_for_ready=True
            )
        except grpc.RpcError as error:
            raise CallFailed(error) from None
        return GetMessageClass(method.output_type).FromString(reply)

    def capability(self, spec: Object, mode: str, filesystem: str, flags: list[str]) -> Object:
        mount = {"mount": {"fs_type": filesystem, "mount_flags": flags}}
        modes = MODES | (NEWER_MODES if "SINGLE_NODE_MULTI_WRITER" in self.offers else {})
        access = {"block": {}} if spec.get("volumeMode") == "Block" else mount
        return {**access, "access_mode": {"mode": modes.get(mode, "SINGLE_NODE_WRITER")}}


def set_finalizer(api: Client, obj: Object, name: str, *, present: bool) -> None:
    """Refused if the object has changed meanwhile, so that nobody else's finalizer is lost."""
    finalizers = obj["metadata"].get("finalizers", [])
    if (name in finalizers) != present:
        wanted = [other for other in finalizers if other != name] + [name] * present
        api.patch(obj, {"metadata": {"finalizers": wanted, "resourceVersion": obj["metadata"]["resourceVersion"]}})
