"""Faults: recorded in the history, and undone when their scenario ends at the latest."""

from collections.abc import Callable, Sequence
from typing import Self

from driverlab.providers.recovery import Recovery
from driverlab.scenario.scope import Scope


class Fault:
    """A fault is in force until `undo`, the end of its `with` block, or the end of the scenario.

    Make your own from `lab`, a text, and the functions that begin and end it. Unless `provokes` is off, a component's
    container may end while it is in force.
    """

    def __init__(
        self,
        place: Scope,
        text: str,
        begin: Callable[[], object],
        end: Callable[[], object],
        *,
        provokes: bool = True,
        recovery: Sequence[Recovery] = (Recovery(action="none"),),
    ) -> None:
        context = place.context
        context.flush()
        self._context, self._history, self._end = context, place.history, end
        self._entry = place.history.record("fault", "faults", text)
        if provokes:
            context.provocations.append(self._entry)
        self._recovery = [each.model_copy(update={"cluster": place.cluster.name, "fault": text}) for each in recovery]
        for each in self._recovery:
            context.journal.add(each)
        self._deferred = [(place.cluster.node(each.node), each.argv) for each in recovery if each.action == "run"]
        # Registered first: a fault that was only half made must be undone too.
        context.undo.callback(self.undo)
        for machine, argv in self._deferred:
            machine.defer(text, argv)
        begin()

    def undo(self) -> None:
        """End the fault. A second call does nothing."""
        if self._entry.end is None:
            self._history.action(f"end the fault: {self._entry.text}")
            try:
                self._end()
            finally:
                self._entry.end = self._history.now()
            for machine, _ in self._deferred:
                machine.defer(self._entry.text, None)
            self._context.journal.remove(*self._recovery)

    def _note_unfired(self) -> None:
        self._history.note(f"Not checked: it never happened that {self._entry.text}.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()
