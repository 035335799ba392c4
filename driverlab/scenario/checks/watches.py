"""Watches that feed both the history and any number of checks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from driverlab.kube import Change, Client, KubeError, Object, Watch
from driverlab.scenario.checks.probes import Refresh, Source, Track
from driverlab.waiting import scaled


class Mirror(Source):
    """The objects of one kind in one namespace. As a source, it gives the list of them after every change."""

    method = "watched"

    def __init__(
        self, api: Client, kind: str, namespace: str | None, labels: str | None, record: Callable[[Change, Watch], None]
    ) -> None:
        self._record = record
        self._tracks: list[Track] = []
        self.watch = Watch(api, kind, self._changed, namespace=namespace, labels=labels)
        self.watch.start()

    @contextmanager
    def feeding(self, track: Track) -> Iterator[Refresh]:
        def refresh() -> None:
            try:
                self.watch.catch_up(scaled(10))
                problem = None
            except KubeError as error:
                problem = str(error)
            with self.watch.changed:
                if error_in_callback := self.watch.callback_error:
                    problem = f"a change was lost: {error_in_callback!r}"
                if problem:
                    track.blind(problem)
                else:
                    track.observe(self._objects)
                if track not in self._tracks:
                    self._tracks.append(track)

        refresh()
        try:
            yield refresh
        finally:
            with self.watch.changed:
                self._tracks.remove(track)

    def current(self) -> list[Object]:
        self.watch.listed.wait(scaled(10))
        return self.watch.items()

    def _objects(self) -> list[Object]:
        return list(self.watch.objects.values())

    def _changed(self, change: Change) -> None:
        self._record(change, self.watch)
        for track in self._tracks:
            if change.type == "GAP":
                track.blind("the watch had a gap, in which changes may have been missed")
            track.observe(self._objects)
