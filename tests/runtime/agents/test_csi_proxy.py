import json
import socket
import stat
import subprocess
import sys
import tempfile
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import grpc
import pytest

from driverlab.csi import messages
from driverlab.waiting import poll
from runtime.agents.csi_proxy import decoding
from runtime.agents.csi_proxy.asking import OPTIONS, UNLIMITED, ask
from runtime.agents.csi_proxy.forwarding import Forwarder
from runtime.agents.csi_proxy.journal import Journal
from runtime.agents.csi_proxy.linking import link_other_sockets
from runtime.agents.csi_proxy.masking import TOKENS
from runtime.agents.csi_proxy.sending import Sender
from runtime.common import serving
from tests.conftest import ROOT

PUBLISH = "/csi.v1.Node/NodePublishVolume"
UNKNOWN_FIELD = b"\xf8\x07\x01"
REQUEST = (
    messages.NodePublishVolumeRequest(
        volume_id="v1",
        target_path="/t",
        secrets={"key": "hunter2"},
        volume_context={TOKENS: json.dumps({"vault": {"token": "eyJ.abc"}})},
        volume_capability={"mount": {"mount_flags": ["ro", "uid=4321,password=tiger"]}},
    ).SerializeToString()
    + UNKNOWN_FIELD
)


class Rig(grpc.GenericRpcHandler):
    """A driver that takes any call and leaves it to `behave`, with the proxy before it."""

    def __init__(self, folder):
        self.seen, self.journal, self.front, self.driver = [], Journal(), folder / "front", folder / "inner/driver"
        self.driver.parent.mkdir()
        self.behave = lambda context: [b""]
        self.sender = Sender(self.driver, self.journal)
        self.servers = [
            serving.listen(self.driver, [self], options=UNLIMITED),
            Forwarder(self.driver, self.journal).listen(self.front),
        ]
        self.channel = grpc.insecure_channel(f"unix://{self.front}", OPTIONS)

    def service(self, details):
        def answer(requests, context):
            self.seen += requests
            yield from self.behave(context)

        return grpc.stream_stream_rpc_method_handler(answer)

    def rule(self, action, name="r", **more):
        self.journal.add_rule(name=name, methods=["NodePublishVolume"], action=action, **more)

    def publish(self, **options):
        return self.channel.unary_unary(PUBLISH).future(REQUEST, **options)

    def call(self, having=lambda call: "ended" in call):
        return poll(lambda: next(filter(having, self.journal.changes()["calls"]), None), 30, AssertionError, 0.01)


@pytest.fixture
def rig():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        yield rig
        rig.journal.drop_rule()
        rig.channel.close()
        for server in rig.servers:
            server.stop(None).wait()


@pytest.mark.parametrize(
    ("action", "code", "seen"), [("fail", "ABORTED", 0), ("lose", "ABORTED", 1), ("repeat", "OK", 2)]
)
def test_a_rule_spoils_one_call(rig, action, code, seen):
    rig.rule(action, code=None if code == "OK" else code)
    assert (rig.publish().code().name, rig.seen) == (code, [REQUEST] * seen)
    assert (rig.publish().code().name, len(rig.seen)) == ("OK", seen + 1)


@pytest.mark.parametrize(
    ("matching", "code"), [(["v9", "v1"], "ABORTED"), (["v9"], "OK"), ([], "OK"), ("v1", "ABORTED")]
)
def test_a_rule_matches_any_of_its_texts(rig, matching, code):
    rig.rule("fail", code="ABORTED", matching=matching)
    assert rig.publish().code().name == code


def test_secrets_are_listed_and_not_recorded(rig):
    rig.publish().result()
    assert {(each["kind"], each["name"], each["value"]) for each in rig.journal.secrets()} == {
        ("secret", "key", "hunter2"),
        ("token", "vault", "eyJ.abc"),
        ("mount-flag", "password", "tiger"),
    }
    request = rig.call()["request"]
    assert request["volumeCapability"]["mount"]["mountFlags"] == ["ro", "uid=<secret>"]
    assert (request["secrets"], request["volumeContext"]) == ({"key": "<secret>"}, {TOKENS: "<secret>"})


@pytest.mark.parametrize(("action", "seen"), [("hold-before", 0), ("hold-after", 1)])
def test_a_held_call_waits_for_its_release(rig, action, seen):
    rig.rule(action)
    answer = rig.publish()
    rig.call(lambda call: "held" in call)
    assert (answer.done(), len(rig.seen)) == (False, seen)
    rig.journal.drop_rule("r")
    assert (answer.code().name, len(rig.seen)) == ("OK", 1)
    assert "abandoned" not in rig.call()


def test_a_held_call_whose_caller_has_gone_is_never_delivered(rig):
    rig.rule("hold-before")
    answer = rig.publish()
    rig.call(lambda call: "held" in call)
    answer.cancel()
    call = rig.call()
    assert (call["code"], "abandoned" in call, "answers" in call, rig.seen) == ("CANCELLED", True, False, [])


