import pytest

from driverlab.providers import tuning


@pytest.mark.parametrize(
    ("patience", "heartbeat", "grace"),
    [("0.1", "1s", "12s"), ("1", "1s", "12s"), ("3", "3s", "36s"), ("99", "10s", "50s")],
)
def test_patience_lengthens_the_waits_up_to_the_defaults(monkeypatch, patience, heartbeat, grace):
    monkeypatch.setenv("DRIVERLAB_PATIENCE", patience)
    assert tuning.kubelet()["nodeStatusUpdateFrequency"] == heartbeat
    assert tuning.controller_manager()["node-monitor-grace-period"] == grace
