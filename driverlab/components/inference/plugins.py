"""Finding a CSI driver's programs among workloads, from the sidecars' arguments and the volumes that they share."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from driverlab.components.model import Plugin
from driverlab.components.proxying import is_for_windows, pod_labels, selects
from driverlab.csi.proxy_patch import socket_of
from driverlab.images.references import Reference
from driverlab.kube import Object, name_of, namespace_of, pod_spec, selector

CONTROLLING = ("provisioner", "attacher", "resizer", "snapshotter")
SIDECARS = re.compile("|".join(("registrar", *CONTROLLING, "health-monitor", "snapshot-metadata", "liveness")))
LASTING = ("DaemonSet", "Deployment", "StatefulSet")
SIDECARS_SOCKET = "/run/csi/socket"
NAME_FLAGS = ("drivername", "driver-name", "plugin-name", "csi-driver-name")
# These change with each release, or say nothing of what a pod is.
PASSING_LABELS = re.compile(r"version|chart|heritage|managed-by|hash")
NAMING_LABELS = ("app", "app.kubernetes.io/name", "app.kubernetes.io/component", "component", "name")
OWN_LABEL = "driverlab/workload"
Place = tuple[str, str]
"""A volume's name, and a path in it. All host paths are in one volume, which has no name."""


@dataclass(frozen=True)
class Found:
    """A container that may be the driver."""

    plugin: Plugin
    workload: Object
    container: Object
    registers: bool
    sidecars: frozenset[str]


def find(objects: Sequence[Object]) -> list[Found]:
    """Each object must have its namespace."""
    workloads = [obj for obj in objects if obj["kind"] in LASTING and pod_spec(obj) and not is_for_windows(obj)]
    return [found for workload in workloads for found in _in_workload(workload, workloads)]


def signs_of_a_driver(objects: Sequence[Object]) -> list[str]:
    """Return a phrase for each thing that only a CSI driver has, whether or not its plugin can be recognised."""
    signs = [f"the CSIDriver {name_of(obj)}" for obj in objects if obj["kind"] == "CSIDriver"]
    for obj in objects:
        spec = pod_spec(obj) or {}
        containers = [*(spec.get("containers") or []), *(spec.get("initContainers") or [])]
        if any(map(_is_registrar, containers)):
            signs.append(f"the node-driver-registrar in the {obj['kind']} {obj['metadata'].get('name', '')}")
    return list(dict.fromkeys(signs))


def _is_registrar(container: Object) -> bool:
    named = any("driver-registrar" in str(container.get(key)) for key in ("name", "image", "command"))
    return named or bool(flag(container, "kubelet-registration-path")) or _sidecar_kind(container) == "registrar"


def node_plugins(found: Sequence[Found]) -> list[Found]:
    return [each for each in found if each.registers]


def controllers(found: Sequence[Found]) -> list[Found]:
    """Pods of their own come first, as a node plugin's calls are seen in any case; and of those, what provisions."""
    controlling = [each for each in found if each.sidecars.intersection(CONTROLLING)]
    apart = [each for each in controlling if not each.registers] or controlling
    return [each for each in apart if "provisioner" in each.sidecars] or apart


def driver_names(node: Found, objects: Sequence[Object]) -> list[str]:
    """From the surest sign that there is."""
    containers = (pod_spec(node.workload) or {})["containers"]
    paths = filter(None, (flag(container, "kubelet-registration-path") for container in containers))
    folders = [name for path in paths if "." in (name := posixpath.basename(posixpath.dirname(path)))]
    declared = [obj["metadata"]["name"] for obj in objects if obj["kind"] == "CSIDriver"]
    flagged = [name for name in (flag(node.container, each) for each in NAME_FLAGS) if name and "$" not in name]
    classes = [obj.get("provisioner") for obj in objects if obj["kind"] == "StorageClass"]
    signs = flagged or [name for name in declared if name in folders] or declared or folders or classes
    return list(dict.fromkeys(filter(None, signs)))


def relays(node: Found, found: Sequence[Found], objects: Sequence[Object]) -> list[Object]:
    """Workloads that only mount the node plugin's socket, to let a developer reach it."""
    place = _place(node.workload, node.container, node.plugin.socket or "")
    folder = posixpath.dirname(place[1]) if place and not place[0] else None
    others = [obj for obj in objects if pod_spec(obj) and all(obj is not each.workload for each in found)]
    mounting = [obj for obj in others if folder and set(_host_paths(obj).values()) == {folder}]
    return [obj for obj in mounting if not any(map(_sidecar_kind, (pod_spec(obj) or {})["containers"]))]


def flag(container: Object, name: str) -> str | None:
    variables = {item.get("name"): str(item.get("value", "")) for item in container.get("env") or []}
    words = " ".join(map(str, [*(container.get("command") or []), *(container.get("args") or [])]))
    words = re.sub(r"\$[({](\w+)[)}]", lambda match: variables.get(match[1]) or match[0], words)
    match = re.search(rf"(?:^|\s)--?{name}[= ][\"']?([^\s\"']+)", words)
    return match[1] if match else None


