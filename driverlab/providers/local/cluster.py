"""A cluster of the `local` provider."""

from contextlib import suppress
from pathlib import Path

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import write_atomically
from driverlab.images.image import TAG_PREFIX, Image
from driverlab.images.references import Reference
from driverlab.images.serving import Shelf
from driverlab.kube import KubeError, containers
from driverlab.providers import filesystems, preparing, readiness, tuning
from driverlab.providers.hubs import PLAIN_HUB_FLAGS
from driverlab.providers.local import capabilities, controlplane, processes
from driverlab.providers.local.addresses import ClusterAddresses
from driverlab.providers.local.container import ContainerNode
from driverlab.providers.local.footprint import Footprint
from driverlab.providers.local.node import LocalNode
from driverlab.providers.local.vm.node import VmNode
from driverlab.providers.protocol import DISK_CAPABILITIES, SERVER_NODE, Capability, Cluster, Offer, Restart
from driverlab.providers.record import Record
from driverlab.providers.spec import MAIN, NodeSpec, Taint
from driverlab.toolchain import services

LAST_NODE_NUMBER, SERVER_NODE_NUMBER = 250, 251
CONTROLLERS = ("kube-controller-manager", "kube-scheduler")


class LocalCluster(Cluster):
    def __init__(self, record: Record, name: str) -> None:
        super().__init__(record, name)
        self.addresses = ClusterAddresses(record.spec.servers.index(name))
        self.programs = processes.Processes(record.folder, f"The environment {record.name}")
        self.memory = record.folder / "memory" / name
        self.shelf = Shelf(record.folder / "images")

    def footprint(self) -> Footprint:
        return Footprint.load(self.record.folder)

    def node_name(self, number: int) -> str:
        name = SERVER_NODE if number == SERVER_NODE_NUMBER else f"node-{number}"
        return name if self.name == MAIN else f"{self.name}-{name}"

    def numbered_node(self, number: int) -> LocalNode:
        is_vm = self.record.spec.machine == "vm" and number != SERVER_NODE_NUMBER
        return VmNode(self, number) if is_vm else ContainerNode(self, number)

    def nodes(self) -> list[LocalNode]:
        return list(map(self.numbered_node, sorted(int(path.name) for path in self.folder.glob("nodes/[0-9]*"))))

    def facts(self) -> dict[str, str]:
        return {**super().facts(), "serverNode": self.node_name(SERVER_NODE_NUMBER)}

    def start_server_node(self) -> None:
        node = self.numbered_node(SERVER_NODE_NUMBER)
        spec = NodeSpec(taints=[Taint(key=f"driverlab/{SERVER_NODE}")], spare_disks=[])
        if not node.folder.exists():
            node.prepare(spec)
            node.power_on()
        readiness.nodes(self, [node.name])

    def start(self, *names: str) -> None:
        """Start programs of the control plane."""
        (self.folder / "logs").mkdir(exist_ok=True)
        for name in names:
            program = self.record.spec.kubernetes.server(name) if name.startswith("kube") else services.program(name)
            write_atomically(self.folder / f"programs/{name}", str(program))
            settings = controlplane.flags(self.addresses, self.memory)[name]
            if self.name not in self.record.spec.clusters and name == "kube-controller-manager":
                settings |= PLAIN_HUB_FLAGS
            flags = [f"--{key}={value}" for key, value in settings.items()]
            argv = processes.in_folder(self.folder, [program, *flags])
            variables = tuning.ETCD_VARIABLES if name == "etcd" else tuning.GO_VARIABLES
            self.programs.start(f"{self.name}/{name}", argv, self.folder / f"logs/{name}.log", **variables)

    def lack(self, capability: Capability) -> str | None:
        if missing := capabilities.lack(self.record.spec, capability):
            return missing
        if capability == Capability.OUTBOUND and not self.record.spec.outbound:
            return "the environment is cut off from the network; allow it with --outbound"
        if capability in DISK_CAPABILITIES and capability not in filesystems.KINDS:
            nodes = [node for node in self.nodes() if node.number != SERVER_NODE_NUMBER]
            if not all(node.has_disks() for node in nodes):
                return "this environment's nodes were made without disks; make it again"
            if capability == Capability.SPARE_DISK and not all(node.spare_disks() for node in nodes):
                return "not every node has a spare disk; add `spareDisks: [1Gi]` to the --environment file"
        return None

    def offer(self, name: str, image: Image) -> Offer:
        asked = Reference.parse(name)
        exact = Reference(asked.host, asked.repository, image.tag)
        # Under its own name too, for whatever is applied by hand.
        for reference in (asked, exact):
            self.shelf.put(reference, image)
        return Offer(str(exact))

    def pull_failure(self, image: str) -> str | None:
        return self.shelf.failure(Reference.parse(image))

    def cached_files(self) -> list[Path]:
        """Return its programs, and every image but the earlier builds that no pod names any more."""
        references = self.shelf.references()
        if self.record.ready and not self.record.throwaway:
            with suppress(KubeError):
                pods = self.api.select("v1/Pod")
                named = {Reference.parse(each["image"]) for pod in pods for each in containers(pod["spec"])}
                references = [each for each in references if each in named or not each.version.startswith(TAG_PREFIX)]
        layers = [path for reference in references for path in self.shelf.layer_files(reference)]
        programs = [Path(note.read_text()) for note in self.folder.glob("programs/[a-z]*")]
        return [*programs, *layers, *(path for node in self.nodes() for path in node.cached_files())]

    def api_address(self) -> str:
        return self.addresses.api

    def node(self, name: str) -> LocalNode:
        for node in self.nodes():
            if node.name == name:
                return node
        raise UsageError(f"There is no node {name}.", f"The nodes: {', '.join(node.name for node in self.nodes())}.")

    def add_node(self, spec: NodeSpec) -> str:
        # No number is used twice, so nothing that the cluster remembers of a removed node applies to a new one.
        counter = self.folder / "last-node"
        number = int(counter.read_text() if counter.exists() else len(self.record.spec.nodes)) + 1
        if number > LAST_NODE_NUMBER:
            raise EnvironmentFailure(f"{self.name} has used all {LAST_NODE_NUMBER} node addresses.", "Make it again.")
        counter.write_text(str(number))
        node = self.numbered_node(number)
        node.prepare(spec)
        node.boot()
        node.start_runtime()
        preparing.catch_up(self, node)
        node.join()
        node.start_proxy()
        return node.name

    def remove_node(self, name: str) -> None:
        node = self.node(name)
        node.power_off()
        node.erase()

    def stop_api_server(self) -> None:
        # In a real outage the other two lose their leases, and exit.
        for name in ("kube-apiserver", *CONTROLLERS):
            self.programs.stop(f"{self.name}/{name}")

    def start_api_server(self) -> None:
        self.start("kube-apiserver")
        readiness.api_server(self)
        self.start(*CONTROLLERS)

    def logs(self) -> dict[str, str]:
        return processes.read_logs(self.folder / "logs")

    def restarts(self) -> list[Restart]:
        return [restart for node in self.nodes() for restart in node.restarts()]

    def breakdown(self) -> str | None:
        if not self.programs.answering():
            return f"The processes of the environment {self.record.name} have ended."
        logs = {node.name: node.folder / "logs/boot.log" for node in self.nodes()}
        for name, status in self.programs.died().items():
            cluster, _, program = name.rpartition("/")
            if cluster == self.name or name in logs:
                return processes.obituary(program, status, logs.get(name, self.folder / f"logs/{program}.log"))
        return next(filter(None, (node.breakdown() for node in self.nodes())), None)
