"""A CSI call, as its proxy records it."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from driverlab.csi import messages
from driverlab.errors import UsageError, suggestion
from driverlab.kube import Object

Role = Literal["node", "controller"]
Methods = str | Sequence[str]
METHODS = [method.name for service in messages.DESCRIPTOR.services_by_name.values() for method in service.methods]
# Asked all the time; they would bury the calls that change something.
CHATTER = (
    *["Probe", "NodeGetCapabilities", "NodeGetVolumeStats", "GetCapacity"],
    *[name for name in METHODS if name.endswith("Health")],
)


class Answer(TypedDict):
    """What the driver said, each time that it was asked."""

    code: str
    message: str
    reply: Object
    began: NotRequired[float]
    ended: NotRequired[float]
    details: NotRequired[bool]


class Call(TypedDict):
    """One CSI call. `code` and `message` are what its caller got, and come with `ended`."""

    id: str
    method: str
    node: str
    role: Role
    request: Object
    began: float
    rule: str | None
    fault: str | None
    answers: NotRequired[list[Answer]]
    held: NotRequired[float]
    released: NotRequired[float]
    paused: NotRequired[int]
    abandoned: NotRequired[float]
    """When its caller went away. The answer that follows is then not the driver's."""
    sent: NotRequired[bool]
    """driverlab sent it, not Kubernetes."""
    ended: NotRequired[float]
    code: NotRequired[str]
    message: NotRequired[str]


def known(methods: Methods) -> list[str]:
    names = [methods] if isinstance(methods, str) else list(methods)
    for name in set(names) - set(METHODS):
        raise UsageError(f"CSI has no call {name}.", suggestion(name, METHODS))
    return names


def summary(call: Call) -> str:
    fault = f" ({call['fault']})" if call["fault"] else ""
    return f"{call['method']}{fault}: {call.get('code', 'unanswered')} {call.get('message', '')}".strip()
