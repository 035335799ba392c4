"""What the rest of driverlab knows of a provider, its clusters and their nodes."""

import hashlib
import json
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.files import write_atomically
from driverlab.images.image import Image
from driverlab.kube import Client, Object, Output, condition, name_of, namespace_of
from driverlab.providers.record import Record
from driverlab.providers.spec import EnvironmentSpec, NodeSpec
from driverlab.toolchain.conda import host_architecture
from driverlab.waiting import scaled

SHARED_FOLDER = "/mnt/driverlab"
"""The same directory on every node of an environment, where the provider has nodes of its own."""
BALLAST = "/var/driverlab-ballast"
"""The file that fills a node's disk."""
SERVER_NODE = "servers"
"""The node for the servers that drivers use. No scenario's pod or fault goes there."""
DISK_LINK, LONGEST_SERIAL = "/dev/disk/by-id/driverlab-", 20
"""A disk's path on a node is this, and then its serial number."""
SCENARIO_PREFIX = "lab-"
"""Each scenario's namespace begins so."""
AGENT_NAMESPACE, AGENT_PORT = "driverlab-agents", 8080
NODE_AGENT = "driverlab-node-agent"
"""The name of its DaemonSet, and its pods' label `app`."""


class Capability(StrEnum):
    """What only some environments can do. A scenario that needs a missing one is skipped."""

    NODE_ACCESS = "node-access"
    """Run commands on a node; kill and freeze its containers."""
    NODE_RESTART = "node-restart"
    """Restart a kubelet, reboot a node."""
    NODE_FAULTS = "node-faults"
    """Keep a kubelet stopped or a node powered off, drain it, cut it off."""
    NODE_JOIN = "node-join"
    API_RESTART = "api-restart"
    NODE_DISK = "node-disk"
    """Each node has a disk of its own, which can be filled."""
    POWER_CUT = "power-cut"
    """A node can lose what it had not synced."""
    SPARE_DISK = "spare-disk"
    """Each node has a blank block device."""
    LOOP = "loop"
    EXT4 = "ext4"
    XFS = "xfs"
    BTRFS = "btrfs"
    FUSE = "fuse"
    NFS = "nfs"
    CIFS = "cifs"
    CEPH = "ceph"
    """The kernel's clients for RBD and CephFS."""
    DEVICE_MAPPER = "device-mapper"
    """With LVM, thin pools and dm-crypt."""
    ISCSI = "iscsi"
    NVME = "nvme"
    """NVMe over TCP."""
    XFS_QUOTA = "xfs-quota"
    UDEV = "udev"
    SYSTEMD = "systemd"
    OWN_KERNEL = "own-kernel"
    """Each node has a kernel of its own."""
    SCSI = "scsi"
    """Disks are SCSI devices with serial numbers, and can be plugged and unplugged."""
    OUTBOUND = "outbound"
    """Pods can reach the networks that the host can."""
    HUB = "hub"
    """Workspaces: kcp where it is to be had, else a plain API server."""
    KCP = "kcp"
    EXCLUSIVE = "exclusive"
    """The cluster is the scenario's alone, to change as it likes."""


DISK_CAPABILITIES = (
    *[Capability.NODE_DISK, Capability.POWER_CUT, Capability.SPARE_DISK],
    *[Capability.EXT4, Capability.XFS, Capability.BTRFS],
)
DISTRIBUTION_CAPABILITIES = (
    *[Capability.NFS, Capability.CIFS, Capability.CEPH, Capability.DEVICE_MAPPER, Capability.ISCSI, Capability.NVME],
    *[Capability.XFS_QUOTA, Capability.UDEV, Capability.SYSTEMD, Capability.OWN_KERNEL],
)
"""What a production node has. A container never gets them from the host's kernel, where a dead mount would hang."""
VM_CAPABILITIES = (*DISTRIBUTION_CAPABILITIES, Capability.SCSI)


@dataclass(frozen=True)
class Finding:
    """One thing that `doctor` looks at. It has a remedy if something is missing."""

    subject: str
    seen: str
    remedy: str = ""
    fatal: bool = False


@dataclass(frozen=True)
class Offer:
    """How pods must name an image that was handed to a cluster."""

    reference: str
    pull_policy: str | None = None
    obstacle: str = ""
    """Why no pod can have it, which matters only once one is to run."""


@dataclass(frozen=True)
class Restart:
    """One of a node's own programs died unasked, and the node started it again."""

    time: float
    text: str


@dataclass(frozen=True)
class Access:
    """How Helm or a script reaches a cluster."""

    kubeconfig: Path
    refused: Sequence[Object] = ()
    """The objects of other people that it has tried to change."""


class Unsupported(EnvironmentFailure):
    def __init__(self, what: str) -> None:
        super().__init__(f"This provider cannot {what}.", "Declare the need on the scenario, so that it is skipped.")


