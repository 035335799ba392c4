import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

from driverlab.components.model import Csi
from driverlab.components.proxying import Proxying, socket_of
from driverlab.csi import messages
from driverlab.waiting import poll
from runtime.agents.csi_proxy.forwarding import Forwarder, ask
from runtime.agents.csi_proxy.journal import Journal
from runtime.common import serving

REQUEST = messages.NodePublishVolumeRequest(volume_id="v", secrets={"key": "hunter2"}).SerializeToString()


class Rig:
    def __init__(self, folder):
        self.seen, self.journal, self.front = [], Journal(), folder / "front"
        self.servers = [
            serving.serve(folder / "driver", {serving.SERVICES["Node"]: self}),
            serving.listen(self.front, [Forwarder(folder / "driver", self.journal)]),
        ]

    def NodePublishVolume(self, request):
        self.seen.append(request.secrets["key"])
        return messages.NodePublishVolumeResponse()

    def publish(self):
        return ask(self.front, "/csi.v1.Node/NodePublishVolume", REQUEST, 30).code


@pytest.fixture
def rig():
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(Path(folder))
        yield rig
        for server in rig.servers:
            server.stop(None).wait()


@pytest.mark.parametrize(
    ("action", "code", "seen"), [("fail", "ABORTED", 0), ("lose", "ABORTED", 1), ("repeat", "OK", 2)]
)
def test_a_rule_spoils_one_call_and_no_secret_is_recorded(rig, action, code, seen):
    rig.journal.add_rule(name="r", methods=["NodePublishVolume"], action=action, code=None if code == "OK" else code)
    assert (rig.publish().name, rig.seen) == (code, ["hunter2"] * seen)
    assert (rig.publish(), len(rig.seen)) == (grpc.StatusCode.OK, seen + 1)
    assert "hunter2" not in json.dumps(rig.journal.changes())


@pytest.mark.parametrize(("action", "seen"), [("hold-before", 0), ("hold-after", 1)])
def test_a_held_call_waits_for_its_release(rig, action, seen):
    rig.journal.add_rule(name="r", methods=["NodePublishVolume"], action=action)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(rig.publish)
        poll(lambda: any("held" in call for call in rig.journal.changes()["calls"]), 30, AssertionError, every=0.01)
        assert (answer.done(), len(rig.seen)) == (False, seen)
        rig.journal.drop_rule("r")
        assert (answer.result(), len(rig.seen)) == (grpc.StatusCode.OK, 1)


@pytest.mark.parametrize(
    "container",
    [
        {"args": ["--endpoint=$(E)"], "env": [{"name": "E", "value": "unix:///csi/csi.sock"}]},
        {"args": ["--endpoint", "unix:/csi/csi.sock"]},
        {"command": ["driver", "--csi-address=/csi/csi.sock"]},
    ],
)
def test_the_socket_is_found(container):
    assert socket_of(container) == "/csi/csi.sock"


def test_only_the_drivers_container_moves_behind_the_proxy():
    mounts = [{"name": "kubelet", "mountPath": "/k"}]
    containers = [
        {"name": n, "args": ["unix:///k/plugins/x/csi.sock"], "volumeMounts": mounts} for n in ("driver", "sidecar")
    ]
    spec = {"containers": containers, "volumes": [{"name": "kubelet", "hostPath": {"path": "/var/lib/kubelet"}}]}
    csi = Csi(driver="x", node_plugin={"namespace": "default", "selector": "app=x", "container": "driver"})
    patched = Proxying(csi, "token")(
        {"kind": "Pod", "metadata": {"name": "p", "labels": {"app": "x"}}, "spec": spec}, None
    )
    driver, sidecar, proxy = patched["spec"]["containers"]
    assert [mount["mountPath"] for mount in driver["volumeMounts"]] == ["/k", "/k/plugins/x"]
    assert sidecar == containers[1]
    assert "--listen=/front/plugins/x/csi.sock" in proxy["command"]
    assert patched["spec"]["volumes"][1]["hostPath"]["path"] == "/var/lib/kubelet/plugins/x/behind"
