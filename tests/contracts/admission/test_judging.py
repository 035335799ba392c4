from random import Random

import pytest

from driverlab.contracts import AdmissionContract, Fact, differences, idle
from driverlab.contracts.admission import answers, effects, losses, samples, unusual
from driverlab.contracts.admission.answers import Outcome
from driverlab.contracts.admission.registration import Hook
from driverlab.scenario.checks.record import Judge


def hook(resources, groups=("",), operations=("CREATE",), **more):
    rule = {"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": operations}
    return Hook({"kind": "MutatingWebhookConfiguration", "webhooks": [{"name": "a.b.c", "rules": [rule], **more}]}, 0)


@pytest.mark.parametrize(
    ("status", "message", "outcome"),
    [
        (500, 'Internal error occurred: failed calling webhook "a.b.c": EOF', Outcome.FAILED),
        (403, 'admission webhook "a.b.c" denied the request: no', Outcome.DENIED),
        (500, 'admission webhook "a.b.c" denied the request: panic: nil [recovered]', Outcome.FAILED),
        (500, "Internal error occurred: add operation does not apply", Outcome.INVALID),
        (422, 'Pod "x" is invalid: spec.containers[1].name: Duplicate value', Outcome.INVALID),
        (403, 'pods "x" is forbidden: exceeded quota: small, requested: pods=1', Outcome.UNRELATED),
        (429, "Too many requests, please try again later.", Outcome.UNRELATED),
        (500, "etcdserver: request timed out", Outcome.UNRELATED),
        (409, "the object has been modified", Outcome.UNRELATED),
        (500, 'Internal error occurred: failed calling webhook "other.b.c": EOF', Outcome.UNRELATED),
    ],
)
def test_a_refusal_is_told_by_where_admission_stopped(status, message, outcome):
    assert answers.outcome_of(status, message, ["a.b.c"], mutating=True) == outcome


def test_a_webhook_that_only_validates_has_no_patch_to_blame():
    assert answers.outcome_of(422, 'Pod "x" is invalid', ["a.b.c"], mutating=False) == Outcome.UNRELATED


def test_a_job_loses_the_selector_that_was_made_from_its_uid():
    labels = {"batch.kubernetes.io/controller-uid": "1", "controller-uid": "1"}
    job = samples.labelled(samples.plain("Job"), labels)
    job["spec"]["selector"] = {"matchLabels": labels}
    job["spec"]["template"]["metadata"] = {"labels": {**labels, "own": "label"}}
    found = answers.comparable(job)
    assert "uid" not in str(found)
    assert found["spec"]["template"]["metadata"] == {"labels": {"own": "label"}}
    job["spec"]["manualSelector"] = True
    assert answers.comparable(job) == job


def test_two_answers_compare_equal_whatever_the_server_made_up():
    def pod(uid, suffix):
        volumes = [{"name": f"kube-api-access-{suffix}"}]
        return {"metadata": {"name": "a", "uid": uid}, "spec": {"volumes": volumes}, "status": {"phase": uid}}

    assert answers.comparable(pod("1", "abcde")) == answers.comparable(pod("2", "x7z9q"))


def test_samples_are_inferred_for_what_the_rules_cover_and_the_selector_takes():
    selector = {
        "matchLabels": {"inject": "yes"},
        "matchExpressions": [
            {"key": "tier", "operator": "In", "values": ["web"]},
            {"key": "team", "operator": "Exists"},
            {"key": "skip", "operator": "DoesNotExist"},
        ],
    }
    hooks = [hook(["pods"], objectSelector=selector), hook(["deployments"], ["apps"], ["UPDATE"]), hook(["pods/exec"])]
    pod, deployment = (each.object for each in samples.inferred(hooks))
    assert (pod["kind"], deployment["kind"]) == ("Pod", "Deployment")
    assert samples.selects(selector, pod["metadata"]["labels"])
    assert not samples.selects(selector, {**pod["metadata"]["labels"], "skip": ""})
    assert samples.inferred([hook(["widgets"], ["example.com"])]) == []


def test_unusual_objects_keep_the_sample_and_the_labels_that_get_the_webhook_called():
    sample = samples.labelled(samples.plain("Pod"), {"inject": "yes", "other": "label"})
    found = dict(unusual.variants(sample, {"inject": "yes"}))
    assert found["no labels or annotations"]["metadata"]["labels"] == {"inject": "yes"}
    assert "name" not in found["generateName and no name"]["metadata"]
    assert all(obj["spec"]["containers"][0] == samples.CONTAINER and obj != sample for obj in found.values())
    assert unusual.future_fields(unusual.from_the_future(found["a sidecar"])) == 3


def test_a_sample_is_also_sent_without_each_field_that_a_patch_may_count_on():
    sample = samples.plain("Pod")
    found = dict(unusual.variants({**sample, "spec": {**sample["spec"], "nodeSelector": {"a": "b"}}}, {}))
    assert found["no nodeSelector"] == sample


def test_only_a_write_by_somebody_other_than_kubernetes_is_an_effect():
    def obj(manager, data="", time=1):
        return {"metadata": {"managedFields": [{"manager": manager, "time": time}]}, "data": data}

    before = {"same": obj("webhook"), "changed": obj("webhook"), "status": obj("kubelet")}
    after = {
        "same": obj("webhook"),
        "changed": obj("webhook", "new"),
        "status": obj("kubelet", time=2),
        "made": obj("webhook"),
        "default": obj("kube-controller-manager"),
    }
    assert sorted(effects.written(before, after)) == ["changed", "made"]


