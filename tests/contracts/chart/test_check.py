"""A short selection of the chart contract. `./inv test --full` runs all of it."""

import pytest

from tests.components.conftest import write_chart
from tests.conftest import results_in

pytestmark = pytest.mark.cluster


def test_a_sound_chart_passes(cli, tmp_path):
    cli("check", "plugin-installer", "--select=chart/values,chart/uninstall-overlap", "--nodes=1", "--strict")
    assert [(each["verdict"], each["warnings"]) for each in results_in(tmp_path).values()] == [("passed", [])] * 2


JOB = """
apiVersion: batch/v1
kind: Job
metadata: {name: toy}
spec:
  {{- with .Values.patience }}
  activeDeadlineSeconds: {{ . }}
  {{- end }}
  {{- if .Values.hurry }}
  backoffLimit: never
  {{- end }}
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: busybox}]
"""
SLOW_INSTALLER = """
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: slow}
spec:
  selector: {matchLabels: {app: slow}}
  template:
    metadata: {labels: {app: slow}}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: install
          image: busybox
          command: [sh, -c, "sleep 6; echo plugin >/host/plugin; exec sleep 9999"]
          volumeMounts: [{name: host, mountPath: /host}]
      volumes: [{name: host, hostPath: {path: /opt/slow, type: DirectoryOrCreate}}]
---
apiVersion: v1
kind: Pod
metadata: {name: slow-test, annotations: {helm.sh/hook: test}}
spec:
  restartPolicy: Never
  containers: [{name: test, image: example.invalid/absent}]
"""


def test_false_may_mean_unset_but_a_broken_switch_fails(cli, tmp_path):
    chart = write_chart(tmp_path / "toy", JOB)
    (chart / "values.yaml").write_text("{patience: false, hurry: false}")
    cli("check", "toy", "--select=chart/values", "--nodes=1", status=1)
    (result,) = results_in(tmp_path).values()
    assert [each["cause"] for each in result["failures"]] == ["The value hurry renders an invalid object."]


def test_a_slow_installer_is_waited_for_and_a_test_without_its_image_is_not_checked(cli, tmp_path):
    write_chart(tmp_path / "slow", SLOW_INSTALLER)
    output = cli("check", "slow", "--select=chart/lifecycle", "--nodes=1", status=1)
    (result,) = results_in(tmp_path).values()
    assert [each["rule_id"] for each in result["failures"]] == ["chart.host-clean"]
    assert "chart.own-tests: `helm test`, as the image" in output


DEFINITION = """
{{- $present := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "toys.example.com" }}
{{- if not (and .Values.onlyIfAbsent $present) }}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: toys.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Toy, plural: toys}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
{{- end }}
"""


@pytest.mark.parametrize(("guarded", "broken"), [("false", []), ("true", ["chart.keeps-data"])])
def test_a_definition_that_is_rendered_only_while_absent_is_lost(cli, tmp_path, guarded, broken):
    chart = write_chart(tmp_path / "toy", DEFINITION)
    (chart / "values.yaml").write_text(f"onlyIfAbsent: {guarded}")
    cli("check", chart, "--select=chart/lifecycle", "--nodes=1", status=len(broken))
    assert [each["rule_id"] for each in results_in(tmp_path)["lifecycle"]["failures"]] == broken
