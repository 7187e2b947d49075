"""Copies the rows of Parquet and Arrow files, with their schema and its metadata."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa

from fastnb._base.temporary import temporary_file
from fastnb.io._arrow import byte_size, take
from fastnb.io._request import ONE_OUTPUT, Framing, refuse_existing_fields
from fastnb.io._writers.dictionaries import UsedCategories, has_dictionary
from fastnb.io._writers.parquet import MemoryBudget, ParquetWriter


class SharedStorage:
    """The memory and the temporary file in which all the table writers of a job keep rows that must wait."""

    def __init__(self) -> None:
        self.budget = MemoryBudget()
        self._file: IO[bytes] | None = None

    def store(self, batch: pa.RecordBatch) -> int:
        """Put a batch in the temporary file, and return its offset there."""
        self._file = self._file or temporary_file()
        offset = self._file.seek(0, 2)
        with pa.ipc.new_stream(self._file, batch.schema) as stream:
            stream.write_batch(batch)
        return offset

    def load(self, offsets: list[int]) -> Iterator[pa.RecordBatch]:
        """Yield the batches that `store` put at these offsets."""
        for offset in offsets:
            assert self._file
            self._file.seek(offset)
            yield pa.ipc.open_stream(self._file).read_next_batch()

    def close(self) -> None:
        if self._file:
            self._file.close()


class TableWriter:
    """Copies rows to a Parquet or Arrow file like the one that they came from."""

    def __init__(
        self, file: IO[bytes], framing: Framing, added: dict[str, pa.Array], storage: SharedStorage
    ) -> None:
        self._input_schema = self._schema = framing.layout
        refuse_existing_fields(added, self._schema.names)
        for name, values in added.items():
            self._schema = self._schema.append(pa.field(name, values.type))
        self._writer = (
            ParquetWriter(file, self._schema, framing.codec, framing.has_int96, storage.budget)
            if framing.format == "parquet"
            else _ArrowWriter(file, self._schema, framing, storage)
        )

    def check_input_file(self, framing: Framing, raw: pa.Array) -> None:
        """Refuse an input file whose schema differs from that of the first."""
        if not framing.layout.equals(self._input_schema):
            own, first = (
                list(map(_describe_field, schema)) for schema in (framing.layout, self._input_schema)
            )
            differences = [
                *(f"only it has {column}" for column in own if column not in first),
                *(f"it lacks {column}" for column in first if column not in own),
            ]
            cause = " and ".join(differences[:2]) or "its columns are in another order"
            raise ValueError(f"its schema differs from an earlier file's: {cause}. {ONE_OUTPUT}")

    def write(self, raw: pa.Array, rows: np.ndarray, added: dict[str, pa.Array]) -> int:
        """Copy the chosen `rows` of `raw` with the `added` columns, and return their size in bytes."""
        records = take(raw, rows)  # even of all rows: a slice of views would bring its whole buffers
        columns = [*records.flatten(), *added.values()]
        columns += [pa.nulls(len(rows), kind) for kind in self._schema.types[len(columns) :]]  # bad records
        self._writer.write(pa.RecordBatch.from_arrays(columns, schema=self._schema))
        return byte_size(raw) * len(rows) // len(raw)

    def finish(self) -> None:
        self._writer.finish()

    def close(self) -> None:
        self._writer.close()


class _ArrowWriter:
    """Writes an Arrow stream or file.

    In a stream, each batch brings its own dictionaries. A file has one for each column, ahead of its rows,
    so those wait on disk until all the values are known. Polars cannot read additions to a dictionary.
    """

    def __init__(self, file: IO[bytes], schema: pa.Schema, framing: Framing, storage: SharedStorage) -> None:
        is_file = framing.head.startswith(b"ARROW1")
        codec = None if framing.codec == "NONE" else framing.codec
        options = pa.ipc.IpcWriteOptions(compression=codec, use_threads=False)
        self._writer = (pa.ipc.new_file if is_file else pa.ipc.new_stream)(file, schema, options=options)
        self._must_wait = is_file and any(map(has_dictionary, schema.types))
        self._categories, self._storage = UsedCategories(schema), storage
        self._offsets: list[int] = []

    def write(self, batch: pa.RecordBatch) -> None:
        """Write a batch, or put it in the temporary file if its dictionaries must first be unified."""
        batch = self._categories.drop_unused(batch)
        if self._must_wait:
            self._offsets.append(self._storage.store(batch))
        else:
            self._writer.write_batch(batch)
            self._categories.clear()

    def finish(self) -> None:
        """Write the batches that waited for their dictionaries, and end the file."""
        try:
            for batch in self._storage.load(self._offsets):
                self._writer.write_batch(self._categories.unify(batch))
        except pa.ArrowInvalid as error:
            if "Dictionary replacement" not in str(error):
                raise
            raise ValueError(f"A column's categories differ from one file to another. {ONE_OUTPUT}") from None
        self._writer.close()

    def close(self) -> None:
        with suppress(OSError, ValueError):  # only after a failure, whose own error is the one to report
            self._writer.close()


def _describe_field(field: pa.Field) -> str:
    return f"{field.name!r} ({field.type}{'' if field.nullable else ', never null'})"
