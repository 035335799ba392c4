"""Real Helm, from a scenario."""

import argparse
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driverlab.components import charts, commands, rendering
from driverlab.errors import ComponentFailure
from driverlab.files import tail, write_atomically
from driverlab.kube import Object, Output, namespace_of
from driverlab.providers.ownership import NotOurs
from driverlab.reports import clusterstate
from driverlab.scenario.checks.probes import Probe, sampled
from driverlab.scenario.cluster.handles import CommandFailed
from driverlab.scenario.history import MANIFEST
from driverlab.scenario.scope import Scope
from driverlab.toolchain import store
from driverlab.waiting import scaled
from driverlab.yamlfiles import dump

LONGEST = 600
ONLY_FOR_UPGRADE = (
    "-i",
    "--install",
    "--reuse-values",
    "--reset-values",
    "--reset-then-reuse-values",
    "--cleanup-on-fail",
)


class HelmRun:
    """A Helm command under way. It is ended with its scenario."""

    def __init__(self, place: Scope, arguments: Sequence[str], values: Object | None = None) -> None:
        self.name = f"helm {arguments[0]}"
        self._place, undo = place, place.context.undo
        argv = ["helm", *arguments]
        if not any(word.partition("=")[0] in ("-n", "--namespace") for word in arguments):
            argv.append(f"--namespace={place.namespace}")
        redactor = place.history.redactor
        redactor.learn_setting("", values)
        for word in arguments:
            key, _, value = re.sub(r"^--set[\w-]*=", "", word).partition("=")
            redactor.learn_setting(key, value or None)
        shown = [*argv, "--values", MANIFEST] if values else argv
        self._entry = place.history.action(self.name, shown, [values] if values else [])
        if values:
            path = place.cluster.folder / "tools" / f"values-{store.fingerprint(values)}.yaml"
            argv = [*argv, f"--values={write_atomically(path, dump(values))}"]
        environment = commands.variables(place.cluster, place.context.helm)
        if place.cluster.is_borrowed and arguments[0] in ("install", "upgrade"):
            place.cluster.require_own(_footprint(argv[2:], environment, place.context.folder))
        self._access = undo.enter_context(place.cluster.access())
        self._streams = [undo.enter_context(tempfile.TemporaryFile()) for _ in range(2)]  # noqa: SIM115
        self._process = subprocess.Popen(
            argv,
            env={**environment, "KUBECONFIG": str(self._access.kubeconfig)},
            cwd=place.context.folder,
            stdin=subprocess.DEVNULL,
            stdout=self._streams[0],
            stderr=self._streams[1],
        )
        undo.callback(self.stop)

    def status(self) -> Probe[int | None]:
        """Probe its exit status, which is None while it runs."""
        return sampled(f"the exit status of {self.name}", self._poll, every=0.02)

    def wait(self, *, check: bool = True) -> Output:
        """Wait for it to end. Unless check is off, the scenario fails if Helm does."""
        try:
            self._process.wait(scaled(LONGEST))
        except subprocess.TimeoutExpired:
            raise CommandFailed(f"{self.name} did not end within {scaled(LONGEST):g} s") from None
        self._poll()
        if self._access.refused:
            raise NotOurs(*self._access.refused)
        if check and self._output.status:
            raise CommandFailed(f"{self.name} exited with {self._output.status}: {tail(self._output.complaint)}")
        return self._output

    def _poll(self) -> int | None:
        status = self._process.poll()
        if status is not None and self._entry.end is None:
            for stream in self._streams:
                stream.seek(0)
            self._output = Output(status, *(stream.read() for stream in self._streams))
            self._entry.end = self._place.history.now()
            self._entry.data = {"status": status, "complaint": self._output.stderr.decode(errors="replace")}
            # A chart may have put any value into a Secret, which an uninstall will take away before the report.
            clusterstate.learn_secrets(self._place.api, self._place.history.redactor)
        return status

    def stop(self) -> None:
        """@private End it, if it still runs."""
        self._process.kill()
        self._process.wait()
        self._poll()


@dataclass(frozen=True)
class Release:
    """A component's chart, for a scenario that installs it itself, into the scenario's namespace."""

    place: Scope
    name: str
    chart: str
    values_files: Sequence[str]
    values: Object

    def install(self, values: Object | None = None) -> None:
        """Install it, with these values over the component's. It is cleared away when the scenario ends."""
        self.place.context.undo.callback(self._clear, values)
        self._with_chart("install", values).wait()

    def upgrade(self, values: Object | None = None) -> None:
        """Upgrade it, with these values over the component's."""
        self._with_chart("upgrade", values).wait()

    def uninstall(self, *flags: str) -> HelmRun:
        """Start to uninstall. `wait` for it, or follow its `status`."""
        return HelmRun(self.place, ["uninstall", self.name, *flags])

    def template(self, values: Object | None = None) -> list[Object]:
        """Return the objects that it would install."""
        version = f"--kube-version={self.place.cluster.record.spec.k8s}.0"
        return rendering.parse(self._with_chart("template", values, version).wait().text, self.chart, chart=True)

    def _with_chart(self, verb: str, values: Object | None, *flags: str) -> HelmRun:
        files = [f"--values={file}" for file in self.values_files]
        return HelmRun(self.place, [verb, self.name, self.chart, *files, *flags], _merged(self.values, values or {}))

    def _clear(self, values: Object | None) -> None:
        """Deleting the namespace takes the rest; this is for what the chart keeps outside it."""
        for obj in (each for each in self.template(values) if "name" in each["metadata"]):
            outside = not self.place.api.resource(f"{obj['apiVersion']}/{obj['kind']}").namespaced
            if outside or obj["kind"] in ("DaemonSet", "Deployment", "StatefulSet") or charts.is_hook(obj):
                obj["metadata"]["namespace"] = namespace_of(obj) or self.place.namespace
                self.place.cluster.delete(obj)


def _footprint(arguments: list[str], environment: dict[str, str], directory: Path) -> list[Object]:
    """Return what an install or an upgrade would create or change. The cluster's guard meets whatever this misses."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument(*ONLY_FOR_UPGRADE, action="store_true")
    parser.add_argument("--history-max")
    parser.add_argument("--skip-crds", action="store_true")
    parser.add_argument("-n", "--namespace")
    known, rest = parser.parse_known_args(arguments)
    rest.append(f"--namespace={known.namespace}")
    for lookups in (True, False):
        with suppress(ComponentFailure):
            objects = charts.footprint(rest, environment, directory, lookups=lookups)
            wanted = [obj for obj in objects if not (known.skip_crds and obj["kind"] == "CustomResourceDefinition")]
            return charts.placed(wanted, known.namespace)
    # The command itself says what is wrong with the chart.
    return []


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: _merged(base.get(key), value) for key, value in changes.items()}}
