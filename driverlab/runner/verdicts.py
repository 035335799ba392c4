"""A scenario's verdict, from its failures and the exception that ended it."""

import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from driverlab import locations
from driverlab.errors import DriverlabError, Owner, UsageError
from driverlab.kube import ApiError, KubeError
from driverlab.reports.results import Failure, Verdict
from driverlab.scenario.checks.checker import CheckFailed
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.refusals import owner_by_status

VERDICTS: dict[Owner, Verdict] = {Owner.COMPONENT: "failed", Owner.USER: "error", Owner.HARNESS: "error"}


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    owner: Owner | None = None


def owner_of(error: BaseException) -> Owner:
    """Our exceptions carry their owner. Any other belongs to whoever's code raised it."""
    if isinstance(owner := getattr(error, "owner", None), Owner):
        return owner
    if isinstance(error, ApiError):
        return owner_by_status(error.status)
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, KubeError) or (frames and _is_harness(frames[-1].filename)):
        return Owner.HARNESS
    # A scenario's own assertion is a check of the component.
    return Owner.COMPONENT if isinstance(error, AssertionError | pytest.fail.Exception) else Owner.USER


def decide(error: BaseException | None, failures: Sequence[Failure], breakdown: str | None) -> Outcome:
    """The verdict table: the first row that applies. `failures` are those that count."""
    failed = next((failure for failure in failures if failure.verdict == "failed"), None)
    if isinstance(error, KeyboardInterrupt):
        return Outcome("error", "interrupted", Owner.HARNESS)
    skipped = isinstance(error, pytest.skip.Exception)
    # Whatever a check saw, a dead kubelet or API server is not the component's fault.
    if breakdown and (failures or not skipped):
        return Outcome("error", breakdown, Owner.HARNESS)
    if failed:
        return Outcome("failed", failed.headline(), Owner.COMPONENT)
    if error and not skipped and not isinstance(error, CheckFailed):
        owner = owner_of(error)
        unseen = isinstance(error, CannotObserve) and owner == Owner.HARNESS
        return Outcome("inconclusive" if unseen else VERDICTS[owner], located(error), owner)
    if failures:
        return Outcome("inconclusive", failures[0].headline(), Owner.HARNESS)
    return Outcome("skipped", str(getattr(error, "msg", ""))) if skipped else Outcome("passed", "")


def is_bad_input(error: BaseException) -> bool:
    """Say whether it is a mistake that the harness could name, which makes the exit status 2."""
    return isinstance(error, UsageError | ApiError)


def strictly(verdict: Verdict, reason: str, *, strict: bool) -> tuple[Verdict, str]:
    return ("failed", f"skipped under --strict: {reason}") if strict and verdict == "skipped" else (verdict, reason)


def _is_harness(filename: str) -> bool:
    return filename.startswith(f"{locations.PACKAGE}/") and not filename.startswith(str(locations.PACKAGE / "bundled"))


def located(error: BaseException) -> str:
    """Return the error, with the line of the scenario that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (f"{locations.PACKAGE}/", sysconfig.get_path("stdlib"), str(Path(pytest.__file__).parent.parent), "<")
    own = [
        f
        for f in frames
        if f.filename.startswith(str(locations.PACKAGE / "bundled")) or not f.filename.startswith(libraries)
    ]
    expected = isinstance(error, DriverlabError | KubeError | CannotObserve | AssertionError)
    text = str(error) if expected and str(error) else f"{type(error).__name__}: {error}"
    with suppress(IndexError):
        frame = own[-1] if own or expected else frames[-1]
        text += f"\nat {frame.filename}:{frame.lineno}: {frame.line}"
    return text
