"""Objects of one kind by name, kept current by a watch."""

from collections.abc import Callable

from driverlab.kube import Change, Client, Object, Watch, name_of, namespace_of


class Index:
    def __init__(self, api: Client, kind: str, on_change: Callable[[], None] = lambda: None) -> None:
        self._api, self._kind, self._on_change = api, kind, on_change
        self._by_name: dict[tuple[str | None, str], Object] = {}
        self.watch = Watch(api, kind, self._changed)
        self.watch.start()

    def get(self, name: str, namespace: str | None = None) -> Object | None:
        """An object that is too new for the watch to have brought is asked for."""
        return self._by_name.get((namespace, name)) or self._api.get(self._kind, name, namespace)

    def all(self) -> list[Object]:
        return self.watch.items()

    def _changed(self, change: Change) -> None:
        if not change.object:
            self._by_name = {(namespace_of(obj), name_of(obj)): obj for obj in self.watch.objects.values()}
        elif change.type == "DELETED":
            self._by_name.pop((namespace_of(change.object), name_of(change.object)), None)
        else:
            self._by_name[namespace_of(change.object), name_of(change.object)] = change.object
        self._on_change()
