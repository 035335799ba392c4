"""Requests that go on while a webhook is replaced."""

import itertools
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from driverlab.components import health, removing
from driverlab.contracts.admission import rules
from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.subject import Subject
from driverlab.kube import Object

PAUSE_SECONDS = 0.01


@contextmanager
def flowing(subject: Subject, event: str) -> Iterator[None]:
    """No request may fail during the block."""
    done = threading.Event()

    def keep_sending() -> list[Answer]:
        found = []
        for sample in itertools.cycle(subject.samples):
            found.append(subject.send(sample.object))
            if done.wait(PAUSE_SECONDS):
                break
        return found

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(keep_sending)
        try:
            yield
        finally:
            done.set()
    sent = sending.result()
    if failed := [answer for answer in sent if answer.outcome == Outcome.FAILED]:
        closed = any(hook.spec["failurePolicy"] == "Fail" for hook in subject.hooks)
        so = "they are refused" if closed else "under its failure policy they are admitted without the webhook"
        seen = f"{len(failed)} of {len(sent)} requests; the first: {failed[0].message}"
        subject.report(rules.AVAILABLE, f"Requests fail during {event}.", seen, so=so)
    else:
        subject.lab.note(f"{len(sent)} requests were answered during {event}.")


def roll(subject: Subject) -> None:
    """Replace the pods by their workloads' own strategy, as a new image would."""
    lab, old = subject.lab, [pod.manifest for pod in subject.pods()]
    names = {pod["metadata"]["uid"] for pod in old}
    change: Object = {"spec": {"template": {"metadata": {"annotations": {"driverlab/rolled": min(names)}}}}}
    for piece in subject.component.pieces:
        workload = lab.api.current(piece.reference()) if piece.api_version == "apps/v1" else None
        if workload and names & {pod["metadata"]["uid"] for pod in health.pods_of(lab.api, workload)}:
            lab.object(f"apps/v1/{piece.kind}", piece.name, piece.namespace).patch(change)
    subject.component.wait_until_ready()
    removing.wait_until_gone(lab.api, old)
