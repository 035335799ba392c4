import pytest

from driverlab.contracts.csi import rules, trials
from driverlab.contracts.csi.life import Life, require_provisioned
from driverlab.contracts.csi.model import MOUNTING, STARTING, Breach, path_of
from driverlab.contracts.csi.strikes import Strike, Striker
from driverlab.scenario import Fault, equals, sampled, satisfies

from .vocabulary import contract


@contract(
    "failing-steps",
    "A mount fails, and the disk is full",
    promise="A step that fails gives an error, never an empty success, and the retry recovers.",
)
def test_failing_steps(lab, lives):
    with lab.step("Record a clean life"):
        clean = trials.record_clean_life(lives)
    writes = {call: [step for step in steps if step.verb == "write"] for call, steps in clean.steps.items()}
    steps = [*clean.mounts(), *((call, each[0]) for call, each in writes.items() if each and call in STARTING)]
    if not steps:
        pytest.skip("the node plugin's container neither mounts nor writes")

    with lab.step("Make each mount fail, and each call's first write"):
        trials.try_all(lives, clean, [Strike(fault="fail", call=call, step=step) for call, step in steps])


@contract(
    "unmounted-by-hand", "Somebody unmounts a pod's volume", promise="Unpublishing succeeds when nothing is mounted."
)
def test_unmounted_by_hand(lab, subject, lives):
    life = lives.running()
    target, node = path_of(life.last("NodePublishVolume")), lab.node(life.node)
    if target not in [mount["path"] for mount in node.mounts().now()]:
        pytest.skip("the driver mounts nothing at the target")

    # With the pod's end under way, or the kubelet might publish again first.
    with subject.driver.hold("NodeUnpublishVolume", matching=target) as hold:
        life.begin_stopping()
        lab.eventually(hold.reached(), equals(True))
        subject.did("the target was unmounted by hand")
        node.run("sh", "-c", 'umount "$0" && while umount "$0" 2>/dev/null; do :; done', target)
    life.has_stopped()
    lives.end(life)


def under_bad_secrets(lives, text, spoil):
    """Start a life while the set-up's Secrets are spoilt. Gives it, and what its pod saw if it ran all the same."""
    lab, subject = lives.subject.lab, lives.subject
    secrets = subject.setup_secrets
    handles = [lab.object("v1/Secret", obj["metadata"]["name"], obj["metadata"]["namespace"]) for obj in secrets]
    subject.done[:] = [f"{text} when the pod was made"]

    def settled():
        refused = any(call.get("code", "OK") != "OK" for call in life.calls(STARTING))
        # Kubernetes does not call the driver without a Secret that the volume names.
        messages = [message for each in objects for message in each.events().now()]
        withheld = any(
            secret.name in message and "secret" in message.lower() for secret in handles for message in messages
        )
        return refused or withheld or objects[0].field("status.phase").now() in ("Running", "Bound")

    with Fault(lab, text, lambda: list(map(spoil, handles)), lambda: list(map(lab.apply, secrets))):
        life = Life(subject)
        objects = [life.claim] if life.binds_at_once else list(filter(None, (life.start().pod, life.claim)))
        lab.eventually(sampled("whether the volume is served or refused", settled, every=0.3), equals(True))
        ran = life.has_pod and life.pod.phase().now() == "Running"
        return life, life.content().now() if ran else None


@contract(
    "bad-secret",
    "The set-up's Secrets are spoilt or missing, and are then mended",
    promise="A volume that cannot be filled is refused, and is served once it can be.",
)
def test_bad_secret(lab, subject, lives):
    if not subject.setup_secrets:
        pytest.skip("csi.setup has no Secret")

    def garble(secret):
        secret.patch({"stringData": dict.fromkeys(secret.field("data").now() or {}, "spoilt by driverlab")})

    def lacking(files):
        return sorted(set(subject.volume.expect_files) - files.keys()) if files is not None else []

    with lab.step("Spoil their values"):
        life, files = under_bad_secrets(lives, "the Secrets held nonsense", garble)
        if lacking(files):
            cause = "NodePublishVolume answered OK, although it could not fill the volume."
            seen = f"it lacks {', '.join(lacking(files))}"
            subject.report(Breach(rules.NO_EMPTY_SUCCESS, cause, life.last("NodePublishVolume"), seen))
        lives.end((life if life.has_pod else life.start()).is_running())

    with lab.step("Delete them"):
        life, files = under_bad_secrets(lives, "the Secrets were missing", lab.delete)
        if lacking(files):
            # A driver that projects a Secret may mean that: an absent Secret has no keys.
            lab.note("While its Secret is missing, the volume is mounted without its files.")
        lives.end((life if life.has_pod else life.start()).is_running(filled=not lacking(files)))


@contract(
    "deleted-in-use",
    "A claim is deleted before its volume is unstaged",
    promise="DeleteVolume may come while a node still has the volume.",
)
def test_deleted_in_use(lab, subject, lives):
    require_provisioned(subject)
    life = lives.running()
    if life.calls(["ControllerPublishVolume"]) or not life.calls(["NodeStageVolume"]):
        lives.end(life)
        pytest.skip("Kubernetes does this only to a volume that is staged and needs no attaching")
    if lab.api.get("v1/PersistentVolume", life.volume_name)["spec"]["persistentVolumeReclaimPolicy"] != "Delete":
        lives.end(life)
        pytest.skip("the volume is retained")

    subject.did("the claim was deleted with its pod, so DeleteVolume came before NodeUnstageVolume")
    with subject.driver.hold("NodeUnstageVolume", matching=life.volume_ids(), times=None):
        life.begin_stopping()
        life.begin_deleting()
        answered = sampled("the answers to DeleteVolume", lambda: [c.get("code") for c in life.calls(["DeleteVolume"])])
        lab.eventually(answered, satisfies("at least one", any), within=subject.deadline)
    life.has_stopped()
    lives.have_ended(life)


@contract(
    "concurrent-calls",
    "A call is stalled inside the driver while it, or its opposite, is sent again",
    promise="A restarted kubelet may call while its earlier call is still under way.",
    needs=("node-faults",),
)
def test_concurrent_calls(lab, subject, lives):
    with lab.step("Record a clean life"):
        clean = trials.record_clean_life(lives)
    mounts = [(call, step) for call, step in clean.mounts() if call in MOUNTING and step.nth == 1]
    if not mounts:
        pytest.skip("the node plugin's container makes no mount, before which a call could be stalled")
    call, step = mounts[-1]
    stall = Strike(fault="stall", call=call, step=step)

    with lab.step("The same call comes again"):
        trials.try_all(lives, clean, [stall])
    if subject.is_block:
        lab.note(
            "Not checked: the opposite call, which a restarted kubelet may never send for a half-made block volume."
        )
        return

    with lab.step("The pod is deleted meanwhile"):
        subject.done.clear()
        life = None
        with Striker(subject, [stall], meanwhile=lambda: life.begin_stopping()) as striker:
            life = Life(subject)
            life.start()
            subject.wait(rules.USABLE, f"{call} never comes", striker.has_begun(), equals(True), life.calls)
        if striker.struck:
            life.has_stopped()
        lives.end(life)
