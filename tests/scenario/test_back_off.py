import pytest

from driverlab.scenario.cluster.back_off import renamed_images

PULLED, RENAMED = "example.com/driver@sha256:1", "example.com/driver:restart-2@sha256:1"


def renames(*, image="example.com/driver:1", identifier=PULLED, reason="CrashLoopBackOff", back_off="1m20s", now=1):
    status = {
        "name": "a",
        "imageID": identifier,
        "restartCount": 2,
        "state": {"waiting": {"reason": reason, "message": f"back-off {back_off} restarting failed container=a"}},
        "lastState": {"terminated": {"finishedAt": "1970-01-01T00:00:00Z"}},
    }
    pod = {"spec": {"containers": [{"name": "a", "image": image}]}, "status": {"containerStatuses": [status]}}
    return [each["value"] for each in renamed_images(pod, now)]


def test_a_pulled_image_in_a_long_back_off_is_renamed():
    assert renames() == [RENAMED]


@pytest.mark.parametrize(
    "case",
    [
        {"reason": "ContainerCreating"},
        {"identifier": "docker.io/library/import-2026@sha256:1"},
        {"identifier": "sha256:1"},
    ],
)
def test_no_other_is(case):
    assert renames(**case) == []


@pytest.mark.parametrize("case", [{"image": RENAMED}, {"back_off": "1s"}, {"now": 78}])
def test_nor_is_one_that_the_kubelet_may_have_started_meanwhile(case):
    assert renames(**case) == []
