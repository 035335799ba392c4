"""Borrowing a cluster by its kubeconfig, and giving it back."""

import subprocess

import yaml

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.kube import KubeError
from driverlab.progress import say
from driverlab.providers import kubeconfigs, watchdog
from driverlab.providers.existing import removal
from driverlab.providers.existing.cluster import ExistingCluster
from driverlab.providers.ownership import LEDGER
from driverlab.providers.protocol import Finding, Provider
from driverlab.toolchain import conda


class ExistingProvider(Provider):
    borrows = True

    @staticmethod
    def examine() -> list[Finding]:
        return []

    def cluster(self, name: str) -> ExistingCluster:
        return ExistingCluster(self.record, name)

    def running(self) -> bool:
        return True

    def create(self) -> None:
        spec, cluster = self.record.spec, self.cluster(self.record.spec.clusters[0])
        context = [f"--context={spec.context}"] if spec.context else []
        view = [f"--kubeconfig={spec.kubeconfig}", *context, "config", "view", "--minify", "--flatten"]
        done = subprocess.run([conda.kubectl(spec.k8s), *view], capture_output=True, text=True)
        if done.returncode:
            raise UsageError(
                f"Cannot use {spec.kubeconfig}: {tail(done.stderr, 1)}", "Check --kubeconfig and --context."
            )
        config = yaml.safe_load(done.stdout)
        target = config["clusters"][0]["cluster"]
        say(f"Target: the context {config['current-context']} at {target['server']}")
        user = config["users"][0]["user"] if config.get("users") else {}
        kubeconfigs.save(cluster.kubeconfig, kubeconfigs.single(cluster.name, target, user))
        try:
            cluster.api.select("v1/Node")
        except KubeError as error:
            raise EnvironmentFailure(f"Cannot list the cluster's nodes: {error}", "Check that kubectl can.") from None
        watchdog.start(self.record.folder)

    def destroy(self) -> None:
        for ledger in self.record.folder.glob(f"clusters/*/{LEDGER}"):
            removal.remove_all(self.cluster(ledger.parent.name))
