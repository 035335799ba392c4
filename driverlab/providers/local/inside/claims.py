"""A node's notes of its loop devices. They lie on the host, where they outlast it."""

import json
from contextlib import suppress
from pathlib import Path

from driverlab.providers.loopdevices import Attachment


class Claims:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def note_added(self, number: int) -> None:
        """The host did not have this device before the node needed it."""
        (self.folder / f"{number}.added").touch()

    def added(self) -> list[int]:
        return [int(path.stem) for path in self.folder.glob("*.added")]

    def claim(self, attachment: Attachment) -> None:
        (self.folder / f"{attachment.number}.claimed").write_text(json.dumps(attachment))

    def withdraw(self, number: int) -> None:
        (self.folder / f"{number}.claimed").unlink(missing_ok=True)

    def claimed(self) -> list[Attachment]:
        found = []
        for path in self.folder.glob("*.claimed"):
            with suppress(FileNotFoundError, ValueError):
                found.append(Attachment(*json.loads(path.read_text())))
        return found

    def clear(self) -> None:
        for path in (*self.folder.glob("*.added"), *self.folder.glob("*.claimed")):
            path.unlink(missing_ok=True)
