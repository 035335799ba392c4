import pytest

from driverlab.errors import UsageError
from driverlab.reports.results import Results
from driverlab.runner import baseline
from driverlab.scenario import Rule

RULE = Rule("csi.idempotent", "Calls can be repeated.", "me")
KILLED, FAILED = "the driver was killed after DeleteVolume", "inside DeleteVolume, the remove failed with EIO"


def breaking(*findings):
    def scenario(lab):
        for call, after in findings:
            lab.checker.report(RULE, f"A repeated {call} is refused.", after=after, variety=after, carry_on=True)

    return scenario


@pytest.fixture
def path(run, tmp_path):
    path = str(tmp_path / "baseline.yaml")
    assert (
        baseline.write(path, Results(scenarios=[run(breaking(("DeleteVolume", KILLED), ("CreateVolume", None)))])) == 2
    )
    return path


def test_only_a_finding_with_another_call_or_point_is_new(run, path):
    old = [("DeleteVolume", f"the node was rebooted; then {KILLED}"), ("CreateVolume", FAILED)]
    new = [("DeleteVolume", FAILED), ("DeleteVolume", None), ("NodeStageVolume", KILLED)]
    assert run(breaking(*old), baseline=path).verdict == "passed"
    assert [(each.call, each.point) for each in run(breaking(*old, *new), baseline=path).failures] == new


def test_a_finding_has_gone_only_if_its_scenario_ran(run, path):
    entries, result = baseline.read(path), run(breaking(("CreateVolume", None)), baseline=path)
    assert [each.call for each in baseline.gone(entries, Results(scenarios=[result]))] == ["DeleteVolume"]
    assert baseline.gone(entries, Results(scenarios=[run(lambda _: pytest.skip("no"))])) == []


def test_writing_again_keeps_what_did_not_run_and_drops_what_was_fixed(run, path):
    assert baseline.write(path, Results()) == 2
    assert baseline.write(path, Results(scenarios=[run(breaking(("CreateVolume", None)), baseline=path)])) == 1


def test_another_file_is_never_replaced(tmp_path):
    (tmp_path / "notes.yaml").write_text("mine: true")
    with pytest.raises(UsageError):
        baseline.write(str(tmp_path / "notes.yaml"), Results())
    assert (tmp_path / "notes.yaml").read_text() == "mine: true"


@pytest.mark.parametrize(
    ("key", "counted"), [("DeleteVolume", 1), ("DeleteVolume *remove failed*", 2), ("* *killed*", 1)]
)
def test_known_failures_can_be_as_narrow(run, key, counted):
    scenario = breaking(("DeleteVolume", KILLED), ("DeleteVolume", FAILED), ("CreateVolume", KILLED))
    assert len(run(scenario, known=f"{{'csi.idempotent {key}': known}}").failures) == counted
