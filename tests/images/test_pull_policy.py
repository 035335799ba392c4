import pytest

from driverlab.components.images import rewritten
from driverlab.providers.protocol import Offer


@pytest.mark.parametrize(
    ("given", "offer", "expected"),
    [
        ("Never", Offer("mine:built"), "IfNotPresent"),
        ("Never", Offer("mine"), "Never"),
        ("Always", Offer("mine:built"), "Always"),
        ("Always", Offer("mine:built", "IfNotPresent"), "IfNotPresent"),
    ],
)
def test_a_built_image_reaches_the_node_under_any_policy(given, offer, expected):
    pod = {"kind": "Pod", "spec": {"containers": [{"image": "mine", "imagePullPolicy": given}]}}
    assert rewritten(pod, lambda _: offer)["spec"]["containers"][0]["imagePullPolicy"] == expected
