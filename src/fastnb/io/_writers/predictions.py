"""Writes predictions as CSV, JSON Lines or Parquet. Only Parquet needs pyarrow."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from json.encoder import encode_basestring
from pathlib import Path
from typing import IO, TYPE_CHECKING, TypeAlias

import numpy as np

from fastnb._base.checks import check_choice
from fastnb.io._compression import split_compression
from fastnb.io._writers.cells import escape_formula, format_list_cell, quote_csv_cell

if TYPE_CHECKING:
    import pyarrow as pa

TextColumn: TypeAlias = "list[str | None] | pa.Array"

FORMATS = ("csv", "jsonl", "parquet")
SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl", ".parquet": "parquet", ".pq": "parquet"}
MISLEADING_SUFFIXES = (".gz", ".zst", ".bz2", ".xz", ".zip", ".tsv", ".xls", ".xlsx")

NEEDS_ESCAPING = re.compile(r'[",;\t\r\n]|\0\s*[-+=@]')  # in cells that each follow a NUL


@dataclass(frozen=True)
class ResultColumns:
    """The columns of a result: the kept ones, then a label and a probability for each rank."""

    kept: Sequence[str]
    labels: Sequence[object]
    top_k: int = 1
    has_scores: bool = False  # of the chosen classes, in two more columns
    has_lists: bool = False  # one list of labels and one of probabilities, in place of ranks
    has_known_share: bool = False

    @property
    def no_label(self) -> int:
        """The class number that is written as an empty cell or a null."""
        return len(self.labels)

    @property
    def score_names(self) -> list[str]:
        """The names of the score columns, which come last and have one number in each row."""
        return ["class_probability", "log_odds"] * self.has_scores + ["known_share"] * self.has_known_share

    @property
    def names(self) -> list[str]:
        """The names of all the columns, in the order in which they are written."""
        ranks = ["", *(f"_{rank}" for rank in range(2, self.top_k + 1))]
        results = [name + rank for rank in ranks for name in ("label", "probability")]
        results = ["labels", "probabilities"] if self.has_lists else results
        results += self.score_names
        return unused_names(self.kept, results) + results


def unused_names(kept: Sequence[str], results: list[str]) -> list[str]:
    """Return the names of the kept columns, prefixed with "input_" where they clash with `results`."""
    names: list[str] = []
    for name in kept:
        while name.lower() in map(str.lower, results + names):
            name = f"input_{name}"
        names.append(name)
    return names


class PredictionWriter(ABC):
    """Writes batches of predictions to a file in one format."""

    @abstractmethod
    def write(
        self,
        kept: Sequence[TextColumn],
        classes: np.ndarray,
        probabilities: np.ndarray,
        scores: Sequence[np.ndarray] = (),
        counts: np.ndarray | None = None,
    ) -> None:
        """Write rows from the kept columns and from (rows x ranks) class numbers and probabilities.

        `scores` holds a column for each of the layout's `score_names`.
        If it has lists, `classes` and `probabilities` are flat, and row i has the next counts[i] of them.
        """

    @abstractmethod
    def finish(self) -> None:
        """Write whatever is still buffered, after the last row."""

    def close(self) -> None:  # noqa: B027
        """Release the writer's resources, whether or not the job finished."""


def result_format(path: Path | None, format: str | None) -> str:
    """Return `format` if it is given, or else the output format that the path's extension implies."""
    if format is not None:
        check_choice("The output format", format, FORMATS)
        return format
    stem, compression = split_compression("" if path is None else path.name)
    suffix = Path(stem).suffix.lower()
    if compression and SUFFIXES.get(suffix) == "parquet":
        raise ValueError(f"Parquet is compressed inside. Leave out {compression}.")
    if suffix in MISLEADING_SUFFIXES:
        raise ValueError(f"Results cannot be written as {suffix}. Use .csv, .jsonl or .parquet.")
    return SUFFIXES.get(suffix, "csv")


def open_writer(file: IO[bytes], format: str, layout: ResultColumns, raw: bool = False) -> PredictionWriter:
    """Return a writer of predictions in the given format. With `raw`, CSV cells are not formula-escaped."""
    if format == "parquet":
        return _ParquetPredictionWriter(file, layout)
    return _CsvPredictionWriter(file, layout, raw) if format == "csv" else _JsonPredictionWriter(file, layout)


