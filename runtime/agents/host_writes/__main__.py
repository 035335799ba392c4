import json
import subprocess
import sys
import threading
from typing import Any

from runtime.common import process, web


class Followings:
    """One at a time, in a process of its own: when that ends, the kernel lets go of all that it held."""

    def __init__(self) -> None:
        self._running: tuple[subprocess.Popen[bytes], threading.Thread] | None = None
        self._writes: list[dict[str, Any]] = []

    def begin(self, **order: Any) -> bool:
        self.end()
        argv = [sys.executable, "-m", "runtime.agents.host_writes.following", json.dumps(order)]
        follower, self._writes = subprocess.Popen(argv, stdout=subprocess.PIPE), []
        lines = follower.stdout
        assert lines
        attached = bool(lines.readline())
        reader = threading.Thread(target=lambda: self._writes.extend(map(json.loads, lines)), daemon=True)
        reader.start()
        self._running = follower, reader
        return attached

    def writes(self) -> list[dict[str, Any]]:
        return list(self._writes)

    def end(self) -> list[dict[str, Any]]:
        if self._running:
            follower, reader = self._running
            follower.terminate()
            follower.wait()
            reader.join()
        return self.writes()


if __name__ == "__main__":
    ending, followings = process.begin(), Followings()
    web.control(int(sys.argv[1]), followings.begin, followings.writes, followings.end)
    ending.wait()
    followings.end()
