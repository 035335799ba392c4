"""The search and the shrinker, against a fake target."""

import itertools
from contextlib import suppress

import pytest

from driverlab.contracts import CsiContract
from driverlab.contracts.csi import points as csi_points
from driverlab.explore import markdown, points, shrinking
from driverlab.explore.locks import Locks
from driverlab.explore.results import results_of
from driverlab.explore.search import Search
from driverlab.plans.contract import Survey
from driverlab.plans.execute import execute
from driverlab.plans.plan import Injection, Operation, Plan, Syscall
from driverlab.reports.results import Failure, Result
from driverlab.scenario.checks.checker import CheckFailed
from tests.conftest import ROOT, results_in
from tests.plans.fake import Forgetful, Register, running

OPEN, WRITE = Syscall(verb="open", of="state"), Syscall(verb="write", of="state")
RUN = Syscall(verb="run", of="mkfs")
STEPS = {"NodePublishVolume": [RUN, OPEN, WRITE], "NodeUnpublishVolume": [OPEN]}


class FakeTrials:
    """Runs so many plans, and is then interrupted. `contracts` gives the one for each trial."""

    contract, summary = Register, None

    def __init__(self, contracts, most=40, found=()):
        self.contracts, self.left, self.found = contracts, most, found

    def survey(self, sample):
        return Result(id="survey", verdict="passed"), Survey(list(Register.operations()), self.found)

    def run(self, sample, lines):
        if not self.left:
            raise KeyboardInterrupt
        self.left -= 1
        contract = running(next(self.contracts))
        with suppress(CheckFailed):
            execute(contract, lines)
        verdict, rules = "failed" if contract.lab.failures else "passed", contract.lab.checker.judge.rules
        return Result(id="trial", verdict=verdict, failures=contract.lab.failures, rules=rules), {}

    def is_fresh(self):
        return True

    def close(self):
        pass


@pytest.fixture
def search(tmp_path):
    def save(failure):
        (tmp_path / "plan.yaml").write_text("")
        return Plan(format=1, component="a", operations=failure.operations), tmp_path / "plan.yaml"

    def search(trials):
        return results_of([Search(trials, "seed", 3600, (0, 1), Locks(tmp_path)).run(["v"])], "seed", save)

    return search


def test_a_sound_target_gives_no_finding_and_its_rules_were_evaluated(search):
    (covered,) = search(FakeTrials(itertools.repeat(Register))).scenarios
    assert covered.verdict == "passed"
    assert covered.rules["register.durable"].evaluations > 40


def test_a_bug_is_found_shrunk_replayed_and_reported_once(search):
    found, _ = search(FakeTrials(itertools.repeat(Forgetful))).scenarios
    assert (found.verdict, found.replays) == ("failed", [True, True])
    assert len(found.failures[0].operations) < 10


def test_a_failure_that_does_not_replay_is_inconclusive_and_hides_no_later_one(search):
    class Broken(Register):
        def observe(self, line):
            self.target.state = {"up": True, "set": True, "flushed": True}
            self.memory = None
            super().observe(line)

    once = itertools.chain([Broken], itertools.repeat(Register))
    assert search(FakeTrials(once)).scenarios[0].verdict == "inconclusive"
    again = itertools.chain([Broken], [Register] * 10, itertools.repeat(Broken))
    assert search(FakeTrials(again)).scenarios[0].verdict == "failed"


def test_a_point_whose_fault_never_took_effect_is_not_counted(search):
    trials = FakeTrials(itertools.repeat(Register), found=[Injection(fault="kill", call="CreateVolume")])
    assert search(trials).scenarios[0].notes[0].startswith("v: 0 of 1 points")


def test_only_steps_that_recur_count_and_a_run_of_them_once():
    again, temporary = WRITE.model_copy(update={"nth": 2}), Syscall(verb="open", of="tmpxyz")
    assert csi_points.stable_steps({"A": [temporary, WRITE, again]}, {"A": [WRITE, again]}) == {"A": [WRITE]}


def test_a_temporary_file_is_a_point_under_any_name():
    def steps(name):
        named = [("open", "v/state"), ("open", f"v/{name}"), ("write", f"v/{name}"), ("rename", "v/state")]
        return {"A": [Syscall(verb=verb, of=of) for verb, of in named]}

    def points(one, other):
        return [(step.verb, step.of, step.nth) for step in csi_points.stable_steps(steps(one), steps(other))["A"]]

    assert points("state.kQz_w", "state.kRRty")[1:3] == [("open", "v/state.*", 1), ("write", "v/state.*", 1)]
    assert points("tmpab_c", "tmpaxyz")[1:3] == [("open", "v/*", 2), ("write", "v/*", 1)]


