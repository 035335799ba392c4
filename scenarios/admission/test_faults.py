from driverlab.contracts.admission import absence, registration, rules
from driverlab.contracts.admission.gaps import Gaps
from driverlab.contracts.admission.mutations import is_as_declared
from driverlab.contracts.patience import comes_true, pause

from .vocabulary import admission


@admission(
    "down",
    "With all of its pods gone, the cluster works and the webhook comes back",
    promise="A webhook cannot lock the cluster, and its failure policy does what it says.",
)
def test_down(lab, webhook):
    workloads = webhook.workloads()
    former = [pod.manifest for pod in workloads.pods()]
    webhook.after = "all of the webhook's pods were taken away"

    with lab.step("Take every pod away"):
        stopped = workloads.stop()
        absence.follows_its_policy(webhook)
        absence.spares_kube_system(webhook)

    with lab.step("New ones are made, and answer"):
        if not absence.could_come_back(webhook, former):
            with registration.switched_off(lab, webhook.hooks_now()):
                stopped.undo()
        stopped.undo()
        webhook.make_strict()


@admission(
    "api-outage",
    "The webhook outlasts an outage of the API server",
    promise="When the API server is back, the webhook answers as before.",
    needs=("api-restart",),
)
def test_api_outage(lab, webhook):
    webhook.make_strict()

    def wrong():
        return [each.name for each in webhook.samples if not is_as_declared(each, webhook.send(each.object))]

    with lab.step("Stop the API server for a while"), lab.stop_api_server():
        pause(lab, 3)
    webhook.after = "the API server was down"

    with lab.step("Each sample is answered again"):
        webhook.answers_again(rules.RECOVERS, "The webhook no longer answers after an outage of the API server.")
        if not comes_true(lab, lambda: not wrong(), webhook.deadline):
            cause = "The webhook answers differently after an outage of the API server."
            webhook.report(rules.RECOVERS, cause, f"not as declared: {', '.join(wrong())}", fatal=True)


@admission(
    "watch-gap",
    "Objects change and go while the webhook's watches are broken",
    promise="A webhook that lists again neither crashes over what it missed nor answers from a stale cache.",
    needs=("api-restart", "node-access"),
)
def test_watch_gap(lab, webhook):
    webhook.workloads()
    webhook.make_strict()
    gaps = Gaps(webhook)
    going, changing = gaps.bystanders("going"), gaps.bystanders("changing")

    with lab.step("See what difference the set-up makes while the watches work"):
        present, absent = gaps.with_and_without_setup() or (None, None)

    def change():
        for handle in changing:
            handle.patch({"metadata": {"labels": {"driverlab/changed": "true"}}})
        gaps.remove([*going, *webhook.setup])

    with lab.step("Freeze the webhook, restart the API server, and change and delete objects"):
        webhook.after = "the webhook was frozen while the API server restarted, and objects were changed and deleted"
        gaps.survives(change, absent, "went")

    if not present:
        lab.note("Not checked: a stale cache, since no sample's answer depends steadily on webhook.setup.")
        return
    with lab.step("In another gap, bring the set-up back"):
        webhook.after = "the webhook was frozen while the API server restarted, and its set-up was made again"
        gaps.survives(gaps.restore_setup, present, "was made")
