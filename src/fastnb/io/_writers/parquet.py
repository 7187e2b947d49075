"""Writes record batches as Parquet: predictions, reports and filtered records alike."""

from contextlib import suppress
from typing import IO

import pyarrow as pa

from fastnb.io._writers.dictionaries import UsedCategories

ROW_GROUP_BYTES = 1 << 24
BUDGET_BYTES = 1 << 26
ARRAY_BYTES = 512  # what an array costs in memory beside its buffers


class MemoryBudget:
    """A limit on the rows that several Parquet writers hold, together, for their next row groups."""

    def __init__(self) -> None:
        self._held: dict[ParquetWriter, int] = {}
        self._total = 0

    def charge(self, writer: "ParquetWriter", n_bytes: int) -> None:
        """Count more bytes as held by `writer`, and end the largest row groups until all limits are met."""
        self._held[writer] = self._held.get(writer, 0) + n_bytes
        self._total += n_bytes
        if self._held[writer] >= ROW_GROUP_BYTES:
            writer.end_row_group()
        while self._total > BUDGET_BYTES:
            max(self._held, key=self._held.__getitem__).end_row_group()

    def release(self, writer: "ParquetWriter") -> None:
        """Stop counting the bytes that `writer` held, once it has written them."""
        self._total -= self._held.pop(writer, 0)


class ParquetWriter:
    """Gathers batches into row groups. A dictionary column stores only the values that its rows use."""

    def __init__(
        self,
        file: IO[bytes],
        schema: pa.Schema,
        codec: str = "snappy",
        has_int96: bool = False,
        budget: MemoryBudget | None = None,
    ) -> None:
        import pyarrow.parquet as pq

        self._writer = pq.ParquetWriter(
            file, schema, compression=codec, use_deprecated_int96_timestamps=has_int96
        )
        self._budget = budget or MemoryBudget()
        self._held: list[pa.RecordBatch] = []
        self._categories = UsedCategories(schema)

    def write(self, batch: pa.RecordBatch) -> None:
        """Buffer a batch for the next row group, which is written when the memory budget requires it."""
        batch = self._categories.drop_unused(batch)
        self._held.append(batch)
        self._budget.charge(self, batch.get_total_buffer_size() + ARRAY_BYTES * batch.num_columns)

    def end_row_group(self) -> None:
        """Write the buffered batches as one row group."""
        if self._held:
            self._writer.write_table(pa.Table.from_batches(map(self._categories.unify, self._held)))
        self._held = []
        self._categories.clear()
        self._budget.release(self)

    def finish(self) -> None:
        """Write the last row group and the file's footer."""
        self.end_row_group()
        self._writer.close()

    def close(self) -> None:
        """Close the underlying writer and ignore its errors, whether or not the job finished."""
        with suppress(OSError, ValueError):  # only after a failure, whose own error is the one to report
            self._writer.close()
        self._writer.is_open = False