class Machine(ABC):
    first_process = """ctr --namespace k8s.io task list | awk -v id="$1" '$1 == id && $3 == "RUNNING" { print $2 }'"""
    """A script that prints the first process of the container whose id it is given, if that is running."""

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def command(self, argv: Sequence[str], *, terminal: bool = False) -> list[str]:
        """Return the command, on the host, that runs argv as root on this node."""

    @abstractmethod
    def logs(self) -> dict[str, str]:
        """Return the log of each of the node's own programs."""

    @abstractmethod
    def stop_kubelet(self) -> None: ...

    @abstractmethod
    def start_kubelet(self) -> None: ...

    @abstractmethod
    def power_off(self) -> None:
        """Processes, mounts, tmpfs and loop devices go. The disk keeps all that was written."""

    @abstractmethod
    def power_on(self) -> None: ...

    def cut_power(self) -> None:
        """As `power_off`, but what was not synced is lost."""
        raise Unsupported("cut a node's power")

    def fill_disk(self) -> None:
        raise Unsupported("fill a node's disk")

    def free_disk(self) -> None:
        raise Unsupported("fill a node's disk")

    def spare_disks(self) -> list[str]:
        """Return the path of each on the node."""
        return []

    def plug_disk(self, serial: str, file: Path) -> None:
        """Give it a file of the host as a disk, which stays over a reboot."""
        raise Unsupported("plug in a disk")

    def unplug_disk(self, serial: str) -> None:
        raise Unsupported("unplug a disk")

    def defer(self, name: str, argv: Sequence[str] | None) -> None:
        """Have a node that outlives driverlab run a command if driverlab dies. None takes it back."""
        return

    def run(self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float = 30) -> Output:
        try:
            done = subprocess.run(self.command(argv), input=stdin, capture_output=True, timeout=scaled(timeout))
        except subprocess.TimeoutExpired:
            raise EnvironmentFailure(f"{argv[0]} on {self.name} did not end within {timeout} s.") from None
        return Output(done.returncode, done.stdout, done.stderr)

    def check(self, *argv: str, stdin: bytes = b"") -> str:
        output = self.run(argv, stdin=stdin)
        if output.status:
            raise EnvironmentFailure(f"{argv[0]} failed on {self.name}: {output.complaint}")
        return output.text


