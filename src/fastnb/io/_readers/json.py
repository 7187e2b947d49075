"""Reads JSON Lines. A kernel parses the blocks of ordinary records, and `json` the others.

A key that the request names must appear in the file's first block: 4 MiB, and at most 65,536 records.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from json import JSONDecodeError
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastnb._base.threads import thread_count
from fastnb._native.text.json_lines import hash_keys, line_bounds, pick_values
from fastnb.io._arrow import pieces
from fastnb.io._read_ahead import map_ahead
from fastnb.io._readers.json_answers import drop_declined
from fastnb.io._readers.json_array import read_json_array
from fastnb.io._readers.json_keys import FieldFinder, Shape, report_all_keys, wants_only_names
from fastnb.io._readers.json_records import (
    DECODER,
    MAX_NESTING,
    TOO_DEEP,
    Fields,
    JsonObject,
    describe_invalid_record,
    pick_fields,
    rows_per_block,
)
from fastnb.io._readers.text_stream import TextStream
from fastnb.io._request import (
    BLOCK_RECORDS,
    MAX_RECORD_BYTES,
    NOT_UTF8,
    Framing,
    OversizeRecord,
    Problem,
    Records,
    Request,
)

MAX_PARSERS = 4  # the one thread that reads a file feeds no more
# A first line in brackets, such as a log's, is only a bad record if objects follow it.
_ARRAY = re.compile(rb"\s*\[(?![^\n]*\][^\n,\]]*\n\s*\{)")
_OPEN_OBJECT = re.compile(rb"\s*\{(?:[^\n]*:\s*[\[{])?[ \t\r]*\n(?:[ \t]|\{[^\n]*,\r?\n)")
_ITEM_MARK = "\x1f"  # `pick_values` writes this before each item of a list of labels
_LF, _CR = b"\n\r"


class LineBlock(NamedTuple):
    """A block holds whole lines: line i is `data[bounds[i] : bounds[i + 1]]`, with its line end."""

    first_number: int
    data: bytes
    bounds: np.ndarray

    def part(self, start: int, n_lines: int) -> "LineBlock":
        """Return the block of `n_lines` lines from line `start`, without copying them."""
        return LineBlock(self.first_number + start, self.data, self.bounds[start : start + n_lines + 1])

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Yield the lines that are not blank, with their numbers."""
        bounds = self.bounds.tolist()
        for row in range(len(bounds) - 1):
            if line := self.data[bounds[row] : bounds[row + 1]].strip():
                yield self.first_number + row, line


def read_json(stream: TextStream, request: Request) -> Iterator[Records]:
    """Return the records of a JSON array or of JSON Lines, whichever the stream holds."""
    read = read_json_array if _ARRAY.match(stream.data) else read_json_lines
    return drop_declined(read(stream, request), request)


