import pytest

from driverlab.contracts.admission import effects, mutations

from .vocabulary import admission


@admission(
    "mutation",
    "Each sample is answered, and mutated once",
    promise="A mutation is valid, changes nothing the second time, and keeps the fields that it does not know.",
)
def test_mutation(lab, webhook):
    webhook.make_strict()
    changed = 0

    with lab.step("Send each sample, then what became of it, then one with fields of a later Kubernetes"):
        for sample in webhook.samples:
            if not (admitted := mutations.as_declared(webhook, sample)):
                continue
            if admitted != webhook.unreviewed(sample.object).object:
                changed += 1
                mutations.is_changed_once(webhook, sample, admitted)
            mutations.keeps_unknown_fields(webhook, sample)

    if not changed and any(hook.mutates for hook in webhook.hooks):
        lab.note("Not checked: a mutation, since no sample is changed. Add one that is under webhook.samples.")

    with lab.step("Time it"):
        mutations.measure_latency(webhook)


@admission("updates", "Objects that exist can be updated", promise="A webhook does not break a pod's UPDATE.")
def test_updates(lab, webhook):
    webhook.make_strict()

    with lab.step("Label objects that it has admitted, and give the pods an ephemeral container"):
        tried = [mutations.can_be_updated(webhook, sample, older=False) for sample in webhook.samples]

    with lab.step("Do the same to objects that were there before it"):
        tried += [mutations.can_be_updated(webhook, sample, older=True) for sample in webhook.samples]

    if not any(tried):
        pytest.skip("no sample can be created in a namespace")


@admission("dry-run", "A dry run changes nothing", promise="A webhook has no side effect on a dry run.")
def test_dry_run(lab, webhook):
    effects.has_none(webhook)
    lab.note("Not checked: effects outside the cluster's objects, which cannot be seen from here.")


@admission(
    "unusual-objects",
    "Unusual but valid objects are answered",
    promise="No valid object crashes a webhook, outlasts its timeout, or is spoilt by its patch.",
)
def test_unusual_objects(lab, webhook):
    webhook.make_strict()
    sent = sum(mutations.takes_unusual_objects(webhook, sample) for sample in webhook.samples if not sample.denied)
    lab.note(f"{sent} unusual objects were sent.")
