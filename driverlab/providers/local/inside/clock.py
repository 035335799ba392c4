"""The host's time, told over NTP to the nodes that have a clock of their own."""

import socket
import struct
import threading
import time

PORT = 123
_UNIX_EPOCH = 2_208_988_800


def serve(address: str) -> None:
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((address, PORT))

    def answer() -> None:
        while True:
            request, client = server.recvfrom(48)
            now = struct.pack("!Q", int((time.time() + _UNIX_EPOCH) * 2**32) % 2**64)
            # Version 4, a server, stratum 1. Then the times: reference, the client's, receipt and reply.
            header = struct.pack("!BBBb8x4s", 0x24, 1, 1, -20, b"LOCL")
            server.sendto(header + now + request[40:48] + now + now, client)

    threading.Thread(target=answer, daemon=True).start()
