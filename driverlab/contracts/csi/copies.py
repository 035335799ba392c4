"""Snapshots and clones, and the data by which they are compared."""

from dataclasses import replace

import pytest

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.life import DEVICE, FOLDER, Life, Variant, require_provisioned
from driverlab.contracts.csi.model import SNAPSHOTTING, TRANSIENT, made_by, made_twice, repeat_refused
from driverlab.contracts.csi.subject import Subject
from driverlab.kube import ApiError
from driverlab.scenario import Call, Probe, Rule, equals

GROUP = "snapshot.storage.k8s.io"
TREE = f"""
set -e; cd {FOLDER}; mkdir -p tree/inner/empty tree/.hidden; cd tree
head -c 70000 /dev/urandom >inner/random; echo secret >private; echo 'exit 0' >'a script'; echo dot >.hidden/.file
chmod 600 private; chmod 750 'a script' inner; ln -s inner/random link; ln -s absent dangling
echo end | dd of=holes bs=1024 seek=2048 2>/dev/null; sync {FOLDER}/tree; sync -f {FOLDER}
"""
LISTING = f"""
cd {FOLDER} && find tree driverlab-mark | sort | while read -r path; do
  if [ -L "$path" ]; then echo "$path -> $(readlink "$path")"
  elif [ -d "$path" ]; then stat -c '%n/ %a' "$path"
  else echo "$(stat -c '%n %a %s' "$path") $(md5sum <"$path")"; fi
done
"""
BLOCKS = f"dd if=/dev/urandom of={DEVICE} bs=4096 seek=300 count=20 conv=fsync"
DIGEST = f"dd if={DEVICE} bs=4096 count=512 iflag=direct 2>/dev/null | md5sum"


def require_snapshots(subject: Subject) -> None:
    require_provisioned(subject)
    if "CREATE_DELETE_SNAPSHOT" not in subject.offers.controller:
        pytest.skip("not offered: the driver does not advertise CREATE_DELETE_SNAPSHOT")
    subject.require_sidecar("snapshotter")
    try:
        subject.lab.api.resource(f"{GROUP}/v1/VolumeSnapshot")
    except ApiError:
        pytest.skip("the driver offers snapshots, but the cluster lacks their CRDs; install them with the component")
    specs = [str(pod["spec"]["containers"]) for pod in subject.lab.api.select("v1/Pod")]
    if not any("snapshot-controller" in spec for spec in specs):
        pytest.skip("the driver offers snapshots, but no snapshot-controller runs; install one with the component")


def fill(life: Life) -> list[str]:
    """Write a tree with links, modes and holes, or blocks with a gap between them. Returns what a copy must show."""
    if not life.mark():
        pytest.skip("the volume cannot be written")
    life.pod.run("sh", "-c", BLOCKS if life.block else TREE)
    return fingerprint(life).now()


def fingerprint(life: Life) -> Probe[list[str]]:
    listing = life.pod.output("sh", "-c", DIGEST if life.block else LISTING)
    return listing.map(str.splitlines, f"the data of {life.name}")


def shows(life: Life, wanted: list[str], rule: Rule, cause: str) -> None:
    life.subject.expect(rule, cause, fingerprint(life), equals(wanted), life.calls)


def create_again(life: Life) -> None:
    """Copying often outlasts the provisioner's deadline, so this is the CreateVolume that is repeated most."""
    call = life.last("CreateVolume")
    first, second = call["answers"][-1], life.subject.resend(call)
    if second["code"] == "OK" and made_by(second) != made_by(first):
        life.subject.report(replace(made_twice(call, first, second), fatal=False), [call])
    elif second["code"] not in ("OK", *TRANSIENT):
        life.subject.report(replace(repeat_refused(call, second), fatal=False), [call])


def clone_of(life: Life) -> Variant:
    return Variant(claim={"dataSource": {"kind": "PersistentVolumeClaim", "name": life.name}})


class Snapshot:
    """Making one takes it, and waits until it is ready."""

    def __init__(self, life: Life) -> None:
        self.subject, lab = life.subject, life.lab
        name = f"snapshot-{next(self.subject.numbers)}"
        spec = {"volumeSnapshotClassName": self._class(), "source": {"persistentVolumeClaimName": life.name}}
        self.handle = lab.apply(
            {"apiVersion": f"{GROUP}/v1", "kind": "VolumeSnapshot", "metadata": {"name": name}, "spec": spec}
        )
        self._uid = self.handle.field("metadata.uid").now()
        ready = self.handle.field("status.readyToUse")
        self.subject.wait(rules.RESTORES, "the snapshot is never ready", ready, equals(True), self.calls)

    def calls(self) -> list[Call]:
        return [call for call in self.subject.calls_about([self._uid[:8]]) if call["method"] in SNAPSHOTTING]

    def restored(self) -> Variant:
        return Variant(claim={"dataSource": {"apiGroup": GROUP, "kind": "VolumeSnapshot", "name": self.handle.name}})

    def delete(self) -> None:
        self.subject.lab.delete(self.handle)
        gone = self.handle.exists()
        self.subject.wait(rules.RELEASES, "the snapshot is never deleted", gone, equals(False), self.calls)

    def _class(self) -> str:
        """One that deletes its snapshots, with the parameters of the driver's own class where it has one."""
        lab, driver, kind = self.subject.lab, self.subject.driver.csi.driver, "VolumeSnapshotClass"
        own = next((each for each in lab.api.select(f"{GROUP}/v1/{kind}") if each["driver"] == driver), {})
        header = {"apiVersion": f"{GROUP}/v1", "kind": kind, "metadata": {"name": lab.unique("snapshots")}}
        return lab.apply(
            {**header, "driver": driver, "deletionPolicy": "Delete", "parameters": own.get("parameters", {})}
        ).name
