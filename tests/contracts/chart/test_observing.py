import pytest

from driverlab.components import hostpaths
from driverlab.contracts.chart import crashes, hosts, values
from driverlab.contracts.chart.values import Basis


def test_a_hosts_changes_are_listed_and_undone(machine, tmp_path):
    for name in ("edited", "removed", "kept"):
        (tmp_path / name).write_text("own")
    host = hosts.Host(machine, [str(tmp_path)], "/var/lib/kubelet")
    untouched = host.before
    host.furnish({})
    (tmp_path / "edited").write_text("new")
    (tmp_path / "removed").unlink()
    (tmp_path / "a directory").mkdir()
    (tmp_path / "a directory/link").symlink_to("nowhere")

    assert host.changes() == {
        f"{tmp_path}/a directory/link": "is new",
        f"{tmp_path}/edited": "has other content",
        f"{tmp_path}/removed": "is missing",
    }
    host.reset()
    assert host.files() == host.before.files
    assert (tmp_path / hosts.FOREIGN).exists()
    host.restore(untouched)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == dict.fromkeys(
        ("edited", "removed", "kept"), "own"
    )


@pytest.mark.parametrize(
    ("path", "mount", "expected"),
    [
        ("/etc/cni/net.d/", {}, ["/etc/cni/net.d"]),
        ("/etc/cni/net.d", {"readOnly": True}, []),
        ("/var/lib/kubelet/plugins/a", {}, []),
        ("/var/lib/kubelet/seccomp", {}, ["/var/lib/kubelet/seccomp"]),
        ("/runtime", {}, ["/runtime"]),
        ("/", {}, list(hostpaths.WHOLE_NODE)),
    ],
)
def test_where_a_pod_can_install(path, mount, expected):
    volumes = [{"name": "host", "hostPath": {"path": path}}]
    spec = {"containers": [{"volumeMounts": [{"name": "host", **mount}]}], "volumes": volumes}
    assert hostpaths.written_by({"kind": "Pod", "spec": spec}) == expected


def test_each_kind_of_write_is_a_point_once():
    done = ["mkdir /a", "mkdir /a/b", "open /a/b/c", "write /a/b/c", "write /a/b/c", "mkdir /d"]
    found = crashes.points([dict(zip(("verb", "subject"), each.split(), strict=True)) for each in done])
    assert [f"{step.verb} {step.of}" for step in found] == ["mkdir a/b", "open b/c", "write b/c", "mkdir d"]


def test_a_value_is_tried_by_what_is_known_of_it():
    documented = {
        "node": {"enabled": False, "affinity": {}, "resources": {"main": {"limits": {"cpu": "10m"}}}},
        "tolerations": "a template",
        "mode": "a",
    }
    found = {
        each.name: (each.basis, each.settings[0]) for each in values.trials(documented, documented, {"mode": ["b"]})
    }
    assert found == {
        "mode": (Basis.KNOWN, "b"),
        "node.enabled": (Basis.SWITCH, True),
        "node.affinity": (Basis.KNOWN, {"nodeAffinity": values.NODE_AFFINITY}),
        "node.resources.main.limits.cpu": (Basis.GUESS, "11m"),
        "tolerations": (Basis.GUESS, "a templatedriverlab"),
    }
    assert values.switches_above(documented, ("node", "affinity")) == {"node": {"enabled": True}}
    assert values.switches_above(documented, ("node", "enabled")) == {}


def test_null_leaves_the_type_open_unless_the_name_means_one_thing():
    documented = dict.fromkeys(("env", "copyLabels", "podFailurePolicy", "affinity"))
    known = [each.name for each in values.trials(documented, documented, {}) if each.basis == Basis.KNOWN]
    assert known == ["affinity"]


@pytest.mark.parametrize(
    ("template", "mentioned"),
    [
        ("{{ .Values.node.selector }}", True),
        ("{{ (.Values.node).selector }}", True),
        ("{{ toYaml .Values.node }}", True),
        ('{{ index .Values "node" "selector" }}', True),
        ("{{ .Values.node.Selector }} {{ .Values.node.selectors }}", False),
        ("{{ .Values.controller.selector }} {{ .Values.nodes }}", False),
        ('{{ include "chart.node.selector" . }} {{ include "chart.node" . }}', False),
        ("{{/* .Values.node.selector */}}", False),
        ('a: "{{ .Values.node.selector }}"', True),
    ],
)
def test_whether_a_template_reads_a_value(template, mentioned):
    assert values.is_mentioned(("node", "selector"), template) == mentioned
