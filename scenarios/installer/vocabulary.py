"""Simulated Windows hosts, and the chart that installs a plugin on them."""

from collections.abc import Callable
from typing import Any

from driverlab.scenario import FileHold, Lab, Node, Object, Pod, Probe, component, contains, equals, scenario

COMPONENT = "plugin-installer"
FOLDER = "C/Program Files/RanchergMSACredentialProvider"
DLL = f"{FOLDER}/RanchergMSACredentialProvider.dll"
CCG_KEY = "registry/HKLM/SYSTEM/CurrentControlSet/Control/CCG/COMClasses/{e4781092-f116-4b79-b55e-28eb6a224e26}"
CLASS_KEY = "registry/HKCR/CLSID/{E4781092-F116-4B79-B55E-28EB6A224E26}"
PARTS = [FOLDER, DLL, CCG_KEY, CLASS_KEY]
# An installer runs the first after it has written the DLL, and an uninstaller the second before it removes anything.
REGSVCS = "C/Windows/Microsoft.NET/Framework64/v4.0.30319/regsvcs.exe"
REG = "C/Windows/System32/reg.exe"
# Another vendor's files and keys lie beside the plugin's, and must survive it.
STOCK = [
    REGSVCS,
    REG,
    "C/Program Files/Other/other.dll",
    *(f"{key.partition('{')[0]}{{other}}/value" for key in PARTS[2:]),
]
INSTALL, UNINSTALL, JOB = "app=plugin-install", "app=plugin-uninstall", "app=plugin-uninstall-job"
HOOK_KINDS = ("DaemonSet", "Job", "Role", "RoleBinding", "ServiceAccount", "ClusterRole", "ClusterRoleBinding")


def installer_scenario(
    name: str, title: str, *, needs: tuple[str, ...] = ("node-access",), **more: Any
) -> Callable[..., Any]:
    return scenario(f"installer/{name}", title, components=[component(COMPONENT, deploy=False)], needs=needs, **more)


class Host:
    """A node's simulated Windows host. Each scenario has its own."""

    def __init__(self, lab: Lab, node: Node) -> None:
        self.lab, self.node, self.name, self.root = lab, node, node.name, root(lab)

    def furnish(self) -> "Host":
        script = 'mkdir -p "$0" && cd "$0" && for f; do mkdir -p "${f%/*}" && echo stock >"$f"; done'
        self.node.run("sh", "-c", script, self.root, *STOCK)
        self.before = self.state().now()
        return self

    def state(self) -> Probe[list[str]]:
        """Every directory, and every file with its checksum; less the installer's own lock and markers."""
        script = 'cd "$0" && find . -path ./C/ProgramData -prune -o -type d -print -o -exec md5sum {} +'
        return self.node.output("sh", "-c", script, self.root).map(
            lambda t: sorted(t.splitlines()), f"the host {self.name}"
        )

    def parts(self) -> Probe[list[str]]:
        """Which of the plugin's four parts exist. It opens no file, so it works during a hold."""
        script = 'for part; do if [ -e "$0/$part" ]; then echo "$part"; fi; done'
        return self.node.output("sh", "-c", script, self.root, *PARTS).map(
            str.splitlines, f"the plugin's parts on {self.name}"
        )

    def dll(self) -> Probe[str]:
        return self.node.output("cat", f"{self.root}/{DLL}").named(f"the DLL on {self.name}")

    def hold(self, tool: str) -> FileHold:
        return self.node.hold_file(f"{self.root}/{tool}")

    def pod(self, labels: str) -> Pod:
        """Wait for its install or uninstall pod."""
        here = self.lab.objects("Pod", labels=labels).map(
            lambda pods: {p["spec"].get("nodeName"): p["metadata"]["name"] for p in pods},
            f"the nodes of the {labels} pods",
        )
        return self.lab.find_pod(self.lab.eventually(here, contains(self.name))[self.name])


def root(lab: Lab) -> str:
    return f"/var/lib/{lab.namespace}"


def select(lab: Lab, name: str) -> Host:
    node = lab.node(name)
    node.set_label(lab.namespace, "windows")
    return Host(lab, node).furnish()


def join(lab: Lab) -> Host:
    """A new node that the chart selects from the moment it appears."""
    return Host(lab, lab.add_node({lab.namespace: "windows"}))


class Chart:
    def __init__(self, lab: Lab) -> None:
        self.lab, self.release = lab, lab.component(COMPONENT).release()
        self.values: Object = {
            "hostRoot": root(lab),
            "nodeSelector": {lab.namespace: "windows"},
            "uninstall": {"unreachableSeconds": 2},
        }
        self.uninstall = self.release.uninstall

    def install(self, *hosts: Host, **values: Any) -> None:
        """Install, and wait until these hosts have the plugin."""
        self.release.install({**self.values, **values})
        for host in hosts:
            self.lab.eventually(host.parts(), equals(PARTS), within=30)
            self.lab.eventually(host.pod(INSTALL).ready(), equals(True))

    def upgrade(self, **values: Any) -> None:
        self.release.upgrade({**self.values, **values})

    def finish(self) -> None:
        """The documented way to finish a failed uninstall."""
        self.install(cleanup=True)
        self.uninstall().wait()

    def job_log(self) -> Probe[str]:
        (pod,) = self.lab.pods(JOB)
        return pod.logs()

    def leftovers(self, kind: str) -> Probe[list[str]]:
        def ours(objects: list[Object]) -> list[str]:
            names = [
                obj["metadata"]["name"] for obj in objects if "helm.sh/hook" in obj["metadata"].get("annotations", {})
            ]
            return [name for name in names if not kind.startswith("Cluster") or self.lab.namespace in name]

        return self.lab.objects(kind).map(ours, f"the hook objects of kind {kind}")


def exit_code(pod: Pod) -> Probe[int | None]:
    """Of its init container, which does the work."""
    return pod.field("status.initContainerStatuses[0].state.terminated.exitCode")


def are_clean(lab: Lab, *hosts: Host) -> None:
    for host in hosts:
        lab.expect(host.state(), equals(host.before))
