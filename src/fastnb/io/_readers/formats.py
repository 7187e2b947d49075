"""Chooses the reader for a source. Readers that need pyarrow are imported only when chosen."""

import io
from collections.abc import Callable, Iterator
from functools import partial

from fastnb.io._readers.arrow import is_arrow, read_arrow
from fastnb.io._readers.csv_layout import find_layout
from fastnb.io._readers.detection import (
    DELIMITERS,
    correct_format,
    format_from_content,
    has_no_record_yet,
    refuse_binary,
)
from fastnb.io._readers.documents import as_records
from fastnb.io._readers.extensions import format_from_extension
from fastnb.io._readers.folder import (
    file_texts,
    folder_documents,
    folder_holds_mail,
    label_folders_by_name,
    refuse_hidden_data,
)
from fastnb.io._readers.lines import PARQUET_MAGIC, read_fasttext, read_lines
from fastnb.io._readers.shards import read_with_path_columns, refuse_tables, shards_of
from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import Records, Request
from fastnb.io._sources import Progress, Source, open_source, pipe_watcher
from fastnb.io._urls import without_secrets


def _read_json(stream: TextStream, request: Request) -> Iterator[Records]:
    from fastnb.io._readers.json import read_json

    return read_json(stream, request)


def _read_parquet(file: io.BufferedReader, source: Source, request: Request) -> Iterator[Records]:
    from fastnb.io._readers.parquet import read_parquet

    return read_parquet(file, request, source.row_groups)


def _read_arrow(file: io.BufferedReader, source: Source, request: Request) -> Iterator[Records]:
    return read_arrow(file, request)


def _read_documents(file: io.BufferedReader, source: Source, request: Request) -> Iterator[Records]:
    """Return the records of a file that is one document, or holds mail."""
    if request.label is not None:
        raise ValueError("it has no label. Put it in a folder for its class, or use 'fastnb train --as'.")
    if request.raw and format_of(source, request) == "mail":
        from fastnb.io._readers.mail import read_raw_mbox

        return read_raw_mbox(file, source, request)
    texts = file_texts(file, source, request, is_mail=format_of(source, request) == "mail")
    return as_records(((text, "", without_secrets(source.path)) for text in texts), request)


_TEXT_READERS: dict[str | None, Callable[[TextStream, Request], Iterator[Records]]] = {
    "jsonl": _read_json,
    "json": _read_json,
    "fasttext": read_fasttext,
    "lines": read_lines,
}
_BYTE_READERS: dict[str | None, Callable[[io.BufferedReader, Source, Request], Iterator[Records]]] = {
    "parquet": _read_parquet,
    "arrow": _read_arrow,
    "mail": _read_documents,
    "document": _read_documents,
}
TABLE_DELIMITERS = "\t;,"  # commas lose a tie, since they may be decimal
FORMATS = tuple(filter(None, (*DELIMITERS, *_TEXT_READERS, *_BYTE_READERS, "folder")))
_FOLDER_FORMATS = ("folder", "mail", "document")
_DOCUMENT_FORMATS = (*_FOLDER_FORMATS, "fasttext", "lines")


def format_of(source: Source, request: Request) -> str | None:
    """Return the format that the request or the extension states, or None if the content must decide."""
    return request.format or (None if source.is_folder else format_from_extension(source.file_name))


def holds_mail(source: Source, request: Request) -> bool:
    """Return whether a file is read as mail, or a folder has files that are."""
    if source.is_folder and request.format is None:
        return folder_holds_mail(source.path, request)
    return format_of(source, request) == "mail"


def expand_folders(sources: list[Source], request: Request) -> list[Source]:
    """Replace each folder of tables by its files, and label the folders that are classes."""
    found = []
    for source in sources:
        if source.is_folder:
            refuse_hidden_data(source)
        may_be_shards = source.is_folder and request.format not in _FOLDER_FORMATS
        found += (shards_of(source, request) if may_be_shards else []) or [source]
    return label_folders_by_name(found, request)


def read_source(source: Source, request: Request, progress: Progress) -> Iterator[Records]:
    """Yield the records of a file or folder, with the reader for its format."""
    if request.is_table and source.is_folder:
        refuse_tables(source.path, skip_loose=False)
    if request.is_table and (source.is_folder or format_of(source, request) in _DOCUMENT_FORMATS):
        raise ValueError("it holds documents, and a table model needs rows with columns.")
    if source.is_folder:
        if request.format is None:
            refuse_tables(source.path, skip_loose=request.label is not None and not source.constants)
        elif request.format not in _FOLDER_FORMATS:
            raise ValueError(f"it is a folder with no {request.format} file.")
        yield from as_records(folder_documents(source, request, progress), request)
    elif request.format == "folder":
        raise ValueError("it is not a folder.")
    elif source.constants:
        yield from read_with_path_columns(source, request, partial(_read_file, source, progress))
    else:
        yield from _read_file(source, progress, request)


def _read_file(source: Source, progress: Progress, request: Request) -> Iterator[Records]:
    """Open one file, and yield its records with the reader for its format."""
    with open_source(source, progress) as file:
        format = format_of(source, request) or _format_from_magic(file.peek(8))
        if format in _BYTE_READERS:
            yield from _BYTE_READERS[format](file, source, request)
        else:
            # Nobody waits for an answer to labelled records, so their blocks need not depend on timing.
            has_more = pipe_watcher(source, file) if request.label is None else None
            stream = TextStream(file, request.encoding, request.encoding_errors, has_more, len(request.text))
            yield from _read_text(stream, format, request)


def _format_from_magic(start: bytes) -> str | None:
    """Return "parquet" or "arrow" if a file's first bytes show that format, and otherwise None."""
    if start.startswith(PARQUET_MAGIC):
        return "parquet"
    return "arrow" if is_arrow(start) else None


def _read_text(stream: TextStream, format: str | None, request: Request) -> Iterator[Records]:
    """Yield the records of a text stream, and first detect its format if that is not given."""
    while stream.is_paused and format not in _TEXT_READERS and has_no_record_yet(stream, format, request):
        stream.advance(0)
    if not stream.data:
        return
    refuse_binary(stream)
    if format is None:
        format = format_from_content(stream, request)
    elif request.format is None:
        format = correct_format(stream, format, request)
    if format in _TEXT_READERS:
        yield from _TEXT_READERS[format](stream, request)
    elif not (stream.is_last and stream.data.isspace()):
        from fastnb.io._readers.csv import read_csv_rows

        delimiters = request.delimiter or (TABLE_DELIMITERS if request.is_table else DELIMITERS[format])
        yield from read_csv_rows(stream, find_layout(stream, request, delimiters), request)
