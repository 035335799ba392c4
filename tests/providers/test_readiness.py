from unittest.mock import MagicMock

from driverlab.providers import readiness

POD = {"metadata": {"name": "user", "namespace": "a"}}
NODE = {"metadata": {"name": "n"}, "spec": {}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}}


def test_a_kubelet_is_back_only_when_it_knows_its_pods():
    cluster, lists = MagicMock(**{"breakdown.return_value": None}), [{"items": None}, {"items": []}, {"items": [POD]}]
    cluster.api.get.side_effect = [{"spec": "old"}, {"spec": "new"}]
    cluster.api.select.side_effect = lambda kind, **_: [NODE] if kind == "v1/Node" else [POD]
    cluster.api.request.side_effect = lambda *_: lists.pop(0)
    with readiness.returning(cluster, "n"):
        pass
    assert lists == []
