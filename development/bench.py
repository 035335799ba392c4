"""Benchmarks. What is compared is measured in one run, turn by turn, and given as a ratio."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path
from unittest import mock

from development import browser, releases
from development.timing import Trial, compare, seconds_of, timed
from driverlab.components.images import Images
from driverlab.errors import UsageError, suggestion
from driverlab.kube import condition
from driverlab.providers import environments, readiness
from driverlab.providers.local.provider import LocalProvider
from driverlab.providers.local.vm import guest, qemu
from driverlab.providers.spec import EnvironmentSpec
from driverlab.reports import html
from driverlab.reports.results import Results
from driverlab.scenario.checks import observations
from driverlab.scenario.history import History

ROOT = Path(__file__).resolve().parent.parent
EXPLORE_MINUTES = 2


def up_to_a_ready_pod(**spec: object) -> float:
    began = time.monotonic()
    environment = environments.create(EnvironmentSpec.model_validate({"provider": "local", **spec}))
    try:
        cluster, container = environment.cluster(), {"name": "c", "image": "busybox", "command": ["sleep", "600"]}
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "p", "namespace": "default"},
            "spec": {"containers": [container]},
        }
        cluster.apply(Images(cluster).rewritten(pod))
        readiness.until(cluster, "a pod", lambda: condition(cluster.api.current(pod) or {}, "Ready"))
        return time.monotonic() - began
    finally:
        environment.destroy()


class BareProvider(LocalProvider):
    """Stops at a ready API server."""

    def create(self) -> None:
        self._start_supervisor([cluster := self.cluster("main")])
        cluster.start("etcd", "kube-apiserver")
        readiness.api_server(cluster)


def bare_api_server() -> float:
    began = time.monotonic()
    with mock.patch.object(environments, "provider_class", lambda _: BareProvider):
        environment = environments.create(EnvironmentSpec(provider="local"))
    seconds = time.monotonic() - began
    environment.destroy()
    return seconds


def up(rounds: int) -> None:
    compare(
        "Bring-up, in seconds",
        rounds,
        {"a bare etcd and API server": bare_api_server, "2 nodes and a Ready pod": up_to_a_ready_pod},
    )


def vm(rounds: int) -> None:
    if missing := qemu.obstacle():
        print(f"\nVirtual machines are not measured: {missing}.")
        return
    qemu.tools()
    guest.image(LocalProvider.settle(EnvironmentSpec()).kubernetes, [])
    peaks: list[int] = []

    def ready_node(machine: str) -> float:
        began = time.monotonic()
        environment = environments.create(EnvironmentSpec.model_validate({"machine": machine, "nodes": 1}))
        seconds = time.monotonic() - began
        environment.destroy()
        # Of the largest process that has ended, which is the guest.
        peaks.append(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
        return seconds

    title = f"To a Ready node, {'by emulation' if qemu.is_emulated() else 'with KVM'}, in seconds"
    compare(title, rounds, {machine: partial(ready_node, machine) for machine in ("container", "vm")})
    print(f"  A guest's peak memory: {max(peaks) / 1024:.0f} MiB")


def kind(rounds: int) -> None:
    if not os.environ.get("DRIVERLAB_BENCH_ENGINE"):
        again = [sys.executable, str(ROOT / "tasks.py"), "bench", "--only=kind", f"--rounds={rounds}"]
        subprocess.run(
            [sys.executable, "-m", "tests.kind", "--", "env", "DRIVERLAB_BENCH_ENGINE=1", *again], cwd=ROOT, check=True
        )
        return
    on_kind = partial(up_to_a_ready_pod, provider="kind", node_image=os.environ.get("NODE_IMAGE"))
    compare("To a Ready pod with 2 nodes, in seconds", rounds, {"local": up_to_a_ready_pod, "kind": on_kind})


def commands(rounds: int) -> None:
    repro = ("repro", "share/removal", "--name=bench")
    timed(*repro)
    try:
        trials: dict[str, Trial] = {"--help": partial(timed, "--help"), "scenarios": partial(timed, "scenarios")}
        compare("Commands, in seconds", rounds, {**trials, "repro, on a standing environment": partial(timed, *repro)})
    finally:
        timed("down", "--name=bench")


def cluster(_: int) -> None:
    print(f"\nIn a cluster, in seconds (load {os.getloadavg()[0]:.1f} at the start)", flush=True)
    path = ROOT / "development/benchmarks"
    subprocess.run([sys.executable, "-m", "driverlab", "e2e", f"--path={path}", "--workers=1"], cwd=ROOT, check=True)


def history(count: int, *, memory: bool) -> float:
    if memory:
        tracemalloc.start()
    began, recorded = time.monotonic(), History()
    for number in range(count):
        recorded.record("object", f"pod/{number % 100}", "modified", changes=[("status.phase", "Pending", "Running")])
    recorded.export()
    observations.judge_always(
        [observations.Observation(number, number) for number in range(count)], lambda value: value >= 0
    )
    seconds, peak = time.monotonic() - began, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20 if memory else seconds


def growth(rounds: int) -> None:
    sizes: dict[str, Trial] = {f"nodes: {n}": partial(up_to_a_ready_pod, nodes=n) for n in (1, 10)}
    compare("Nodes to a Ready pod, in seconds", rounds, sizes)
    for unit in ("seconds", "MiB"):
        trials: dict[str, Trial] = {
            f"{n:,} events": partial(history, n, memory=unit == "MiB") for n in (10_000, 100_000)
        }
        compare(f"A history recorded, judged and exported, in {unit}", rounds if unit == "seconds" else 1, trials)


def report(rounds: int) -> None:
    if not shutil.which(browser.BROWSER):
        print(f"\nOpening a report is not measured: {browser.BROWSER} is not on PATH.")
        return
    with tempfile.TemporaryDirectory() as name:
        timed("e2e", "--select=installer/uninstall-race", f"--report-dir={name}")
        (real,) = Results.model_validate_json(Path(name, "results.json").read_bytes()).scenarios
        trials: dict[str, Trial] = {}
        for count in (1, 100):
            # The timelines of failures are drawn at once.
            changes = [{"id": f"copy/{n}", "verdict": "passed" if n % 10 else "failed"} for n in range(count)]
            page = Path(name, f"{count}.html")
            page.write_bytes(html.render(Results(scenarios=[real.model_copy(update=c) for c in changes]), Path(name)))
            trials[f"scenarios: {count}"] = partial(seconds_of, partial(browser.rendered, page))
        compare("Starting Chromium and opening a report, in seconds", rounds, trials)


def suite(_: int) -> None:
    def run(*flags: str) -> float:
        return _results_of("e2e", *flags).seconds

    compare(
        "All scenarios, in seconds", 1, {"with the default workers": run, "one by one": partial(run, "--workers=1")}
    )


def check(_: int) -> None:
    def run(root: Path) -> float:
        return float(releases.results_of(root, "check", "fixtures/specimen", "--select=contract/*:folder")["seconds"])

    compare("`check` on one volume type, in seconds", 1, releases.side_by_side(run))


def explore(_: int) -> None:
    def run(root: Path) -> float:
        flags = ("--select=folder", f"--minutes={EXPLORE_MINUTES}", "--seed=1")
        results = releases.results_of(root, "explore", "fixtures/specimen", *flags)
        (covered,) = results["scenarios"]
        # A search that has run out of points has no more to count.
        has_all = covered.get("points") and covered["counts"]["points"] == len(covered["points"])
        return float(covered["counts"]["points"] * 60 / (covered if has_all else results)["seconds"])

    compare("`explore`, in points a minute", 1, releases.side_by_side(run))


def _results_of(*command: str) -> Results:
    with tempfile.TemporaryDirectory() as folder:
        timed(*command, f"--report-dir={folder}")
        return Results.model_validate_json(Path(folder, "results.json").read_bytes())


def main(only: list[str] | None, rounds: int) -> None:
    every = (up, vm, kind, commands, cluster, growth, report, suite, check, explore)
    sections = {section.__name__: section for section in every}
    for name in set(only or ()) - sections.keys():
        raise UsageError(f"There is no benchmark {name}.", suggestion(name, list(sections)))
    for name in only or sections:
        sections[name](rounds)
