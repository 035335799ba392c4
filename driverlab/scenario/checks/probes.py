"""Probes: things that a check can follow over time, by watch or by sampling."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Generic, Literal, TypeVar

from driverlab.errors import EnvironmentFailure, Owner
from driverlab.kube import KubeError, Output
from driverlab.scenario.checks.observations import Observation
from driverlab.waiting import slowdown

T = TypeVar("T", covariant=True)
U = TypeVar("U")
SLOWEST = 0.5


class CannotObserve(Exception):
    """A probe could not run this time. That is no evidence for or against anything."""

    owner = Owner.HARNESS


class StaleMount(CannotObserve):
    """A mount is there and cannot be read, as when its FUSE daemon has died. Every check of it fails."""

    owner = Owner.COMPONENT


def observed(argv: Sequence[str], output: Output) -> Output:
    """Return a command's output, which is no observation if the command failed."""
    if output.status:
        raise CannotObserve(f"{argv[0]} exited with {output.status}: {output.stderr.decode(errors='replace').strip()}")
    return output


class Track:
    """What a probe has shown since a check began to follow it."""

    def __init__(self, convert: Callable[[Any], Any]) -> None:
        self.observations: list[Observation] = []
        self.mistake: Exception | None = None
        self.changed = threading.Condition()
        self._convert = convert

    def observe(self, read: Callable[[], Any]) -> None:
        try:
            value = self._convert(read())
        except StaleMount as error:
            self._add(Observation(time.monotonic(), broken=str(error)))
        except (CannotObserve, KubeError, EnvironmentFailure) as error:
            self.blind(str(error))
        except Exception as error:
            # A bug in the scenario, raised in another thread: the check raises it again.
            self.mistake = error
            self.blind(repr(error))
        else:
            self._add(Observation(time.monotonic(), self._shared(value)))

    def blind(self, why: str) -> None:
        self._add(Observation(time.monotonic(), blind=why))

    def _shared(self, value: Any) -> Any:
        """Return the last value if this one equals it, so that a large one is kept once."""
        last = self.observations[-1].value if self.observations else None
        return last if isinstance(value, dict | str | bytes) and value == last else value

    def _add(self, observation: Observation) -> None:
        with self.changed:
            self.observations.append(observation)
            self.changed.notify_all()


Refresh = Callable[[], None]


class Source(ABC):
    method: Literal["watched", "sampled"]

    @abstractmethod
    def feeding(self, track: Track) -> AbstractContextManager[Refresh]:
        """Feed the track, starting with the present. The yielded function brings it up to the present again."""


@dataclass(frozen=True)
class Probe(Generic[T]):
    """A probe is something that a check can follow over time. It is not the value itself."""

    description: str
    source: Source
    command: Sequence[str] = ()
    """How a person would look at the same thing."""
    convert: Callable[[Any], T] = lambda value: value
    """@private It makes the probe's value of what its source gives."""
    jsonpath: str = ""
    doubt: Callable[[], str | None] = lambda: None
    """@private It is asked when a check of it has passed: why that may have proved nothing."""

    def map(self, function: Callable[[T], U], description: str | None = None) -> "Probe[U]":
        """Return a probe of what the function makes of each value."""

        def convert(value: Any) -> U:
            return function(self.convert(value))

        return Probe(description or self.description, self.source, self.command, convert, doubt=self.doubt)

    def named(self, description: str) -> "Probe[T]":
        """Return the same probe under another description."""
        return replace(self, description=description)

    def now(self) -> T:
        """Return its present value, or raise CannotObserve if that cannot be had."""
        track = Track(self.convert)
        with self.source.feeding(track):
            seen = track.observations[-1]
        if track.mistake:
            raise track.mistake
        if seen.broken:
            raise StaleMount(f"{self.description}: {seen.broken}")
        if seen.blind:
            raise CannotObserve(f"{self.description}: {seen.blind}")
        value: T = seen.value
        return value

    def __bool__(self) -> bool:
        raise TypeError("A probe is not its value: use lab.eventually(probe, ...), lab.expect(probe, ...) or .now().")


class Sampler(Source):
    method = "sampled"

    def __init__(self, read: Callable[[], Any], every: float) -> None:
        self.read, self.every = read, every

    @contextmanager
    def feeding(self, track: Track) -> Iterator[Refresh]:
        done, turn = threading.Event(), threading.Lock()

        def sample() -> None:
            with turn:
                if not done.is_set():
                    track.observe(self.read)

        def keep_sampling() -> None:
            # Most waits are short. A long one is sampled less often, or it would slow down what it waits for.
            began, least, most = time.monotonic(), self.every * slowdown(), SLOWEST * slowdown()
            while not done.wait(max(least, min((time.monotonic() - began) / 8, most))):
                sample()

        sample()
        threading.Thread(target=keep_sampling, daemon=True).start()
        try:
            yield sample
        finally:
            done.set()


def sampled(description: str, read: Callable[[], U], *, every: float = 0.1, command: Sequence[str] = ()) -> Probe[U]:
    """Probe anything: `read` is called again `every` seconds after it returns. It may raise CannotObserve."""
    return Probe(description, Sampler(read, every), command)
