"""Defines the request that each format's reader takes, and the records that it returns."""

import warnings
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from fastnb._base.column_names import Column as Column
from fastnb._base.column_names import ColumnIndex as ColumnIndex
from fastnb._base.column_names import Keys as Keys
from fastnb._base.column_names import find_named_columns as find_named_columns
from fastnb._base.column_names import keys_finder as keys_finder
from fastnb._base.column_names import position as position
from fastnb._base.column_names import resolve_keys as resolve_keys

if TYPE_CHECKING:
    import pyarrow as pa

Cells: TypeAlias = "pa.Array | list[str] | list[str | None]"  # plain lines are read without pyarrow
KeyTree = dict[str, "KeyTree"]  # the names of a record's fields, each with those of the fields inside it
Problem = tuple[int, str]  # a record's number, and what is wrong with it

QUOTINGS = ("standard", "backslash", "none")
BLOCK_BYTES = 1 << 22
# Each column of each block has a fixed cost, so blocks grow in proportion to any width beyond this.
# With blocks of one size, the time would grow with the square of the width.
COLUMNS_PER_BLOCK = 1 << 10
BLOCK_RECORDS = 1 << 16
MAX_COLUMNS = 50_000
MAX_RECORD_BYTES = 1 << 24
TOO_LONG = f"it is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"
NOT_UTF8 = "it is not UTF-8. Name the file's encoding, such as `encoding='cp1252'`"
SEVERAL_LABELS = "Several labels for one document need `multi_label=True`"
_LABEL_KEYS = ("choices", "label", "labels")  # Label Studio keeps a class under "choices"
ONE_OUTPUT = "One output cannot hold the records of both."


class Framing(NamedTuple):
    """A framing is what a file holds around its records, which a writer needs to make another like it."""

    format: str
    head: bytes = b""  # the file's first bytes, which show any byte order mark
    preamble: bytes = b""  # the text before the first record
    layout: Any = None  # a `CsvLayout` or an Arrow schema
    codec: str = "snappy"  # of a Parquet or Arrow file
    has_int96: bool = False  # whether a Parquet file stores its timestamps as INT96, as Spark does


class Records(NamedTuple):
    """Consecutive records as a reader returns them, with the problems of the bad ones that it left out."""

    numbers: Sequence[int] | np.ndarray  # each record's number in its source, from 1
    columns: dict[Column, Cells]  # by the caller's name for them
    problems: list[Problem]
    framing: Framing | None = None
    # Under `Request.raw`, this holds each record whole: its UTF-8 with its line end, or its row's struct.
    raw: "pa.Array | None" = None
    bad_raw: Mapping[int, bytes] | None = None  # under `Request.raw`, the bad records as written, by number
    # Under `Request.multi_label`, these are the lists of labels that the format itself has. Where a record's
    # list is null, its labels are written in its cell of the label column.
    label_lists: "pa.ListArray | None" = None
    table_rows: "pa.StructArray | None" = None  # under a `TableRequest`, the parsed rows

    def take(self, rows: np.ndarray) -> Self:
        """Return only the records at these positions."""
        from fastnb.io._arrow import as_arrow, take

        return self._replace(
            numbers=np.asarray(self.numbers)[rows],
            columns={name: take(as_arrow(cells), rows) for name, cells in self.columns.items()},
            raw=None if self.raw is None else take(self.raw, rows),
            label_lists=None if self.label_lists is None else take(self.label_lists, rows),
            table_rows=None if self.table_rows is None else take(self.table_rows, rows),
        )

    def drop_bad(self, causes: Mapping[int, str]) -> Self:
        """Return the records without those at the positions in `causes`, which are added to the problems."""
        if not causes:
            return self
        problems = self.problems + [(int(self.numbers[row]), cause) for row, cause in causes.items()]
        return self.take(np.delete(np.arange(len(self.numbers)), list(causes)))._replace(problems=problems)


class OversizeRecord(ValueError):
    """A record is too long, which stops even a job that skips bad records, since its end is unknown."""

    def __init__(self, number: int) -> None:
        super().__init__(f"record {number}: {TOO_LONG}.")


