import codecs

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from driverlab.components import rendering
from driverlab.components.model import ComponentFile
from driverlab.errors import UsageError
from driverlab.providers.spec import EnvironmentSpec
from driverlab.yamlfiles import documents, read_model, substitute

ENVIRONMENT = """\
format: 1
k8s: 1.33
nodes:
  - &big
    labels: {size: big, tier: 1.10, ssd: true}
  - <<: *big
    taints: [{key: dedicated}]
"""


@pytest.fixture
def read(tmp_path):
    def read(content, model=EnvironmentSpec):
        path = tmp_path / "file.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_model(path, model)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        ENVIRONMENT.encode(),
        ENVIRONMENT.replace("\n", "\r\n").encode(),
        codecs.BOM_UTF8 + ENVIRONMENT.encode(),
        ENVIRONMENT.encode("utf-16"),
        ENVIRONMENT.replace("format: 1", 'format: "1"').encode(),
        f"---\n{ENVIRONMENT}...\n".encode(),
        f"{ENVIRONMENT}---\n".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(read, saved):
    spec = read(saved)
    assert spec.k8s == "1.33"
    assert [node.labels for node in spec.nodes] == [{"size": "big", "tier": "1.10", "ssd": "true"}] * 2
    assert [len(node.taints) for node in spec.nodes] == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("format: 1\nk8s: 1.30\n", r"file.yaml:2: k8s: Kubernetes 1\.30 is not pinned. Choose from: 1.34, 1.33, 1.32"),
        ("nodes:\n  - {}\n  - lables: {}\n", r":3: nodes\[1\].lables: unknown key. Did you mean labels\?"),
        ("nodes: 0\n", ":1: nodes: give a number of nodes from 1"),
        ("nodes: 1\nnodes: 2\n", ":2: nodes: this key is given twice"),
        ("nodes:\n\t- {}\n", ":2: broken YAML"),
        ("nodes: [\n", ":2: broken YAML"),
        ("- a\n", "must be a mapping"),
        ("", "holds 0 YAML documents"),
        (b"k8s: caf\xe9\n", ":1: this is not UTF-8"),
        ("a: &a [*a]\n", "contains itself"),
        ("[" * 5000, "nests deeper"),
        ("#" * (9 << 20), "larger than the limit of 8 MiB"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "limit of 1,000,000",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_gets_its_line_and_key(read, content, message):
    with pytest.raises(UsageError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("install", "message"),
    [
        ("[{manifests: [absent/]}]", r"install\[0\].manifests\[0\].path: .*absent does not exist"),
        ("[{manifests: ['https://example.com/a.yaml']}]", "a URL needs its checksum"),
        ("[{namespace: a}]", "exactly one of manifests, kustomize, helm, run"),
    ],
)
def test_component_mistakes(read, install, message):
    with pytest.raises(UsageError, match=message):
        read(f"format: 1\nname: x\ninstall: {install}\n", ComponentFile)


TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
DATA = st.recursive(
    st.integers() | st.booleans() | TEXT, lambda x: st.lists(x) | st.dictionaries(TEXT, x), max_leaves=8
)


@given(DATA, st.sampled_from(["\n", "\r\n"]))
def test_whatever_yaml_writes_is_read_back(data, newline):
    assert documents(yaml.safe_dump(data).replace("\n", newline), "x")[0][0] == data


@given(st.text("ab:-[]{}&*!|>'\"#%@ \n\t0.1<?", max_size=25))
def test_any_text_is_read_or_refused_plainly(text):
    try:
        found = documents(text, "x")
    except UsageError as error:
        assert str(error).startswith("x")
    else:
        assert all(data is not None for data, _ in found)


def test_a_variable_stays_text():
    assert substitute({"a": "${X}-$${X}"}, {"X": "b: [c"}, "f") == {"a": "b: [c-${X}"}
    with pytest.raises(UsageError, match=r"uses \$\{Y\}"):
        substitute("${Y}", {}, "f")


def test_manifests_keep_dates_as_text_and_unpack_lists():
    text = "kind: List\nitems:\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {day: 2024-01-02}}"
    assert rendering.parse(text, "f")[0]["data"] == {"day": "2024-01-02"}
    with pytest.raises(UsageError, match="f:2: this is not a Kubernetes object"):
        rendering.parse("---\nkind: Pod\n", "f")
