"""Real processes of this machine, each waiting in its own way."""

import os
import platform
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from driverlab.contracts.chart import activity, processes
from tests.contracts.conftest import ThisMachine

pytestmark = pytest.mark.skipif(not Path("/proc/self/syscall").exists(), reason="it needs Linux's /proc")
PRELUDE = "import os, select, signal, socket, sys, threading, time; s = socket.socket(); print(flush=True)"


@pytest.mark.parametrize(
    ("code", "is_idle"),
    [
        ("time.sleep(20)", False),
        ("time.sleep(9999)", True),
        ("os.execvp('sleep', ['sleep', '20'])", False),
        ("os.execvp('sleep', ['sleep', 'infinity'])", True),
        ("os.execvp('tail', ['tail', '-f', '/dev/null'])", True),
        ("signal.pause()", True),
        ("threading.Event().wait(20)", False),
        ("threading.Event().wait()", True),
        ("select.select([], [], [], 20)", False),
        ("select.epoll().poll(20)", False),
        ("select.epoll().poll()", True),
        ("s.bind(('127.0.0.1', 0)); s.listen(); s.accept()", True),
        ("s.connect(('127.0.0.1', int(sys.argv[1]))); select.select([s], [], [])", False),
    ],
)
def test_whether_a_process_has_gone_idle_for_good(code, is_idle):
    with socket.create_server(("127.0.0.1", 0)) as server:
        argv = [sys.executable, "-c", f"{PRELUDE}; {code}", str(server.getsockname()[1])]
        with subprocess.Popen(argv, stdout=subprocess.PIPE) as child:
            try:
                child.stdout.readline()
                # A look takes time, and the first that finds it waiting may have begun before that.
                while examined(child.pid).is_busy or (process := examined(child.pid)).is_busy:
                    time.sleep(0.05)
            finally:
                child.kill()
    assert process.is_idle_for(30) == is_idle


def examined(pid):
    uptime = float(Path("/proc/uptime").read_text().split()[0])
    return processes.examine(ThisMachine(os.defpath), [str(pid)], platform.machine(), uptime)[str(pid)]


def test_a_process_in_the_nodes_namespaces_belongs_to_its_parents_container():
    parents = [f"/proc/{pid}/status:PPid:\t{parent}" for pid, parent in ((5, 1), (6, 5), (7, 6), (8, 1))]
    found = processes.members(["/proc/5/mountinfo:/pods/uid/containers/main", *parents])
    assert found == dict.fromkeys("567", ("uid", "main"))


def test_only_a_container_that_can_write_and_has_no_probe_is_waited_for():
    mounts = {"volumeMounts": [{"name": "host"}]}
    containers = [{"name": "silent", **mounts}, {"name": "probed", "readinessProbe": {}, **mounts}, {"name": "pause"}]
    spec = {"containers": containers, "volumes": [{"name": "host", "hostPath": {"path": "/opt/plugin"}}]}
    assert activity.silent_writers({"kind": "Pod", "metadata": {}, "spec": spec}) == ["silent"]
