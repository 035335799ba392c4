"""Installing and uninstalling a component's Helm release."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from driverlab.components import chartsources, commands, rendering
from driverlab.components.images import Images
from driverlab.components.model import Helm
from driverlab.errors import ComponentFailure, UsageError
from driverlab.files import write_atomically
from driverlab.kube import Object, namespace_of
from driverlab.yamlfiles import dump


def arguments(step: Helm, values: dict[str, Any], scratch: Path, settings: Sequence[str] = ()) -> list[str]:
    """Return what `helm install`, `upgrade` and `template` take."""
    # Named for its content, since two variants of a component may be in use at once, as in an upgrade.
    text = dump(values)
    path = write_atomically(
        scratch / f"{step.release}-{hashlib.sha256(text.encode()).hexdigest()[:12]}-values.yaml", text
    )
    flags = [f"--values={file}" for file in (*step.values_files, path)]
    flags += [f"--set={each}" for each in (*step.set, *settings)]
    return [step.release, str(chartsources.located(step, settings)), f"--namespace={step.namespace}", *flags]


def with_images(values: Any, images: Images) -> Any:
    """Values that name a built image get its real name. Hooks, which Helm 3 never post-renders, depend on that."""
    if isinstance(values, dict):
        return {key: with_images(value, images) for key, value in values.items()}
    return images.resolve(values).reference if isinstance(values, str) and images.is_built(values) else values


def template(
    chart_arguments: list[str], kubernetes: str, environment: dict[str, str], api_versions: Sequence[str] = ()
) -> list[Object]:
    """Return what an install makes. Only `helm test` makes the tests."""
    objects = template_with_tests(chart_arguments, kubernetes, environment, api_versions)
    return [obj for obj in objects if not is_test(obj)]


def template_with_tests(
    chart_arguments: list[str], kubernetes: str, environment: dict[str, str], api_versions: Sequence[str]
) -> list[Object]:
    argv = ["helm", "template", *chart_arguments, f"--kube-version={kubernetes}.0", "--include-crds"]
    try:
        text = commands.run([*argv, *(f"--api-versions={version}" for version in api_versions)], environment)
    except ComponentFailure as failure:
        raise UsageError(failure.cause) from None
    return rendering.parse(text, chart_arguments[1], chart=True)


def install(
    chart_arguments: list[str],
    environment: dict[str, str],
    seconds: float,
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    argv = ["helm", "upgrade", "--install", *chart_arguments, f"--timeout={seconds:.0f}s"]
    commands.run(argv, environment, seconds=seconds + commands.SECONDS, meanwhile=meanwhile)


def footprint(
    chart_arguments: list[str], environment: dict[str, str], directory: Path | None = None, *, lookups: bool = True
) -> list[Object]:
    """Return the chart's objects, hooks and `crds/`. With `lookups`, Helm 4 fails on a kind that is not there yet."""
    argv = ["helm", "template", *chart_arguments, "--include-crds", "--skip-tests"]
    if lookups:
        # Nothing is taken: the second flag keeps Helm from stopping at the first object that exists.
        argv += ["--dry-run=server", "--take-ownership"]
    return rendering.parse(commands.run(argv, environment, folder=directory), "the chart", chart=True)


def placed(objects: list[Object], namespace: str | None) -> list[Object]:
    """Return the objects, with this namespace for those that name none."""
    usual = namespace or "default"
    return [{**obj, "metadata": {**obj["metadata"], "namespace": namespace_of(obj) or usual}} for obj in objects]


def installed(step: Helm, environment: dict[str, str]) -> list[Object]:
    """Return what the release really holds, less its hooks. A chart can ask the cluster, so a template may differ."""
    text = commands.run(["helm", "get", "manifest", step.release, f"--namespace={step.namespace}"], environment)
    return rendering.parse(text, f"the release {step.release}", chart=True)


def tests(step: Helm, environment: dict[str, str]) -> list[Object]:
    text = commands.run(["helm", "get", "hooks", step.release, f"--namespace={step.namespace}"], environment)
    return list(filter(is_test, rendering.parse(text, f"the hooks of {step.release}", chart=True)))


def uninstall(release: str, namespace: str, environment: dict[str, str], seconds: float) -> None:
    argv = ["helm", "uninstall", release, f"--namespace={namespace}", "--ignore-not-found", f"--timeout={seconds:.0f}s"]
    commands.run(argv, environment)


def is_hook(obj: Object) -> bool:
    return bool(hooks(obj))


def is_test(obj: Object) -> bool:
    return hooks(obj).startswith("test")


def hooks(obj: Object) -> str:
    return str((obj["metadata"].get("annotations") or {}).get("helm.sh/hook", ""))
