"""Calls to the harness's programs in somebody else's cluster. They need no open port, and are told that we live."""

import json
import threading
import time
from collections import defaultdict
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException

from driverlab.kube import Client, ForwardedConnection, KubeError, Object, describe, name_of, namespace_of
from driverlab.waiting import scaled

LEASE_SECONDS = 30
"""A program that has not heard from driverlab for this long ends its faults."""
BEATS_IN_A_LEASE = 6
Key = tuple[str | None, str, str, int]


class Tunnels:
    def __init__(self, api: Client, token: str) -> None:
        self._api, self._token = api, token
        self._idle: defaultdict[Key, list[tuple[float, ForwardedConnection]]] = defaultdict(list)
        self._beating: set[Key] = set()
        self._lock = threading.Lock()
        self.lapse: str | None = None
        """Set once a fault has ended unasked, after which the scenario proves nothing."""

    def ask(self, pod: Object, port: int, operation: str, arguments: Object, seconds: float) -> tuple[int, bytes]:
        key = (namespace_of(pod), name_of(pod), pod["metadata"].get("uid", ""), port)
        connection = self._idle_connection(key) or ForwardedConnection(self._api, pod, port)
        connection.set_timeout(seconds)
        try:
            connection.request(
                "POST", f"/{operation}", json.dumps(arguments).encode(), {"X-Control-Token": self._token}
            )
            reply = connection.getresponse()
            body = reply.read()
        except (OSError, HTTPException) as error:
            with self._lock:
                stale = [connection, *(each for _, each in self._idle.pop(key, []))]
            for each in stale:
                each.close()
            return HTTPStatus.SERVICE_UNAVAILABLE, (str(error) or type(error).__name__).encode()
        with self._lock:
            self._idle[key].append((time.monotonic(), connection))
            if key not in self._beating:
                self._beating.add(key)
                threading.Thread(target=self._beat, args=[key, pod], daemon=True).start()
        return reply.status, body

    def _idle_connection(self, key: Key) -> ForwardedConnection | None:
        with self._lock:
            while self._idle[key]:
                since, connection = self._idle[key].pop()
                # A load balancer on the way may have dropped an older one.
                if time.monotonic() - since < LEASE_SECONDS:
                    return connection
                connection.close()
        return None

    def _beat(self, key: Key, pod: Object) -> None:
        pause, first = scaled(LEASE_SECONDS) / BEATS_IN_A_LEASE, None
        while True:
            status, body = self.ask(pod, key[-1], "lapses", {}, 2 * pause)
            if status == HTTPStatus.OK:
                first = int(body) if first is None else min(first, int(body))
                if int(body) > first:
                    self.lapse = f"{describe(pod)} could not be reached for a while, so it has ended its faults."
            elif self._is_gone(pod, key[2]):
                self._beating.discard(key)
                return
            time.sleep(pause)

    def _is_gone(self, pod: Object, uid: str) -> bool:
        with suppress(KubeError):
            current = self._api.current(pod)
            return not current or uid not in ("", current["metadata"]["uid"])
        return False
