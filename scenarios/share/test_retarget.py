from driverlab.scenario import equals

from .vocabulary import another_namespace, becomes, reading, share, share_scenario, source


@share_scenario(
    "retarget",
    "Pointing a Share elsewhere swaps the volume's content",
    promise="A change of the backing resource's kind, namespace or name shows in the volume.",
)
def test_retarget(lab, shared_secret):
    pod = reading(lab, shared_secret.files)
    elsewhere = another_namespace(lab, "elsewhere")
    targets = {
        "name": source(lab, "other"),
        "namespace": source(lab, "other", namespace=elsewhere),
        "kind": source(lab, "other", namespace=elsewhere, kind="ConfigMap"),
    }

    for field, target in targets.items():
        with lab.step(f"Change the backing resource's {field}"), lab.always(pod.restarts(), equals(0)):
            share(lab, target)
            becomes(lab, pod, target.files, f"new {field}")
