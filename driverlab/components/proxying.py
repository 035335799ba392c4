"""Patching the CSI proxy into a driver's pods.

Only the driver's own container changes: its socket's directory becomes one behind the real one. The proxy listens in
the real one, so the kubelet and every sidecar reach it without knowing.
"""

import copy
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass

from driverlab import locations
from driverlab.components.model import Csi, ImageSource, Plugin
from driverlab.errors import UsageError
from driverlab.kube import Object, describe, namespace_of, pod_spec, selector

AGENT_IMAGE = "driverlab.invalid/agent:latest"
CONTAINER = "driverlab-proxy"
# Two ports, as both kinds of pod may use one node's network.
PORTS = {"node": 29707, "controller": 29708}
KEYS = {"node": "nodePlugin", "controller": "controller"}
BEHIND = "behind"
ROOT = {"runAsUser": 0, "runAsNonRoot": False}
# The agents, and the library modules that they import.
PARTS = ("__init__.py", "agents", *(f"common/{name}.py" for name in ("__init__", "process", "serving", "web")))


def agent_image() -> dict[str, ImageSource]:
    """Return the image of the harness's own programs in pods."""
    runtime = locations.bundled() / "runtime"
    return {AGENT_IMAGE: ImageSource(base="python", files={f"/app/runtime/{part}": runtime / part for part in PARTS})}


def selects(selector: str, labels: dict[str, str]) -> bool:
    pairs = (term.replace("==", "=").partition("=") for term in selector.split(","))
    return all(
        labels.get(key.strip()) == value.strip() if equals else key.strip() in labels for key, equals, value in pairs
    )


def pod_labels(obj: Object) -> dict[str, str]:
    return (obj["spec"].get("template", obj).get("metadata") or {}).get("labels") or {}


def is_for_windows(obj: Object) -> bool:
    spec = pod_spec(obj) or {}
    systems = [value for key, value in (spec.get("nodeSelector") or {}).items() if key.endswith("kubernetes.io/os")]
    return "windows" in [*systems, (spec.get("os") or {}).get("name")]


def runs(plugin: Plugin, obj: Object, namespace: str | None) -> bool:
    """Say whether a workload makes this plugin's pods."""
    here = (namespace_of(obj) or namespace or "default") == plugin.namespace
    return here and selects(plugin.selector, pod_labels(obj)) and not is_for_windows(obj)


def socket_of(container: Object) -> str | None:
    """Return the CSI socket that a container's arguments or environment name."""
    variables = {item["name"]: item.get("value", "") for item in container.get("env") or []}
    words = [*(container.get("command") or []), *(container.get("args") or []), *variables.values()]
    text = re.sub(r"\$\((\w+)\)", lambda match: variables.get(match[1], ""), " ".join(map(str, words)))
    found = re.search(r"unix:/*([^\s\"']+)", text) or re.search(r"(/[^\s\"'=]*csi[^\s\"']*\.sock)", text)
    return "/" + found[1].lstrip("/") if found else None


@dataclass(frozen=True)
class Proxying:
    csi: Csi
    token: str

    def __call__(self, obj: Object, namespace: str | None) -> Object:
        if not pod_spec(obj):
            return obj
        roles = {role: plugin for role, plugin in self.plugins().items() if runs(plugin, obj, namespace)}
        if len({plugin.container for plugin in roles.values()}) > 1:
            raise UsageError(
                f"csi.nodePlugin and csi.controller name different containers of {describe(obj)}.",
                "A pod gets one proxy. Narrow a selector, or leave out csi.controller.",
            )
        for role, plugin in roles.items():
            return self._patched(copy.deepcopy(obj), plugin, PORTS[role])
        return obj

    def plugins(self) -> dict[str, Plugin]:
        roles = {"node": self.csi.node_plugin, "controller": self.csi.controller}
        return {role: plugin for role, plugin in roles.items() if plugin}

    def unmatched(self, placed: Sequence[tuple[Object, str | None]]) -> list[str]:
        """Return a sentence for each role that none of these objects, each with its default namespace, has."""
        workloads = [(obj, namespace) for obj, namespace in placed if pod_spec(obj)]
        choices = "; ".join(
            f"{obj['kind']} {namespace_of(obj) or namespace or 'default'}/{obj['metadata'].get('name')}"
            f" ({selector(pod_labels(obj)) or 'no labels'})"
            for obj, namespace in workloads
        )
        return [
            f"csi.{KEYS[role]}: no workload in {plugin.namespace} makes pods with {plugin.selector}."
            f" The workloads: {choices or 'none'}."
            for role, plugin in self.plugins().items()
            if not any(runs(plugin, obj, namespace) for obj, namespace in workloads)
        ]

    def _patched(self, obj: Object, plugin: Plugin, port: int) -> Object:
        spec = pod_spec(obj) or {}
        driver = next((c for c in spec["containers"] if c["name"] == plugin.container), None)
        if not driver:
            names = ", ".join(c["name"] for c in spec["containers"])
            raise UsageError(f"{describe(obj)} has no container {plugin.container}.", f"Its containers: {names}.")
        folder, name = posixpath.split(plugin.socket or socket_of(driver) or "")
        around = [
            m for m in driver.get("volumeMounts", []) if f"{folder}/".startswith(m["mountPath"].rstrip("/") + "/")
        ]
        if not (name and around):
            raise UsageError(
                f"Cannot tell on which volume the container {plugin.container} of {describe(obj)} has its CSI socket.",
                "Give the socket's path in that container as `socket`, under csi in component.yaml.",
            )
        mount = max(around, key=lambda m: len(m["mountPath"]))
        inside = posixpath.normpath(
            posixpath.join(mount.get("subPath", ""), posixpath.relpath(folder, mount["mountPath"]))
        )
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
                "image": AGENT_IMAGE,
                "command": ["python", "-c", "import os; os.chmod('/behind', 0o777)"],
                "securityContext": security,
                "volumeMounts": [behind_mount],
            }
            spec["initContainers"] = [*(spec.get("initContainers") or []), opener]
        proxy = {
            "name": CONTAINER,
            "image": AGENT_IMAGE,
            "command": [
                "python",
                "-m",
                "runtime.agents.csi_proxy",
                f"--listen={listen}",
                f"--driver=/behind/{name}",
                f"--port={port}",
            ],
            "env": [{"name": "CONTROL_TOKEN", "value": self.token}],
            "ports": [{"name": "driverlab", "containerPort": port}],
            "securityContext": security,
            "volumeMounts": [{"name": mount["name"], "mountPath": "/front"}, behind_mount],
        }
        spec["containers"].append(proxy)
        return obj
