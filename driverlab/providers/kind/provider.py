"""Making and deleting kind clusters."""

import os
import re
import signal
import subprocess
import sys
from dataclasses import replace

import yaml

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail, write_atomically
from driverlab.progress import working
from driverlab.providers import kubeconfigs, loop_cleanup, readiness, resources, watchdog
from driverlab.providers.kind import capabilities, configuration, creating, engine
from driverlab.providers.kind.cluster import NAME_FILE, KindCluster, kind, kind_environment, kind_program
from driverlab.providers.kind.kcp import KindKcp
from driverlab.providers.protocol import Capability, Finding, Provider
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda


class KindProvider(Provider):
    @staticmethod
    def examine() -> list[Finding]:
        # The engine's containers draw on the same kernel, but as another user, so nothing here is sure to be fatal.
        limits = resources.measure().findings() if sys.platform == "linux" else []
        return [*engine.examine(), *(replace(each, fatal=False) for each in limits if each.remedy)]

    @staticmethod
    def settle(spec: EnvironmentSpec) -> EnvironmentSpec:
        if spec.moves_kubelet_root or any(spec.spare_disks_of(node) for node in spec.nodes):
            raise UsageError("kind's nodes take neither kubeletRoot nor spareDisks.", "Use --provider local.")
        spec = configuration.with_version(spec)
        configuration.node_image(spec)
        # Fetched before anything is made, since removing a cluster needs it too.
        kind_program(spec.k8s)
        return spec

    def cluster(self, name: str) -> KindCluster:
        return KindCluster(self.record, name)

    def kcp_host(self) -> KindKcp:
        return KindKcp(self.cluster(self.record.spec.clusters[0]))

    def running(self) -> bool:
        return "running" in engine.containers(self.cluster(self.record.spec.clusters[0]).kind_name).values()

    @staticmethod
    def foreseen_lack(spec: EnvironmentSpec, capability: Capability) -> str | None:
        return capabilities.lack(capability)

    def create(self) -> None:
        spec = self.record.spec
        (self.record.folder / "shared").mkdir()
        watchdog.start(self.record.folder)
        for cluster in map(self.cluster, spec.servers):
            if engine.containers(cluster.kind_name):
                raise EnvironmentFailure(
                    f"A kind cluster named {cluster.kind_name} exists already.", "Run the command again."
                )
            # Only a name that is noted here is ever deleted.
            write_atomically(cluster.folder / NAME_FILE, cluster.kind_name)
            config = configuration.describe(cluster)
            write_atomically(cluster.folder / "kind.yaml", yaml.safe_dump(config))
            with working(f"Starting the kind cluster {cluster.kind_name}"):
                self._create(cluster)
                for spare in cluster.workers[-1:]:
                    cluster.remove_node(spare)
                    cluster.forget_node(spare)
                readiness.finish(cluster, dict(zip(cluster.workers[:-1], spec.nodes_of(cluster.name), strict=True)))

    def destroy(self) -> None:
        for noted in self.record.folder.glob(f"clusters/*/{NAME_FILE}"):
            # With its own kubeconfig, or kind would edit ~/.kube/config.
            flags = [f"--name={noted.read_text()}", f"--kubeconfig={noted.with_name('kind.kubeconfig')}"]
            kind("delete", "cluster", *flags, minor=self.record.spec.k8s)
        loop_cleanup.remove_noted(self.record.folder)

    def _create(self, cluster: KindCluster) -> None:
        spec = self.record.spec
        image = configuration.node_image(spec)
        argv = [
            sys.executable,
            "-m",
            creating.__name__,
            cluster.kind_name,
            image,
            str(kind_program(spec.k8s)),
            str(conda.kubectl(spec.k8s)),
        ]
        with (cluster.folder / "kind.log").open("w") as log:
            process = subprocess.Popen(
                argv,
                cwd=cluster.folder,
                env=kind_environment(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
            try:
                process.wait()
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
        if process.returncode:
            said = (
                (cluster.folder / "kind.log")
                .read_text(errors="replace")
                .partition("Traceback")[0]
                .partition("Stack Trace")[0]
            )
            raise EnvironmentFailure(f"kind could not make the cluster:\n{tail(_without_stack(said), 12)}")
        made = yaml.safe_load((cluster.folder / "kind.kubeconfig").read_text())
        kubeconfigs.save(
            cluster.kubeconfig,
            kubeconfigs.single(cluster.name, made["clusters"][0]["cluster"], made["users"][0]["user"]),
        )


def _without_stack(log: str) -> str:
    """kubeadm follows its error with a Go stack, and precedes it with every request that it made."""
    noise = re.compile(r"I\d{4} |\t|(k8s\.io|github\.com)/\S+$|(main|runtime)\.\w+$")
    return "\n".join(line for line in log.splitlines() if not noise.match(line))