@dataclass(frozen=True)
class Request:
    """A request says which columns to read from a corpus's files, and how to parse the files."""

    text: tuple[Column, ...]
    label: Column | None
    keep: tuple[Column, ...]
    format: str | None
    delimiter: str | None
    header: bool
    encoding: str
    quoting: str | None = None  # one of QUOTINGS; None is detected
    encoding_errors: str = "strict"
    # A cluster's task collects the messages, to send them back.
    warn: Callable[[str], None] = field(default=warnings.warn, repr=False)
    raw: bool = False  # whether readers fill in `Records.raw`
    multi_label: bool = False
    label_delimiter: str | None = None  # None is detected
    more_labels: tuple[Column, ...] = ()  # with `label`, a column of 0 and 1 for each label
    # "unfiltered" reads the headers that mail programs add too, such as spam scores and folder names.
    mail_headers: str = "filtered"
    # A model's own columns. They take the place of `text` and `label` in a file that has them.
    model_text: tuple[Column, ...] = ()
    is_model_text_given: bool = False  # whether a flag names it, so that its position wins in a CSV file
    model_labels: tuple[Column, ...] = ()
    model_label_delimiter: str | None = None  # that of `model_labels`
    exact_labels: bool = False  # whether labels that look misread are meant as they are
    label_delimiter_choices: str = (
        "|;,"  # what detection may choose; the first is least likely inside a label
    )
    is_training: bool = False  # whether documents are learnt even though `label` is None

    is_table: ClassVar[bool] = False  # whether it asks for whole rows, in place of texts

    @property
    def label_columns(self) -> tuple[Column, ...]:
        return self.more_labels if self.label is None else (self.label, *self.more_labels)

    @property
    def columns(self) -> list[Column]:
        return list(dict.fromkeys([*self.text, *self.label_columns, *self.keep]))

    @property
    def required(self) -> set[Column]:
        """The columns that every record must have."""
        return {*self.text, *self.label_columns}

    @property
    def header_columns(self) -> list[Column]:
        """The columns whose names identify a row as the header."""
        return self.columns

    def absent_optional_columns(self, tree: KeyTree) -> list[str]:
        """Return the wanted columns that JSON records with these keys lack, and are allowed to lack."""
        return []

    @property
    def skips_empty_rows(self) -> bool:
        """Whether a row of empty cells is left out. In prediction it keeps its place, as an empty record."""
        return self.label is not None or self.is_training

    def for_columns(self, columns: Iterable[Column]) -> Self:
        """Return the request that applies to a file, or to records, with these columns."""
        if not (self.model_text or self.model_labels):
            return self
        index = columns if isinstance(columns, ColumnIndex) else ColumnIndex(map(str, columns))
        return self._choose_columns(index.find)

    def with_model_columns(self, text: bool = True, labels: bool = True) -> Self:
        """Return a request that asks for the model's text columns, its label columns, or both."""
        request = self
        if text and self.model_text:
            request = replace(request, text=self.model_text, model_text=())
        if labels and self.model_labels and self.label is not None:
            request = replace(
                request,
                label=self.model_labels[0],
                more_labels=self.model_labels[1:],
                label_delimiter=self.label_delimiter or self.model_label_delimiter,
                model_labels=(),
            )
        return request

    def _choose_columns(self, find: Callable[[Column], object]) -> Self:
        """Choose the model's columns, unless the file has the default ones and not the model's names."""

        def prefers_model_columns(own: Sequence[Column], defaults: Sequence[Column]) -> bool:
            """Return whether the file has the model's column names, or lacks the default ones."""
            has_own_names = all(find(column) and not position(column) for column in own)
            return has_own_names or not all(map(find, defaults))

        chosen = self.with_model_columns(
            prefers_model_columns(self.model_text, self.text),
            prefers_model_columns(self.model_labels, self.label_columns),
        )
        return replace(chosen, model_text=(), model_labels=())

    def positions(self, width: int) -> dict[Column, int]:
        """Return the index of each wanted column in a table that has `width` columns and no header."""
        columns = self.with_model_columns().columns
        for column in columns:
            if not 0 < position(column) <= width:
                raise ValueError(
                    f"with `header=False`, columns are positions from 1 to {width}, not {column!r}. "
                    "Pass them as in `text=2, label=1`."
                )
        return {column: position(column) - 1 for column in columns}

    def places(self, names: Sequence[str], advice: str = "") -> dict[Column, int]:
        """Return the index of each wanted column among a file's column names."""
        index = names if isinstance(names, ColumnIndex) else ColumnIndex(names)
        request = self.for_columns(index)
        return {column: request._find_column(column, index, advice) for column in request.columns}

    def paths(self, names: Sequence[str], tree: KeyTree) -> dict[Column, tuple[int, Keys]]:
        """Return each wanted column's top-level index, and the keys that lead to it inside that field."""
        index, find_keys = ColumnIndex(names), keys_finder(tree)
        request, paths = self._choose_columns(find_keys), {}
        for column in request.columns:
            keys = find_keys(column)
            advice = "" if keys else _advise_path(column, column in request.label_columns, tree)
            paths[column] = (
                request._find_column(keys[0] if len(keys) > 1 else column, index, advice),
                keys[1:],
            )
        return paths

    def _find_column(self, column: Column, names: Sequence[str], advice: str) -> int:
        """Return a column's index among the names, and raise if it is absent or ambiguous."""
        found = find_named_columns(column, names)
        if len(found) > 1:
            positions = " and ".join(str(place + 1) for place in found[:2])
            remedy = "Pass one's position"
            if column == self.label and not self.multi_label:
                remedy += ", or `multi_label=True` if together they hold a document's labels"
            spellings = quote_names(list(dict.fromkeys(names[place] for place in found)))
            raise ValueError(f"columns {positions} are both named {spellings}. {remedy}.")
        if not found and not 0 < position(column) <= len(names):
            argument = "text" if column in self.text else "label" if column in self.label_columns else "keep"
            raise ValueError(
                f"there is no column {column!r} among {quote_names(names)}. "
                f"Choose one with `{argument}`.{advice}"
            )
        return found[0] if found else position(column) - 1


