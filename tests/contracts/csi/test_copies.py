from unittest.mock import MagicMock

import pytest

from driverlab.contracts.csi import copies

CUT = {"boundVolumeSnapshotContentName": "content", "creationTime": "2026-01-01T00:00:00Z", "readyToUse": False}


@pytest.mark.parametrize(
    ("status", "is_resynced"),
    [(CUT, True), ({**CUT, "readyToUse": True}, False), ({**CUT, "error": {"message": "no"}}, False), (None, False)],
)
def test_only_a_pending_snapshot_is_asked_about_again(status, is_resynced, monkeypatch):
    monkeypatch.setattr(copies, "RESYNC_SECONDS", -1)
    volume = MagicMock()
    volume.lab.apply().field().now.return_value = status
    copies.Snapshot(volume)
    ready = volume.target.wait.call_args.args[2]

    assert ready.now() == bool(status and status["readyToUse"])
    patched = [call.args[0]["metadata"]["name"] for call in volume.target.lab.api.patch.call_args_list]
    assert patched == (["content"] if is_resynced else [])
