"""Removes a throwaway environment whose owner was killed."""

import fcntl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def start(folder: Path) -> None:
    # The shell exits at once, so the watchdog is no child of ours that would need waiting for.
    argv = ["sh", "-c", '"$@" &', "sh", sys.executable, "-m", __name__, str(folder)]
    subprocess.run(
        argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )


def main(folder: Path) -> None:
    with suppress(FileNotFoundError), (folder / "owner.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
    if folder.exists():
        from driverlab.providers import environments

        environments.sweep()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
