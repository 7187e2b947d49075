"""A column's cells, read under both of two rival conventions, such as day first and month first."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastnb._models.mixed.parsing import MISSING

if TYPE_CHECKING:
    import pyarrow as pa

LONGEST_CELL = 80  # a longer one is no number or date
_BLANKS = {mark.casefold() for mark in (*MISSING, "None", "NaT", "<NA>")}


class Readings(NamedTuple):
    """The values of a column's distinct cells under each convention, with NaN where a cell breaks it."""

    values: dict[str, np.ndarray]
    cells: list[str]  # trimmed; empty if no cell is bad or ambiguous
    is_missing: np.ndarray
    codes: np.ndarray  # each row's place among the distinct cells

    @classmethod
    def of_values(cls, values: dict[str, np.ndarray]) -> "Readings":
        """Wrap values that a library has parsed, one for each row. A row that has none is missing."""
        is_missing = np.isnan(np.fmax(*values.values()))
        return cls(values, [], is_missing, np.arange(len(is_missing)))

    @classmethod
    def of_strings(
        cls, strings: "pa.Array", conventions: tuple[str, str], parse: Callable[[str], tuple[float, float]]
    ) -> "Readings":
        """Parse each distinct cell once. `parse` gives a cell's value under each of the conventions."""
        encoded = strings.dictionary_encode(null_encoding="encode")
        cells = [(cell or "").strip() for cell in encoded.dictionary.to_pylist()]
        is_missing = np.array([cell.casefold() in _BLANKS for cell in cells], bool)
        pairs = [parse(cell) if len(cell) <= LONGEST_CELL else (np.nan, np.nan) for cell in cells]
        values = np.array(pairs, np.float64).reshape(-1, 2).T
        values[np.isinf(values)] = np.nan
        return cls(dict(zip(conventions, values, strict=True)), cells, is_missing, encoded.indices.to_numpy())

    def shown_conventions(self) -> list[str]:
        """List the conventions that some cell needs, because it breaks the other one."""
        is_readable = ~np.isnan(np.fmax(*self.values.values()))
        breaks = [np.isnan(values[is_readable]).any() for values in self.values.values()]
        return [name for name, other in zip(self.values, reversed(breaks), strict=True) if other]

    def is_ambiguous(self) -> np.ndarray:
        """Tell which of the distinct cells have different values under the two conventions."""
        first, second = self.values.values()
        return (first < second) | (first > second)

    def is_bad(self) -> np.ndarray:
        """Tell which rows have no value under either convention, and are not missing."""
        return (np.isnan(np.fmax(*self.values.values())) & ~self.is_missing)[self.codes]

    def choose_values(self, convention: str | None) -> np.ndarray:
        """Return each row's value, reading an ambiguous cell by the convention, or as NaN without one."""
        chosen = np.nan if convention is None else self.values[convention]
        return np.where(self.is_ambiguous(), chosen, np.fmax(*self.values.values()))[self.codes]
