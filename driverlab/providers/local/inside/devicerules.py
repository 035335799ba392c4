"""Denying block devices to a cgroup and all beneath it. A device file can still be made, but not opened or mounted."""

import ctypes
import errno
import os
import struct
from pathlib import Path
from typing import Protocol

from driverlab.providers.local.inside import kernel

EVERYTHING = "a *:* rwm\n"
# From linux/bpf.h.
_LOAD, _ATTACH, _DETACH = 5, 8, 9
_DEVICE_PROGRAM, _DEVICE_HOOK, _ALLOW_MULTI = 15, 6, 2
_BLOCK, _MKNOD = 1, 1
_READ_WORD, _SET, _JUMP_IF_EQUAL, _JUMP_UNLESS_EQUAL, _AND, _EXIT = 0x61, 0xB7, 0x15, 0x55, 0x57, 0x95


class Rules(Protocol):
    def deny_only(self, devices: set[int]) -> None: ...


class ControllerRules:
    """The rules of cgroup v1's devices controller."""

    def __init__(self, cgroup: Path) -> None:
        if (cgroup / "devices.list").read_text() != EVERYTHING:
            raise OSError("single devices cannot be denied in a cgroup that has a list of allowed ones")
        self._cgroup, self._denied = cgroup, set[int]()

    def deny_only(self, devices: set[int]) -> None:
        for device in devices - self._denied:
            (self._cgroup / "devices.deny").write_text(_rule(device))
        for device in self._denied - devices:
            self._allow(device)
        self._denied = devices

    def _allow(self, device: int) -> None:
        # The kernel passes a denial down to the cgroups beneath, but not its end.
        for parent, _, _ in os.walk(self._cgroup):
            try:
                # An unprivileged container has a list of its own, which must not grow.
                if Path(parent, "devices.list").read_text() == EVERYTHING:
                    Path(parent, "devices.allow").write_text(_rule(device))
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENODEV):
                    raise


class ProgramRules:
    """The eBPF program that does this under cgroup v2. It needs no controller, and no container's own overrides it."""

    def __init__(self, cgroup: Path) -> None:
        self._cgroup = os.open(cgroup, os.O_RDONLY)
        self._attached: int | None = None

    def deny_only(self, devices: set[int]) -> None:
        code = _program(devices)
        instructions, licence = ctypes.create_string_buffer(code), ctypes.create_string_buffer(b"")
        addresses = ctypes.addressof(instructions), ctypes.addressof(licence)
        loaded = kernel.bpf(_LOAD, struct.pack("IIQQ", _DEVICE_PROGRAM, len(code) // 8, *addresses))
        kernel.bpf(_ATTACH, struct.pack("4I", self._cgroup, loaded, _DEVICE_HOOK, _ALLOW_MULTI))
        if self._attached is not None:
            kernel.bpf(_DETACH, struct.pack("3I", self._cgroup, self._attached, _DEVICE_HOOK))
            os.close(self._attached)
        self._attached = loaded


def _rule(device: int) -> str:
    return f"b {os.major(device)}:{os.minor(device)} rw"


def _program(devices: set[int]) -> bytes:
    """Return a program that answers 0 to deny. Register 1 points to the access and type, the major and the minor."""

    def instruction(operation: int, register: int = 0, *, source: int = 0, offset: int = 0, value: int = 0) -> bytes:
        return struct.pack("<BBhi", operation, source << 4 | register, offset, value)

    allow, deny = (instruction(_SET, 0, value=answer) + instruction(_EXIT) for answer in (1, 0))
    parts = [
        instruction(_READ_WORD, 2, source=1),
        instruction(_JUMP_UNLESS_EQUAL, 2, offset=2, value=_MKNOD << 16 | _BLOCK),
        allow,
        instruction(_AND, 2, value=0xFFFF),
        instruction(_JUMP_IF_EQUAL, 2, offset=2, value=_BLOCK),
        allow,
    ]
    for device in sorted(devices):
        parts += [
            instruction(_READ_WORD, 2, source=1, offset=4),
            instruction(_JUMP_UNLESS_EQUAL, 2, offset=4, value=os.major(device)),
            instruction(_READ_WORD, 2, source=1, offset=8),
            instruction(_JUMP_UNLESS_EQUAL, 2, offset=2, value=os.minor(device)),
            deny,
        ]
    return b"".join([*parts, allow])
