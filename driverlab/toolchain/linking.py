"""Finding the shared libraries that a program needs, so that it runs in an otherwise empty root."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from driverlab.errors import EnvironmentFailure

# Each distribution's loader looks in other directories. In our roots they are all /usr/lib.
ROOT_LINKS = {
    "bin": "usr/bin",
    "sbin": "usr/bin",
    "usr/sbin": "bin",
    "lib": "usr/lib",
    "lib64": "usr/lib",
    "usr/lib64": "lib",
}


def libraries(program: Path, search: Iterable[Path] = ()) -> dict[str, Path]:
    """Return the program's libraries and its loader, by file name."""
    environment = {"PATH": os.environ.get("PATH", os.defpath), "LD_LIBRARY_PATH": ":".join(map(str, search))}
    listing = subprocess.run(["ldd", program], env=environment, capture_output=True, text=True).stdout
    if missing := re.findall(r"(\S+) => not found", listing):
        raise EnvironmentFailure(f"{program.name} needs {', '.join(missing)}, which this machine lacks.")
    paths = [Path(path) for path in re.findall(r"^\s*(?:\S+ => )?(/.+) \(0x", listing, re.MULTILINE)]
    return {path.name: path for path in paths}


def copy_with_libraries(programs: Iterable[Path], folder: Path, search: Iterable[Path] = ()) -> None:
    for name in ("bin", "lib"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for program in programs:
        wanted = {f"lib/{name}": path for name, path in libraries(program, search).items()}
        for name, source in {**wanted, f"bin/{program.name}": program}.items():
            if not (folder / name).exists():
                # Contents only: a set-user-id bit must not come along.
                shutil.copyfile(source, folder / name)
                (folder / name).chmod(0o755)
