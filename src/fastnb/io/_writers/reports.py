"""Writes rows of plain values, for a person to look through, in the formats of predictions."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import IO, cast

import numpy as np

from fastnb.io._request import BLOCK_BYTES
from fastnb.io._writers.cells import escape_formula, quote_csv_cell

Row = Sequence[object]


def write_report(file: IO[bytes], format: str, columns: Mapping[str, type], rows: Iterable[Row]) -> None:
    """Write rows as a CSV, JSON Lines or Parquet table.

    `columns` gives each column's name and its type, which is int, float or str. A str column may hold None.
    """
    if format == "parquet":
        _write_parquet(file, columns, rows)
        return
    if format == "csv":
        lines = (",".join(map(_format_csv_value, row)) for row in chain([list(columns)], rows))
    else:
        prefixes = [f"{json.dumps(name)}: " for name in columns]
        lines = (
            "{" + ", ".join(map(str.__add__, prefixes, map(_format_json_value, row))) + "}" for row in rows
        )
    for line in lines:
        file.write(f"{line}\n".encode(errors="backslashreplace"))


def _format_csv_value(value: object) -> str:
    if isinstance(value, str):
        return quote_csv_cell(escape_formula(value))
    return "" if value is None else f"{value:.6f}" if isinstance(value, float) else str(value)


def _format_json_value(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".replace("inf", "1e999")
    return json.dumps(value, ensure_ascii=False)


def _write_parquet(file: IO[bytes], columns: Mapping[str, type], rows: Iterable[Row]) -> None:
    import pyarrow as pa

    from fastnb.io._arrow import numbers, strings
    from fastnb.io._writers.parquet import ParquetWriter

    def record_batch(block: list[Row]) -> pa.RecordBatch:
        """Return a block of rows as an Arrow record batch."""
        cells = [([row[place] for row in block], kind) for place, kind in enumerate(columns.values())]
        arrays = [
            strings(cast("list[str | None]", own)) if kind is str else numbers(np.array(own, kind))
            for own, kind in cells
        ]
        return pa.RecordBatch.from_arrays(arrays, list(columns))

    with closing(ParquetWriter(file, record_batch([]).schema)) as writer:
        for block in _group_into_blocks(rows):
            writer.write(record_batch(block))
        writer.finish()


def _group_into_blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Yield the rows in lists of about `BLOCK_BYTES` each."""
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += sum(len(value) if isinstance(value, str) else 8 for value in row)
        if size >= BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block