def read_json_lines(stream: TextStream, request: Request) -> Iterator[Records]:
    """Yield the records of a JSON Lines stream, parsing its blocks on several threads."""
    if _OPEN_OBJECT.match(stream.data[:4096]):
        raise ValueError(
            "it is not JSON Lines or an array: its first object spans several lines. "
            "Write one record on each line, as `jq -c` does."
        )
    if wants_only_names(request):
        every = enumerate(read_line_blocks(stream))
        report_all_keys((shape for n, block in every for shape in find_shapes(block, n == 0)), request)
        return
    finder, framing = FieldFinder(request), Framing("jsonl", stream.head)

    def blocks_with_fields() -> Iterator[tuple[LineBlock, Fields]]:
        """Yield each block of lines with the paths of the wanted fields that are known by then."""
        for block in read_line_blocks(stream):
            if not finder.is_settled:
                finder.update(find_shapes(block, is_first=not finder.fields))
            step = rows_per_block(finder.fields)
            for start in range(0, len(block.bounds) - 1, step):
                yield block.part(start, step), finder.fields

    def parse_block(task: tuple[LineBlock, Fields]) -> Records:
        """Parse one block of lines into records, with the kernel if it accepts them."""
        block, fields = task
        records = parse_by_kernel(block, fields, request) or parse_by_python(block, fields, request)
        if request.raw:
            rows = np.asarray(records.numbers, np.int64) - block.first_number
            records = records._replace(raw=pieces(block.data, block.bounds, rows))
            bad = {
                number: block.part(number - block.first_number, 1).bounds for number, _ in records.problems
            }
            records = records._replace(bad_raw={n: block.data[start:end] for n, (start, end) in bad.items()})
        return records._replace(framing=framing)

    # A short file starts no thread, and nor does a caller that only looks at the first records.
    # Nor does a packed file: unpacking is the slow part, and leaves the block in this core's cache.
    n_parsers = min((thread_count(None) + 1) // 2, MAX_PARSERS)  # scoring or counting needs the other cores
    for task in (unread := blocks_with_fields()):
        yield parse_block(task)
        if n_parsers > 1 and finder.fields and not (stream.is_last or stream.is_packed):
            yield from map_ahead(parse_block, unread, n_parsers)
    finder.finish()


def read_line_blocks(stream: TextStream) -> Iterator[LineBlock]:
    """Yield a stream's contents as blocks of whole lines."""
    line_end = _CR if _LF not in stream.data and _CR in stream.data else _LF
    number = 1
    while True:
        data = stream.data
        bounds = line_bounds(data, line_end)
        if stream.is_last and bounds[-1] < len(data):
            bounds = np.append(bounds, len(data))
        # Only the first line can span blocks.
        first_length = bounds[1] if len(bounds) > 1 else len(data)
        if first_length > MAX_RECORD_BYTES and len(data[:first_length].rstrip(b"\r\n")) > MAX_RECORD_BYTES:
            raise OversizeRecord(number)
        for start in range(0, len(bounds) - 1, BLOCK_RECORDS):
            yield LineBlock(number + start, data, bounds[start : start + BLOCK_RECORDS + 1])
        if stream.is_last:
            return
        number += len(bounds) - 1
        stream.advance(int(bounds[-1]))


def parse_by_python(block: LineBlock, fields: Fields, request: Request) -> Records:
    """Parse a block of JSON lines into records with the `json` module."""
    problems: list[Problem] = []
    return pick_fields(_parse_objects(block, problems), problems, fields, request)


def find_shapes(block: LineBlock, is_first: bool) -> Iterator[Shape]:
    """Yield one record for each set of keys in the block, with the number of lines that have that set.

    The first line comes on its own, since it is usually all that the caller needs.
    """
    problems: list[Problem] = []
    has_objects = False
    for rows in _rows_by_keys(block):
        lines = (block.part(row, 1) for row in rows)
        if found := next(
            (found for line in lines for found in _parse_objects(line, problems, "replace")), None
        ):
            has_objects = True
            yield found[1], len(rows)
    if is_first and not has_objects and problems and min(problems)[1] != TOO_DEEP:
        raise ValueError("it is not JSON Lines, which has one whole {...} object on each line.")


def _rows_by_keys(block: LineBlock) -> Iterator[list[int]]:
    """Yield the indices of a block's lines, grouped by their set of keys, with the first line alone."""
    yield [0]
    groups = defaultdict(list)
    for row, keys in enumerate(hash_keys(block.data, block.bounds[1:]).tolist(), 1):
        groups[keys].append(row)
    yield from groups.values()


def _parse_objects(
    block: LineBlock, problems: list[Problem], errors: str = "strict"
) -> Iterator[tuple[int, JsonObject]]:
    """Yield each line's number and JSON object, and add the lines that are invalid to `problems`."""
    for number, line in block.lines():
        try:
            # Files joined end to end leave byte order marks inside.
            source = line.decode(errors=errors).removeprefix("\ufeff")
            if not source.strip():
                continue
            value = DECODER.decode(source)
            cause = describe_invalid_record(value, source)
        except UnicodeDecodeError:
            cause = NOT_UTF8
        except RecursionError:
            cause = TOO_DEEP
        except JSONDecodeError as error:
            cause = (
                _describe_syntax_error(error)
                if source.startswith("{")
                else describe_invalid_record(None, source)
            )
        except ValueError:
            cause = describe_invalid_record(None, source)
        if cause:
            problems.append((number, cause))
        else:
            yield number, value


def _describe_syntax_error(error: JSONDecodeError) -> str:
    near = error.doc[error.pos : error.pos + 30]
    if error.msg == "Extra data":
        return f"its JSON object is followed by {near!r}, but a line holds one object and nothing else"
    return (
        f"it is not valid JSON at character {error.pos + 1:,}, {f'at {near!r}' if near else 'where it ends'}"
    )


def parse_by_kernel(block: LineBlock, fields: Fields, request: Request) -> Records | None:
    """Parse a block of JSON lines into records with the compiled kernel, or return None if it declines."""
    request = request.for_columns(fields)
    required = request.required
    names = sorted(fields, key=lambda column: column not in required)
    paths = [tuple(key.encode(errors="surrogatepass") for key in fields[column]) for column in names]
    label = names.index(request.label) if request.label in fields and not request.more_labels else -1
    has_lists = request.multi_label and label >= 0
    if has_lists and request.label in (*request.keep, *request.text):
        return None  # the kernel does not keep the spelling of a list
    found = pick_values(
        block.data, block.bounds, paths, label, len(required), MAX_NESTING, request.multi_label
    )
    if found is None:
        return None
    rows, values = found
    columns = {
        column: pa.Array.from_buffers(pa.string(), len(rows), list(map(pa.py_buffer, buffers)))
        for column, buffers in zip(names, values, strict=True)
    }
    label_lists = _decode_kernel_lists(columns[names[label]]) if has_lists else None
    return Records(rows + block.first_number, columns, [], label_lists=label_lists)


def _decode_kernel_lists(cells: pa.Array) -> pa.ListArray:
    """Return the lists among the kernel's label cells as Arrow lists, with a null for each plain string."""
    import pyarrow.compute as pc

    lists_only = pc.if_else(pc.starts_with(cells, _ITEM_MARK), cells, pa.nulls(len(cells), cells.type))
    return pc.split_pattern(lists_only, _ITEM_MARK)  # each starts with a blank item, which is no label
