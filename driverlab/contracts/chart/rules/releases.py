"""Judging what Helm and the API server said of a release, and what it left in the cluster."""

from collections.abc import Iterator

from driverlab.components import removing
from driverlab.components.kinds import WEBHOOKS
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.rules.nodes import may_stay
from driverlab.contracts.differences import listed
from driverlab.kube import Object, describe, name_of, namespace_of, pod_spec
from driverlab.scenario.checks.record import Check, Fact, Record, Violation, assume, rule
from driverlab.scenario.checks.rules import Rule

# Helm leaves namespaces and definitions, and Kubernetes a StatefulSet's claims and their volumes.
KEPT_KINDS = (*removing.SLOW, "PersistentVolumeClaim", "PersistentVolume", "Node")
IN_EACH_NAMESPACE = ("ServiceAccount/default", "ConfigMap/kube-root-ca.crt")


def _succeeds(checked: Rule) -> Check:
    @rule(checked, on="error")
    def check(fact: Fact, _: Record) -> Iterator[Violation]:
        assume(fact["rule"] == checked.id)
        # The rules about a node's files hold only once those have been compared.
        assume(fact.value or checked.source == rules.HELM)
        if fact.value:
            yield Violation(f"{fact['action']} does not succeed.", fact.value)

    return check


SUCCEEDED = [_succeeds(each) for each in (rules.OPERATIONS, rules.ANY_NAME, rules.SECOND_RUN, rules.ENDS_WHOLE)]


@rule(rules.OWN_TESTS, on="helm-test")
def own_tests_pass(fact: Fact, _: Record) -> Iterator[Violation]:
    if fact.value:
        seen = "\n".join([fact["error"].strip(), *fact["containers"]])
        yield Violation("The chart fails its own `helm test`.", seen, fatal=False)


@rule(rules.REUSED_VALUES, on="reused-values")
def upgrade_takes_reused_values(fact: Fact, _: Record) -> Iterator[Violation]:
    if fact.value:
        symptom = "that flag leaves out the newer chart's defaults; let the templates do without them"
        yield Violation("The upgrade fails with `--reuse-values`.", fact.value, symptom, fatal=False)


@rule(rules.KEEPS_DATA, on="holders")
def holders_stay(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact["before"])
    if lost := [name for name, uid in fact["before"].items() if fact.value.get(name) != uid]:
        symptom = "all that they hold is lost; Helm deletes what a `lookup` or `.Release.IsInstall` no longer renders"
        yield Violation("An upgrade that changes nothing deletes objects that hold data.", listed(lost), symptom)


@rule(rules.CLUSTER_CLEAN, on="added")
def cluster_is_clean(fact: Fact, record: Record) -> Iterator[Violation]:
    lines = [describe(obj) for obj in fact.value["objects"] if is_left_behind(obj, record)]
    lines += [f"{node}: {mark}" for node, mark in fact.value["marks"] if not may_stay(record, mark)]
    if lines:
        symptom = "if that is meant, list each as Kind/name, label/KEY or taint/KEY under installer.mayStay"
        yield Violation("The uninstall leaves objects in the cluster.", listed(lines), symptom, fatal=False)


def is_left_behind(obj: Object, record: Record) -> bool:
    name = f"{obj['kind']}/{name_of(obj)}"
    return not (obj["kind"] in KEPT_KINDS or name in IN_EACH_NAMESPACE or obj["keep"] or may_stay(record, name))


@rule(rules.ANY_NAME, on="other-name")
def objects_fit_together(fact: Fact, _: Record) -> Iterator[Violation]:
    problems = [fact["error"]] if fact["error"] else []
    made = [each["object"] for each in fact.value]
    for each in fact.value:
        for kind, name, where in each["references"]:
            namespaces = [other[2] for other in made if other[:2] == [kind, name]]
            if namespaces and where not in namespaces:
                problems.append(f"{each['label']} names the {kind} {name} in {where}, which is made in {namespaces[0]}")
    if not fact["usual_refusals"]:
        problems += fact["refusals"]
    if problems:
        yield Violation("The chart's objects do not fit together under another name and namespace.", listed(problems))


@rule(rules.ANY_NAME, on="longest-name")
def longest_name_fits(fact: Fact, _: Record) -> Iterator[Violation]:
    short = fact["short_name"]
    assume(not short["problems"])
    problems = list(fact.value["problems"])
    if not problems and (lost := short["objects"] - fact.value["objects"]) > 0:
        problems.append(f"{lost} of its objects get the name of another, as the names are cut short")
    if problems:
        cause = f"The chart does not take a release name of {fact['length']} characters, which Helm allows."
        symptom = "the install fails; cut the name short before a suffix is added, or refuse it with `fail`"
        yield Violation(cause, listed(problems), symptom, fatal=False)


def outline(obj: Object, default_namespace: str) -> Object:
    """Return an object's kind, name and namespace, and those of the objects that it refers to."""
    namespace = namespace_of(obj) or default_namespace
    found = [(s.get("kind"), s.get("name"), s.get("namespace") or namespace) for s in obj.get("subjects") or []]
    if obj["kind"] in WEBHOOKS:
        services = [(hook.get("clientConfig") or {}).get("service") for hook in obj.get("webhooks") or []]
        found += [("Service", each.get("name"), each.get("namespace")) for each in services if each]
    if account := (pod_spec(obj) or {}).get("serviceAccountName"):
        found.append(("ServiceAccount", account, namespace))
    own = (obj["kind"], obj["metadata"].get("name"), namespace)
    return {"label": describe(obj), "object": own, "references": found}


@rule(rules.VALUE_VALID, on="refusals")
def chart_is_valid(fact: Fact, _: Record) -> list[Violation]:
    return [Violation("The chart renders an invalid object as it is.", text, fatal=False) for text in fact.value]


@rule(rules.VALUE_VALID, on="value")
def value_is_valid(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact["basis"] != "GUESS")
    if problem := fact.value["unreadable"] or (fact["basis"] == "KNOWN" and fact.value["invalid"]):
        yield Violation(f"The value {fact['name']} renders an invalid object.", problem, fatal=False)
    if stranded := fact.value.get("left_behind"):
        cause = f"The value {fact['name']} moves the pods to another namespace, and not all that they need."
        yield Violation(cause, "\n".join(stranded), "they lack their rights or their Service there", fatal=False)


@rule(rules.VALUE_ALONE, on="value")
def switch_works_alone(fact: Fact, _: Record) -> Iterator[Violation]:
    assume(fact["basis"] == "SWITCH" and not fact.value["unreadable"])
    if problem := fact.value["invalid"]:
        yield Violation(f"The switch {fact['name']} alone gives an object that the API server refuses.", problem)


@rule(rules.VALUE_EFFECT, on="value")
def value_has_an_effect(fact: Fact, _: Record) -> Iterator[Violation]:
    if not fact.value["differs"]:
        assume(not fact["mentioned"])
        yield Violation(f"The value {fact['name']} has no effect.", "no template reads it")
