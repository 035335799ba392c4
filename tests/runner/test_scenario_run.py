import os
import time

import pytest

from driverlab import contracts
from driverlab.errors import ComponentFailure, EnvironmentFailure
from driverlab.kube import ApiError
from driverlab.scenario import Fault, Rule, equals, sampled

MINE, OTHER = Rule("own.mine", "Mine.", "me"), Rule("own.other", "Other.", "me")


def test_a_pass_leaves_a_history_and_no_command(run, tmp_path):
    result = run(lambda lab: lab.expect(1, equals(1)))
    assert (result.verdict, result.command) == ("passed", None)
    assert (tmp_path / result.folder / "history.json").exists()


def test_a_failure_is_not_lost_to_a_later_skip(run):
    def scenario(lab):
        with lab.step("First", carry_on=True):
            lab.expect(1, equals(2))
        pytest.skip("later")

    result = run(scenario)
    assert (result.verdict, result.failures[0].step) == ("failed", "First")


def test_an_outer_check_keeps_its_own_rule_inside_a_warning(run):
    def scenario(lab):
        values = iter([0, 1])
        with lab.rule(MINE), lab.always(sampled("outer", lambda: next(values, 1), every=0.001), equals(0)):
            with lab.rule("Inner.", "good practice"), lab.step("Inner", carry_on=True):
                lab.eventually(sampled("inner", lambda: 0), equals(1), within=3600)
            raise RuntimeError("the outer failure was swallowed")

    result = run(scenario)
    assert (result.verdict, result.warnings) == ("failed", [])
    assert [(each.subject, each.rule_id, each.step) for each in result.failures] == [("outer", MINE.id, None)]


def test_a_warning_passes_and_is_reported(run):
    def scenario(lab):
        with lab.rule("Be tidy.", "good practice"):
            lab.expect(1, equals(2))

    result = run(scenario)
    assert (result.verdict, [each.rule_id for each in result.warnings]) == ("passed", ["own.be-tidy"])


def breaks_both(lab):
    for rule in (MINE, OTHER):
        with lab.rule(rule, carry_on=True):
            lab.expect(1, equals(2))


@pytest.mark.parametrize(
    ("known", "verdict", "counted", "accepted"),
    [
        ("{own.mine: later}", "failed", ["own.other"], ["own.mine"]),
        ("{own.*: later}", "passed", [], ["own.mine", "own.other"]),
        ("{mine/it: later}", "skipped", [], ["own.mine", "own.other"]),
        ("{mine/another: later}", "failed", ["own.mine", "own.other"], []),
    ],
)
def test_a_known_failure_accepts_only_what_it_names_and_hides_nothing(run, known, verdict, counted, accepted):
    result = run(breaks_both, known)
    assert result.verdict == verdict
    assert [[each.rule_id for each in part] for part in (result.failures, result.accepted)] == [counted, accepted]


def test_a_known_failure_that_ends_the_scenario_is_no_pass(run):
    def scenario(lab):
        with lab.rule(MINE):
            lab.expect(1, equals(2))

    assert run(scenario, "{own.mine: later}").verdict == "skipped"
    assert run(scenario, "{own.mine: later}", strict=True).verdict == "failed"


@pytest.mark.parametrize(("error", "verdict"), [(ComponentFailure("x"), "skipped"), (EnvironmentFailure("x"), "error")])
def test_only_the_components_own_failure_can_be_known(run, error, verdict):
    def scenario(_):
        raise error

    result = run(scenario, "{mine/it: later}")
    assert (result.verdict, len(result.accepted)) == (verdict, verdict == "skipped")


def test_an_exception_in_clearing_up_is_an_error_and_hides_no_failure(run):
    def passes(lab):
        lab.undo.callback(os.remove, "absent")

    def fails(lab):
        passes(lab)
        lab.expect(1, equals(2))

    assert (run(passes).verdict, "FileNotFoundError" in run(passes).reason) == ("error", True)
    assert (run(fails).verdict, "FileNotFoundError" in run(fails).notes[0]) == ("failed", True)


