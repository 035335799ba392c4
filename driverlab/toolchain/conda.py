"""Programs from conda-forge, installed by py-rattler from the pins in conda.lock.json."""

import asyncio
import json
import os
import platform
import shutil
import sys
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driverlab.errors import EnvironmentFailure
from driverlab.progress import on_terminal, say
from driverlab.toolchain import releases, store
from driverlab.toolchain.downloading import REMEDY, Unavailable

if TYPE_CHECKING:
    from rattler import RepoDataRecord

LOCK = Path(__file__).with_name("conda.lock.json")
LOCKED_PLATFORM = "linux-64"
KUBERNETES = {"1.34": "1.34.3", "1.33": "1.33.4", "1.32": "1.32.3"}
HELM = {"4": "4.2.0", "3": "3.19.0"}

# A bundle holds just the packages that it names, of those that its first entries need.
BUNDLES: dict[str, list[str]] = {
    **{f"kubernetes-{minor}": [f"kubernetes-server={v}", f"kubernetes-node={v}"] for minor, v in KUBERNETES.items()},
    **{f"kubectl-{minor}": [f"kubernetes-client={v}"] for minor, v in KUBERNETES.items()},
    **{f"helm-{major}": [f"kubernetes-helm={v}"] for major, v in HELM.items()},
    "cluster-services": [
        *["etcd=3.4.16", "coredns=1.8.4", "cni-plugins=1.3.0"],
        *["crun=1.27", "libcap", "libseccomp", "yajl"],
    ],
    "runc": ["runc=1.4.1"],
    "kind": ["kubernetes-kind=0.31.0"],
    "crane": ["crane=0.21.6"],
    "actionlint": ["actionlint=1.7.12"],
    "traefik": ["traefik=3.7.1"],
    "e2fsprogs": ["e2fsprogs=1.46.2", "e2fsprogs-libs", "util-linux"],
    "python": [
        *["python=3.11", "bzip2", "libexpat", "libffi", "liblzma", "libuuid", "libzlib", "openssl"],
        *["libgcc", "libstdcxx", "sysroot_{platform}=2.28"],
    ],
}


def host_architecture() -> str:
    machine = platform.machine().lower()
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine)


def platform_of(system: str, architecture: str) -> str:
    if system == "darwin":
        return "osx-64" if architecture == "amd64" else "osx-arm64"
    return "linux-64" if architecture == "amd64" else "linux-aarch64"


def bundle(name: str, target: str | None = None) -> Path:
    """Return the directory, with bin/ and lib/, in which a bundle is installed for a platform: by default this
    machine's.
    """
    subdir = target or platform_of(sys.platform, host_architecture())
    return store.entry(name, _recipe(name, subdir), partial(_fetch, name, subdir))


def package(spec: str, target: str) -> Path:
    """Return the directory of any package, given as NAME=VERSION, with all that it depends on."""
    return store.entry(f"package-{spec.partition('=')[0]}", [spec, target], partial(_fetch, spec, target))


def is_cached(name: str) -> bool:
    return store.location(name, _recipe(name, platform_of(sys.platform, host_architecture()))).exists()


def kubectl(kubernetes: str) -> Path:
    """For a minor version: conda-forge's where it has one, and else the official release's."""
    if packages_kubernetes(kubernetes, sys.platform):
        return bundle(f"kubectl-{kubernetes}") / "bin/kubectl"
    try:
        version = releases.latest_kubernetes(kubernetes)
        return releases.kubernetes_program("kubectl", version, sys.platform, host_architecture())
    except Unavailable:
        # What driverlab asks of kubectl itself, any version does.
        if not packages_kubernetes(nearest := next(iter(KUBERNETES)), sys.platform):
            raise
        return kubectl(nearest)


def packages_kubernetes(minor: str, system: str) -> bool:
    return minor in KUBERNETES and platform_of(system, host_architecture()) in ("linux-64", "osx-arm64")


def helm(major: str = "4") -> Path:
    return bundle(f"helm-{major}") / "bin/helm"


def relock() -> None:
    """Pin each bundle that is new to the lock file, or whose packages changed."""
    known = _lock()
    locked = {}
    for name, specs in BUNDLES.items():
        if known.get(name, {}).get("specs") == specs:
            locked[name] = known[name]
            continue
        records = asyncio.run(_solve(name, LOCKED_PLATFORM))
        files = {f"{record.subdir}/{record.file_name}": (record.sha256 or b"").hex() for record in records}
        locked[name] = {"specs": specs, "sha256": dict(sorted(files.items()))}
    LOCK.write_text(json.dumps(locked, indent=1) + "\n")


@cache
def _lock() -> dict[str, Any]:
    return dict(json.loads(LOCK.read_text()))


def _recipe(name: str, subdir: str) -> object:
    return _lock()[name]["sha256"] if subdir == LOCKED_PLATFORM else [subdir, BUNDLES[name]]


def _channel() -> str:
    return os.environ.get("DRIVERLAB_CONDA_CHANNEL") or "conda-forge"


def _fetch(name: str, subdir: str, folder: Path) -> None:
    say(f"Fetching {name} from conda-forge ...")
    try:
        asyncio.run(_install(name, subdir, folder))
    except OSError:
        raise
    except Exception as error:  # py-rattler's exceptions share no base of their own.
        cause = " ".join(str(error).split())
        raise EnvironmentFailure(f"Cannot fetch {name} from conda-forge: {cause}", REMEDY) from None


async def _install(name: str, subdir: str, folder: Path) -> None:
    import rattler

    if subdir == LOCKED_PLATFORM and name in BUNDLES:
        records = [_record(path, sha256) for path, sha256 in _lock()[name]["sha256"].items()]
    else:
        records = await _solve(name, subdir)
    downloads = folder / "downloads"
    await rattler.install(
        records,
        folder,
        cache_dir=downloads,
        platform=rattler.Subdir(subdir),
        execute_link_scripts=False,
        show_progress=on_terminal(),
    )
    shutil.rmtree(downloads)


async def _solve(name: str, subdir: str) -> list["RepoDataRecord"]:
    """The pinned versions as the channel's index lists them, with the index's checksums."""
    import rattler

    from driverlab.locations import cache

    specs = [spec.format(platform=subdir) for spec in BUNDLES.get(name, [name])]
    system = "__osx=14" if subdir.startswith("osx") else "__glibc=2.28 __linux=5.11"
    build = rattler.BuildString("0")
    virtual = [
        rattler.GenericVirtualPackage(rattler.PackageName(package), rattler.Version(version), build)
        for package, version in (pair.split("=") for pair in f"{system} __unix=0".split())
    ]
    solved = await rattler.solve(
        [_channel()],
        specs,
        gateway=rattler.Gateway(cache_dir=cache() / "index"),
        platforms=[rattler.Subdir(subdir), "noarch"],
        virtual_packages=virtual,
    )
    wanted = {spec.partition("=")[0] for spec in specs}
    return [record for record in solved if record.name.normalized in wanted or name not in BUNDLES]


def _record(path: str, sha256: str) -> "RepoDataRecord":
    import rattler

    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    package = rattler.PackageRecord(name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    base = str(rattler.Channel(_channel()).base_url).rstrip("/")
    return rattler.RepoDataRecord(package, file_name, f"{base}/{path}", base)
