"""Each rule of the chart contract on a sound record and a faulty one, with no cluster."""

import pytest

from driverlab.contracts import ChartContract, Fact
from driverlab.contracts.chart import rules
from driverlab.contracts.chart.hosts import File
from driverlab.contracts.chart.renders import left_behind
from driverlab.contracts.chart.rules.releases import outline
from driverlab.scenario.checks.record import Judge, plain

OWN = {"/opt/own": File(0o100644, 3, "own")}
PLUGIN = {"/opt/plugin": File(0o100644, 5, "first")}
CHANGED, EMPTIED = {"/opt/plugin": File(0o100644, 5, "other")}, {"/opt/plugin": File(0o100644, 0, "")}
LOCK, EXTRA = {"/opt/state/lock": File(0o100644, 0, "")}, {"/opt/extra": File(0o100644, 1, "x")}
COMPLETE, STUCK = ({"ready": True, "written": count, "expected": 2, "log": []} for count in (2, 0))


def fact(kind, value, /, **context):
    return Fact(kind, plain(value), plain(context))


def hosts(first, second=None):
    return {"a": OWN | first, "b": OWN | (second or {})}


def files(action, seen, fresh=PLUGIN, took_effect=True):
    context = {"action": action, "expected": hosts(PLUGIN), "fresh": hosts(fresh), "took_effect": took_effect}
    return fact("files", hosts(seen), **context)


def error(rule, text):
    return fact("error", text, action="The install", rule=rule.id)


def added(*names, keep=False, marks=()):
    objects = [{"kind": kind, "metadata": {"name": name}, "keep": keep} for kind, name in names]
    return fact("added", {"objects": objects, "marks": [("Node a", mark) for mark in marks]})


def holders(uids):
    return fact("holders", uids, before={"Namespace a": "1"})


def bound(name, namespace):
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]
    binding = {"kind": "ClusterRoleBinding", "metadata": {"name": "b"}, "subjects": subjects}
    objects = [outline(obj, "here") for obj in (binding, {"kind": "ServiceAccount", "metadata": {"name": "own"}})]
    return fact("other-name", objects, error="", refusals=[], usual_refusals=[])


def uninstalling(status, listings, over=False):
    return fact("uninstalling", listings, helm_status=status, delayed="a", why="it is held", fault_is_over=over)


def write(pod, path):
    event = {"pod": pod, "held_pod": "installer", "container": "c", "verb": "remove", "subject": path, "source": None}
    return fact("writes", [event])


def value(basis, *, differs=True, unreadable="", invalid="", mentioned=False):
    effect = {"differs": differs, "unreadable": unreadable, "invalid": invalid}
    return fact("value", effect, name="mode", basis=basis, mentioned=mentioned)


def longest(objects, *problems):
    short = {"objects": 2, "problems": []}
    return fact("longest-name", {"objects": objects, "problems": problems}, short_name=short, length=53)


def joined(kind, listing):
    return fact(kind, listing, node="c", installed=[*PLUGIN, *LOCK])


def judged(observed):
    judge = Judge(ChartContract.checks())
    judge.add(fact("before", hosts({}), may_stay=["/opt/state", "Secret/generated-*"]))
    return [rule for rule, _ in judge.add(observed)], judge.rules


