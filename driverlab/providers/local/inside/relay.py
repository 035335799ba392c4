"""Carrying connections from a listener in one network namespace to an address in another."""

import socket
import threading
from contextlib import suppress


def relay(listener: socket.socket, address: tuple[str, int]) -> None:
    def accept() -> None:
        while True:
            threading.Thread(target=_carry, args=[listener.accept()[0], address], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _carry(client: socket.socket, address: tuple[str, int]) -> None:
    with client, suppress(OSError), socket.socket() as server:
        server.connect(address)
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        upward = threading.Thread(target=_pump, args=[client, server], daemon=True)
        upward.start()
        _pump(server, client)
        upward.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
