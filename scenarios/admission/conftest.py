"""The contract that `driverlab check` holds any admission webhook to."""

import pytest

from driverlab.contracts.admission.subject import Subject
from driverlab.scenario import checked


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name.startswith("test_") and not checked(config) else None


@pytest.fixture
def webhook(lab, pytestconfig):
    return Subject(lab, checked(pytestconfig))
