"""Unpacking the distribution's own packages, without root and without installing anything."""

import shutil
import subprocess
from pathlib import Path

from driverlab import locations
from driverlab.files import tail
from driverlab.progress import working
from driverlab.toolchain.downloading import Unavailable

# These come with every system, and must match its loader.
FROM_THE_HOST = ("libc6", "libgcc-s1", "libpam", "libcap2-bin")
_refreshed: set[Path] = set()
# The machine's own hooks would act on the system's directories.
CONFIGURATION = "#clear APT::Update;\n"


def unpack(package: str, folder: Path) -> str:
    """Unpack a package and its libraries into `folder`; return its version. apt checks them by its signed index."""
    if not all(shutil.which(program) for program in ("apt-get", "apt-cache", "dpkg-deb")):
        raise Unavailable("This machine has no apt.")
    from filelock import FileLock

    state = _state_directory()
    for part in ("lists/partial", "cache"):
        (state / part).mkdir(parents=True, exist_ok=True)
    settings = [f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}/cache", "Debug::NoLocking=1"]
    (state / "apt.conf").write_text(CONFIGURATION)
    options = [*(f"-o{setting}" for setting in settings), "-oAPT::Sandbox::User=root", "-c", str(state / "apt.conf")]

    def run(*argv: str | Path) -> str:
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(f"apt cannot supply {package}: {tail(done.stderr, 1)}")
        return done.stdout

    with FileLock(state / "lock"), working(f"Fetching {package} with apt"):
        if state not in _refreshed:
            # A third party's broken source fails the update, though the lists that we need arrived.
            subprocess.run(["apt-get", *options, "update"], capture_output=True)
            _refreshed.add(state)
        tree = run("apt-cache", *options, "depends", "--recurse", "--important", package).splitlines()
        needed = {line for line in tree if line.startswith("lib") and not line.startswith(FROM_THE_HOST)}
        run("apt-get", *options, "download", package, *sorted(name for name in needed if ":" not in name))
    version = run("dpkg-deb", "--field", next(folder.glob(f"{package}_*.deb")), "Version").strip()
    for archive in folder.glob("*.deb"):
        run("dpkg-deb", "--extract", archive, ".")
    return version


def _state_directory() -> Path:
    """apt deletes what it does not know among its lists, so a directory of the user's is passed over."""
    usual = locations.cache() / "apt"
    configuration = usual / "apt.conf"
    is_ours = configuration.is_file() and configuration.read_bytes() == CONFIGURATION.encode()
    return usual if is_ours or not usual.exists() else usual.with_name("driverlab-apt")
