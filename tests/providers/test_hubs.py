from unittest.mock import MagicMock

import pytest

from driverlab.components import health
from driverlab.errors import ImageFailure
from driverlab.providers.hubs import HubWorkspace
from runtime.syncer.translation import Translator
from tests.components.test_health import container, pod

METADATA = {"name": "d", "namespace": "n", "uid": "original"}
DEPLOYMENT = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": METADATA}


def test_a_workspaces_deployment_is_judged_by_the_pods_of_its_copy(tmp_path):
    copy = {**Translator("w", "").downward(DEPLOYMENT), "spec": {"selector": {"matchLabels": {"app": "d"}}}}

    def select(kind, namespace=None, labels=None, **_):
        if kind == "apps/v1/Deployment":
            return [copy] if labels.items() <= copy["metadata"]["labels"].items() else []
        its_pods = (kind, namespace) == ("v1/Pod", copy["metadata"]["namespace"])
        return [pod(container(waiting="InvalidImageName"))] if its_pods else []

    east = MagicMock(**{"api.select": select, "pull_failure.return_value": None})
    hub = MagicMock(workloads={"east": east}, **{"record.folder": tmp_path, "breakdown.return_value": None})
    deadline = health.Deadline(HubWorkspace(hub, "root:demo"), "x", 60)
    deadline.look([{**DEPLOYMENT, "metadata": {**METADATA, "uid": "another"}}], "another of that name")
    with pytest.raises(ImageFailure, match="cannot be pulled"):
        deadline.look([DEPLOYMENT], "it")
