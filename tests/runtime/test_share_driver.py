import io
import os
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.csi import messages
from driverlab.kube import Unreachable
from driverlab.scenario.cluster.tar_files import visible_and_orphaned
from runtime.common.serving import Refusal
from runtime.share_driver.following import Follower
from runtime.share_driver.ledger import Ledger, Volume
from runtime.share_driver.node import requested_volume
from runtime.share_driver.projection import project
from runtime.share_driver.shares import EXCLUDED_NAMESPACES, FOLDERS, Content, Source, UnusableShare, source_of

SOURCE = Source("Secret", "ns", "a")
VOLUME = Volume("/target", "share", "ns", "pod", "uid", "default", False)
FILES = st.dictionaries(st.sampled_from(["a", "b", ".c"]), st.text("xyz", max_size=3).map(str.encode))
SOURCES = st.builds(Source, st.sampled_from(list(FOLDERS)), st.just("ns"), st.sampled_from("ab"))


def visible(root):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(root, ".")
    return visible_and_orphaned(archive.getvalue())[0]


def expected(content):
    if not content:
        return {}
    folder = f"{FOLDERS[content.source.kind]}/ns:{content.source.name}"
    return {f"{folder}/{key}": value.decode() for key, value in content.files.items()}


class Killed(BaseException):
    pass


@given(st.lists(st.tuples(st.none() | st.tuples(SOURCES, FILES), st.integers(0, 8)), min_size=1, max_size=5))
def test_a_volume_converges_whatever_came_before_and_wherever_that_was_killed(history):
    rename = os.rename
    with tempfile.TemporaryDirectory() as folder:
        for version, (wanted, renames) in enumerate(history):
            content = wanted and Content(wanted[0], f"v{version}", wanted[1])
            budget = iter(range(renames))

            def mortal(*arguments, budget=budget, **options):
                if next(budget, None) is None:
                    raise Killed
                rename(*arguments, **options)

            try:
                with mock.patch("os.rename", mortal):
                    project(Path(folder), content)
            except Killed:
                assert not any("leads to no file" in text for text in visible(folder).values())
        project(Path(folder), content)
        assert visible(folder) == expected(content)
        stored = [path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink()]
        assert len(stored) == len(expected(content))


@pytest.mark.parametrize("planted", ["secrets", "secrets/ns:a", "secrets/ns:a/..staging"])
def test_a_link_that_a_pod_planted_is_not_followed(tmp_path, planted):
    volume, outside = tmp_path / "volume", tmp_path / "outside"
    (volume / planted).parent.mkdir(parents=True)
    outside.mkdir()
    (outside / "precious").touch()
    (volume / planted).symlink_to(outside)
    project(volume, Content(SOURCE, "v1", {"key": b"value"}))
    assert visible(volume) == {"secrets/ns:a/key": "value"}
    assert os.listdir(outside) == ["precious"]


def test_there_are_25_excluded_namespaces():
    assert len(set(EXCLUDED_NAMESPACES)) == 25
    assert {"openshift-sdn", "openshift-service-ca", "openshift-service-ca-operator"} < set(EXCLUDED_NAMESPACES)


@pytest.mark.parametrize(
    ("backing", "message"),
    [
        ({"kind": "Pod"}, "invalid backing resource kind Pod"),
        ({"name": " "}, "name needs to be set"),
        ({"name": "../x"}, "invalid backing resource name"),
        ({"namespace": "kube-system"}, "kube-system, which is excluded"),
    ],
)
def test_unusable_shares(backing, message):
    share = {"spec": {"backingResource": {"kind": "Secret", "namespace": "ns", "name": "a", **backing}}}
    with pytest.raises(UnusableShare, match=message):
        source_of("s", share, EXCLUDED_NAMESPACES)


@pytest.mark.parametrize(
    ("change", "context", "message"),
    [
        ({"volume_capability": None}, {}, "Volume capability missing in request"),
        ({"target_path": ""}, {}, "Target path missing in request"),
        ({}, {"csi.storage.k8s.io/pod.uid": ""}, "missing required set for pod"),
        ({}, {"csi.storage.k8s.io/ephemeral": "false"}, "Non-ephemeral"),
        ({"volume_capability": {"block": {}}}, {}, "mount access type"),
        ({}, {"share": " "}, "missing the volumeAttribute 'share'"),
    ],
)
def test_invalid_requests(change, context, message):
    pod = {f"csi.storage.k8s.io/{key}": "x" for key in ("pod.name", "pod.namespace", "pod.uid", "serviceAccount.name")}
    request = {"volume_id": "v", "target_path": "/t", "volume_capability": {"mount": {}}, **change}
    with pytest.raises(Refusal, match=message) as refused:
        requested_volume(messages.NodePublishVolumeRequest(**request, volume_context={**pod, "share": "s", **context}))
    assert refused.value.code.name == "INVALID_ARGUMENT"


def test_a_damaged_record_does_not_take_the_others_with_it(tmp_path):
    Ledger(tmp_path).save(VOLUME)
    (tmp_path / "torn.json").write_text('{"format": 1, "tar')
    assert Ledger(tmp_path).load() == [VOLUME]


def test_a_review_that_could_not_be_made_is_neither_a_revocation_nor_a_grant(monkeypatch):
    monkeypatch.setattr("runtime.share_driver.following.Watch", mock.Mock())
    lookups, volumes = mock.Mock(), mock.Mock(all=lambda: [VOLUME])
    lookups.content.return_value = Content(SOURCE, "v2", {"key": b"new"})
    lookups.allowed.side_effect = Unreachable("down")
    follower = Follower(lookups, volumes, 600)
    assert not follower.converge()
    volumes.update.assert_not_called()

    lookups.allowed.side_effect = [False]
    assert follower.converge()
    volumes.update.assert_called_once_with(VOLUME, None)
