"""A corpus whose batches hold a table's rows, as a record batch, in place of texts."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

from fastnb._base.temporary import temporary_folder
from fastnb._models.mixed.statistics import MixedColumn
from fastnb.io._corpus import Corpus, framing_of, reading_of
from fastnb.io._readers.formats import format_of
from fastnb.io._request import Column, ColumnIndex, check_width
from fastnb.io._sources import open_source
from fastnb.io._table_request import TableRequest, tidy_name


class TableCorpus(Corpus):
    _request: TableRequest

    @classmethod
    def of(cls, corpus: Corpus, **fields: Any) -> Self:
        """The same sources, read with these fields of `TableRequest`."""
        sources, request, skip_bad_rows = reading_of(corpus)
        fields = vars(request) | fields
        fields["label"] = fields["label"] and _apart_from_names(fields["label"])
        fields["keep"] = tuple(map(_apart_from_names, request.keep))
        return cls(sources, TableRequest(**fields), skip_bad_rows)

    def parse_cells_as(self, columns: Iterable[MixedColumn]) -> None:
        """Read the cells as these columns expect, from the next pass on."""
        self._request = replace(self._request, model_columns={str(own.name): own for own in columns})


def _apart_from_names(column: Column) -> Column:
    """A model's column may be named "2" and yet stand elsewhere than the column that the user calls 2."""
    return int(column) if str(column).isdecimal() and str(int(column)) == column else column


class TableHeader(NamedTuple):
    names: list[str]  # a column with no name has ""
    has_semicolons: bool


def read_header(corpus: Corpus) -> TableHeader:
    """Read the names of the first source that has any. JSON sources add the keys that only they have."""
    sources, request, _ = reading_of(corpus)
    names: list[str] = []
    has_semicolons = False
    for source in sources:
        if names and format_of(source, request) not in ("json", "jsonl"):
            continue
        found: list[Sequence[str]] = []
        quiet = Corpus([source], replace(request, warn=lambda message: None), skip_bad_rows=True)
        table = TableCorpus.of(quiet, text=(), on_names=found.append)
        next(iter(table), None)
        if found:
            own = [*found[0], *(key for key, _ in source.constants if key not in found[0])]
            known = ColumnIndex(names)
            names += [name for name in map(tidy_name, own) if not known.find(name)]
            check_width(len(names))
            if (framing := framing_of(table)) and framing.format == "csv":
                has_semicolons = framing.layout.delimiter == ";"
            if not known and format_of(source, request) not in ("json", "jsonl"):
                break
    if not names:
        raise ValueError("There are no rows in the input.")
    return TableHeader(names, has_semicolons)


def column_names(corpus: Corpus) -> list[str]:
    return read_header(corpus).names


@contextmanager
def repeatable(corpus: Corpus) -> Iterator[Corpus]:
    """The same corpus, with what its pipes give kept in temporary files."""
    sources, request, skip_bad_rows = reading = reading_of(corpus)
    if reading.is_repeatable:
        yield corpus
        return
    with temporary_folder() as folder:
        kept = list(sources)
        for number, source in enumerate(sources):
            if source.size is None and not source.is_folder:
                path = os.path.join(folder, str(number))
                with open_source(source, lambda n_bytes: None) as pipe, open(path, "wb") as file:
                    shutil.copyfileobj(pipe, file)
                kept[number] = replace(source, size=os.path.getsize(path), copy=path)
        yield Corpus(kept, request, skip_bad_rows)
