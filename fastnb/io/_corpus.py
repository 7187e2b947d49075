"""A stream of documents from any mix of files."""

import codecs
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from fastnb._base.checks import check_choice
from fastnb._base.threads import thread_count
from fastnb.io._cleaning import cleaned, joined_texts
from fastnb.io._read_ahead import chain_ahead
from fastnb.io._readers.formats import FORMATS, expanded, read_source
from fastnb.io._readers.text_stream import InflateError
from fastnb.io._request import (
    BLOCK_RECORDS,
    QUOTINGS,
    RAW,
    Column,
    ColumnIndex,
    Framing,
    OversizeRecord,
    Problem,
    Records,
    Request,
)
from fastnb.io._sources import Source, find_sources
from fastnb.io._urls import is_remote

MAX_PROBLEMS = 5
MAX_OPEN_FILES = 4
SMALL_FILE_BYTES = 1 << 18  # smaller files are mostly work for Python, which threads cannot share
_BLANKS = {"space": " ", "tab": "\t", r"\t": "\t"}
Path = str | os.PathLike[str]


class Batch(NamedTuple):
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

    texts: Any
    labels: Any
    kept: dict[str, Any]


class RawBatch(Batch):
    """A batch of `with_raw`, which also has its records as they are in their file."""

    raw: Any
    framing: Framing
    source: Source


class Placed(NamedTuple):
    """A batch, and where it was read."""

    batch: Batch
    source: Source
    numbers: Any  # of its records in the source, as messages give them


class _Run(NamedTuple):
    """Cleaned records, as a reading thread hands them over."""

    source: Source
    records: Records
    texts: Any
    labels: Any
    n_good: int  # in the source so far
    bad_raw: Any  # the bad records as they are in the file, if someone waits for them


class Reading(NamedTuple):
    """What a corpus reads, and how. `Corpus(*reading)` reads the same again."""

    sources: list[Source]
    request: Request
    skip_bad_rows: bool

    @property
    def is_repeatable(self) -> bool:
        return all(source.is_folder or source.size is not None for source in self.sources)