def test_an_overlap_has_both_calls_with_the_driver_at_once(rig):
    both = threading.Barrier(2, timeout=30)
    rig.behave = lambda context: [b""] if both.wait() >= 0 else []
    rig.rule("overlap")
    assert rig.publish().code().name == "OK"
    assert [answer["code"] for answer in rig.call()["answers"]] == ["OK", "OK"]


def test_a_rule_spares_the_requests_that_it_is_told_to(rig):
    rig.rule("fail", code="ABORTED", sparing=['"v1"'])
    assert rig.publish().code().name == "OK"


def test_a_drivers_other_sockets_can_be_reached_beside_the_proxys():
    with tempfile.TemporaryDirectory() as name, socket.socket(socket.AF_UNIX) as other:
        front = Path(name)
        (front / "behind").mkdir()
        other.bind(f"{front}/behind/addons.sock")
        other.listen()
        link_other_sockets(front / "behind/csi.sock", front / "csi.sock")
        with socket.socket(socket.AF_UNIX) as client:
            assert client.connect_ex(f"{front}/addons.sock") == 0


def test_a_pause_follows_each_answer_and_leaves_the_fault_to_other_rules(rig):
    rig.rule("pause-after", "look", times=None)
    rig.rule("repeat")
    answer = rig.publish()
    for count in (1, 2):
        call = rig.call(lambda call, count=count: call.get("paused") == count)
        assert (len(rig.seen), answer.done(), call["rule"], call["fault"]) == (count, False, "r", "repeat")
        assert not rig.journal.proceed(call["id"], paused=count - 1)
        assert rig.journal.proceed(call["id"])
    assert answer.code().name == "OK"
    assert "paused" not in rig.call()
    later = rig.publish()
    assert rig.call(lambda call: "paused" in call)["fault"] is None
    rig.journal.drop_rule("look")
    assert later.code().name == "OK"


def test_a_pause_ends_by_itself(rig):
    rig.rule("pause-after", seconds=0.01)
    assert rig.publish().code().name == "OK"
    assert not rig.journal.proceed(rig.call()["id"])


def test_changes_waits_for_one(rig):
    cursor = rig.journal.changes()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(rig.journal.changes, cursor["life"], cursor["since"], wait=60)
        rig.publish().result()
        assert [call["method"] for call in waiting.result()["calls"]] == ["NodePublishVolume"]


def test_metadata_and_large_messages_pass_both_ways(rig):
    def behave(context):
        context.send_initial_metadata([("echo", dict(context.invocation_metadata())["trace"])])
        context.set_trailing_metadata([("last-bin", b"\xff")])
        return [rig.seen[0]]

    rig.behave = behave
    large = messages.NodePublishVolumeRequest(volume_id="x" * (5 << 20)).SerializeToString()
    reply, call = rig.channel.unary_unary(PUBLISH).with_call(large, metadata=[("trace", "7")])
    assert reply == large
    assert (dict(call.initial_metadata()), dict(call.trailing_metadata())) == ({"echo": "7"}, {"last-bin": b"\xff"})


def test_a_long_error_keeps_its_code_text_and_details(rig):
    def behave(context):
        context.set_trailing_metadata([("grpc-status-details-bin", b"more")])
        context.abort(grpc.StatusCode.INTERNAL, "é" * 20_000)

    rig.behave = behave
    call = rig.publish()
    assert (call.code().name, call.details()) == ("INTERNAL", "é" * 20_000)
    assert dict(call.trailing_metadata()) == {"grpc-status-details-bin": b"more"}
    (answer,) = rig.call()["answers"]
    assert answer["details"]
    assert rig.call()["began"] <= answer["began"] <= answer["ended"] <= rig.call()["ended"]


@pytest.mark.parametrize("path", ["/csi.v1.SnapshotMetadata/GetMetadataDelta", "/other.Service/NodePublishVolume"])
def test_a_stream_passes_message_by_message(rig, path):
    first_arrived = threading.Event()

    def behave(context):
        yield b"1"
        assert first_arrived.wait(30)
        yield b"2"
        context.abort(grpc.StatusCode.OUT_OF_RANGE, "no more")

    rig.behave = behave
    stream = rig.channel.unary_stream(path)(b"")
    assert next(stream) == b"1"
    first_arrived.set()
    assert next(stream) == b"2"
    with pytest.raises(grpc.RpcError, match="no more"):
        next(stream)
    assert rig.call()["code"] == "OUT_OF_RANGE"


def test_the_driver_sees_the_callers_deadline_or_none(rig):
    left = []
    rig.behave = lambda context: left.append(context.time_remaining()) or [b""]
    rig.publish(timeout=7000).result()
    rig.publish().result()
    assert left[0] == pytest.approx(7000, rel=0.05)
    assert left[1] > 1e9


