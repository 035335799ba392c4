"""The contract that `driverlab check` holds any chart to, and any component that installs files on its nodes."""

import pytest

from driverlab.contracts.loading import CHECKED, contract_of, own_contracts


def pytest_ignore_collect(collection_path, config):
    asked = config.stash.get(CHECKED, None)
    if collection_path.name == "test_own.py" and not (asked and own_contracts("chart", asked.component)):
        return True
    return True if collection_path.name.startswith("test_") and not asked else None


@pytest.fixture
def contract(lab, pytestconfig):
    asked = pytestconfig.stash[CHECKED]
    return contract_of("chart", asked.component)(lab, asked)
