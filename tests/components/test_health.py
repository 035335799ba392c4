"""Readiness against a scripted cluster and a clock that each look moves on by a second."""

from types import SimpleNamespace

import pytest

from driverlab.components import health, troubles
from driverlab.csi.proxy_patch import CONTAINER
from driverlab.errors import ComponentFailure, EnvironmentFailure, ImageFailure


def container(name="c", waiting=None, restarts=0, image="example.com/i"):
    ended = {"terminated": {"exitCode": 1}} if restarts else {}
    state = {"waiting": {"reason": waiting}} if waiting else {"running": {}}
    started = {"containerID": "1"} if restarts or not waiting else {}
    facts = {"name": name, "image": image, "ready": False, "restartCount": restarts}
    return {**facts, "state": state, "lastState": ended, **started}


def pod(*statuses, ready=False, **spec):
    status = {"containerStatuses": list(statuses), "conditions": [{"type": "Ready", "status": str(ready)}]}
    return {"kind": "Pod", "metadata": {"name": "p", "namespace": "n", "uid": "u"}, "spec": spec, "status": status}


def event(reason, count=1, *, of="c", **more):
    about = {"kind": "Pod", "name": "p", "uid": "u", "fieldPath": f"spec.containers{{{of}}}" if of else ""}
    return {"reason": reason, "count": count, "involvedObject": about, **more}


READY = (pod(container(), ready=True), [])


@pytest.fixture
def wait(monkeypatch):
    """Takes, for each second, the pod and its events. The last stays. Returns the seconds that were waited."""
    clock = SimpleNamespace(now=0)
    monkeypatch.delenv("DRIVERLAB_PATIENCE", raising=False)
    monkeypatch.setattr(health, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def poll(attempt, seconds, failure, every):
        while not attempt():
            clock.now += 1
            if clock.now > seconds:
                raise failure()

    monkeypatch.setattr(health, "poll", poll)

    def wait(*moments, seconds=60, log="", **options):
        def moment():
            return moments[min(clock.now, len(moments) - 1)]

        def events(*_, **__):
            return [{**each, "metadata": {"resourceVersion": n}} for n, each in enumerate(moment()[1])]

        api = SimpleNamespace(
            current=lambda _: moment()[0], select=events, get=lambda *_: None, logs=lambda *_, **__: log
        )
        cluster = SimpleNamespace(api=api, breakdown=lambda: None, pull_failure=lambda _: None)
        health.wait_until_ready(cluster, "x", [moments[0][0]], None, seconds, **options)
        return clock.now

    wait.clock = clock
    return wait


@pytest.mark.parametrize(
    ("kind", "spec", "status", "ready"),
    [
        ("DaemonSet", {}, {"desiredNumberScheduled": 2, "updatedNumberScheduled": 2, "numberReady": 2}, True),
        ("DaemonSet", {}, {"desiredNumberScheduled": 2, "updatedNumberScheduled": 1, "numberReady": 2}, False),
        ("Deployment", {}, {"replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}, True),
        ("Deployment", {}, {"replicas": 2, "updatedReplicas": 1, "readyReplicas": 1}, False),
        ("StatefulSet", {"replicas": 0}, {}, True),
        ("StatefulSet", {"replicas": 0}, {"observedGeneration": 1}, False),
        ("Job", {}, {"conditions": [{"type": "Failed", "status": "True"}]}, False),
        ("Pod", {}, {"phase": "Succeeded"}, True),
    ],
)
def test_what_counts_as_ready(kind, spec, status, ready):
    obj = {"kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": {"observedGeneration": 2, **status}}
    assert health.is_ready(obj) == ready


def test_the_deadline_holds_and_a_missing_right_is_named(wait):
    refusal = (
        r"User \"system:serviceaccount:n:a\" cannot list resource \"nodes\" in API group \"\" at the cluster scope"
    )
    with pytest.raises(ComponentFailure, match="not ready after 60 s") as failure:
        wait((pod(container()), []), log=refusal)
    assert wait.clock.now == 61
    assert '{apiGroups: [""], resources: [nodes], verbs: [list]}' in failure.value.remedy


def test_pulling_is_not_the_components_time(wait):
    assert wait(*[(pod(container(waiting="ContainerCreating")), [event("Pulling")])] * 200, READY) == 200


def test_back_off_is_not_the_components_time(wait):
    assert wait(*[(pod(container(waiting="CrashLoopBackOff", restarts=1)), [])] * 200, READY) == 200


def test_a_failed_pull_is_tried_again(wait, capsys):
    waiting = pod(container(waiting="ImagePullBackOff"))
    failed, again = (waiting, [event("Pulling"), event("Failed")]), (waiting, [event("Failed"), event("Pulling", 2)])
    assert wait(*[failed] * 30, *[again] * 100, READY) == 130
    assert capsys.readouterr().err.count("the image example.com/i") == 1


@pytest.mark.parametrize(
    ("status", "events"),
    [
        (container(waiting="ErrImagePull"), [event("Pulling", 2), event("Failed", 2)]),
        (container(waiting="ErrImagePull", image="a.invalid/i"), []),
        (container(waiting="InvalidImageName"), []),
    ],
)
def test_an_image_that_cannot_come_ends_the_wait(wait, status, events):
    with pytest.raises(ImageFailure, match="cannot be pulled"):
        wait((pod(status), events))
    assert wait.clock.now == 0


def crashing(name, since=0):
    return [container(name, "CrashLoopBackOff", since + count) for count in range(troubles.CRASHES + 1)]


def test_only_crashes_during_the_wait_count(wait):
    with pytest.raises(ComponentFailure, match=r"keeps crashing(.|\n)*last words"):
        wait(*[(pod(status), []) for status in crashing("c", since=9)], log="last words")
    assert wait.clock.now == troubles.CRASHES


def test_the_proxys_trouble_is_the_harnesss_even_if_a_sidecar_gives_up_first(wait):
    proxy = container(CONTAINER, "CreateContainerConfigError")
    with pytest.raises(EnvironmentFailure, match="CSI proxy"):
        wait(*[(pod(status, proxy), []) for status in crashing("sidecar")])


def test_the_caller_says_whose_fault_it_is(wait):
    with pytest.raises(EnvironmentFailure, match="cannot be pulled"):
        wait((pod(container(waiting="InvalidImageName")), []), failure=EnvironmentFailure)


@pytest.mark.parametrize(
    ("volume", "named"),
    [({"secret": {"secretName": "login"}}, "needs the Secret login"), ({"hostPath": {"path": "/x"}}, "has no /x")],
)
def test_what_a_pod_lacks_is_named_at_its_first_warning(wait, capsys, volume, named):
    user = {"name": "c", "volumeMounts": [{"name": "v"}]}
    stuck = pod(container(waiting="ContainerCreating"), containers=[user], volumes=[{"name": "v", **volume}])
    warning = event("FailedMount", of="", type="Warning", message='MountVolume.SetUp failed for volume "v"')
    wait((stuck, [warning]), READY)
    assert named in capsys.readouterr().err
