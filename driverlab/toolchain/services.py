"""What a cluster needs beside Kubernetes and containerd: etcd, CoreDNS, the CNI plugins and an OCI runtime.

Each is the user's own, if DRIVERLAB_BINARIES has it. Else it is conda-forge's where that exists, and its maker's
release where not. conda-forge's etcd is old, so there the release comes first.
"""

from dataclasses import dataclass
from pathlib import Path

from driverlab.toolchain import conda, releases, store
from driverlab.toolchain.downloading import Unavailable, download

CNI_PLUGINS = ("ptp", "host-local", "loopback")


@dataclass(frozen=True)
class Release:
    """Its two addresses have {} for the architecture."""

    programs: tuple[str, ...]
    archive: str
    checksums: str


def _on_github(repository: str, tag: str, programs: tuple[str, ...], file: str, checksums: str) -> Release:
    folder = f"{releases.GITHUB}/{repository}/releases/download/{tag}"
    return Release(programs, f"{folder}/{file}", f"{folder}/{checksums.replace('FILE', file)}")


ETCD = _on_github("etcd-io/etcd", "v3.6.14", ("etcd",), "etcd-v3.6.14-linux-{}.tar.gz", "SHA256SUMS")
RELEASES = [
    ETCD,
    _on_github("coredns/coredns", "v1.12.1", ("coredns",), "coredns_1.12.1_linux_{}.tgz", "FILE.sha256"),
    _on_github("containernetworking/plugins", "v1.7.1", CNI_PLUGINS, "cni-plugins-linux-{}-v1.7.1.tgz", "FILE.sha256"),
    _on_github("opencontainers/runc", "v1.3.0", ("runc",), "runc.{}", "runc.sha256sum"),
]


def program(name: str, architecture: str | None = None) -> Path:
    """For Linux. Its libraries, if it has any, are in `libraries`."""
    architecture = architecture or conda.host_architecture()
    if architecture == conda.host_architecture() and (own := releases.own_program(name)):
        return own
    release = next((each for each in RELEASES if name in each.programs), None)
    if release and not is_packaged(architecture):
        return _released(release, architecture) / name
    if release is ETCD:
        url = ETCD.archive.format(architecture)
        if store.location("etcd", releases.mirrored(url)).exists() or not releases.failed_lately(url):
            try:
                return _released(ETCD, architecture) / name
            except Unavailable:
                releases.note_failure(url)
    bundle = conda.bundle("runc" if name == "runc" else "cluster-services", conda.LOCKED_PLATFORM)
    return bundle / ("lib/cni" if name in CNI_PLUGINS else "bin") / name


def libraries() -> list[Path]:
    return [conda.bundle("cluster-services") / "lib"] if is_packaged(conda.host_architecture()) else []


def is_packaged(architecture: str) -> bool:
    return conda.platform_of("linux", architecture) == conda.LOCKED_PLATFORM


def _released(release: Release, architecture: str) -> Path:
    url, checksums = release.archive.format(architecture), release.checksums.format(architecture)

    def build(folder: Path) -> None:
        if url.endswith((".tgz", ".tar.gz")):
            releases.unpack(url, checksums, release.programs, folder)
        else:
            sha256 = releases.published_checksum(releases.mirrored(checksums), url.rpartition("/")[2])
            download(releases.mirrored(url), folder / release.programs[0], sha256=sha256).chmod(0o755)

    return store.entry(release.programs[0], releases.mirrored(url), build)
