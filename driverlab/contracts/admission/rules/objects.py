"""Judging what a webhook does to single objects."""

from collections.abc import Iterator, Sequence

from driverlab.contracts import differences
from driverlab.contracts.admission import losses, rules, unusual
from driverlab.contracts.admission.answers import Outcome
from driverlab.kube import Object
from driverlab.scenario.checks.record import Fact, Record, Violation, assume, rule


def is_as_declared(sample: Object, answer: Object) -> bool:
    if sample["denied"]:
        return bool(answer["outcome"] == Outcome.DENIED)
    return not sample["expect"] or differences.holds(answer["object"], sample["expect"])


@rule(rules.ANSWERS, on="admission")
def admits_or_denies(answer: Fact, _: Record) -> Iterator[Violation]:
    assume(answer.value["outcome"] != Outcome.UNRELATED)
    if answer.value["outcome"] == Outcome.FAILED:
        yield Violation(f"The webhook fails on {answer['what']}.", answer.value["message"], fatal=False)


@rule(rules.VALID, on="admission")
def leaves_it_valid(answer: Fact, _: Record) -> Iterator[Violation]:
    assume(answer.value["outcome"] in (Outcome.ADMITTED, Outcome.INVALID))
    if answer.value["outcome"] == Outcome.INVALID:
        yield Violation(f"The webhook's patch corrupts {answer['what']}.", answer.value["message"], fatal=False)


@rule(rules.EXPECTED, on="sample")
def does_as_declared(fact: Fact, _: Record) -> Iterator[Violation]:
    sample, answer = fact["sample"], fact.value
    assume((sample["denied"] or sample["expect"]) and answer["outcome"] in (Outcome.ADMITTED, Outcome.DENIED))
    if not is_as_declared(sample, answer):
        changes = differences.described(differences.between(fact["unreviewed"], answer["object"]))
        cause = f"The sample {sample['name']} is not {'denied' if sample['denied'] else 'changed as `expect` says'}."
        yield Violation(cause, answer["message"] or changes or "it is admitted as it is", fatal=False)


@rule(rules.IDEMPOTENT, on="second-mutation")
def changes_once(fact: Fact, _: Record) -> Iterator[Violation]:
    mutated, again = fact["mutated"], fact.value
    symptom = "a copy of it, or a second call for it, goes wrong"
    if verb := {Outcome.DENIED: "denies", Outcome.FAILED: "fails on"}.get(again["outcome"]):
        cause = f"The webhook {verb} a {mutated['kind']} that it has mutated itself."
        yield Violation(cause, again["message"], symptom, fatal=False)
        return
    # A time or a random id differs between any two requests.
    varying = differences.between(mutated, fact["twin"])
    if seen := again["message"] or differences.described(differences.between(mutated, again["object"], varying)):
        cause = f"A {mutated['kind']} that the webhook has mutated is changed again."
        yield Violation(cause, seen, symptom, fatal=False)


@rule(rules.UNKNOWN_FIELDS, on="future-object")
def keeps_unknown_fields(fact: Fact, _: Record) -> Iterator[Violation]:
    if unusual.future_fields(fact.value) < unusual.future_fields(fact["sent"]):
        lost = {path: pair for path, pair in differences.between(fact["sent"], fact.value).items() if "future" in path}
        cause = "The webhook's patch removes the fields that it does not know."
        symptom = "objects silently lose whatever a newer Kubernetes has added"
        yield Violation(cause, differences.described(lost), symptom, fatal=False)


@rule(rules.KEEPS, on="mutation")
def keeps_entries(fact: Fact, _: Record) -> Iterator[Violation]:
    sent, expects = fact["sent"], fact["expects"]
    by_others = set(losses.lost(sent, fact["unreviewed"], expects))
    if gone := [path for path in losses.lost(sent, fact.value, expects) if path not in by_others]:
        cause = f"The webhook's patch removes what a {sent['kind']} brought."
        symptom = "objects silently lose their own entries; if that is meant, say so with a null in a sample's `expect`"
        yield Violation(cause, differences.listed([f"{path} is gone" for path in gone]), symptom, fatal=False)


@rule(rules.FRESH_SETUP, on="fresh-setup")
def heeds_new_setup(rounds: Fact, _: Record) -> Iterator[Violation]:
    """A denial or a warning tells the user to try again, which is all that a cache may be able to do."""
    sample = rounds["sample"]
    answered = [each for each in rounds.value if each["outcome"] in (Outcome.ADMITTED, Outcome.DENIED)]
    assume(len(answered) > 1)
    silent = [each for each in answered if each["outcome"] == Outcome.ADMITTED and not each["warnings"]]
    wrong = [each for each in silent if not is_as_declared(sample, each)]
    # A single one may be a look-up that timed out on a busy machine.
    if len(wrong) > 1:
        how = "although it must be denied" if sample["denied"] else "without the change that `expect` gives"
        cause = f"Just after its set-up was made, the sample {sample['name']} is admitted {how}."
        seen = f"{len(wrong)} of {len(answered)} times after {', '.join(rounds['setup'])} was made, with no warning"
        symptom = "objects that are applied together go wrong; ask the API server for what the cache lacks, or deny"
        yield Violation(cause, seen, symptom, fatal=False)


@rule(rules.UPDATES, on="update")
def allows_updates(answer: Fact, _: Record) -> Iterator[Violation]:
    assume(answer.value["outcome"] != Outcome.UNRELATED)
    if answer.value["outcome"] in (Outcome.FAILED, Outcome.INVALID):
        fault = "fails on" if answer.value["outcome"] == Outcome.FAILED else "changes immutable fields in"
        symptom = "it cannot be debugged" if answer["subresource"] else "its labels and finalizers cannot be changed"
        seen = answer.value["message"].partition("\n")[0]
        yield Violation(f"The webhook {fault} {answer['what']}.", seen, symptom, fatal=False)


def kinds_written_elsewhere(rounds: Sequence[Object], namespace: str) -> set[str]:
    """Outside the samples' namespace, a write counts if it comes with each dry run, and never without one."""
    first = rounds[0]["written"].values()
    kinds = {each["kind"] for each in first if each["namespace"] != namespace and "Webhook" not in each["kind"]}
    for later in rounds[1:]:
        written = {each["kind"] for each in later["written"].values()}
        kinds = kinds & written if later["dry_run"] else kinds - written
    return kinds


@rule(rules.DRY_RUN, on="writes")
def has_no_effect(rounds: Fact, _: Record) -> Iterator[Violation]:
    here, written = rounds["namespace"], rounds.value[0]["written"]
    kinds = kinds_written_elsewhere(rounds.value, here)
    if names := [name for name, each in written.items() if each["namespace"] == here or each["kind"] in kinds]:
        cause = "The webhook writes to the cluster during a dry run."
        symptom = "`kubectl diff` and `--dry-run=server` change the cluster"
        yield Violation(cause, differences.listed(names), symptom, fatal=False)