def test_evidence_is_gathered_before_faults_are_undone(run, environment):
    order = []
    environment.cluster().api.remaining.side_effect = lambda _: order.append("evidence")

    def scenario(lab):
        lab.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}})
        Fault(lab, "a fault", lambda: None, lambda: order.append("undone"))
        lab.expect(1, equals(2))

    run(scenario)
    assert order == ["evidence", "undone"]


def test_a_scenario_has_a_time_limit(run, monkeypatch):
    monkeypatch.setenv("DRIVERLAB_PATIENCE", "0.05")
    result = run(lambda _: time.sleep(3600), timeout=1)
    assert (result.verdict, "--timeout allows more" in result.reason) == ("error", True)


def test_a_note_need_not_be_text(run):
    assert run(lambda lab: lab.note(5)).notes == ["5"]


def test_a_secret_flag_stays_out_of_the_command(run):
    result = run(lambda lab: lab.expect("saw hunter2-hunter2", equals("")), set=("password=hunter2-hunter2",))
    assert "--set=password=" in result.command
    assert "hunter2" not in result.model_dump_json()


WEBHOOK = {"webhooks": [{"name": "a.example.com", "rules": [{"resources": ["things"]}]}]}


@pytest.mark.parametrize(
    ("webhooks", "refusal", "valid_elsewhere", "verdict", "bad_input"),
    [
        ([], ApiError(422, "invalid, as no webhook could mend"), False, "error", True),
        ([WEBHOOK], ApiError(422, "invalid"), False, "error", True),
        ([WEBHOOK], ApiError(422, "invalid"), True, "failed", False),
        ([WEBHOOK], ApiError(400, 'admission webhook "a.example.com" denied the request'), False, "failed", False),
        ([], ApiError(500, "etcd is away"), False, "error", False),
    ],
)
def test_a_refused_object_has_an_owner(run, environment, webhooks, refusal, valid_elsewhere, verdict, bad_input):
    cluster, select = environment.cluster(), environment.cluster().api.select.side_effect
    cluster.api.select.side_effect = lambda kind, *_, **__: webhooks if "Mutating" in kind else select(kind)
    cluster.apply.side_effect = refusal
    cluster.api.create.side_effect = None if valid_elsewhere else refusal
    result = run(lambda lab: lab.apply({"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a"}}))
    assert (result.verdict, result.bad_input) == (verdict, bad_input)


def test_a_required_components_known_failures_are_its_own(run, tmp_path):
    (tmp_path / "dep").mkdir()
    (tmp_path / "dep/component.yaml").write_text(
        "{format: 1, name: dep, install: [{run: [a]}], knownFailures: {x.y: later}}"
    )

    def verdict(component):
        def breaks(lab):
            lab.checker.judge.include(
                [contracts.rule(Rule("x.y", "", ""), on="x")(lambda *_: contracts.Violation("No.", fatal=False))]
            )
            lab.checker.submit(contracts.Fact("x", context={"component": component}))

        return run(breaks, requires="[./dep]").verdict

    assert [verdict(None), verdict("a"), verdict("dep")] == ["failed", "failed", "passed"]


def test_a_run_that_is_stopped_skips_the_scenario_under_way_and_keeps_its_failures(run, tmp_path):
    def waits(lab):
        (tmp_path / "stop").write_text("the time was up")
        lab.eventually(sampled("nothing", lambda: 0), equals(1), within=3600)

    def fails_first(lab):
        breaks_both(lab)
        waits(lab)

    result = run(waits, stop_file=str(tmp_path / "stop"))
    assert (result.verdict, result.reason) == ("skipped", "the run ended early: the time was up")
    (tmp_path / "stop").unlink()
    assert run(fails_first, stop_file=str(tmp_path / "stop")).verdict == "failed"
