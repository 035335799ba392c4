"""The search and the shrinker, against fake targets and by a clock that each trial moves on."""

import itertools
from collections import Counter
from contextlib import suppress

import pytest

from driverlab.components.catalogue import Catalogue
from driverlab.contracts import CsiContract, loading
from driverlab.contracts.csi import points as csi_points
from driverlab.explore import markdown, shrinking
from driverlab.explore.points import Points
from driverlab.explore.results import results_of
from driverlab.explore.search import Progress, Search
from driverlab.explore.sequences import Sequences
from driverlab.explore.trials import Area, Trial
from driverlab.plans.execute import execute
from driverlab.plans.plan import Injection, Operation, Plan, Syscall
from driverlab.plans.searching import CannotScreen, Screened, Survey
from driverlab.reports.results import Failure, Result
from driverlab.scenario.checks.checker import CheckFailed
from tests.conftest import ROOT, results_in
from tests.plans.fake import Forgetful, Register, running

OPEN, WRITE = Syscall(verb="open", of="state"), Syscall(verb="write", of="state")
RUN = Syscall(verb="run", of="mkfs")
STEPS = {"NodePublishVolume": [RUN, OPEN, WRITE], "NodeUnpublishVolume": [OPEN]}
POINTS = csi_points.points_at(csi_points.NEW, STEPS, csi_points.FAULTS)
GUILTY = Injection(fault="kill", call="NodePublishVolume", step=WRITE)


class Registers:
    """`contracts` gives the one for each trial."""

    contract, clock = Register, 0

    def __init__(self, contracts):
        self.contracts = contracts

    def survey(self, area):
        return Trial(Result(id="survey", verdict="passed")), Survey(list(Register.operations()))

    def run(self, area, lines, habits, fresh):
        self.clock += 1
        contract = running(next(self.contracts))
        with suppress(CheckFailed):
            execute(contract, lines)
        verdict, rules = "failed" if contract.lab.failures else "passed", contract.lab.checker.judge.rules
        return Trial(Result(id="trial", verdict=verdict, failures=contract.lab.failures, rules=rules), was_fresh=fresh)


def failed(*causes):
    failures = [Failure(rule_id="csi.releases", cause=cause, subject="", expected="", seen="") for cause in causes]
    return Result(id="trial", verdict="failed" if causes else "passed", failures=failures)


class Driver:
    """It breaks under the faults in `broken`, and looks as if it did under those in `suspicious`."""

    contract, clock = CsiContract, 0

    def __init__(self, broken=(), suspicious=(), habits=(), unreached=(), unscreenable=None):
        self.broken, self.suspicious, self.habits, self.unreached = broken, suspicious, habits, unreached
        self.unscreenable, self.real = unscreenable, []

    def survey(self, area):
        return Trial(failed(*self.habits)), Survey(["start", "write", "delete"], [csi_points.NEW])

    def open_screen(self, area):
        if self.unscreenable:
            raise CannotScreen(self.unscreenable)

    def trace(self, area, occasion, habits):
        return Trial(failed(*self.habits)), POINTS

    def trace_on_screen(self, area, occasion):
        return POINTS

    def screen(self, area, occasion, lines):
        self.clock += 0.01
        injected = self.reached(lines)
        return Screened(injected, "it looks odd" if set(injected) & set(self.suspicious) else None)

    def run(self, area, lines, habits, fresh):
        self.clock += 1
        self.real.append(injected := self.reached(lines))
        causes = [*self.habits, *(["It broke."] if set(injected) & set(self.broken) else [])]
        return Trial(failed(*causes), dict.fromkeys(injected, 0), was_fresh=fresh)

    def reached(self, lines):
        return [each for line in lines for each in line.injections if each not in self.unreached]


@pytest.fixture
def search(tmp_path):
    def save(failure):
        (tmp_path / "plan.yaml").write_text("")
        return Plan(format=1, component="a", operations=failure.operations), tmp_path / "plan.yaml"

    def search(trials, seconds=40, shard=(1, 1), earlier=(), **more):
        progress = Progress(Area("csi", "v"), trials.contract, (), Points(trials.contract, shard, earlier))
        running = Search([progress], "seed", seconds, 1, lambda: trials.clock, **more)
        running.work(trials)
        return results_of(running, "seed", save).scenarios

    return search


def test_a_sound_target_gives_no_finding_and_its_rules_were_evaluated(search):
    (covered,) = search(Registers(itertools.repeat(Register)))
    assert covered.verdict == "passed"
    assert covered.rules["register.durable"].evaluations > 40


