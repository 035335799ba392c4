import itertools

import pytest
from driverlab.contracts.csi.operations import Operation
from driverlab.contracts.csi.strikes import Step, Strike
from driverlab.explore.plans import Plan
from driverlab.runner.claims import Claims
from hypothesis import given
from hypothesis import strategies as st

from driverlab.components.catalogue import Catalogue
from driverlab.errors import UsageError
from driverlab.explore import histories, points, shrinking, telling
from driverlab.reports.results import Failure
from driverlab.runner import launch, saved_plans
from driverlab.runner.options import Options
from driverlab.scenario.csi.checked import Checked
from driverlab.yamlfiles import read_model
from tests.conftest import ROOT, results_in

OPEN, WRITE, RUN = Step(verb="open", of="state"), Step(verb="write", of="state"), Step(verb="run", of="mkfs")
STEPS = {"NodePublishVolume": [RUN, OPEN, WRITE], "NodeUnpublishVolume": [OPEN]}
VERBS, FAULTS = ["stop", "move", "grow", "snapshot"], ["reboot", "kill-driver"]


def test_only_steps_that_recur_count_and_a_run_of_them_once():
    again, temporary = WRITE.model_copy(update={"nth": 2}), Step(verb="open", of="tmpxyz")
    assert points.stable_steps({"A": [temporary, WRITE, again]}, {"A": [WRITE, again]}) == {"A": [WRITE]}


def test_the_likeliest_points_come_first_and_equivalent_ones_not_at_all():
    strikes = points.strikes_at(STEPS, {"kill", "fail"})
    assert {strike.step for strike in strikes[:4]} == {OPEN}
    assert [strike.fault for strike in strikes if strike.step == RUN] == ["fail"]


def test_a_point_like_one_that_has_failed_comes_last():
    guilty, *waiting = points.strikes_at(STEPS, {"kill", "fail"})
    last = points.postpone_alike(waiting, guilty)[-1]
    assert (last.fault, last.step, last.call) == (guilty.fault, OPEN, "NodeUnpublishVolume")


def test_batches_take_every_point_once_and_one_for_each_call():
    waiting, taken = points.strikes_at(STEPS, points.FAULTS), []
    total = len(waiting)
    while waiting:
        batch = points.next_batch(waiting)
        assert len({strike.call for strike in batch}) == len(batch)
        taken, waiting = taken + batch, [strike for strike in waiting if strike not in batch]
    assert len(set(taken)) == len(taken) == total


@given(st.text(max_size=4))
def test_a_seed_repeats_its_history_and_each_operation_applies(seed):
    operations, existing = histories.history(seed, VERBS, FAULTS), set()
    assert operations == histories.history(seed, VERBS, FAULTS)
    for operation in (each for each in operations if each.is_on_volume):
        assert operation.do in ("start", "restore") or operation.volume in existing
        existing = existing - {operation.volume} if operation.do == "delete" else existing | {operation.volume}


def test_a_batch_shrinks_to_the_strike_that_matters():
    struck = points.next_batch(points.strikes_at(STEPS, {"kill"}))

    guilty = next(strike for strike in struck if strike.call == "NodePublishVolume")

    def fails(operations):
        return any(guilty in operation.strikes for operation in operations)

    assert shrinking.shrink(points.life_under(struck), struck, fails, lambda: True) == [
        Operation(do="start", strikes=[guilty])
    ]


def test_a_history_shrinks_to_what_matters_within_its_budget():
    operations = [Operation(do=verb, volume=name) for name in "ab" for verb in ("start", "write", "move")]
    operations.insert(2, Operation(do="power-cut"))
    needed, trials = operations[:3], itertools.count()

    def fails(candidate):
        return all(operation in candidate for operation in needed)

    assert shrinking.shrink(operations, [], fails, lambda: True) == needed
    assert shrinking.shrink(operations, [], fails, lambda: next(trials) < 1) == operations


def test_no_trial_is_spent_on_a_plan_that_cannot_fail():
    strike, tried = Strike(fault="kill", call="NodeUnpublishVolume", step=OPEN), []
    smallest = [Operation(do="start"), Operation(do="delete", strikes=[strike])]
    assert shrinking.shrink(smallest, [strike], tried.append, lambda: True) == smallest
    assert tried == []


def test_one_worker_at_a_time_pursues_a_cause(tmp_path):
    one, other = (Failure(cause=cause, subject="", expected="", seen="") for cause in ("It broke.", "It hung."))
    assert [Claims(tmp_path).take(each) for each in (one, one, other)] == [True, False, True]
    Claims(tmp_path).give_up(one)
    assert Claims(tmp_path).take(one)


def test_a_saved_plan_reads_back_and_finds_its_component(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "driver").mkdir()
    operations = points.life_under([Strike(fault="overtake", call="NodePublishVolume", step=OPEN)])
    failure = Failure(rule_id="csi.answers", volume="v", subject="", expected="", seen="")
    failure.operations = [each.written() for each in operations]
    saved_plans.save(Options(check="driver", report_dir="out", image=("a=b",)), failure)
    read = read_model(tmp_path / "out" / failure.plan, Plan)
    assert (read.component, read.operations) == ("../../driver", operations)
    assert failure.replay == "driverlab replay out/plans/answers.yaml --image=a=b"


