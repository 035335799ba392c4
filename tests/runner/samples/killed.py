import os
import signal


def test_first(lab):
    assert lab.nodes


def test_second(lab):
    os.kill(os.getpid(), signal.SIGKILL)
