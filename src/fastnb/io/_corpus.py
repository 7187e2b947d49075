"""Streams batches of documents or table rows from any mix of files."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastnb._base.checks import check_choice
from fastnb._base.option_rules import check_options
from fastnb._base.threads import thread_count
from fastnb.io._cleaning import blank_record, clean_records, model_inputs
from fastnb.io._read_ahead import chain_ahead
from fastnb.io._readers.formats import FORMATS, expand_folders, read_source
from fastnb.io._readers.text_stream import InflateError
from fastnb.io._request import (
    BLOCK_RECORDS,
    QUOTINGS,
    Cells,
    Column,
    ColumnIndex,
    Framing,
    OversizeRecord,
    Problem,
    Records,
    Request,
)
from fastnb.io._sources import Progress, Source, find_sources
from fastnb.io._table_request import TableRequest
from fastnb.io._urls import is_remote

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

    from fastnb._models.mixed.statistics import MixedColumn

MAX_PROBLEMS = 5
MAX_OPEN_FILES = 4
SMALL_FILE_BYTES = 1 << 18  # smaller files are mostly work for Python, which threads cannot share
_BLANKS = {"space": " ", "tab": "\t", r"\t": "\t"}
Path = str | os.PathLike[str]

SourceReader = Callable[[Source, Request, Progress], Iterator[Records]]


class _BatchTuple(NamedTuple):
    texts: "pa.Array | pa.RecordBatch | list[str]"
    labels: "pa.Array"
    kept: "dict[str, pa.Array | list[str]]"


class Batch(_BatchTuple):
    """Some consecutive records of a `Corpus`. A batch is never empty.

    Attributes
    ----------
    texts : Arrow string array or list of str, of length n_records
        The documents. `TextClassifier` takes either form.
    labels : Arrow string array of length n_records, or None
        The labels, in Unicode NFC and without surrounding space. None under ``label=None``.
        Under ``multi_label=True`` it is an Arrow array of lists of them.
    kept : dict of str to Arrow array or list, each of length n_records
        The columns that `keep` named.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastnb.io import read_corpus
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mail.csv")
    ...     _ = path.write_text("id,text,label\\n7,win cash,spam\\n")
    ...     (batch,) = read_corpus(path, keep="id")
    >>> batch.labels.to_pylist(), batch.kept["id"].to_pylist()
    (['spam'], ['7'])
    """

    # A corpus sets these attributes, which are no part of the tuple.
    source: Source
    numbers: Sequence[int] | np.ndarray  # each record's number in the source, as messages give it
    framing: Framing  # what the source holds around its records; it is set if `raw` is
    raw: "pa.Array"  # each record as it is in the source, if the corpus is one of `with_raw_records`

    def __getstate__(self) -> None:
        """Pickle only the three fields, since the URL of the source may hold a password."""


class _CleanRecords(NamedTuple):
    """Validated records, as a reading thread hands them over."""

    source: Source
    records: Records
    texts: "Cells | pa.RecordBatch"
    labels: "pa.Array | None"
    n_good: int  # in the source so far
    bad_raw: "pa.Array | None"  # the bad records as they are in the file, if `on_bad_records` wants them


class Corpus:
    """An iterable of `Batch`, made by `read_corpus`.

    Each pass reads the sources again and restarts the counters. A pipe can be read only once.
    Only iteration and the attributes below are public. The other members serve fastnb's own jobs.

    Attributes
    ----------
    skipped : int
        The number of bad records left out so far.
    problems : list of str
        The file, record number and cause of the first five of them.
    bytes_read : int
        The stored bytes read so far, which may be a few batches ahead of the caller.
    total_bytes : int or None
        The stored size of the sources. None if one is a pipe or a folder.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastnb.io import read_corpus
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mail.csv")
    ...     _ = path.write_text("text,label\\nwin cash,spam\\nno label here,\\n")
    ...     corpus = read_corpus(path, skip_bad_rows=True)
    ...     n_documents = sum(len(batch.texts) for batch in corpus)
    >>> n_documents, corpus.skipped
    (1, 1)
    """

    def __init__(
        self, sources: list[Source], request: Request, skip_bad_rows: bool, read: SourceReader = read_source
    ) -> None:
        self.sources, self.request, self.skip_bad_rows, self._read = sources, request, skip_bad_rows, read
        sizes = [source.size for source in sources if source.size is not None]
        self.total_bytes = sum(sizes) if len(sizes) == len(sources) else None
        self.bytes_read = self.skipped = 0
        self.problems: list[str] = []
        self.framing: Framing | None = None  # that of the file read last, even if it had no records
        # In a corpus of `with_raw_records`, this receives the records that are skipped, in batches with no
        # texts. It is called in the iterating thread, before the good records that were read with them.
        self.on_bad_records: Callable[[Batch], None] | None = None

    @staticmethod
    def from_frame(frame: "pd.DataFrame", source: Source, request: Request, skip_bad_rows: bool) -> "Corpus":
        """Return a corpus that reads a DataFrame like a Parquet file, under the name of `source`."""
        from fastnb.io._readers.columnar import read_frame

        return Corpus([source], request, skip_bad_rows, partial(read_frame, frame))

    @property
    def is_repeatable(self) -> bool:
        """Whether the corpus can be read more than once, which it cannot if a source is a pipe."""
        return all(source.is_folder or source.size is not None for source in self.sources)

    def with_request(self, request: Request) -> "Corpus":
        """Return a corpus that reads the same sources under another request."""
        return Corpus(self.sources, request, self.skip_bad_rows, self._read)

    def with_sources(self, sources: list[Source]) -> "Corpus":
        """Return a corpus that reads other sources under the same request."""
        return Corpus(sources, self.request, self.skip_bad_rows, self._read)

    def with_raw_records(self) -> "Corpus":
        """Return a corpus whose batches also hold each record as it is in its file, in `Batch.raw`."""
        return self.with_request(replace(self.request, raw=True))

    def as_table(self, **fields: object) -> "Corpus":
        """Return a corpus whose batches hold table rows in place of texts, given fields of `TableRequest`."""
        return self.with_request(TableRequest.from_request(self.request, **fields))

    def parse_cells_as(self, columns: "Iterable[MixedColumn]") -> None:
        """Parse a table's cells as these columns of a model expect, from the next pass on."""
        by_name = {str(column.name): column for column in columns}
        self.request = TableRequest.from_request(self.request, model_columns=by_name)

    def detect_label_delimiter(self) -> Request:
        """Return the request, narrowed to one delimiter between labels that holds for all the sources."""
        if not self.request.multi_label:
            return self.request
        from fastnb.io._label_delimiter import with_one_label_delimiter

        return with_one_label_delimiter(self.sources, self.request)

    def blank_record(self) -> "Cells | pa.RecordBatch":
        """Return what `Batch.texts` would hold for one empty record."""
        return blank_record(self.request)

    def __iter__(self) -> Iterator[Batch]:
        self.bytes_read, self.skipped, self.problems = 0, 0, []
        return self._read_batches()

    def _read_batches(self) -> Iterator[Batch]:
        """Yield the batches of all sources in order, while threads read ahead."""
        request = self.request = self.detect_label_delimiter()
        for item in chain_ahead(self._read_clean_records, self.sources, self._n_open_files()):
            if isinstance(item, str):
                request.warn(item)
                continue
            source, records, texts, labels, n_good, bad_raw = item
            framing = self.framing = records.framing or self.framing
            self._report_problems(source, records.problems, n_good)
            if self.on_bad_records and framing and bad_raw is not None:
                bad = Batch([], None, {})
                bad.source, bad.numbers = source, sorted(number for number, _ in records.problems)
                bad.raw, bad.framing = bad_raw, framing
                self.on_bad_records(bad)
            for start in range(0, len(texts), BLOCK_RECORDS):
                rows = slice(start, start + BLOCK_RECORDS)
                kept = {str(column): records.columns[column][rows] for column in request.keep}
                batch = Batch(texts[rows], None if labels is None else labels[rows], kept)
                batch.source, batch.numbers = source, records.numbers[rows]
                if records.raw is not None and framing:
                    batch.raw, batch.framing = records.raw[rows], framing
                yield batch

    def _n_open_files(self) -> int:
        """Return how many sources to read at once.

        Pipes must be read in turn, and some remote stores have one connection for all their files.
        """
        is_small = (self.total_bytes or 0) < SMALL_FILE_BYTES * len(self.sources)
        if is_small or any(is_remote(source.path) for source in self.sources):
            return 1
        return min(thread_count(None), MAX_OPEN_FILES)

    def _read_clean_records(self, source: Source) -> Iterator[_CleanRecords | str]:
        """Yield a source's validated records, and each warning as a string in its turn among them."""
        warnings: list[str] = []
        n_good = 0
        asked = _with_path_columns(replace(self.request, warn=warnings.append), source)
        label_lists = None
        try:
            for read in self._read_records(source, asked):
                request = asked.for_columns(read.columns)
                if request.multi_label and label_lists is None and len(read.numbers):
                    from fastnb.io._label_lists import LabelListReader

                    label_lists = LabelListReader(request, source.name)
                records, labels = clean_records(read, request, label_lists)
                wants_bad = self.on_bad_records and self.skip_bad_rows and records.problems
                bad_raw = _raw_bad_records(read, records.problems, source) if wants_bad else None
                n_good += len(records.numbers)
                texts = model_inputs(records, request) if len(records.numbers) else []
                while warnings:
                    yield warnings.pop(0)
                yield _CleanRecords(source, records, texts, labels, n_good, bad_raw)
        except Exception:
            yield from warnings
            raise
        yield from warnings

    def _read_records(self, source: Source, request: Request) -> Iterator[Records]:
        """Yield a source's records as its reader gives them, count its bytes, and put its name in errors."""
        n_counted = 0

        def add_bytes_read(n_bytes: int) -> None:
            nonlocal n_counted
            if source.size:  # parts of a Parquet file are read twice
                n_bytes = min(n_bytes, source.size - n_counted)
            n_counted += n_bytes
            self.bytes_read += n_bytes  # with no call in it, the GIL is held throughout

        try:
            yield from self._read(source, request, add_bytes_read)
        except OversizeRecord as error:
            raise ValueError(f"{source.name}, {error}") from None
        except (ValueError, OSError, EOFError, NotImplementedError, InflateError) as error:
            if isinstance(error, OSError) and error.filename:
                raise
            kind = OSError if isinstance(error, OSError) else ValueError
            cause = str(error).partition("\n")[0]
            raise kind(f"{source.name}: {cause}") from None
        add_bytes_read(source.size or 0)

    def _report_problems(self, source: Source, problems: list[Problem], n_good: int) -> None:
        """Raise at the first bad record, or count the bad records if they are to be skipped."""
        first = [f"{source.name}, record {n}: {cause}." for n, cause in sorted(problems)[:MAX_PROBLEMS]]
        if first and not self.skip_bad_rows:
            # Where most are bad the file has another shape, and skipping would lose it.
            advice = "\nTo leave out such records, pass `skip_bad_rows=True`."
            raise ValueError(first[0] + (advice if n_good > len(problems) else ""))
        self.skipped += len(problems)
        self.problems += first[: MAX_PROBLEMS - len(self.problems)]


