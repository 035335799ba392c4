"""The `existing` provider: the user's own cluster, in which driverlab touches only what it made."""

import copy
import json
import subprocess
from functools import cached_property

import yaml

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.images import registries
from driverlab.images.image import Image
from driverlab.images.references import Reference
from driverlab.kube import KubeError, Object, describe, name_of, namespace_of, pod_spec
from driverlab.progress import say
from driverlab.providers import kubeconfigs, watchdog
from driverlab.providers.protocol import Capability, Cluster, Finding, Offer, Provider
from driverlab.toolchain import conda
from driverlab.waiting import poll

LABEL = "driverlab/environment"
LEDGER = "made.jsonl"


class ExistingCluster(Cluster):
    @cached_property
    def architecture(self) -> str:
        nodes = self.api.select("v1/Node", labels="kubernetes.io/os=linux")
        return str(nodes[0]["status"]["nodeInfo"]["architecture"]) if nodes else super().architecture

    def lack(self, capability: Capability) -> str | None:
        if capability in (Capability.FUSE, Capability.OUTBOUND):
            return None
        return "driverlab does not disturb a cluster that it did not make; use --provider local or kind"

    def offer(self, name: str, image: Image) -> Offer:
        if not (registry := self.record.spec.registry):
            raise UsageError(
                f"The image {name} has to be pushed somewhere.",
                "Give --registry HOST/PATH, which the nodes can pull from.",
            )
        target = f"{registry.rstrip('/')}/{Reference.parse(name).repository.rpartition('/')[2]}:{image.tag}"
        self.once(target, lambda: registries.push(image, target))
        return Offer(target)

    def takes_images(self) -> bool:
        return bool(self.record.spec.registry)

    def apply(self, obj: Object) -> Object:
        current = self.api.current(obj)
        if current and not self._owns(current):
            raise self._refusal(current)
        obj = copy.deepcopy(obj)
        for part in (obj, *([obj["spec"]["template"]] if pod_spec(obj) and "template" in obj["spec"] else [])):
            metadata = part.setdefault("metadata", {})
            metadata["labels"] = {**(metadata.get("labels") or {}), LABEL: self.record.id}
        if not current:
            self._note({**obj, "metadata": {"name": name_of(obj), "namespace": namespace_of(obj)}})
        return self.api.apply(obj)

    def patch(self, obj: Object, change: Object | list[Object], subresource: str = "") -> Object:
        if (current := self.api.current(obj)) and not self._owns(current):
            raise self._refusal(current)
        return super().patch(obj, change, subresource)

    def delete(self, obj: Object, *, grace: int | None = None) -> bool:
        current = self.api.current(obj)
        return not current or (self._owns(current) and super().delete(obj, grace=grace))

    def claim_release(self, name: str, namespace: str) -> None:
        release = {"apiVersion": "helm", "kind": "Release", "metadata": {"name": name, "namespace": namespace}}
        if release not in self.made():
            if self.api.select("v1/Secret", namespace, labels=f"owner=helm,name={name}"):
                raise self._refusal(release)
            self._note(release)

    def made(self) -> list[Object]:
        lines = (self.folder / LEDGER).read_text().split("\n")[:-1] if (self.folder / LEDGER).exists() else []
        return [json.loads(line) for line in lines]

    def remove_all(self) -> None:
        left = []
        for obj in reversed(self.made()):
            if obj["apiVersion"] == "helm":
                flags = [f"--kubeconfig={self.kubeconfig}", f"--namespace={namespace_of(obj)}", "--ignore-not-found"]
                done = subprocess.run(
                    [conda.helm(self.record.spec.helm), "uninstall", name_of(obj), *flags],
                    capture_output=True,
                    text=True,
                )
                if done.returncode:
                    say(f"Helm could not uninstall {name_of(obj)}: {tail(done.stderr, 2)}")
            elif self.api.remaining(obj) and self.delete(obj):
                left.append(obj)
                # A scenario's pods need their driver in order to end, and it goes next.
                if obj["kind"] == "Namespace":
                    self._wait_for_pods(name_of(obj))

        def gone() -> bool:
            left[:] = filter(self.api.remaining, left)
            return not left

        poll(
            gone,
            120,
            lambda: EnvironmentFailure(
                f"Not yet gone: {', '.join(map(describe, left))}.", "Look at their finalizers, and run `down` again."
            ),
        )

    def _wait_for_pods(self, namespace: str) -> None:
        for pod in self.api.select("v1/Pod", namespace):
            self.api.delete(pod)
        poll(
            lambda: not self.api.select("v1/Pod", namespace),
            120,
            lambda: EnvironmentFailure(f"The pods of {namespace} do not end."),
        )

    def _owns(self, obj: Object) -> bool:
        if (obj["metadata"].get("labels") or {}).get(LABEL) == self.record.id:
            return True
        namespace = namespace_of(obj) and self.api.get("v1/Namespace", str(namespace_of(obj)))
        return bool(namespace and self._owns(namespace))

    def _note(self, obj: Object) -> None:
        with (self.folder / LEDGER).open("a") as ledger:
            ledger.write(json.dumps({key: obj[key] for key in ("apiVersion", "kind", "metadata")}) + "\n")

    def _refusal(self, obj: Object) -> UsageError:
        return UsageError(
            f"{describe(obj)} exists already, and this environment did not make it.",
            "driverlab leaves it alone. Remove it yourself, or use another cluster.",
        )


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
            self.cluster(ledger.parent.name).remove_all()
