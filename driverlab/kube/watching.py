"""List, then watch; reconnect where the stream ended; list again when that point has expired."""

import json
import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from driverlab.kube.client import Client, checked
from driverlab.kube.failures import ApiError, KubeError, Unreachable
from driverlab.kube.objects import Labels, Object, selector

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

STREAM_SECONDS = 120
RETRY_SECONDS = 0.25
LONGEST_RETRY_SECONDS = 4
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    """LISTED is the first list. GAP is a later one, before which changes may have been missed."""

    type: Literal["LISTED", "GAP", "ADDED", "MODIFIED", "DELETED"]
    object: Object | None = None


class Watch:
    """Mirrors the matching objects in `objects`, by UID, and reports each change while holding `changed`."""

    def __init__(
        self,
        client: Client,
        kind: str,
        on_change: Callable[[Change], None],
        *,
        namespace: str | None = None,
        labels: Labels = None,
        fields: str | None = None,
    ) -> None:
        self.objects: dict[str, Object] = {}
        self.changed = threading.Condition()
        self.listed = threading.Event()
        self.failure: KubeError | None = None
        self.callback_error: Exception | None = None
        """The first exception that `on_change` raised. The watch goes on regardless."""
        self._client, self._kind, self._namespace = client, kind, namespace
        self._query = {"labelSelector": selector(labels), "fieldSelector": fields}
        self._on_change = on_change
        self._version: str | None = None
        self._stopped = threading.Event()
        self._response: BaseHTTPResponse | None = None

    def start(self) -> Self:
        threading.Thread(target=self._run, name=f"watch {self._kind}", daemon=True).start()
        return self

    def stop(self) -> None:
        self._stopped.set()
        if response := self._response:
            with suppress(OSError, ValueError, RuntimeError):
                response.shutdown()

    def items(self) -> list[Object]:
        with self.changed:
            return list(self.objects.values())

    def catch_up(self, seconds: float) -> None:
        """Return once the mirror is at least as new as the server was at this call."""
        items, listed_at = self._client.snapshot(self._kind, self._namespace, self._query)
        present = {item["metadata"]["uid"] for item in items}
        newest = max(map(_version_of, items), default=0)

        def level() -> bool:
            gone = (obj for uid, obj in self.objects.items() if uid not in present)
            return int(self._version or -1) >= newest and all(_version_of(obj) > int(listed_at) for obj in gone)

        with self.changed:
            if not self.changed.wait_for(level, seconds):
                raise Unreachable(f"the watch of {self._kind} is behind: {self.failure or 'no change arrives'}")

    def _run(self) -> None:
        refusals = 0
        while not self._stopped.is_set():
            try:
                if self._version is None:
                    self._list()
                for event in self._stream():
                    self._take(event["type"], event["object"])
                refusals = 0
            except KubeError as error:
                # A server that is down is not loaded by being asked, and its return should be seen at once.
                refusals = refusals + 1 if isinstance(error, ApiError) and error.status in (401, 429) else 0
                if str(error) != str(self.failure) and not self._stopped.is_set():
                    log.info("cannot watch %s: %s", self._kind, error)
                self.failure = error
                if isinstance(error, ApiError) and error.status in (404, 410):
                    self._version = None
            self._stopped.wait(min(RETRY_SECONDS * 2 ** min(refusals, 10), LONGEST_RETRY_SECONDS))

    def _report(self, change: Change) -> None:
        try:
            self._on_change(change)
        except Exception as error:
            log.info("a callback of the watch of %s failed", self._kind, exc_info=True)
            self.callback_error = self.callback_error or error

    def _list(self) -> None:
        items, version = self._client.snapshot(self._kind, self._namespace, self._query)
        with self.changed:
            self.objects = {item["metadata"]["uid"]: item for item in items}
            self._version, self.failure = version, None
            self._report(Change("GAP" if self.listed.is_set() else "LISTED"))
            self.listed.set()
            self.changed.notify_all()

    def _stream(self) -> Iterator[Object]:
        import urllib3

        query = {"watch": "true", "resourceVersion": self._version, "allowWatchBookmarks": "true", **self._query}
        path = self._client.path(self._kind, namespace=self._namespace)
        self._response = response = self._client.send(
            "GET", path, query={**query, "timeoutSeconds": STREAM_SECONDS}, timeout=STREAM_SECONDS + 10, stream=True
        )
        try:
            checked(response)
            self.failure, pending = None, b""
            if self._stopped.is_set():
                return
            for chunk in response.stream(None):
                *lines, pending = (pending + chunk).split(b"\n")
                yield from map(json.loads, lines)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise Unreachable(f"the watch of {self._kind} broke: {error}") from None
        finally:
            self._response = None
            response.close()

    def _take(self, change: Literal["ADDED", "MODIFIED", "DELETED", "BOOKMARK", "ERROR"], obj: Object) -> None:
        if change == "ERROR":
            raise ApiError(obj.get("code", 500), obj.get("message", "the watch failed"))
        with self.changed:
            self._version = obj["metadata"]["resourceVersion"]
            if change != "BOOKMARK":
                if change == "DELETED":
                    self.objects.pop(obj["metadata"]["uid"], None)
                else:
                    self.objects[obj["metadata"]["uid"]] = obj
                self._report(Change(change, obj))
            self.changed.notify_all()


def _version_of(obj: Object) -> int:
    return int(obj["metadata"]["resourceVersion"])
