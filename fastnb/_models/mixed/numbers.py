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
CELLS_LOOKED_AT = 100
MANY_GROUPED = 30  # so many numbers with exactly three decimals, and none with fewer, are no chance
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
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_MARKS = str.maketrans("\u2212\u2013\u2019\u066b\u066c\u066a", "--'.,%", "\u200e\u200f")
_NOT_DIGITS = str.maketrans("", "", ".,' ")


def to_ascii_digits(cell: str) -> str:
    """Replace full-width characters, special spaces and the digits of other scripts by ASCII ones."""
    if cell.isascii():
        return cell
    cell = unicodedata.normalize("NFKC", cell).translate(_MARKS)
    return re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), cell)


def spell_plainly(cell: str) -> list[str | None]:
    """Spell the cell's number as `float` takes it, for each of the decimal marks that can read it."""
    found = _AMOUNT.fullmatch(to_ascii_digits(cell))
    if not found:
        return [None, None]
    signs = "".join(filter("+-()".__contains__, found["before"] + found["after"]))
    if signs not in ("", "+", "-", "()"):
        return [None, None]
    sign, exponent = "-" * (signs in ("-", "()")), found["exponent"] or ""
    parts = (_DIGITS[mark].fullmatch(found["digits"]) for mark in DECIMAL_MARKS)
    return [
        part and f"{sign}{part['whole'].translate(_NOT_DIGITS) or 0}.{part['fraction'] or ''}{exponent}"
        for part in parts
    ]


def _parse_number(cell: str) -> tuple[float, float]:
    with_point, with_comma = spell_plainly(cell)
    return float(with_point or "nan"), float(with_comma or "nan")


def read_numbers(strings: "pa.Array", decimal_mark: str | None = None) -> Readings:
    """Read strings under both decimal marks. Knowing the column's usual mark only saves time."""
    import pyarrow as pa
    import pyarrow.compute as pc

    with suppress(pa.ArrowInvalid):
        strings[:CELLS_LOOKED_AT].cast(pa.float64())  # a cast that fails is slow
        numbers = strings.cast(pa.float64()).to_numpy(zero_copy_only=False)
        if np.count_nonzero(~np.isfinite(numbers)) == strings.null_count:
            if not pc.any(pc.match_substring(strings, ".")).as_py():
                return Readings.of_values({".": numbers, ",": numbers})
            if _shows_decimal_point(strings[:CELLS_LOOKED_AT]):
                return Readings.of_values({".": numbers, ",": np.full(len(numbers), np.nan)})
            if decimal_mark == ".":
                return Readings.of_values({".": numbers, ",": numbers})
    return Readings.of_strings(strings, DECIMAL_MARKS, _parse_number)


def _shows_decimal_point(plain: "pa.Array") -> bool:
    return any(cell and "." in cell and not _AMBIGUOUS.fullmatch(cell) for cell in plain.to_pylist())


def guess_decimal_mark(readings: Readings, has_semicolons: bool) -> str | None:
    """Choose the decimal mark of a column in which no cell shows it. Return None if it makes no difference.

    Beside numbers with no mark, `2.500` has a thousands separator: a program that writes 950 for 950.000
    would write 2.5. Otherwise a point is a decimal mark, and a comma is one only in a file with semicolons.
    """
    is_ambiguous = readings.is_ambiguous()
    marked = [to_ascii_digits(readings.cells[at]) for at in np.flatnonzero(is_ambiguous)]
    if not marked:
        return None
    used, other = (",", ".") if "," in marked[0] else (".", ",")
    has_unmarked = np.any(np.abs(readings.values["."][~is_ambiguous]) > 0)
    if has_unmarked and (len(marked) >= MANY_GROUPED or any(re.search(r"[.,]\d\d0", own) for own in marked)):
        return other
    return used if has_semicolons else "."


def groups_with_commas(readings: Readings) -> bool:
    """Tell whether some number has a comma, which beside a decimal point separates thousands."""
    return any("," in to_ascii_digits(cell) for cell in readings.cells)