def as_list(column: TextColumn) -> list[str | None]:
    """Return a column, which is a list or an Arrow array, as a list of strings and Nones."""
    return column if isinstance(column, list) else _to_arrow_strings(column).to_pylist()


class _TextPredictionWriter(PredictionWriter):
    """Writes CSV or JSON Lines by joining precomputed strings for the labels and probabilities."""

    INFINITY = "inf"
    _score_names: list[str]

    def __init__(
        self, file: IO[bytes], labels: list[str], prefixes: list[str], ending: str, header: str = ""
    ) -> None:
        """Keep the text that goes before each column's cell, and the cell of each label and of none."""
        self._file = file
        self._header = header
        self._prefixes = prefixes
        self._labels = np.array(labels, object)
        self._thousandths = np.array([f"{number / 1000:.3f}" for number in range(1001)], object)
        self._millionths = np.array([f"{number:03}" for number in range(1000)], object)
        self._ending = ending

    @abstractmethod
    def _format_cells(self, column: list[str | None]) -> Sequence[str]:
        """Return each value of a kept column as it is written in this format."""

    @abstractmethod
    def _format_lists(self, items: list[str], bounds: list[int]) -> Sequence[str]:
        """Return one cell for each row, which lists the items between that row's `bounds`."""

    def write(
        self,
        kept: Sequence[TextColumn],
        classes: np.ndarray,
        probabilities: np.ndarray,
        scores: Sequence[np.ndarray] = (),
        counts: np.ndarray | None = None,
    ) -> None:
        cells: list[Sequence[Sequence[str]]] = [[self._format_cells(as_list(column))] for column in kept]
        if counts is None:
            for rank in range(classes.shape[1]):
                cells.append([self._labels.take(classes[:, rank]).tolist()])
                cells.append(self._format_probabilities(probabilities[:, rank]))
        else:
            bounds = [0, *counts.cumsum().tolist()]
            cells.append([self._format_lists(self._labels.take(classes).tolist(), bounds)])
            cells.append(
                [
                    self._format_lists(
                        list(map(str.__add__, *self._format_probabilities(probabilities))), bounds
                    )
                ]
            )
        for name, values in zip(self._score_names, scores, strict=True):
            cells.append(
                [self._format_floats(values)] if name == "log_odds" else self._format_probabilities(values)
            )
        row: list[str] = []
        places = []
        for prefix, parts in zip(self._prefixes, cells, strict=True):
            row.append(prefix)
            for part in parts:
                places.append((len(row), part))
                row.append("")
        row.append(self._ending)
        pieces = row * len(classes if counts is None else counts)
        for place, part in places:
            pieces[place :: len(row)] = part
        self._write_text("".join(pieces))

    def finish(self) -> None:
        self._write_text("")

    def _format_probabilities(self, probabilities: np.ndarray) -> list[list[str]]:
        """Format probabilities to six decimals, as two columns of strings that are to be joined."""
        high, low = np.divmod(np.rint(probabilities * 1e6).astype(np.intp), 1000)
        return [self._thousandths.take(high).tolist(), self._millionths.take(low).tolist()]

    def _format_floats(self, values: np.ndarray) -> list[str]:
        """Format any floats to six decimals, in one call for speed."""
        return ("%.6f " * len(values) % tuple(values.tolist())).replace("inf", self.INFINITY).split()

    def _write_text(self, text: str) -> None:
        """Write and flush the text, after the header if that is still to be written."""
        # The header waits for the first rows, so that a job refused at its first record prints nothing.
        self._file.write((self._header + text).encode(errors="backslashreplace"))
        self._file.flush()
        self._header = ""


