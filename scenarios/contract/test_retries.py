import pytest

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.volume import DIRECTORY, require_provisioned
from driverlab.plans.declaring import run_plan
from driverlab.scenario import contains

from .vocabulary import DELETE, START, WRITE, csi_scenario

REPUBLISHES, MOST_FILES = 20, 50
# A driver may refresh its volumes by a timer of its own, and answer a republish with no work.
WATCH_SECONDS = 6
READER = 'echo looking; until [ -e /tmp/enough ]; do for name; do [ -e "$0/$name" ] || echo "$name"; done; done'


@csi_scenario(
    "repeated-calls",
    "Every call is sent twice",
    promise="Each of these operations is idempotent.",
    rules=[rules.IDEMPOTENT, rules.MOUNTS_ONCE],
)
def test_repeated_calls(contract):
    run_plan(contract, START | {"calls": "repeated"}, DELETE | {"calls": "repeated"})


@csi_scenario(
    "lost-replies", "Every reply is lost once", promise="After a timeout the caller retries, and the plugin carries on."
)
def test_lost_replies(contract):
    run_plan(contract, START | {"calls": "lost"}, DELETE | {"calls": "lost"})


@csi_scenario(
    "overlapping-calls",
    "Each of the controller's calls is retried while it runs",
    promise="A slow call that is sent again makes no second volume.",
)
def test_overlapping_calls(contract, target):
    require_provisioned(target)
    run_plan(contract, START | {"calls": "overlapped"}, WRITE, DELETE | {"calls": "overlapped"})


@csi_scenario(
    "republishes", "A volume in use is published again and again", promise="Its files are there at every moment."
)
def test_republishes(lab, target, volumes):
    if target.is_block:
        pytest.skip("not offered: a block volume has no files")
    volume, content = volumes.in_use()
    if not content:
        pytest.skip("the volume is empty, and cannot be written")
    publish, usual = volume.last("NodePublishVolume"), len(volume.mounts())
    missed = volume.pod.start("sh", "-c", READER, DIRECTORY, *sorted(content)[:MOST_FILES])
    with lab.step("Publish it again, while its pod looks for each file without a pause"):
        lab.eventually(missed, contains("looking"))
        for _ in range(REPUBLISHES):
            target.resend(publish)
            # Stacked binds double at each repeat, by propagation, and would soon choke the node.
            target.record("republished", len(volume.mounts()), usual=usual, call=publish)
            target.pause(WATCH_SECONDS / REPUBLISHES)
        volume.pod.run("touch", "/tmp/enough")
    target.record("files missed", sorted(set(missed.now().splitlines()[1:])), call=publish)
    volumes.end(volume)
