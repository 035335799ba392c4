from driverlab.scenario import at_least, contains, equals, some

from .vocabulary import consumer, grant, sees, share, share_scenario, source


@share_scenario(
    "missing-permission",
    "A pod that may not get its Share waits for the right",
    promise="The pod gets a FailedMount event and does not run; it starts once its account may get the Share.",
)
def test_missing_permission(lab):
    secret = source(lab, "secret")
    name = share(lab, secret).name

    with lab.step("Create a pod whose account may not get the Share"):
        pod = consumer(lab)
        message = (
            "rpc error: code = PermissionDenied desc = subjectaccessreviews "
            f"share {name} podNamespace {lab.namespace} podName {pod.name} podSA default returned forbidden"
        )
        with lab.never(pod.phase(), equals("Running")):
            lab.eventually(pod.events("FailedMount"), some(contains(message)), within=30)
            lab.eventually(pod.events("FailedMount").map(len), at_least(2))

    with lab.step("Grant the right"):
        grant(lab)
        sees(lab, pod, secret.files)
