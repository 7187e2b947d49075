"""Divides records into older ones to train on and the newest ones to test on."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fastnb._base.labels import Labels
from fastnb._jobs.validation.records import RecordFacts, hash_inputs
from fastnb._models.mixed.dates import DATE_ORDERS, parse_date_or_serial, read_dates
from fastnb._models.mixed.numbers import PROBE_CELLS, read_numbers
from fastnb._models.mixed.readings import Readings
from fastnb.io import Batch, Corpus
from fastnb.io._arrow import as_arrow, as_text
from fastnb.io._subsets import BatchSpool, CorpusSubset

MOST_TRACKED = 100_000  # times that the cutoff is chosen from, evenly spaced among the records
MONTH_POINT_YEAR = r"^(0?[1-9]|1[0-2])\.((?:19|20)\d\d)$"  # as a number, 12.2023 would come after 01.2024


class TimeSplit:
    """Tests on the newest records, about one in `n_parts`. Records of the same time stay together.

    It is used as `FoldSplit` is. Times are read both ways (day or month first, decimal point or comma)
    until the whole column has shown which is meant.
    """

    n_splits = 1

    def __init__(
        self, facts: RecordFacts, n_parts: int, column: str, date_order: str | None, corpus: Corpus
    ) -> None:
        self._facts, self._n_parts, self._column, self._corpus = facts, n_parts, column, corpus
        self._date_order, self._are_dates = date_order, None if date_order is None else True
        self._breaches: dict[int, str] = {}  # for each reading, the first cell that rules it out
        self._times, self._cells = np.empty((0, 2)), np.empty(0, object)
        self._stride, self._n_records, self._n_undated = 1, 0, 0
        self._reading, self._cutoff = 0, np.inf
        self._tested_keys = np.empty(0, np.uint64)  # sorted

    def add(self, batch: Batch, labels: Labels) -> None:
        """Note the times of a batch."""
        cells = pc.utf8_trim_whitespace(as_text(as_arrow(batch.kept[self._column])))
        readings = self._read_cells(cells)
        times = np.column_stack(list(readings.values.values()))[readings.codes]
        is_undated = np.isnan(times).all(axis=1)

        def describe_cell(row: int) -> str:
            cell = cells[row].as_py() or ""
            return f"{batch.source.name}, record {batch.numbers[row]}, has {cell[:60]!r}"

        if is_undated.any() and not self._corpus.skip_bad_rows:
            raise ValueError(
                f"{describe_cell(int(is_undated.argmax()))} in the `time` column, which is no "
                "time like the others. It needs all dates, such as 2024-12-31, or all numbers. "
                "To leave out such records, pass `skip_bad_rows=True`."
            )
        self._n_undated += int(is_undated.sum())
        for reading, is_breach in enumerate(np.isnan(times).T & ~is_undated):
            if is_breach.any():
                self._breaches.setdefault(reading, describe_cell(int(is_breach.argmax())))
        self._facts.write(batch, times)
        rows = np.flatnonzero(~is_undated)
        rows, self._n_records = (
            rows[-self._n_records % self._stride :: self._stride],
            self._n_records + len(rows),
        )
        self._times = np.concatenate([self._times, times[rows]])
        self._cells = np.append(self._cells, cells.take(rows).to_numpy(zero_copy_only=False))
        while len(self._times) > MOST_TRACKED:
            self._times, self._cells, self._stride = self._times[::2], self._cells[::2], 2 * self._stride

    def settle(self) -> dict[str, object]:
        """Choose the time at which the test begins, and return what the report says of it."""
        readings = self._list_possible_readings()
        cutoffs = [_choose_cutoff(self._times[:, reading], self._n_parts) for reading in readings]
        is_new = self._times[:, readings] >= cutoffs
        if np.any(is_new[:, 0] != is_new[:, -1]):
            cell = self._cells[np.argmax(self._times[:, 0] != self._times[:, 1])]
            doubt = (
                "the day or the month first. Pass `date_order='dmy'` or `date_order='mdy'`"
                if self._are_dates
                else "a decimal mark or a thousands separator. Write the numbers without separators"
            )
            raise ValueError(f"The `time` column is ambiguous: {cell!r:.60} may have {doubt}.")
        if not is_new.any():
            raise ValueError(f"The `time` column {self._column!r:.60} needs two or more different times.")
        self._reading, self._cutoff = readings[0], cutoffs[0]
        if self._n_undated:
            self._corpus.skipped += self._n_undated
            self._corpus.problems.append(f"Records with no date or number in `time`: {self._n_undated:,}.")
        first = self._cells[np.argmax(self._times[:, self._reading] == self._cutoff)]
        return {"folds": 1, "time": self._column, "tested_from": first}

    def exclude_copies(self, spool: BatchSpool) -> None:
        """Keep the older copies of the tested documents out of training. Call it after `settle`."""
        tested = CorpusSubset(self._corpus, partial(self.mark_test, fold=0), spool)
        self._tested_keys = np.unique(np.concatenate([hash_inputs(batch, False) for batch in tested]))
        if not any(self.mark_training(batch, 0).any() for batch in spool.read(tested)):
            raise ValueError(
                "Every older record is a copy of one of the newest, so none is left to train on."
            )

    def mark_test(self, batch: Batch, fold: int) -> np.ndarray:
        """Return which records of a batch are the newest."""
        return self._facts.read(batch, np.float64)[:, self._reading] >= self._cutoff

    def mark_training(self, batch: Batch, fold: int) -> np.ndarray:
        """Return which records of a batch are older than all that are tested, and no copy of one."""
        is_learnt = self._facts.read(batch, np.float64)[:, self._reading] < self._cutoff
        if len(self._tested_keys):
            keys = hash_inputs(batch, False)
            is_learnt &= self._tested_keys.take(np.searchsorted(self._tested_keys, keys), mode="clip") != keys
        return is_learnt

    def _read_cells(self, cells: pa.Array) -> Readings:
        """Read cells as dates or as numbers, whichever the column's first cells are."""
        if self._are_dates is None:
            first = cells.filter(pc.match_substring_regex(cells, r"\pN"))[:PROBE_CELLS]
            if not len(first):
                return read_dates(cells)
            is_number = ~read_numbers(first).is_bad()
            is_date = ~read_dates(first, parse_date_or_serial).is_bad()
            are_months = pc.match_substring_regex(first, MONTH_POINT_YEAR).false_count == 0
            self._are_dates = bool(are_months or is_date.sum() >= is_number.sum() < len(first))
        if not self._are_dates:
            return read_numbers(cells)
        return read_dates(pc.replace_substring_regex(cells, MONTH_POINT_YEAR, r"\1/\2"), parse_date_or_serial)

    def _list_possible_readings(self) -> list[int]:
        """Return the readings under which every cell has a value, or raise ValueError if there is none."""
        if self._date_order is not None:
            if breach := self._breaches.get(reading := DATE_ORDERS.index(self._date_order)):
                raise ValueError(f"{breach} in the `time` column, against `date_order={self._date_order!r}`.")
            return [reading]
        if len(self._breaches) == 2:
            mixed = "day-first and month-first dates" if self._are_dates else "decimal points and commas"
            raise ValueError(
                f"The `time` column mixes {mixed}: {self._breaches[0]}, and {self._breaches[1]}. "
                "Write them all one way."
            )
        return [reading for reading in (0, 1) if reading not in self._breaches]


def _choose_cutoff(times: np.ndarray, n_parts: int) -> float:
    """Return the time from which on about one in `n_parts` lie, and not all. It is infinite if none does."""
    values, n_older = np.unique(np.sort(times), return_index=True)
    if len(values) < 2:
        return np.inf
    return float(values[1:][np.abs(n_older[1:] - len(times) * (1 - 1 / n_parts)).argmin()])
