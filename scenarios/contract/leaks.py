"""What must be gone once a pod and its claim are."""

import base64
from collections import Counter
from contextlib import suppress

from driverlab.scenario import CannotObserve, Probe, equals, one_of

SPEC, PRACTICE = "the CSI specification", "good practice"
PODS = "/var/lib/kubelet/pods/"
# The container runtime's own mounts come and go with every container.
RUNTIME = ("/run/containerd/", "/var/lib/containerd/", "/run/netns", "/var/run/netns")


def mount_points(subject) -> Probe[list[str]]:
    return subject.node.mounts().map(lambda mounts: [m["path"] for m in mounts if not m["path"].startswith(RUNTIME)])


def check(subject, lives) -> None:
    lab, uids = subject.lab, [uid for life in lives for uid in life.uids]
    names = [name for life in lives for name in life.volumes]
    retained = []

    with lab.rule("Detaching and deleting succeed, and a retained volume is kept.", SPEC):
        attachments = lab.objects("VolumeAttachment").map(
            lambda found: [
                a["metadata"]["name"] for a in found if a["spec"]["source"].get("persistentVolumeName") in names
            ],
            "the attachments that are left",
        )
        lab.eventually(attachments, equals([]), within=subject.deadline)
        for volume in (lab.object("PersistentVolume", name) for name in names):
            if volume.field("spec.persistentVolumeReclaimPolicy").now() == "Retain":
                lab.eventually(volume.field("status.phase"), one_of("Released", None), within=subject.deadline)
                retained.append(volume.field("spec.csi.volumeHandle").now())
                lab.delete(volume)
            lab.eventually(volume.exists(), equals(False), within=subject.deadline)
        calls = lives[0].calls()
        done = [(call, answer) for call in calls for answer in call.get("answers", []) if answer["code"] == "OK"]
        made = {answer["reply"]["volume"]["volumeId"] for call, answer in done if call["method"] == "CreateVolume"}
        deleted = {call["request"]["volumeId"] for call, _ in done if call["method"] == "DeleteVolume"}
        lab.expect(
            sorted(made - deleted - set(retained)), equals([]), "the volumes that were created and never deleted"
        )
        lab.expect(sorted(deleted & set(retained)), equals([]), "the retained volumes that were deleted")
    if names:
        lab.note("Not checked: what the storage system itself still holds, which cannot be seen from here.")

    def new(paths: list[str]) -> list[str]:
        added = Counter(paths) - Counter(lives[0].mounts_before)
        return sorted(
            path for path in added.elements() if not path.startswith(PODS) or any(uid in path for uid in uids)
        )

    with lab.rule("Unpublishing and unstaging undo all the work of publishing and staging.", SPEC):
        lab.eventually(mount_points(subject).map(new, f"the mounts left on {subject.node.name}"), equals([]), within=15)
        identifiers = {call["request"].get("volumeId") for call in calls} - {None, *retained}
        lab.eventually(folders(subject, uids, identifiers), equals([]), within=15)

    with lab.rule("A plugin keeps secrets out of its log.", SPEC):
        log = driver_logs(subject)
        leaked = [
            name
            for name, value in subject.secrets.items()
            if value in log or base64.b64encode(value.encode()).decode() in log
        ]
        lab.expect(leaked, equals([]), "the secrets in the driver's log")
    if not subject.secrets:
        lab.note("Not checked: secrets in the log, since csi.setup has no Secret.")


def folders(subject, uids: list[str], identifiers: set[str]) -> Probe[list[str]]:
    """The pods' volume folders, and folders named for a volume in the driver's own places on the node."""
    volumes = subject.driver.plugin_pod(subject.node.name).manifest["spec"]["volumes"]
    paths = [volume["hostPath"]["path"].rstrip("/") for volume in volumes if "hostPath" in volume]
    own = [
        path
        for path in paths
        if path.count("/") > 1 and not PODS.startswith(path) and not path.startswith(("/dev", "/sys", "/proc"))
    ]
    roots = [*own, *(f"{PODS}{uid}/volumes/kubernetes.io~csi" for uid in uids)]
    listing = subject.node.output(
        "sh", "-c", 'find "$@" -xdev -mindepth 1 -maxdepth 3 -type d 2>/dev/null || :', "sh", *roots
    )

    def left(text: str) -> list[str]:
        return [path for path in text.splitlines() if path.startswith(PODS) or path.rpartition("/")[2] in identifiers]

    return listing.map(left, f"the folders left on {subject.node.name}")


def driver_logs(subject) -> str:
    texts, csi = [], subject.driver.csi
    for role in ("node", "controller") if csi.controller else ("node",):
        for pod in subject.driver.plugin_pods(role):
            for previous in ("false", "true"):
                with suppress(CannotObserve):
                    texts.append(pod.logs(subject.driver.plugin(role).container, previous=previous).now())
    if not texts:
        raise CannotObserve("the driver's log cannot be read")
    return "\n".join(texts)
