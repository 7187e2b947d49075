"""Validates objects that come from a model file, because the kernels trust the arrays they are given."""

from abc import abstractmethod
from typing import Protocol

import numpy as np


class Stored(Protocol):
    """An object that can validate itself after it is loaded from a model file."""

    @abstractmethod
    def check_stored(self) -> None:
        """Raise ValueError unless training could have made this object. Its parts are checked before it."""


def require(condition: object, what: str) -> None:
    """Raise ValueError, saying that `what` is invalid, unless the condition holds."""
    if not condition:
        raise ValueError(f"invalid {what}")


def check_array(array: np.ndarray, dtype: type, shape: tuple[int, ...], what: str, low: float = 0) -> None:
    """Raise ValueError unless the array has this type and shape, and finite values of at least `low`."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype and array.shape == shape, what)
    require(array.size == 0 or low <= array.min() <= array.max() < np.inf, what)


def check_offsets(offsets: np.ndarray, total: int, what: str) -> None:
    """Raise ValueError unless the offsets are int64, and rise from 0 to `total` without decreasing."""
    check_array(offsets, np.int64, (len(offsets),), what)
    require(offsets[0] == 0 and offsets[-1] == total and np.all(offsets[1:] >= offsets[:-1]), what)
