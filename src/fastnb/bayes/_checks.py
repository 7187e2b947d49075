"""Checks of the priors' parameters and data."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Values: TypeAlias = Any  # a float, or an array of them
Kind: TypeAlias = Literal["finite", "positive", "non-negative", "whole"]

_DEMANDS = {
    "finite": "finite",
    "positive": "finite and above 0",
    "non-negative": "finite and at least 0",
    "whole": "a whole number, at least 0",
}


def checked_numbers(name: str, value: ArrayLike | None, kind: Kind = "finite") -> Values:
    """Validate a number or an array of numbers, and return it as a float or a new float array."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be a number or an array of numbers, got {value!r:.60}.")
    array = array.astype(np.float64)
    valid = np.isfinite(array)
    if kind != "finite":
        valid &= array > 0 if kind == "positive" else array >= 0
    if kind == "whole":
        valid &= array == np.floor(array)
    if not valid.all():
        raise ValueError(f"{name} must be {_DEMANDS[kind]}, got {array[~valid][0]:g}.")
    return array if array.ndim else float(array)


def checked_integers(name: str, value: ArrayLike) -> Values:
    """Validate whole numbers and return them as int64, since NumPy's samplers refuse floats."""
    whole = checked_numbers(name, value, "whole")
    if np.any(whole >= 2.0**63):
        raise ValueError(f"{name} must be below 2^63, got {np.max(whole):g}.")
    return np.asarray(whole, np.int64)[()]


def checked_observations(observations: ArrayLike, kind: Kind = "finite") -> np.ndarray:
    """Validate observations, and return them as an array with one in each row."""
    return np.atleast_1d(checked_numbers("observations", observations, kind))


def summarize(values: np.ndarray) -> tuple[int, Values, Values]:
    """Return the count, mean and sum of squared deviations along the first axis. The mean of nothing is 0."""
    with np.errstate(over="ignore", invalid="ignore"):
        mean = values.sum(axis=0) / max(len(values), 1)
        squares = ((values - mean) ** 2).sum(axis=0)
    if not np.isfinite(squares).all():
        raise ValueError("The observations are so large that their variance overflows float64.")
    return len(values), mean, squares


def require_one_form(observations: ArrayLike | None, **statistics: ArrayLike | None) -> None:
    """Raise TypeError unless either the observations or all of their statistics are given."""
    if any((value is None) == (observations is None) for value in statistics.values()):
        raise TypeError(f"Give either observations, or all of {', '.join(statistics)}.")


def checked_level(level: float) -> float:
    """Return a credible interval's level, or raise ValueError unless it is from 0 to 1."""
    if not 0 <= level <= 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, got {level!r}.")
    return level
