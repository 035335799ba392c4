import pytest

from driverlab.kube import ApiError, client, name_of
from tests.kube.conftest import PODS, listing, pod, resources


def busy(**headers):
    return 429, {"message": "busy", "reason": "TooManyRequests", "headers": headers}


def test_a_busy_server_is_asked_again_when_it_says(server, monkeypatch):
    pauses = []
    monkeypatch.setattr(client.time, "sleep", pauses.append)
    server.answers[PODS] = [busy(**{"Retry-After": "7"}), busy(), listing(1, pod("a", 1))]
    assert list(map(name_of, server.client.select("v1/Pod"))) == ["a"]
    assert pauses == [7, 1]


def test_a_pause_longer_than_the_timeout_is_an_error(server):
    server.answers[PODS] = [busy(**{"Retry-After": "3600"})]
    with pytest.raises(ApiError) as refusal:
        server.client.select("v1/Pod")
    assert (refusal.value.status, refusal.value.reason) == (429, "TooManyRequests")


def test_a_pods_own_429_is_passed_on(server):
    server.answers[f"{PODS}/a/proxy/x"] = [busy(), (200, {})]
    assert server.client.send("GET", f"{PODS}/a/proxy/x").status == 429


def test_a_list_is_read_in_pages(server):
    server.answers[PODS] = [listing(5, pod("a", 1), following="next"), listing(5, pod("b", 2))]
    assert list(map(name_of, server.client.select("v1/Pod", labels={"app": "x", "tier": "y"}))) == ["a", "b"]
    first = {"labelSelector": "app=x,tier=y", "limit": "500"}
    assert server.queries() == [first, {**first, "continue": "next"}]


def test_a_list_that_expires_between_pages_is_read_whole(server):
    server.answers[PODS] = [listing(5, pod("a", 1), following="next"), (410, {}), listing(9, pod("b", 8))]
    items, version = server.client.snapshot("v1/Pod")
    assert (list(map(name_of, items)), version, server.queries()[-1]) == (["b"], "9", {})


def test_a_broken_group_does_not_hide_another_groups_kind(server):
    groups = [{"preferredVersion": each, "versions": [each]} for each in ({"groupVersion": f"{g}/v1"} for g in "ab")]
    server.answers |= {
        "/apis": [(200, {"groups": groups})],
        "/apis/a/v1": [(500, {"message": "a is broken"})],
        "/apis/b/v1": [resources("Thing")],
    }
    assert server.client.resource("Thing").api_version == "b/v1"
    assert server.client.api_versions() == ["b/v1", "b/v1/Thing", "v1", "v1/Pod"]
    with pytest.raises(ApiError, match="a is broken"):
        server.client.resource("Other")
