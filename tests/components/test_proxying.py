import pytest

from driverlab.components.model import Csi
from driverlab.components.proxying import PORTS, Proxying
from driverlab.csi.proxy_patch import socket_of
from driverlab.errors import UsageError

NODE = {"namespace": "default", "selector": "app=x", "container": "driver"}
HOST = {"hostPath": {"path": "/var/lib/kubelet"}}


def pod(volume=HOST, own=None, **spec):
    mounts = [{"name": "kubelet", "mountPath": "/k"}]
    containers = [
        {"name": n, "args": ["unix:///k/plugins/x/csi.sock"], "volumeMounts": mounts} for n in ("driver", "sidecar")
    ]
    containers[0]["securityContext"] = own
    spec |= {"containers": containers, "volumes": [{"name": "kubelet", **volume}]}
    return {"kind": "Pod", "metadata": {"name": "p", "labels": {"app": "x"}}, "spec": spec}


def proxying(**roles):
    return Proxying(Csi(driver="x", **{"node_plugin": NODE, **roles}), [])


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
    spec = proxying()(pod(), None)["spec"]
    driver, sidecar, proxy = spec["containers"]
    assert [mount["mountPath"] for mount in driver["volumeMounts"]] == ["/k", "/k/plugins/x"]
    assert sidecar == pod()["spec"]["containers"][1]
    assert "--listen=/front/plugins/x/csi.sock" in proxy["command"]
    assert spec["volumes"][1]["hostPath"]["path"] == "/var/lib/kubelet/plugins/x/behind"
    assert "initContainers" not in spec


def test_a_pod_of_another_namespace_is_left_alone():
    assert proxying()(pod(), "other") == pod()


@pytest.mark.parametrize(
    ("own", "whole", "expected"),
    [
        (None, {"runAsNonRoot": True}, {"runAsUser": 0, "runAsNonRoot": False}),
        ({"runAsUser": 7, "capabilities": {"drop": ["ALL"]}}, {}, {"runAsUser": 7, "capabilities": {"drop": ["ALL"]}}),
        (None, {"runAsUser": 7, "runAsNonRoot": True}, {}),
        ({"privileged": True}, {"runAsUser": 7}, {"privileged": True, "runAsUser": 0, "runAsNonRoot": False}),
    ],
)
def test_the_proxy_runs_as_a_user_who_can_reach_the_driver(own, whole, expected):
    patched = proxying()(pod({"emptyDir": {}}, own, securityContext=whole), None)
    assert patched["spec"]["containers"][-1]["securityContext"] == expected


def test_a_folder_on_the_node_is_opened_for_a_driver_that_is_not_root():
    (opener,) = proxying()(pod(own={"runAsUser": 7}), None)["spec"]["initContainers"]
    assert opener["securityContext"]["runAsUser"] == 0


@pytest.mark.parametrize("typo", [{"selector": "app=y"}, {"namespace": "other"}])
def test_each_role_must_match_a_workload(typo):
    (problem,) = proxying(controller=NODE | typo).unmatched([(pod(), None)])
    assert problem.startswith("csi.controller: no workload")
    assert "Pod default/p (app=x)" in problem


def test_one_container_may_have_both_roles_and_two_may_not():
    both = proxying(controller=NODE)
    assert both.unmatched([(pod(), None)]) == []
    assert [c["ports"][0]["containerPort"] for c in both(pod(), None)["spec"]["containers"][2:]] == [PORTS["node"]]
    with pytest.raises(UsageError, match="different containers"):
        proxying(controller=NODE | {"container": "sidecar"})(pod(), None)
