"""Which contracts apply to a component."""

from driverlab.components import hostpaths, preflight
from driverlab.components.catalogue import Component
from driverlab.components.kinds import WEBHOOKS
from driverlab.kube import Object

FOLDERS = ("contract", "admission", "chart")
"""Each contract's folder of scenarios, which begins their ids."""
_rendered: dict[str, list[Object]] = {}


def contracts_for(component: Component, k8s: str | None = None, helm: str | None = None) -> list[str]:
    # A run asks several times, and rendering takes a third of a second.
    if (key := repr((component, k8s, helm))) not in _rendered:
        _rendered[key] = preflight.objects_of(component, k8s, helm)
    file, objects = component.file, _rendered[key]
    applies = (
        bool(file.csi and file.csi.volumes),
        bool(file.webhook) or any(obj["kind"] in WEBHOOKS for obj in objects),
        bool(file.installer or hostpaths.installers(objects, file.csi)) or any(step.helm for step in component.steps),
    )
    return [folder for folder, wanted in zip(FOLDERS, applies, strict=True) if wanted]
