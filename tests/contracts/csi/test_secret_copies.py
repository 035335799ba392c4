from unittest.mock import MagicMock

from driverlab.components.model import CsiVolume
from driverlab.contracts.csi.secret_copies import use_copies

SECRET = {"metadata": {"name": "keys", "namespace": "chart", "uid": "1"}, "type": "Opaque", "data": {"key": "YQ=="}}
CLAIM = {"storageClassName": "fast"}


def naming(call, namespace, name):
    return {f"csi.storage.k8s.io/{call}-secret-namespace": namespace, f"csi.storage.k8s.io/{call}-secret-name": name}


def target_with(parameters=None, setup=(), **sample):
    target = MagicMock(sample=CsiVolume(name="a", claim=CLAIM, **sample), setup_secrets=setup, applied=[])

    def apply(obj):
        target.applied.append(obj)
        handle = MagicMock(manifest=obj)
        handle.name = obj["metadata"]["name"]
        return handle

    target.lab.configure_mock(namespace="own", apply=apply, unique="own-{}".format)
    target.lab.cluster.is_borrowed = False
    target.lab.api.get = lambda _, name, namespace: SECRET if (namespace, name) == ("chart", "keys") else None
    target.lab.api.select.return_value = [{"metadata": {"name": "fast"}, "parameters": parameters or {}}]
    return target


def test_a_class_that_names_a_charts_secret_is_copied_with_it():
    templated = naming("node-publish", "${pvc.namespace}", "keys")
    target = target_with(
        {**naming("provisioner", "chart", "keys"), **naming("node-stage", "chart", "keys"), **templated}
    )
    (secret,) = use_copies(target)
    assert (secret["metadata"]["name"], secret["data"]) == ("copy-1", SECRET["data"])
    copied = {**naming("provisioner", "own", "copy-1"), **naming("node-stage", "own", "copy-1"), **templated}
    assert target.applied == [secret, {"metadata": {"name": "own-copies"}, "parameters": copied}]
    assert (target.sample.claim, CLAIM) == ({"storageClassName": "own-copies"}, {"storageClassName": "fast"})


def test_a_hand_written_volume_names_the_copy():
    target = target_with(persistentVolume={"csi": {"nodeStageSecretRef": {"namespace": "chart", "name": "keys"}}})
    assert len(use_copies(target)) == 1
    assert target.sample.persistent_volume == {"csi": {"nodeStageSecretRef": {"namespace": "own", "name": "copy-1"}}}


def test_the_set_ups_own_secret_is_not_copied():
    target = target_with(naming("provisioner", "chart", "keys"), setup=[SECRET])
    assert (use_copies(target), target.applied) == ([], [])
