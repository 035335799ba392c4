"""A scenario's life cycle with no cluster: the environment and the API server are stand-ins that hold nothing."""

from pathlib import Path
from unittest.mock import MagicMock

import pytest

from driverlab.components.catalogue import Catalogue
from driverlab.kube import Resource
from driverlab.providers.spec import EnvironmentSpec
from driverlab.runner.environment_cache import EnvironmentCache
from driverlab.runner.options import Options
from driverlab.runner.scenario_run import ScenarioRun
from driverlab.scenario import component
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.declaration import Declaration

NODE = {"metadata": {"name": "node-1", "labels": {"kubernetes.io/os": "linux"}}, "spec": {}}


@pytest.fixture
def environment():
    cluster = MagicMock(is_borrowed=False, **{"lack.return_value": None, "logs.return_value": {}})
    cluster.name = "main"
    cluster.api.select.side_effect = lambda kind, *_, **__: [NODE] if kind == "v1/Node" else []
    cluster.api.request.return_value = {"gitVersion": "v1.34.0"}
    cluster.api.resource.side_effect = lambda kind: Resource(*kind.rsplit("/", 1), "things", namespaced=True)
    cluster.api.current.return_value = cluster.api.remaining.return_value = None
    made = MagicMock(clusters={"main": cluster}, hub=None)
    made.spec = EnvironmentSpec(provider="local")
    made.cluster.return_value, made.breakdown.return_value = cluster, None
    return made


@pytest.fixture
def run(environment, tmp_path, monkeypatch):
    """Call a scenario's function as the plugin does, and return its result."""
    monkeypatch.setattr(Place, "open", lambda _: None)
    monkeypatch.setattr("driverlab.providers.environments.create", lambda *_: environment)

    def provide(_, cluster, components, node_access):
        return [MagicMock(component=each, cluster=cluster, **{"images.offers": {}}) for _, each in components]

    monkeypatch.setattr(ScenarioRun, "_watch", lambda *_: None)
    monkeypatch.setattr("driverlab.scenario.deployed.installed", lambda _: MagicMock())

    monkeypatch.setattr(EnvironmentCache, "provide", provide)

    def run(function, known="{}", requires="[]", **flags):
        (tmp_path / "component.yaml").write_text(
            f"{{format: 1, name: a, install: [{{run: [a]}}], knownFailures: {known}, requires: {requires}}}"
        )
        assert Catalogue().find(tmp_path).name == "a"
        declared = Declaration("mine/it", "", components=(component(tmp_path, deploy=False),))
        scenario = ScenarioRun(declared, 1, Path(), EnvironmentCache(Options(report_dir=str(tmp_path), **flags)))
        try:
            function(scenario.begin())
            scenario.finish()
        except BaseException as error:
            scenario.ended_with(error)
        return scenario.end()

    return run