def test_a_bug_is_found_shrunk_replayed_and_reported_once(search):
    found, _ = search(Registers(itertools.repeat(Forgetful)))
    assert (found.verdict, found.replays) == ("failed", [True, True])
    assert len(found.failures[0].operations) < 10


def test_with_fail_fast_the_search_ends_at_its_first_finding(search):
    driver = Driver(broken=[GUILTY], suspicious=[GUILTY])
    found, _ = search(driver, seconds=1000, fail_fast=True)
    assert (found.verdict, found.replays) == ("failed", [True, True])
    assert driver.clock < 20


def test_faults_that_look_wrong_together_are_told_apart_although_the_time_is_up(search):
    guilty = next(point.injection for point in POINTS if point.injection.step)
    found, covered = search(Driver(broken=[guilty], suspicious=[guilty]), seconds=0.005)
    assert found.verdict == "failed"
    assert covered.counts["points"] == 2


def test_a_failure_that_does_not_replay_is_inconclusive_and_hides_no_later_one(search):
    class Broken(Register):
        def observe(self, line):
            self.target.state = {"up": True, "set": True, "flushed": True}
            self.memory = None
            super().observe(line)

    once = itertools.chain([Broken], itertools.repeat(Register))
    assert search(Registers(once))[0].verdict == "inconclusive"
    again = itertools.chain([Broken], [Register] * 10, itertools.repeat(Broken))
    assert search(Registers(again))[0].verdict == "failed"


def test_a_suspicion_is_traced_to_its_fault_and_run_before_anything_else(search):
    driver = Driver(broken=[GUILTY], suspicious=[GUILTY])
    found, covered = search(driver, seconds=1)
    assert driver.real == [[GUILTY]] * len(driver.real)
    assert (found.verdict, found.replays) == ("failed", [True, True])
    assert found.failures[0].operations == [Operation(do="start", volume="a", injections=[GUILTY]).written()]
    assert {point.fault for point in covered.points if not point.is_tried} == {"power-cut"}


def test_a_suspicion_that_kubernetes_does_not_confirm_is_no_finding(search):
    assert [each.verdict for each in search(Driver(suspicious=[GUILTY]))] == ["passed"]


def test_what_the_screen_misses_is_found_as_time_allows(search):
    assert search(Driver(broken=[GUILTY]))[0].verdict == "failed"


def test_the_end_says_which_points_no_rule_has_judged(search):
    (covered,) = search(Driver(), seconds=1)
    assert "were only screened" in covered.notes[1]
    assert "v: a new volume, NodeUnpublishVolume: fail 1/1, kill 1/1" in covered.notes


def test_a_driver_that_cannot_be_screened_is_searched_all_the_same(search):
    found, covered = search(Driver(broken=[GUILTY], unscreenable="it asks for its pod"))
    assert found.verdict == "failed"
    assert "it asks for its pod" in covered.notes[-1]
    assert not any(point.screened for point in covered.points)


def test_what_breaks_with_no_fault_is_reported_once_and_stops_nothing(search):
    found, habit, _ = search(Driver(broken=[GUILTY], suspicious=[GUILTY], habits=["It logs."]))
    assert [each.failures[0].cause for each in (found, habit)] == ["It broke.", "It logs."]
    assert habit.id == "explore/clean-life:v"


def test_a_point_whose_fault_never_took_effect_is_not_counted(search):
    (covered,) = search(Driver(unreached=[GUILTY]))
    assert covered.notes[0].startswith(f"v: {len(POINTS) - 1} of {len(POINTS)} points")


def test_shards_take_each_point_once(search):
    parts = [search(Driver(), shard=(number, 3))[0].points for number in (1, 2, 3)]
    assert Counter(each.text for part in parts for each in part if each.is_tried) == Counter(
        str(each.injection) for each in POINTS
    )


def test_a_resumed_search_goes_on_with_what_was_left(search):
    first, second = Driver(unscreenable="no"), Driver(unscreenable="no")
    search(second, seconds=3, earlier=search(first, seconds=3)[0].points)
    assert [set(batch) <= set(itertools.chain(*first.real)) for batch in second.real] == [False] * 3


