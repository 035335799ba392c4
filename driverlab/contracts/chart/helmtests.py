"""Running a chart's own tests."""

from driverlab.components import removing, troubles
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.release import HURRIED_GRACE
from driverlab.contracts.chart.target import ChartTarget
from driverlab.kube import Object, name_of, statuses

# Helm gives up by itself at the release's deadline.
SPARE_SECONDS = 30


def run(target: ChartTarget) -> None:
    """Record how `helm test` ends, and remove what it has made, which no uninstall would."""
    release, lab = target.release, target.lab
    if not (tests := release.tests()):
        target.not_offered("the chart has no tests", rules.OWN_TESTS)
        return
    if lab.cluster.is_borrowed:
        lab.cluster.require_own(tests)
    helm, unpulled = release.helm("test"), list[troubles.Trouble]()

    def is_over() -> bool:
        unpulled[:] = [each for pod in _pods(target, tests) for each in troubles.missing_images(lab.cluster, pod)]
        return bool(unpulled) or helm.status().now() is not None

    target.wait_until(is_over, release.deployment.seconds + SPARE_SECONDS, every=0.5)
    pods = _pods(target, tests)
    if unpulled:
        helm.stop()
        target.not_checked(f"`helm test`, as {unpulled[0].text.rstrip('.')}", rules.OWN_TESTS)
    else:
        output = helm.wait(check=False)
        target.record("helm-test", output.status, error=output.complaint, containers=_failures(target, pods))
    release.delete(tests)
    for pod in pods:
        lab.cluster.delete(pod, grace=HURRIED_GRACE)
    removing.wait_until_gone(lab.api, pods)


def _pods(target: ChartTarget, tests: list[Object]) -> list[Object]:
    """Return the tests' pods, and those of the tests that are Jobs. They need have no labels."""
    namespaces = {obj["metadata"]["namespace"] for obj in tests}
    pods = [pod for namespace in namespaces for pod in target.lab.api.select("v1/Pod", namespace)]
    names = {obj["metadata"].get("name") for obj in tests} - {None}
    return [pod for pod in pods if names & {name_of(pod), pod["metadata"].get("labels", {}).get("job-name")}]


def _failures(target: ChartTarget, pods: list[Object]) -> list[str]:
    return [
        f"{status['name']} of {name_of(pod)} ended with status {code}."
        + troubles.log_end(target.lab.api, pod, status["name"])
        for pod in pods
        for status in statuses(pod)
        if (code := status["state"].get("terminated", {}).get("exitCode"))
    ]
