"""Reads a JSON array of objects, one element at a time.

Invalid JSON stops the job even when bad records are skipped, because the next record's start is unknown.
"""

import codecs
import json
import re
from collections.abc import Iterator
from typing import cast

from fastnb.io._arrow import strings
from fastnb.io._readers.json_keys import FieldFinder, report_all_keys, wants_only_names
from fastnb.io._readers.json_records import (
    DECODER,
    TOO_DEEP,
    Json,
    JsonObject,
    describe_invalid_record,
    pick_fields,
    rows_per_block,
)
from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import (
    BLOCK_BYTES,
    BLOCK_RECORDS,
    MAX_RECORD_BYTES,
    NOT_UTF8,
    Framing,
    OversizeRecord,
    Problem,
    Records,
    Request,
)

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")
_UNDECODED = re.compile("[\udc80-\udcff]")
_LONGEST_TOKEN = len("-Infinity")


def read_json_array(stream: TextStream, request: Request) -> Iterator[Records]:
    """Yield the records of a stream that holds a JSON array of objects."""
    if wants_only_names(request):
        report_all_keys(
            ((record, 1) for objects, *_ in _read_object_blocks(stream) for _, record in objects), request
        )
        return
    finder = FieldFinder(request)
    for objects, problems, sources in _read_object_blocks(stream):
        if not finder.is_settled:
            finder.update((record, 1) for _, record in objects)
        step = rows_per_block(finder.fields)
        for start in range(0, len(objects) or 1, step):
            records = pick_fields(
                objects[start : start + step], [] if start else problems, finder.fields, request
            )
            if request.raw:
                raw = strings([sources[number] for number in records.numbers]).cast("binary")
                bad = {
                    number: sources[number].encode(errors="surrogateescape") for number, _ in records.problems
                }
                records = records._replace(raw=raw, bad_raw=bad)
            yield records._replace(framing=Framing("json", stream.head))
    finder.finish()


def _read_object_blocks(
    stream: TextStream,
) -> Iterator[tuple[list[tuple[int, JsonObject]], list[Problem], dict[int, str]]]:
    """Yield an array's elements in blocks: the numbered objects, the problems, and each element's text."""
    objects: list[tuple[int, JsonObject]] = []
    problems: list[Problem] = []
    sources: dict[int, str] = {}
    size, has_objects = 0, False
    for number, value, source in _read_elements(_Cursor(stream)):
        if (
            cause := NOT_UTF8
            if not source.isascii() and _UNDECODED.search(source)
            else describe_invalid_record(value, source)
        ):
            problems.append((number, cause))
        else:
            objects.append((number, cast(JsonObject, value)))
            has_objects = True
        sources[number] = source
        size += len(source)
        # Parsed objects are several times the size of their text.
        if size >= BLOCK_BYTES // 4 or number % BLOCK_RECORDS == 0:
            _check_has_objects(has_objects, problems)
            yield objects, problems, sources
            objects, problems, sources, size = [], [], {}, 0
    _check_has_objects(has_objects, problems)
    yield objects, problems, sources


def _check_has_objects(has_objects: bool, problems: list[Problem]) -> None:
    """Raise if the array's elements so far are all something other than objects."""
    if not has_objects and problems and problems[0][1].startswith("it is not a JSON object"):
        raise ValueError('its array holds no objects. Write each record as {"text": ...}.')


def _read_elements(cursor: "_Cursor") -> Iterator[tuple[int, Json, str]]:
    """Yield the number, value and text of each element of the array."""
    number = 0
    while cursor.take("["):  # files joined end to end hold several arrays
        while not cursor.take("]"):
            number += 1
            yield number, *cursor.value(number)
            if not cursor.take(",") and cursor.peek() != "]":
                cause = "a comma is missing" if cursor.peek() else "its JSON array is cut short"
                raise ValueError(f"{cause} after record {number}.")
    if cursor.peek():
        raise ValueError(f"there is more text after its JSON array, which ends at record {number}.")


class _Cursor:
    """A cursor is a position in a stream's text. What lies before it is dropped as more is read."""

    def __init__(self, stream: TextStream) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
        self._text, self._place = self._decoder.decode(stream.data, stream.is_last), 0

    def peek(self) -> str:
        """Skip white space and return the next character without consuming it, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._place)):
            self._place = len(self._text)
            if self._stream.is_last:
                return ""
            self._read_more()
        self._place = found.start()
        return found[0]

    def take(self, mark: str) -> bool:
        """Consume the next character if it is `mark`, and return whether it was."""
        is_next = self.peek() == mark
        self._place += is_next
        return is_next

    def value(self, number: int) -> tuple[Json, str]:
        """Parse the next JSON value, and return it with its text.

        A value that reaches the end of a block is parsed again with more text.
        """
        while True:
            # From here on, a token may be only the start of one.
            edge = len(self._text) - _LONGEST_TOKEN
            try:
                value, end = DECODER.raw_decode(self._text, self._place)
            except RecursionError:
                raise ValueError(f"record {number}: {TOO_DEEP}.") from None
            except json.JSONDecodeError as error:
                is_cut = error.pos >= edge or error.msg.startswith("Unterminated string")
                if not is_cut or (self._stream.is_last and edge - self._place <= MAX_RECORD_BYTES):
                    cause = "is cut short or not valid JSON" if is_cut else "is not valid JSON"
                    near = self._text[error.pos : error.pos + 30]
                    raise ValueError(f"record {number} {cause}, at {near!r}.") from None
            else:
                if end - self._place > MAX_RECORD_BYTES:
                    raise OversizeRecord(number)
                if end < edge or self._stream.is_last:
                    source, self._place = self._text[self._place : end], end
                    return value, source
            if edge - self._place > MAX_RECORD_BYTES:
                raise OversizeRecord(number)
            self._read_more()

    def _read_more(self) -> None:
        """Drop the text before the cursor, and append the stream's next block."""
        stream = self._stream
        stream.advance(len(stream.data))
        self._text = self._text[self._place :] + self._decoder.decode(stream.data, stream.is_last)
        self._place = 0
