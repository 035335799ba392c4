"""The format of results.json."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from textwrap import indent
from typing import Any, Literal

from pydantic import BaseModel, model_validator

Verdict = Literal["passed", "failed", "inconclusive", "skipped", "error"]
VERDICTS: tuple[Verdict, ...] = ("failed", "error", "inconclusive", "passed", "skipped")
UNMOUNTABLE = "the sample volume cannot be mounted at all"
"""Begins the reason of a scenario that was skipped because another had failed."""
STOPPED = "the run ended early"
NOT_INSTALLED = "the component could not be installed"
THEN = "; then "


RuleState = Literal["broken", "accepted", "held", "not-checked", "not-offered"]
RULE_STATES: tuple[RuleState, ...] = ("broken", "accepted", "held", "not-checked", "not-offered")
NO_OCCASION = "nothing that ran gave occasion to check it"


class RuleResult(BaseModel):
    """How a rule fared. It is "held" only if it was evaluated."""

    state: RuleState
    evaluations: int = 0
    reason: str | None = None
    blind: bool = False
    """A look that the rule needed failed, which no other evaluation makes up for."""

    def merged(self, other: "RuleResult | None") -> "RuleResult":
        if other is None:
            return self
        weightier = min(other, self, key=lambda each: 1.5 if each.blind else RULE_STATES.index(each.state))
        return weightier.model_copy(update={"evaluations": self.evaluations + other.evaluations})


def summed(accounts: Iterable[Mapping[str, RuleResult]]) -> dict[str, RuleResult]:
    total: dict[str, RuleResult] = {}
    for account in accounts:
        for identifier, result in account.items():
            total[identifier] = result.merged(total.get(identifier))
    return total


class Failure(BaseModel):
    """One check that did not pass, or one rule that was broken."""

    verdict: Literal["failed", "inconclusive"] = "failed"
    step: str | None = None
    stricter: bool = False
    """The check asks for more than the document promises."""
    rule: str | None = None
    """The rule's text, with its source."""
    rule_id: str | None = None
    component: str | None = None
    """The component that broke the rule, where that need not be the one under test."""
    cause: str | None = None
    """What the component did wrong, in its author's terms. It names no id, so that one cause reads the same."""
    variety: str | None = None
    """What tells two causes apart that read the same, such as the gist of the driver's error."""
    after: str | None = None
    """What had been done to the component."""
    symptom: str | None = None
    calls: list[str] = []
    """The last CSI calls before it."""
    log: list[str] = []
    subject: str
    expected: str
    seen: str
    diff: str | None = None
    time: float = 0
    plan: str | None = None
    """A saved plan that leads to it, relative to the report."""
    replay: str | None = None
    """The command that runs that plan."""
    contract: str | None = None
    volume: str | None = None
    operations: list[dict[str, Any]] = []
    """With the contract's and the sample volume's names, what that plan is made from."""
    harmless: bool = False
    """Something else makes up for it, so it is listed among the warnings. It still fails the run."""
    fact: int | None = None
    """Which fact of the scenario's record broke the rule."""
    accepted_because: str | None = None
    """The reason that `knownFailures` gives."""

    @property
    def call(self) -> str | None:
        """The CSI call that its cause names."""
        named = re.search(r"\b(?:Node|Controller|Create|Delete|List|Get|Validate)[A-Z]\w+", self.cause or "")
        return named[0] if named else None

    @property
    def point(self) -> str | None:
        """The fault that led to it: of the last few, the one in its own call, or else the very last."""
        faults = self.after.split(THEN) if self.after else []
        return next((each for each in faults if self.call and self.call in each), faults[-1] if faults else None)

    def headline(self) -> str:
        text = self.cause or f"{self.subject}: expected {self.expected}; saw {self.seen}"
        if self.step and not self.cause:
            text = f"{self.step}: {text}"
        return " ".join((f"{self.rule_id}: {text}" if self.rule_id else text).split())[:600]

    def rows(self) -> list[tuple[str, str]]:
        """Return its labelled parts, in the order in which a person reads them."""
        step = self.step and self.step + (" (stricter than the document)" if self.stricter else "")
        if self.cause:
            parts = {"Rule": self.rule, "Step": step, "After": self.after, "So": self.symptom, "Seen": self.seen}
        else:
            rule = f"{self.rule_id}: {self.rule}" if self.rule_id else self.rule
            parts = {"Step": step, "Rule": rule, "Check": self.subject, "Expected": self.expected, "Seen": self.seen}
        parts |= {"Diff": self.diff, "Calls": "\n".join(self.calls), "Log": "\n".join(self.log)}
        parts |= {"Known": self.accepted_because, "Replay": self.replay}
        return [(label, text) for label, text in parts.items() if text]

    def text(self) -> str:
        rows = "\n".join(f"{label + ':':<9} {text}".replace("\n", "\n" + " " * 10) for label, text in self.rows())
        return f"{self.rule_id}   {self.cause}\n{indent(rows, '  ')}" if self.cause else rows

    def identity(self) -> tuple[str | None, str]:
        """Return the same for one cause, whichever scenario meets it."""
        return self.rule_id, f"{self.cause}{self.variety or ''}" if self.cause else self.text()


