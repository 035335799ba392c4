"""The contract that `driverlab check` holds any admission webhook to."""

import pytest

from driverlab.contracts.loading import CHECKED, contract_of, own_contracts


def pytest_ignore_collect(collection_path, config):
    asked = config.stash.get(CHECKED, None)
    if collection_path.name == "test_own.py" and not (asked and own_contracts("admission", asked.component)):
        return True
    return True if collection_path.name.startswith("test_") and not asked else None


@pytest.fixture
def contract(lab, pytestconfig):
    asked = pytestconfig.stash[CHECKED]
    return contract_of("admission", asked.component)(lab, asked)
