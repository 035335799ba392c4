"""Removing loop devices that were added for an environment. The kernel would keep them, empty, for good."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.providers import loopdevices
from driverlab.waiting import poll

# Any pod that adds a device of its own first writes its node's name into a file here, named by the device's number.
NOTES, FIRST_NUMBER = "shared/loop-devices", loopdevices.FIRST_PRIVATE


def remove_noted(environment: Path, node: str | None = None) -> None:
    """Those of the whole environment, which has ended; or of one node, which has stopped."""
    numbers = []
    for note in environment.glob(f"{NOTES}/*"):
        with suppress(FileNotFoundError):
            if note.name.isdecimal() and int(note.name) >= FIRST_NUMBER and node in (None, *note.read_text().split()):
                numbers.append(int(note.name))
    shared = loopdevices.files_in(environment / "shared") if numbers else set()
    remove(numbers, awaited=shared)


def remove(numbers: Collection[int], awaited: Collection[tuple[int, int]] = ()) -> None:
    """One that somebody else has attached meanwhile stays. One that is attached to an awaited file is about to go."""

    def remove_one(number: int) -> None:
        def settled() -> bool:
            if not Path(f"/sys/block/loop{number}").exists() or loopdevices.remove(number):
                return True
            attachment = loopdevices.attachment(number)
            return bool(attachment and attachment.file not in awaited)

        failure = EnvironmentFailure(f"/dev/loop{number} is still in use.", "Run `down` again.")
        poll(settled, 30, lambda: failure, every=0.02)

    # The kernel takes a while over each, and only waits.
    with ThreadPoolExecutor(16) as pool:
        # Private ones first: once the free shared ones have gone, `losetup` would be handed one of them.
        list(pool.map(remove_one, [number for number in numbers if number >= FIRST_NUMBER]))
        list(pool.map(remove_one, [number for number in numbers if number < FIRST_NUMBER]))
