"""How a column's cells were written in training, which settles the ambiguous cells of later tables."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from fastnb._base.stored import Stored, require
from fastnb._models.mixed.dates import DATE_ORDERS, parse_date_or_serial, read_dates
from fastnb._models.mixed.numbers import DECIMAL_MARKS, guess_decimal_mark, read_numbers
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


class Parsed(NamedTuple):
    """A column's values, with NaN where there is none, and what is wrong with each bad row's cell."""

    values: np.ndarray
    faults: dict[int, str]


@dataclass(frozen=True)
class Conventions(Stored):
    """A field is None until some cell of the training table has settled it."""

    decimal_mark: str | None = None
    groups_with_commas: bool = False  # whether commas separated thousands
    date_order: str | None = None
    na_is_category: bool = False

    def check_stored(self) -> None:
        require(self.decimal_mark in (None, *DECIMAL_MARKS), "decimal mark")
        require(self.date_order in (None, *DATE_ORDERS), "order of day and month")
        require(type(self.groups_with_commas) is type(self.na_is_category) is bool, "conventions")

    def __add__(self, other: Self) -> Self:
        """Keep what either has settled, and unsettle an order of dates that they disagree on."""
        orders = {self.date_order, other.date_order} - {None}
        return type(self)(
            self.decimal_mark or other.decimal_mark,
            self.groups_with_commas or other.groups_with_commas,
            orders.pop() if len(orders) == 1 else None,
            self.na_is_category or other.na_is_category,
        )

    @property
    def missing_marks(self) -> Collection[str]:
        """The strings that stand for a missing category or text."""
        return [mark for mark in MISSING if mark != "NA" or not self.na_is_category]

    def usual(self, is_date: bool) -> str | None:
        """Return the order of dates or the decimal mark that training settled."""
        return self.date_order if is_date else self.decimal_mark

    @staticmethod
    def read(strings: "pa.Array", is_date: bool) -> Readings:
        """Read strings as dates or as numbers, under both rival conventions."""
        return read_dates(strings, parse_date_or_serial) if is_date else read_numbers(strings)

    def resolve(
        self, readings: Readings, is_date: bool, of_table: str | None = None, has_semicolons: bool = False
    ) -> Parsed:
        """Give each cell one value.

        An ambiguous cell follows its column's other cells, or else `of_table`, which is what other columns
        show, or else training.
        """
        convention = None
        if readings.is_ambiguous().any():
            shown = readings.shown_conventions()
            convention = shown[0] if len(shown) == 1 else of_table or self.usual(is_date)
            if not (is_date or shown or of_table):
                convention = self._unshown_decimal_mark(readings, has_semicolons)
        values, is_bad = readings.choose_values(convention), readings.is_bad()
        causes = (TWO_DATES, NO_DATE) if is_date else (TWO_NUMBERS, NO_NUMBER)
        rows = np.flatnonzero(np.isnan(values) & ~readings.is_missing[readings.codes]).tolist()
        return Parsed(values, {row: causes[int(is_bad[row])] for row in rows})

    def _unshown_decimal_mark(self, readings: Readings, has_semicolons: bool) -> str | None:
        """Beside semicolons, a decimal point in training says nothing about a comma, if it had none."""
        has_comma = any("," in cell for cell in readings.cells)
        is_new = has_semicolons and has_comma and self.decimal_mark == "." and not self.groups_with_commas
        if is_new or not self.decimal_mark:
            return guess_decimal_mark(readings, has_semicolons)
        return self.decimal_mark
