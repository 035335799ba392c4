"""Any command, run against a throwaway environment."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from driverlab.components import fitting, preflight, swapping
from driverlab.components.deployer import Deployer, require_room
from driverlab.components.furnishing import create_environment, listed_in
from driverlab.components.images import Images
from driverlab.components.model import ImageSource
from driverlab.errors import DriverlabError, UsageError
from driverlab.interrupts import ENDING
from driverlab.progress import say
from driverlab.providers.environments import Environment
from driverlab.redaction import Redactor
from driverlab.reports import clusterstate, folder
from driverlab.reports.results import Result, Results
from driverlab.runner.options import Options
from driverlab.toolchain import conda

FORWARDED = (*ENDING, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)
FROM_THE_KEYBOARD = (signal.SIGINT, signal.SIGQUIT)


def wrap(argv: Sequence[str], options: Options, deployed: Sequence[str]) -> int:
    """Return the command's exit status, as a shell gives it."""
    options.validate()
    catalogue, spec, report = options.catalogue(), options.spec(), Path(options.report_dir)
    if not (shutil.which(argv[0]) or argv[0] in ("kubectl", "helm")):
        raise UsageError(f"Cannot run {argv[0]}: there is no such program.")
    wanted = [catalogue.find(name) for name in deployed]
    catalogue.require_used([*wanted, *(catalogue.find(each.name, each.settings) for each in spec.components)])
    components = list({each.name: each for found in wanted for each in catalogue.with_required(found)}.values())
    # The command's own pods may use an image that no component does.
    sources = {old: _source(old, new) for old, new in catalogue.renames.items() if "*" not in old}
    patterns = {old: new for old, new in catalogue.renames.items() if old not in sources}
    preflight.require_sound(
        [replace(each, renames=patterns) for each in components], spec.k8s, spec.helm, proxied=False
    )
    spec = fitting.required_spec(spec, [*listed_in(spec, catalogue), *components])
    folder.prepare(report)
    redactor, began = Redactor(), time.monotonic()
    redactor.learn_setting("", dict(os.environ))
    with ExitStack() as ending:
        environment = create_environment(spec, None, catalogue, components)
        ending.callback(environment.destroy)
        result = Result(id=f"run/{Path(argv[0]).name}", verdict="error")
        try:
            require_room(components, environment.cluster())
            for component in components:
                for value in component.secret_values():
                    redactor.learn(value)
                Deployer(component, environment.cluster()).run()
            for cluster in environment.clusters.values():
                Images(cluster).resolve("busybox")
                Images(cluster).add({old: source for old, source in sources.items() if source})
            status = _run(argv, _variables(environment))
            result.verdict, result.reason = ("failed", f"Exit status {status}.") if status else ("passed", None)
            return status
        except DriverlabError as error:
            result.reason = str(error)
            raise
        finally:
            if result.reason:
                _gather(environment, report, result, redactor)
            result.title, result.seconds = redactor.text(shlex.join(argv)), round(time.monotonic() - began, 1)
            folder.write(report, Results(scenarios=[result], seconds=result.seconds))
            if result.reason and options.keep:
                environment.keep()
                ending.pop_all()
                say(f"The environment is left standing.\n{environment.directions()}")


def _source(old: str, new: str) -> ImageSource | None:
    return swapping.source_at(Path(new), old, swapping.Use()) if swapping.is_path(new) else ImageSource(base=new)


def _variables(environment: Environment) -> dict[str, str]:
    tools = [conda.kubectl(environment.spec.k8s).parent, conda.helm(environment.spec.helm).parent]
    return {
        # HELM_KUBECONTEXT and its kin would steer Helm to another cluster.
        **{key: value for key, value in os.environ.items() if not key.startswith("HELM_KUBE")},
        "KUBECONFIG": str(environment.kubeconfig),
        "PATH": os.pathsep.join([*map(str, tools), *os.get_exec_path()]),
    }


def _run(argv: Sequence[str], variables: dict[str, str]) -> int:
    with subprocess.Popen(argv, env=variables) as process:

        def forward(number: int, _: object) -> None:
            # A terminal sends these to the command too, and many suites take a second one for "stop at once".
            if not (number in FROM_THE_KEYBOARD and _has_the_terminal()):
                process.send_signal(number)

        before = {number: signal.signal(number, forward) for number in FORWARDED}
        try:
            status = process.wait()
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)
    return status if status >= 0 else 128 - status


def _has_the_terminal() -> bool:
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _gather(environment: Environment, report: Path, result: Result, redactor: Redactor) -> None:
    result.folder = folder.subfolder(result.id, 1)
    for cluster in environment.clusters.values():
        own = f"{result.folder}/{cluster.name}" if len(environment.clusters) > 1 else result.folder
        folder.save_evidence(report, own, clusterstate.files(cluster, redactor))
    say(f"Evidence: {report / result.folder}")
