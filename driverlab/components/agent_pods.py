"""The harness's own workloads, which stay from one scenario to the next."""

from driverlab.components import health
from driverlab.components.agent_image import AGENT_IMAGE, agent_image
from driverlab.components.images import Images
from driverlab.errors import EnvironmentFailure
from driverlab.kube import Object, condition, name_of
from driverlab.providers import readiness
from driverlab.providers.protocol import AGENT_NAMESPACE, AGENT_PORT, NODE_AGENT, Cluster
from driverlab.waiting import poll

PRIVILEGED = {"pod-security.kubernetes.io/enforce": "privileged"}
NAMESPACE = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": AGENT_NAMESPACE, "labels": PRIVILEGED}}
READY_SECONDS = 120


def container(cluster: Cluster, program: str, *arguments: str) -> Object:
    """Return one that runs a program of runtime/agents."""
    command = ["python", "-m", f"runtime.agents.{program}", str(AGENT_PORT), *arguments]
    return {"name": "main", "image": AGENT_IMAGE, "command": command, "env": cluster.agent_variables()}


def workload(cluster: Cluster, kind: str, name: str, spec: Object) -> Object:
    common = {
        "automountServiceAccountToken": False,
        "nodeSelector": {"kubernetes.io/os": "linux", "kubernetes.io/arch": cluster.architecture},
        "terminationGracePeriodSeconds": 10,
    }
    template = {"metadata": {"labels": {"app": name}}, "spec": common | spec}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": AGENT_NAMESPACE},
        "spec": {"selector": {"matchLabels": {"app": name}}, "template": template},
    }


def node_agent(cluster: Cluster) -> Object:
    agent = container(cluster, "node_agent") | {"securityContext": {"privileged": True}}
    spec = {"hostPID": True, "tolerations": [{"operator": "Exists"}], "containers": [agent]}
    return workload(cluster, "DaemonSet", NODE_AGENT, spec)


def install(images: Images, objects: list[Object]) -> None:
    cluster = images.cluster
    images.add(agent_image(cluster))
    objects = list(map(images.rewritten, objects))
    images.require_available(objects)
    cluster.apply(NAMESPACE)
    readiness.namespace(cluster, AGENT_NAMESPACE)
    for obj in objects:
        cluster.apply(obj)


def ready_nodes(cluster: Cluster) -> list[str]:
    nodes = cluster.api.select("v1/Node", labels=node_agent(cluster)["spec"]["template"]["spec"]["nodeSelector"])
    return [name_of(node) for node in nodes if condition(node, "Ready")]


def start_node_agent(images: Images, nodes: list[str]) -> None:
    """Return once it serves on these nodes. Others, which may be down, do not matter."""
    cluster, wanted = images.cluster, node_agent(images.cluster)
    install(images, [wanted])
    image = images.resolve(AGENT_IMAGE).reference
    deadline = health.Deadline(cluster, "driverlab's node agent", READY_SECONDS, EnvironmentFailure)

    def serves(node: str) -> bool:
        pod = cluster.node_agent(node)
        is_current = pod and pod["spec"]["containers"][0]["image"].endswith(image.rpartition("/")[2])
        return bool(pod and is_current and cluster.ask(pod, AGENT_PORT, "events", {}, 10)[0] == 200)

    def ready() -> bool:
        if waiting := [node for node in nodes if not serves(node)]:
            deadline.look([cluster.api.current(wanted) or wanted], f"its pod on {waiting[0]}")
        return not waiting

    poll(ready, READY_SECONDS + health.EXCUSED_SECONDS, deadline.missed, every=0.2)
