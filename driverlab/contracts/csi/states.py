"""Which operations are possible after which. Nothing here needs a cluster."""

from collections.abc import Mapping, Sequence

from driverlab.contracts.csi.model import ENDING, STARTING
from driverlab.contracts.csi.operations import Operation

State = Mapping[str, str]
"""Each volume that exists is "running" or "stopped". A snapshot is listed under "snapshot of NAME"."""
MOVING = (*STARTING[1:], *ENDING[:-1])
CALLS = {"start": STARTING, "restore": STARTING, "stop": ENDING[:-1], "delete": ENDING, "move": MOVING, "grow": MOVING}


def mistake_in(operation: Operation) -> str | None:
    """Say why an operation's keys do not fit together, whatever came before it."""
    do, calls = operation.do, [strike.call for strike in operation.strikes]
    if not operation.is_on_volume and (keys := operation.model_fields_set - {"do"}):
        return f"{do} takes no {min(keys)}"
    if operation.other and (do not in ("start", "restore") or operation.other == operation.volume):
        return "`other` is for start and restore, and names another volume"
    if operation.calls and do not in CALLS:
        return f"{do} makes no call that could be {operation.calls}"
    for call in calls:
        if call not in CALLS.get(do, ()):
            return f"{do} never makes the call {call}"
        if calls.count(call) > 1:
            return f"{call} can take only one fault in an operation"
    if any(strike.fault == "overtake" for strike in operation.strikes) and not (do == "start" and operation.other):
        return "overtake is for a start that names the overtaking volume under `other`"
    return None


def obstacle(state: State, operation: Operation) -> str | None:
    """Say why an operation would do nothing in this state."""
    do, name = operation.do, operation.volume
    if not operation.is_on_volume:
        return None
    if do == "restore":
        if name in state:
            return f"the volume {name} exists already"
        return None if f"snapshot of {operation.other}" in state else f"there is no snapshot of {operation.other}"
    if do == "start":
        if name in state and any(strike.call == "CreateVolume" for strike in operation.strikes):
            return f"the volume {name} has been created already"
        return f"the volume {name} is in use already" if state.get(name) == "running" else None
    if name not in state:
        return f"there is no volume {name}"
    if do == "snapshot":
        return f"there is a snapshot of {name} already" if f"snapshot of {name}" in state else None
    return None if do == "delete" or state[name] == "running" else f"no pod has the volume {name}"


def after(state: State, operation: Operation) -> State:
    do, name = operation.do, operation.volume
    if do == "delete":
        return {key: value for key, value in state.items() if key not in (name, f"snapshot of {name}")}
    if do == "start" and operation.other:
        return {**state, name: "running", operation.other: "running"}
    if do == "snapshot":
        return {**state, f"snapshot of {name}": "ready"}
    if do in ("start", "restore", "stop"):
        return {**state, name: "stopped" if do == "stop" else "running"}
    return state


def possible(operations: Sequence[Operation]) -> list[Operation]:
    """Return the operations without those that would do nothing."""
    state: State = {}
    kept = []
    for operation in operations:
        if not obstacle(state, operation):
            state = after(state, operation)
            kept.append(operation)
    return kept
