"""How a call to the API server fails."""

from collections.abc import Iterator
from contextlib import contextmanager


class KubeError(Exception):
    pass


class ApiError(KubeError):
    """The server answered, with a refusal."""

    def __init__(self, status: int, message: str, reason: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        """The server's own word for it, such as Invalid or InternalError."""


class Unreachable(KubeError):
    """No answer came."""


@contextmanager
def unless_absent() -> Iterator[None]:
    """Leave the block quietly if the server says that there is no such thing."""
    try:
        yield
    except ApiError as error:
        if error.status != 404:
            raise
