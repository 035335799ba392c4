import pytest

from driverlab.providers import planning, resources
from driverlab.providers.kind.provider import KindProvider
from driverlab.providers.local.provider import LocalProvider
from driverlab.providers.protocol import Finding
from driverlab.providers.resources import GIB, Resources
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import kcp

BORROWED = EnvironmentSpec(provider="existing", kubeconfig=__file__)
NOTHING = {"clusters": [], "nodes": 1, "hub": False, "kcp": False}


@pytest.mark.parametrize(
    ("machine", "nodes", "expected"),
    [
        (Resources(2, 24 * GIB, 1024), 2, 3),
        (Resources(16, 64 * GIB, 1024), 2, 6),
        (Resources(16, 7 * GIB, 1024), 2, 2),
        (Resources(16, 64 * GIB, 110), 2, 3),
        (Resources(16, 64 * GIB, 110), 8, 1),
    ],
)
def test_the_scarcest_resource_limits_the_environments(machine, nodes, expected):
    assert machine.environments(EnvironmentSpec(nodes=nodes)) == expected


@pytest.mark.parametrize(("free", "lack", "fatal"), [(1000, False, False), (100, True, False), (10, True, True)])
def test_few_inotify_instances_are_a_lack_and_too_few_are_fatal(free, lack, fatal):
    (found,) = [each for each in Resources(8, 16 * GIB, free).findings() if each.subject == "inotify"]
    assert ("max_user_instances" in found.remedy, found.fatal) == (lack, fatal)


def test_environments_are_counted_for_the_provider_that_would_make_them(monkeypatch):
    monkeypatch.setattr(resources, "measure", lambda: Resources(8, 32 * GIB, 1024))
    monkeypatch.setattr(LocalProvider, "examine", list)
    monkeypatch.setattr(KindProvider, "examine", list)
    assert planning.most_environments(EnvironmentSpec()) == 6
    monkeypatch.setattr(LocalProvider, "examine", lambda: [Finding("namespaces", "refused", "mend", fatal=True)])
    assert planning.most_environments(EnvironmentSpec()) == 1


def test_a_spec_grows_only_by_what_it_lacks():
    assert planning.grown(EnvironmentSpec(), **NOTHING) == EnvironmentSpec()
    pair = {**NOTHING, "clusters": ["east", "west"]}
    assert len(planning.grown(EnvironmentSpec(), **pair).nodes) == 1
    assert len(planning.grown(EnvironmentSpec(nodes=3), **pair).nodes) == 3


@pytest.mark.parametrize(("lack", "hub"), [(None, "kcp"), ("no download", "hub")])
def test_a_hub_is_kcp_where_that_is_to_be_had(monkeypatch, lack, hub):
    monkeypatch.setattr(kcp, "lack", lambda _: lack)
    assert planning.server_names(planning.grown(EnvironmentSpec(), **{**NOTHING, "hub": True})) == ["main", hub]


def test_what_cannot_grow_says_why(monkeypatch):
    monkeypatch.setattr(kcp, "lack", lambda _: "no download")
    with pytest.raises(planning.CannotGrow, match="it needs kcp: no download"):
        planning.grown(EnvironmentSpec(), **{**NOTHING, "kcp": True})
    with pytest.raises(planning.CannotGrow, match="use --provider local or kind"):
        planning.grown(BORROWED, **{**NOTHING, "hub": True})
    assert planning.is_borrowed(BORROWED)
    assert not planning.is_borrowed(EnvironmentSpec())
