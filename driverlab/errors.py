"""Errors that reach the user as a cause and a remedy, each with its exit status and its owner."""

from enum import StrEnum


class Owner(StrEnum):
    """Whose fault something is. It is fixed where the exception is raised."""

    COMPONENT = "component"
    USER = "user"
    """The user's input or scenario."""
    HARNESS = "harness"
    """driverlab itself, or the environment."""


class DriverlabError(Exception):
    exit_status = 3
    owner = Owner.HARNESS

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause}\n{remedy}" if remedy else cause)
        self.cause = cause
        self.remedy = remedy


class UsageError(DriverlabError):
    """Bad usage or input."""

    exit_status = 2
    owner = Owner.USER


class EnvironmentFailure(DriverlabError):
    """The environment could not be made, or it broke."""

    exit_status = 3


class ComponentFailure(DriverlabError):
    """A component could not be installed or removed, or did not become ready."""

    exit_status = 1
    owner = Owner.COMPONENT


class ImageFailure(ComponentFailure):
    """One of a component's images cannot be pulled."""


def suggestion(word: str, known: list[str]) -> str:
    """Return a remedy for an unknown name: the closest one, or all of them."""
    from difflib import get_close_matches

    close = get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(sorted(known))}."
