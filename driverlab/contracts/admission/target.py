"""The webhook under test: sending it objects, recording its answers, and the evidence for a finding."""

import base64
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import pytest

from driverlab.components import confining, health, removing, rendering
from driverlab.components.installation import installed
from driverlab.components.kinds import WEBHOOKS
from driverlab.components.model import Webhook, WebhookSample
from driverlab.contracts.admission import answers, registration, samples, servers
from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.registration import UNREVIEWED, Hook
from driverlab.contracts.admission.rules.objects import is_as_declared
from driverlab.contracts.admission.samples import Sample
from driverlab.errors import UsageError
from driverlab.kube import KubeError, Object, describe, name_of, namespace_of, pod_spec, statuses
from driverlab.plans.target import Checked, Target
from driverlab.reports.results import Failure
from driverlab.scenario import Fault, Lab, Pod, Workloads, sampled
from driverlab.scenario.checks.record import Fact
from driverlab.yamlfiles import substitute

LOG_LINES, SEARCHED_LINES = 6, 300
SYSTEM_KINDS = ("Pod", "ConfigMap", "Secret", "Lease")
GONE_SECONDS = SETTLING_SECONDS = 10
WITH_LOG = ("admission", "second-mutation", "answers", "handshakes", "answers-after-gap")


class AdmissionTarget(Target):
    """Making one applies the webhook's set-up. Nothing is sent to the webhook yet."""

    def __init__(self, lab: Lab, asked: Checked, sample: str | None = None) -> None:
        super().__init__(lab, asked, sample)
        self.declared = self.component.component.file.webhook or Webhook()
        self.deadline = self.component.deadline("webhook", 45)
        self._strictness: Fault | None = None
        self.wrong_samples: list[str] = []
        self.find_hooks()
        if lab.cluster.is_borrowed and not all(confining.is_confined(hook.spec) for hook in self.hooks):
            _require_consent(lab)
        self._label_namespace()
        self.setup = [lab.apply(obj) for path in self.declared.setup for obj in self._filled(rendering.read(path))]
        found = [*map(self._sample, self.declared.samples), *samples.inferred(self.hooks)]
        self.samples = [Sample(each.name, lab.placed(each.object), each.expect, each.denied) for each in found]
        if not self.samples:
            pytest.skip("no object can be inferred that the webhook is called for; add one under webhook.samples")

    def find_hooks(self) -> None:
        if not self.wait_until(self.hooks_now, self.deadline):
            problem = f"{self.component.name} has registered no webhook."
            raise UsageError(problem, "Name it under webhook.configurations.")
        self.hooks = self.hooks_now()

    def hooks_now(self) -> list[Hook]:
        names, services = set(self.declared.configurations), set()
        for rendered in self.component.deployment.steps:
            usual = rendered.step.helm.namespace if rendered.step.helm else rendered.step.namespace or "default"
            names |= {name_of(obj) for obj in rendered.objects if obj["kind"] in WEBHOOKS}
            services |= {(namespace_of(o) or usual, name_of(o)) for o in rendered.objects if o["kind"] == "Service"}
        return registration.hooks_of(self.lab.api, names, services)

    def hooks_for(self, obj: Object, operation: str = "CREATE") -> list[Hook]:
        """Return those whose rules and selectors fit. Their match conditions may still pass the object by."""
        api = self.lab.api
        plural = api.resource(f"{obj['apiVersion']}/{obj['kind']}").plural
        namespace = obj if obj["kind"] == "Namespace" else api.get("v1/Namespace", namespace_of(obj) or "default")
        around = (namespace or obj)["metadata"].get("labels") or {}
        return [
            hook
            for hook in self.hooks
            if hook.covers(obj["apiVersion"], plural, operation)
            and samples.selects(hook.spec["objectSelector"], obj["metadata"].get("labels") or {})
            and samples.selects(hook.spec["namespaceSelector"], around)
        ]

    def servers(self) -> list[servers.Server]:
        """Return one for each pod and port."""
        found = [server for hook in self.hooks for server in servers.behind(self.lab, hook)]
        return list({(server.pod.name, server.port): server for server in found}.values())

    def pods(self) -> list[Pod]:
        return list({server.pod.name: server.pod for server in self.servers()}.values())

    def workloads(self) -> Workloads:
        if not self.pods():
            pytest.skip("the webhook is not served by pods of this cluster")
        return Workloads(self.lab, "the webhook", self.pods, self.component.wait_until_ready)

    def owners(self) -> list[Object]:
        """Return the component's workloads that make the webhook's pods."""
        api, ours = self.lab.api, {pod.manifest["metadata"]["uid"] for pod in self.pods()}
        found = [api.current(piece.reference()) for piece in self.component.pieces if piece.api_version == "apps/v1"]
        return [each for each in found if each and ours & {p["metadata"]["uid"] for p in health.pods_of(api, each)}]

    def freeze(self, until: ExitStack) -> None:
        for pod in self.pods():
            for container in pod.manifest["spec"]["containers"]:
                until.enter_context(pod.freeze(container["name"]))

    def attempt(self, request: Callable[[], Object]) -> Answer:
        names = [hook.name for hook in self.hooks]
        return answers.of(request, names, mutating=any(hook.mutates for hook in self.hooks))

    def send(self, obj: Object) -> Answer:
        """Send a dry run of creating the object."""
        request = partial(self.lab.api.create, obj, dry_run=True)
        answer = self.attempt(request)
        return self.attempt(request) if self._remove_leftover(answer) else answer

    def unreviewed(self, obj: Object) -> Answer:
        """Send the same dry run past the webhook. This needs `make_strict`."""
        answer = self.send(samples.labelled(obj, {UNREVIEWED: "true"}))
        if answer.outcome == Outcome.ADMITTED:
            metadata = answer.object["metadata"]
            del metadata["labels"][UNREVIEWED]
            if not metadata["labels"]:
                del metadata["labels"]
        return answer

    def make_strict(self) -> None:
        """From here on a failed call is an error, whatever the failure policy. Returns once the webhook answers."""
        if self._strictness:
            return
        self._strictness = registration.strict(self.lab, self.hooks)

        def is_passed_by() -> bool:
            before = self.calls()
            for sample in self.samples:
                self.unreviewed(sample.object)
            return self.calls() == before

        if not self.wait_until(is_passed_by, self.deadline):
            pytest.skip("something keeps the webhook's configuration from being changed")
        self.samples = [sample for sample in self.samples if self._is_valid(sample)]
        before = self.calls()
        self.observe_answers()
        if self.calls() == before and not any(self.hooks_for(each.object, "UPDATE") for each in self.samples):
            pytest.skip("the webhook is called for no sample; add one that it selects under webhook.samples")

    def relax(self) -> None:
        """Put the webhook's own failure policy back."""
        if self._strictness:
            self._strictness.undo()
        self._strictness = None

    def watch(self, kind: str, read: Callable[[], Any], seconds: float | None = None, /, **context: Any) -> None:
        """Record a reading as soon as no rule objects to it, or else as it is when the time is up."""
        probe = sampled(f"the webhook's {kind.replace('-', ' ')}", read, every=0.5)
        self.observe(kind, probe, within=seconds or self.deadline, **context)

    def record_answer(self, kind: str, answer: Answer, what: str, **context: Any) -> None:
        self.record(kind, answer.brief(), what=what, **context)
        if answer.outcome == Outcome.UNRELATED:
            self.not_checked(f"{what}, which something other than the webhook refuses: {answer.message}")

    def observe_answers(self, *, operation: str | None = None, following: str | None = None) -> None:
        def read() -> list[Object]:
            return [vars(self.send(sample.object)) for sample in self.samples]

        context = {"operation": operation, "following": following, "wrong_before": list(self.wrong_samples)}
        self.watch("answers", read, samples=list(map(vars, self.samples)), **context)

    def note_wrong_samples(self) -> None:
        """What is wrong before a fault must not be blamed on it."""

        def all_right() -> bool:
            wrong = [each for each in self.samples if not is_as_declared(vars(each), vars(self.send(each.object)))]
            self.wrong_samples = [each.name for each in wrong]
            return not wrong

        self.wait_until(all_right, SETTLING_SECONDS)

    def observe_certificates(self) -> None:
        def read() -> list[str | None]:
            found = [server for hook in self.hooks_now() for server in servers.behind(self.lab, hook)]
            bundles = {(each.pod.name, each.hook.spec["clientConfig"].get("caBundle", "")): each for each in found}
            return [server.distrust(base64.b64decode(bundle)) for (_, bundle), server in bundles.items() if bundle]

        self.watch("handshakes", read)

    def observe_absence(self, former_pods: Sequence[Object]) -> None:
        for sample in self.samples:
            specs = [hook.spec for hook in self.hooks_for(sample.object)]
            policies = [spec["failurePolicy"] for spec in specs]
            conditional = any(c["name"] != confining.CONDITION for s in specs for c in s.get("matchConditions", []))
            answer = self.send(sample.object).brief()
            self.record("sample-while-down", answer, name=sample.name, policies=policies, conditional=conditional)
        for kind in SYSTEM_KINDS:
            obj = samples.plain(kind, "driverlab-sample")
            obj["metadata"]["namespace"] = "kube-system"
            self.record("system-while-down", self.send(obj).brief(), kind=kind)
        lease = samples.plain("Lease", "driverlab-sample")
        lease["metadata"]["namespace"] = "kube-node-lease"
        self.record("node-lease-while-down", self.send(lease).brief())
        self.record("own-pods-while-down", [self.send(pod).brief() for pod in former_pods])

    def observe_leftovers(self) -> None:
        """Record the configurations that an uninstall has left, and delete them, or they would block what follows."""
        self.wait_until(lambda: not self.hooks_now(), GONE_SECONDS)
        left = {describe(hook.configuration): hook.configuration for hook in self.hooks_now()}
        found = [self.send(sample.object).brief() for sample in self.samples] if left else []
        self.record("configurations", {"names": list(left), "answers": found})
        for configuration in left.values():
            self.lab.cluster.delete(configuration)

    def calls(self) -> int:
        return registration.calls(self.lab.api, self.hooks)[0]

    def restarts(self) -> int:
        return sum(status["restartCount"] for pod in self.pods() for status in statuses(pod.manifest))

    def uninstall(self) -> None:
        """The runner deploys it again for the next scenario."""
        if record := installed(self.lab.cluster).get(self.component.name):
            removing.undeploy(self.lab.cluster, record, helm=self.component.deployment.helm, sparing=removing.SLOW)

    def explain(self, fact: Fact, failure: Failure) -> None:
        failure.log = fact.context.get("log") or []
        if failure.log or fact.kind not in WITH_LOG:
            return
        for pod in self.pods()[:2]:
            with suppress(KubeError):
                first = pod.manifest["spec"]["containers"][0]["name"]
                failure.log += log_excerpt(self.lab.api.logs(pod.manifest, first, tailLines=SEARCHED_LINES))

    def _remove_leftover(self, answer: Answer) -> bool:
        """A webhook that writes in a dry run may trip over that in the next. `admission.dry-run` names the write."""
        left = answer.outcome == Outcome.DENIED and samples.left_by_a_dry_run(answer.message)
        obj = left and self.lab.api.get(*left, self.lab.namespace)
        if not obj or namespace_of(obj) != self.lab.namespace:
            return False
        return describe(obj) not in map(describe, self.lab.created) and self.lab.cluster.delete(obj)

    def _is_valid(self, sample: Sample) -> bool:
        """Say whether the cluster takes it without the webhook. If not, no refusal of it is the webhook's fault."""
        answer = self.unreviewed(sample.object)
        if answer.outcome == Outcome.ADMITTED:
            return True
        if sample.name in (given.name for given in self.declared.samples):
            raise UsageError(f"The sample {sample.name} is refused even without the webhook: {answer.message}")
        self.not_checked(f"{sample.name}, which is refused even without the webhook: {answer.message}")
        return False

    def _label_namespace(self) -> None:
        wanted = [samples.labels_for(hook.spec["namespaceSelector"]) for hook in self.hooks]
        labels = {key: value for each in wanted for key, value in each.items() if key != "kubernetes.io/metadata.name"}
        if labels:
            self.lab.object("v1/Namespace", self.lab.namespace).patch({"metadata": {"labels": labels}})

    def _filled(self, data: Any) -> Any:
        variables = {**self.component.settings, "NAMESPACE": self.lab.namespace}
        return substitute(data, variables, self.component.component.path)

    def _sample(self, given: WebhookSample) -> Sample:
        obj = self._filled(rendering.read(given.path)[0] if given.path else given.object)
        obj["metadata"] = {"name": given.name, **(obj.get("metadata") or {})}
        return Sample(given.name, obj, self._filled(given.expect), given.denied)


def _require_consent(lab: Lab) -> None:
    if not lab.cluster.record.spec.disruptive:
        pytest.skip("the webhook registers itself, so its faults would reach other people's requests; add --disruptive")


def log_excerpt(log: str) -> list[str]:
    """Return the end of a log; or the start of a Go panic, whose stack would push out the line that says why."""
    lines = log.splitlines()
    first = next((number for number, line in enumerate(lines) if "panic" in line.lower()), -LOG_LINES)
    return lines[first:][:LOG_LINES]


def never_running(obj: Object) -> Object:
    """For a sample that is really created: no scheduler takes its pods."""
    obj = answers.comparable(obj)
    if spec := pod_spec(obj):
        spec["schedulerName"] = "driverlab-none"
        spec.pop("nodeName", None)
    return obj
