"""Supports models that never change, so that a failed call or another thread cannot corrupt them."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Generic, Self, TypeVar

import numpy as np

Value = TypeVar("Value")
RECORDED = {"recorded": True}  # the metadata of a settings field that training fills in


class cached(Generic[Value]):
    """A cached property, like `functools.cached_property` but without its lock.

    In Python 3.11 all instances share that lock, so one model waits for another, and a child that is forked
    meanwhile waits for ever. Here two threads may both do the work, and both then get the first result.
    """

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._compute.__name__, self._compute(instance))


def argument_names(*kinds: type) -> list[str]:
    """Return the names of the fields that users set in these settings dataclasses."""
    return [field.name for kind in kinds for field in fields(kind) if field.metadata != RECORDED]


def arguments_of(*settings: object) -> dict[str, Any]:
    """Return the values that users set in these settings dataclasses, by name."""
    return {name: getattr(group, name) for group in settings for name in argument_names(type(group))}


class Immutable:
    """A frozen dataclass whose cached properties are rebuilt on demand, not pickled."""

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))  # type: ignore[arg-type]


def read_only_view(array: np.ndarray) -> np.ndarray:
    """Return a view of the array that cannot be written to.

    It is for arrays that users see, since a change to those would not reach the scorer.
    """
    view = array.view()
    view.flags.writeable = False
    return view