CASES = [
    (rules.OPERATIONS, error(rules.OPERATIONS, None), error(rules.OPERATIONS, "field is immutable")),
    (rules.OPERATIONS, files("install", PLUGIN | EXTRA), files("install", {})),
    (rules.ANY_NAME, error(rules.ANY_NAME, None), error(rules.ANY_NAME, "not ready")),
    (rules.ANY_NAME, bound("own", "here"), bound("own", "kube-system")),
    (rules.ANY_NAME, bound("prometheus", "monitoring"), bound("own", "monitoring")),
    (rules.ANY_NAME, longest(2), longest(2, "Service s: must be no more than 63 characters")),
    (rules.ANY_NAME, longest(2), longest(1)),
    (rules.OWN_TESTS, fact("helm-test", 0), fact("helm-test", 1, error="pod failed", containers=[])),
    (rules.REUSED_VALUES, fact("reused-values", None), fact("reused-values", "nil pointer")),
    (rules.SECOND_RUN, files("replace-installer", PLUGIN), fact("crash-loops", ["installer was restarted 2 times"])),
    (rules.CLUSTER_CLEAN, added(("Namespace", "n"), ("Secret", "generated-1")), added(("Secret", "other"))),
    (rules.CLUSTER_CLEAN, added(("Job", "j"), keep=True), added(marks=["label/installed"])),
    (rules.KEEPS_DATA, holders({"Namespace a": "1", "Namespace b": "2"}), holders({})),
    (rules.KEEPS_DATA, holders({"Namespace a": "1"}), holders({"Namespace a": "3"})),
    (rules.HOST_CLEAN, fact("uninstalled", hosts(LOCK)), fact("uninstalled", hosts(PLUGIN))),
    (rules.HOST_CLEAN, joined("joined-uninstall", LOCK), joined("joined-uninstall", PLUGIN)),
    (rules.HOST_FILES, fact("uninstalled", hosts({})), fact("uninstalled", {"a": {}, "b": OWN})),
    (rules.SECOND_RUN, files("install-again", PLUGIN | LOCK), files("install-again", PLUGIN | EXTRA)),
    (rules.SECOND_RUN, files("replace-installer", CHANGED, CHANGED), files("replace-installer", CHANGED)),
    (rules.UPGRADES, files("upgrade", PLUGIN), files("upgrade", CHANGED)),
    (rules.UPGRADES, files("rollback", PLUGIN), files("rollback", PLUGIN | EXTRA)),
    (rules.ENDS_WHOLE, files("kill", PLUGIN | EXTRA), error(rules.ENDS_WHOLE, "it crashes")),
    (rules.ENDS_WHOLE, files("power-cut", CHANGED, CHANGED), files("power-cut", EMPTIED, CHANGED)),
    (rules.ENDS_WHOLE, files("power-cut", PLUGIN), files("power-cut", {}, took_effect=False)),
    (rules.SERVES_NODES, joined("joined", PLUGIN | LOCK), joined("joined", LOCK)),
    (rules.SERVES_NODES, fact("renamed", COMPLETE), fact("renamed", STUCK, length=173, short_name=COMPLETE)),
    (rules.INSTALLER_FIRST, fact("late-installers", [], took_effect=True), fact("late-installers", ["installer-x"])),
    (rules.NO_OVERLAP, write("uninstaller", "/opt/state/lock"), write("uninstaller", "/opt/plugin")),
    (rules.NO_OVERLAP, write("installer", "/opt/plugin"), write("uninstaller", "/opt/plugin")),
    (rules.WAITS, uninstalling(None, hosts(PLUGIN)), uninstalling(0, hosts(PLUGIN, PLUGIN))),
    (rules.WAITS, uninstalling(1, hosts(PLUGIN), over=True), uninstalling(0, hosts(PLUGIN), over=True)),
    (rules.VALUE_VALID, fact("refusals", []), fact("refusals", ["DaemonSet d: invalid"])),
    (rules.VALUE_VALID, value("KNOWN"), value("KNOWN", invalid="refused")),
    (rules.VALUE_VALID, value("SWITCH"), value("SWITCH", unreadable="unknown field")),
    (rules.VALUE_ALONE, value("SWITCH"), value("SWITCH", invalid="a name is required")),
    (rules.VALUE_EFFECT, value("GUESS", invalid="refused"), value("GUESS", differs=False)),
]


@pytest.mark.parametrize(("rule", "sound", "faulty"), CASES, ids=[case[0].id for case in CASES])
def test_a_rule_holds_on_the_sound_record_and_alone_is_broken_by_the_faulty_one(rule, sound, faulty):
    broken, account = judged(sound)
    assert (broken, account[rule.id].evaluations) == ([], 1)
    assert judged(faulty)[0] == [rule]


def test_a_changed_file_is_shown_with_its_difference():
    context = {"action": "replace-installer", "expected": hosts(PLUGIN), "fresh": hosts(PLUGIN), "took_effect": True}
    changed = fact("files", hosts(CHANGED), diffs=[("a", "/opt/plugin", "-first\n+other")], **context)
    judge = Judge(ChartContract.checks())
    judge.add(fact("before", hosts({}), may_stay=[]))
    ((_, violation),) = judge.add(changed)
    assert violation.diff == "-first\n+other"


def test_each_rule_has_a_case():
    assert {case[0] for case in CASES} == set(rules.ALL)


@pytest.mark.parametrize(
    ("rule", "observed"),
    [
        (rules.ENDS_WHOLE, files("power-cut", PLUGIN, took_effect=False)),
        (rules.ENDS_WHOLE, error(rules.ENDS_WHOLE, None)),
        (rules.INSTALLER_FIRST, fact("late-installers", [], took_effect=False)),
        (rules.WAITS, uninstalling(0, hosts(PLUGIN, PLUGIN), over=True)),
        (rules.SERVES_NODES, fact("renamed", STUCK, length=173, short_name=STUCK)),
        (rules.VALUE_EFFECT, value("GUESS", differs=False, mentioned=True)),
    ],
)
def test_what_shows_nothing_is_not_counted(rule, observed):
    broken, account = judged(observed)
    assert not broken
    assert rule.id not in account


def test_a_role_must_follow_its_pods_into_another_namespace():
    def release(pods, role):
        job = {
            "kind": "Job",
            "metadata": {"name": "j", "namespace": pods},
            "spec": {"template": {"spec": {"containers": []}}},
        }
        return [job, {"kind": "Role", "metadata": {"name": "r", "namespace": role}}]

    assert left_behind(release("home", None), release("other", None), "home") == ("Role r",)
    assert left_behind(release("home", None), release("other", "other"), "home") == ()
    assert left_behind(release("fixed", None), release("fixed", None), "home") == ()