class _CsvPredictionWriter(_TextPredictionWriter):
    def __init__(self, file: IO[bytes], layout: ResultColumns, raw: bool) -> None:
        self._raw, self._score_names = raw, layout.score_names
        names = [self._format_cell(name) for name in layout.names]
        labels = [
            str(label) if layout.has_lists else self._format_cell(str(label)) for label in layout.labels
        ] + [""]
        super().__init__(file, labels, [""] + [","] * (len(names) - 1), "\n", ",".join(names) + "\n")

    def _format_cells(self, column: list[str | None]) -> Sequence[str]:
        cells = [cell or "" for cell in column]
        return (
            list(map(self._format_cell, cells)) if NEEDS_ESCAPING.search("\0" + "\0".join(cells)) else cells
        )

    def _format_lists(self, items: list[str], bounds: list[int]) -> Sequence[str]:
        return self._format_cells([format_list_cell(items[start:stop]) for start, stop in pairwise(bounds)])

    def _format_cell(self, text: str) -> str:
        """Return the text as a CSV cell, quoted if needed and, unless `raw`, escaped as no formula."""
        return quote_csv_cell(text if self._raw else escape_formula(text))


class _JsonPredictionWriter(_TextPredictionWriter):
    INFINITY = "1e999"  # JSON has no word for it

    def __init__(self, file: IO[bytes], layout: ResultColumns) -> None:
        self._score_names = layout.score_names
        prefixes = [f"{', ' if i else '{'}{encode_basestring(name)}: " for i, name in enumerate(layout.names)]
        labels = [json.dumps(label, ensure_ascii=False, default=str) for label in [*layout.labels, None]]
        super().__init__(file, labels, prefixes, "}\n")

    def _format_cells(self, column: list[str | None]) -> Sequence[str]:
        return ["null" if cell is None else encode_basestring(cell) for cell in column]

    def _format_lists(self, items: list[str], bounds: list[int]) -> Sequence[str]:
        return [f"[{', '.join(items[start:stop])}]" for start, stop in pairwise(bounds)]


class _ParquetPredictionWriter(PredictionWriter):
    def __init__(self, file: IO[bytes], layout: ResultColumns) -> None:
        import pyarrow as pa

        from fastnb.io._arrow import numbers
        from fastnb.io._writers.parquet import ParquetWriter

        labels = np.array(layout.labels)
        is_number = labels.dtype.kind in "iuf"
        cells = numbers(labels) if is_number else _to_arrow_strings(list(map(str, layout.labels)))
        self._labels = pa.concat_arrays([cells, pa.nulls(1, cells.type)])
        pair = [self._labels.type, pa.float64()]
        types = [pa.large_string()] * len(layout.kept)
        types += list(map(pa.list_, pair)) if layout.has_lists else pair * layout.top_k
        types += [pa.float64()] * len(layout.score_names)
        self._schema = pa.schema(zip(layout.names, types, strict=True))
        self._writer = ParquetWriter(file, self._schema)

    def write(
        self,
        kept: Sequence[TextColumn],
        classes: np.ndarray,
        probabilities: np.ndarray,
        scores: Sequence[np.ndarray] = (),
        counts: np.ndarray | None = None,
    ) -> None:
        import pyarrow as pa

        from fastnb.io._arrow import lists, numbers

        columns = [_to_arrow_strings(column) for column in kept]
        if counts is None:
            for rank in range(classes.shape[1]):
                columns.append(self._labels.take(numbers(classes[:, rank])))
                columns.append(numbers(probabilities[:, rank]))
        else:
            columns += [
                lists(counts, self._labels.take(numbers(classes))),
                lists(counts, numbers(probabilities)),
            ]
        columns += map(numbers, scores)
        self._writer.write(pa.RecordBatch.from_arrays(columns, schema=self._schema))

    def finish(self) -> None:
        self._writer.finish()

    def close(self) -> None:
        self._writer.close()


def _to_arrow_strings(column: TextColumn) -> "pa.Array":
    """Return a column as an Arrow array of strings.

    A list is converted through buffers, because `pyarrow.array` imports pandas.
    """
    import pyarrow as pa

    from fastnb.io._arrow import as_text

    if not isinstance(column, list):
        return as_text(column)
    cells = [(cell or "").encode(errors="backslashreplace") for cell in column]
    offsets = np.cumsum([0, *map(len, cells)], dtype=np.int64)
    return pa.LargeStringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(b"".join(cells)))
