"""Reads the names of a table's columns before its rows, and keeps piped input for a second pass."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from fastnb._base.temporary import temporary_folder
from fastnb.io._corpus import Corpus
from fastnb.io._readers.formats import format_of
from fastnb.io._request import ColumnIndex, check_width
from fastnb.io._sources import open_source
from fastnb.io._table_request import tidy_name


class TableHeader(NamedTuple):
    """A table's header gives its column names, and whether semicolons separate them."""

    names: list[str]  # a column with no name has ""
    has_semicolons: bool


def read_header(corpus: Corpus) -> TableHeader:
    """Read the column names of the first source that has any, and the keys that later JSON sources add."""
    sources, request = corpus.sources, corpus.request
    names: list[str] = []
    has_semicolons = False
    for source in sources:
        if names and format_of(source, request) not in ("json", "jsonl"):
            continue
        found: list[Sequence[str]] = []
        quiet = Corpus([source], replace(request, warn=lambda message: None), skip_bad_rows=True)
        table = quiet.as_table(text=(), on_names=found.append)
        next(iter(table), None)
        if found:
            own = [*found[0], *(key for key, _ in source.constants if key not in found[0])]
            known = ColumnIndex(names)
            names += [name for name in map(tidy_name, own) if not known.find(name)]
            check_width(len(names))
            if (framing := table.framing) and framing.format == "csv":
                has_semicolons = framing.layout.delimiter == ";"
            if not known and format_of(source, request) not in ("json", "jsonl"):
                break
    if not names:
        raise ValueError("There are no rows in the input.")
    return TableHeader(names, has_semicolons)


@contextmanager
def spool_pipes(corpus: Corpus) -> Iterator[Corpus]:
    """Copy a corpus's pipes to temporary files, and yield a corpus that can be read more than once."""
    if corpus.is_repeatable:
        yield corpus
        return
    with temporary_folder() as folder:
        kept = list(corpus.sources)
        for number, source in enumerate(corpus.sources):
            if source.size is None and not source.is_folder:
                path = os.path.join(folder, str(number))
                with open_source(source, lambda n_bytes: None) as pipe, open(path, "wb") as file:
                    shutil.copyfileobj(pipe, file)
                kept[number] = replace(source, size=os.path.getsize(path), copy=path)
        yield corpus.with_sources(kept)
