from dataclasses import replace

import pytest

from driverlab.contracts.csi import arguments, copies, questions, rules, sizes
from driverlab.contracts.csi.life import Life, require_provisioned
from driverlab.contracts.csi.model import EXPANDING, SNAPSHOTTING, Breach, made_by
from driverlab.kube import quantity

from .vocabulary import contract

# The least that xfs takes.
FILESYSTEM_BYTES = 320 << 20


@contract(
    "identity",
    "The driver describes itself and its volumes",
    promise="Names, topology, statistics and lists are as the specification says.",
)
def test_identity(lab, subject, lives):
    questions.identity(subject)
    life = lives.running()
    if "GET_VOLUME_STATS" in subject.offers.node:
        questions.statistics(life)
    else:
        lab.note("Not offered: volume statistics.")
    if not life.calls(["CreateVolume"]):
        lives.end(life)
        return
    questions.topology(life)
    if "LIST_VOLUMES" not in subject.offers.controller:
        lab.note("Not offered: listing volumes.")
        lives.end(life)
        return
    with lab.step("List the volumes, before and after their end"):
        other = lives.running()
        both = {made_by(each.last("CreateVolume")["answers"][-1]) for each in (life, other)}
        questions.listed(subject, "ListVolumes", present=both, absent=set())
        lives.end(life, other)
        if other.calls(["DeleteVolume"]):
            questions.listed(subject, "ListVolumes", present=set(), absent=both)


@contract(
    "arguments",
    "Requests lack a field, or name what does not exist",
    promise="A wrong request gets the code that the specification prescribes.",
)
def test_arguments(lab, subject, lives):
    if why := arguments.why_unsafe(subject):
        pytest.skip(f"not checked: malformed requests, since {why}; --malformed-requests sends them all the same")
    with lab.step("Make a volume and delete it, so that its id is unknown"):
        deleted = arguments.make_and_delete(lives)
    life = lives.running()
    with lab.step("Send each wrong request straight to the driver"):
        subject.did("requests that Kubernetes does not make were sent straight to the driver")
        arguments.ask_all(life, deleted)
    lives.end(life)


@contract(
    "expansion", "A volume is expanded, in use and idle", promise="A volume grows to any size, and keeps its data."
)
def test_expansion(lab, subject, lives):
    sizes.require_expansion(subject)
    life = lives.running(sizes.EXPANDABLE)
    if lack := sizes.why_not_here(life):
        pytest.skip(lack)
    content = life.snapshot_of_content()
    subject.driver.repeat(EXPANDING, times=None, optional=True)

    if "OFFLINE" in subject.offers.plugin:
        lab.note("Not offered: expansion in use.")
    else:
        with lab.step("Expand it in use, to an odd size"):
            expansion = sizes.Expansion(life)
            expansion.ask()
            expansion.is_done()

    with lab.step("Expand it while no pod has it"):
        expansion = sizes.Expansion(life)
        life.stop()
        expansion.ask()
        with subject.about(rules.EXPANDS):
            life.start().is_running()
        expansion.is_done()
    life.holds(content, rules.EXPANDS, "The volume has lost data in its expansion.")
    lives.end(life)


@contract("filesystems", "A claim asks for each filesystem", promise="Each filesystem that the driver names works.")
def test_filesystems(lab, subject, lives):
    require_provisioned(subject)
    if subject.is_block or not subject.driver.csi.filesystems:
        pytest.skip("this is for a filesystem volume, with types under csi.filesystems")
    size = max(quantity(subject.volume.claim["resources"]["requests"]["storage"]), FILESYSTEM_BYTES)
    claim = {"resources": {"requests": {"storage": str(size)}}}

    for name in subject.driver.csi.filesystems:
        with lab.step(name, carry_on=True), subject.about(rules.FILESYSTEM):
            if name not in subject.node.output("cat", "/proc/filesystems").now().split():
                lab.note(f"Not checked: {name}, which this machine's kernel lacks.")
                continue
            life = lives.running(replace(sizes.EXPANDABLE, claim=claim, parameters={"csi.storage.k8s.io/fstype": name}))
            publish = life.last("NodePublishVolume")
            made = [mount["type"] for mount in life.mounts()]
            if made[-1:] != [name]:
                cause = "The volume has another filesystem than the one that was asked for."
                subject.report(Breach(rules.FILESYSTEM, cause, publish, f"{made}, and not {name}", fatal=False))
            if sizes.can_expand_in_use(subject) and (lack := sizes.why_not_here(life)):
                lab.note(f"Not checked: expanding {name}, since {lack}.")
            elif sizes.can_expand_in_use(subject):
                expansion = sizes.Expansion(life)
                expansion.ask()
                expansion.is_done()
            lives.end(life)


@contract("snapshots", "A snapshot is taken and restored", promise="A restored volume holds what its source held then.")
def test_snapshots(lab, subject, lives):
    copies.require_snapshots(subject)
    source = lives.running()
    data = copies.fill(source)
    subject.driver.repeat(SNAPSHOTTING, times=None)

    with lab.step("Take a snapshot, change the source, and take another"):
        first = copies.Snapshot(source)
        source.mark("after the snapshot")
        second = copies.Snapshot(source)
    if "LIST_SNAPSHOTS" in subject.offers.controller:
        both = {made_by(each.calls()[-1]["answers"][-1]) for each in (first, second)}
        questions.listed(subject, "ListSnapshots", present=both, absent=set())

    with lab.step("Restore the first"), subject.about(rules.RESTORES):
        restored = Life(subject, first.restored()).start().is_running()
        copies.shows(restored, data, rules.RESTORES, "A restored volume differs from its source at the snapshot.")
    with lab.step("Repeat the call that restored it"):
        copies.create_again(restored)
    first.delete()
    second.delete()
    copies.shows(restored, data, rules.RESTORES, "A restored volume changes when its snapshot is deleted.")
    lives.end(restored, source)


@contract("clones", "A volume is cloned", promise="A clone begins as a copy of its source, and then goes its own way.")
def test_clones(lab, subject, lives):
    require_provisioned(subject)
    if "CLONE_VOLUME" not in subject.offers.controller:
        pytest.skip("not offered: the driver does not advertise CLONE_VOLUME")
    source = lives.running()
    data = copies.fill(source)
    source.stop()

    with lab.step("Clone it"), subject.about(rules.CLONES):
        clone = Life(subject, copies.clone_of(source)).start().is_running()
        copies.shows(clone, data, rules.CLONES, "A clone differs from its source.")

    with lab.step("Repeat the call that cloned it"):
        copies.create_again(clone)

    with lab.step("Write to the clone"):
        clone.mark()
        source.start().is_running()
        copies.shows(source, data, rules.ISOLATED, "What is written to a clone shows in its source.")
    lives.end(clone, source)
