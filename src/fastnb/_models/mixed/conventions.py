"""How a column's cells were written in training, which settles the ambiguous cells of later tables."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from fastnb._base.stored import Stored, require
from fastnb._models.mixed.dates import DATE_ORDERS, parse_date_or_serial, read_dates
from fastnb._models.mixed.numbers import DECIMAL_MARKS, guess_decimal_mark, has_percent_sign, read_numbers
from fastnb._models.mixed.parsing import MISSING
from fastnb._models.mixed.readings import Readings

if TYPE_CHECKING:
    import pyarrow as pa

NO_NUMBER, NO_DATE = "no number", "no date"
TWO_NUMBERS = "ambiguous, since the column has both decimal points and decimal commas. Write it in one way"
TWO_DATES = (
    "ambiguous, since nothing shows whether the day or the month comes first. "
    "Train with the column's kind as date-dmy or date-mdy, or write the year first"
)
OTHER_DATE_ORDER = (
    "ambiguous, since other dates in the table put the day and the month in another order than training did. "
    "Correct those, or write the year first"
)
NO_PERCENT_SIGN = (
    "ambiguous, since the column was trained on percentages and this is far above them. "
    "Write a percent sign or a fraction, as in 62% or 0.62"
)
STRAY_PERCENT_SIGN = (
    "ambiguous, since the column was trained on far larger numbers with no percent sign. "
    "Write it as in training: 12 for twelve, and 0.12 for twelve hundredths"
)
# A number in another notation than training's may be meant 100 times as large or as small. It is refused
# if it lies beyond these multiples of the largest number of training.
MAX_BARE_RATIO, MIN_PERCENTAGE_RATIO = 3, 0.1


class Parsed(NamedTuple):
    """A column's values, with NaN where there is none, and what is wrong with each bad row's cell."""

    values: np.ndarray
    faults: dict[int, str]


@dataclass(frozen=True)
class Conventions(Stored):
    """How a column was written in training, such as its decimal mark and its order of day and month.

    A field is None until some cell of the training table has settled it.
    """

    decimal_mark: str | None = None
    groups_with_commas: bool = False  # whether commas separated thousands
    date_order: str | None = None
    na_is_category: bool = False
    has_percent_signs: bool = False
    max_magnitude: float | None = None  # the largest absolute value of a numeric column

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        require(self.decimal_mark in (None, *DECIMAL_MARKS), "decimal mark")
        require(self.date_order in (None, *DATE_ORDERS), "order of day and month")
        require(type(self.groups_with_commas) is type(self.na_is_category) is bool, "conventions")
        require(type(self.has_percent_signs) is bool, "conventions")
        largest = self.max_magnitude
        require(largest is None or (type(largest) is float and 0 <= largest < np.inf), "largest number")

    def __add__(self, other: Self) -> Self:
        """Keep what either has settled, and unsettle an order of dates that they disagree on."""
        for percentages, bare in ((self, other), (other, self)):
            largest = bare.max_magnitude or 0.0
            if not bare.has_percent_signs and largest > 1 and percentages.exceeds_percentages(largest):
                raise ValueError(
                    f"one model was trained on percentages, and the other on numbers up to {largest:g} "
                    "with no percent sign. Write the column in one way."
                )
        orders = {self.date_order, other.date_order} - {None}
        return type(self)(
            self.decimal_mark or other.decimal_mark,
            self.groups_with_commas or other.groups_with_commas,
            orders.pop() if len(orders) == 1 else None,
            self.na_is_category or other.na_is_category,
            self.has_percent_signs or other.has_percent_signs,
            max({self.max_magnitude, other.max_magnitude} - {None}, key=lambda own: own or 0, default=None),
        )

    def with_magnitude_of(self, numbers: np.ndarray) -> Self:
        """Return these conventions, with `max_magnitude` raised to cover more numbers of training."""
        largest = max(self.max_magnitude or 0.0, float(numbers.max()), -float(numbers.min()))
        return self if largest == self.max_magnitude else replace(self, max_magnitude=largest)

    def with_percent_signs_of(self, readings: Readings) -> Self:
        """Return these conventions, noting whether a column's first numbers are written as percentages."""
        if self.max_magnitude is not None or not (is_percentage := has_percent_sign(readings)).any():
            return self
        values = readings.choose_values(self.decimal_mark or ".")
        fractions = values[np.isfinite(values) & (is_percentage | (np.abs(values) <= 1))]
        return replace(self, has_percent_signs=True).with_magnitude_of(fractions) if len(fractions) else self

    def exceeds_percentages(self, numbers: np.ndarray | float) -> np.ndarray:
        """Tell which numbers are so far above the percentages of training that 62 may stand for 62%."""
        limit = MAX_BARE_RATIO * (self.max_magnitude or 1 / MAX_BARE_RATIO)
        return np.asarray(np.abs(numbers) > (limit if self.has_percent_signs else np.inf))

    @property
    def missing_marks(self) -> Collection[str]:
        """The strings that stand for a missing category or text."""
        return [mark for mark in MISSING if mark != "NA" or not self.na_is_category]

    def trained_convention(self, is_date: bool) -> str | None:
        """Return the order of dates or the decimal mark that training settled."""
        return self.date_order if is_date else self.decimal_mark

    @staticmethod
    def read(strings: "pa.Array", is_date: bool) -> Readings:
        """Parse strings as dates in both orders of day and month, or as numbers with both decimal marks."""
        return read_dates(strings, parse_date_or_serial) if is_date else read_numbers(strings)

    def resolve(
        self, readings: Readings, is_date: bool, of_table: str | None = None, has_semicolons: bool = False
    ) -> Parsed:
        """Choose one value for each cell from its two readings, and report the cells that have none.

        An ambiguous cell follows its column's other cells, or else `of_table`, which is what other columns
        show, or else training. But a date is never read in another order than that of training, because
        one mistyped row would then change the others.
        """
        convention = None
        causes = (TWO_DATES, NO_DATE) if is_date else (TWO_NUMBERS, NO_NUMBER)
        if readings.is_ambiguous().any():
            shown = readings.shown_conventions()
            convention = shown[0] if len(shown) == 1 else of_table or self.trained_convention(is_date)
            if not (is_date or shown or of_table):
                convention = self._default_decimal_mark(readings, has_semicolons)
            if is_date and self.date_order not in (None, convention):
                convention, causes = None, (OTHER_DATE_ORDER, NO_DATE)
        values, is_bad = readings.choose_values(convention), readings.is_bad()
        rows = np.flatnonzero(np.isnan(values) & ~readings.is_missing[readings.codes]).tolist()
        faults = {row: causes[int(is_bad[row])] for row in rows}
        if not is_date and (rows := self._find_ambiguous_percentages(readings, values)):
            values[rows] = np.nan
            faults |= dict.fromkeys(rows, NO_PERCENT_SIGN if self.has_percent_signs else STRAY_PERCENT_SIGN)
        return Parsed(values, faults)

    def _find_ambiguous_percentages(self, readings: Readings, values: np.ndarray) -> list[int]:
        """List the rows that a percent sign, or the lack of one, may have put on the wrong scale."""
        largest = self.max_magnitude or 0.0
        if self.has_percent_signs:
            is_ambiguous = ~has_percent_sign(readings) & self.exceeds_percentages(values)
        elif largest > 1 and readings.cells:
            is_small = (values != 0) & (np.abs(values) <= MIN_PERCENTAGE_RATIO * largest)
            is_ambiguous = has_percent_sign(readings) & is_small
        else:
            return []
        rows: list[int] = np.flatnonzero(is_ambiguous).tolist()
        return rows

    def _default_decimal_mark(self, readings: Readings, has_semicolons: bool) -> str | None:
        """Choose the decimal mark of a column in which no cell shows it.

        Beside semicolons, a decimal point in training says nothing about a comma, if it had none.
        """
        has_comma = any("," in cell for cell in readings.cells)
        is_new = has_semicolons and has_comma and self.decimal_mark == "." and not self.groups_with_commas
        if is_new or not self.decimal_mark:
            return guess_decimal_mark(readings, has_semicolons)
        return self.decimal_mark
