"""The contract that `driverlab check` holds any CSI driver to. Each scenario runs once for each of its volumes."""

import pytest

from driverlab.scenario import checked_volumes

from .vocabulary import Subject


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name.startswith("test_") and not config.getoption("lab_check") else None


def pytest_generate_tests(metafunc):
    metafunc.parametrize("volume", checked_volumes(metafunc.config), ids=lambda volume: volume.name)


@pytest.fixture
def subject(lab, volume):
    return Subject(lab, volume)