def _advise_path(column: Column, is_label: bool, tree: KeyTree) -> str:
    """Return a sentence that suggests the nested field most likely to hold a column, if any is nested."""
    nested = [keys for keys in leaf_paths(tree) if len(keys) > 1]
    likely_names = (column, *_LABEL_KEYS) if is_label else (column,)
    likely = [keys for name in likely_names for keys in nested if keys[-1] == name]
    example = ".".join(next(iter(likely or nested), ()))
    return f" A dotted path, such as {example[:80]!r}, names an inner field." if example else ""


def leaf_paths(tree: KeyTree) -> Iterator[Keys]:
    """Yield the keys that lead to each field that has no fields inside it."""
    for name, inner in tree.items():
        yield from ((name, *keys) for keys in leaf_paths(inner)) if inner else [(name,)]


def quote_names(names: Sequence[str]) -> str:
    """Return the first 20 names, quoted and joined by commas, for a message."""
    return ", ".join(f"{name[:40]!r}" for name in names[:20]) + " ..." * (len(names) > 20)


def check_width(width: int) -> None:
    """Raise if a table has more columns than the limit."""
    if width > MAX_COLUMNS:
        raise ValueError(f"it has {width:,} columns, more than the limit of {MAX_COLUMNS:,}.")


def refuse_existing_fields(added: Iterable[str], names: Container[str]) -> None:
    """Raise if a field that is to be added has the name of an existing one."""
    for name in added:
        if name in names:
            raise ValueError(f"it already has a field named {name!r}, which `annotate` would add.")


def describe_several_labels(count: int) -> str:
    """Return the message for a record that has several labels where one is expected."""
    return f"it has a list of {count} labels, not one. {SEVERAL_LABELS}"
