"""A process that stays on the host's network, to pull images or to carry outbound traffic for those inside."""

import os
import signal
import socket
import subprocess
import threading
from collections.abc import Callable


def start(command: list[str]) -> Callable[[str], None]:
    """Call this before leaving the host's namespaces. The result runs the command with one more argument, and waits."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    if not os.fork():
        ours.close()
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, lambda *_: os.killpg(0, signal.SIGKILL))
        os.closerange(3, theirs.fileno())
        while (request := socket.recv_fds(theirs, 4096, 1))[0]:
            threading.Thread(target=_run, args=[[*command, request[0].decode()], request[1][0]], daemon=True).start()
        # The environment has ended: so do its errands, which are in this process's own group.
        os.killpg(0, signal.SIGKILL)
    theirs.close()

    def run(argument: str) -> None:
        done, signal_done = os.pipe()
        socket.send_fds(ours, [argument.encode()], [signal_done])
        os.close(signal_done)
        os.read(done, 1)
        os.close(done)

    return run


def _run(argv: list[str], signal_done: int) -> None:
    try:
        subprocess.call(argv)
    finally:
        os.close(signal_done)
