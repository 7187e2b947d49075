"""Writes chosen records of a corpus as they were read, in the format they came in."""

from collections.abc import Mapping, Sequence
from typing import IO, Protocol

import numpy as np
import pyarrow as pa

from fastnb._base.column_names import find_named_columns
from fastnb._base.labels import Labels
from fastnb.io._arrow import as_arrow, byte_size, lists, numbers, strings, take
from fastnb.io._corpus import Batch, Corpus
from fastnb.io._readers.formats import format_of
from fastnb.io._reading import format_from_extension
from fastnb.io._record_writers.tables import SharedStorage, TableWriter
from fastnb.io._record_writers.text import (
    CsvRecordWriter,
    JsonArrayWriter,
    JsonLinesWriter,
    LineWriter,
    MboxWriter,
    record_bytes,
)
from fastnb.io._request import Framing

__all__ = [
    "RecordWriter",
    "SharedStorage",
    "check_one_file",
    "check_passable",
    "find_path_columns",
    "raw_size",
]


class _FormatWriter(Protocol):
    """Copies the records of one file format."""

    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Refuse an input file whose records cannot follow those written so far."""

    def write(self, raw: pa.Array, rows: np.ndarray, added: dict[str, pa.Array]) -> int:
        """Copy the chosen `rows` of `raw` with the `added` fields, and return their size in bytes."""

    def finish(self) -> None:
        """Write whatever must follow the last record."""

    def close(self) -> None:
        """Release the writer's resources, whether or not the job finished."""


_TEXT_WRITERS: dict[str, type[LineWriter]] = {
    "jsonl": JsonLinesWriter,
    "json": JsonArrayWriter,
    "csv": CsvRecordWriter,
    "lines": LineWriter,
    "fasttext": LineWriter,
    "mail": MboxWriter,
}
_TABLE_FORMATS = ("parquet", "arrow")
_SAME_READER = {"tsv": "csv", "json": "jsonl"}  # the content tells these apart, not the name


class RecordWriter:
    """Writes records of `corpus`, which `Corpus.with_raw_records` made, to an open binary file.

    `added` maps a new field's name to a NumPy array, Arrow array, list or `Labels` with a value for each
    row. Every call passes the same names, or after the first none, for records that were not judged.
    All the writers of a job share one `storage`. A Parquet or Arrow file gains the `path_columns` that it
    lacks, from the `key=value` folders of its inputs.
    """

    def __init__(
        self, file: IO[bytes], corpus: Corpus, storage: SharedStorage, path_columns: Sequence[str] = ()
    ) -> None:
        check_records_copyable(corpus)
        self._file, self._corpus, self._storage = file, corpus, storage
        self._writer: _FormatWriter | None = None
        self._path_columns, self._format = path_columns, ""
        self._checked_input: object = None

    def write(self, batch: Batch, rows: np.ndarray, added: Mapping[str, object] | None = None) -> int:
        """Write the batch's `rows`, which are sorted, and return their size as `raw_size` counts it."""
        columns = _as_columns(added)
        if self._path_columns and batch.framing.format in _TABLE_FORMATS:
            values = dict(batch.source.constants)
            lacking = [
                key for key in self._path_columns if not find_named_columns(key, batch.framing.layout.names)
            ]
            columns = {key: strings([values.get(key)] * len(rows)) for key in lacking} | columns
        try:
            writer = self._open_format_writer(batch.framing, columns)
            if self._checked_input != (batch.source, batch.framing):
                if batch.framing.format != self._format:
                    raise ValueError(_mixed_formats_message(self._format, batch.framing.format))
                writer.check_input_file(batch.framing, batch.raw)
                self._checked_input = batch.source, batch.framing
            return writer.write(batch.raw, rows, columns) if len(rows) else 0
        except (ValueError, NotImplementedError) as error:
            raise ValueError(f"{batch.source.name}: {error}") from None

    def finish(self, added: Mapping[str, object] | None = None) -> None:
        """Write whatever must follow the last record, such as a footer.

        If `write` was never called, the empty columns of `added` join the header.
        """
        if framing := self._corpus.framing:
            self._open_format_writer(framing, _as_columns(added))
        if self._writer:
            self._writer.finish()

    def close(self) -> None:
        """Release the writer's resources, whether or not the job finished, and leave the file open."""
        if self._writer:
            self._writer.close()

    def _open_format_writer(self, framing: Framing, added: dict[str, pa.Array]) -> _FormatWriter:
        """Return the writer for the input's format, which the first call creates."""
        if self._writer is None:
            if framing.format in _TABLE_FORMATS:
                self._writer = TableWriter(self._file, framing, added, self._storage)
            else:
                encoding = self._corpus.request.encoding
                self._writer = _TEXT_WRITERS[framing.format](self._file, framing, added, encoding)
            self._format = framing.format
        return self._writer