class Corpus:
    """An iterable of `Batch`, made by `read_corpus`.

    Each pass reads the sources again and restarts the counters. A pipe can be read only once.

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

    def __init__(self, sources: list[Source], request: Request, skip_bad_rows: bool) -> None:
        self._sources, self._request, self._skip_bad_rows = sources, request, skip_bad_rows
        sizes = [source.size for source in sources if source.size is not None]
        self.total_bytes = sum(sizes) if len(sizes) == len(sources) else None
        self.bytes_read = self.skipped = 0
        self.problems: list[str] = []
        self._framing: Framing | None = None
        self._on_bad: Callable[[RawBatch], None] | None = None

    def __iter__(self) -> Iterator[Batch]:
        return (placed.batch for placed in placed_batches(self))

    def _batches(self) -> Iterator[Placed]:
        if self._request.multi_label:
            from fastnb.io._label_delimiter import with_one_label_delimiter

            self._request = with_one_label_delimiter(self._sources, self._request)
        request = self._request
        for run in chain_ahead(self._runs, self._sources, self._n_open_files()):
            if isinstance(run, str):
                request.warn(run)
                continue
            source, records, texts, labels, n_good, bad_raw = run
            framing = self._framing = records.framing or self._framing
            self._report(source, records.problems, n_good)
            if self._on_bad and framing and bad_raw is not None:
                self._on_bad(_raw_batch(Batch([], None, {}), bad_raw, framing, source))
            for start in range(0, len(texts), BLOCK_RECORDS):
                rows = slice(start, start + BLOCK_RECORDS)
                kept = {str(column): records.columns[column][rows] for column in request.keep}
                batch = Batch(texts[rows], None if labels is None else labels[rows], kept)
                if request.raw and framing:
                    batch = _raw_batch(batch, records.columns[RAW][rows], framing, source)
                yield Placed(batch, source, records.numbers[rows])

    def _n_open_files(self) -> int:
        """Pipes must be read in turn, and some remote stores have one connection for all their files."""
        is_small = (self.total_bytes or 0) < SMALL_FILE_BYTES * len(self._sources)
        if is_small or any(is_remote(source.path) for source in self._sources):
            return 1
        return min(thread_count(None), MAX_OPEN_FILES)

    def _runs(self, source: Source) -> Iterator[_Run | str]:
        """A str is a warning. It travels with the records, so that it is given in its turn."""
        warnings: list[str] = []
        n_good = 0
        asked = _with_path_columns(replace(self._request, warn=warnings.append), source)
        label_lists = None
        try:
            for read in self._records(source, asked):
                request = asked.for_columns(read.columns)
                if request.multi_label and label_lists is None and len(read.numbers):
                    from fastnb.io._label_lists import LabelLists

                    label_lists = LabelLists(request, source.name)
                records, labels = cleaned(read, request, label_lists)
                wants_bad = self._on_bad and self._skip_bad_rows and records.problems
                bad_raw = _bad_raw(read, records.problems, source) if wants_bad else None
                n_good += len(records.numbers)
                texts = joined_texts(records, request) if len(records.numbers) else []
                while warnings:
                    yield warnings.pop(0)
                yield _Run(source, records, texts, labels, n_good, bad_raw)
        except Exception:
            yield from warnings
            raise
        yield from warnings

    def _records(self, source: Source, request: Request) -> Iterator[Records]:
        n_counted = 0

        def progress(n_bytes: int) -> None:
            nonlocal n_counted
            if source.size:  # parts of a Parquet file are read twice
                n_bytes = min(n_bytes, source.size - n_counted)
            n_counted += n_bytes
            self.bytes_read += n_bytes  # with no call in it, the GIL is held throughout

        try:
            yield from read_source(source, request, progress)
        except OversizeRecord as error:
            raise ValueError(f"{source.name}, {error}") from None
        except (ValueError, OSError, EOFError, NotImplementedError, InflateError) as error:
            if isinstance(error, OSError) and error.filename:
                raise
            kind = OSError if isinstance(error, OSError) else ValueError
            cause = str(error).partition("\n")[0]
            raise kind(f"{source.name}: {cause}") from None
        progress(source.size or 0)

    def _report(self, source: Source, problems: list[Problem], n_good: int) -> None:
        first = [f"{source.name}, record {n}: {cause}." for n, cause in sorted(problems)[:MAX_PROBLEMS]]
        if first and not self._skip_bad_rows:
            # Where most are bad the file has another shape, and skipping would lose it.
            advice = "\nTo leave out such records, pass `skip_bad_rows=True`."
            raise ValueError(first[0] + (advice if n_good > len(problems) else ""))
        self.skipped += len(problems)
        self.problems += first[: MAX_PROBLEMS - len(self.problems)]


def _with_path_columns(request: Request, source: Source) -> Request:
    """Ask for those of the model's columns that the source's `key=value` folders give."""
    keys = ColumnIndex(key for key, _ in source.constants)
    return request.with_model_columns(
        any(map(keys.find, request.model_text)), any(map(keys.find, request.model_labels))
    )


def _raw_batch(batch: Batch, raw: Any, framing: Framing, source: Source) -> RawBatch:
    whole = RawBatch(*batch)
    whole.raw, whole.framing, whole.source = raw, framing, source
    return whole


def _bad_raw(read: Records, problems: list[Problem], source: Source) -> Any:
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
        raw = take(read.columns[RAW], np.searchsorted(read.numbers, later))
        if not written:
            return raw
        written |= zip(later, raw.to_pylist(), strict=True)
    parts = [written[number] for number in sorted(written)]
    return pieces(b"".join(parts), np.cumsum([0, *map(len, parts)]))


def send_bad_records(corpus: Corpus, receive: Callable[[RawBatch], None]) -> None:
    """Have a corpus of `with_raw` pass the records that it skips to `receive`, in batches with no texts.

    They come in the iterating thread, before the good records that were read with them.
    """
    corpus._on_bad = receive


def reading_of(corpus: Corpus) -> Reading:
    return Reading(corpus._sources, corpus._request, corpus._skip_bad_rows)


def placed_batches(corpus: Corpus) -> Iterator[Placed]:
    """One pass over the corpus."""
    corpus.bytes_read, corpus.skipped, corpus.problems = 0, 0, []
    return corpus._batches()


def with_raw(corpus: Corpus) -> Corpus:
    """The same corpus, whose batches are `RawBatch`."""
    sources, request, skip_bad_rows = reading_of(corpus)
    return Corpus(sources, replace(request, raw=True), skip_bad_rows)


def framing_of(corpus: Corpus) -> Framing | None:
    """That of the file read last, even if it had no records."""
    return corpus._framing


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
    labels = tuple(dict.fromkeys(_columns(() if label is None else label)))
    first_label, more_labels = next(iter(labels), None), labels[1:]
    if (more_labels or label_delimiter is not None) and not multi_label:
        raise ValueError(
            f"{'More than one `label`' if more_labels else '`label_delimiter`'} needs `multi_label=True`."
        )
    if label_delimiter == "":
        raise ValueError("`label_delimiter` cannot be empty. Give a character such as ; or the word space.")
    request = Request(
        _columns(text),
        first_label,
        _columns(keep),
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
    return Corpus(expanded(find_sources(patterns), request), request, skip_bad_rows)


def _columns(columns: Column | Iterable[Column]) -> tuple[Column, ...]:
    return (columns,) if isinstance(columns, str | int) else tuple(columns)
