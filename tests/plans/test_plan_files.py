import pytest

from driverlab.components.catalogue import Catalogue
from driverlab.contracts import CsiContract
from driverlab.contracts.csi import points
from driverlab.errors import UsageError
from driverlab.plans import validation
from driverlab.plans.plan import Injection, Plan, Syscall
from driverlab.plans.target import Checked
from driverlab.reports.results import Failure
from driverlab.runner import launch, saved_plans
from driverlab.runner.options import Options
from driverlab.yamlfiles import read_model
from tests.conftest import ROOT, results_in

OPEN = Syscall(verb="open", of="state")


def test_a_saved_plan_reads_back_and_finds_its_component(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "driver").mkdir()
    operations = points.plan_on(points.NEW, [Injection(fault="overtake", call="NodePublishVolume", step=OPEN)])
    failure = Failure(rule_id="csi.answers", contract="csi", volume="v", subject="", expected="", seen="")
    failure.operations = [each.written() for each in operations]
    saved_plans.save(Options(check="driver", report_dir="out", image=("a=b",)), failure)
    read = read_model(tmp_path / "out" / failure.plan, Plan)
    assert (read.component, read.operations) == ("../../driver", operations)
    assert failure.replay == "driverlab replay out/plans/answers.yaml --image=a=b"


def test_a_plan_is_saved_once_and_never_over_another(tmp_path):
    def saved(verb):
        failure = Failure(
            rule_id="csi.answers",
            contract="csi",
            volume="v",
            operations=[{"do": verb}],
            subject="",
            expected="",
            seen="",
        )
        saved_plans.save(Options(check="share-driver", report_dir=str(tmp_path)), failure)
        return failure.plan

    assert list(map(saved, ["start", "reboot", "start"])) == [f"plans/answers{n}.yaml" for n in ("", "-2", "")]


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
        (["{do: contract/read-only}", START], "a whole scenario"),
        (["{do: contract/read-oly}"], "no operation contract/read-oly"),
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
    asked = Checked(Catalogue().find("disk-driver"))
    operations = validation.operations_of(read_model(tmp_path / "plan.yaml", Plan), CsiContract, asked)
    assert [each.do for each in operations] == ["start", "stop", "reboot"]


@pytest.mark.cluster
def test_a_plan_whose_fault_never_took_effect_has_not_passed(cli, tmp_path):
    cli("replay", ROOT / "fixtures/specimen/plans/crash-window.yaml", "--nodes=1", status=1)
    assert results_in(tmp_path)["crash-window"]["verdict"] == "inconclusive"


def test_a_plan_can_name_a_scenario_and_has_its_needs(tmp_path):
    (declared,) = launch.collect(plan_file(tmp_path, "[{do: contract/node-loss}]")).values()
    assert declared.need_names() == ["node-access", "node-faults"]


def test_each_plan_that_the_release_shipped_opens():
    assert len(launch.collect(Options(path=str(ROOT / "fixtures/specimen/plans")))) == 5


def test_a_plan_can_be_repeated():
    plan = ROOT / "fixtures/specimen/plans/race.yaml"
    assert [each.id for each in launch.collect(Options(path=str(plan), repeat=3)).values()] == ["plan/race"] * 3


@pytest.mark.cluster
def test_a_driver_is_not_blamed_for_a_stall_that_a_plan_makes(cli, tmp_path):
    cli("replay", ROOT / "fixtures/specimen/plans/overtaken.yaml", "--nodes=1")
    assert results_in(tmp_path)["overtaken"]["notes"] == []
