"""Writes rows of plain values, for a person to look through, in the formats of predictions."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import IO, Any

import numpy as np

from fastnb.io._request import BLOCK_BYTES
from fastnb.io._writers.cells import csv_cell, no_formula

Row = Sequence[Any]


def write_report(file: IO[bytes], format: str, columns: Mapping[str, type], rows: Iterable[Row]) -> None:
    """A column holds int, float or str. One of str may hold None."""
    if format == "parquet":
        _write_parquet(file, columns, rows)
        return
    if format == "csv":
        lines = (",".join(map(_csv_value, row)) for row in chain([list(columns)], rows))
    else:
        leads = [f"{json.dumps(name)}: " for name in columns]
        lines = ("{" + ", ".join(map(str.__add__, leads, map(_json_value, row))) + "}" for row in rows)
    for line in lines:
        file.write(f"{line}\n".encode(errors="backslashreplace"))


def _csv_value(value: Any) -> str:
    if isinstance(value, str):
        return csv_cell(no_formula(value))
    return "" if value is None else f"{value:.6f}" if isinstance(value, float) else str(value)


def _json_value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".replace("inf", "1e999")
    return json.dumps(value, ensure_ascii=False)


def _write_parquet(file: IO[bytes], columns: Mapping[str, type], rows: Iterable[Row]) -> None:
    import pyarrow as pa

    from fastnb.io._arrow import numbers, strings
    from fastnb.io._writers.parquet import ParquetWriter

    def record_batch(block: list[Row]) -> pa.RecordBatch:
        cells = [([row[place] for row in block], kind) for place, kind in enumerate(columns.values())]
        arrays = [strings(own) if kind is str else numbers(np.array(own, kind)) for own, kind in cells]
        return pa.RecordBatch.from_arrays(arrays, list(columns))

    with closing(ParquetWriter(file, record_batch([]).schema)) as writer:
        for block in _blocks(rows):
            writer.write(record_batch(block))
        writer.finish()


def _blocks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    block, size = [], 0
    for row in rows:
        block.append(row)
        size += sum(len(value) if isinstance(value, str) else 8 for value in row)
        if size >= BLOCK_BYTES:
            yield block
            block, size = [], 0
    if block:
        yield block
