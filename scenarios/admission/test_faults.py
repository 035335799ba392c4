from driverlab.contracts.admission import fresh_setup, liveness, rules
from driverlab.contracts.admission.watch_gaps import WatchGaps
from driverlab.plans.declaring import run_plan

from .vocabulary import admission


@admission(
    "down",
    "With all of its pods gone, the cluster works and the webhook comes back",
    promise="A webhook cannot lock the cluster, and its failure policy does what it says.",
    rules=[rules.FAILURE_POLICY, rules.SPARES_SYSTEM, rules.COMES_BACK],
)
def test_down(contract):
    run_plan(contract, {"do": "stop-webhook"}, {"do": "start-webhook"})


@admission(
    "api-outage",
    "The webhook outlasts an outage of the API server",
    promise="When the API server is back, the webhook answers as before.",
    needs=("api-restart",),
    rules=[rules.RECOVERS],
)
def test_api_outage(contract):
    run_plan(contract, {"do": "api-outage"})


@admission(
    "fresh-setup",
    "A sample comes a moment after its set-up, while the webhook's watch is behind",
    promise="A webhook does not silently mistake an object that is new for one that does not exist.",
    needs=("node-access",),
    rules=[rules.FRESH_SETUP],
)
def test_fresh_setup(target):
    fresh_setup.send_samples(target)


@admission(
    "watch-gap",
    "Objects change and go while the webhook's watches are broken",
    promise="A webhook that lists again neither crashes over what it missed nor answers from a stale cache.",
    needs=("api-restart", "node-access"),
    rules=[rules.WATCH_GAP],
)
def test_watch_gap(lab, target):
    target.workloads()
    liveness.remove_probes(target)
    target.make_strict()
    gaps = WatchGaps(target)
    going, changing = gaps.bystanders("going"), gaps.bystanders("changing")

    with lab.step("See what difference the set-up makes while the watches work"):
        present, absent = gaps.with_and_without_setup() or (None, None)

    def change():
        for handle in changing:
            handle.patch({"metadata": {"labels": {"driverlab/changed": "true"}}})
        gaps.remove([*going, *target.setup])

    with lab.step("Freeze the webhook, restart the API server, and change and delete objects"):
        target.did("the webhook was frozen while the API server restarted, and objects were changed and deleted")
        gaps.observe_gap(change, absent, "went")

    if not present:
        target.not_checked("a stale cache, since no sample's answer depends steadily on webhook.setup", rules.WATCH_GAP)
        return
    with lab.step("In another gap, bring the set-up back"):
        target.did("the webhook was frozen while the API server restarted, and its set-up was made again")
        gaps.observe_gap(gaps.restore_setup, present, "was made")