def raw_size(batch: Batch, rows: np.ndarray | None = None) -> int:
    """Return the size in bytes of a batch's records: as UTF-8 for text, and in memory for tables."""
    raw = batch.raw if rows is None or len(rows) == len(batch.raw) else take(batch.raw, rows)
    return byte_size(raw) if raw.type.num_fields else len(record_bytes(raw))


def check_records_copyable(corpus: Corpus, to_one_file: bool = True) -> None:
    """Refuse a corpus whose records cannot be written back unchanged, as far as its file names show."""
    sources, request = corpus.sources, corpus.request
    if request.encoding_errors != "strict":
        raise ValueError(
            "Records cannot be written unchanged under `encoding_errors='replace'`. "
            "Name their `encoding`, or pass `skip_bad_rows=True`."
        )
    first = None
    for source in sources:
        format = "folder" if source.is_folder else format_of(source, request)
        if format is None:
            continue
        if (reader := _SAME_READER.get(format, format)) not in (*_TEXT_WRITERS, *_TABLE_FORMATS):
            raise ValueError(
                f"{source.name}: the {format} format has no records that can be written back. "
                "Use 'fastnb predict' with `keep='path'` to list each document's class."
            )
        first = first or format
        if to_one_file and reader != _SAME_READER.get(first, first):
            raise ValueError(f"{source.name}: {_mixed_formats_message(first, format)}")


def check_one_file(corpus: Corpus, output: str) -> None:
    """Refuse an output file whose extension names another format than that of the input's records."""
    sources, request = corpus.sources, corpus.request
    promised, own = format_from_extension(output), format_of(sources[0], request)
    fitting = {
        _SAME_READER.get(format, format)
        for format in (own, format_from_extension(sources[0].file_name))
        if format
    }
    if promised and own and _SAME_READER.get(promised, promised) not in fitting:
        raise ValueError(
            f"The output {output} is named as {promised}, but records keep their format, which is {own}. "
            "Give it the input's extension."
        )
    if own not in _TABLE_FORMATS and (keys := find_path_columns(corpus)):
        request.warn(
            f"{output} lacks the column {keys[0]!r}, which is in folder names. Write a folder to keep it."
        )


def find_path_columns(corpus: Corpus) -> tuple[str, ...]:
    """Return the keys of the `key=value` folders that the corpus's files lie in."""
    return tuple(dict.fromkeys(key for source in corpus.sources for key, _ in source.constants))


def _mixed_formats_message(first: str, other: str) -> str:
    return f"its format is {other}, but an earlier file's is {first}, and one output holds one format."


def _as_columns(added: Mapping[str, object] | None) -> dict[str, pa.Array]:
    """Return the added fields as Arrow arrays, by name."""
    return {name: _as_column(values) for name, values in (added or {}).items()}


def _as_column(values: object) -> pa.Array:
    """Return the values of an added field as an Arrow array."""
    if isinstance(values, Labels):
        return lists(values.sizes, take(_as_column(values.classes), values.codes))
    if isinstance(values, np.ndarray):
        return numbers(values) if values.dtype.kind in "iuf" else strings(list(map(str, values.tolist())))
    column = as_arrow(values)
    return column.dictionary_decode() if hasattr(column, "dictionary_decode") else column
