"""The entries of a history, and what each kind of them holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NotRequired, TypedDict, TypeVar, cast

from driverlab.kube import Object

Kind = Literal["step", "action", "fault", "check", "observation", "object", "event", "csi", "note"]
MANIFEST = "MANIFEST"


class StepData(TypedDict):
    stricter: bool
    depth: int
    verdict: NotRequired[Literal["passed", "failed"]]


class ActionData(TypedDict, total=False):
    """How a command ended."""

    status: int
    complaint: str


class CheckData(TypedDict):
    verdict: Literal["passed", "failed", "inconclusive"]
    seen: Any
    method: NotRequired[str]


class ObservationData(TypedDict, total=False):
    seen: Any
    blind: str


class ObjectData(TypedDict):
    state: str
    node: NotRequired[str | None]
    namespace: NotRequired[str]
    changes: NotRequired[list[tuple[str, Any, Any]]]
    object: NotRequired[Object]


class EventData(TypedDict):
    type: str | None
    count: int


class CallData(TypedDict, total=False):
    request: Object
    answers: Sequence[Mapping[str, Any]]
    code: str
    message: str
    fault: str | None


Data = TypeVar("Data", bound=Mapping[str, Any])


@dataclass(slots=True)
class Entry(Generic[Data]):
    time: float
    """Seconds since the scenario began."""
    kind: Kind
    lane: str
    text: str
    end: float | None = None
    data: Data = field(default_factory=lambda: cast(Any, {}))
    command: Sequence[str] = ()
    """What a person would type to do or see the same. MANIFEST stands for a file that holds `manifests`."""
    manifests: Sequence[Object] = ()
