from driverlab.scenario import contains, equals, some

from .vocabulary import COMPONENT, claim, disk_scenario, gone, is_bound, storage_class


@disk_scenario(
    "missing-credentials",
    "The controller waits for its Secret, and starts when that appears",
    promise="The CSI pods go from Pending to Running once the vcloud-basic-auth Secret is created.",
    needs=(),
)
def test_missing_credentials(lab, cloud):
    driver = lab.component(COMPONENT)
    secret = lab.object("Secret", "vcloud-basic-auth", "kube-system")
    saved = {**secret.manifest, "data": secret.field("data").now()}
    lab.undo.callback(lab.cluster.apply, saved)

    with lab.step("Start the controller with no Secret"):
        old = driver.plugin_pod(role="controller")
        gone(lab, secret, old)
        lab.eventually(
            lab.objects("Pod", labels=driver.plugin("controller").selector, namespace="kube-system").map(len), equals(1)
        )
        controller, data = driver.plugin_pod(role="controller"), claim(lab, "data", storage_class(lab))
        with lab.always(controller.phase(), equals("Pending")):
            lab.eventually(controller.events("FailedMount"), some(contains("vcloud-basic-auth")), within=20)

    with lab.step("Create the Secret"):
        lab.cluster.apply(saved)
        lab.eventually(controller.phase(), equals("Running"))
        is_bound(lab, data)
