"""Making a function a task: its flags' help, its exit status, and errors without tracebacks."""

import functools
import inspect
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

from invoke.tasks import Task

from driverlab.errors import DriverlabError
from driverlab.flags import HELP, REPEATABLE
from driverlab.interrupts import exit_status, unwind_on_termination


def task(function: Callable[..., None]) -> Task[Any]:
    """Every value arrives as a string and is checked by us: invoke's own conversion ends in a traceback."""

    @functools.wraps(function)
    def guarded(*arguments: Any, **flags: Any) -> None:
        from driverlab.kube import KubeError

        unwind_on_termination()
        try:
            function(*arguments, **flags)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(128 + signal.SIGPIPE)
        except (DriverlabError, KubeError, OSError) as error:
            print(f"driverlab: {error}", file=sys.stderr)
            sys.exit(getattr(error, "exit_status", 3))
        except KeyboardInterrupt:
            print("driverlab: interrupted", file=sys.stderr)
            sys.exit(exit_status())

    names = list(inspect.signature(function).parameters)[1:]
    help = {name: HELP[name] for name in names if name in HELP}
    return Task(guarded, help=help, iterable=[name for name in names if name in REPEATABLE], auto_shortflags=False)


def given(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """A task's arguments, less its context and some others, as the fields of Options."""
    kept = {key: value for key, value in arguments.items() if key not in ("context", *others)}
    return {key: tuple(value or ()) if key in REPEATABLE else value for key, value in kept.items()}
