"""Installing and uninstalling a component's Helm release."""

from pathlib import Path
from typing import Any

from driverlab.components import commands, rendering
from driverlab.components.images import Images
from driverlab.components.model import Helm
from driverlab.errors import ComponentFailure, UsageError
from driverlab.kube import Object
from driverlab.yamlfiles import dump


def arguments(step: Helm, values: dict[str, Any], scratch: Path) -> list[str]:
    """What `helm install`, `upgrade` and `template` take."""
    path = scratch / f"{step.release}-values.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dump(values))
    files = [f"--values={file}" for file in (*step.values_files, path)]
    return [step.release, str(step.chart), f"--namespace={step.namespace}", *files]


def with_images(values: Any, images: Images) -> Any:
    """Values that name a built image get its real name. Hooks, which Helm 3 never post-renders, depend on that."""
    if isinstance(values, dict):
        return {key: with_images(value, images) for key, value in values.items()}
    return images.resolve(values).reference if isinstance(values, str) and images.is_built(values) else values


def template(chart_arguments: list[str], kubernetes: str, environment: dict[str, str]) -> list[Object]:
    argv = ["helm", "template", *chart_arguments, f"--kube-version={kubernetes}.0", "--include-crds"]
    try:
        return rendering.parse(commands.run(argv, environment), chart_arguments[1])
    except ComponentFailure as failure:
        raise UsageError(failure.cause) from None


def install(chart_arguments: list[str], environment: dict[str, str], seconds: float) -> None:
    commands.run(["helm", "upgrade", "--install", *chart_arguments, f"--timeout={seconds:.0f}s"], environment)


def uninstall(release: str, namespace: str, environment: dict[str, str], seconds: float) -> None:
    argv = ["helm", "uninstall", release, f"--namespace={namespace}", "--ignore-not-found", f"--timeout={seconds:.0f}s"]
    commands.run(argv, environment)


def is_hook(obj: Object) -> bool:
    return "helm.sh/hook" in (obj["metadata"].get("annotations") or {})