def test_a_controller_that_is_not_traced_is_killed_after_its_calls():
    found = csi_points.injections_at({"CreateVolume": [], "NodeStageVolume": []}, csi_points.FAULTS)
    assert found == [Injection(fault="kill", call="CreateVolume")]
    assert not any(map(CsiContract.mistake_in, CsiContract.plan_for(found)))


def test_the_likeliest_points_come_first_and_equivalent_ones_not_at_all():
    found = csi_points.injections_at(STEPS, {"kill", "fail"})
    assert {point.step for point in found[:4]} == {OPEN}
    assert [point.fault for point in found if point.step == RUN] == ["fail"]


def test_the_power_is_not_cut_where_the_kubelet_would_lose_track():
    assert {point.call for point in csi_points.injections_at(STEPS, {"power-cut"})} == {"NodePublishVolume"}


def test_a_point_like_one_that_has_failed_comes_last():
    guilty, *waiting = csi_points.injections_at(STEPS, {"kill", "fail"})
    last = points.postpone_alike(waiting, guilty)[-1]
    assert (last.fault, last.step, last.call) == (guilty.fault, OPEN, "NodeUnpublishVolume")


def test_batches_take_every_point_once_and_one_for_each_call():
    waiting, taken = csi_points.injections_at(STEPS, csi_points.FAULTS), []
    total = len(waiting)
    while waiting:
        batch = points.next_batch(waiting)
        assert len({point.call for point in batch}) == len(batch)
        assert not any(map(CsiContract.mistake_in, CsiContract.plan_for(batch)))
        taken, waiting = taken + batch, [point for point in waiting if point not in batch]
    assert len(set(taken)) == len(taken) == total


def test_a_batch_shrinks_to_the_fault_that_matters():
    batch = points.next_batch(csi_points.injections_at(STEPS, {"kill"}))
    guilty = next(point for point in batch if point.call == "NodePublishVolume")

    def fails(lines):
        return any(guilty in line.injections for line in lines)

    shrunk = shrinking.shrink(CsiContract, CsiContract.plan_for(batch), batch, fails, lambda: True)
    assert shrunk == [Operation(do="start", volume="a", injections=[guilty])]


def test_a_sequence_shrinks_to_what_matters_within_its_budget():
    lines = [Operation(do=verb, volume=name) for name in "ab" for verb in ("start", "write", "move")]
    lines.insert(2, Operation(do="power-cut"))
    needed, trials = lines[:3], itertools.count()

    def fails(candidate):
        return all(line in candidate for line in needed)

    assert shrinking.shrink(CsiContract, lines, [], fails, lambda: True) == needed
    assert shrinking.shrink(CsiContract, lines, [], fails, lambda: next(trials) < 1) == lines


def test_no_trial_is_spent_on_a_plan_that_cannot_fail():
    point, tried = Injection(fault="kill", call="NodeUnpublishVolume", step=OPEN), []
    smallest = [Operation(do="start", volume="a"), Operation(do="delete", volume="a", injections=[point])]
    assert shrinking.shrink(CsiContract, smallest, [point], tried.append, lambda: True) == smallest
    assert tried == []


def test_one_worker_at_a_time_pursues_a_cause(tmp_path):
    one, other = (Failure(cause=cause, subject="", expected="", seen="") for cause in ("It broke.", "It hung."))
    assert [Locks(tmp_path).take(each) for each in (one, one, other)] == [True, False, True]
    Locks(tmp_path).give_up(one)
    assert Locks(tmp_path).take(one)


def test_a_drivers_log_stays_text_in_the_page():
    failure = Failure(rule_id="csi.answers", cause="It broke.", subject="", expected="", seen="```\n# mine")
    plan = Plan(format=1, component="a", volume="v", operations=[Operation(do="start")])
    assert "````\ncsi.answers   It broke." in markdown.page(failure, plan, "", "")


@pytest.mark.cluster
@pytest.mark.headline
def test_a_short_search_finds_a_hidden_defect_and_judge_agrees(cli, tmp_path):
    specimen = ROOT / "fixtures/specimen"
    flags = (f"--defect={specimen}/defects/hidden/swallowed-error.yaml", "--select=folder", "--nodes=1", "--workers=1")
    searched = cli("explore", specimen, *flags, "--minutes=1", "--seed=1", status=1)
    assert results_in(tmp_path)["unstage-unmounts"]["verdict"] == "failed"
    assert cli("judge", "driverlab-report", status=1) in searched
