"""What an environment is to be: the model of an environment file."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic

from driverlab.toolchain import releases
from driverlab.toolchain.bootstrap import Package
from driverlab.toolchain.conda import HELM, KUBERNETES
from driverlab.toolchain.kubernetes import PACKAGED, Kubernetes
from driverlab.yamlfiles import FormatOne, Located, Model, Text

MAIN, HUB = "main", "hub"
MAX_NODES = 100
MINOR = r"v?1\.\d+"
KUBELET_ROOT = "/var/lib/kubelet"
SIZE_UNITS = {"Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "M": 10**6, "G": 10**9, "T": 10**12}
NAME_RULE = "up to 40 lower-case letters, digits and inner hyphens"


def is_name(text: str) -> bool:
    return bool(re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?", text))


def _checked_name(text: str) -> str:
    if not is_name(text):
        raise ValueError(f"{text!r} is not a name of {NAME_RULE}")
    return text


Name = Annotated[Text, pydantic.AfterValidator(_checked_name)]


def bytes_of(size: str) -> int:
    """In whole mebibytes."""
    written = re.fullmatch(rf"(\d+(?:\.\d+)?)({'|'.join(SIZE_UNITS)})", size)
    count = int(float(written[1]) * SIZE_UNITS[written[2]]) if written else 0
    if not 64 << 20 <= count <= 1 << 40:
        raise ValueError(f"{size!r} is not a size from 64Mi to 1Ti, such as 512Mi or 20Gi")
    return count >> 20 << 20


def _checked_size(size: str) -> str:
    bytes_of(size)
    return size


Size = Annotated[Text, pydantic.AfterValidator(_checked_size)]
Sizes = Annotated[list[Size], pydantic.Field(max_length=16)]


class Taint(Model):
    key: Text
    value: Text = ""
    effect: Literal["NoSchedule", "PreferNoSchedule", "NoExecute"] = "NoSchedule"


class NodeSpec(Model):
    labels: dict[Text, Text] = {}
    taints: list[Taint] = []
    disk: Size | None = None
    spare_disks: Sizes | None = None
    """These two stand in for the environment's."""

    def own_labels(self) -> dict[str, str]:
        """Return the labels that a kubelet may give itself. The others are added once its node exists."""
        return {key: value for key, value in self.labels.items() if not re.search(r"(kubernetes|k8s)\.io/", key)}


class ListedComponent(Model):
    name: Text
    """A bundled component's name, or a path."""
    settings: dict[str, Text] = {}
    cluster: Text | None = None

    @pydantic.field_validator("name")
    @classmethod
    def _located(cls, name: str, info: pydantic.ValidationInfo) -> str:
        path = Path((info.context or {}).get("folder", "."), name)
        return str(path.resolve()) if not is_name(name) or (path / "component.yaml").exists() else name


def _listed(value: Any) -> Any:
    return {"name": value} if isinstance(value, str) else value


