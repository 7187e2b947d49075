"""Finds the messages in a file: one, or those of an mbox.

An mbox is split at each `From ` line that is followed by a header, unless the line is a sentence: several
words, and no date or time. A `.eml` file is always one message. An mbox that is piped, compressed or remote
is first copied to a temporary file.
"""

import io
import os
import re
from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np

from fastnb.io._readers.documents import Unreadable, as_records, check_record_size
from fastnb.io._readers.extensions import file_extension
from fastnb.io._readers.mail_files import MAILDIR_FOLDERS
from fastnb.io._readers.mail_text import END_OF_HEADERS, message_text
from fastnb.io._readers.text_stream import open_decompressed
from fastnb.io._request import BLOCK_BYTES, MAX_RECORD_BYTES, TOO_LONG, Framing, Records, Request
from fastnb.io._sources import Source
from fastnb.io._urls import without_secrets

_FROM = b"From "
# Not every program escapes a sentence that starts with "From", so a header must follow a separator.
_ENVELOPE = re.compile(
    rb"""\n(?=From[ ](?:
        [^\n]{0,300}\d:\d\d[^\n]{0,60} \n[!-9;-~]{1,998}:  # a sender and a time
        | \S{0,300}+ (?:[ ][^\n\d]{0,20}+\d[^\n]{0,60}+ | [ \r]{0,9}+)  # at most a sender and a date
          \n[A-Za-z][\w-]{0,997}+:(?!//)
    ))""",
    re.VERBOSE,
)
# Thunderbird's flags 0x8 (expunged) and 0x200000 (deleted over IMAP), and the D of mutt and Dovecot.
_DELETED = re.compile(
    rb"\nX-(?:Mozilla-Status: *\w{3}[89a-f]|Mozilla-Status2: *\w\w[2367abef]\w{5}|Status: *[AFT]*D[AFT]*)\b",
    re.IGNORECASE,
)
_TRASHED_IN_MAILDIR = re.compile(r"[:;!]2,[A-Z]*T[A-Za-z]*\Z")
_EMLX_FLAGS = re.compile(rb"<key>flags</key>\s*<integer>(\d{1,20})<")
_EMLX_DELETED = 2
_LONGEST_ENVELOPE = 2000
_BLOCK_BYTES = BLOCK_BYTES // 4


def mail_texts(file: io.BufferedReader, source: Source, request: Request) -> Iterator[str | Unreadable]:
    """Yield each message's text. Deleted messages are neither learnt nor evaluated, but are predicted."""
    skips_deleted = request.label is not None or request.is_training
    if skips_deleted and _TRASHED_IN_MAILDIR.search(source.file_name):
        return
    stream = open_decompressed(file)
    start = stream.read(len(_FROM))
    if file_extension(source.file_name) == ".emlx":
        yield from _emlx_texts(start + stream.read(MAX_RECORD_BYTES), request, skips_deleted)
    elif start == _FROM and not _holds_one_message(source.file_name):
        for message in chain.from_iterable(_split_mbox(stream)):
            if not (skips_deleted and _is_deleted(message)):
                yield _message_text_or_error(_without_separator(message), request)
    elif ".mbox" not in os.path.basename(source.file_name).lower():
        yield _message_text_or_error(start + stream.read(MAX_RECORD_BYTES), request)
    elif start:
        raise ValueError("it is not an mbox, whose first line starts with 'From '.")


def read_raw_mbox(file: io.BufferedReader, source: Source, request: Request) -> Iterator[Records]:
    """Yield the records of an mbox, with each message's bytes as they are in the file."""
    from fastnb.io._arrow import pieces

    stream = open_decompressed(file)
    if not (start := stream.read(len(_FROM))):
        return
    if start != _FROM or _holds_one_message(source.file_name):
        raise ValueError("it is one message, and only those of an mbox can be written back.")
    path, first_number = without_secrets(source.path), 1
    for messages in _split_mbox(stream):
        raw = b"".join(messages), np.cumsum([0, *map(len, messages)])
        documents = (
            (_message_text_or_error(_without_separator(message), request), "", path) for message in messages
        )
        for records in as_records(documents, request, first_number):
            rows = np.array(records.numbers, np.int64) - first_number
            yield records._replace(framing=Framing("mail"), raw=pieces(*raw, rows))
        first_number += len(messages)


def _message_text_or_error(content: bytes, request: Request) -> str | Unreadable:
    """Return a message's text, or the reason why it cannot be read."""
    try:
        return message_text(check_record_size(content), request.encoding, request.mail_headers)
    except Unreadable as error:
        return error


def _emlx_texts(content: bytes, request: Request, skips_deleted: bool) -> Iterator[str | Unreadable]:
    """Yield the message of an Apple Mail file, which has its length before it and its flags after it."""
    length, _, rest = content.partition(b"\n")
    if len(content) > MAX_RECORD_BYTES:
        yield Unreadable(TOO_LONG)
    elif not (len(length) < 20 and length.strip().isdigit()):
        yield Unreadable("it is not an .emlx file, whose first line is the message's length")
    else:
        flags = _EMLX_FLAGS.search(rest, min(int(length), len(rest)))
        if not (skips_deleted and flags and int(flags[1]) & _EMLX_DELETED):
            yield _message_text_or_error(rest[: int(length)], request)


def _is_deleted(message: bytes) -> bool:
    """Return whether a message in an mbox is marked as deleted. It stays there until compaction."""
    end = END_OF_HEADERS.search(message)
    return _DELETED.search(message, 0, end.start() if end else len(message)) is not None


def _without_separator(message: bytes) -> bytes:
    """Return a message without the blank line that separates it from the next in an mbox."""
    return message[:-1] if message.endswith(b"\n\n") else message


def _holds_one_message(path: str) -> bool:
    """Return whether a path's extension or its Maildir folder shows that it is a single message."""
    if (extension := file_extension(path)) in (".eml", ".mbox"):
        return extension == ".eml"
    return os.path.basename(os.path.dirname(path)) in MAILDIR_FOLDERS


def _split_mbox(stream: io.BufferedIOBase) -> Iterator[list[bytes]]:
    """Yield lists of the messages in an mbox whose first "From " has been read.

    A message past the limit on size is cut short.
    """
    unfinished = _FROM
    for block in _read_blocks(stream):
        data = unfinished + block
        found = _ENVELOPE.finditer(data, max(len(unfinished) - _LONGEST_ENVELOPE, 0))
        starts = [0, *(envelope.end() for envelope in found)]
        yield [data[start:end] for start, end in pairwise(starts)]
        unfinished = data[starts[-1] :]
        if len(unfinished) > MAX_RECORD_BYTES + 2 * _LONGEST_ENVELOPE:
            unfinished = unfinished[: MAX_RECORD_BYTES + _LONGEST_ENVELOPE] + unfinished[-_LONGEST_ENVELOPE:]
    yield [unfinished]


def _read_blocks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    """Yield a stream's bytes in blocks, and raise at an overlong line without reading to its end."""
    line_length = 0
    while block := stream.read(_BLOCK_BYTES):
        end = block.rfind(b"\n")
        line_length = line_length + len(block) if end < 0 else len(block) - end
        if line_length > MAX_RECORD_BYTES:
            raise ValueError(f"it has a line longer than the limit of {MAX_RECORD_BYTES >> 20} MiB.")
        yield block
