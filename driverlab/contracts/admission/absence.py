"""Judging a cluster whose webhook is down, or has been uninstalled."""

from collections.abc import Sequence

from driverlab.contracts import differences
from driverlab.contracts.admission import answers, rules, samples
from driverlab.contracts.admission.answers import Outcome
from driverlab.contracts.admission.subject import Subject
from driverlab.contracts.patience import comes_true
from driverlab.kube import Object, describe

SYSTEM_KINDS = ("Pod", "ConfigMap", "Secret", "Lease")
GONE_SECONDS = 10


def follows_its_policy(subject: Subject) -> None:
    for sample in subject.samples:
        hooks = subject.hooks_for(sample.object)
        # Whether a match condition fits is known to the API server alone.
        if not hooks or any(hook.spec.get("matchConditions") for hook in hooks):
            continue
        closed = any(hook.spec["failurePolicy"] == "Fail" for hook in hooks)
        answer = subject.send(sample.object)
        if closed != (answer.outcome == Outcome.FAILED):
            policy, fate = ("Fail", "admitted") if closed else ("Ignore", "refused")
            cause = f"The failure policy was {policy}, but requests are {fate} while the webhook is down."
            subject.report(rules.FAILURE_POLICY, cause, answer.message or f"{sample.name} is admitted")


def spares_kube_system(subject: Subject) -> None:
    for kind in SYSTEM_KINDS:
        obj = samples.plain(kind, "driverlab-sample")
        obj["metadata"]["namespace"] = "kube-system"
        if (answer := subject.send(obj)).outcome == Outcome.FAILED:
            cause = f"No {kind} can be made in kube-system while the webhook is down."
            so = "the cluster's own parts cannot recover without it; leave that namespace out with a namespaceSelector"
            subject.report(rules.SPARES_SYSTEM, cause, answer.message, so=so)


def could_come_back(subject: Subject, former_pods: Sequence[Object]) -> bool:
    for pod in former_pods:
        if (answer := subject.send(answers.comparable(pod))).outcome == Outcome.FAILED:
            cause = "The webhook must admit its own pods, so none can be made once all are gone."
            so = "it stays down until somebody deletes its configuration"
            subject.report(rules.COMES_BACK, cause, answer.message, so=so)
            return False
    return True


def leaves_no_configuration(subject: Subject) -> None:
    lab = subject.lab

    def left() -> dict[str, Object]:
        return {describe(hook.configuration): hook.configuration for hook in subject.hooks_now()}

    if comes_true(lab, lambda: not left(), GONE_SECONDS):
        return
    refusals = [answer.message for sample in subject.samples if (answer := subject.send(sample.object)).message]
    so = f"requests are refused: {refusals[0]}" if refusals else "each request still waits for a call that fails"
    subject.report(
        rules.UNINSTALLS, "A webhook configuration outlasts the uninstall.", differences.listed(left()), so=so
    )
    for configuration in left().values():
        lab.cluster.delete(configuration)
