"""Patching the CSI proxy into a pod. The harness does that to manifests, and the injector to an operator's pods.

Only the driver's own container changes: its socket's directory becomes one behind the real one. The proxy listens in
the real one, so the kubelet and every sidecar reach it without knowing.
"""

import posixpath
import re
from typing import Any, NamedTuple

Object = dict[str, Any]
CONTAINER, BEHIND = "driverlab-proxy", "behind"
ROOT = {"runAsUser": 0, "runAsNonRoot": False}


class Proxy(NamedTuple):
    container: str
    """The driver's."""
    socket: str | None
    port: int
    image: str
    variables: list[Object]
    probed: bool
    """A node plugin is seen to serve when it registers. Of a controller there is no such sign but a probe."""


class NoPlace(Exception):
    """Its two arguments are the cause, with {} for the workload, and the remedy."""


def socket_of(container: Object) -> str | None:
    """Return the CSI socket that a container's arguments or environment name."""
    variables = {item["name"]: item.get("value", "") for item in container.get("env") or []}
    words = [*(container.get("command") or []), *(container.get("args") or []), *variables.values()]
    text = re.sub(r"\$\((\w+)\)", lambda match: variables.get(match[1], ""), " ".join(map(str, words)))
    found = re.search(r"unix:/*([^\s\"']+)", text) or re.search(r"(/[^\s\"'=]*csi[^\s\"']*\.sock[\w.-]*)", text)
    return "/" + found[1].lstrip("/") if found else None


def add_proxy(spec: Object, wanted: Proxy) -> None:
    driver = next((c for c in spec["containers"] if c["name"] == wanted.container), None)
    if not driver:
        names = ", ".join(c["name"] for c in spec["containers"])
        raise NoPlace(f"{{}} has no container {wanted.container}.", f"Its containers: {names}.")
    folder, name = posixpath.split(wanted.socket or socket_of(driver) or "")
    around = [m for m in driver.get("volumeMounts", []) if f"{folder}/".startswith(m["mountPath"].rstrip("/") + "/")]
    if not (name and around):
        raise NoPlace(
            f"Cannot tell on which volume the container {wanted.container} of {{}} has its CSI socket.",
            "Give the socket's path in that container as `socket`, under csi in component.yaml.",
        )
    mount = max(around, key=lambda m: len(m["mountPath"]))
    inside = posixpath.normpath(posixpath.join(mount.get("subPath", ""), posixpath.relpath(folder, mount["mountPath"])))
    real = next(volume for volume in spec["volumes"] if volume["name"] == mount["name"])
    # A directory inside the real one, since a driver may keep its state or more sockets beside this one.
    if "hostPath" in real:
        path = posixpath.normpath(posixpath.join(real["hostPath"]["path"], inside, BEHIND))
        spec["volumes"].append({"name": CONTAINER, "hostPath": {"path": path, "type": "DirectoryOrCreate"}})
        behind = {"name": CONTAINER}
    else:
        behind = {"name": real["name"], "subPath": posixpath.normpath(posixpath.join(inside, BEHIND))}
    propagation = {key: mount[key] for key in ("mountPropagation",) if key in mount}
    driver["volumeMounts"] = [m for m in driver["volumeMounts"] if m["mountPath"].rstrip("/") != folder]
    driver["volumeMounts"].append({**behind, "mountPath": folder, **propagation})
    listen = posixpath.normpath(posixpath.join("/front", inside, name))
    behind_mount = {**behind, "mountPath": "/behind"}
    own = driver.get("securityContext") or {}
    effective = (spec.get("securityContext") or {}) | own
    if own.get("privileged"):
        security = {"privileged": True, **ROOT}
    elif effective.get("runAsUser") and "hostPath" not in real:
        # As the driver's user it can reach the socket, and passes whatever policy admits the driver.
        security = own
    else:
        security = ROOT
    if "hostPath" in real and (effective.get("runAsUser") or effective.get("runAsNonRoot")):
        # The kubelet makes the directory for root alone.
        opener = {
            "name": f"{CONTAINER}-folder",
            "image": wanted.image,
            "command": ["python", "-c", "import os; os.chmod('/behind', 0o777)"],
            "securityContext": security,
            "volumeMounts": [behind_mount],
        }
        spec["initContainers"] = [*(spec.get("initContainers") or []), opener]
    proxy: Object = {
        "name": CONTAINER,
        "image": wanted.image,
        "command": [
            "python",
            "-m",
            "runtime.agents.csi_proxy",
            f"--listen={listen}",
            f"--driver=/behind/{name}",
            f"--port={wanted.port}",
        ],
        "env": wanted.variables,
        "ports": [{"name": "driverlab", "containerPort": wanted.port}],
        "securityContext": security,
        "volumeMounts": [{"name": mount["name"], "mountPath": "/front"}, behind_mount],
    }
    if wanted.probed:
        check = {"exec": {"command": ["test", "-S", listen]}, "timeoutSeconds": 10}
        proxy["startupProbe"] = {**check, "periodSeconds": 1, "failureThreshold": 1 << 20}
    spec["containers"].append(proxy)
