"""Pulls one image onto an environment's shelf. Its registry starts this, on the host's network, when a node asks."""

import sys
from pathlib import Path

from driverlab.errors import DriverlabError
from driverlab.images import registries
from driverlab.images.references import Reference
from driverlab.images.serving import Shelf
from driverlab.toolchain.conda import host_architecture


def main(folder: str, name: str) -> None:
    shelf, reference = Shelf(Path(folder)), Reference.parse(name)
    try:
        shelf.put(reference, *registries.pull(name, host_architecture()))
    except DriverlabError as error:
        shelf.note_failure(reference, str(error))


if __name__ == "__main__":
    main(*sys.argv[1:])
