from driverlab.scenario import equals, matches, some

from .vocabulary import Source, becomes, consumer, grant, reading, share, share_scenario


@share_scenario(
    "excluded-namespace",
    "Nothing is shared out of an excluded namespace",
    promise="The driver does not watch kube-system or the 24 listed OpenShift namespaces.",
)
def test_excluded_namespace(lab, shared_secret):
    # Kubernetes puts this ConfigMap into every namespace, so the scenario need not write to kube-system.
    system = Source(lab, "ConfigMap", "kube-root-ca.crt", "kube-system", {})
    pod = reading(lab, shared_secret.files)

    with lab.step("Point the Share into kube-system"):
        share(lab, system)
        becomes(lab, pod, {})

    with lab.always(pod.files("/data"), equals({})), lab.stricter("A new pod is refused, and told why"):
        share(lab, system, "system")
        grant(lab, name="system")
        refused = consumer(lab, "refused", of="system")
        with lab.never(refused.phase(), equals("Running")):
            lab.eventually(refused.events("FailedMount"), some(matches("kube-system.*excluded")), within=30)
