from dataclasses import replace

import pytest

from driverlab.contracts.csi import arguments, copies, questions, rules, sizes
from driverlab.contracts.csi.calls import EXPANDING, SNAPSHOTTING, made_by
from driverlab.contracts.csi.volume import Volume, require_provisioned
from driverlab.kube import quantity

from .vocabulary import csi_scenario

# The least that xfs takes.
FILESYSTEM_BYTES = 320 << 20


@csi_scenario(
    "identity",
    "The driver describes itself and its volumes",
    promise="Names, topology, statistics and lists are as the specification says.",
    rules=[rules.IDENTITY, rules.STATISTICS, rules.STATISTICS_ADD_UP, rules.TOPOLOGY, rules.LISTS],
)
def test_identity(lab, target, volumes):
    questions.identity(target)
    volume = volumes.running()
    if "GET_VOLUME_STATS" in target.offers.node:
        questions.statistics(volume)
    else:
        target.not_offered("volume statistics", rules.STATISTICS, rules.STATISTICS_ADD_UP)
    if not volume.calls(["CreateVolume"]):
        target.not_offered("provisioning", rules.TOPOLOGY, rules.LISTS)
        volumes.end(volume)
        return
    questions.topology(volume)
    if "LIST_VOLUMES" not in target.offers.controller:
        target.not_offered("listing volumes", rules.LISTS)
        volumes.end(volume)
        return
    with lab.step("List the volumes, before and after their end"):
        other = volumes.running()
        both = {made_by(each.last("CreateVolume")["answers"][-1]) for each in (volume, other)}
        questions.listed(target, "ListVolumes", other.last("CreateVolume"), present=both)
        volumes.end(volume, other)
        if other.calls(["DeleteVolume"]):
            questions.listed(target, "ListVolumes", other.last("CreateVolume"), absent=both)


@csi_scenario(
    "arguments",
    "Requests lack a field, or name what does not exist",
    promise="A wrong request gets the code that the specification prescribes.",
    rules=[rules.MISSING_ARGUMENT, rules.UNKNOWN_ID, rules.NAME_CONFLICT, rules.OTHER_ARGUMENTS],
)
def test_arguments(lab, target, volumes):
    if why := arguments.why_unsafe(target):
        pytest.skip(f"not checked: malformed requests, since {why}; --malformed-requests sends them all the same")
    with lab.step("Make a volume and delete it, so that its id is unknown"):
        deleted = arguments.make_and_delete(volumes)
    volume = volumes.running()
    with lab.step("Send each wrong request straight to the driver"):
        target.did("requests that Kubernetes does not make were sent straight to the driver")
        arguments.ask_all(volume, deleted)
        volumes.backend.reset()
    volumes.end(volume)


@csi_scenario(
    "expansion",
    "A volume is expanded, in use and idle",
    promise="A volume grows to any size, and keeps its data.",
    rules=[rules.EXPANDS],
)
def test_expansion(lab, target, volumes):
    sizes.require_expansion(target)
    volume = volumes.running(sizes.EXPANDABLE)
    if lack := sizes.why_not_here(volume):
        pytest.skip(lack)
    content = volume.snapshot_of_content()
    target.driver.repeat(EXPANDING, times=None, optional=True)
    target.did("each call that expands was sent twice, and Kubernetes got the second answer")

    if sizes.can_expand_in_use(target):
        with lab.step("Expand it in use, to an odd size"):
            sizes.Expansion(volume).do(in_use=True)
    else:
        target.not_offered("expansion in use")

    with lab.step("Expand it while no pod has it"):
        sizes.Expansion(volume).do(in_use=False)
    volume.observe_content("expansion", content)
    volumes.end(volume)


@csi_scenario(
    "filesystems",
    "A claim asks for each filesystem",
    promise="Each filesystem that the driver names works.",
    rules=[rules.FILESYSTEM],
)
def test_filesystems(lab, target, volumes):
    require_provisioned(target)
    if target.is_block or not target.driver.csi.filesystems:
        pytest.skip("not offered: this is for a filesystem volume, with types under csi.filesystems")
    size = max(quantity(target.sample.claim["resources"]["requests"]["storage"]), FILESYSTEM_BYTES)
    claim = {"resources": {"requests": {"storage": str(size)}}}

    for name in target.driver.csi.filesystems:
        with lab.step(name, carry_on=True), target.about("filesystem"):
            if name not in target.node.output("cat", "/proc/filesystems").now().split():
                target.not_checked(f"{name}, which this machine's kernel lacks")
                continue
            volume = volumes.running(
                replace(sizes.EXPANDABLE, claim=claim, parameters={"csi.storage.k8s.io/fstype": name})
            )
            publish = volume.last("NodePublishVolume")
            target.record("filesystems", [mount["type"] for mount in volume.mounts()], asked=name, call=publish)
            if sizes.can_expand_in_use(target) and (lack := sizes.why_not_here(volume)):
                target.not_checked(f"expanding {name}, since {lack}")
            elif sizes.can_expand_in_use(target):
                sizes.Expansion(volume).do(in_use=True)
            volumes.end(volume)


@csi_scenario(
    "snapshots",
    "A snapshot is taken and restored",
    promise="A restored volume holds what its source held then.",
    rules=[rules.RESTORES],
)
def test_snapshots(lab, target, volumes):
    copies.require_snapshots(target)
    source = volumes.running()
    data = copies.fill(source)
    target.driver.repeat(SNAPSHOTTING, times=None)

    with lab.step("Take a snapshot, change the source, and take another"):
        first = copies.Snapshot(source)
        source.mark("after the snapshot")
        second = copies.Snapshot(source)
    if "LIST_SNAPSHOTS" in target.offers.controller:
        both = {made_by(each.calls()[-1]["answers"][-1]) for each in (first, second)}
        questions.listed(target, "ListSnapshots", first.calls()[-1], present=both)

    with lab.step("Restore the first"), target.about("restore"):
        restored = Volume(target, first.restored()).start().is_running()
        copies.observe_copy(restored, "restore", data)
    with lab.step("Repeat the call that restored it"):
        copies.create_again(restored)
    deleted = first.delete(in_use=True)
    second.delete()
    copies.observe_copy(restored, "snapshot's deletion", data)
    if deleted:
        volumes.end(restored, source)
        return
    volumes.ignore_leftovers()
    volumes.end(restored)
    first.delete()
    volumes.end(source)


@csi_scenario(
    "clones",
    "A volume is cloned",
    promise="A clone begins as a copy of its source, and then goes its own way.",
    rules=[rules.CLONES],
)
def test_clones(lab, target, volumes):
    copies.require_clones(target)
    source = volumes.running()
    data = copies.fill(source)
    source.stop()

    with lab.step("Clone it"), target.about("clone"):
        clone = Volume(target, copies.clone_of(source)).start().is_running()
        copies.observe_copy(clone, "clone", data)

    with lab.step("Repeat the call that cloned it"):
        copies.create_again(clone)

    with lab.step("Write to the clone"):
        clone.mark()
        source.start().is_running()
        copies.observe_copy(source, "write to a clone", data)
    volumes.end(clone, source)
