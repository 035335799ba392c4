import pydantic
import pytest

from driverlab.providers.spec import EnvironmentSpec


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"disk": "20"}, "such as 512Mi or 20Gi"),
        ({"disk": "1Mi"}, "from 64Mi"),
        ({"nodes": [{"spareDisks": ["lots"]}]}, "is not a size"),
        ({"kubeletRoot": "var/lib/kubelet"}, "not a plain absolute path"),
        ({"kubeletRoot": "/var/../../kubelet"}, "not a plain absolute path"),
        ({"kubeletRoot": "/run/kubelet"}, "not on a node's disk"),
        ({"hub": "kcp", "plainHub": True}, "plainHub needs"),
    ],
)
def test_what_no_node_could_be_is_refused(fields, cause):
    with pytest.raises(pydantic.ValidationError, match=cause):
        EnvironmentSpec.model_validate(fields)


def test_a_nodes_own_disks_stand_in_for_the_environments():
    spec = EnvironmentSpec(disk="1Gi", spare_disks=["64Mi"], nodes=[{}, {"disk": "0.5Gi", "spareDisks": []}])
    found = [(spec.disk_of(node), spec.spare_disks_of(node)) for node in spec.nodes]
    assert found == [(1 << 30, [64 << 20]), (1 << 29, [])]


@pytest.mark.parametrize("fields", [{"provider": "kcp", "workloads": "kind"}, {"hub": "kcp", "provider": "kind"}])
def test_kcp_is_a_hub_in_either_spelling(fields):
    spec = EnvironmentSpec.model_validate(fields)
    assert (spec.has_kcp, spec.cluster_provider) == (True, "kind")
