import os
import time

from driverlab.images import shell
from driverlab.images.layers import layer_by_content
from driverlab.toolchain import debian, store


def made(cache, name, days_unused=0):
    """An entry of a command that has ended."""
    entry = cache / "store" / name
    entry.mkdir(parents=True)
    entry.with_name(f"{name.removesuffix('.partial')}.lock").touch()
    (entry / "content").write_bytes(os.urandom(1 << 20))
    os.utime(entry, (time.time() - days_unused * 86400,) * 2)


def entries(cache):
    return sorted(path.name for path in cache.glob("store/*/"))


def test_prune_frees_builds_and_what_has_long_gone_unused(cli, empty_cache):
    for name, days in {"layer-files-{}": 0, "helm-3-{}": 40, "helm-4-{}": 2, "image-{}.partial": 0}.items():
        made(empty_cache, name.format(store.fingerprint()), days)
    held = store.entry("layer-files", "of a running command", lambda folder: None).name

    assert "prune` frees 3.0 MiB" in cli("doctor")
    assert "Removed 3 of the cache's entries, and freed 3.0 MiB" in cli("prune")
    assert entries(empty_cache) == [f"helm-4-{store.fingerprint()}", held]
    cli("prune", "--days=0")
    assert entries(empty_cache) == [held]
    assert "not a whole number" in cli("prune", "--days=soon", status=2)


def test_prune_leaves_what_driverlab_did_not_make(cli, empty_cache):
    directories = ("photos", "archive-2020", "thesis.partial", "layer-files-x", "backup-0123456789abcdef")
    files = [*(empty_cache / "store" / name / "a.jpg" for name in directories), empty_cache / "users/start.command"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("mine")
        os.utime(file.parent, (0, 0))
    before = sorted(empty_cache.rglob("*"))
    assert "Removed 0" in cli("prune", "--days=0")
    assert sorted(empty_cache.rglob("*")) == before


def test_apt_gets_no_directory_of_the_users(empty_cache):
    assert debian._state_directory() == empty_cache / "apt"
    (empty_cache / "apt/lists").mkdir(parents=True)
    assert debian._state_directory() != empty_cache / "apt"


def test_an_environment_needs_its_current_images_but_not_their_earlier_builds(standing):
    cluster, layers = standing.cluster(), []
    for content in (b"first", b"second"):
        layers.append(layer_by_content("files", {"build": content}))
        cluster.offer("example.com/rebuilt:1", shell.busybox().extended(layers[-1]))
    needed = cluster.cached_files()
    assert [layer.path in needed for layer in layers] == [False, True]
    assert shell.shell_layer().path in needed
    assert standing.spec.kubernetes.server("kube-apiserver") in needed
    assert any(path.name.startswith(f"node-{standing.spec.k8s}-") for path in needed)
