import queue

import pytest

from driverlab.kube import Unreachable, Watch
from tests.kube.conftest import PODS, listing, pod


@pytest.fixture
def changes():
    return queue.Queue()


@pytest.fixture
def watch(server, changes):
    def note(change):
        changes.put(change.type)
        if change.object and change.object["metadata"]["name"] == "poison":
            raise KeyError("poison")

    server.answers[PODS] = [listing(1, pod("a", 1))]
    watch = Watch(server.client, "v1/Pod", note, labels={"app": "x"}).start()
    assert changes.get(timeout=30) == "LISTED"
    yield watch
    watch.stop()


def play(server, changes, *events, expecting=1):
    for event in events:
        server.events.put(event)
    return [changes.get(timeout=30) for _ in range(expecting)]


def test_a_stream_that_ends_is_resumed_at_its_bookmark(server, watch, changes):
    assert play(server, changes, ("BOOKMARK", pod("", 7)), None, ("DELETED", pod("a", 8))) == ["DELETED"]
    asked = [(query["resourceVersion"], query["labelSelector"]) for query in server.queries(watch=True)]
    assert asked == [("1", "app=x"), ("7", "app=x")]
    assert (watch.items(), len(server.queries())) == ([], 1)


def test_an_expired_version_is_listed_again_and_told_as_a_gap(server, watch, changes):
    server.answers[PODS] = [listing(9, pod("b", 9))]
    assert play(server, changes, ("ERROR", {"code": 410}), None) == ["GAP"]
    assert list(watch.objects) == ["b"]


def test_a_watch_survives_its_callback(server, watch, changes):
    events = ("ADDED", pod("poison", 2)), ("MODIFIED", pod("a", 3))
    assert play(server, changes, *events, expecting=2) == ["ADDED", "MODIFIED"]
    assert isinstance(watch.callback_error, KeyError)
    assert watch.failure is None


@pytest.mark.parametrize(
    ("now", "event"),
    [(listing(2, pod("a", 2)), ("MODIFIED", pod("a", 2))), (listing(2), ("DELETED", pod("a", 2)))],
    ids=["change", "deletion"],
)
def test_catching_up_waits_for_what_the_server_has(server, watch, now, event):
    server.answers[PODS] = [now]
    with pytest.raises(Unreachable, match="is behind"):
        watch.catch_up(0.01)
    server.events.put(event)
    watch.catch_up(30)
    assert watch.items() == list(now[1]["items"])
