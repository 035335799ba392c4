import codecs
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.components import rendering
from driverlab.components.model import ComponentFile
from driverlab.errors import UsageError
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda
from driverlab.yamlfiles import documents, dump, read_model, substitute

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
        ("format: 1\nk8s: 2.30\n", r"file.yaml:2: k8s: '2\.30' is neither a version of Kubernetes"),
        ("nodes:\n  - {}\n  - lables: {}\n", r":3: nodes\[1\].lables: unknown key. Did you mean labels\?"),
        ("nodes: 0\n", ":1: nodes: give a number of nodes from 1"),
        ("nodes: 1\nnodes: 2\n", ":2: nodes: this key is given twice"),
        ("nodes:\n\t- {}\n", ":2: broken YAML"),
        ("format: 1\nnodes:\xa02\nk8s: 1.33\n", "no-break space"),
        ("```yaml\nnodes: 2\n```\n", "Markdown fence"),
        ("nodes: [\n", ":2: broken YAML"),
        ("- a\n", "must be a mapping"),
        ("", "holds 0 YAML documents"),
        (b"k8s: caf\xe9\n", ":1: this is not UTF-8"),
        ("a: &a [*a]\n", "contains itself"),
        ("[" * 5000, "nests deeper"),
        ("#" * (9 << 20), "larger than the limit of 8 MiB"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "limit of 100,000 values",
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
    assert documents(dump(data).replace("\n", newline), "x")[0][0] == data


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


LOOKALIKES = "012345678901 08 1234e56 1e3 0o644 0755 0x1F 0b11 1_000 +1 .5 1. 1.30 12:30 8080:22 y N on Off no True"
SCALARS = [*LOOKALIKES.split(), "2024-01-02", "1e999", "0x", "_1", "=", "nO", "1.2.3", "-0o7", "~"]


def through_kubectl(text):
    argv = [conda.kubectl(EnvironmentSpec().k8s), "annotate", "--local", "--filename=-", "a=b", "--output=json"]
    head = "apiVersion: a.example/v1\nkind: A\nmetadata: {name: a}\n"
    return json.loads(subprocess.run(argv, input=(head + text).encode(), stdout=subprocess.PIPE, env={}).stdout)["spec"]


def test_scalars_and_keys_are_read_as_kubectl_reads_them():
    text = "spec:\n  9000: a\n  on: b\n  twice: 1\n  twice: 2\n  list:\n" + "".join(f"  - {s}\n" for s in SCALARS)
    assert documents(text, "f")[0][0]["spec"] == through_kubectl(text)


def test_kubectl_reads_each_string_as_it_was_dumped():
    strings = [*SCALARS, "", " a ", "a\n b\n", "é\x85\u2028😀", "<<", "null"]
    spec = {"list": strings, "keys": {each: 1 for each in strings if each != "<<"}}
    assert through_kubectl(dump({"spec": spec})) == spec


def test_json_keeps_its_strings():
    data = {"a": ["😀", "\\ud83d\\ude00", "a/b"], "n": 1e30}
    assert documents(json.dumps(data, indent="\t"), "f")[0][0] == data


def test_text_stays_as_written_and_helm_values_keep_their_types(read, tmp_path):
    words = LOOKALIKES.split()
    file = read(
        f"format: 1\nname: n\nsettings: &both {{mode: 0644, no: no}}\ninstall:\n- run: [{', '.join(words)}]\n"
        "- helm: {chart: ., release: y, values: {<<: *both}}\n",
        ComponentFile,
    )
    assert (file.name, file.settings, file.install[0].run) == ("n", {"mode": "0644", "no": "no"}, words)
    assert file.install[1].helm.values == {"mode": 0o644, "no": False}


def test_all_mistakes_are_told_at_once(read):
    with pytest.raises(UsageError) as refusal:
        read("format: 1\nname: X\nimage: {}\ninstall:\n- {manifests: [absent]}\n", ComponentFile)
    assert [line.split(":")[1] for line in str(refusal.value).splitlines()] == ["2", "3", "5"]


def test_without_a_source_unknown_variables_stay():
    assert substitute("${X} $${X} ${Y} $${Y}", {"X": "1"}) == "1 ${X} ${Y} $${Y}"


def test_importing_changes_nothing_in_pyyaml():
    tables = "repr([vars(each) for each in (*yaml.SafeDumper.__mro__, *yaml.SafeLoader.__mro__)])"
    program = f"import yaml; before = {tables}; import driverlab.yamlfiles; assert before == {tables}"
    subprocess.run([sys.executable, "-c", program], check=True)


def aliased(text):
    return f"a0: &a0 {text}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(5))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (aliased("x" * 200), "8 MiB"),
        ("---\n".join([aliased("x")] * 20), "1,000,000 values"),
        ("---\n".join([f"a: &a {'x' * 50_000}\nb: [{'*a,' * 100}]\n"] * 2), "8 MiB"),
        (f"a: &a {{? {'x' * 50_000} : 1}}\nb: [{'{<<: *a},' * 200}]\n", "8 MiB"),
    ],
    ids=["text", "documents", "text-in-documents", "merged-keys"],
)
def test_limits_count_what_all_documents_expand_to(text, limit):
    with pytest.raises(UsageError, match=rf"f:\d+: with its aliases expanded, this exceeds the limit of {limit}"):
        documents(text, "f")


def test_a_huge_file_of_our_own_is_refused_before_its_end_is_read(read):
    with pytest.raises(UsageError, match="limit of 100,000 values"):
        read("nodes:\n" + "- {labels: {a: b}}\n" * 100_000 + "broken: [")
