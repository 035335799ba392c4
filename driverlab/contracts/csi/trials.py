"""Lives under strikes, each compared with a clean one."""

import itertools
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from driverlab.contracts.csi import rules
from driverlab.contracts.csi.life import Life
from driverlab.contracts.csi.lives import Lives
from driverlab.contracts.csi.model import ENDING, STARTING, Breach
from driverlab.contracts.csi.operations import lone_life
from driverlab.contracts.csi.strikes import Step, Strike, Striker, steps_of, tracing
from driverlab.errors import EnvironmentFailure
from driverlab.reports import clusterstate
from driverlab.scenario import Lab

MOST_FOLDERS = 2


@dataclass(frozen=True)
class CleanLife:
    content: dict[str, Any]
    steps: dict[str, list[Step]]
    """For each of its calls, in their order, what the node plugin changed in it."""
    mount_count: int = 0
    """How many mounts were at its target."""

    def mounts(self) -> list[tuple[str, Step]]:
        """Each call that mounts, with each of its mounts."""
        counts = {call: sum(step.verb == "mount" for step in steps) for call, steps in self.steps.items()}
        return [(call, Step(verb="mount", nth=n + 1)) for call, count in counts.items() for n in range(count)]

    def folders(self) -> list[tuple[str, Step]]:
        """The first few that a starting call makes. One that is found empty later trips many a driver."""
        made = [(call, step) for call in STARTING for step in self.steps.get(call, []) if step.verb == "mkdir"]
        return made[:MOST_FOLDERS]


def record_clean_life(lives: Lives, *, traced: bool = True) -> CleanLife:
    subject = lives.subject
    with tracing(subject) if traced else nullcontext() as trace:
        life = lives.running()
        content, mount_count = life.content().now(), len(life.mounts())
        lives.end(life)
    steps: dict[str, list[Step]] = {}
    lab = subject.lab
    for namespace in {str(pod.namespace) for pod in subject.driver.plugin_pods()}:
        clusterstate.learn_secrets(lab.api, lab.history.redactor, namespace)

    def mask(path: str) -> str:
        return lab.history.redactor.text(path).replace(lab.namespace, "*")

    for call in life.calls([*STARTING, *ENDING]):
        if call.get("code") == "OK" and call["method"] not in steps:
            here = trace and (call["role"], call["node"]) == ("node", subject.node.name)
            steps[call["method"]] = steps_of(trace.changes(), call, mask) if trace and here else []
    provisioned = subject.volume.claim and not subject.volume.persistent_volume
    for method in ("NodePublishVolume", *(["CreateVolume"] if provisioned else [])):
        if method not in steps:
            raise EnvironmentFailure(
                f"The volume was used, but no {method} went through the CSI proxy.",
                "Check csi.nodePlugin and csi.controller, and that the sample volume is this driver's.",
            )
    return CleanLife(content, steps, mount_count)


def live_through(lives: Lives, clean: CleanLife, strikes: Sequence[Strike], struck: list[Strike]) -> None:
    """One life. Each strike that came is added to `struck`, also if the life then fails."""
    subject = lives.subject
    life, strikers = None, []
    try:
        with Striker(subject, [each for each in strikes if each.call in STARTING]) as striker:
            strikers.append(striker)
            life = Life(subject)
            life.start().is_running()
        cause = "A retried call answered OK, but left the volume's content incomplete."
        life.holds(clean.content, rules.RETRY_COMPLETES, cause)
        if any(each.fault == "stall" for each in striker.struck):
            _mounted_once(life, clean)
        with Striker(subject, [each for each in strikes if each.call in ENDING], life.volume_ids()) as striker:
            strikers.append(striker)
            lives.end(life)
    except AssertionError:
        if life:
            lives.set_aside(life)
        raise
    finally:
        struck += [each for striker in strikers for each in striker.struck]


def _mounted_once(life: Life, clean: CleanLife) -> None:
    """A call whose caller has gone gives no answer to judge, so what it went on to do is looked for afterwards."""
    if len(mounts := life.mounts()) > clean.mount_count:
        cause = "Two calls for one target that overlapped have each mounted the volume."
        seen = f"{len(mounts)} mounts, where a single call makes {clean.mount_count}"
        symptom = "one unmount no longer frees the volume"
        life.subject.report(Breach(rules.MOUNTS_ONCE, cause, life.last("NodePublishVolume"), seen, symptom))


def try_all(lives: Lives, clean: CleanLife, strikes: Sequence[Strike]) -> None:
    """In as few lives as may be: one strike for each call, and again without those that a failure kept from coming."""
    subject, lab, left = lives.subject, lives.subject.lab, list(strikes)
    unmended: list[str] = []
    for number in itertools.count(1):
        firsts = {strike.call: strike for strike in reversed(left)}
        if not (batch := [firsts[call] for call in (*STARTING, *ENDING) if call in firsts]):
            break
        struck: list[Strike] = []
        ended, earlier = False, len(lab.failures)
        # What broke one volume may have broken the driver for the next, and is then still the cause.
        subject.done[:] = unmended
        with lab.step(f"Life {number}", carry_on=True):
            live_through(lives, clean, batch, struck)
            ended = True
        if struck and not ended:
            unmended = [f"in an earlier volume's life, {struck[-1]}"]
        for failure in (each for each in lab.failures[earlier:] if each.cause and struck):
            failure.volume = subject.volume.name
            failure.operations = [operation.written() for operation in lone_life(struck)]
        left = [each for each in left if each not in (batch if ended else struck)]
        _note_missed(lab, [each for each in batch if ended and each not in struck])
        if not (ended or struck) or any(failure.rule_id == rules.STARTS_AGAIN.id for failure in lab.failures):
            break
    _note_missed(lab, left)
    subject.done[:] = unmended


def _note_missed(lab: Lab, strikes: Sequence[Strike]) -> None:
    for strike in strikes:
        lab.note(f"Not checked: it never happened that {strike}.")
