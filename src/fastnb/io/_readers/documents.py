"""Reads whole files as documents, and groups documents of any kind into records."""

import io
from collections.abc import Iterable, Iterator

from fastnb.io._readers.lines import PARQUET_MAGIC, columns_of
from fastnb.io._readers.text_stream import open_decompressed
from fastnb.io._request import BLOCK_BYTES, BLOCK_RECORDS, MAX_RECORD_BYTES, TOO_LONG, Records, Request
from fastnb.io._sources import Source
from fastnb.io._urls import without_secrets


class Unreadable(Exception):
    """One document cannot be read, for the reason in the message, and so is a bad record."""


Document = tuple[str | Unreadable, str, str]  # its text, label and path


def read_whole_text(file: io.BufferedReader, source: Source, request: Request) -> Iterator[str | Unreadable]:
    """Yield a file's whole text as one document, or the reason why it cannot be read."""
    stream = open_decompressed(file)
    # A read allocates all that it asks for.
    most = min(source.size, MAX_RECORD_BYTES) if stream is file and source.size else MAX_RECORD_BYTES
    content = stream.read(most + 1)
    if content.startswith(PARQUET_MAGIC):
        raise ValueError(
            f"{without_secrets(source.path)!r} is a Parquet table, not a document. Pass `format='parquet'`."
        )
    try:
        yield (
            check_record_size(content)
            .decode(request.encoding, request.encoding_errors)
            .removeprefix("\ufeff")
        )
    except Unreadable as error:
        yield error
    except UnicodeError:
        yield Unreadable(
            f"it is not {request.encoding}. Name its encoding with `encoding`, "
            "or pass `encoding_errors='replace'`, or `format='mail'` if it is mail"
        )


def check_record_size(content: bytes) -> bytes:
    """Return the content, or raise `Unreadable` if it is longer than the limit for a record."""
    if len(content) > MAX_RECORD_BYTES:
        raise Unreadable(TOO_LONG)
    return content


def as_records(documents: Iterable[Document], request: Request, first_number: int = 1) -> Iterator[Records]:
    """Group documents into blocks of records with the columns text, label and path."""
    places = request.places(["text", "label", "path"])
    numbers, rows, problems, size = [], [], [], 0
    for number, (text, label, path) in enumerate(documents, first_number):
        if isinstance(text, Unreadable):
            problems.append((number, str(text)))
        else:
            numbers.append(number)
            rows.append((text, label, path))
            size += len(text)
        if size >= BLOCK_BYTES // 4 or len(rows) + len(problems) == BLOCK_RECORDS:
            yield Records(numbers, columns_of(rows, places), problems)
            numbers, rows, problems, size = [], [], [], 0
    yield Records(numbers, columns_of(rows, places), problems)
