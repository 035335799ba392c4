"""Which contracts apply to a component."""

from collections import Counter
from collections.abc import Sequence

from driverlab.components import hostpaths, preflight
from driverlab.components.catalogue import Component
from driverlab.components.inference.plugins import signs_of_a_driver
from driverlab.components.kinds import WEBHOOKS
from driverlab.kube import Object
from driverlab.reports.results import NO_OCCASION, Result
from driverlab.scenario.checks.rules import Rule

NAMES = {"contract": "the CSI contract", "admission": "the admission contract", "chart": "the chart contract"}
FOLDERS = tuple(NAMES)
"""Each contract's directory of scenarios, which begins their ids."""
# If one of these cannot run, the component was never seen at its work, whatever else passes.
ESSENTIAL = ("contract/mount", "admission/mutation")
_rendered: dict[str, list[Object]] = {}


def contracts_for(component: Component, k8s: str | None = None, helm: str | None = None) -> list[str]:
    file, objects = component.file, _objects(component, k8s, helm)
    applies = (
        bool(file.csi and file.csi.volumes),
        bool(file.webhook) or any(obj["kind"] in WEBHOOKS for obj in objects),
        bool(file.installer or hostpaths.installers(objects, file.csi)) or any(step.helm for step in component.steps),
    )
    return [folder for folder, wanted in zip(FOLDERS, applies, strict=True) if wanted]


def uncheckable(component: Component, k8s: str | None = None, helm: str | None = None) -> list[str]:
    """Say what is missing for a contract that applies, and for which not one scenario can be made."""
    if csi := component.file.csi:
        return [] if csi.volumes else [f"the CSI contract: {component.name} has no sample under csi.volumes."]
    if signs := signs_of_a_driver(_objects(component, k8s, helm)):
        found = f"{component.name} has {' and '.join(signs)}, but its node plugin was not found"
        return [f"the CSI contract: {found}. Say where it runs in the csi section of component.yaml."]
    return []


def unchecked(results: Sequence[Result]) -> list[str]:
    """Say what is missing for each contract whose chosen scenarios could not run."""
    missing = []
    for folder, name in NAMES.items():
        own = [each for each in results if each.id.startswith(f"{folder}/")]
        essential = [each for each in own if each.id.partition(":")[0] in ESSENTIAL and not each.accepted]
        for group in (essential, own):
            if group and all(each.verdict == "skipped" for each in group):
                reason = Counter(each.reason for each in group).most_common(1)[0][0]
                missing.append(f"{name}: {reason}.")
                break
    return missing


def why_unevaluated(rule: Rule, missing: Sequence[str]) -> str:
    heading = f"the {rule.id.partition('.')[0]} contract: "
    reasons = [each[len(heading) :].rstrip(".") for each in missing if each.lower().startswith(heading)]
    return reasons[0] if reasons else NO_OCCASION


def _objects(component: Component, k8s: str | None, helm: str | None) -> list[Object]:
    # A run asks several times, and rendering takes a third of a second.
    if (key := repr((component, k8s, helm))) not in _rendered:
        _rendered[key] = preflight.objects_of(component, k8s, helm)
    return _rendered[key]
