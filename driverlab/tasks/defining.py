"""Making a function a task: its flags' help, its exit status, and errors without tracebacks."""

import functools
import inspect
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from invoke.context import Context
from invoke.tasks import Task

from driverlab.errors import DriverlabError
from driverlab.flags import DEFAULTS, HELP, REPEATABLE, WITH_OPTIONAL_VALUE
from driverlab.interrupts import exit_status, unwind_on_termination
from driverlab.progress import say


def task(
    *flags: str, optional: str | None = None, several: str | None = None
) -> Callable[[Callable[..., None]], Task[Any]]:
    """Return a task with its function's own parameters as flags, and these shared ones too, which it takes as **flags.

    The parameter named as `optional` may be given without its flag. That named as `several` takes all the words
    that are no flags, joined by NUL.

    Every value arrives as a string and is checked by us: invoke's own conversion ends in a traceback.
    """

    def define(function: Callable[..., None]) -> Task[Any]:
        @functools.wraps(function)
        def body(_: Context, /, *arguments: Any, **given: Any) -> None:
            with _plain_errors():
                function(*arguments, **{k: tuple(v or ()) if k in REPEATABLE else v for k, v in given.items()})

        named = inspect.Parameter.POSITIONAL_OR_KEYWORD
        own = [p for p in inspect.signature(function).parameters.values() if p.kind == named]
        shared = [inspect.Parameter(name, named, default=DEFAULTS.get(name)) for name in flags]
        body.__signature__ = inspect.Signature([inspect.Parameter("context_", named), *own, *shared])  # type: ignore[attr-defined]
        names = [parameter.name for parameter in (*own, *shared)]
        help = {name: HELP[name] for name in names if name in HELP}
        vars(body).update(optional=optional, several=several)
        iterable, bare = ([name for name in names if name in kind] for kind in (REPEATABLE, WITH_OPTIONAL_VALUE))
        return Task(body, help=help, iterable=iterable, optional=bare, auto_shortflags=False)

    return define


def remainder() -> list[str]:
    """Return the words after `--`, from the raw arguments: invoke's own remainder loses their quoting."""
    return sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []


def exit_for_closed_output() -> NoReturn:
    """Quietly, as other programs do when their reader, such as `head`, has gone."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(128 + signal.SIGPIPE)


@contextmanager
def _plain_errors() -> Iterator[None]:
    from driverlab.kube import KubeError

    unwind_on_termination()
    try:
        yield
    except BrokenPipeError:
        exit_for_closed_output()
    except (DriverlabError, KubeError, OSError) as error:
        say(f"driverlab: {error}")
        sys.exit(getattr(error, "exit_status", 3))
    except KeyboardInterrupt:
        say("driverlab: interrupted")
        sys.exit(exit_status())
