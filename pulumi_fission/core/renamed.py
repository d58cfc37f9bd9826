"""Keeps programs working that use the released name of something that has been renamed."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def renamed_argument(old: str, new: str) -> Callable[[F], F]:
    """Let a function's keyword argument `new` also be given as `old`."""

    def decorate(function: F) -> F:
        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            return function(*args, **{new if key == old else key: value for key, value in kwargs.items()})

        return cast(F, call)

    return decorate


def renamed_attribute(new: str) -> property:
    """A class attribute that stands for the method, property or attribute `new`."""
    return property(lambda self: getattr(self, new))
