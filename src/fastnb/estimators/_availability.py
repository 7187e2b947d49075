"""Methods that an object lacks, as `hasattr` sees it, with an error that says why."""

from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., object])
FindReason = Callable[[Any], str | None]  # takes the object, and returns None if it has the method


class ConditionalMethod:
    """A descriptor that gives a method, or raises AttributeError with the reason for its absence."""

    def __init__(self, method: Callable[..., object], find_reason: FindReason) -> None:
        self._method, self._find_reason = method, find_reason

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> object:
        if instance is not None and (reason := self._find_reason(instance)) is not None:
            raise AttributeError(f"This {type(instance).__name__} has no {self._name}: {reason}")
        return self._method.__get__(instance, owner)


def available_unless(find_reason: FindReason) -> Callable[[Method], Method]:
    """Decorate a method that is absent from any object for which `find_reason` returns a sentence."""

    def decorate(method: Method) -> Method:
        return cast(Method, ConditionalMethod(method, find_reason))

    return decorate


def unavailable_method(reason: str) -> Callable[..., NoReturn]:
    """Return a class attribute that stands in for a method which no object of the class can have."""

    def refuse(self: object) -> NoReturn:
        raise AttributeError(reason)

    refuse.__doc__ = f"This method is not available: {reason}"
    return available_unless(lambda instance: reason)(refuse)
