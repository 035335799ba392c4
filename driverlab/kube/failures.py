"""How a call to the API server fails."""


class KubeError(Exception):
    pass


class ApiError(KubeError):
    """The server answered, with a refusal."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Unreachable(KubeError):
    """No answer came."""
