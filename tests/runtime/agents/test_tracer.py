"""The tracer on a child of the test's own."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from runtime.agents.tracer import syscalls
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it uses ptrace")
SAMPLE = Path(__file__).with_name("samples") / "traced.py"
SAVING = """
os.mkdir("d")
descriptor = os.open("d/new", os.O_WRONLY | os.O_CREAT)
os.write(descriptor, b"x")
os.fsync(descriptor)
os.close(os.open("d/new", os.O_RDONLY))
os.rename("d/new", "d/state")
"""


def events(directory, program, *traps, roots=()):
    argv = [sys.executable, "-B", SAMPLE, json.dumps([program, traps, roots])]
    done = subprocess.run(argv, cwd=directory, env={"PYTHONPATH": ROOT}, capture_output=True, text=True, timeout=60)
    assert not done.returncode, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def traced(directory, program, *traps):
    return [(each["verb"], Path(each["subject"]).name, each["fired"]) for each in events(directory, program, *traps)]


def failing(verb, **more):
    return {"action": "fail", "verb": verb, "errno": errno.ENOSPC, **more}


def test_each_change_is_reported_and_no_read(tmp_path):
    expected = [("mkdir", "d"), ("open", "new"), ("write", "new"), ("sync", "new"), ("rename", "state")]
    assert traced(tmp_path, SAVING) == [(*each, False) for each in expected]


def test_a_chosen_call_fails_and_changes_nothing(tmp_path):
    assert ("rename", "state", True) in traced(tmp_path, SAVING, failing("rename", subject="d/st*"))
    assert [path.name for path in (tmp_path / "d").iterdir()] == ["new"]
    assert (tmp_path / f"errno-{errno.ENOSPC}").exists()


@pytest.mark.parametrize(("action", "status"), [("fail-program", 1), ("kill-program", -9)])
def test_a_program_fails_or_is_killed_before_it_has_done_anything(tmp_path, action, status):
    program = 'import subprocess; os.mkdir(f\'status{subprocess.call(["mkdir", "made"])}\')'
    assert ("run", "mkdir", True) in traced(tmp_path, program, {"action": action, "verb": "run"})
    assert [path.name for path in tmp_path.iterdir()] == [f"status{status}"]


def test_a_restart_runs_the_program_anew_before_any_of_its_threads_does_more(tmp_path):
    program = """import threading, time
threading.Thread(target=lambda: (os.mkdir("restarting"), os.mkdir("next"))).start()
time.sleep(30)"""
    assert traced(tmp_path, program, {"action": "restart", "verb": "mkdir"}) == [("mkdir", "restarting", True)]
    assert [path.name for path in tmp_path.iterdir()] == ["restarted"]


def test_a_program_that_cannot_start_is_not_found_further_along_the_path(tmp_path):
    directory = os.path.dirname(shutil.which("mkdir"))
    program = f'''import subprocess
for name in "ab":
    try: subprocess.call(["mkdir", name], env={{"PATH": "{directory}:/none:{directory}"}})
    except OSError: pass'''
    traced(tmp_path, program, failing("run"))
    assert [path.name for path in tmp_path.iterdir()] == ["b"]


def test_a_statfs_is_followed_only_for_a_trap_of_its_own(tmp_path):
    assert traced(tmp_path, "os.statvfs(os.getcwd())") == []
    seen = traced(tmp_path, "os.statvfs(os.getcwd())", failing("stat"))
    assert seen == [("stat", tmp_path.name, True), ("mkdir", f"errno-{errno.ENOSPC}", False)]


def test_a_kill_comes_just_after_the_nth_change(tmp_path):
    seen = traced(tmp_path, "for name in 'abc': os.mkdir(name)", {"action": "kill", "verb": "mkdir", "nth": 2})
    assert seen == [("mkdir", "a", False), ("mkdir", "b", True)]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    ("verb", "doomed", "sound"),
    [
        ("remove", "os.unlink('empty')", "os.rmdir('empty')"),
        ("remove", "os.rmdir('full/file')", "os.unlink('full/file')"),
        ("remove", "os.rmdir('full')", "os.rmdir('empty', dir_fd=os.open('.', 0))"),
        ("mkdir", "os.mkdir('full')", "os.mkdir('new')"),
        ("mkdir", "os.mkdir('new/deeper')", "os.mkdir('new')"),
        ("open", "open('full/file', 'x')", "open('full/file', 'w')"),
        ("rename", "os.rename('absent', 'new')", "os.rename('empty', 'new')"),
        ("run", "os.execv('empty/true', ['true'])", "os.execv('/bin/true', ['true'])"),
    ],
)
def test_a_fault_is_kept_for_the_call_that_would_have_succeeded(tmp_path, verb, doomed, sound):
    (tmp_path / "empty").mkdir()
    (tmp_path / "full").mkdir()
    (tmp_path / "full/file").touch()
    seen = traced(tmp_path, f"try: {doomed}\nexcept OSError: {sound}", failing(verb))
    assert [(seen[0][0], seen[0][2]), seen[1]] == [(verb, True), ("mkdir", f"errno-{errno.ENOSPC}", False)]


@pytest.mark.parametrize(
    ("code", "verb", "name"),
    [
        ("os.copy_file_range(source, copy, 1)", "write", "copy"),
        ("os.sendfile(copy, source, 0, 1)", "write", "copy"),
        ("os.link('source', 'hard')", "link", "hard"),
        ("os.link('source', 'hard', dst_dir_fd=os.open('.', 0))", "link", "hard"),
        ("os.fchmod(copy, 0o600)", "chmod", "copy"),
        ("os.fchown(copy, -1, -1)", "chown", "copy"),
        ("os.truncate('source', 0)", "resize", "source"),
        ("syscall(437, -100, b'source', bytes([os.O_WRONLY, *[0] * 23]), c_size_t(24))", "open", "source"),
    ],
)
def test_other_ways_to_change_a_file_are_seen(tmp_path, code, verb, name):
    (tmp_path / "source").write_text("x")
    opening = "from ctypes import CDLL, c_size_t; syscall = CDLL(None).syscall\n"
    opening += "source, copy = os.open('source', os.O_RDONLY), os.open('copy', os.O_WRONLY | os.O_CREAT)\n"
    assert traced(tmp_path, opening + code)[1:] == [(verb, name, False)]


def test_a_write_to_a_character_device_is_no_point(tmp_path):
    assert traced(tmp_path, "os.write(os.open('/dev/zero', os.O_WRONLY), b'x')") == [("open", "zero", False)]


@pytest.mark.parametrize(
    ("flags", "verb"), [(0, "mount"), (0x105000, "mount"), (0x1020, "remount"), (0x104000, "remount")]
)
def test_a_bind_makes_a_mount_whatever_its_propagation(flags, verb):
    assert syscalls.verb_of(syscalls.SYSCALLS[0], flags) == verb


def test_on_a_node_only_writes_in_its_directories_count(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    program = "os.mkdir('elsewhere'); os.chdir('root'); os.mkdir('lock'); os.mkdir('a'); os.rename('a', 'b')"
    spared = {"action": "kill", "verb": "mkdir", "except_pods": ["pod"]}
    trap = {"action": "kill", "verb": "mkdir", "except_paths": [f"{root}/*"]}
    seen = events(tmp_path, program, spared, trap, roots=[str(root)])
    assert [(each["subject"], each["source"], each["fired"]) for each in seen] == [
        (f"{root}/lock", None, False),
        (f"{root}/a", None, False),
        (f"{root}/b", f"{root}/a", False),
    ]
