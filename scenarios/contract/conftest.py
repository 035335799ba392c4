"""The contract that `driverlab check` holds any CSI driver to. Each scenario runs once for each of its volumes."""

import pytest

from driverlab.contracts.loading import CHECKED, contract_of, own_contracts


def pytest_ignore_collect(collection_path, config):
    asked = config.stash.get(CHECKED, None)
    if collection_path.name == "test_own.py" and not (asked and own_contracts("csi", asked.component)):
        return True
    return True if collection_path.name.startswith("test_") and not asked else None


def pytest_generate_tests(metafunc):
    metafunc.parametrize("sample", [each.name for each in metafunc.config.stash[CHECKED].component.file.csi.volumes])


@pytest.fixture
def contract(lab, sample, pytestconfig):
    asked = pytestconfig.stash[CHECKED]
    return contract_of("csi", asked.component)(lab, asked, sample)
