import signal
import sys

import pytest


@pytest.fixture
def lab():
    return "somebody else's"


def test_it(lab):
    assert lab == "somebody else's"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    assert not {"driverlab.scenario", "driverlab.yamlfiles", "kubernetes"} & sys.modules.keys()
