"""The format of results.json."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

Verdict = Literal["passed", "failed", "inconclusive", "skipped", "error"]
VERDICTS: tuple[Verdict, ...] = ("failed", "error", "inconclusive", "passed", "skipped")


class Failure(BaseModel):
    """One check that did not pass."""

    verdict: Literal["failed", "inconclusive"] = "failed"
    step: str | None = None
    stricter: bool = False
    """The check asks for more than the document promises."""
    rule: str | None = None
    calls: list[str] = []
    """The last CSI calls before it."""
    subject: str
    expected: str
    seen: str
    diff: str | None = None
    time: float = 0

    def text(self) -> str:
        step = [f"Step:     {self.step}" + " (stricter than the document)" * self.stricter] if self.step else []
        parts = {
            "Rule": self.rule,
            "Check": self.subject,
            "Expected": self.expected,
            "Seen": self.seen,
            "Diff": self.diff,
        }
        parts["Calls"] = "\n".join(self.calls)
        lines = [f"{label + ':':<9} {text}".replace("\n", "\n" + " " * 10) for label, text in parts.items() if text]
        return "\n".join(step + lines)


class Result(BaseModel):
    id: str
    verdict: Verdict
    seconds: float = 0
    reason: str | None = None
    clusters: list[str] = []
    measurements: dict[str, float] = {}
    title: str = ""
    promise: str = ""
    run: int = 1
    failures: list[Failure] = []
    events: list[str] = []
    """The Kubernetes events that bear on a failure."""
    notes: list[str] = []
    folder: str | None = None
    """Where its history and evidence lie, relative to the report."""
    command: str | None = None
    """Runs this scenario again."""
    bad_input: bool = False

    def details(self) -> str:
        parts = [f"Promise:  {self.promise}"] if self.promise and self.failures else []
        parts += [failure.text() for failure in self.failures] or [self.reason or ""]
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

    def tally(self) -> str:
        counts = Counter(result.verdict for result in self.scenarios)
        shown = ("passed", "failed", *(verdict for verdict in ("inconclusive", "error", "skipped") if counts[verdict]))
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in shown)  # type: ignore[index]

    def exit_status(self) -> int:
        verdicts = {result.verdict for result in self.scenarios}
        if verdicts & {"failed", "inconclusive"}:
            return 1
        if "error" in verdicts:
            return 2 if all(r.bad_input for r in self.scenarios if r.verdict == "error") else 3
        return 0 if "passed" in verdicts else 1


def flaky(results: Sequence[Result]) -> dict[str, str]:
    """The scenarios that both passed and did not, with how often."""
    runs = defaultdict(list)
    for result in results:
        if result.verdict != "skipped" and result.reason != "interrupted":
            runs[result.id].append(result.verdict == "passed")
    return {id: f"passed {sum(passes)} of {len(passes)} runs" for id, passes in runs.items() if len(set(passes)) > 1}
