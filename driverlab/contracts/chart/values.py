"""The values that a chart documents, and other settings to try for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from driverlab.kube import Object

Path = tuple[str, ...]
KEY, WORD = "driverlab.invalid/key", "driverlab"
TERM = {"matchExpressions": [{"key": KEY, "operator": "Exists"}]}
NODE_AFFINITY = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}
SPREAD = {"maxSkew": 1, "topologyKey": KEY, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": TERM}
SHAPES: dict[str, list[Any]] = {
    "nodeaffinity": [NODE_AFFINITY, {"nodeAffinity": NODE_AFFINITY}],
    "affinity": [{"nodeAffinity": NODE_AFFINITY}],
    ".*(nodeselector|labels|annotations)": [{KEY: WORD}],
    ".*(namespace|object)selector": [TERM, {KEY: WORD}],
    ".*tolerations": [[{"key": KEY, "operator": "Exists", "effect": "NoSchedule"}]],
    "resources": [{"limits": {"ephemeral-storage": "1Gi"}}],
    ".*pullsecrets": [[{"name": WORD}], [WORD]],
    ".*securitycontext": [{"runAsUser": 4321}],
    "topologyspreadconstraints": [[SPREAD]],
    "hostaliases": [[{"ip": "192.0.2.1", "hostnames": [WORD]}]],
    "(extra)?env(s|vars)?": [[{"name": "DRIVERLAB", "value": WORD}], ["DRIVERLAB=1"], {"DRIVERLAB": WORD}],
    "(extra|additional)volumes": [[{"name": WORD, "emptyDir": {}}]],
    "priorityclassname|namespaceoverride": [WORD],
    ".*pullpolicy": ["Always", "IfNotPresent"],
    "dnspolicy": ["ClusterFirst", "Default"],
    ".*failurepolicy": ["Fail", "Ignore"],
}
"""By the name that charts give it, the forms in which Kubernetes or a chart may take a value."""
POD_FIELDS = re.compile(
    "(node)?affinity|nodeselector|tolerations|imagepullsecrets|(pod|container)?securitycontext|pod(labels|annotations)"
    "|topologyspreadconstraints|hostaliases|priorityclassname|dnspolicy|(image)?pullpolicy"
)
"""The names that mean one thing only. For any other, a default of null leaves the value's type open."""
NOT_TEXT: list[Any] = [1, {WORD: WORD}, [WORD]]
SWITCHES = ("enabled", "enable", "create")
KUBERNETES_SECTIONS = {"limits", "requests", "nodeAffinity", "podAffinity", "podAntiAffinity", "matchLabels"}


class Basis(Enum):
    """How sure it is that a setting is one which the chart should take."""

    KNOWN = auto()
    SWITCH = auto()
    """It is valid, but may need other values with it."""
    GUESS = auto()


@dataclass(frozen=True)
class Trial:
    path: Path
    settings: Sequence[Any]
    """The value is sound if any of these works."""
    basis: Basis

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def may_be_unset(self) -> bool:
        """Say whether its default, false, may stand for "not set" in a value of another type."""
        return self.basis == Basis.SWITCH and self.settings == [True] and self.path[-1] not in SWITCHES


def trials(documented: Object, effective: Object, given: Mapping[str, Sequence[Any]]) -> Iterator[Trial]:
    """`effective` has the component's own values too, which each setting must differ from."""
    for name, settings in given.items():
        yield from (Trial(tuple(name.split(".")), [setting], Basis.KNOWN) for setting in settings)
    for path in _leaves(documented, ()):
        now = at(effective, path)
        if ".".join(path) in given:
            continue
        if isinstance(now, bool):
            yield Trial(path, [not now], Basis.SWITCH)
        elif shapes := _shapes(path[-1], now):
            is_known = now is not None or POD_FIELDS.fullmatch(path[-1].lower())
            yield Trial(path, shapes, Basis.KNOWN if is_known else Basis.GUESS)
        else:
            yield Trial(path, [_guess(now)], Basis.GUESS)


def switches_above(values: Object, path: Path) -> Object:
    """The values that turn on each section in which this one lies."""
    found: Object = {}
    for section in (path[:length] for length in range(1, len(path))):
        for switch in ((*section, name) for name in SWITCHES):
            if switch != path and at(values, switch) is False:
                found = merged(found, nested(switch, True))
    return found


def is_mentioned(path: Path, templates: str) -> bool:
    """Whether a template names the value, or takes a section that holds it as a whole."""
    dotted = ["".join(rf"\)?\.{re.escape(key)}" for key in path[:length]) for length in range(1, len(path) + 1)]
    patterns = [rf"{dotted[-1]}\b", *(rf"{section}(?![\w.]|\)\.)" for section in dotted[:-1])]
    lookups = [rf'\b(index|get|dig|pluck|hasKey)\b[^}}]*"{re.escape(key)}"' for key in path]
    code = re.sub(r"(?s)\{\{-?\s*/\*.*?\*/", "", templates)
    # A quoted name, such as a named template's, reads nothing, however many dots it has.
    unquoted = re.sub(r'"[\w.%/-]+"', '""', code)
    return any(re.search(each, unquoted) for each in patterns) or any(re.search(each, code) for each in lookups)


def at(values: Any, path: Path) -> Any:
    for key in path:
        values = values.get(key) if isinstance(values, dict) else None
    return values


def nested(path: Path, value: Any) -> Object:
    return {path[0]: nested(path[1:], value) if path[1:] else value}


def merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def _leaves(values: Object, above: Path) -> Iterator[Path]:
    for key, value in values.items():
        if isinstance(value, dict) and value and not _shapes(key, value):
            yield from _leaves(value, (*above, key))
        else:
            yield (*above, key)


def _shapes(key: str, now: Any) -> list[Any]:
    shapes = next((each for pattern, each in SHAPES.items() if re.fullmatch(pattern, key.lower())), [])
    # A section with one entry for each container, or with switches, is the chart's own form and not Kubernetes'.
    if isinstance(now, dict) and now:
        nests = any(isinstance(value, dict) for value in now.values())
        if now.keys() & set(SWITCHES) or (nests and not now.keys() & KUBERNETES_SECTIONS):
            return []
    return [shape for shape in shapes if shape != now and (now is None or type(shape) is type(now))]


def _guess(now: Any) -> Any:
    if isinstance(now, int | float):
        return now + 1
    if isinstance(now, list):
        return now[:-1] if len(now) > 1 else [*now, now[0] if now else WORD]
    if isinstance(now, dict):
        return {WORD: WORD}
    if isinstance(now, str) and re.search(r"\d", now):
        return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), now, count=1)
    return f"{now or ''}{WORD}"
