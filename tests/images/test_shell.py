import io
import tarfile
import threading
import urllib.request

from driverlab.images import registries, serving, shell
from driverlab.images.image import Image
from driverlab.images.layers import Layer, digest_of, layer_by_content, through_links
from driverlab.images.references import Reference


def members(layer):
    with tarfile.open(layer.path) as tar:
        return {each.name: tar.extractfile(each).read() if each.isfile() else each.linkname for each in tar}


def test_the_default_base_has_authorities_and_one_whole_c_library():
    found = members(shell.shell_layer())
    assert found[shell.AUTHORITIES].count(b"BEGIN CERTIFICATE") > 100
    assert {"usr/lib/libc.so.6", "usr/lib/libm.so.6", "usr/lib/libresolv.so.2"} <= found.keys()


def test_off_linux_the_shell_comes_from_the_official_image(tmp_path, empty_cache, monkeypatch):
    # As there: the first name holds the program, and the others are hard links to it.
    with tarfile.open(tmp_path / "layer.tar.gz", "w:gz") as tar:
        first = tarfile.TarInfo("bin/[")
        first.size = 8
        tar.addfile(first, io.BytesIO(b"\x7fELF arm"))
        for name in ("bin/busybox", "bin/sh"):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.LNKTYPE, "bin/["
            tar.addfile(link)
    image = Image.empty("arm64").extended(Layer(tmp_path / "layer.tar.gz", digest_of(tmp_path / "layer.tar.gz")))
    monkeypatch.setattr(registries, "pull", lambda name, architecture: {"arm64": (image, b"")}[architecture])
    found = members(shell.pulled_shell_layer("arm64"))
    assert (found["usr/bin/busybox"], found["usr/bin/sh"], found["bin"]) == (b"\x7fELF arm", "busybox", "usr/bin")


def test_a_busybox_that_cannot_read_past_the_cache_gives_way_to_the_official_one(tmp_path, empty_cache, monkeypatch):
    official = layer_by_content("official", {"usr/bin/busybox": b"new"})
    monkeypatch.setattr(shell, "pulled_shell_layer", lambda _: official)
    for version, replaced in {"1.30.1": {"usr/bin/busybox": b"new"}, "1.33.0": {}}.items():
        (tmp_path / "busybox").write_text(f"#!/bin/sh\necho 'BusyBox v{version} (Ubuntu) multi-call binary.'")
        (tmp_path / "busybox").chmod(0o755)
        assert shell._newer_busybox(tmp_path / "busybox") == replaced


def test_a_file_in_bin_does_not_hide_the_shell():
    moved = through_links([shell.shell_layer()], dict.fromkeys(["bin/a", "usr/sbin/b", "var/run/c/d", "opt/e"], b""))
    assert list(moved) == ["usr/bin/a", "usr/bin/b", "run/c/d", "opt/e"]


def test_a_slow_pull_is_answered_with_redirects_and_made_once(tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "ANSWER_SECONDS", 0.01)
    shelf, image, pulls, redirected = serving.Shelf(tmp_path), Image.empty("amd64"), [], threading.Event()

    def pull(name):
        pulls.append(name)
        redirected.wait()
        shelf.put(Reference.parse(name), image)

    class Redirects(urllib.request.HTTPRedirectHandler):
        def redirect_request(self, *arguments):
            monkeypatch.setattr(serving, "ANSWER_SECONDS", 60)
            redirected.set()
            return super().redirect_request(*arguments)

    with serving.registry(shelf, ("127.0.0.1", 0), pull) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.socket.getsockname()[1]}/v2/big/manifests/1?ns=example.com"
        with urllib.request.build_opener(urllib.request.ProxyHandler({}), Redirects).open(url) as reply:
            assert reply.read() == image.manifest
        server.shutdown()
    assert pulls == ["example.com/big:1"]
