"""The contract that `driverlab check` holds any chart to, and any component that installs files on its nodes."""

import pytest

from driverlab.contracts.chart.subject import Subject
from driverlab.scenario import checked


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name.startswith("test_") and not checked(config) else None


@pytest.fixture
def chart(lab, pytestconfig):
    return Subject(lab, checked(pytestconfig))
