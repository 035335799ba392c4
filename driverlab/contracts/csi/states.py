"""Which operations are possible after which. Nothing here needs a cluster."""

from random import Random

from driverlab.contracts.csi.calls import ENDING, EXPANDING, STARTING
from driverlab.plans.contract import State
from driverlab.plans.plan import Operation

NAMES = ("a", "b", "c")
FAULTY_CALLS_SHARE = 0.25
MOVING = (*STARTING[1:], *ENDING[:-1])
CALLS = {
    "start": STARTING,
    "restore": STARTING,
    "clone": STARTING,
    "snapshot": ("CreateSnapshot",),
    "stop": ENDING[:-1],
    "delete": (*ENDING, "DeleteSnapshot"),
    "move": MOVING,
    "grow": (*MOVING, *EXPANDING),
}


def mistake_in(line: Operation) -> str | None:
    do, calls = line.do, [injection.call for injection in line.injections]
    if line.other == line.volume:
        return "`other` must name another volume"
    for call in calls:
        if call not in CALLS[do]:
            return f"{do} never makes the call {call}" if call else "each fault needs its call"
        if calls.count(call) > 1:
            return f"{call} can take only one fault in an operation"
    if any(injection.fault == "overtake" for injection in line.injections) and not (do == "start" and line.other):
        return "overtake is for a start that names the overtaking volume under `other`"
    return None


def obstacle(state: State, line: Operation) -> str | None:
    """In a state, each of the `volumes` is "running" or "stopped", and `snapshots` names those that have one."""
    do, name, volumes = line.do, line.volume, state["volumes"]
    if do in ("restore", "clone") and name in volumes:
        return f"the volume {name} exists already"
    if do == "clone":
        return None if volumes.get(line.other) == "stopped" else f"there is no volume {line.other} that is not in use"
    if do == "restore":
        return None if line.other in state["snapshots"] else f"there is no snapshot of {line.other}"
    if do == "start":
        if name in volumes and any(injection.call == "CreateVolume" for injection in line.injections):
            return f"the volume {name} has been created already"
        return f"the volume {name} is in use already" if volumes.get(name) == "running" else None
    if name not in volumes:
        return f"there is no volume {name}"
    if do == "snapshot":
        return f"there is a snapshot of {name} already" if name in state["snapshots"] else None
    return None if do == "delete" or volumes[name] == "running" else f"no pod has the volume {name}"


def after(state: State, line: Operation) -> State:
    volumes, snapshots = dict(state["volumes"]), list(state["snapshots"])
    if line.do == "delete":
        del volumes[line.volume]
        snapshots = [name for name in snapshots if name != line.volume]
    elif line.do == "snapshot":
        snapshots.append(line.volume)
    elif line.do in ("start", "restore", "clone", "stop"):
        volumes[line.volume] = "stopped" if line.do == "stop" else "running"
    if line.do == "start" and line.other:
        volumes[line.other] = "running"
    return {**state, "volumes": volumes, "snapshots": snapshots}


def propose(random: Random, verbs: list[str]) -> Operation:
    # Data is what the rest is judged by, so writes come twice as often.
    do = random.choice([*verbs, "write"])
    name, other = random.sample(NAMES, 2)
    faulty = do in ("start", "stop", "move", "delete") and random.random() < FAULTY_CALLS_SHARE
    calls = random.choice(["repeated", "lost"]) if faulty else None
    return Operation.model_validate(
        {"do": do, "volume": name, "other": other if do in ("restore", "clone") else None, "calls": calls}
    )
