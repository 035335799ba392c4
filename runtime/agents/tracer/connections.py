"""A traced program's own TCP connections to its backend, and the requests on them.

A request is what the program sends before it next receives something. Of TLS only a record's type is read.
"""

import ctypes
import errno
import ipaddress
import os
import platform
import re
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runtime.agents.tracer.syscalls import memory
from runtime.agents.tracer.traps import Trap

_IS_X86 = platform.machine() == "x86_64"
WRITE, WRITEV, SENDTO, SENDMSG = SENDING = (1, 20, 44, 46) if _IS_X86 else (64, 66, 206, 211)
RECEIVING = (0, 19, 45, 47) if _IS_X86 else (63, 65, 207, 212)
_OPEN_PROCESS, _GET_DESCRIPTOR, _ATTACH_FILTER, _DETACH_FILTER, _RETURN = 434, 438, 26, 27, 0x06
# A change of cipher, an alert and a handshake, each followed by the protocol's major version.
_TLS_OVERHEAD = (b"\x14\x03", b"\x15\x03", b"\x16\x03")
_DNS, _LISTENING = 53, "0A"
_libc = ctypes.CDLL(None, use_errno=True)


@dataclass
class Connection:
    process: int
    descriptor: int
    link: str
    port: int
    sent: int | None = None
    """The size of the request that has no reply yet."""
    trap: Trap | None = None
    """What is to happen when that reply comes."""

    @property
    def subject(self) -> str:
        return f"port {self.port}"

    def shut_down(self) -> None:
        with suppress(OSError), self._borrowed() as own:
            own.shutdown(socket.SHUT_RDWR)

    def deafen(self) -> None:
        """Drop every packet that comes for it. Its peer sends them again, so nothing is lost for good."""
        program = ctypes.create_string_buffer(struct.pack("HBBI", _RETURN, 0, 0, 0))
        with self._borrowed() as own:
            own.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, struct.pack("HP", 1, ctypes.addressof(program)))

    def heal(self) -> None:
        with suppress(OSError), self._borrowed() as own:
            own.setsockopt(socket.SOL_SOCKET, _DETACH_FILTER, 0)

    @contextmanager
    def _borrowed(self) -> Iterator[socket.socket]:
        if _link(self.process, self.descriptor) != self.link:
            raise ConnectionAbortedError
        with _copy(self.process, self.descriptor) as own:
            yield own


class Connections:
    def __init__(self, addresses: Sequence[str]) -> None:
        """With no `addresses`, every peer is the backend but DNS and the API server."""
        self._addresses = addresses
        self._known: dict[str, Connection | None] = {}

    def awaits_a_reply(self) -> bool:
        return any(each and each.sent is not None for each in self._known.values())

    def at(self, thread: int, descriptor: int) -> Connection | None:
        with suppress(OSError):
            if (link := _link(thread, descriptor)).startswith("socket:") and link not in self._known:
                self._known[link] = self._examine(thread, descriptor, link)
            return self._known.get(link)
        return None

    def _examine(self, thread: int, descriptor: int, link: str) -> Connection | None:
        process = int(re.findall(r"Tgid:\s*(\d+)", Path(f"/proc/{thread}/status").read_text())[0])
        with _copy(process, descriptor) as own:
            if own.family not in (socket.AF_INET, socket.AF_INET6) or own.type != socket.SOCK_STREAM:
                return None
            (host, port), local_port = own.getpeername()[:2], own.getsockname()[1]
        is_ours = is_backend(host.removeprefix("::ffff:"), port, self._addresses) and local_port not in _served(process)
        return Connection(process, descriptor, link, port) if is_ours else None


def is_backend(host: str, port: int, addresses: Sequence[str]) -> bool:
    """A name stands for its port, since a cloud's addresses change from one look-up to the next."""
    is_api_server = host == os.environ.get("KUBERNETES_SERVICE_HOST")
    for name, _, wanted in (each.rpartition(":") for each in addresses):
        try:
            fits = ipaddress.ip_address(host) in ipaddress.ip_network(name.strip("[]"), strict=False)
        except ValueError:
            fits = is_api_server == name.startswith("kubernetes.default")
        if fits and int(wanted) == port:
            return True
    return not addresses and not is_api_server and port != _DNS


def request_bytes(thread: int, number: int, arguments: Sequence[int]) -> int:
    """Return how much of a request a sending call begins with: nothing, if it only keeps TLS going."""
    address, size = arguments[1], arguments[2]
    try:
        if number == SENDMSG:
            (address,) = struct.unpack_from("16xQ", memory(thread, address))
        if number in (WRITEV, SENDMSG):
            address, size = struct.unpack_from("QQ", memory(thread, address))
        return 0 if memory(thread, address).startswith(_TLS_OVERHEAD) else size
    except (OSError, OverflowError, struct.error):
        return 0


def _link(thread: int, descriptor: int) -> str:
    return os.readlink(f"/proc/{thread}/fd/{descriptor & 0xFFFFFFFF}")


def _copy(process: int, descriptor: int) -> socket.socket:
    """It must be closed at once, or the connection would outlive the program's own close."""
    handle = _call(_OPEN_PROCESS, process, 0)
    try:
        return socket.socket(fileno=_call(_GET_DESCRIPTOR, handle, descriptor & 0xFFFFFFFF, 0))
    finally:
        os.close(handle)


def _call(number: int, *arguments: int) -> int:
    result: int = _libc.syscall(number, *arguments)
    if result < 0 and ctypes.get_errno() == errno.ENOSYS:
        raise RuntimeError("following connections needs Linux 5.6")
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def _served(process: int) -> set[int]:
    """What a program sends from such a port, such as its metrics, is a reply."""
    tables = (path.read_text() for path in Path(f"/proc/{process}/net").glob("tcp*"))
    rows = [line.split() for table in tables for line in table.splitlines()[1:]]
    return {int(row[1].rpartition(":")[2], 16) for row in rows if row[3] == _LISTENING}
