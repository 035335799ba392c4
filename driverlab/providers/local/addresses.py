"""The address plan of an environment's private network. None of it is visible on the host."""

from dataclasses import dataclass

BRIDGE = "lab0"
GATEWAY = "10.200.0.1"
PREFIX = 16
REGISTRY = (GATEWAY, 5000)
API_PORT = 6443


@dataclass(frozen=True)
class ClusterAddresses:
    index: int

    @property
    def api(self) -> str:
        return f"10.200.{self.index + 1}.1"

    @property
    def dns(self) -> str:
        return f"10.200.{self.index + 1}.2"

    @property
    def pods(self) -> str:
        return f"10.{64 + self.index}.0.0/16"

    @property
    def services(self) -> str:
        return f"10.{96 + self.index}.0.0/16"

    @property
    def api_service(self) -> str:
        return f"10.{96 + self.index}.0.1"

    def node(self, number: int) -> str:
        return f"10.200.{self.index + 1}.{number + 2}"

    def node_pods(self, number: int) -> str:
        return f"10.{64 + self.index}.{number}.0/24"


def bridge_commands(clusters: list[ClusterAddresses]) -> list[str]:
    addresses = [GATEWAY, *(address for cluster in clusters for address in (cluster.api, cluster.dns))]
    return [
        "link set lo up",
        # Unpinned, the bridge's MAC address can change when a node joins, which cuts the others off.
        f"link add {BRIDGE} address 02:00:00:00:00:01 type bridge",
        *(f"address add {address}/{PREFIX} dev {BRIDGE}" for address in addresses),
        f"link set {BRIDGE} up",
    ]


def link_of(cluster: ClusterAddresses, number: int) -> tuple[str, str]:
    """Return the name of a node's link on the bridge, and the node's MAC address."""
    return f"c{cluster.index}n{number}", f"02:00:00:01:{cluster.index:02x}:{number:02x}"


def link_plan(cluster: ClusterAddresses, number: int) -> dict[str, object]:
    """Return the `ip` commands that join a container to the bridge, from each side."""
    link, mac = link_of(cluster, number)
    veth = f"link add {link} type veth peer name eth0 address {mac} netns {{namespace}}"
    return {"link": link, "outside": [veth, *_joining(cluster, number)], "inside": node_commands(cluster, number)}


def tap_commands(cluster: ClusterAddresses, number: int) -> list[str]:
    return [f"tuntap add {link_of(cluster, number)[0]} mode tap", *_joining(cluster, number)]


def node_commands(cluster: ClusterAddresses, number: int) -> list[str]:
    return [
        "link set lo up",
        f"address add {cluster.node(number)}/{PREFIX} dev eth0",
        "link set eth0 up",
        f"route add default via {GATEWAY}",
        # Each pod gets a route of its own. A call to one that has gone is refused, rather than sent back out.
        f"route add unreachable {cluster.node_pods(number)}",
    ]


def _joining(cluster: ClusterAddresses, number: int) -> list[str]:
    return [
        f"link set {link_of(cluster, number)[0]} master {BRIDGE} up",
        f"route replace {cluster.node_pods(number)} via {cluster.node(number)}",
    ]