class EnvironmentSpec(Model):
    format: FormatOne = 1
    provider: Literal["local", "kind", "existing", "kcp"] | None = None
    workloads: Literal["local", "kind"] | None = None
    """`provider: kcp` with `workloads: X` is the released spelling of `hub: kcp` with `provider: X`."""
    hub: Literal["kcp"] | None = None
    plain_hub: bool = False
    """Adds an API server without nodes, named hub, for syncers to follow where there is no kcp."""
    k8s: Text = PACKAGED
    """The minor version. Unless it is given, the provider chooses it."""
    k8s_release: Text | None = None
    helm: Text = next(iter(HELM))
    nodes: list[NodeSpec] = [NodeSpec(), NodeSpec()]
    clusters: Annotated[list[Name], pydantic.Field(min_length=1, max_length=16)] = [MAIN]
    components: list[Annotated[ListedComponent, pydantic.BeforeValidator(_listed)]] = []
    machine: Literal["container", "vm"] = "container"
    """Unless it is given, the needs of a run choose it."""
    packages: list[Package] = []
    """Debian's, for each node. Only a virtual machine can have them."""
    prepare: Text = ""
    """A shell script that is run once on each node."""
    disk: Size = "20Gi"
    """The size of each node's disk. It takes only the room that is written."""
    spare_disks: Sizes = []
    kubelet_root: Text = KUBELET_ROOT
    outbound: bool = False
    host_loopback: bool = False
    node_image: str | None = None
    kubeconfig: Located | None = None
    context: Text | None = None
    registry: str | None = None
    disruptive: bool = False

    @property
    def cluster_provider(self) -> str | None:
        return self.workloads if self.provider == "kcp" else self.provider

    @property
    def has_kcp(self) -> bool:
        return "kcp" in (self.hub, self.provider)

    @property
    def kubernetes(self) -> Kubernetes:
        return Kubernetes(self.k8s, self.k8s_release)

    def with_kubernetes(self, kubernetes: Kubernetes) -> Self:
        return self.model_copy(update={"k8s": kubernetes.minor, "k8s_release": kubernetes.release})

    def with_provider(self, name: str) -> Self:
        return self.model_copy(update={"workloads" if self.provider == "kcp" else "provider": name})

    @property
    def servers(self) -> list[str]:
        """Every Kubernetes API server: the clusters, then any plain hub."""
        return [*self.clusters, *[HUB] * self.plain_hub]

    @property
    def moves_kubelet_root(self) -> bool:
        return self.kubelet_root != KUBELET_ROOT

    def disk_of(self, node: NodeSpec) -> int:
        return bytes_of(node.disk or self.disk)

    def spare_disks_of(self, node: NodeSpec) -> list[int]:
        return [bytes_of(size) for size in (self.spare_disks if node.spare_disks is None else node.spare_disks)]

    def nodes_of(self, server: str) -> list[NodeSpec]:
        return self.nodes if server in self.clusters else []

    @pydantic.model_validator(mode="after")
    def _fits_the_provider(self) -> Self:
        for key, provider in {
            "kubeconfig": "existing",
            "context": "existing",
            "registry": "existing",
            "node_image": "kind",
        }.items():
            if getattr(self, key) and self.cluster_provider != provider:
                raise ValueError(f"{key.replace('_', ' ')} is only for the provider {provider}")
        if (self.machine == "vm" or self.packages) and self.cluster_provider not in (None, "local"):
            raise ValueError("virtual machines, and packages on nodes, are only for the provider local")
        if self.prepare and self.provider == "existing":
            raise ValueError("prepare is not for the provider existing, whose nodes driverlab does not change")
        if self.packages and self.machine != "vm" and "machine" in self.model_fields_set:
            raise ValueError("packages on nodes need the machine vm")
        if self.provider == "existing" and not self.kubeconfig:
            raise ValueError("the provider existing needs a kubeconfig, since driverlab never picks one itself")
        if self.host_loopback and not self.outbound:
            raise ValueError("the host's loopback is reached through outbound access, so add --outbound")
        if self.workloads and self.provider != "kcp":
            raise ValueError("workloads is only for the provider kcp")
        if self.hub and self.provider == "existing":
            raise ValueError("a hub needs the provider local or kind")
        if self.plain_hub and (self.has_kcp or self.provider == "existing" or HUB in self.clusters):
            raise ValueError("plainHub needs the provider local or kind, and the name hub to itself")
        for listed in self.components:
            if listed.cluster and listed.cluster not in self.clusters:
                raise ValueError(f"{listed.name} is for the cluster {listed.cluster}, which is not under clusters")
        return self

    @pydantic.field_validator("kubelet_root")
    @classmethod
    def _lasting_folder(cls, root: str) -> str:
        parts = root.rstrip("/").split("/")
        if parts[0] or len(parts) < 2 or {"", ".", ".."} & set(parts[1:]):
            raise ValueError(f"{root!r} is not a plain absolute path, such as /var/lib/k0s/kubelet")
        if parts[1] in ("dev", "proc", "run", "sys", "tmp", "usr", "bin", "sbin", "lib", "lib64"):
            raise ValueError(f"{root} is not on a node's disk; choose a directory under /var or /opt")
        return "/".join(parts)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _exact_release(cls, data: Any, info: pydantic.ValidationInfo) -> Any:
        """`k8s` may be written as an exact version or a directory, and is kept as a minor version and a release."""
        if not (isinstance(data, dict) and isinstance(asked := data.get("k8s"), str)):
            return data
        rest = {key: value for key, value in data.items() if key not in ("k8s", "k8s_release", "k8sRelease")}
        folder = Path((info.context or {}).get("folder", "."), Path(asked).expanduser())
        if exact := re.fullmatch(r"v?((1\.\d+)\.\d+(-(alpha|beta|rc)\.\d+)?)", asked):
            packaged = KUBERNETES.get(exact[2]) == exact[1] and not releases.kubernetes_mirror()
            return {**rest, "k8s": exact[2], **({} if packaged else {"k8s_release": exact[1]})}
        if not re.fullmatch(MINOR, asked) and asked and folder.is_dir():
            return {**rest, "k8s_release": str(folder.resolve())}
        # A flag's minor version overrides a file's exact one.
        release = str(data.get("k8s_release", ""))
        return {**rest, "k8s": asked} if release[:1] == "1" and not release.startswith(f"{asked}.") else data

    @pydantic.field_validator("k8s")
    @classmethod
    def _minor(cls, version: str) -> str:
        if not re.fullmatch(MINOR, version):
            raise ValueError(f"{version!r} is neither a version of Kubernetes, such as 1.36 or 1.36.2, nor a directory")
        return version.removeprefix("v")

    @pydantic.field_validator("helm")
    @classmethod
    def _pinned_helm(cls, version: str) -> str:
        if version not in HELM:
            raise ValueError(f"Helm {version} is not pinned. Choose from: {', '.join(HELM)}")
        return version

    @pydantic.field_validator("nodes", mode="before")
    @classmethod
    def _count_or_list(cls, nodes: Any) -> Any:
        if isinstance(nodes, str) and nodes.isdecimal():
            nodes = int(nodes)
        count = len(nodes) if isinstance(nodes, list) else nodes
        if type(count) is not int or not 1 <= count <= MAX_NODES:
            raise ValueError(f"give a number of nodes from 1 to {MAX_NODES}, or a list of nodes")
        return [node or {} for node in nodes] if isinstance(nodes, list) else [{}] * count

    @pydantic.field_validator("clusters")
    @classmethod
    def _distinct(cls, clusters: list[str]) -> list[str]:
        if len(set(clusters)) < len(clusters):
            raise ValueError("each cluster needs its own name")
        return clusters
