"""Removes what an ordinary user's nodes left on the host's disk. Its owners are subordinate ids."""

import json
import subprocess
import sys
from pathlib import Path

from driverlab.providers.local.inside import kernel

IMAGES = "unpacked-images"


def main(folder: Path) -> None:
    kernel.become_root(json.loads((folder / "supervisor.json").read_text())["id_maps"])
    sys.exit(subprocess.call(["rm", "-rf", "--", *folder.glob(f"clusters/*/nodes/*/{IMAGES}")]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