@pytest.mark.parametrize("path", [PUBLISH, "/csi.v1.SnapshotMetadata/GetMetadataDelta"])
def test_the_driver_sees_a_cancellation(rig, path):
    working, cancelled = threading.Event(), threading.Event()

    def behave(context):
        context.add_callback(cancelled.set)
        working.set()
        cancelled.wait(60)
        return []

    rig.behave = behave
    call = rig.channel.unary_stream(path)(b"")
    assert working.wait(30)
    call.cancel()
    assert cancelled.wait(30)
    assert rig.call()["code"] == "CANCELLED"


def test_any_user_may_connect(rig):
    assert rig.front.stat().st_mode & stat.S_IWOTH


def test_send_passes_every_rule_and_is_recorded_on_request(rig):
    rig.rule("fail", code="ABORTED")
    assert rig.sender.send("NodePublishVolume", {"volumeId": "a"})["code"] == "OK"
    assert rig.journal.changes()["calls"] == []
    rig.behave = lambda context: [messages.NodeGetInfoResponse(node_id="n").SerializeToString()]
    assert rig.sender.send("NodeGetInfo", {}, record=True)["reply"] == {"nodeId": "n"}
    assert (rig.call()["method"], rig.call()["sent"]) == ("NodeGetInfo", True)


def test_resend_keeps_the_secrets_and_takes_changes(rig):
    rig.publish().result()
    call_id = rig.call()["id"]
    rig.sender.resend(call_id)
    rig.sender.resend(call_id, {"readonly": True, "volumeContext": None, "secrets": {"more": "x"}})
    rig.sender.resend(call_id, method="NodeUnpublishVolume")
    _, same, changed, other = rig.seen
    assert same == REQUEST
    request = messages.NodePublishVolumeRequest.FromString(changed)
    assert (request.readonly, request.volume_context, request.secrets) == (True, {}, {"key": "hunter2", "more": "x"})
    assert other == messages.NodeUnpublishVolumeRequest(volume_id="v1", target_path="/t").SerializeToString()


def test_an_altered_request_keeps_the_fields_of_a_newer_protocol():
    newer = b"\xf8\x07\x01"  # Field 127, a number.
    request = messages.ControllerUnpublishVolumeRequest(volume_id="v", node_id="a").SerializeToString()
    altered = decoding.altered("ControllerUnpublishVolume", request + newer, {"nodeId": "b"})
    assert altered == messages.ControllerUnpublishVolumeRequest(volume_id="v", node_id="b").SerializeToString() + newer


@contextmanager
def program(front, driver):
    """The proxy as a process, once it has opened its socket. Yields its control port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    argv = [sys.executable, "-m", "runtime.agents.csi_proxy", f"--listen={front}", f"--driver={driver}"]
    with subprocess.Popen([*argv, f"--port={port}"], cwd=ROOT, env={"CONTROL_TOKEN": "t"}) as process:
        try:
            poll(front.exists, 60, AssertionError)
            yield port
        finally:
            process.terminate()


def test_the_program_takes_orders_while_a_call_is_held(rig):
    def order(operation, **arguments):
        url = f"http://127.0.0.1:{port}/{operation}"
        request = urllib.request.Request(url, json.dumps(arguments).encode(), {"X-Control-Token": "t"})
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    front = rig.front.with_name("program")
    with program(front, rig.driver) as port:
        order("add_rule", name="r", methods=["NodePublishVolume"], action="pause-after", seconds=600)
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(ask, front, PUBLISH, REQUEST, 60)
            (call,) = poll(lambda: [c for c in order("changes")["calls"] if "paused" in c], 30, AssertionError)
            assert order("resend", call_id=call["id"])["code"] == "OK"
            assert len(order("secrets")) == 3
            with pytest.raises(urllib.error.HTTPError) as refusal:
                order("send", method="Probe", request={"nosuch": 1})
            assert (refusal.value.code, b"nosuch" in refusal.value.read()) == (400, True)
            assert order("proceed", call_id=call["id"])
            assert answer.result().code.name == "OK"


def test_the_program_opens_once_the_driver_serves_even_if_all_that_it_answers_is_unavailable(rig):
    def refuse(request, context):
        context.abort(grpc.StatusCode.UNAVAILABLE, "no version")

    methods = {name: grpc.unary_unary_rpc_method_handler(refuse) for name in ("GetPluginInfo", "Probe")}
    front, driver = rig.front.with_name("program"), rig.driver.with_name("unavailable")
    rig.servers.append(serving.listen(driver, [grpc.method_handlers_generic_handler("csi.v1.Identity", methods)]))
    with program(front, driver):
        answer = ask(front, "/csi.v1.Identity/GetPluginInfo", b"", 60)
    assert (answer.code.name, answer.message) == ("UNAVAILABLE", "no version")
