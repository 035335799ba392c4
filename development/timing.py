"""Measuring side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

Trial = Callable[[], float]


def compare(title: str, rounds: int, trials: dict[str, Trial]) -> None:
    samples: dict[str, list[float]] = {name: [] for name in trials}
    for _ in range(rounds):
        for name, trial in trials.items():
            samples[name].append(trial())
    print(f"\n{title} (load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores)")
    base = statistics.median(next(iter(samples.values())))
    for name, values in samples.items():
        median = statistics.median(values)
        print(
            f"  {name:<34} median {median:8.2f}  ({min(values):.2f} to {max(values):.2f})"
            f"  {median / base:5.2f} times the first"
        )


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def timed(*arguments: str) -> float:
    """Return the time of a driverlab command, which must succeed."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        argv = [sys.executable, "-m", "driverlab", *arguments]
        done = subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            sys.exit(f"`driverlab {arguments[0]}` failed, so its time would mean nothing:\n{done.stdout}")
        return time.monotonic() - began
