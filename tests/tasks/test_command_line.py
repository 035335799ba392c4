import json
import os

import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("e2e --select share/removel", "Did you mean share/removal?"),
        ("e2e --select share,nothing*", "No scenario matches 'nothing*'"),
        ("e2e --nodes x", "--nodes x: give a number"),
        ("up --k8s newest", "neither a version of Kubernetes"),
        ("up --provider minikube", "--provider minikube"),
        ("up --provider existing", "needs a kubeconfig"),
        ("up --registry localhost:5000", "only for the provider existing"),
        ("up --environment absent.yaml", "Cannot read absent.yaml"),
        ("e2e --repeat 0", "not a positive whole number"),
        ("e2e --defect share-first-volume", "Did you mean share-first-volume-only?"),
        ("e2e --path absent", "does not exist"),
        ("e2e --path .", "There is no scenario in"),
        ("e2e --selct share", "Did you mean --select?"),
        ("e2e --select", "needed value"),
        ("ee2", "Did you mean e2e?"),
        ("up --name ../x", "cannot name an environment"),
        ("env", "There is no environment named default"),
        ("deploy share-drivr", "Did you mean share-driver?"),
    ],
)
def test_bad_usage_gets_a_remedy_and_leaves_nothing(cli, home, tmp_path, arguments, message):
    output = cli(*arguments.split(), status=2)
    assert message in output
    assert len(output.splitlines()) <= 2
    assert list(tmp_path.iterdir()) == []


def test_a_broken_scenario_file_is_named(cli, tmp_path):
    (tmp_path / "test_broken.py").write_text("def test(:\n")
    assert "test_broken.py: SyntaxError" in cli("e2e", "--path", ".", status=2)


def test_a_broken_component_is_refused_before_any_cluster(cli, home, tmp_path):
    (tmp_path / "component.yaml").write_text("format: 1\nname: [\n")
    assert "component.yaml:3: broken YAML" in cli("deploy", ".", status=2)


def test_a_failed_download_leaves_nothing(cli, home, empty_cache, web):
    assert "Cannot fetch kubernetes-1.34" in cli("up", status=3, DRIVERLAB_CONDA_CHANNEL=web[1])
    assert list(home.glob("environments/*/")) == []


def test_a_machine_that_cannot_run_the_provider(cli, home, tmp_path):
    fake = tmp_path / "bin"
    fake.mkdir()
    (fake / "docker").symlink_to("/bin/false")
    assert "nsenter is not on PATH. Install util-linux" in cli("up", status=3, PATH="/nonexistent")
    assert "Start Docker" in cli("up", "--provider=kind", status=3, PATH=f"{fake}:{os.defpath}")
    assert "FAIL    nsenter" in cli("doctor", status=3, PATH="/nonexistent")


@pytest.mark.cluster
def test_doctor_is_content_with_one_provider(cli, tmp_path):
    (tmp_path / "docker").symlink_to("/bin/false")
    output = cli("doctor", PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert "missing Docker" in output
    assert "FAIL" not in output


def test_scenarios_are_listed_with_their_promises(cli):
    listed = {row["id"]: row for row in json.loads(cli("scenarios", "--json"))}
    assert listed["share/many-consumers"]["needs"] == ["2 nodes"]
    assert all(row["title"] and row["promise"] for row in listed.values())
