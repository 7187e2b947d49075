"""Checks single arguments, and raises ValueError with the argument's name if one is invalid."""

import math
import re
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

BYTES_PER_UNIT = {
    "": 1,
    "k": 10**3,
    "m": 10**6,
    "g": 10**9,
    "t": 10**12,
    "ki": 2**10,
    "mi": 2**20,
    "gi": 2**30,
    "ti": 2**40,
}


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> str:
    """Return `value` if it is one of the choices, and otherwise raise ValueError."""
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_flag(name: str, value: object) -> bool:
    """Return `value` as a bool if it is True or False, and otherwise raise ValueError."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_whole(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` as an int if it is an integer from `low` to `high`, and otherwise raise ValueError."""
    if not isinstance(value, Integral) or int(value) < low or (high is not None and int(value) > high):
        limits = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise ValueError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def check_number(name: str, value: object, low: float = 0, high: float = math.inf) -> None:
    """Raise ValueError unless `value` is a finite number from `low` to `high`."""
    try:
        is_valid = isinstance(value, Real) and math.isfinite(value) and low <= float(value) <= high
    except OverflowError:  # an int beyond float64
        is_valid = False
    if not is_valid:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a finite number {limits}, not {value!r:.60}.")


def check_size(name: str, value: object) -> int:
    """Return the number of bytes that a number or a size such as "2GB" stands for."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([kmgt]i?)?b?", str(value).strip().lower())
    if match is None:
        raise ValueError(f"{name} must be a number of bytes or a size such as '2GB', not {value!r}.")
    return int(Decimal(match[1]) * BYTES_PER_UNIT[match[2] or ""])
