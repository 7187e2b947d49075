"""Reads dates and times, in any usual spelling, as days since 1970 in UTC."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from fastnb._models.mixed.numbers import PROBE_CELLS, to_ascii_digits
from fastnb._models.mixed.readings import Readings

if TYPE_CHECKING:
    import pyarrow as pa
    from dateutil.parser import parser

DATE_ORDERS = ("dmy", "mdy")
EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)
MICROSECONDS_A_DAY = 86_400e6
FIRST_SHORT_YEAR = 1969  # as in POSIX, so that a year of two digits means the same whenever it is read
SERIAL_OF_EPOCH = 25_569  # in a spreadsheet's count of days
_NO_YEAR = datetime(4, 1, 1)
_TIME = re.compile(
    r"(?:T|,? (?:at )?)(?P<clock>\d\d?:\d\d(?::\d\d)?)(?P<fraction>[.,]\d+)?(?P<half> ?[ap]\.?m\b\.?)?"
    r" ?(?P<zone>(?:Z|UTC?|GMT|[ECMP][SD]T|CES?T|JST)\b)?(?P<offset> ?[-+]\d\d?(?::?\d\d)?\b)?",
    re.IGNORECASE,
)
_ZONE_HOURS = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"CET": 1, "CEST": 2, "JST": 9}
# dateutil finds a date in nearly anything, such as "12" or the version "1.2.3", so the shape comes first.
_YEAR_FIRST = re.compile(r"([12]\d{3})(?:[-/.年년] ?(\d\d?)[-/.月월] ?(\d\d?)[.日일]?|(\d\d)(\d\d))")
_YEAR_LAST = re.compile(r"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)")
_YEAR_AND_MONTH = re.compile(r"(?P<year>(?:19|20)\d\d)[-/年년] ?(?P<month>\d\d?)[月월]?")
_MONTH_AND_YEAR = re.compile(r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)")
_MONTH_NAME = re.compile(r"(?i)(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")


@cache
def _date_parser() -> "parser":
    """Return a dateutil parser that reads a year of two digits as one from 1969 to 2068."""
    from dateutil.parser import parser, parserinfo

    class FixedCentury(parserinfo):
        def convertyear(self, year: int, century_specified: bool = False) -> int:
            """Return the full year for a year that may have only two digits."""
            is_short = year < 100 and not century_specified
            return FIRST_SHORT_YEAR + (year - FIRST_SHORT_YEAR) % 100 if is_short else year

    return parser(FixedCentury())


def _count_days(year: str, month: str, day: str) -> float:
    """Return the days from 1970 to this date, or NaN if there is no such date."""
    try:
        full_year = _date_parser().info.convertyear(int(year)) if len(year) == 2 else int(year)
        return (datetime(full_year, int(month), int(day)) - EPOCH) / DAY
    except ValueError:
        return np.nan


@lru_cache(1 << 16)
def _parse_day(text: str) -> tuple[float, float]:
    """Return a date's days since 1970, read with the day first and with the month first."""
    days = np.nan
    if found := _YEAR_FIRST.fullmatch(text):
        days = _count_days(*filter(None, found.groups()))
    elif found := _YEAR_LAST.fullmatch(text):
        first, mark, second, year = found.groups()
        if mark != "." or len(year) == 4 or len(first + second) == 4:
            return _count_days(year, second, first), _count_days(year, first, second)
    elif found := _YEAR_AND_MONTH.fullmatch(text) or _MONTH_AND_YEAR.fullmatch(text):
        days = _count_days(found["year"], found["month"], "1")
    elif _MONTH_NAME.search(text):
        with suppress(ValueError, ArithmeticError):
            moment = _date_parser().parse(text, _NO_YEAR, ignoretz=True)
            days = np.nan if moment.year == _NO_YEAR.year else (moment - EPOCH) / DAY
    return days, days


@lru_cache(1 << 17)
def _parse_clock(text: str) -> float:
    """Return a time of day as a fraction of a day, or NaN if it is invalid."""
    try:
        return (_date_parser().parse(text, EPOCH) - EPOCH) / DAY
    except (ValueError, ArithmeticError):
        return np.nan


def parse_date(cell: str) -> tuple[float, float]:
    """Return the cell's days since 1970 under each of `DATE_ORDERS`, or NaN.

    The day and the time are parsed apart, because each repeats far more often than the two together.
    """
    cell, time = to_ascii_digits(cell), 0.0
    if found := _TIME.search(cell):
        cell = cell[: found.start()] + cell[found.end() :]
        time = _parse_clock(found["clock"] + (found["half"] or "").replace(".", ""))
        time += float((found["fraction"] or "0").replace(",", ".")) / 86_400 - _offset_hours(found) / 24
    day_first, month_first = _parse_day(cell)
    return day_first + time, month_first + time


def parse_date_or_serial(cell: str) -> tuple[float, float]:
    """Parse a cell that is known to be a date, which may also be a spreadsheet's serial or a Unix time."""
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", cell):
        days = float(cell) - SERIAL_OF_EPOCH
    elif found := re.fullmatch(r"([1-9]\d{8,9})(\d{3})?(\.0+)?", cell):
        days = float(f"{found[1]}.{found[2] or 0}") / 86_400
    else:
        return parse_date(cell)
    return days, days


def _offset_hours(time: re.Match[str]) -> float:
    """Return how many hours a matched time's zone is ahead of UTC."""
    if not time["offset"]:
        return _ZONE_HOURS.get((time["zone"] or "").upper(), 0)
    digits = time["offset"].strip(" +-").replace(":", "")
    hours = int(digits) if len(digits) <= 2 else int(digits[:-2]) + int(digits[-2:]) / 60
    return -hours if "-" in time["offset"] else hours


def days_of_timestamps(timestamps: "pa.Array") -> np.ndarray:
    """Convert Arrow timestamps in microseconds to days since 1970, with NaN for null."""
    return timestamps.cast("int64").to_numpy(zero_copy_only=False) / MICROSECONDS_A_DAY


def spell_date(days: float) -> str:
    """Spell a number of days since 1970 as an ISO date."""
    return str(np.datetime64(int(np.clip(days, -1e15, 1e15) // 1), "D"))


def read_dates(strings: "pa.Array", parse: Callable[[str], tuple[float, float]] = parse_date) -> Readings:
    """Read strings under both orders of day and month."""
    import pyarrow as pa

    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            strings[:PROBE_CELLS].cast(kind)  # a cast that fails is slow
            return Readings.of_values(dict.fromkeys(DATE_ORDERS, days_of_timestamps(strings.cast(kind))))
    readings = Readings.of_strings(strings, DATE_ORDERS, parse)
    if "mdy" not in readings.shown_conventions():  # where dates are written with points, the day comes first
        has_points = np.array([bool(re.match(r"\d\d?\.", cell)) for cell in readings.cells], bool)
        readings.values["mdy"][has_points & readings.is_ambiguous()] = np.nan
    return readings