class PointResult(BaseModel):
    """A point that a search has found. It counts as screened or run only if its fault took effect."""

    occasion: str
    call: str
    fault: str
    text: str
    screened: bool = False
    run: bool = False
    """It was tried through Kubernetes, and judged by the rules."""
    screened_earlier: bool = False
    run_earlier: bool = False
    """These two are of the runs that this one has resumed."""
    suspicion: str | None = None
    """What looked wrong when it was screened."""

    @property
    def is_tried(self) -> bool:
        return self.screened or self.run


class Result(BaseModel):
    id: str
    verdict: Verdict
    seconds: float = 0
    reason: str | None = None
    clusters: list[str] = []
    measurements: dict[str, float] = {}
    counts: dict[str, int] = {}
    """How much a search tried."""
    points: list[PointResult] = []
    seed: str | None = None
    remarks: list[str] = []
    """What a search had to leave out, and why."""
    title: str = ""
    promise: str = ""
    run: int = 1
    failures: list[Failure] = []
    warnings: list[Failure] = []
    """Broken rules that do not fail a scenario."""
    accepted: list[Failure] = []
    """Failures that `knownFailures` lists."""
    rules: dict[str, RuleResult] = {}
    """The rules that it evaluated or had to leave out. Those that were broken are under the three keys above."""
    replays: list[bool] | None = None
    """For a finding of `explore`: whether it showed again in each replay."""
    trials: list[str] = []
    """For a search: the directories of the trials that passed."""
    events: list[str] = []
    """The Kubernetes events that bear on a failure."""
    notes: list[str] = []
    folder: str | None = None
    """Where its history and evidence lie, relative to the report."""
    command: str | None = None
    """Runs this scenario again."""
    bad_input: bool = False
    not_installed: Literal["component", "image"] | None = None
    """What is to blame, if it is an error because its component could not be installed."""
    interrupted: bool = False

    @model_validator(mode="before")
    @classmethod
    def _migrated(cls, data: Any) -> Any:
        """Older files have no key `interrupted`, and give that word as the reason."""
        return {"interrupted": data.get("reason") == "interrupted", **data} if isinstance(data, dict) else data

    @property
    def is_bad(self) -> bool:
        return self.verdict not in ("passed", "skipped")

    @property
    def was_kept_from_running(self) -> bool:
        return self.verdict == "skipped" and (self.reason or "").startswith((UNMOUNTABLE, STOPPED, NOT_INSTALLED))

    def details(self) -> str:
        parts = [f"Promise:  {self.promise}"] if self.promise and self.failures else []
        if self.verdict == "error" or not self.failures:
            parts.append(self.reason or "")
        firsts = {failure.identity(): failure for failure in reversed(self.failures)}
        parts += [failure.text() for failure in self.failures if firsts[failure.identity()] is failure]
        if self.events:
            parts.append("\n  ".join(["Events:", *self.events]))
        return "\n".join(parts)


class EnvironmentSummary(BaseModel):
    provider: str
    kubernetes: str
    nodes: int