def test_a_plan_is_saved_once_and_never_over_another(tmp_path):
    def saved(verb):
        failure = Failure(
            rule_id="csi.answers", volume="v", operations=[{"do": verb}], subject="", expected="", seen=""
        )
        saved_plans.save(Options(check="share-driver", report_dir=str(tmp_path)), failure)
        return failure.plan

    assert list(map(saved, ["start", "reboot", "start"])) == [f"plans/answers{n}.yaml" for n in ("", "-2", "")]


def test_a_drivers_log_stays_text_in_the_page():
    failure = Failure(cause="It broke.", subject="", expected="", seen="```\n# mine")
    plan = Plan(format=1, component="a", volume="v", operations=[Operation(do="start")])
    assert "````\nNone   It broke." in telling.markdown(failure, plan, "", "")


def plan_file(tmp_path, operations, *, name="plan.yaml", key="operations", more=""):
    (tmp_path / name).write_text(f"format: 1\ncomponent: disk-driver\nvolume: dynamic\n{more}\n{key}: {operations}")
    return Options(path=str(tmp_path))


def faulty(do, *strikes):
    return f"{{do: {do}, strikes: [{', '.join(strikes)}]}}"


KILL, START = "{fault: kill, call: NodePublishVolume}", "{do: start}"


@pytest.mark.parametrize(
    ("operations", "message"),
    [
        (["{do: explode}"], r"operations\[0\]"),
        ([faulty("start", "{fault: fail, call: CreateVolume}")], "needs a step"),
        ([faulty("start", "{fault: fail, call: CreateVolume, step: {verb: mounts}}")], "verb"),
        ([faulty("start", "{fault: fail, call: CreateVolume, step: {verb: mount, nth: 0}}")], "nth"),
        ([faulty("start", "{fault: kill, call: DeleteVolume}")], "start never makes the call DeleteVolume"),
        ([faulty("start", KILL, KILL)], "only one fault"),
        ([START, faulty("kill-driver", KILL)], "kill-driver takes no strikes"),
        ([START, "{do: delete, volume: A}"], "there is no volume A"),
        ([START, "{do: stop}", "{do: write}"], "no pod has the volume a"),
        ([START, "{do: restore, volume: b, other: a}"], "no snapshot of a"),
        ([START, "{do: upgrade}"], "needs --upgrade-from"),
        ([START] * 1001, "at most 1000 operations"),
    ],
)
def test_a_wrong_plan_is_refused_before_any_cluster(tmp_path, operations, message):
    with pytest.raises(UsageError, match=message):
        launch.collect(plan_file(tmp_path, f"[{', '.join(operations)}]"))


@pytest.mark.parametrize(
    ("operations", "keys"),
    [("[{do: start]", {}), ("[{do: start}]", {"key": "operation"}), ("[{do: start}]", {"more": "rule: csi.keep-data"})],
)
def test_a_broken_plan_does_not_vanish_from_its_directory(tmp_path, operations, keys):
    plan_file(tmp_path, "[{do: start}]", name="sound.YAML")
    (tmp_path / "values.yaml").write_text("volume: {{ .Values.x }}\ncomponent: a")
    assert [each.id for each in launch.collect(Options(path=str(tmp_path))).values()] == ["plan/sound"]
    with pytest.raises(UsageError, match=r"plan\.yaml"):
        launch.collect(plan_file(tmp_path, operations, **keys))


def test_a_plan_that_the_release_shrank_opens_without_its_idle_operations(tmp_path):
    plan_file(tmp_path, "[{do: start}, {do: stop}, {do: write}, {do: reboot}]", more="cause: It broke.")
    operations = read_model(tmp_path / "plan.yaml", Plan).checked(
        tmp_path, Checked(Catalogue().find("disk-driver"), None)
    )
    assert [each.do for each in operations] == ["start", "stop", "reboot"]


@pytest.mark.cluster
def test_a_plan_whose_fault_never_took_effect_has_not_passed(cli, tmp_path):
    cli("replay", ROOT / "fixtures/specimen/plans/crash-window.yaml", "--nodes=1", status=1)
    assert results_in(tmp_path)["crash-window"]["verdict"] == "inconclusive"


def test_a_plan_can_be_repeated():
    plan = ROOT / "fixtures/specimen/plans/race.yaml"
    assert [each.id for each in launch.collect(Options(path=str(plan), repeat=3)).values()] == ["plan/race"] * 3


@pytest.mark.cluster
def test_a_driver_is_not_blamed_for_a_stall_that_a_plan_makes(cli, tmp_path):
    cli("replay", ROOT / "fixtures/specimen/plans/overtaken.yaml", "--nodes=1")
    assert results_in(tmp_path)["overtaken"]["notes"] == []


def test_the_power_is_not_cut_where_the_kubelet_would_lose_track():
    assert {strike.call for strike in points.strikes_at(STEPS, {"power-cut"})} == {"NodePublishVolume"}
