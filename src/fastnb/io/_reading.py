"""Exports what other packages may use of the readers, beside `Corpus`, `Batch` and `read_corpus`.

Importing this module does not load pyarrow.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fastnb.io._cleaning import EXACT_LABELS_ADVICE, MAX_LABEL_LENGTH, tidy_label
from fastnb.io._corpus import MAX_PROBLEMS
from fastnb.io._label_spellings import spelling_key
from fastnb.io._readers.extensions import format_from_extension
from fastnb.io._readers.folder import folder_files
from fastnb.io._readers.formats import FORMATS, expand_folders, holds_mail
from fastnb.io._readers.lines import PARQUET_MAGIC
from fastnb.io._request import Request, quote_names
from fastnb.io._sources import STDIN, Source, open_source, peek_source
from fastnb.io._table_header import TableHeader, read_header, spool_pipes

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = [
    "EXACT_LABELS_ADVICE",
    "FORMATS",
    "MAX_LABEL_LENGTH",
    "MAX_PROBLEMS",
    "PARQUET_MAGIC",
    "STDIN",
    "Request",
    "Source",
    "TableHeader",
    "expand_folders",
    "folder_files",
    "format_from_extension",
    "holds_mail",
    "open_source",
    "parse_table_row",
    "peek_source",
    "quote_names",
    "read_header",
    "spelling_key",
    "spool_pipes",
    "tidy_label",
]


def parse_table_row(cells: Mapping[str, str | None], **fields: object) -> "pa.RecordBatch":
    """Parse one row's cells for a table model, given the `fields` that `TableRequest` adds to a request."""
    from fastnb.io._table_cells import parse_one_row

    return parse_one_row(cells, **fields)
