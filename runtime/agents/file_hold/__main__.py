import sys
from pathlib import Path

from runtime.agents import leasing
from runtime.agents.file_hold.traps import Trap
from runtime.common import process


def main() -> None:
    port, path = sys.argv[1:]
    ending = process.begin()
    try:
        trap = Trap(Path(path))
    except OSError as error:
        sys.exit(f"fanotify is refused here, and a lease needs a file that exists and is not open: {error}")
    leasing.serve(int(port), trap.state, trap.release, end_faults=lambda: not trap.released and trap.release())
    # In short waits, since a signal's handler runs only when the main thread does.
    while not ending.wait(0.02):
        pass


if __name__ == "__main__":
    main()