def _with_path_columns(request: Request, source: Source) -> Request:
    """Return a request that asks for the model's columns that the source's `key=value` folders give."""
    keys = ColumnIndex(key for key, _ in source.constants)
    return request.with_model_columns(
        any(map(keys.find, request.model_text)), any(map(keys.find, request.model_labels))
    )


def _raw_bad_records(read: Records, problems: list[Problem], source: Source) -> "pa.Array":
    """Return the bad records as written, in order: those that the reader found, and those found later."""
    from fastnb.io._arrow import pieces, take

    written = dict(read.bad_raw or {})
    for number, cause in read.problems:
        if number not in written:
            raise ValueError(
                f"{source.name}, record {number}: {cause}. It cannot be copied to `rejected`, which would "
                "lose it. Mend it, or leave out `rejected`."
            )
    if later := sorted(number for number, _ in problems[len(read.problems) :]):
        raw = take(read.raw, np.searchsorted(read.numbers, later))
        if not written:
            return raw
        written |= zip(later, raw.to_pylist(), strict=True)
    parts = [written[number] for number in sorted(written)]
    return pieces(b"".join(parts), np.cumsum([0, *map(len, parts)]))


def read_corpus(
    sources: Path | Iterable[Path],
    *,
    text: Column | Iterable[Column] = "text",
    label: Column | Iterable[Column] | None = "label",
    keep: Column | Iterable[Column] = (),
    format: str | None = None,
    delimiter: str | None = None,
    header: bool = True,
    encoding: str = "utf-8",
    skip_bad_rows: bool = False,
    quoting: str | None = None,
    encoding_errors: str = "strict",
    multi_label: bool = False,
    label_delimiter: str | None = None,
    exact_labels: bool = False,
) -> Corpus:
    """Stream documents from files, globs, folders, URLs or "-" (standard input), in bounded memory.

    Parameters
    ----------
    sources : path or iterable of paths
        What to read, in order. Text files may be compressed with gzip or Zstandard.
    text : str, int or iterable of them, default="text"
        The column of documents: a name, or a position from 1. Letter case does not matter, and nor do
        spaces, hyphens and underscores between words. Several columns are joined by a line break.
    label : str, int, iterable of them or None, default="label"
        The column of labels. None reads no labels. Several columns need `multi_label`: each is then
        a label, and holds 1 for the documents that have it.
    keep : str, int or iterable of them, default=()
        Columns to pass along in `Batch.kept`.
    format : str, optional
        One of "csv", "tsv", "jsonl", "json", "parquet", "arrow", "fasttext", "lines", "folder", "mail" and
        "document". By default the extension decides, or else the content.
    delimiter : str, optional
        One ASCII character, or "tab". By default a comma, semicolon or tab is detected.
    header : bool, default=True
        Whether a table has a row of column names. Without one, columns are positions.
    encoding : str, default="utf-8"
        The encoding of text files.
    skip_bad_rows : bool, default=False
        Count bad records and leave them out, instead of raising at the first.
    quoting : {"standard", "backslash", "none"}, optional
        How a table's cells are quoted: with doubled quotes inside, with backslashes, or not at all.
        By default it is detected.
    encoding_errors : {"strict", "replace"}, default="strict"
        "replace" reads bytes that do not decode as U+FFFD. Mail is always read so.
    multi_label : bool, default=False
        Read a list of labels for each document, which may be empty.
    label_delimiter : str, optional
        What separates the labels in a cell under `multi_label`, such as ";" or "space". By default a
        pipe, semicolon or comma is detected.
    exact_labels : bool, default=False
        Take the labels as they are written. By default training stops at labels that look misread.

    Returns
    -------
    Corpus
        An iterable of `Batch`. No record is read until it is iterated.

    Raises
    ------
    FileNotFoundError
        If a source matches no file.
    ValueError
        If an argument is invalid or, during iteration, at a bad record or a missing column.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from fastnb.io import read_corpus
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "mail.csv")
    ...     _ = path.write_text("body,kind\\nwin cash,spam\\nlunch at noon,ham\\n")
    ...     for batch in read_corpus(path, text="body", label="kind"):
    ...         print(batch.texts.to_pylist(), batch.labels.to_pylist())
    ['win cash', 'lunch at noon'] ['spam', 'ham']
    """
    if format is not None and format not in FORMATS:
        raise ValueError(f"The format must be one of {', '.join(FORMATS)}, not {format!r}.")
    if quoting is not None:
        check_choice("`quoting`", quoting, QUOTINGS)
    check_choice("`encoding_errors`", encoding_errors, ("strict", "replace"))
    delimiter = "\t" if delimiter in (r"\t", "tab") else delimiter
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0 '):
        raise ValueError(f"The delimiter must be one ASCII character such as ; or tab, not {delimiter!r}.")
    try:
        "a".encode(encoding)
    except LookupError:
        raise ValueError(f"There is no text encoding named {encoding!r}.") from None
    encoding = codecs.lookup(encoding).name.removesuffix("-sig")
    labels = tuple(dict.fromkeys(_as_tuple(() if label is None else label)))
    first_label, more_labels = next(iter(labels), None), labels[1:]
    if more_labels and not multi_label:
        raise ValueError("More than one `label` needs `multi_label=True`.")
    check_options({"label_delimiter": label_delimiter, "multi_label": bool(multi_label)})
    if label_delimiter == "":
        raise ValueError("`label_delimiter` cannot be empty. Give a character such as ; or the word space.")
    request = Request(
        _as_tuple(text),
        first_label,
        _as_tuple(keep),
        format,
        delimiter,
        header,
        encoding,
        quoting,
        encoding_errors,
        multi_label=multi_label,
        label_delimiter=label_delimiter and _BLANKS.get(label_delimiter, label_delimiter),
        more_labels=more_labels,
        exact_labels=exact_labels,
    )
    if not request.text:
        raise ValueError("Name at least one text column.")
    patterns = [sources] if isinstance(sources, str | os.PathLike) else sources
    return Corpus(expand_folders(find_sources(patterns), request), request, skip_bad_rows)


def _as_tuple(columns: Column | Iterable[Column]) -> tuple[Column, ...]:
    return (columns,) if isinstance(columns, str | int) else tuple(columns)
