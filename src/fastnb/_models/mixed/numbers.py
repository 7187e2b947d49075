"""Reads numbers as people write them: with thousands separators, a currency, a percent sign or any digits."""

import re
import unicodedata
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from fastnb._models.mixed.readings import Readings

if TYPE_CHECKING:
    import pyarrow as pa

DECIMAL_MARKS = (".", ",")
PROBE_CELLS = 100  # are tried first, before a whole column is
MIN_GROUPED_NUMBERS = 30  # so many numbers with exactly three decimals, and none with fewer, are no chance
_CURRENCY = (
    r"(?:[A-Z]{0,2}[$£¥¢฿\u20a0-\u20c0]|USD|EUR|GBP|JPY|CNY|RMB|INR|CHF|CAD|AUD|NZD|HKD|SGD|SEK"
    r"|NOK|DKK|PLN|CZK|HUF|RUB|TRY|BRL|MXN|ZAR|KRW|kr\.?|Rs\.?|zł|Kč|Ft|руб\.?|円|元|원)"
)
_AMOUNT = re.compile(
    rf"(?P<before>[-+(]? ?(?:(?:{_CURRENCY}|%) ?[-+(]? ?)?)"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?[.,]?)(?P<exponent>[eE][-+]?[0-9]+)?"
    rf"(?P<after>[-)]?(?: ?(?:{_CURRENCY}|%))?\)?)"
)
# Groups of three digits, or India's lakhs and crores.
_DIGITS = {
    mark: re.compile(
        rf"(?P<whole>\d*|[1-9]\d{{0,2}}([{other}' ])\d{{3}}(?:\2\d{{3}})*"
        rf"|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d*))?"
    )
    for mark, other in ((".", ","), (",", "."))
}
_GROUPED = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
_MARKS = str.maketrans("\u2212\u2013\u2019\u066b\u066c\u066a", "--'.,%", "\u200e\u200f")
_NOT_DIGITS = str.maketrans("", "", ".,' ")


def to_ascii_digits(cell: str) -> str:
    """Replace full-width characters, special spaces and the digits of other scripts by ASCII ones."""
    if cell.isascii():
        return cell
    cell = unicodedata.normalize("NFKC", cell).translate(_MARKS)
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), cell)


def normalize_number(cell: str) -> list[str | None]:
    """Spell the cell's number as `float` takes it, for each of the decimal marks that can read it."""
    found = _AMOUNT.fullmatch(to_ascii_digits(cell))
    if not found:
        return [None, None]
    signs = "".join(filter("+-()".__contains__, found["before"] + found["after"]))
    if signs not in ("", "+", "-", "()"):
        return [None, None]
    sign, exponent = "-" * (signs in ("-", "()")), found["exponent"] or ""
    parts = (_DIGITS[mark].fullmatch(found["digits"]) for mark in DECIMAL_MARKS)
    is_percentage = "%" in found["before"] + found["after"]
    return [part and f"{sign}{_join_digits(part, is_percentage)}{exponent}" for part in parts]


def _join_digits(digits: re.Match[str], is_percentage: bool) -> str:
    """Join a number's whole part and fraction with a decimal point, two places earlier in a percentage.

    Moving the point makes `12%` the very float that `0.12` is, which a division by 100 may not.
    """
    whole, fraction = digits["whole"].translate(_NOT_DIGITS), digits["fraction"] or ""
    if is_percentage:
        whole, fraction = whole[:-2], whole[-2:].zfill(2) + fraction
    return f"{whole or 0}.{fraction}"


def has_percent_sign(readings: Readings) -> np.ndarray:
    """Tell which rows of a column are written with a percent sign."""
    if not readings.cells:
        return np.zeros(len(readings.codes), bool)
    return np.array(["%" in to_ascii_digits(cell) for cell in readings.cells])[readings.codes]


def _parse_number(cell: str) -> tuple[float, float]:
    """Return a cell's value under a decimal point and under a decimal comma, or NaN."""
    with_point, with_comma = normalize_number(cell)
    return float(with_point or "nan"), float(with_comma or "nan")


def read_numbers(strings: "pa.Array") -> Readings:
    """Read strings under both decimal marks."""
    import pyarrow as pa

    with suppress(pa.ArrowInvalid):
        strings[:PROBE_CELLS].cast(pa.float64())  # a cast that fails is slow
        numbers = strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if np.count_nonzero(~np.isfinite(numbers)) == strings.null_count:
            return Readings.of_values({".": numbers, ",": _read_points_as_separators(strings, numbers)})
    return Readings.of_strings(strings, DECIMAL_MARKS, _parse_number)


def _read_points_as_separators(plain: "pa.Array", numbers: np.ndarray) -> np.ndarray:
    """Return what plain numbers would be under a decimal comma. One such as 1.5 rules that out for all."""
    import pyarrow.compute as pc

    for cells in (plain[:PROBE_CELLS], plain):
        has_point = pc.match_substring(cells, ".")
        if (
            has_point.true_count
            and pc.match_substring_regex(cells, _GROUPED).true_count < has_point.true_count
        ):
            return np.full(len(numbers), np.nan)
    if not has_point.true_count:
        return numbers
    return np.where(
        has_point.fill_null(False).to_numpy(zero_copy_only=False), np.round(numbers * 1000), numbers
    )


def guess_decimal_mark(readings: Readings, has_semicolons: bool) -> str | None:
    """Choose the decimal mark of a column in which no cell shows it. Return None if it makes no difference.

    Beside numbers with no mark, `2.500` has a thousands separator: a program that writes 950 for 950.000
    would write 2.5. Otherwise a point is a decimal mark, and a comma is one only in a file with semicolons.
    """
    is_ambiguous = readings.is_ambiguous()
    if not is_ambiguous.any():
        return None
    with_point, with_comma = (np.abs(readings.values[mark][is_ambiguous]) for mark in DECIMAL_MARKS)
    used, other = DECIMAL_MARKS if with_point[0] < with_comma[0] else reversed(DECIMAL_MARKS)
    thousands = np.unique(np.maximum(with_point, with_comma))
    has_unmarked = np.any(np.abs(readings.values["."][~is_ambiguous]) > 0)
    if has_unmarked and (len(thousands) >= MIN_GROUPED_NUMBERS or np.any(thousands % 10 == 0)):
        return other
    return used if has_semicolons else "."


def any_cell_has_comma(readings: Readings) -> bool:
    """Tell whether some cell has a comma, which beside a decimal point separates thousands."""
    return any("," in to_ascii_digits(cell) for cell in readings.cells)
