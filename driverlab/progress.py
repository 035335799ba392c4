"""Progress on standard error: live on a terminal, plain lines anywhere else."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A terminal has room for one live display; nested or parallel work goes without.
_display = threading.Lock()
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub passes over blanks and invisible characters before the colons.
COMMAND_START = re.compile(r"^([^!-~\n]*)(?=:[^ -~\n]*:)", re.MULTILINE)
OLD_COMMAND_START = re.compile(r"(?<=#)(#[^ -~\n]*)(?=\[)")


def on_terminal() -> bool:
    return sys.stderr.isatty() and not os.environ.get("CI") and not os.environ.get("PYTEST_XDIST_WORKER")


def plain(text: str) -> str:
    """Return the text with nothing in it that steers a terminal, or that GitHub takes for a workflow command."""
    shown = CONTROLS.sub("\ufffd", text.replace("\r\n", "\n"))
    return OLD_COMMAND_START.sub(r"\1\\", COMMAND_START.sub(r"\1\\", shown))


def say(text: str) -> None:
    # In one write, or the lines of workers run into each other.
    print(f"{plain(text)}\n", end="", file=sys.stderr, flush=True)


@contextmanager
def working(title: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show that work is under way. With a total in bytes there is a bar, which the yielded function advances."""
    started = time.monotonic()
    if not on_terminal() or not _display.acquire(blocking=False):
        say(f"{title} ...")
        yield lambda _: None
        return
    try:
        from rich import progress
        from rich.console import Console

        columns: list[progress.ProgressColumn] = [
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            *([progress.BarColumn(), progress.DownloadColumn()] if total else []),
            progress.TimeElapsedColumn(),
        ]
        with progress.Progress(*columns, console=Console(stderr=True), transient=True) as display:
            task = display.add_task(plain(title), total=total)
            yield lambda amount: display.advance(task, amount)
    finally:
        _display.release()
    say(f"{title} ({time.monotonic() - started:.1f} s)")
