import pytest

from runtime.plugin_installer import awaiting, plugin, turns
from runtime.plugin_installer.simulator import REGSVCS, SimulatedHost


@pytest.fixture
def host(tmp_path):
    host = SimulatedHost(tmp_path)
    host.boot()
    return host


def test_a_failed_install_is_rolled_back(host):
    host.path(REGSVCS).unlink()
    with pytest.raises(FileNotFoundError):
        plugin.install(host, "1")
    assert plugin.status(host, "1").word == "absent"


def test_another_version_is_partial_until_upgraded(host):
    plugin.install(host, "1")
    assert str(plugin.status(host, "2")).startswith("partial\nmissing: version 2 of")
    plugin.install(host, "2")
    assert plugin.status(host, "2").word == "installed"


def test_latecomers_do_nothing(host):
    assert turns.may_install(host.state, "2026-a")
    assert turns.may_uninstall(host.state, "2026-a")
    assert not turns.may_install(host.state, "2026-a")
    assert turns.may_install(host.state, "2026-b")
    assert not turns.may_uninstall(host.state, "2026-a")
    assert turns.may_uninstall(host.state, "2026-cleanup")
    assert not turns.may_install(host.state, "2026-b")


@pytest.mark.parametrize(
    ("rule", "selected"),
    [
        ({"key": "size", "operator": "In", "values": ["4"]}, True),
        ({"key": "size", "operator": "NotIn", "values": ["4"]}, False),
        ({"key": "size", "operator": "Gt", "values": ["3"]}, True),
        ({"key": "other", "operator": "Lt", "values": ["3"]}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"key": "other", "operator": "DoesNotExist"}, True),
    ],
)
def test_the_job_selects_nodes_as_the_scheduler_does(rule, selected):
    terms = {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}
    spec = {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}}
    assert awaiting.selects(spec, {"metadata": {"name": "a", "labels": {"size": "4"}}}) == selected
