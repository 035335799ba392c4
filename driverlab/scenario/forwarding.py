"""Offering a part's method on the object that is composed of it."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


def forwarded(part: str, method: Callable[Concatenate[Any, P], R]) -> Callable[Concatenate[Any, P], R]:
    """Return a method, with the same signature and docstring, that calls `method` on the attribute named `part`."""

    def forward(self: Any, /, *arguments: P.args, **options: P.kwargs) -> R:
        return method(getattr(self, part), *arguments, **options)

    functools.update_wrapper(forward, method)
    return forward
