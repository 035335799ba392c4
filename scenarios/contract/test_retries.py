from driverlab.contracts.csi.model import ENDING, STARTING
from driverlab.scenario import CannotObserve

from .vocabulary import contract


def require_caught(fault):
    if not {"NodePublishVolume", "NodeUnpublishVolume"} <= {call["method"] for call in fault.calls().now()}:
        raise CannotObserve("the volume's calls did not go through the CSI proxy; check csi.nodePlugin")


@contract("repeated-calls", "Every call is sent twice", promise="Each of these operations is idempotent.")
def test_repeated_calls(subject, lives):
    repeating = subject.driver.repeat([*STARTING, *ENDING], times=None)
    subject.did("each call was sent twice")
    lives.end(lives.running())
    require_caught(repeating)


@contract(
    "lost-replies", "Every reply is lost once", promise="After a timeout the caller retries, and the plugin carries on."
)
def test_lost_replies(subject, lives):
    losing = subject.driver.lose_reply([*STARTING, *ENDING], times=None, distinct=True)
    subject.did("each call's first reply was lost")
    lives.end(lives.running())
    require_caught(losing)
