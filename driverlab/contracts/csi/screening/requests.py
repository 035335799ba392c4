"""The calls of a made-up volume, derived from those that Kubernetes made for a real one."""

import hashlib
import posixpath
import re
import secrets
from collections.abc import Mapping
from typing import Any

from driverlab.contracts.csi.calls import MOUNTING, OPPOSITES, STARTING
from driverlab.kube import Object
from driverlab.scenario import Call

BASED_ON = {
    **{OPPOSITES[method]: method for method in STARTING},
    **dict.fromkeys(("ControllerExpandVolume", "CreateSnapshot", "DeleteSnapshot"), "CreateVolume"),
    "NodeExpandVolume": "NodePublishVolume",
}
"""The real call whose fields, and so whose secrets, each other call is sent with."""
HEX = re.compile(r"[0-9a-f]{4,}")


def another(name: str) -> str:
    """Return a new name of the same form, so that a step's glob fits it too."""
    renamed = HEX.sub(lambda match: secrets.token_hex(len(match[0]))[: len(match[0])], name)
    return renamed if renamed != name else f"{name}{secrets.randbelow(10**6)}"


class Requests:
    """Each is a merge patch over a real call. Its target lies in the real pod's directory, which the kubelet spares."""

    def __init__(self, real: Mapping[str, Call], source: Object | None = None) -> None:
        self._real, self._source = real, source
        publish = real["NodePublishVolume"]["request"]
        self._real_id = publish["volumeId"]
        creation = real["CreateVolume"]["request"] if "CreateVolume" in real else {}
        self._real_name = str(creation.get("name", self._real_id))
        self.name = self.id = another(self._real_name)
        self.size = int(creation.get("capacityRange", {}).get("requiredBytes", 0))
        self.snapshot_id, self.snapshot_parameters = "", dict[str, str]()
        self._snapshot_name = self.name.replace("pvc", "snapshot", 1)
        self._volume_context, self._publish_context = dict[str, str](), dict[str, str]()
        parent, leaf = posixpath.split(publish["targetPath"])
        renamed = parent.replace(self._real_name, self.name)
        self.target = posixpath.join(renamed if renamed != parent else f"{parent}{secrets.randbelow(10**6)}", leaf)

    @property
    def staging(self) -> str | None:
        path: str = self._real["NodePublishVolume"]["request"].get("stagingTargetPath", "")
        old, new = (hashlib.sha256(each.encode()).hexdigest() for each in (self._real_id, self.id))
        return path.replace(old, new).replace(self._real_name, self.name) or None

    def basis(self, method: str) -> Call:
        return self._real[BASED_ON.get(method, method)]

    def changes(self, method: str) -> Object:
        real = self.basis(method)["request"]
        if method == "CreateVolume":
            named = {key: text for key, text in real.get("parameters", {}).items() if self._real_name in text}
            parameters = {key: text.replace(self._real_name, self.name) for key, text in named.items()}
            return {"name": self.name, "parameters": parameters, "volumeContentSource": self._source}
        if method == "CreateSnapshot":
            parameters = dict.fromkeys(real.get("parameters", {})) | self.snapshot_parameters
            snapshot = {"name": self._snapshot_name, "sourceVolumeId": self.id, "parameters": parameters}
            return snapshot | {"accessibilityRequirements": None}
        if method == "DeleteSnapshot":
            return {"snapshotId": self.snapshot_id}
        changes: dict[str, Any] = {"volumeId": self.id}
        if method in STARTING:
            changes["volumeContext"] = self._volume_context
        if method in MOUNTING:
            changes["publishContext"] = self._publish_context
        if method.startswith("Node") and method != "NodeUnpublishVolume":
            changes["stagingTargetPath"] = self.staging
        if method in ("NodePublishVolume", "NodeUnpublishVolume"):
            changes["targetPath"] = self.target
        if method.endswith("ExpandVolume"):
            changes["capacityRange"] = {"requiredBytes": str(2 * self.size), "limitBytes": None}
        if method == "NodeExpandVolume":
            changes["volumePath"] = self.target
        return changes

    def learn(self, method: str, reply: Object) -> None:
        """Take from an answer what Kubernetes would pass on to later calls."""
        if method == "CreateVolume":
            volume = reply.get("volume", {})
            self.id, self.size = volume.get("volumeId", ""), int(volume.get("capacityBytes", 0)) or self.size
            self._volume_context = volume.get("volumeContext", {})
        elif method == "ControllerPublishVolume":
            self._publish_context = reply.get("publishContext", {})
        elif method == "CreateSnapshot":
            self.snapshot_id = reply.get("snapshot", {}).get("snapshotId", "")
