"""What the caller asked to read, and what each format's reader hands back."""

import unicodedata
import warnings
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

Column = str | int
Keys = tuple[str, ...]  # the way into nested objects
Problem = tuple[int, str]  # a record's number, and what is wrong with it

# Under `Request.raw`, this column holds each record whole: its UTF-8 with its line end, or its row's struct.
RAW = "\0raw"
# Under `Request.multi_label`, a reader hands over a list as one string, with this before each item.
ITEM = "\x1f"
QUOTINGS = ("standard", "backslash", "none")
BLOCK_BYTES = 1 << 22
BLOCK_RECORDS = 1 << 16
MAX_RECORD_BYTES = 1 << 24
TOO_LONG = f"it is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"
NOT_UTF8 = "it is not UTF-8. Name the file's encoding, such as `encoding='cp1252'`"
SEVERAL_LABELS = "Several labels for one document need `multi_label=True`"
ONE_OUTPUT = "One output cannot hold the records of both."


class Framing(NamedTuple):
    """What a file holds around its records: all that is needed to write them to another like it."""

    format: str
    head: bytes = b""  # the file's first bytes, which show any byte order mark
    preamble: bytes = b""  # the text before the first record
    layout: Any = None  # a `CsvLayout` or an Arrow schema
    codec: str = "snappy"  # of a Parquet file


class Records(NamedTuple):
    """A run of records from one source, and the bad ones that were left out of it."""

    numbers: Sequence[int] | np.ndarray
    columns: dict[Column, Any]  # Arrow arrays or lists of str, by the caller's name for them
    problems: list[Problem]
    framing: Framing | None = None  # needed only under `Request.raw`


class OversizeRecord(ValueError):
    """Stops even a job that skips bad records, because the end of this one is unknown."""

    def __init__(self, number: int) -> None:
        super().__init__(f"record {number}: {TOO_LONG}.")


@dataclass(frozen=True)
class Request:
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
    raw: bool = False  # whether readers add the RAW column
    multi_label: bool = False
    label_delimiter: str | None = None  # None is detected
    more_labels: tuple[Column, ...] = ()  # with `label`, a column of 0 and 1 for each label
    # "unfiltered" reads the headers that mail programs add too, such as spam verdicts and folder names.
    mail_headers: str = "filtered"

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
    def anchors(self) -> list[Column]:
        """The columns that a header is known by."""
        return self.columns

    def left_out(self, tree: dict[str, Any]) -> list[str]:
        """The wanted columns that JSON records with these keys lack, and may."""
        return []

    def positions(self, width: int) -> dict[Column, int]:
        """As `places`, for a table with no header."""
        for column in self.columns:
            if not 0 < position(column) <= width:
                raise ValueError(
                    f"with `header=False`, columns are positions from 1 to {width}, not {column!r}. "
                    "Pass them as in `text=2, label=1`."
                )
        return {column: position(column) - 1 for column in self.columns}

    def places(self, names: Sequence[str], advice: str = "") -> dict[Column, int]:
        """Where each wanted column stands among a file's columns."""
        return {column: self._place(column, names, advice) for column in self.columns}

    def paths(self, names: Sequence[str], tree: dict[str, Any]) -> dict[Column, tuple[int, Keys]]:
        """Each wanted column's place, and the keys that lead inside it. `tree` nests the fields' names."""
        inner = [f"{name}.{key}" for name in tree for key in tree[name]]
        advice = f" A dotted path, such as {inner[0][:80]!r}, names an inner field." if inner else ""
        paths = {}
        for column in self.columns:
            keys = keys_to(column, tree)
            paths[column] = self._place(keys[0] if len(keys) > 1 else column, names, advice), keys[1:]
        return paths

    def _place(self, column: Column, names: Sequence[str], advice: str) -> int:
        found = named(column, names)
        if len(found) > 1:
            positions = " and ".join(str(place + 1) for place in found)
            raise ValueError(f"columns {positions} are both named {column!r}. Pass one's position.")
        if not found and not 0 < position(column) <= len(names):
            argument = "text" if column in self.text else "label" if column in self.label_columns else "keep"
            raise ValueError(
                f"there is no column {column!r} among {listing(names)}. Choose one with `{argument}`.{advice}"
            )
        return found[0] if found else position(column) - 1


def listing(names: Sequence[str]) -> str:
    return ", ".join(f"{name[:40]!r}" for name in names[:20]) + " ..." * (len(names) > 20)


def keys_to(column: Column, tree: dict[str, Any]) -> Keys:
    """The keys that a name or dotted path stands for, if any. A name that has a dot in it wins."""
    names, path = list(tree), str(column)
    if found := named(column, names):
        return (names[found[0]],)
    for dot in reversed([place for place, char in enumerate(path) if char == "."]):
        for place in named(path[:dot], names):
            if inner := keys_to(path[dot + 1 :], tree[names[place]]):
                return names[place], *inner
    return ()


def refuse_taken(added: Iterable[str], names: Container[str]) -> None:
    for name in added:
        if name in names:
            raise ValueError(f"it already has a field named {name!r}, which `annotate` would add.")


def several_labels(count: int) -> str:
    return f"it has a list of {count} labels, not one. {SEVERAL_LABELS}"


def listed(labels: Iterable[str]) -> str:
    return ITEM + ITEM.join(labels)


def named(column: Column, names: Sequence[str]) -> list[int]:
    """The places of the columns of this name. An exact spelling wins."""
    if not isinstance(column, str):
        return []
    exact = [place for place, name in enumerate(names) if name == column]
    return exact or [place for place, name in enumerate(names) if _folded(name) == _folded(column)]


def position(column: Column) -> int:
    """A column's 1-based position, or 0 if it is a name."""
    return int(column) if str(column).isdecimal() else 0


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()
