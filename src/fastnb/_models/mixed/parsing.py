"""Reads plain numbers and truth values, as the columns of model formats 1 and 2 do."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

Category = str | int | float
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
TRUTHS = {"true": True, "false": False}


def parse_plain_numbers(strings: "pa.Array") -> tuple[np.ndarray, np.ndarray]:
    """Parse strings as plain numbers. Return those, with NaN for other cells, and a mask of bad cells."""
    import pyarrow as pa
    import pyarrow.compute as pc

    strings = pc.utf8_trim_whitespace(strings)
    only_numbers = pc.if_else(pc.match_substring_regex(strings, NUMBER), strings, None)
    numbers = only_numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)
    is_missing = pc.is_in(strings, pa.array([*MISSING, None], strings.type)).to_numpy(zero_copy_only=False)
    is_number = np.isfinite(numbers)
    return np.where(is_number, numbers, np.nan), ~(is_number | is_missing)


def parse_category(category: Category) -> Category:
    """Return the number or truth value that a string spells, or else the category as it is."""
    if not isinstance(category, str):
        return category
    for parse in (int, float):
        try:
            return parse(category)
        except ValueError:
            pass
    return TRUTHS.get(category.strip().lower(), category)
