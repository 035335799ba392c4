"""The `existing` provider: the user's own cluster, in which driverlab touches only what it made."""

import copy
import json
import os
import subprocess
from collections.abc import Iterable
from contextlib import AbstractContextManager
from functools import cached_property

import yaml

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.files import tail
from driverlab.images import registries
from driverlab.images.image import Image
from driverlab.images.references import Reference
from driverlab.kube import KubeError, Object, describe, name_of, namespace_of, pod_spec
from driverlab.progress import say
from driverlab.providers import gateway, kubeconfigs, marking, watchdog
from driverlab.providers.ownership import LABEL, LEDGER, NotOurs, Ownership, comes_with_namespace, is_release
from driverlab.providers.protocol import Access, Capability, Cluster, Finding, Offer, Provider
from driverlab.toolchain import conda
from driverlab.waiting import poll


class ExistingCluster(Cluster):
    is_borrowed = True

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
        if current and not self.owns(current):
            raise NotOurs(current)
        obj = copy.deepcopy(obj)
        for part in (obj, *([obj["spec"]["template"]] if pod_spec(obj) and "template" in obj["spec"] else [])):
            metadata = part.setdefault("metadata", {})
            metadata["labels"] = {**(metadata.get("labels") or {}), LABEL: self.record.id}
        if not current:
            self._ownership.note(obj)
        return self.api.apply(obj)

    def patch(self, obj: Object, change: Object | list[Object], subresource: str = "") -> Object:
        if (current := self.api.current(obj)) and not self.owns(current):
            raise NotOurs(current)
        return super().patch(obj, change, subresource)

    def delete(self, obj: Object, *, grace: int | None = None) -> bool:
        current = self.api.current(obj)
        return not current or (self.owns(current) and super().delete(obj, grace=grace))

    def owns(self, current: Object) -> bool:
        return self._ownership.is_marked(current) or self._ownership.lies_in_own_namespace(current)

    def made(self) -> list[Object]:
        return self._ownership.made()

    def require_own(self, objects: Iterable[Object]) -> None:
        named = (obj for obj in objects if obj["metadata"].get("name"))
        present = filter(None, (obj if is_release(obj) else self.api.remaining(obj) for obj in named))
        if foreign := list(filter(self._is_foreign, present)):
            raise NotOurs(*foreign)

    def access(self, *, removing: bool = False) -> AbstractContextManager[Access]:
        if removing and not self._has_uids:
            # Nothing says what its scripts and hooks made, so only their own way of removing it can.
            return super().access()
        guard = gateway.Guard(self.api, self._is_foreign, self._ownership.note, removing)
        return gateway.serving(guard, self.name, self.folder)

    def may_remove(self, obj: Object) -> bool:
        if self._is_foreign(obj):
            say(f"{describe(obj)} is left alone: this environment did not make it.")
            return False
        if not self._is_shared or obj["metadata"].get("deletionTimestamp"):
            return True
        if others := list(dict.fromkeys(map(describe, self._ownership.others_in(obj)))):
            say(f"{describe(obj)} is left, since it holds what driverlab did not make: {', '.join(others[:5])}.")
        return not others

    def remove_all(self) -> None:
        left = []
        for obj in {json.dumps(each): each for each in reversed(self.made())}.values():
            if is_release(obj):
                self._uninstall(obj)
            elif (current := self.api.remaining(obj)) and self.may_remove(current):
                self.api.delete(obj)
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

    def _uninstall(self, release: Object) -> None:
        if not (self._ownership.revisions(release) and self.may_remove(release)):
            return
        with self.access(removing=True) as access:
            flags = [f"--kubeconfig={access.kubeconfig}", f"--namespace={namespace_of(release)}", "--ignore-not-found"]
            argv = [str(conda.helm(self.record.spec.helm)), "uninstall", name_of(release), *flags]
            # The user's own HELM_KUBEAPISERVER and its kin must not steer Helm to another cluster.
            variables = {key: value for key, value in os.environ.items() if not key.startswith("HELM_")}
            variables["KUBECACHEDIR"] = str(self.folder / "tools/kubectl")
            done = subprocess.run(argv, env=variables, capture_output=True, text=True)
        if done.returncode:
            say(f"Helm could not uninstall {name_of(release)}: {tail(done.stderr, 2)}")

    def _is_foreign(self, current: Object) -> bool:
        """Judge an object or a release for an install or a removal, which is stricter than a scenario's `owns`."""
        if is_release(current):
            return not self._ownership.has_release(current) and any(
                map(self._is_foreign, self._ownership.revisions(current))
            )
        if self._is_shared and not comes_with_namespace(current):
            return not self._ownership.is_marked(current)
        return not self.owns(current)

    @property
    def _is_shared(self) -> bool:
        """Whether people may have put things of their own into its namespaces, as they may while it stands."""
        return self._has_uids and not self.record.throwaway

    @property
    def _has_uids(self) -> bool:
        return (self.record.folder / marking.MARK).exists()

    @cached_property
    def _ownership(self) -> Ownership:
        return Ownership(self.api, self.folder, self.record.id, has_uids=self._has_uids)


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
