"""The contract that `driverlab check` holds any CSI driver to. Each scenario runs once for each of its volumes."""

import pytest

from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.subject import Subject
from driverlab.scenario import checked, checked_volumes


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name.startswith("test_") and not checked(config) else None


def pytest_generate_tests(metafunc):
    metafunc.parametrize("volume", checked_volumes(metafunc.config), ids=lambda volume: volume.name)


@pytest.fixture
def subject(lab, volume, pytestconfig):
    return Subject(lab, volume, checked(pytestconfig))


@pytest.fixture
def lives(subject):
    return Lives(subject)
