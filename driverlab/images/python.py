"""The `python` base image: conda-forge's Python, the locked Linux wheels, driverlab.kube and driverlab.csi."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from driverlab import locations
from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.images import shell
from driverlab.images.image import Image
from driverlab.images.layers import Entries, Entry, Link, layer, layer_by_content, tree
from driverlab.images.stripping import stripped
from driverlab.progress import working
from driverlab.toolchain import conda
from driverlab.toolchain.downloading import REMEDY

REQUIREMENTS = Path(__file__).with_name("python-requirements.lock")
STANDARD_LIBRARY = "lib/python3.11"
SITE = f"usr/local/{STANDARD_LIBRARY}/site-packages"
# Every node unpacks the image at every start, so what no program of ours can use is left out.
UNUSED = (
    *["test", "tests", "idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "distutils", "pydoc_data", "venv"],
    *["config-3.11", "site-packages", "_test", "_tkinter", "_curses", "_sqlite", "readline", "nis."],
)
UNUSED_WHEEL_PARTS = ("kubernetes/aio/", "kubernetes/client/api/", "kubernetes/client/models/v", "aiohttp/", "tzdata/")
STRIPPED = r"bin/python$|/lib(stdc\+\+|gcc_s|crypto|ssl)\.so|\.cpython-311-.*\.so$"
GLIBC = ("ld-", "libc.", "libc-", "libm.", "libm-", "libdl", "libpthread", "librt", "libutil", "libresolv", "libnss_")
LIBRARIES = (
    "libssl",
    "libcrypto",
    "libz.",
    "libbz2",
    "liblzma",
    "libffi",
    "libexpat",
    "libuuid",
    "libgcc_s",
    "libstdc++",
)


def python_image(architecture: str) -> Image:
    prefix = conda.bundle("python", conda.platform_of("linux", architecture))
    omitted = [UNUSED, UNUSED_WHEEL_PARTS, STRIPPED]
    recipe = [prefix.name, REQUIREMENTS.read_text(), omitted, shell.can_assemble(architecture), shell.AUTHORITIES]
    interpreter = layer("python", recipe, lambda scratch: _interpreter(prefix, architecture, scratch))
    library: dict[str, Entry] = {f"{SITE}/driverlab/__init__.py": b""}
    for package in ("kube", "csi"):
        library |= tree(locations.PACKAGE / package, f"{SITE}/driverlab/{package}", lambda path: path.suffix == ".py")
    shell_layer = shell.shell_layer() if shell.can_assemble(architecture) else shell.pulled_shell_layer(architecture)
    trust = f"SSL_CERT_FILE=/{shell.AUTHORITIES}"
    return Image.empty(architecture).extended(
        shell_layer,
        interpreter,
        layer_by_content("library", library),
        env=["PYTHONUNBUFFERED=1", "PYTHONPATH=/app", "PYTHONHOME=/usr/local", "LANG=C.UTF-8", trust],
        Cmd=["python"],
    )


def _interpreter(prefix: Path, architecture: str, scratch: Path) -> Entries:
    with working("Assembling the Python image"):
        standard = scratch / STANDARD_LIBRARY
        ignored = shutil.ignore_patterns("__pycache__", *(f"{name}*" for name in UNUSED))
        shutil.copytree(prefix / STANDARD_LIBRARY, standard, ignore=ignored)
        _install_wheels(standard / "site-packages", architecture)
        entries: dict[str, Entry] = {}
        if shell.can_assemble(architecture):
            # Compiled ahead, since a container would compile it all again at each start.
            options = ["-q", "-j0", "--invalidation-mode=unchecked-hash", "-d", f"/usr/local/{STANDARD_LIBRARY}"]
            subprocess.run([prefix / "bin/python3.11", "-I", "-B", "-m", "compileall", *options, standard], check=True)
        else:
            entries |= _starting_with(next(prefix.glob("*/sysroot/lib64")), GLIBC, "usr/lib")
    entries |= tree(standard, f"usr/local/{STANDARD_LIBRARY}") | _starting_with(prefix / "lib", LIBRARIES, "usr/lib")
    entries["usr/local/bin/python"] = prefix / "bin/python3.11"
    entries["usr/local/bin/python3"] = Link("python")
    return {
        name: stripped(entry.read_bytes()) if isinstance(entry, Path) and re.search(STRIPPED, name) else entry
        for name, entry in entries.items()
    }


def _starting_with(folder: Path, starts: Iterable[str], destination: str) -> dict[str, Entry]:
    return tree(
        folder, destination, lambda p: len(p.parts) == 1 and p.name.startswith(tuple(starts)) and ".so" in p.name
    )


def _install_wheels(target: Path, architecture: str) -> None:
    machine = {"amd64": "x86_64", "arm64": "aarch64"}[architecture]
    platforms = [f"--platform=manylinux{tag}_{machine}" for tag in ("2014", "_2_17", "_2_24", "_2_26", "_2_28")]
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-compile",
        "--only-binary=:all:",
        "--require-hashes",
    ]
    argv = [*pip, "--python-version=3.11", *platforms, f"--target={target}", f"--requirement={REQUIREMENTS}"]
    done = subprocess.run(argv, capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailure(f"Cannot fetch the Python image's packages: {tail(done.stderr, 2)}", REMEDY)
    for path in list(target.rglob("*")):
        name = path.relative_to(target).as_posix()
        if path.is_file() and path.name != "__init__.py" and name.startswith((*UNUSED_WHEEL_PARTS, "bin/")):
            path.unlink()
