"""Tells from a sample of a column's cells what it holds."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._models.mixed.dates import read_dates
from fastnb._models.mixed.frames import Cells
from fastnb._models.mixed.names import Name
from fastnb._models.mixed.numbers import normalize_number, read_numbers
from fastnb._models.mixed.parsing import MISSING
from fastnb._models.mixed.readings import LONGEST_CELL

FEW_VALUES = 10  # so few, if they repeat, are categories, whatever they look like
REPEATS = 3
FEWEST_IDS = 20  # fewer values may all differ by chance
MOSTLY = 0.9
MANY_PHRASES = 50
CELLS_LOOKED_AT = 1000
ID_NAME = re.compile(r"(?i:(^|[\W_])(row)?(id|index|idx|key)$|^(unnamed: 0)?$)|[a-z](Id|ID)$")
CODE_NAME = re.compile(r"(?i:(^|[\W_])(zip|plz|(zip|post|postal)?code)$)|[a-z](Zip|Code)$")
DATE_NAME = re.compile(r"(?i)date|day|time|birth|(^|[\W_])(dt|dob|at|on)$")
PLAIN = re.compile(r"\s*-?\d+(\.\d+)?\s*")
FEW_MARKS = 3
# A word ends at a space. Where no spaces are written, two characters count as one.
WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{2}|\pL\S*(\s|$)"
CELLS_TRIED = 20  # before all are parsed
MOST_STRINGS = 5000  # that `MixedNB` looks at


def choose_kind(name: Name, cells: Cells, n_rows: int) -> str | None:
    """Return the kind of a column, from a sample of a table of `n_rows` rows, or None if it has no value."""
    cells = cells.drop_missing_marks(MISSING)
    if len(cells.rows) == 0:
        return None
    if cells.family == "dates" or (cells.family == "strings" and _holds_dates(name, cells.values)):
        return "date"
    counts = np.bincount(cells.values.dictionary_encode().indices.to_numpy())
    is_few = len(counts) <= FEW_VALUES and REPEATS * len(counts) <= len(cells.rows)
    if cells.family == "booleans" or (cells.was_category and cells.family == "numbers") or is_few:
        return "categorical"
    if cells.family == "numbers":
        return _kind_of_numbers(name, cells.numbers()[:, 0], n_rows)
    if (numbers := _parse_if_numbers(cells.values)) is not None:
        is_plain = any(map(PLAIN.fullmatch, cells.values[:CELLS_TRIED].to_pylist()))
        return _kind_of_numbers(name, numbers, n_rows) if is_plain else "gaussian"
    n_words = _mean_words(cells.values)
    alone = np.count_nonzero(counts == 1) / len(cells.rows)
    if (n_words >= 3 and (alone >= 0.5 or len(counts) > MANY_PHRASES)) or (n_words >= 1.5 and alone >= 0.5):
        return "text"
    return "ignored" if alone >= MOSTLY and len(counts) >= FEWEST_IDS else "categorical"


def kind_of_strings(name: Name, cells: Cells) -> str | None:
    """Choose the kind of a column of strings for `MixedNB`, or return None to let its type decide.

    A first batch may be small, so this ignores no column, and takes a few short strings for categories.
    """
    if cells.family != "strings":
        return None
    sample = cells.sample_cells(MOST_STRINGS).drop_missing_marks(MISSING)
    if cells.was_category:
        return "categorical" if len(sample.rows) else None
    kind = choose_kind(name, sample, len(cells.rows))
    if kind in ("text", "gaussian") and len(sample.values.unique()) <= FEW_VALUES:
        are_whole = all(cell.strip().isdecimal() for cell in sample.values.unique().to_pylist())
        if are_whole or (kind == "text" and _mean_words(sample.values) < 3):
            return "categorical"
    return "categorical" if kind == "ignored" else kind


def _mean_words(strings: pa.Array) -> float:
    """Return the mean number of words in a cell."""
    return float(pc.mean(pc.count_substring_regex(strings[:CELLS_LOOKED_AT], WORD)).as_py())


def _holds_dates(name: Name, strings: pa.Array) -> bool:
    """Return whether the cells are dates. Digits alone, as in 20240301, need a column name that says so."""
    tried = strings[:CELLS_TRIED].to_pylist()
    if not DATE_NAME.search(str(name)) and all(map(PLAIN.fullmatch, tried)):
        return False
    if not any(re.search(r"\d", cell) for cell in tried) or read_dates(strings[:CELLS_TRIED]).is_bad().all():
        return False
    return bool(read_dates(strings).is_bad().mean() <= 1 - MOSTLY)


def _parse_if_numbers(strings: pa.Array) -> np.ndarray | None:
    """Return the numbers, if nearly all cells are numbers, or all but a few marks such as `?`."""
    tried = (cell.as_py().strip()[:LONGEST_CELL] for cell in strings[:CELLS_LOOKED_AT].unique())
    if not any(any(normalize_number(cell)) for cell in tried):
        return None
    if pc.any(pc.match_substring_regex(strings, r"^0[0-9]+$")).as_py():  # such as a postcode
        return None
    readings = read_numbers(strings)
    numbers, is_bad = readings.choose_values("."), readings.is_bad()
    numbers = numbers[~np.isnan(numbers)]
    if is_bad.mean() <= 1 - MOSTLY:
        return numbers
    n_marks = len(np.unique(readings.codes[is_bad]))
    return numbers if n_marks <= FEW_MARKS and len(np.unique(numbers)) > FEW_VALUES else None


def _kind_of_numbers(name: Name, numbers: np.ndarray, n_rows: int) -> str | None:
    """Return whether numbers are measurements ("gaussian"), codes ("categorical") or ids ("ignored")."""
    if len(numbers) == 0:
        return None
    if np.any(numbers % 1):
        return "gaussian"
    all_differ = len(np.unique(numbers)) == len(numbers)
    if ID_NAME.search(str(name)) or CODE_NAME.search(str(name)):
        return "ignored" if all_differ else "categorical"
    # Row numbers: measurements in so narrow a range would repeat. In a sorted file they give the label away.
    is_dense = len(numbers) >= FEWEST_IDS and numbers.max() - 2 * n_rows <= numbers.min()
    return "ignored" if all_differ and is_dense else "gaussian"
