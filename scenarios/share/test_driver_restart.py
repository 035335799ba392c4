from driverlab.scenario import equals

from .vocabulary import COMPONENT, becomes, consumer, fresh, reading, sees, share_scenario, shared


@share_scenario(
    "driver-restart",
    "Volumes are still managed after the driver restarts",
    promise="The driver's state is persisted, so it goes on managing the volumes that it provisioned before.",
)
def test_driver_restart(lab, shared_secret):
    driver, node = lab.component(COMPONENT), lab.nodes[0]
    pod = reading(lab, shared_secret.files, nodeName=node)

    with lab.step("Replace the driver's pod"), lab.always(pod.files("/data"), equals(shared_secret.files)):
        driver.restart()

    with lab.step("The volume still follows its source and its Share"):
        shared_secret.source.write(fresh("user", "password"))
        becomes(lab, pod, shared_secret.files)
        lab.delete(shared_secret.share)
        becomes(lab, pod, {})

    with lab.stricter("What changed while the driver was down is applied, and nothing leaks first"):
        revoked, updated = shared(lab, "revoked"), shared(lab, "updated")
        loser, keeper = (consumer(lab, name, of=name, nodeName=node) for name in ("revoked", "updated"))
        sees(lab, loser, revoked.files)
        sees(lab, keeper, updated.files)
        spy = loser.start("sh", "-c", "while :; do cat /data/secrets/*/late && break; usleep 2000; done 2>/dev/null")
        with driver.stop():
            lab.delete(revoked.grant.binding)
            revoked.source.write({**revoked.source.data, "late": "written after the revocation"})
            updated.source.write(fresh("user", "password"))
        becomes(lab, loser, {}, after="revocation")
        becomes(lab, keeper, updated.files)
        lab.expect(spy, equals(""))

    with lab.step("The pod can be deleted"):
        lab.delete(pod)
        lab.eventually(pod.exists(), equals(False))
