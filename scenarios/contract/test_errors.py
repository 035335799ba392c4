import pytest

from driverlab.contracts.csi import rules, secret_copies
from driverlab.contracts.csi.calls import MOUNTING, STARTING, path_of
from driverlab.contracts.csi.injection import Injector
from driverlab.contracts.csi.volume import Volume, require_provisioned
from driverlab.plans.plan import Injection
from driverlab.scenario import Fault, equals, sampled, satisfies

from .vocabulary import csi_scenario, traced, try_all


@csi_scenario(
    "failing-steps",
    "A mount fails, and the disk is full",
    promise="A step that fails gives an error, never an empty success, and the retry recovers.",
)
def test_failing_steps(contract, lab):
    clean = traced(contract)
    writes = {call: [step for step in steps if step.verb == "write"] for call, steps in clean.steps.items()}
    steps = [*clean.mounts(), *((call, each[0]) for call, each in writes.items() if each and call in STARTING)]
    if not steps:
        pytest.skip("the node plugin's container neither mounts nor writes")

    with lab.step("Make each mount fail, and each call's first write"):
        try_all(contract, [Injection(fault="fail", call=call, step=step) for call, step in steps])


@csi_scenario(
    "unmounted-by-hand", "Somebody unmounts a pod's volume", promise="Unpublishing succeeds when nothing is mounted."
)
def test_unmounted_by_hand(lab, target, volumes):
    volume = volumes.running()
    path, node = path_of(volume.last("NodePublishVolume")), lab.node(volume.node)
    if path not in [mount["path"] for mount in node.mounts().now()]:
        pytest.skip("the driver mounts nothing at the target")

    # With the pod's end under way, or the kubelet might publish again first.
    with target.driver.hold("NodeUnpublishVolume", matching=path) as hold:
        volume.begin_stopping()
        lab.eventually(hold.reached(), equals(True))
        target.did("the target was unmounted by hand")
        node.run("sh", "-c", 'umount "$0" && while umount "$0" 2>/dev/null; do :; done', path)
    volume.has_stopped()
    volumes.end(volume)


def under_bad_secrets(volumes, secrets, text, corrupt):
    """Start a volume while these Secrets are wrong. Return it, and what its pod saw if it ran all the same."""
    lab, target = volumes.target.lab, volumes.target
    handles = [lab.object("v1/Secret", obj["metadata"]["name"], obj["metadata"]["namespace"]) for obj in secrets]
    target.done[:] = [f"{text} when the pod was made"]

    def settled():
        refused = any(call.get("code", "OK") != "OK" for call in volume.calls(STARTING))
        # Kubernetes does not call the driver without a Secret that the volume names.
        messages = [message for each in objects for message in each.events().now()]
        withheld = any(
            secret.name in message and "secret" in message.lower() for secret in handles for message in messages
        )
        return refused or withheld or objects[0].field("status.phase").now() in ("Running", "Bound")

    with Fault(lab, text, lambda: list(map(corrupt, handles)), lambda: list(map(lab.apply, secrets))):
        volume = Volume(target)
        objects = [volume.claim] if volume.binds_at_once else list(filter(None, (volume.start().pod, volume.claim)))
        lab.eventually(sampled("whether the volume is served or refused", settled, every=0.3), equals(True))
        ran = volume.has_pod and volume.pod.phase().now() == "Running"
        return volume, volume.content().now() if ran else None


@csi_scenario(
    "bad-secret",
    "A volume's Secrets are wrong or missing, and are then fixed",
    promise="A volume that cannot be filled is refused, and is served once it can be.",
    rules=[rules.NO_EMPTY_SUCCESS],
)
def test_bad_secret(contract, lab, target, volumes):
    if not (secrets := [*target.setup_secrets, *secret_copies.use_copies(target)]):
        pytest.skip("csi.setup has no Secret, and the sample volume names none")

    contract.bystander.start()
    contract.bystander.park()

    def garble(secret):
        secret.patch({"stringData": dict.fromkeys(secret.field("data").now() or {}, "corrupted by driverlab")})

    def lacking(files):
        return sorted(set(target.sample.expect_files) - files.keys()) if files is not None else []

    with lab.step("Corrupt their values"):
        volume, files = under_bad_secrets(volumes, secrets, "the Secrets held nonsense", garble)
        if target.sample.expect_files:
            about = {"expected": target.sample.expect_files, "occasion": "bad secret", "ids": volume.identifiers}
            target.record("file names", sorted(files or ()), refused=files is None, **about)
        else:
            target.not_checked("an empty success, since the sample has no expectFiles", rules.NO_EMPTY_SUCCESS)
        volumes.end((volume if volume.has_pod else volume.start()).is_running())

    with lab.step("Delete them"):
        volume, files = under_bad_secrets(volumes, secrets, "the Secrets were missing", lab.delete)
        if lacking(files):
            # A driver that projects a Secret may mean that: an absent Secret has no keys.
            lab.note("While its Secret is missing, the volume is mounted without its files.")
        volumes.end((volume if volume.has_pod else volume.start()).is_running(filled=not lacking(files)))


@csi_scenario(
    "deleted-in-use",
    "A claim is deleted before its volume is unstaged",
    promise="DeleteVolume may come while a node still has the volume.",
)
def test_deleted_in_use(lab, target, volumes):
    require_provisioned(target)
    volume = volumes.running()
    if volume.calls(["ControllerPublishVolume"]) or not volume.calls(["NodeStageVolume"]):
        volumes.end(volume)
        pytest.skip("Kubernetes does this only to a volume that is staged and needs no attaching")
    if lab.api.get("v1/PersistentVolume", volume.volume_name)["spec"]["persistentVolumeReclaimPolicy"] != "Delete":
        volumes.end(volume)
        pytest.skip("the volume is retained")

    target.did("the claim was deleted with its pod, so DeleteVolume came before NodeUnstageVolume")
    with target.driver.hold("NodeUnstageVolume", matching=volume.volume_ids(), times=None):
        volume.begin_stopping()
        volume.begin_deleting()
        answered = sampled(
            "the answers to DeleteVolume", lambda: [c.get("code") for c in volume.calls(["DeleteVolume"])]
        )
        lab.eventually(answered, satisfies("at least one", any), within=target.deadline)
    volume.has_stopped()
    volumes.have_ended(volume)


@csi_scenario(
    "concurrent-calls",
    "A call is stalled inside the driver while it, or its opposite, is sent again",
    promise="A restarted kubelet may call while its earlier call is still under way.",
    needs=("node-faults",),
    rules=[rules.OVERLAP_MOUNTS_ONCE],
)
def test_concurrent_calls(contract, lab, target, volumes):
    clean = traced(contract)
    mounts = [(call, step) for call, step in clean.mounts() if call in MOUNTING and step.nth == 1]
    if not mounts:
        pytest.skip("the node plugin's container makes no mount, before which a call could be stalled")
    call, step = mounts[-1]
    stall = Injection(fault="stall", call=call, step=step)

    with lab.step("The same call comes again"):
        try_all(contract, [stall])
    if target.is_block:
        target.not_checked("the opposite call, which a restarted kubelet may never send for a half-made block volume")
        return

    with lab.step("The pod is deleted meanwhile"):
        target.done.clear()
        target.injected.clear()
        volume = None
        with Injector(target, [stall], meanwhile=lambda: volume.begin_stopping()) as injector:
            volume = Volume(target)
            volume.start()
            target.wait("use", f"{call} never comes", injector.has_begun(), equals(True), volume.calls)
        if stall in target.injected:
            volume.has_stopped()
        volumes.end(volume)
