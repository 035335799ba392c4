import hashlib
import io
import socket
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from driverlab.errors import EnvironmentFailure
from driverlab.toolchain import conda, kcp, store, system
from driverlab.toolchain.downloading import download

pytestmark = pytest.mark.usefixtures("empty_cache")


def test_an_entry_is_built_once_even_by_several_at_a_time():
    builds = []

    def build(folder):
        builds.append((folder / "file").write_text("content"))

    with ThreadPoolExecutor(4) as pool:
        folders = set(pool.map(lambda _: store.entry("thing", 1, build), range(4)))
    assert len(builds) == len(folders) == 1


@pytest.mark.parametrize("damage", [lambda path: path.write_text("cut"), lambda path: path.unlink()])
def test_a_damaged_entry_is_rebuilt(damage):
    def entry():
        store._verified.clear()
        return store.entry("thing", 1, lambda folder: (folder / "file").write_text("content")) / "file"

    damage(entry())
    assert entry().read_text() == "content"


def test_a_full_disk_leaves_no_half_entry(empty_cache):
    def build(folder):
        (folder / "file").symlink_to("/dev/full")
        (folder / "file").write_text("content")

    with pytest.raises(EnvironmentFailure, match="No space left"):
        store.entry("thing", 1, build)
    assert [path for path in (empty_cache / "store").iterdir() if path.is_dir()] == []


def test_a_wrong_checksum_is_refused(web, tmp_path):
    (web[0] / "file").write_text("tampered")
    with pytest.raises(EnvironmentFailure, match="not the expected"):
        download(f"{web[1]}/file", tmp_path / "file", sha256="0" * 64)


def test_a_cut_off_download_says_so(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:

        def answer():
            with server.accept()[0] as client:
                client.recv(4096)
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nhalf")

        threading.Thread(target=answer).start()
        with pytest.raises(EnvironmentFailure, match="cut off"):
            download(f"http://127.0.0.1:{server.getsockname()[1]}/file", tmp_path / "file", sha256="0" * 64)


def test_the_makers_release_comes_first_and_path_last(web, monkeypatch):
    with tarfile.open(web[0] / "tool.tar.gz", "w:gz") as tar:
        member = tarfile.TarInfo("bin/true")
        member.size = 10
        tar.addfile(member, io.BytesIO(b"#!/bin/sh\n"))
    sha256 = {conda.host_architecture(): hashlib.sha256((web[0] / "tool.tar.gz").read_bytes()).hexdigest()}
    released = system.Tool("released", ("true",), f"{web[1]}/tool.tar.gz", sha256)
    assert (system.provide(released) / "bin/true").read_text() == "#!/bin/sh\n"
    assert system.origin(released) == "the maker's tool.tar.gz"

    monkeypatch.setattr("driverlab.toolchain.debian.shutil.which", lambda _: None)
    withdrawn = system.Tool("withdrawn", ("true",), f"{web[1]}/absent.tar.gz", sha256)
    assert (system.provide(withdrawn) / "lib/libc.so.6").exists()
    assert system.origin(withdrawn).startswith("PATH")
    with pytest.raises(EnvironmentFailure, match="install your distribution's absent package"):
        system.provide(system.Tool("absent", ("no-such-program",)))


def test_a_conda_package_with_other_content_is_refused(web, monkeypatch):
    (path,) = conda._lock()["helm-4"]["sha256"]
    (web[0] / path).parent.mkdir()
    (web[0] / path).write_bytes(b"not the package")
    monkeypatch.setenv("DRIVERLAB_CONDA_CHANNEL", web[1])
    with pytest.raises(EnvironmentFailure, match="Cannot fetch helm-4"):
        conda.helm("4")


def test_every_bundle_is_pinned():
    assert {name: entry["specs"] for name, entry in conda._lock().items()} == conda.BUNDLES


def test_kcp_is_checked_against_its_releases_checksum_file(web, monkeypatch):
    monkeypatch.delenv("DRIVERLAB_KCP", raising=False)
    monkeypatch.setattr(kcp, "RELEASE", web[1])
    with pytest.raises(EnvironmentFailure, match="Set DRIVERLAB_KCP"):
        kcp.program("amd64")
    archive, listing = web[0] / f"kcp_{kcp.VERSION}_linux_amd64.tar.gz", web[0] / f"kcp_{kcp.VERSION}_checksums.txt"
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(__file__, "bin/kcp")
    listing.write_text(f"{'0' * 64}  {archive.name}\n")
    with pytest.raises(EnvironmentFailure, match="not the expected"):
        kcp.program("amd64")
    listing.write_text(f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n")
    assert kcp.program("amd64").stat().st_mode & 0o100
