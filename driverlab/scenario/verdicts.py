"""Who is to blame for the exception that ended a scenario."""

import sysconfig
import traceback
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pytest

from driverlab import locations
from driverlab.errors import ComponentFailure, DriverlabError
from driverlab.kube import ApiError, KubeError
from driverlab.providers.environments import Environment
from driverlab.reports.results import Failure, Verdict
from driverlab.scenario.probes import CannotObserve
from driverlab.scenario.story import CheckFailed


def judge(error: BaseException, failures: Sequence[Failure], environment: Environment | None) -> tuple[Verdict, str]:
    if isinstance(error, KeyboardInterrupt):
        return "error", "interrupted"
    if isinstance(error, pytest.skip.Exception):
        return "skipped", str(error.msg)
    # Whatever a check saw, a dead kubelet or API server is not the component's fault.
    if environment and (breakdown := environment.breakdown()):
        return "error", breakdown
    if isinstance(error, CheckFailed) and failures:
        first = min(failures, key=lambda failure: failure.verdict != "failed")
        reason = f"{first.subject}: expected {first.expected}; saw {first.seen}"
        return first.verdict, " ".join((f"{first.step}: {reason}" if first.step else reason).split())[:600]
    if isinstance(error, CannotObserve):
        return "inconclusive", _located(error)
    # The API server turned down what the component made or should have let in.
    refused = isinstance(error, ApiError) and (error.status == 422 or "webhook" in str(error))
    if refused or isinstance(error, AssertionError | ComponentFailure | pytest.fail.Exception):
        return "failed", _located(error)
    return "error", _located(error)


def _located(error: BaseException) -> str:
    """The error, with the line of the scenario that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    libraries = (str(locations.PACKAGE), sysconfig.get_path("stdlib"), str(Path(pytest.__file__).parent.parent), "<")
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
