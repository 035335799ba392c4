"""A component's webhook configurations, and the changes that let a scenario see what the webhook does."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from driverlab.components.kinds import WEBHOOKS
from driverlab.kube import Client, Object, name_of
from driverlab.providers.recovery import Recovery, reference_to
from driverlab.scenario import Fault, Lab
from driverlab.waiting import scaled

UNREVIEWED = "driverlab/unreviewed"
"""While the registration is strict, an object with this label is not sent to the webhook."""
LONGEST_TIMEOUT = 30
DURATIONS = re.compile(
    r'^apiserver_admission_webhook_admission_duration_seconds_(count|sum)\{name="([^"]+)".*\} (\S+)$', re.MULTILINE
)


@dataclass(frozen=True)
class Hook:
    """One entry of a configuration."""

    configuration: Object
    index: int

    @property
    def spec(self) -> Object:
        found: Object = self.configuration["webhooks"][self.index]
        return found

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def mutates(self) -> bool:
        return bool(self.configuration["kind"] == WEBHOOKS[0])

    @property
    def service(self) -> Object | None:
        found: Object | None = self.spec["clientConfig"].get("service")
        return found

    def covers(self, api_version: str, plural: str, operation: str = "CREATE") -> bool:
        group, _, version = api_version.rpartition("/")
        return any(
            {group, "*"} & set(rule["apiGroups"])
            and {version, "*"} & set(rule["apiVersions"])
            and {plural, "*", "*/*"} & set(rule["resources"])
            and {operation, "*"} & set(rule["operations"])
            for rule in self.spec.get("rules") or []
        )


def hooks_of(api: Client, names: Collection[str], services: Collection[tuple[str, str]]) -> list[Hook]:
    """Return those in a configuration of one of these names, and those that call one of these Services."""
    configurations = [each for kind in WEBHOOKS for each in api.select(f"admissionregistration.k8s.io/v1/{kind}")]
    hooks = [Hook(each, index) for each in configurations for index in range(len(each.get("webhooks") or []))]
    return [
        hook
        for hook in hooks
        if name_of(hook.configuration) in names
        or (hook.service and (hook.service["namespace"], hook.service["name"]) in services)
    ]


def calls(api: Client, hooks: Collection[Hook]) -> tuple[int, float]:
    """Return how often the API server has called them, and how many seconds that took in all."""
    totals, names = {"count": 0.0, "sum": 0.0}, {hook.name for hook in hooks}
    for part, name, value in DURATIONS.findall(api.send("GET", "/metrics").data.decode()):
        if name in names:
            totals[part] += float(value)
    return int(totals["count"]), totals["sum"]


def strict(lab: Lab, hooks: Collection[Hook]) -> Fault:
    """A call that fails refuses the request, so that its error is seen. Other namespaces are not put at risk."""

    def changes(hook: Hook) -> Object:
        found: Object = {"objectSelector": _narrowed(hook.spec["objectSelector"], UNREVIEWED, "DoesNotExist")}
        found["timeoutSeconds"] = min(math.ceil(scaled(hook.spec["timeoutSeconds"])), LONGEST_TIMEOUT)
        if hook.spec["failurePolicy"] == "Fail":
            return found
        here = _narrowed(hook.spec["namespaceSelector"], "kubernetes.io/metadata.name", "In", lab.namespace)
        return found | {"failurePolicy": "Fail", "namespaceSelector": here}

    return _changed(lab, "the webhook's failures are not ignored", hooks, changes)


def switched_off(lab: Lab, hooks: Collection[Hook]) -> Fault:
    nothing = _narrowed({}, "driverlab/never", "Exists")
    return _changed(lab, "the webhook is not called", hooks, lambda _: {"objectSelector": nothing})


def _narrowed(selector: Object, key: str, operator: str, *values: str) -> Object:
    more = {"key": key, "operator": operator, "values": list(values)}
    return {**selector, "matchExpressions": [*selector.get("matchExpressions", []), more]}


def _changed(lab: Lab, text: str, hooks: Collection[Hook], changes: Callable[[Hook], Object]) -> Fault:
    def patch(hook: Hook, values: Object) -> list[Object]:
        return [{"op": "add", "path": f"/webhooks/{hook.index}/{key}", "value": values[key]} for key in changes(hook)]

    def apply(values: Callable[[Hook], Object]) -> None:
        for hook in hooks:
            if lab.api.current(hook.configuration):
                lab.cluster.patch(hook.configuration, patch(hook, values(hook)))

    recovery = [Recovery(action="patch", target=reference_to(h.configuration), change=patch(h, h.spec)) for h in hooks]
    return Fault(lab, text, lambda: apply(changes), lambda: apply(lambda h: h.spec), provokes=False, recovery=recovery)
