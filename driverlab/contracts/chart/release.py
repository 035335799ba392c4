"""Installing and uninstalling the component under check."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from driverlab.components import charts, commands, health, hostpaths, proxying, removing
from driverlab.components.catalogue import Component
from driverlab.components.deployer import Deployer
from driverlab.components.installation import Piece, installed
from driverlab.components.model import Helm
from driverlab.contracts.chart import values
from driverlab.errors import ComponentFailure
from driverlab.kube import Object, describe, name_of, namespace_of, pod_spec, statuses, unless_absent
from driverlab.scenario import HelmRun, Lab
from driverlab.waiting import scaled

HURRIED_GRACE = 1
HOLDERS = ("Namespace", "PersistentVolumeClaim", "PersistentVolume")


def chart_of(component: Component) -> Helm | None:
    """Of several, one that is pulled is taken for somebody else's."""
    found = [step.helm for step in component.steps if step.helm]
    return next((chart for chart in found if isinstance(chart.chart, Path)), found[-1] if found else None)


def with_chart(component: Component, **changes: object) -> Component:
    own = chart_of(component)
    steps = [
        step.model_copy(update={"helm": own.model_copy(update=changes)}) if own and step.helm is own else step
        for step in component.file.install
    ]
    return replace(component, file=component.file.model_copy(update={"install": steps}))


def with_values(component: Component, changes: Object) -> Component:
    chart = chart_of(component)
    return with_chart(component, values=values.merged(chart and chart.values, changes))


class Release:
    """The whole component, whether or not it is a chart. Whatever is left of it goes when the scenario ends."""

    def __init__(self, lab: Lab, deployment: Deployer) -> None:
        self.lab, self.deployment, self.chart = lab, deployment, chart_of(deployment.component)
        self.objects = [
            {**obj, "metadata": {**obj["metadata"], "namespace": namespace_of(obj) or usual or "default"}}
            for rendered in deployment.steps
            for usual in [rendered.step.helm.namespace if rendered.step.helm else rendered.step.namespace]
            for obj in rendered.objects
        ]
        self.writers = hostpaths.writers(self.objects, deployment.component.file.csi)
        self.installers = [obj for obj in self.writers if obj["kind"] == "DaemonSet" and not charts.is_hook(obj)]
        self.has_delete_hooks = any("-delete" in charts.hooks(obj) for obj in self.objects)
        self._workloads: list[Piece] = []
        for namespace in {obj["metadata"]["namespace"] for obj in self.objects if pod_spec(obj)}:
            lab.follow(namespace)

    def install(self) -> None:
        """Install it, without waiting for its workloads."""
        self.lab.history.action(f"install {self.deployment.component.name}")
        self._workloads = self.deployment.run(wait=False).workloads

    def holders(self) -> dict[str, str]:
        """Return the uid of each of its objects whose deletion would take users' data along."""
        # A hook's own claim or namespace is scratch, but a definition holds everybody's objects.
        wanted = (
            obj
            for obj in self.objects
            if obj["kind"] == "CustomResourceDefinition" or (obj["kind"] in HOLDERS and not charts.is_hook(obj))
        )
        live = filter(None, map(self.lab.api.current, wanted))
        return {describe(obj): obj["metadata"]["uid"] for obj in live if "deletionTimestamp" not in obj["metadata"]}

    def wait_until_ready(self) -> None:
        component, cluster = self.deployment.component, self.lab.cluster
        workloads = [piece.reference() for piece in self._workloads]
        health.wait_until_ready(cluster, component.name, workloads, component.file.csi, self.deployment.seconds)

    def helm(self, verb: str, *arguments: str) -> HelmRun:
        assert self.chart
        timeout = f"--timeout={scaled(self.deployment.seconds):.0f}s"
        return self.lab.helm(verb, self.chart.release, *arguments, f"--namespace={self.chart.namespace}", timeout)

    def tests(self) -> list[Object]:
        """Return what `helm test` would make of the installed release."""
        assert self.chart
        return charts.placed(charts.tests(self.chart, self.deployment.environment), self.chart.namespace)

    def error_with_reused_values(self) -> str | None:
        """Try an upgrade to this chart with `--reuse-values`, as a dry run."""
        (argv,) = (rendered.argv for rendered in self.deployment.steps if rendered.step.helm is self.chart)
        try:
            commands.run(["helm", "upgrade", *argv, "--reuse-values", "--dry-run=server"], self.deployment.environment)
        except ComponentFailure as failure:
            return failure.cause
        return None

    def uninstall(self) -> None:
        """Return when its pods have ended."""
        if self.chart:
            self.helm("uninstall").wait()
        self.remove_the_rest()

    def remove_the_rest(self) -> None:
        if record := installed(self.lab.cluster).get(self.deployment.component.name):
            removing.undeploy(self.lab.cluster, record, helm=self.deployment.helm, sparing=removing.SLOW)
        removing.wait_until_gone(self.lab.api, self.pods([obj for obj in self.objects if not charts.is_hook(obj)]))

    def pods(self, workloads: Sequence[Object]) -> list[Object]:
        """Return the workloads' pods, with those that are being deleted."""
        found: dict[str, Object] = {}
        for obj in workloads:
            if pod_spec(obj) and (labels := proxying.pod_labels(obj)):
                pods = self.lab.api.select("v1/Pod", namespace_of(obj), labels=labels)
                found |= {pod["metadata"]["uid"]: pod for pod in pods}
        return list(found.values())

    def hooks_have_started(self) -> bool:
        """Say whether each hook's pod has started, on the nodes where it can."""
        ready = {name_of(node) for node in self.lab.api.select("v1/Node") if not node["spec"].get("taints")}
        pods = self.pods([obj for obj in self.objects if charts.is_hook(obj)])
        pods = [pod for pod in pods if pod["spec"].get("nodeName") in ready]
        return all(any("waiting" not in status["state"] for status in statuses(pod)) for pod in pods)

    def end_pods(self, workloads: Sequence[Object], grace: int = HURRIED_GRACE) -> None:
        removing.wait_until_gone(self.lab.api, self.hurry(workloads, grace))

    def hurry(self, workloads: Sequence[Object], grace: int = HURRIED_GRACE) -> list[Object]:
        """Begin to delete their pods. Once a kubelet has begun with the usual grace, it cannot be hurried."""
        pods = self.pods(workloads)
        for pod in pods:
            self.lab.cluster.delete(pod, grace=grace)
        return pods

    def patch_installers(self, pod_spec_change: Object) -> None:
        for obj in self.installers:
            handle = self.lab.object("apps/v1/DaemonSet", name_of(obj), namespace_of(obj))
            handle.patch({"spec": {"template": {"spec": pod_spec_change}}})

    def discard(self) -> None:
        """Remove it without running its hooks, which may be what is broken."""
        self.hurry(self.installers)
        self.delete(self.installers)
        if self.chart:
            flags = [f"--namespace={self.chart.namespace}", "--no-hooks", "--ignore-not-found"]
            with commands.guarded(self.lab.cluster, self.deployment.environment, removing=True) as environment:
                commands.run(["helm", "uninstall", self.chart.release, *flags], environment)
        self.delete([obj for obj in self.objects if charts.is_hook(obj) or pod_spec(obj)])
        self.end_pods(self.objects)
        self.remove_the_rest()

    def delete(self, objects: Sequence[Object]) -> None:
        for obj in objects:
            if obj["metadata"].get("name") and obj["kind"] not in removing.SLOW:
                with unless_absent():
                    self.lab.cluster.delete(Piece.of(obj).reference())
