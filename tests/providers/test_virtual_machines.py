"""Nodes that are QEMU guests. The tests use software emulation, unless DRIVERLAB_ACCELERATOR says otherwise."""

import signal
import socket
from contextlib import suppress
from pathlib import Path

import pytest

from driverlab.errors import UsageError
from driverlab.providers.local.vm import qemu
from driverlab.providers.spec import EnvironmentSpec
from driverlab.waiting import poll
from tests.conftest import results_in, start

able = pytest.mark.skipif(bool(qemu.obstacle()), reason=str(qemu.obstacle()))


def guests_in(home):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if b"qemu-system" in (process / "cmdline").read_bytes() and home in (process / "cwd").readlink().parents:
                found.append(process)
    return found


@able
@pytest.mark.vm
@pytest.mark.cluster
def test_a_virtual_machine_as_a_node(cli, home, sample, tmp_path):
    described = "{format: 1, machine: vm, nodes: 1, spareDisks: [64Mi], prepare: vgcreate prepared $SPARE_DISKS}"
    (tmp_path / "vm.yaml").write_text(described)
    cli("e2e", sample("virtual_machines"), "--environment=vm.yaml", "--strict")
    assert [result["verdict"] for result in results_in(tmp_path).values()] == ["passed"] * 4
    assert not guests_in(home)


@able
@pytest.mark.vm
@pytest.mark.cluster
def test_sigkill_leaves_no_guest_tap_device_or_disk(home, tmp_path):
    links = socket.if_nameindex()
    with start("run", "--machine=vm", "--nodes=1", "--", "true", cwd=tmp_path) as process:
        poll(lambda: guests_in(home) or process.poll() is not None, 1200, AssertionError, every=0.5)
        assert process.poll() is None, process.stdout.read()
        assert socket.if_nameindex() == links
        assert list(home.rglob(qemu.SYSTEM))
        process.send_signal(signal.SIGKILL)
    poll(lambda: not guests_in(home) and not any(home.glob("environments/*/")), 60, AssertionError)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"provider": "kind", "machine": "vm"}, "only for the provider local"),
        ({"machine": "container", "packages": ["zsh"]}, "need the machine vm"),
        ({"provider": "existing", "kubeconfig": "k", "prepare": "true"}, "not for the provider existing"),
    ],
)
def test_an_impossible_environment_is_refused(keys, cause):
    with pytest.raises(ValueError, match=cause):
        EnvironmentSpec.model_validate(keys)


def test_a_mistyped_accelerator_is_refused(monkeypatch):
    monkeypatch.setenv("DRIVERLAB_ACCELERATOR", "kmv")
    with pytest.raises(UsageError, match="DRIVERLAB_ACCELERATOR"):
        qemu.is_emulated()
