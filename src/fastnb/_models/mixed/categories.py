"""Tells which strings are spellings of one category."""

import re
import unicodedata
from collections.abc import Iterable

from fastnb._models.mixed.dates import parse_date
from fastnb._models.mixed.numbers import normalize_number, to_ascii_digits
from fastnb._models.mixed.parsing import MISSING
from fastnb._models.mixed.readings import LONGEST_CELL

_TRUTHS = {"true": "1", "yes": "1", "y": "1", "t": "1", "false": "0", "no": "0", "n": "0", "f": "0"}
_CODE = re.compile(r"[A-Z][A-Z0-9]{0,4}")
_NOT_CODES = {"TRUE", "FALSE", "YES", "NO", "MALE", "LOW", "HIGH"}
# As numbers, the postcode 01234 would be 1234, and the version 3.10 would be 3.1.
_KEPT_AS_WRITTEN = re.compile(r"0\d+|\d+\.\d*[1-9]0+")
_DIGIT = re.compile(r"\d")


def category_key(cell: str) -> str:
    """Return what a category's spellings share, whatever their case, spacing, final stop or number format."""
    if len(cell) > LONGEST_CELL:  # normalizing takes quadratic time on a run of combining marks
        return " ".join(cell.casefold().split())
    cell = " ".join(unicodedata.normalize("NFKC", cell).replace("\0", "").split())
    if _DIGIT.search(cell) and not _KEPT_AS_WRITTEN.fullmatch(cell) and (number := _shortest_number(cell)):
        return number
    return (cell.removesuffix(".") or cell).casefold().replace("i\u0307", "i")


def category_value(cell: str) -> str | None:
    """Return the truth value, number or date that a cell spells, as a key, or None if there is none."""
    cell = cell.strip()
    if len(cell) > LONGEST_CELL or not _DIGIT.search(cell):
        return _TRUTHS.get(cell.casefold())
    day_first, month_first = parse_date(cell)
    return _shortest_number(cell) or (f"day {day_first}" if day_first == month_first else None)


def _shortest_number(cell: str) -> str | None:
    """Return a cell's number in its shortest plain spelling, or None if it is no plain amount."""
    with_point, with_comma = normalize_number(cell)
    number = with_point or with_comma
    if not number or "e" in number.lower() or to_ascii_digits(cell).endswith("-"):
        return None
    return re.sub(r"^0+(?=\d)", "", number.rstrip("0").rstrip("."))


def are_upper_case_codes(cells: Iterable[str]) -> bool:
    """Tell whether these are codes such as `EU` and `APAC`, among which `NA` is one more."""
    others = {cell.strip() for cell in cells}.difference(MISSING)
    return all(map(_CODE.fullmatch, others)) and any(len(code) > 1 for code in others - _NOT_CODES)
