import os
import random
import subprocess
import sys

import pytest

from driverlab.providers import loop_cleanup, loopdevices
from driverlab.providers.local import cgroups, host

pytestmark = [pytest.mark.cluster, pytest.mark.skipif(bool(host.why_no_disks()), reason=str(host.why_no_disks()))]
V2_VIEW = ["unshare", "--mount", "sh", "-c", 'mount -t cgroup2 none /sys/fs/cgroup && exec "$@"', "sh"]


@pytest.fixture
def bystander(tmp_path):
    """A loop device of the host's, under a number that no node's disk takes."""
    number, file = random.randrange(130_000, 131_000), tmp_path / "bystander.img"
    file.write_bytes(b"precious".ljust(1 << 20))
    loopdevices.add(number)
    os.close(loopdevices.attach(number, file, 0))
    attached = loopdevices.attachment(number)
    yield number
    loopdevices.detach(attached)
    loop_cleanup.remove([number])


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_node_cannot_open_a_device_of_its_host(home, sample, tmp_path, bystander, version):
    unified = cgroups.layout().unified
    if unified and version == "v1":
        pytest.skip("this machine has only cgroup v2")
    view = V2_VIEW if version == "v2" and not unified else []
    argv = [sys.executable, "-m", "driverlab", "e2e", sample("host_disks"), "--provider=local", "--nodes=1", "--strict"]
    variables = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
    variables["BYSTANDER"] = str(bystander)
    done = subprocess.run([*view, *argv], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