class Cluster(ABC):
    is_borrowed = False
    """Whether it may hold what is somebody else's."""

    def __init__(self, record: Record, name: str) -> None:
        self.record, self.name = record, name
        # A colon would split the kubeconfig's path in two.
        self.folder = record.folder / "clusters" / name.replace(":", "+")

    @property
    def kubeconfig(self) -> Path:
        return self.folder / "kubeconfig"

    @cached_property
    def api(self) -> Client:
        return Client.from_kubeconfig(self.kubeconfig)

    @cached_property
    def control_token(self) -> str:
        """What the harness's programs in pods ask of their caller."""
        return hashlib.sha256(self.kubeconfig.read_bytes() + self.record.id.encode()).hexdigest()[:32]

    def agent_variables(self) -> list[Object]:
        """Return the environment of a container that runs one of those programs."""
        return [{"name": "CONTROL_TOKEN", "value": self.control_token}]

    def ask(self, pod: Object, port: int, operation: str, arguments: Object, seconds: float) -> tuple[int, bytes]:
        """Call one of those programs, and return the HTTP status and the body."""
        # Not as a body: the API server's proxy can cut off a reply that arrives while it is closing the request's.
        path = f"{self.api.path('v1/Pod', namespace=namespace_of(pod))}/{name_of(pod)}:{port}/proxy/{operation}"
        query, headers = {"arguments": json.dumps(arguments)}, {"X-Control-Token": self.control_token}
        reply = self.api.send("POST", path, query=query, headers=headers, timeout=seconds)
        return reply.status, reply.data

    def node_agent(self, node: str) -> Object | None:
        """Return the node agent's pod on a node, if it has one that has started."""
        pods = self.api.select("v1/Pod", AGENT_NAMESPACE, labels={"app": NODE_AGENT}, fields=f"spec.nodeName={node}")
        return next((p for p in pods if condition(p, "Ready") and not p["metadata"].get("deletionTimestamp")), None)

    @cached_property
    def architecture(self) -> str:
        return host_architecture()

    @abstractmethod
    def lack(self, capability: Capability) -> str | None:
        """Say why the capability is missing, with the remedy; None if it is there."""

    @abstractmethod
    def offer(self, name: str, image: Image) -> Offer:
        """Make an image available to every node, in place of whatever else has that name."""

    def facts(self) -> dict[str, str]:
        """Settings that only the cluster knows, for a component that declares them."""
        return {"kubeletRoot": self.record.spec.kubelet_root} if self.record.spec.moves_kubelet_root else {}

    def start_server_node(self) -> None:
        """Make the node that the fact `serverNode` names, where there is such a fact."""
        return

    def takes_images(self) -> bool:
        return True

    def pull_failure(self, image: str) -> str | None:
        """Say why the host could not pull an image for the nodes, where it pulls for them."""
        return None

    def cached_files(self) -> list[Path]:
        """Return what in the cache it could not do without."""
        return []

    def once(self, key: str, work: Callable[[], None]) -> None:
        """Do the work unless some command has done it for this cluster before."""
        done = self.folder / "done" / hashlib.sha256(key.encode()).hexdigest()
        if not done.exists():
            work()
            write_atomically(done, key)

    def owns(self, current: Object) -> bool:
        """Return whether this environment made the object, or what it belongs to."""
        return True

    def had_namespace(self, name: str | None) -> bool:
        """Return whether this environment made a namespace of that name, which may have gone since."""
        return True

    def require_own(self, objects: Iterable[Object]) -> None:
        """Refuse an install if any of these objects or Helm releases exists, and is somebody else's."""
        return

    def access(self, *, removing: bool = False) -> AbstractContextManager[Access]:
        """Every write of Helm or a script comes through this, so that a provider can guard it."""
        return nullcontext(Access(self.kubeconfig))

    def may_remove(self, obj: Object) -> bool:
        """Return whether an installed object or release can go without a loss to anybody else."""
        return True

    def forget_node(self, name: str) -> None:
        """Delete a dead node's object, and its pods, which Kubernetes would keep for another minute."""
        self.api.delete({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
        for pod in self.api.select("v1/Pod", fields=f"spec.nodeName={name}"):
            self.api.delete(pod, grace=0)

    def apply(self, obj: Object) -> Object:
        """Every write of a component or a scenario comes through these three, so that a provider can guard them."""
        return self.api.apply(obj)

    def patch(self, obj: Object, change: Object | list[Object], subresource: str = "") -> Object:
        return self.api.patch(obj, change, subresource=subresource)

    def delete(self, obj: Object, *, grace: int | None = None) -> bool:
        """False if the object was left alone because it is somebody else's."""
        self.api.delete(obj, grace=grace)
        return True

    def api_address(self) -> str:
        """Return the address at which nodes reach the API server."""
        raise Unsupported("reach into nodes")

    def node(self, name: str) -> Machine:
        raise Unsupported("reach into nodes")

    def add_node(self, spec: NodeSpec) -> str:
        raise Unsupported("add a node")

    def remove_node(self, name: str) -> None:
        raise Unsupported("remove a node")

    def stop_api_server(self) -> None:
        raise Unsupported("stop the API server")

    def start_api_server(self) -> None:
        raise Unsupported("start the API server")

    def logs(self) -> dict[str, str]:
        """Return the logs of the control plane."""
        return {}

    def restarts(self) -> list[Restart]:
        return []

    def breakdown(self) -> str | None:
        """Return which of Kubernetes' own programs has died unasked, with the end of its log."""
        return None


class KcpHost(ABC):
    """Runs kcp on the environment's private network."""

    @abstractmethod
    def address(self) -> str:
        """Return where pods reach it."""

    @abstractmethod
    def port(self) -> int:
        """Return where the host reaches it, on loopback."""

    @abstractmethod
    def start(self, files: Path, arguments: list[str]) -> None:
        """Start it in a directory with these files. Its state lasts as long as the environment."""

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def log(self) -> str: ...

    @abstractmethod
    def breakdown(self) -> str | None: ...


class Provider(ABC):
    borrows = False
    """Whether its cluster is somebody else's."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self.expected_images: Callable[[], Iterable[Image]] = list
        """Builds the images that pods will soon use, for a provider that gains by having them before its nodes."""

    @staticmethod
    @abstractmethod
    def examine() -> list[Finding]:
        """Return what this machine has and lacks for this provider."""

    @staticmethod
    def settle(spec: EnvironmentSpec) -> EnvironmentSpec:
        """Return the spec with what it left open chosen. One that this provider cannot meet is refused."""
        return spec

    @staticmethod
    def fit(spec: EnvironmentSpec, needs: Collection[Capability]) -> EnvironmentSpec:
        """Return the spec with the lightest nodes that meet these needs, where it leaves that open."""
        return spec

    @staticmethod
    def foreseen_lack(spec: EnvironmentSpec, capability: Capability) -> str | None:
        """Say why its nodes will be without the capability, as far as that is known before they are made."""
        return None

    def slowdown(self) -> float:
        """Return by how much its nodes are slower than this machine."""
        return 1

    @staticmethod
    def most_environments(spec: EnvironmentSpec) -> int:
        """Return how many of these this machine can run at once."""
        return 1

    @staticmethod
    def has_room_for_a_spare(spec: EnvironmentSpec) -> bool:
        return False

    @abstractmethod
    def create(self) -> None:
        """Return once every node is Ready. After a failure, `destroy` is called."""

    @abstractmethod
    def destroy(self) -> None:
        """Remove all that `create` made, however far it came."""

    @abstractmethod
    def running(self) -> bool: ...

    @abstractmethod
    def cluster(self, name: str) -> Cluster: ...

    def kcp_host(self) -> KcpHost:
        raise Unsupported("run kcp")
