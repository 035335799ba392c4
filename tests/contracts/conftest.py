import os
import subprocess

import pytest

from driverlab.kube import Output
from driverlab.toolchain import system


class ThisMachine:
    """Stands for a node, in a directory of the test's own. It has the machine's tools, or those of a `local` node."""

    name = "here"

    def __init__(self, path):
        self.environment = {"PATH": path}

    def run(self, argv, stdin=b""):
        done = subprocess.run(argv, input=stdin, capture_output=True, env=self.environment)
        return Output(done.returncode, done.stdout, done.stderr)

    def check(self, *argv, stdin=b""):
        return subprocess.run(argv, input=stdin, capture_output=True, check=True, env=self.environment).stdout.decode()


@pytest.fixture(params=["own", "busybox"])
def machine(request, tmp_path_factory):
    if request.param == "own":
        return ThisMachine(os.defpath)
    folder = tmp_path_factory.mktemp("tools")
    for tool in ("sh", "find", "stat", "md5sum", "tar", "xargs", "rm", "mkdir", "cat", "sync", "cp", "rmdir"):
        (folder / tool).symlink_to(system.provide(system.BUSYBOX) / "bin/busybox")
    return ThisMachine(str(folder))
