import base64
import secrets

from driverlab.scenario import contains, equals

from .vocabulary import COMPONENT, claim, disk_scenario, gone, is_bound, storage_class


@disk_scenario(
    "credential-expiry",
    "The driver logs in again by itself, with no restart",
    promise="The known issue is fixed: expired credentials need no pod to be deleted.",
    needs=(),
)
def test_credential_expiry(lab, cloud):
    driver, disks = lab.component(COMPONENT), storage_class(lab)
    controller = driver.plugin_pod(role="controller")
    is_bound(lab, claim(lab, "first", disks))
    failed = driver.calls().map(
        lambda calls: [c["message"] for c in calls if c.get("code") == "UNAUTHENTICATED"], "the refused calls"
    )

    with lab.always(controller.restarts(), equals(controller.restarts().now())):
        with lab.step("The token expires between two calls"), lab.always(failed, equals([])):
            cloud.expire_tokens()
            is_bound(lab, claim(lab, "second", disks))

        with lab.step("It expires in the middle of a task"), lab.always(failed, equals([])):
            with cloud.stall("create"):
                third = claim(lab, "third", disks)
                lab.eventually(cloud.queued(), contains("create"))
                cloud.expire_tokens()
            disk = is_bound(lab, third)
            lab.expect(cloud.times_made(disk), equals(1))

        with lab.step("The password changes, and the Secret with it"):
            secret, password = lab.object("Secret", "vcloud-basic-auth", "kube-system"), secrets.token_hex(8)
            old = secret.field("data.password").now()
            lab.undo.callback(secret.patch, {"data": {"password": old}})
            cloud.change_password(base64.b64decode(old).decode(), password)
            secret.patch({"stringData": {"password": password}})
            gone(lab, third)
            lab.eventually(cloud.disks(disk), equals([]), within=120)
