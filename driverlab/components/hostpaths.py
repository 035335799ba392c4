"""Where a component's pods can write on their nodes."""

import posixpath
from collections.abc import Iterable

from driverlab.components import proxying
from driverlab.components.model import Csi
from driverlab.kube import Object, containers, pod_spec

# What the kernel, the runtime and the kubelet keep changing, and what no boot keeps.
NOT_INSTALLED_IN = (
    *["/dev", "/proc", "/sys", "/run", "/tmp", "/mnt", "/var/run", "/var/log", "/var/tmp"],
    *["/var/lib/kubelet", "/var/lib/containerd", "/var/lib/docker", "/var/lib/cni"],
)
# But for this directory of the kubelet's, which it only reads.
SECCOMP_PROFILES = "/var/lib/kubelet/seccomp"
# For a pod that has the whole node, by a volume or by entering its namespaces.
WHOLE_NODE = ("/etc", "/opt", "/usr/local", "/var/lib")


def is_under(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


def writable_in(obj: Object) -> list[str]:
    """Return the host paths that one of its containers mounts for writing."""
    spec = pod_spec(obj) or {}
    mounts = [mount for container in containers(spec) for mount in container.get("volumeMounts") or []]
    writable = {mount.get("name") for mount in mounts if not mount.get("readOnly")}
    return [
        posixpath.normpath(volume["hostPath"].get("path") or "")
        for volume in spec.get("volumes") or []
        if volume.get("hostPath") and volume.get("name") in writable and volume["hostPath"].get("type") != "Socket"
    ]


def written_by(obj: Object) -> list[str]:
    spec, paths = pod_spec(obj) or {}, writable_in(obj)
    privileged = any((container.get("securityContext") or {}).get("privileged") for container in containers(spec))
    if "/" in paths or (privileged and spec.get("hostPID")):
        paths += WHOLE_NODE
    paths = [path for path in paths if path.startswith("/") and path != "/"]
    return [path for path in paths if is_under(path, [SECCOMP_PROFILES]) or not is_under(path, NOT_INSTALLED_IN)]


def writers(objects: Iterable[Object], csi: Csi | None) -> list[Object]:
    """Return the workloads that can write there.

    A CSI plugin's host paths are storage, which its own contract looks at.
    """
    plugins = [plugin for plugin in (csi.node_plugin, csi.controller) if plugin] if csi else []
    return [
        obj
        for obj in objects
        if written_by(obj)
        and not proxying.is_for_windows(obj)
        and not any(proxying.selects(plugin.selector, proxying.pod_labels(obj)) for plugin in plugins)
    ]


def installers(objects: Iterable[Object], csi: Csi | None) -> list[Object]:
    return [obj for obj in writers(objects, csi) if obj["kind"] == "DaemonSet"]


def outermost(paths: Iterable[str]) -> list[str]:
    distinct = set(paths)
    return sorted(path for path in distinct if not is_under(path, distinct - {path}))
