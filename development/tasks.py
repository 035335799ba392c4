"""Tasks for working on driverlab itself."""

import subprocess
import sys
from pathlib import Path

from driverlab.flags import whole_number
from driverlab.tasks.defining import task

ROOT = Path(__file__).resolve().parent.parent
SOUND_DRIVERS = ("share-driver", "disk-driver", "fixtures/specimen")
HEADLINE = "share/removal,share/permission-revocation,installer/uninstall-race"
SOUND_OTHERS = ("ready-webhook", "plugin-installer")


def call(*argv: str) -> None:
    if status := subprocess.call([sys.executable, "-m", *argv], cwd=ROOT):
        sys.exit(status)


@task()
def lint() -> None:
    """Run ruff, strict mypy and import-linter."""
    call("ruff", "check", ".")
    call("ruff", "format", "--check", ".")
    call("mypy")
    if status := subprocess.call([Path(sys.executable).with_name("lint-imports"), "--no-cache"], cwd=ROOT):
        sys.exit(status)


@task()
def test(quick: bool = False, rest: bool = False, full: bool = False) -> None:
    """Run the tests that need no cluster, three scenarios, and a short `check` and `explore`.

    --quick: only what needs no cluster. --rest: the other tests and scenarios. --full: both, all of `check`, and
    a scenario on virtual machines.
    """
    short = "not cluster" if quick else "headline or not cluster"
    chosen = "" if full else "cluster and not headline and not vm" if rest else short
    call("pytest", "-q", "--numprocesses=2", "--dist=loadfile", "-m", chosen)
    if not quick:
        call("driverlab", "e2e", *([] if rest or full else [f"--select={HEADLINE}"]))
    if full:
        call("driverlab", "e2e", "--machine=vm", "--select=share/removal", "--strict")
    for component in SOUND_DRIVERS if full else ():
        call("driverlab", "check", component, f"--upgrade-from={component}")
    for component in SOUND_OTHERS if full else ():
        call("driverlab", "check", component)


@task()
def mutants(select: str | None = None, defect: str | None = None, full: bool = False, records: bool = False) -> None:
    """Plant each defect, and show which scenarios catch it.

    --defect takes globs; --full tries every scenario; --records stores the records for the rules' tests.
    """
    from development import mutants

    status = mutants.main(select, defect, full=full)
    if records:
        mutants.store_records()
    sys.exit(status)


@task()
def generate() -> None:
    """Write the generated files again, and pin any new conda-forge package."""
    from development import generating
    from driverlab.toolchain import conda

    protocols = [str(path.relative_to(ROOT)) for path in ROOT.glob("driverlab/csi/*.proto")]
    call("grpc_tools.protoc", "-I.", "--python_out=.", "--pyi_out=.", *protocols)
    conda.relock()
    for path, text in generating.contents().items():
        path.write_text(text)


@task()
def test_kind(select: str | None = None) -> None:
    """Run the scenarios on real kind: with this machine's Docker engine, or else a private one."""
    call("tests.kind", *([f"--select={select}"] if select else []))


@task()
def bench(only: str | None = None, rounds: str = "3") -> None:
    """Measure side by side. --only: up, vm, kind, commands, cluster, growth, report, suite, check, explore."""
    from development import bench

    bench.main(only.split(",") if only else None, whole_number("--rounds", rounds))


TASKS = [lint, bench, test, test_kind, mutants, generate]
