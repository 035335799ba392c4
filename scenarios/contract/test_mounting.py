import pytest

from driverlab.scenario import equals

from .leaks import PRACTICE, SPEC
from .vocabulary import MARK, contract


@contract(
    "mount", "A volume is mounted and unmounted", promise="Publishing makes a volume usable; unpublishing undoes that."
)
def test_mount(subject):
    subject.running().end()


@contract(
    "read-only", "A read-only volume is read-only on the node", promise="The plugin publishes read-only when asked to."
)
def test_read_only(lab, subject):
    if "ephemeral" in (subject.volume.volume or {}):
        pytest.skip("a generic ephemeral volume cannot be asked for read-only")
    life = subject.running(read_only=True)
    target = [call for call in life.calls() if call["method"] == "NodePublishVolume"][-1]["request"]["targetPath"]

    def read_only(mounts):
        return [mount["readOnly"] for mount in mounts if mount["path"] == target][-1:] == [True]

    # The kubelet makes the pod's own mount read-only whatever the driver did, so we look on the node.
    on_node = subject.node.output(
        "sh", "-c", 'touch "$0" 2>/dev/null && rm "$0" && echo writable || echo read-only', f"{target}/{MARK}"
    )
    in_driver = subject.driver.plugin_pod(subject.node.name).mounts(subject.driver.plugin().container).map(read_only)
    # A remount does not propagate out of a container: such a driver did as it was asked, but to less effect.
    rule = ("A read-only mount is read-only on the node too.", PRACTICE)
    with lab.rule(
        *(rule if in_driver.now() else ("With `readonly` set, the volume is published read-only.", SPEC)), carry_on=True
    ):
        lab.expect(on_node.named("the target path on the node"), equals("read-only\n"))
    life.end()


@contract(
    "many-pods", "Many pods start and end at once", promise="A plugin serves concurrent calls for different volumes."
)
def test_many_pods(subject):
    first = subject.life()
    others = [subject.life(beside=first) for _ in range(5)]
    for life in (first, *others):
        life.is_running()
    first.end(*others)


@contract("isolation", "Pods do not see each other's inline volumes", promise="An inline volume belongs to one pod.")
def test_isolation(lab, subject):
    if not subject.inline:
        pytest.skip("only inline volumes belong to one pod")
    writer, reader = subject.running(), subject.running()

    if writer.mark():
        with lab.rule("Volumes with different ids are different volumes.", SPEC, carry_on=True):
            lab.expect(
                reader.files().map(lambda files: MARK in files, "whether one pod sees the other's file"), equals(False)
            )
    else:
        lab.note("Not checked: writes, since the volume is read-only.")

    with lab.rule("Unpublishing one volume leaves the others alone.", SPEC, carry_on=True):
        files = reader.files().now()
        writer.begin_ending()
        lab.eventually(writer.pod.exists(), equals(False), within=subject.deadline)
        lab.expect(reader.files(), equals(files))
    writer.end(reader)
