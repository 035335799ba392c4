import json

import pytest

from driverlab.components.catalogue import Catalogue


def write_chart(folder, template, **facts):
    (folder / "templates").mkdir(parents=True)
    (folder / "Chart.yaml").write_text(
        json.dumps({"apiVersion": "v2", "name": folder.name, "version": "1.0.0"} | facts)
    )
    (folder / "templates/all.yaml").write_text(template)
    return folder


def config_map(name):
    return json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})


@pytest.fixture
def component(tmp_path):
    """Write a component.yaml with these keys, and find it in the given catalogue."""

    def component(catalogue=None, **keys):
        (tmp_path / "component.yaml").write_text(json.dumps({"format": 1, "name": "mine", **keys}))
        return (catalogue or Catalogue()).find(tmp_path)

    return component
