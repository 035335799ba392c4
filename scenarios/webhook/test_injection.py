from driverlab.scenario import equals

from ..share.vocabulary import DRIVER
from .vocabulary import LABEL, is_working, selector, webhook_scenario

INLINE = {"csi": {"driver": DRIVER}}
SIZE = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}
RULE = {"matchExpressions": [{"key": LABEL, "operator": "Exists"}]}
REQUIRED = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [RULE]}}
PREFERRED = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": RULE}]}


@webhook_scenario(
    "injection",
    "Exactly the pods that use the driver get the node selector",
    promise="The selector is injected if a volume of the driver is detected and the pod does not use the label.",
)
def test_injection(lab):
    is_working(lab)

    def claim(name, annotations=None, **spec):
        metadata = {"name": name, "annotations": annotations or {}}
        lab.apply(
            {
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "metadata": metadata,
                "spec": {**SIZE, "storageClassName": "", **spec},
            }
        )
        return {"persistentVolumeClaim": {"claimName": name}}

    def check(case, *volumes, injected, metadata=None, **spec):
        pod = lab.pod_manifest("pod", mounts={f"/{n}": volume for n, volume in enumerate(volumes)}, **spec)
        pod["metadata"] |= metadata or {}
        expected = {**spec.get("nodeSelector", {}), **({LABEL: "true"} if injected else {})}
        lab.expect(selector(lab, pod), equals(expected), f"the node selector with {case}")

    with lab.step("A volume of the driver brings the selector", carry_on=True):
        check("other selectors", INLINE, nodeSelector={"disk": "ssd"}, injected=True)
        check("an empty selector", INLINE, nodeSelector={}, injected=True)
        check("no selector", INLINE, injected=True)
        annotated = claim("beta", {"volume.beta.kubernetes.io/storage-provisioner": DRIVER})
        check("an annotated claim", annotated, injected=True)
        check("a missing claim before it", {"persistentVolumeClaim": {"claimName": "absent"}}, annotated, injected=True)
        check("a toleration of the label", INLINE, tolerations=[{"key": LABEL, "operator": "Exists"}], injected=True)

    with lab.step("Other pods are left alone", carry_on=True):
        check("no volume", injected=False)
        check("another driver's volumes", {"csi": {"driver": "other.example.com"}}, claim("plain"), injected=False)
        check("the label in its selector", INLINE, nodeSelector={LABEL: "false"}, injected=False)
        check("the label in a required affinity", INLINE, affinity={"nodeAffinity": REQUIRED}, injected=False)
        check("the label in a preferred affinity", INLINE, affinity={"nodeAffinity": PREFERRED}, injected=False)

    with lab.stricter("Claims are recognised in every state"):
        name = lab.unique("driver")
        storage_class = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": name}}
        lab.apply({**storage_class, "provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer"})
        spec = {
            "accessModes": SIZE["accessModes"],
            "capacity": {"storage": "1Mi"},
            "csi": {"driver": DRIVER, "volumeHandle": name},
        }
        lab.apply(
            {
                "apiVersion": "v1",
                "kind": "PersistentVolume",
                "metadata": {"name": name},
                "spec": {**spec, "storageClassName": "static"},
            }
        )
        check(
            "the current annotation",
            claim("current", {"volume.kubernetes.io/storage-provisioner": DRIVER}),
            injected=True,
        )
        check("a bound claim", claim("bound", volumeName=name, storageClassName="static"), injected=True)
        check("a waiting claim", claim("waiting", storageClassName=name), injected=True)
        check(
            "an ephemeral volume",
            {"ephemeral": {"volumeClaimTemplate": {"spec": {**SIZE, "storageClassName": name}}}},
            injected=True,
        )

    with lab.stricter("Pods that the selector would harm are left alone"):
        check("nodeName", INLINE, nodeName=lab.nodes[0], injected=False)
        check("kube-system", INLINE, metadata={"namespace": "kube-system"}, injected=False)
        check("the driver's own label", INLINE, metadata={"labels": {"app": "share-driver"}}, injected=False)
