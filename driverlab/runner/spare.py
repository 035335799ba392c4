"""An environment that starts while another is in use."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from driverlab.errors import DriverlabError
from driverlab.interrupts import uninterrupted
from driverlab.providers.environments import Environment
from driverlab.providers.spec import EnvironmentSpec


class Spare:
    """It is made like any other, so it shares no key and no state with the one that it replaces."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._coming: tuple[EnvironmentSpec, Future[Environment]] | None = None

    def start(self, spec: EnvironmentSpec, create: Callable[[], Environment]) -> None:
        self._coming = spec, self._pool.submit(create)

    def take(self, spec: EnvironmentSpec | None) -> Environment | None:
        """Return None if there is none of this kind. What kept it from starting will show in the next attempt."""
        if not self._coming:
            return None
        with uninterrupted():
            (kind, future), self._coming = self._coming, None
            if isinstance(future.exception(), DriverlabError):
                return None
            environment = future.result()
            if kind == spec and not environment.breakdown():
                return environment
            environment.destroy()
            return None

    def discard(self) -> None:
        self.take(None)
