"""The system calls that Python 3.11 lacks."""

import ctypes
import os
import platform
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

NEW_MOUNT, NEW_CGROUP, NEW_UTS, NEW_IPC = 0x20000, 0x2000000, 0x4000000, 0x8000000
NEW_USER, NEW_PID, NEW_NET = 0x10000000, 0x20000000, 0x40000000
READ_ONLY, NOSUID, NODEV, NOEXEC, REMOUNT = 1, 2, 4, 8, 32
BIND, RECURSIVE, PRIVATE, SHARED = 0x1000, 0x4000, 0x40000, 0x100000
_DETACH, _SET_PARENT_DEATH_SIGNAL = 2, 1
_PIVOT_ROOT = {"x86_64": 155, "aarch64": 41}
_BPF = {"x86_64": 321, "aarch64": 280}
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int, doing: str) -> None:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{doing}: {os.strerror(ctypes.get_errno())}")


def unshare(flags: int) -> None:
    _check(_libc.unshare(flags), "unshare")


def enter(namespace: int) -> None:
    _check(_libc.setns(namespace, 0), "setns")


def mount(source: str | Path, target: str | Path, kind: str = "", flags: int = 0, options: str = "") -> None:
    arguments = (os.fsencode(source), os.fsencode(target), kind.encode(), ctypes.c_ulong(flags), options.encode())
    _check(_libc.mount(*arguments), f"mount {kind or source} on {target}")


def unmount(target: str | Path) -> None:
    """What is open there stays usable."""
    _check(_libc.umount2(os.fsencode(target), _DETACH), f"unmount {target}")


def bpf(command: int, attributes: bytes) -> int:
    result: int = _libc.syscall(_BPF[platform.machine()], command, attributes, len(attributes))
    _check(result, "bpf")
    return result


def mount_new(target: str, kind: str, options: str = "", flags: int = 0) -> None:
    os.makedirs(target, exist_ok=True)
    mount(kind, target, kind, flags, options)


def mount_cgroups(target: str, hierarchies: list[str]) -> None:
    """Each v1 hierarchy, or with none, cgroup v2. In a new cgroup namespace they show only what lies beneath us."""
    mount_new(target, "tmpfs" if hierarchies else "cgroup2")
    for controllers in hierarchies:
        name = controllers.removeprefix("name=")
        mount_new(f"{target}/{name}", "cgroup", controllers if name == controllers else f"none,{controllers}")
        for alias in name.split(",") if "," in name else []:
            os.symlink(name, f"{target}/{alias}")


def pass_controllers_down(cgroup: Path) -> None:
    """Under cgroup v2, give its children all the controllers that it has."""
    controllers = (cgroup / "cgroup.controllers").read_text().split()
    (cgroup / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))


def pivot_to_current_folder() -> None:
    _check(_libc.syscall(_PIVOT_ROOT[platform.machine()], b".", b"."), "pivot_root")
    unmount(".")
    os.chdir("/")


def become_root(commands: list[list[str]]) -> None:
    """Enter a user namespace. Its id maps can only be written from outside it, so a child does that."""
    ready, tell = os.pipe()
    parent = os.getpid()
    if not (child := os.fork()):
        os.close(tell)
        os.read(ready, 1)
        os._exit(any(subprocess.call([program, str(parent), *ranges]) for program, *ranges in commands))
    unshare(NEW_USER)
    os.close(tell)
    if os.waitpid(child, 0)[1]:
        sys.exit("the subordinate ids could not be mapped")


def run_as_first_process(main: Callable[[], None]) -> None:
    """Run main as PID 1 of a new PID namespace. SIGTERM ends everything in it; we exit once that has happened."""
    unshare(NEW_PID)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    child = os.fork()
    if not child:
        _libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        main()
        os._exit(0)
    signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
    sys.exit(1 if os.waitpid(child, 0)[1] else 0)
