"""Arrow IPC files and streams, and Feather. pyarrow is imported only to read one.

A file is read one stored batch at a time, so the writer's batch size sets the memory that is needed. Only the
stream format can come from a pipe.
"""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from fastnb.io._request import BLOCK_BYTES, Framing, Records, Request

if TYPE_CHECKING:
    import pyarrow as pa

_FILE_MAGIC = b"ARROW1\0\0"
_STREAM_MAGIC = b"\xff\xff\xff\xff"
_FEATHER_1_MAGIC = b"FEA1\0"
# A compressed buffer is its length as 64 bits, then a frame that starts with its codec's magic number.
_COMPRESSED_BUFFER = re.compile(rb"\0{4}(?:(?P<lz4>\x04\x22\x4d\x18)|(?P<zstd>\x28\xb5\x2f\xfd))")


def is_arrow(first_bytes: bytes) -> bool:
    """Return whether a file's first 8 bytes are those of an Arrow or Feather file or stream."""
    return first_bytes.startswith((_FILE_MAGIC, _STREAM_MAGIC, _FEATHER_1_MAGIC))


def read_arrow(file: io.BufferedReader, request: Request) -> Iterator[Records]:
    """Yield the records of an Arrow file or stream."""
    from fastnb.io._readers.columnar import as_records, field_at, find_paths, rows_per_batch

    first_number, head = 1, file.peek(len(_FILE_MAGIC))[: len(_FILE_MAGIC)]
    codec = _detect_compression(file) if request.raw else "NONE"
    for schema, batches in _open_tables(file):
        paths = find_paths(schema, request)
        yield Records([], {}, [], Framing("arrow", head, layout=schema, codec=codec))
        for batch in batches:
            for place in range(len(schema)) if request.raw else {place for place, _ in paths.values()}:
                _validate_column(batch, place)
            if not len(batch):
                continue
            columns = {column: field_at(batch[place], keys) for column, (place, keys) in paths.items()}
            raw = batch.to_struct_array() if request.raw else None
            held = [*columns.values()] if raw is None else [*columns.values(), raw]
            step = rows_per_batch(sum(column.get_total_buffer_size() for column in held) // len(batch), held)
            numbers = range(first_number, first_number + len(batch))
            for start in range(0, len(batch), step):
                rows = slice(start, start + step)
                own = {name: cells[rows] for name, cells in columns.items()}
                yield as_records(numbers[rows], own, request, None if raw is None else raw[rows])
            first_number += len(batch)


def _detect_compression(file: io.BufferedReader) -> str:
    """Return the compression of the file's first buffers, which pyarrow's readers do not tell."""
    start = file.peek(1)
    if file.seekable():
        start = file.read(BLOCK_BYTES)
        file.seek(0)
    found = _COMPRESSED_BUFFER.search(start)
    return str(found.lastgroup) if found else "NONE"


def _open_tables(file: io.BufferedReader) -> "Iterator[tuple[pa.Schema, Iterator[pa.RecordBatch]]]":
    """Yield the schema and the record batches of an Arrow file, or of each stream in it."""
    import pyarrow as pa

    start = file.peek(len(_FILE_MAGIC))
    if start.startswith(_FEATHER_1_MAGIC):
        raise ValueError("it is Feather version 1, which cannot be streamed. Save it as version 2.")
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if not start.startswith(_FILE_MAGIC):
        while file.peek(1):  # streams joined end to end
            reader = pa.ipc.open_stream(file, options=options)
            yield reader.schema, reader
    elif file.seekable():
        reader = pa.ipc.open_file(file, options=options)
        yield reader.schema, map(reader.get_batch, range(reader.num_record_batches))
    else:
        raise ValueError("an Arrow file cannot be read from a pipe. Name the file, or pipe an Arrow stream.")


def _validate_column(batch: "pa.RecordBatch", place: int) -> None:
    """Raise if a column is damaged, since pyarrow would follow its offsets outside the buffers."""
    try:
        batch.select([place]).validate(full=True)
    except (ValueError, IndexError) as error:
        raise ValueError(f"its column {batch.schema.names[place]!r} is damaged: {error}") from None
