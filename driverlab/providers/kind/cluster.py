"""A cluster of the `kind` provider."""

import os
import subprocess
import tempfile
from functools import cached_property
from pathlib import Path

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.images import archives, layers
from driverlab.images.image import Image
from driverlab.images.references import Reference
from driverlab.progress import working
from driverlab.providers import readiness
from driverlab.providers.kind import capabilities, engine
from driverlab.providers.kind.node import KindNode
from driverlab.providers.protocol import Capability, Cluster, Offer
from driverlab.providers.spec import NodeSpec
from driverlab.toolchain.kind import kind_program as kind_program
from driverlab.toolchain.kubernetes import PACKAGED

NAME_FILE = "kind-name"


def kind_environment() -> dict[str, str]:
    return {**os.environ, "KIND_EXPERIMENTAL_PROVIDER": "docker"}


def kind(*arguments: str, minor: str = PACKAGED) -> None:
    done = subprocess.run([kind_program(minor), *arguments], capture_output=True, text=True, env=kind_environment())
    if done.returncode:
        raise EnvironmentFailure(f"`kind {arguments[0]}` failed: {tail(done.stderr)}")


class KindCluster(Cluster):
    @property
    def kind_name(self) -> str:
        # A node's name must fit a label's 63 characters, so the cluster goes by its number.
        return f"driverlab-{self.record.id}-{self.record.spec.servers.index(self.name)}"

    @property
    def workers(self) -> list[str]:
        """The last is the spare."""
        count = len(self.record.spec.nodes_of(self.name))
        return [f"{self.kind_name}-worker{n + 1 if n else ''}" for n in range(count and count + 1)]

    @property
    def control_plane(self) -> KindNode:
        return KindNode(f"{self.kind_name}-control-plane", self.folder)

    @cached_property
    def architecture(self) -> str:
        return engine.architecture()

    def lack(self, capability: Capability) -> str | None:
        return capabilities.lack(capability)

    def offer(self, name: str, image: Image) -> Offer:
        asked = Reference.parse(name)
        exact = str(Reference(asked.host, asked.repository, image.tag))

        def load() -> None:
            with tempfile.TemporaryDirectory(dir=self.folder) as scratch, working(f"Loading {name} into the nodes"):
                layers.write_tar(Path(scratch, "image.tar"), archives.layout(image, [exact, str(asked)]))
                kind(
                    "load",
                    "image-archive",
                    f"--name={self.kind_name}",
                    f"--nodes={','.join(self.workers)}",
                    f"{scratch}/image.tar",
                    minor=self.record.spec.k8s,
                )

        self.once(exact, load)
        return Offer(exact, "IfNotPresent")

    def api_address(self) -> str:
        return engine.docker(
            "inspect", "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", self.control_plane.name
        )

    def node(self, name: str) -> KindNode:
        if name not in (known := [self.control_plane.name, *self.workers]):
            raise UsageError(f"There is no node {name}.", f"The nodes: {', '.join(known)}.")
        return KindNode(name, self.folder)

    def add_node(self, spec: NodeSpec) -> str:
        spare = self.node(self.workers[-1])
        if self.api.get("v1/Node", spare.name):
            raise EnvironmentFailure("On kind only one node can be added at a time.", "Use --provider local.")
        spare.check("systemctl", "enable", "--now", "kubelet")
        return spare.name

    def remove_node(self, name: str) -> None:
        """Hold it back again. Its container keeps running, so that no other takes its address."""
        spare = self.node(name)
        spare.check("systemctl", "disable", "--now", "kubelet")
        spare.power_off()
        spare.power_on()

    def stop_api_server(self) -> None:
        self.control_plane.stop_kubelet()
        self.control_plane.check("sh", "-c", "kill -KILL $(pidof kube-apiserver)")

    def start_api_server(self) -> None:
        self.control_plane.start_kubelet()
        readiness.api_server(self)

    def logs(self) -> dict[str, str]:
        programs = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
        script = 'tail -q -n 2000 /var/log/containers/"$0"-*.log'
        return {name: self.control_plane.run(["sh", "-c", script, name]).text for name in programs}

    def breakdown(self) -> str | None:
        """Inside a node, systemd and the kubelet restart what dies; only a node's own end is for good."""
        try:
            states = engine.containers(self.kind_name)
        except EnvironmentFailure as error:
            return error.cause
        for name in (self.control_plane.name, *self.workers):
            if states.get(name) != "running" and not self.node(name).switched_off.exists():
                return f"The container of the node {name} is {states.get(name, 'gone')}."
        return None