@pytest.mark.parametrize("seed", range(20))
def test_a_generated_plan_uses_a_webhook_only_while_it_is_there(seed):
    verbs = [line.do for line in AdmissionContract.generate(Random(seed), list(AdmissionContract.operations()))]
    assert len(verbs) == 10
    for earlier, later in zip(["install", *verbs], verbs, strict=False):
        assert (later == "start-webhook") == (earlier == "stop-webhook")
        assert earlier != "uninstall" or later == "install"


def rounds(*written):
    lease = {"Lease other/a": {"kind": "Lease", "namespace": "other"}}
    return [{"dry_run": number % 2 == 0, "written": lease if each else {}} for number, each in enumerate(written)]


@pytest.mark.parametrize(
    ("fact", "broken"),
    [
        (Fact("writes", rounds(True, False, True), {"namespace": "here"}), ["admission.dry-run"]),
        (Fact("writes", rounds(True, True), {"namespace": "here"}), []),
        (Fact("writes", rounds(True, False, False), {"namespace": "here"}), []),
        (Fact("writes", rounds(True), {"namespace": "other"}), ["admission.dry-run"]),
        (Fact("restarts-after-gap", 1, {"without_change": 0, "ending": ""}), ["admission.watch-gap"]),
        (Fact("restarts-after-gap", 1, {"without_change": 1, "ending": ""}), []),
    ],
)
def test_what_also_happens_without_its_cause_is_not_blamed_on_the_webhook(fact, broken):
    assert [rule.id for rule, _ in Judge(AdmissionContract.checks()).add(fact)] == broken


def answer(outcome):
    return {"outcome": outcome, "message": "why", "object": {}}


@pytest.mark.parametrize(
    ("fact", "broken"),
    [
        (Fact("second-mutation", answer("denied"), {"mutated": {"kind": "Pod"}}), ["admission.idempotent"]),
        (Fact("node-lease-while-down", answer("failed")), ["admission.spares-kube-system"]),
        (Fact("admission", answer("unrelated"), {"what": "a Pod"}), []),
        (Fact("update", answer("unrelated"), {"what": "a Pod"}), []),
        (Fact("traffic", [answer("invalid")], {"event": "an upgrade"}), ["admission.valid-mutation"]),
    ],
)
def test_a_refusal_breaks_the_rule_that_names_its_cause(fact, broken):
    assert [rule.id for rule, _ in Judge(AdmissionContract.checks()).add(fact)] == broken


MAIN = {"name": "main", "command": ["run"], "env": [{"name": "A", "valueFrom": {"fieldRef": {}}}]}
SENT = {"containers": [MAIN], "nodeSelector": {"a": "1", "b": "2"}}


@pytest.mark.parametrize(
    ("change", "expect", "gone"),
    [
        ({"containers": [{"name": "proxy"}, MAIN]}, {}, []),
        ({"containers": [{"name": "main", "command": ["wrap"], "env": [{"name": "A", "value": "x"}]}]}, {}, []),
        ({"containers": [{"name": "proxy"}]}, {"containers": [{"name": "proxy"}]}, ["containers[main]"]),
        ({"containers": [{**MAIN, "env": [{"name": "B"}]}]}, {}, ["containers[main].env[A]"]),
        ({"containers": [{"name": "main"}]}, {"containers": [{"env": None}]}, []),
        ({"nodeSelector": {"b": "3"}}, {"nodeSelector": {"b": "3"}}, ["nodeSelector[a]"]),
        ({"nodeSelector": {"c": "3"}}, {"nodeSelector": {"a": None}}, []),
        ({"nodeSelector": None}, {"nodeSelector": {"a": None}}, []),
    ],
)
def test_an_entry_may_change_or_move_and_goes_only_if_a_sample_says_so(change, expect, gone):
    assert differences.holds(SENT | change, expect)
    assert list(losses.lost(SENT, SENT | change, [expect])) == gone


def test_a_null_in_expect_asks_for_absence():
    assert not differences.holds(SENT, {"nodeSelector": {"a": None}})


@pytest.mark.parametrize(
    ("outcome", "warnings", "broken"),
    [("admitted", [], ["admission.fresh-setup"]), ("admitted", ["no such account"], []), ("denied", [], [])],
)
def test_a_cache_that_is_behind_fails_only_if_it_is_silent(outcome, warnings, broken):
    sample = {"name": "a", "denied": False, "expect": {"changed": True}}
    fact = Fact("fresh-setup", [{**answer(outcome), "warnings": warnings}] * 2, {"sample": sample, "setup": []})
    assert [rule.id for rule, _ in Judge(AdmissionContract.checks()).add(fact)] == broken


@pytest.mark.parametrize(("last", "spins"), [({"a": 1}, True), ({"b": 1}, False), ({}, False)])
def test_writes_that_come_to_an_end_are_no_spinning(last, spins):
    counts = [{"by_account": each, "in_cluster": {}} for each in ({"a": 9}, {"a": 2}, last)]
    assert bool(Judge([idle.idles]).add(Fact("idle-writes", counts, {"seconds": 5}))) == spins


def test_a_resource_with_no_sample_is_named():
    hooks = [hook(["cronjobs", "gadgets", "pods/status", "*"], groups=["batch"])]
    assert "CronJob" in [sample.object["kind"] for sample in samples.inferred(hooks)]
    assert samples.unsampled(hooks, ["cronjobs"]) == ["gadgets"]
