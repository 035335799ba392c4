"""Showing a driver's other sockets where its sidecars expect them."""

import threading
from contextlib import suppress
from pathlib import Path

SECONDS = 0.2


def link_other_sockets(driver: Path, front: Path) -> None:
    """The driver's directory lies inside the front one, under the same name as here."""
    for path in driver.parent.iterdir():
        link = front.parent / path.name
        if path != driver and path.is_socket() and not link.is_symlink():
            with suppress(OSError):
                # An earlier driver, with no proxy, may have left its own.
                if link.is_socket():
                    link.unlink()
                link.symlink_to(Path(driver.parent.name, path.name))


def keep_linking(driver: Path, front: Path, ending: threading.Event) -> None:
    while not ending.wait(SECONDS):
        link_other_sockets(driver, front)
