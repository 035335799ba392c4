"""The servers that drivers require, and images that are made from packages."""

import json

import pytest

from driverlab.components import images
from driverlab.components.model import ImageSource
from driverlab.toolchain import conda


@pytest.mark.cluster
def test_a_server_runs_on_a_node_that_scenarios_leave_alone(cli, home, sample):
    assert "1 passed" in cli("e2e", sample("servers"), "--provider=local", "--nodes=1", "--strict")


def test_an_images_variables_replace_those_of_its_base():
    source = ImageSource(env={"PATH": "/opt", "A": "b=c"}, workdir="/srv")
    config = json.loads(images.build("mine", source, conda.host_architecture()).config)["config"]
    assert (config["Env"], config["WorkingDir"]) == (["PATH=/opt", "A=b=c"], "/srv")
