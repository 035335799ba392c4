from driverlab.contracts.admission import mutations, rules
from driverlab.plans.declaring import run_plan

from .vocabulary import admission


@admission(
    "mutation",
    "Each sample is answered, and mutated once",
    promise="A mutation is valid, changes nothing the second time, and keeps what it was sent.",
    rules=[rules.ANSWERS, rules.EXPECTED, rules.VALID, rules.IDEMPOTENT, rules.KEEPS, rules.UNKNOWN_FIELDS],
)
def test_mutation(lab, target, contract):
    run_plan(contract, {"do": "send-samples"})

    with lab.step("Time it"):
        mutations.measure_latency(target)


@admission(
    "updates",
    "Objects that exist can be updated",
    promise="A webhook does not break a pod's UPDATE.",
    rules=[rules.UPDATES],
)
def test_updates(contract):
    run_plan(contract, {"do": "update-objects"})


@admission(
    "dry-run", "A dry run changes nothing", promise="A webhook has no side effect on a dry run.", rules=[rules.DRY_RUN]
)
def test_dry_run(contract):
    run_plan(contract, {"do": "dry-run"})


@admission(
    "unusual-objects",
    "Unusual but valid objects are answered",
    promise="No valid object crashes a webhook, outlasts its timeout, or is corrupted by its patch.",
    rules=[rules.ANSWERS, rules.VALID],
)
def test_unusual_objects(contract):
    run_plan(contract, {"do": "send-unusual-objects"})
