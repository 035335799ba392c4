"""Remote sources, each on a server of our own on loopback."""

import subprocess
from pathlib import Path

import pytest

from driverlab.components import charts, chartsources, commands, rendering
from driverlab.components.model import Helm
from driverlab.kube import name_of
from driverlab.toolchain import conda
from driverlab.toolchain.downloading import Unavailable
from tests.components.conftest import config_map, write_chart

K8S = next(iter(conda.KUBERNETES))


def helm(*arguments):
    commands.run(["helm", *map(str, arguments)], commands.offline_variables())


@pytest.fixture
def rendered(tmp_path):
    def rendered(**step):
        argv = charts.arguments(Helm.model_validate({"release": "r", **step}), {}, tmp_path)
        return sorted(map(name_of, charts.template(argv, K8S, commands.offline_variables())))

    return rendered


@pytest.fixture
def repository(web, tmp_path, monkeypatch):
    """Holds the chart `part`, in two versions. Gives its URL."""
    monkeypatch.setenv("HELM_CACHE_HOME", str(tmp_path / "helm"))
    chartsources._pulled.cache_clear()
    part = write_chart(tmp_path / "part", config_map("part-{{ .Chart.Version }}"))
    for version in ("1.1.0", "1.10.0"):
        helm("package", part, f"--version={version}", f"--destination={web[0]}")
    helm("repo", "index", web[0])
    return web[1]


def test_a_chart_comes_from_a_repository_or_an_archives_address(repository, rendered):
    assert rendered(repo=repository, chart="part") == ["part-1.10.0"]
    assert rendered(repo=repository, chart="part", version="~1.1") == ["part-1.1.0"]
    assert rendered(chart=f"{repository}/part-1.1.0.tgz") == ["part-1.1.0"]
    with pytest.raises(Unavailable, match="nosuch"):
        rendered(repo=repository, chart="nosuch")


def test_a_chart_comes_from_a_registry(repository, web, registry, rendered):
    helm("push", web[0] / "part-1.1.0.tgz", f"oci://{registry}/charts", "--plain-http")
    assert rendered(chart=f"oci://{registry}/charts/part", version="1.1.0") == ["part-1.1.0"]


def test_dependencies_are_fetched_into_a_copy_as_the_lock_has_them(repository, rendered, tmp_path):
    write_chart(tmp_path / "beside", config_map("beside"))
    needed = [
        {"name": "part", "version": "1.x", "repository": repository},
        {"name": "beside", "version": "1.0.0", "repository": "file://../beside"},
    ]
    chart = write_chart(tmp_path / "whole", config_map("whole"), dependencies=needed)
    (chart / "Chart.lock").write_text("dependencies: [{name: part, version: 1.1.0}]")
    assert rendered(chart=chart) == ["beside", "part-1.1.0", "whole"]
    assert not (chart / "charts").exists()


def test_a_kustomization_may_have_remote_bases(web, tmp_path):
    (web[0] / "plain.yaml").write_text(config_map("served"))
    (base := tmp_path / "base.git").mkdir()
    (base / "map.yaml").write_text(config_map("cloned"))
    (base / "kustomization.yaml").write_text("resources: [map.yaml]")
    for arguments in (["init", "-qb", "main"], ["add", "."], ["commit", "-qm", "x"]):
        subprocess.run(["git", "-c", "user.name=x", "-c", "user.email=x@a.invalid", *arguments], cwd=base, check=True)
    (own := tmp_path / "own").mkdir()
    (own / "kustomization.yaml").write_text(f"resources: ['file://{base}?ref=main', '{web[1]}/plain.yaml']")
    assert sorted(map(name_of, rendering.kustomized(own, conda.kubectl(K8S)))) == ["cloned", "served"]


def test_a_dependency_that_is_switched_off_is_not_fetched(repository, rendered, web, tmp_path):
    needed = [{"name": "part", "version": "~1.1.x", "repository": repository, "condition": "part.enabled"}]
    chart = write_chart(tmp_path / "whole", config_map("whole"), dependencies=needed)
    (chart / "values.yaml").write_text("part: {enabled: false}")
    assert rendered(chart=chart, set=["part.enabled=true"]) == ["part-1.1.0", "whole"]
    chartsources._pulled.cache_clear()
    (web[0] / "index.yaml").unlink()
    assert rendered(chart=chart) == ["whole"]


@pytest.mark.parametrize(("version", "on"), [("1.1.0", "first"), ("1.1.0", "second"), ("1.10.0", "second")])
def test_an_alias_that_is_switched_off_does_not_displace_another(repository, rendered, tmp_path, version, on):
    needed = [
        {"name": "part", "alias": alias, "version": each, "repository": repository, "condition": f"{alias}.enabled"}
        for alias, each in (("first", "1.1.0"), ("second", version))
    ]
    chart = write_chart(tmp_path / "whole", config_map("whole"), dependencies=needed)
    (chart / "values.yaml").write_text("{first: {enabled: false}, second: {enabled: false}}")
    assert rendered(chart=chart, set=[f"{on}.enabled=true"]) == [f"part-{version}", "whole"]


def test_a_report_in_the_charts_folder_is_not_part_of_it(rendered, tmp_path):
    chart = write_chart(tmp_path / "whole", config_map("files-{{ len .Files }}"))
    (chart / "driverlab-report").mkdir()
    (chart / "driverlab-report/report.html").write_text("large")
    assert rendered(chart=chart) == ["files-0"]


def test_two_variants_of_a_release_keep_their_own_values(tmp_path):
    write_chart(tmp_path / "chart", "")
    step = Helm(chart=tmp_path / "chart", release="r")
    files = [charts.arguments(step, {"version": number}, tmp_path)[-1].partition("=")[2] for number in (1, 2)]
    assert [Path(file).read_text() for file in files] == ["version: 1\n", "version: 2\n"]
