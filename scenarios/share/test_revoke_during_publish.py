from driverlab.scenario import equals

from .vocabulary import COMPONENT, allowed, becomes, consumer, share_scenario, shared


@share_scenario(
    "revoke-during-publish",
    "A revocation that races with a publish leaves no data",
    promise="A pod without permission gets no data, whether it loses it before or after its volume is mounted.",
)
def test_revoke_during_publish(lab):
    driver = lab.component(COMPONENT)

    with lab.step("The revocation wins: it comes while the publish is held before the driver"):
        early = shared(lab, "early")
        with driver.hold("NodePublishVolume", matching=early.share.name) as hold:
            pod = consumer(lab, "early", of="early")
            lab.eventually(hold.reached(), equals(True))
            lab.delete(early.grant.binding)
            lab.eventually(allowed(lab, early), equals(False))
        with lab.never(pod.phase(), equals("Running")):
            lab.eventually(hold.calls().map(lambda calls: calls[0].get("code")), equals("PERMISSION_DENIED"), within=20)

    with lab.step("The publish wins: the driver has answered, but the kubelet has not heard"):
        late = shared(lab, "late")
        with driver.hold("NodePublishVolume", after=True, matching=late.share.name) as hold:
            pod = consumer(lab, "late", of="late")
            lab.eventually(hold.reached(), equals(True))
            lab.delete(late.grant.binding)
        lab.eventually(pod.phase(), equals("Running"))
        becomes(lab, pod, {}, after="revocation")