class Results(BaseModel):
    format: Literal[1] = 1
    environment: EnvironmentSummary | None = None
    scenarios: list[Result] = []
    seconds: float = 0
    interrupted: bool = False
    unfinished: list[str] = []
    """The scenarios that were chosen and have no result, because the run ended early."""
    missing: list[str] = []
    """For each contract that applies and could not be checked, what is missing."""
    gone: list[str] = []
    """The findings of the baseline whose scenarios ran, and did not meet them."""
    rules: dict[str, RuleResult] = {}
    """Each rule that applies."""

    def account_for(self, applicable: Mapping[str, str]) -> None:
        """Sum up how each rule fared. `applicable` gives the reason to state for each that no scenario met."""
        accounts = [result.rules for result in self.scenarios]
        for result in self.scenarios:
            for failure in (*result.failures, *result.warnings, *result.accepted):
                if failure.rule_id and failure.verdict == "failed":
                    state: RuleState = "broken" if failure.accepted_because is None else "accepted"
                    reason = failure.accepted_because or failure.cause or failure.headline()
                    accounts.append({failure.rule_id: RuleResult(state=state, reason=reason)})
        unmet = {identifier: RuleResult(state="not-checked", reason=why) for identifier, why in applicable.items()}
        self.rules = unmet | summed(accounts)

    def rules_by_state(self) -> dict[RuleState, dict[str, RuleResult]]:
        groups = {state: {k: v for k, v in self.rules.items() if v.state == state} for state in RULE_STATES}
        return {state: group for state, group in groups.items() if group}

    def to_run_again(self) -> list[str]:
        """Return the scenarios that did not pass, and those that a failure or an interrupt kept from running."""
        bad = [each.id for each in self.scenarios if each.is_bad or each.was_kept_from_running]
        return [*bad, *self.unfinished]

    def tally(self) -> str:
        counts = Counter(result.verdict for result in self.scenarios)
        shown = ("passed", "failed", *(verdict for verdict in ("inconclusive", "error", "skipped") if counts[verdict]))
        parts = [f"{counts[verdict]} {verdict}" for verdict in shown]  # type: ignore[index]
        if stopped := sum((each.reason or "").startswith(STOPPED) for each in self.scenarios):
            parts[-1] += f" ({stopped} since {STOPPED})"
        if harmless := self.harmless():
            parts.append(f"{len(harmless)} harmless {'violation' if len(harmless) == 1 else 'violations'}")
        return ", ".join(parts)

    def harmless(self) -> list[Failure]:
        """Return each violation that fails the run and no scenario, once."""
        met = [each for result in self.scenarios for each in result.warnings if each.harmless]
        return list({each.identity(): each for each in reversed(met) if each.accepted_because is None}.values())

    def findings(self) -> list[tuple[Failure, list[Result]]]:
        """Return each distinct cause of a failure, with the scenarios that met it."""
        found: dict[tuple[str | None, str], tuple[Failure, list[Result]]] = {}
        for result in self.scenarios:
            for identity, failure in {each.identity(): each for each in result.failures if each.cause}.items():
                found.setdefault(identity, (failure, []))[1].append(result)
        return list(found.values())

    def exit_status(self) -> int:
        verdicts = {result.verdict for result in self.scenarios}
        if verdicts & {"failed", "inconclusive"} or self.harmless():
            return 1
        if any(result.not_installed == "component" for result in self.scenarios):
            return 1
        if "error" in verdicts:
            return 2 if all(r.bad_input for r in self.scenarios if r.verdict == "error") else 3
        return 0 if "passed" in verdicts and not (self.missing or self.unfinished) else 1


def flaky(results: Sequence[Result]) -> dict[str, str]:
    """Return the scenarios that both passed and did not, with how often."""
    runs = defaultdict(list)
    for result in results:
        if result.verdict != "skipped" and not result.interrupted:
            runs[result.id].append(result.verdict == "passed")
    return {id: f"passed {sum(passes)} of {len(passes)} runs" for id, passes in runs.items() if len(set(passes)) > 1}
