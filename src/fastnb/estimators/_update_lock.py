"""Makes threads that change one estimator take turns, so that no update is lost."""

import os
from collections.abc import Callable
from functools import wraps
from threading import RLock
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

Estimator = TypeVar("Estimator")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The locks are kept apart from the estimators, which have to be copied and pickled.
_LOCKS: WeakKeyDictionary[object, RLock] = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):  # a child has none of the threads that could release a lock
    os.register_at_fork(after_in_child=_LOCKS.clear)


def with_update_lock(
    method: Callable[Concatenate[Estimator, Arguments], Result],
) -> Callable[Concatenate[Estimator, Arguments], Result]:
    """Decorate a method so that it holds the estimator's lock. Predictions never wait for the lock."""

    @wraps(method)
    def call_with_lock(
        self: Estimator, /, *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Result:
        """Call the method while holding the estimator's lock."""
        with _LOCKS.get(self) or _LOCKS.setdefault(self, RLock()):
            return method(self, *arguments, **keywords)

    return call_with_lock