def _in_workload(workload: Object, workloads: Sequence[Object]) -> list[Found]:
    spec = pod_spec(workload) or {}
    lasting = [*spec["containers"], *(c for c in spec.get("initContainers") or [] if c.get("restartPolicy"))]
    sidecars = [(kind, container) for container in lasting if (kind := _sidecar_kind(container))]
    others = [container for container in spec["containers"] if not _sidecar_kind(container)]
    kinds = frozenset(kind for kind, _ in sidecars)
    registers = "registrar" in kinds or any(
        path.endswith("plugins_registry") for path in _host_paths(workload).values()
    )
    addresses = [(c, _path(flag(c, "csi-address") or SIDECARS_SOCKET)) for kind, c in sidecars if kind != "liveness"]
    places = list(dict.fromkeys(filter(None, (_place(workload, *each) for each in addresses))))
    named = [(container, path) for container in others if (path := socket_of(container))]
    if places:
        paths = [(c, found) for c in others for place in places if (found := _paths_in(workload, c, place))]
        sharing = [(c, _own_socket(workload, c, found)) for c, found in paths]
        sharing = [pair for number, pair in enumerate(sharing) if pair not in sharing[:number]]
        serving = [pair for pair in sharing if pair in named] or sharing
    else:
        serving = named if registers else []
    # Of several on a node, the driver is the one whose mounts reach the node.
    serving = [pair for pair in serving if _propagates(pair[0])] or serving
    serving = [(c, path) for c, path in serving if _place(workload, c, path) in places] or serving
    labels = _selector(workload, workloads)
    return [
        Found(
            Plugin(namespace=namespace_of(workload) or "default", selector=labels, container=c["name"], socket=path),
            workload,
            c,
            registers,
            kinds,
        )
        for c, path in serving
    ]


def is_stock_sidecar(container: Object) -> bool:
    return bool(_sidecar_kind(container)) or "snapshot-controller" in str(container.get("image"))


def _sidecar_kind(container: Object) -> str | None:
    image = posixpath.basename(Reference.parse(container.get("image") or "").repository)
    command = posixpath.basename(str((container.get("command") or [""])[0]))
    for name in (command, image, container.get("name") or ""):
        # A driver may be called something-provisioner too, but it does not dial a CSI socket.
        match = SIDECARS.search(name)
        if match and (flag(container, "csi-address") or name.startswith("csi-") or match[0] == "liveness"):
            return match[0]
    return None


def _path(address: str) -> str:
    return "/" + address.removeprefix("unix:").lstrip("/")


def _root_of(workload: Object, mount: Object) -> Place:
    host = _host_paths(workload).get(mount["name"])
    root = posixpath.join("/" if host is None else f"{host}/", mount.get("subPath") or "")
    return "" if host is not None else mount["name"], posixpath.normpath(root)


def _place(workload: Object, container: Object, path: str) -> Place | None:
    around = [m for m in container.get("volumeMounts") or [] if path.startswith(m["mountPath"].rstrip("/") + "/")]
    if not around:
        return None
    mount = max(around, key=lambda each: len(each["mountPath"]))
    volume, root = _root_of(workload, mount)
    return volume, posixpath.normpath(posixpath.join(root, posixpath.relpath(path, mount["mountPath"])))


def _paths_in(workload: Object, container: Object, place: Place) -> list[str]:
    """Return each path by which a container reaches a place, that through the narrowest mount first."""
    found = []
    for mount in container.get("volumeMounts") or []:
        volume, root = _root_of(workload, mount)
        if volume == place[0] and not (inside := posixpath.relpath(place[1], root)).startswith(".."):
            found.append((len(inside), posixpath.join(str(mount["mountPath"]), inside)))
    return [path for _, path in sorted(found)]


def _own_socket(workload: Object, container: Object, dialled: Sequence[str]) -> str:
    """A container that names another socket, on a volume that others can mount, listens behind a relay."""
    named = socket_of(container)
    return named if named and (named in dialled or _place(workload, container, named)) else dialled[0]


def _propagates(container: Object) -> bool:
    return any(mount.get("mountPropagation") == "Bidirectional" for mount in container.get("volumeMounts") or [])


def _host_paths(workload: Object) -> dict[str, str]:
    volumes = (pod_spec(workload) or {}).get("volumes") or []
    return {v["name"]: str(v["hostPath"].get("path")).rstrip("/") for v in volumes if v.get("hostPath")}


def _selector(workload: Object, workloads: Sequence[Object]) -> str:
    """Return one label that tells its pods from the others', or several, or else one of our own."""
    labels = {key: value for key, value in pod_labels(workload).items() if not PASSING_LABELS.search(key)}
    others = [each for each in workloads if each is not workload and namespace_of(each) == namespace_of(workload)]
    keys = [*(key for key in NAMING_LABELS if key in labels), *labels]
    for tried in filter(None, [*(f"{key}={labels[key]}" for key in keys), selector(labels)]):
        if not any(selects(tried, pod_labels(other)) for other in others):
            return tried
    return f"{OWN_LABEL}={name_of(workload)[-63:].lstrip('-.')}"
