import json
import subprocess
import sys
import threading
from typing import Any

from runtime.common import process, web


class Traces:
    """One trace at a time, in a process of its own: when that ends, the kernel lets go of all that it held."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._reader: threading.Thread | None = None
        self._events: list[dict[str, Any]] = []

    def arm(self, **order: Any) -> bool:
        self.disarm()
        argv = [sys.executable, "-m", "runtime.agents.tracer.tracing", json.dumps(order)]
        self._process, self._events = subprocess.Popen(argv, stdout=subprocess.PIPE), []
        lines = self._process.stdout
        assert lines
        armed = bool(lines.readline())
        self._reader = threading.Thread(target=lambda: self._events.extend(map(json.loads, lines)), daemon=True)
        self._reader.start()
        return armed

    def events(self) -> list[dict[str, Any]]:
        return list(self._events)

    def disarm(self) -> list[dict[str, Any]]:
        if self._process and self._reader:
            self._process.terminate()
            self._process.wait()
            self._reader.join()
        return self.events()


if __name__ == "__main__":
    ending, traces = process.begin(), Traces()
    web.control(int(sys.argv[1]), traces.arm, traces.events, traces.disarm)
    ending.wait()
    traces.disarm()