def test_each_own_operation_soon_follows_each_fault():
    contract = loading.contract_of("csi", Catalogue().find("share-driver"))
    own, faults = ["revoke", "remove"], ["kill-driver", "replace-driver", "stop-driver"]
    offered = [*own, *faults, "grant", "recreate", "start-driver", "start", "write"]
    sequences = Sequences(contract, offered, [*own, "grant", "recreate"], "seed")
    plans = [sequences.make(number) for number in range(8)]
    assert all(contract.possible(plan) == plan for plan in plans)
    pairs = {(one.do, other.do) for plan in plans for one, other in itertools.pairwise(plan)}
    assert pairs >= set(itertools.product(faults, own))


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


@pytest.mark.parametrize("occasion", csi_points.OCCASIONS)
def test_each_occasion_is_a_possible_plan_with_a_fault_in_each_of_its_calls(occasion):
    calls = [call for _, calls in csi_points.OCCASIONS[occasion] for call in calls]
    plan = csi_points.plan_on(occasion, [Injection(fault="kill", call=call) for call in calls])
    assert CsiContract.possible(plan) == plan
    assert not any(map(CsiContract.mistake_in, plan))
    assert sum(len(line.injections) for line in plan) == len(calls)


def test_the_likeliest_points_come_first_and_equivalent_ones_not_at_all():
    found = csi_points.injections_at(STEPS, {"kill", "fail"})
    assert {point.step for point in found[:4]} == {OPEN}
    assert [point.fault for point in found if point.step == RUN] == ["fail"]


def test_the_power_is_not_cut_where_the_kubelet_would_lose_track():
    assert {point.call for point in csi_points.injections_at(STEPS, {"power-cut"})} == {"NodePublishVolume"}


def test_batches_take_every_point_once_and_one_for_each_call():
    points, taken = Points(CsiContract, (1, 1)), []
    points.add(POINTS, screenable=False)
    while points.to_run:
        taken += (batch := points.take_to_run())
        assert not any(map(CsiContract.mistake_in, CsiContract.plan_for(batch)))
    assert Counter(taken) == Counter(POINTS)


def test_a_batch_shrinks_to_the_fault_that_matters():
    batch = [GUILTY, Injection(fault="kill", call="NodeUnpublishVolume", step=OPEN)]

    def fails(lines):
        return any(GUILTY in line.injections for line in lines)

    shrunk = shrinking.shrink(CsiContract, csi_points.plan_on(csi_points.NEW, batch), batch, 3, fails)
    assert shrunk == [Operation(do="start", volume="a", injections=[GUILTY])]


def test_a_shrunk_sequence_has_no_fault_that_the_failure_does_not_need():
    faults = ["kill-driver", "reboot", "api-outage", "power-cut", "restart-kubelet", "replace-driver", "upgrade"]
    lines = [Operation(do="start", volume="a", calls="lost"), Operation(do="write", volume="a")]
    lines += [Operation(do=name) for name in faults]

    def fails(candidate):
        return {"write", "reboot", "restart-kubelet"} <= {line.do for line in candidate}

    shrunk = shrinking.shrink(CsiContract, lines, [], len(lines), fails)
    assert list(map(str, shrunk)) == ["start a", "write a", "reboot", "restart kubelet"]


def test_no_trial_is_spent_on_a_plan_that_cannot_fail():
    point, tried = Injection(fault="kill", call="NodeUnpublishVolume", step=OPEN), []
    smallest = [Operation(do="start", volume="a"), Operation(do="delete", volume="a", injections=[point])]
    assert shrinking.shrink(CsiContract, smallest, [point], 2, tried.append) == smallest
    assert tried == []


def test_a_drivers_log_stays_text_in_the_page():
    failure = Failure(rule_id="csi.answers", cause="It broke.", subject="", expected="", seen="```\n# mine")
    plan = Plan(format=1, component="a", volume="v", operations=[Operation(do="start")])
    assert "````\ncsi.answers   It broke." in markdown.page(failure, plan, "", "")


@pytest.mark.cluster
@pytest.mark.headline
def test_a_short_search_finds_a_hidden_defect_and_judge_agrees(cli, tmp_path):
    specimen = ROOT / "fixtures/specimen"
    flags = (f"--defect={specimen}/defects/hidden/swallowed-error.yaml", "--select=folder", "--nodes=1", "--workers=1")
    searched = cli("explore", specimen, *flags, "--fail-fast", "--seed=1", status=1)
    assert results_in(tmp_path)["unstage-unmounts"]["verdict"] == "failed"
    assert "suspicious   folder: the path after NodeUnstageVolume is not as usual" in searched
    assert cli("judge", "driverlab-report", status=1) in searched
