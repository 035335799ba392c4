"""Ending without dropping a review. The API server learns only after a while that a replica is going."""

import threading
import time
from dataclasses import replace

from runtime.common.web import Application, Reply, Request

IDLE_SECONDS = 2


class Draining:
    def __init__(self, application: Application, ending: threading.Event) -> None:
        self._application, self._ending = application, ending
        self._last_review = 0.0

    def __call__(self, request: Request) -> Reply:
        if request.method == "POST":
            self._last_review = time.monotonic()
        reply = self._application(request)
        # The API server keeps to a connection for as long as that is open.
        return replace(reply, headers={**reply.headers, "Connection": "close"}) if self._ending.is_set() else reply

    def wait_until_idle(self) -> None:
        began = time.monotonic()
        while (left := max(began, self._last_review) + IDLE_SECONDS - time.monotonic()) > 0:
            time.sleep(left)
