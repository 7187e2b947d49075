"""Reads Parquet, a few pages at a time."""

import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fastnb.io._arrow import child_arrays
from fastnb.io._readers.columnar import as_records, field_at, find_paths, rows_per_batch
from fastnb.io._request import Framing, Keys, Records, Request

FIRST_BATCH_ROWS = 64
# With the defaults, pyarrow holds whole row groups and ignores checksums.
_OPTIONS = {"pre_buffer": False, "buffer_size": 1 << 20, "page_checksum_verification": True}


def read_parquet(
    file: io.BufferedReader, request: Request, row_groups: tuple[int, ...] | None
) -> Iterator[Records]:
    """Yield the records of a Parquet file, from the given row groups or from all."""
    if not file.seekable():
        raise ValueError("Parquet cannot be read from a pipe. Save it to a file first.")
    parquet = pq.ParquetFile(file, **_OPTIONS)
    names = parquet.schema_arrow.names
    paths = find_paths(parquet.schema_arrow, request)
    # pyarrow reads every column of a name, so one that shares its name is picked by rank.
    ranks = {place: names[:place].count(names[place]) for place, _ in paths.values()}
    types = parquet.schema_arrow.types
    dotted = (".".join((names[place], *_struct_keys(types[place], keys))) for place, keys in paths.values())
    wanted = None if request.raw else list(dict.fromkeys(dotted))
    leaves = [parquet.schema.column(leaf) for leaf in range(len(parquet.schema))]
    int96 = [leaf.path for leaf in leaves if leaf.physical_type == "INT96"]
    if int96:
        read = [path for path in int96 if not wanted or any(f"{path}.".startswith(f"{w}.") for w in wanted)]
        parquet = _open_with_exact_times(file, parquet, read, row_groups)
    if request.raw:
        # pyarrow writes all of a file's timestamps as INT96, or none.
        has_int96 = bool(int96) and all(leaf.logical_type.type != "TIMESTAMP" for leaf in leaves)
        schema, codec = parquet.schema_arrow, _detect_compression(parquet.metadata)
        yield Records([], {}, [], Framing("parquet", layout=schema, codec=codec, has_int96=has_int96))
    first_number = 1
    for group in range(parquet.num_row_groups):
        number, n_rows = first_number, parquet.metadata.row_group(group).num_rows
        first_number += n_rows
        if not n_rows or (row_groups is not None and group not in row_groups):
            continue
        step = _rows_per_group_batch(file, parquet.metadata, group, wanted)
        for batch in parquet.iter_batches(step, [group], wanted, use_threads=False):
            columns = {
                column: field_at(batch[batch.schema.get_all_field_indices(names[place])[ranks[place]]], keys)
                for column, (place, keys) in paths.items()
            }
            raw = batch.to_struct_array() if request.raw else None
            yield as_records(range(number, number + len(batch)), columns, request, raw)
            number += len(batch)
        if number != first_number:
            raise ValueError(
                f"it is damaged: row group {group + 1} does not hold the {n_rows:,} rows it states."
            )


def _struct_keys(kind: pa.DataType, keys: Keys) -> Keys:
    """Return the keys of a path as far as its first list, which is read whole."""
    if not keys or not pa.types.is_struct(kind):
        return ()
    return keys[0], *_struct_keys(kind[kind.get_all_field_indices(keys[0])[-1]].type, keys[1:])


def _open_with_exact_times(
    file: io.BufferedReader, nanos: pq.ParquetFile, int96: list[str], row_groups: tuple[int, ...] | None
) -> pq.ParquetFile:
    """Open a file so that these INT96 columns are read exactly.

    pyarrow reads them as nanoseconds, which wrap around outside the years 1677 to 2262. Microseconds, as
    Spark writes, hold any year. Hive and Impala may write finer times.
    """
    micros = pq.ParquetFile(file, metadata=nanos.metadata, coerce_int96_timestamp_unit="us", **_OPTIONS)
    is_fine = is_far = False
    for group in range(nanos.num_row_groups) if row_groups is None else row_groups:
        readings = (
            own.iter_batches(row_groups=[group], columns=int96, use_threads=False) for own in (nanos, micros)
        )
        for batches in zip(*readings, strict=True) if int96 else ():
            for fine, coarse in zip(
                *(_timestamps_as_integers(batch.to_struct_array()) for batch in batches), strict=True
            ):
                has_nanos = fine != coarse * 1000  # both sides wrap around alike
                # Older versions of pyarrow write a time before 1970 with a negative time of day. As
                # microseconds it is read 584 years late, but as nanoseconds it is right.
                is_early = has_nanos & (fine < 0) & (coarse > 0) & (coarse <= 2**64 // 1000)
                is_fine |= bool(has_nanos.any())
                is_far |= bool((np.abs(coarse[~is_early]) > 2**63 // 1000).any())
    if is_fine and is_far:
        raise ValueError(
            "its INT96 timestamps need both nanoseconds and years outside 1677 to 2262, which no Arrow type "
            "holds. Save them as microseconds."
        )
    return nanos if is_fine else micros


def _timestamps_as_integers(column: pa.Array) -> Iterator[np.ndarray]:
    """Yield the timestamps of each field in a nested array, as integers and without the nulls."""
    column = getattr(column, "storage", column)
    if pa.types.is_timestamp(column.type) and len(times := column.drop_null()):
        yield np.frombuffer(times.buffers()[1], np.int64, len(times), 8 * times.offset)
    elif pa.types.is_nested(column.type):
        for child in child_arrays(column):
            yield from _timestamps_as_integers(child)


def _detect_compression(metadata: pq.FileMetaData) -> str:
    """Return the first column's compression, under the name that the Parquet writer takes."""
    stored = metadata.row_group(0).column(0).compression if metadata.num_row_groups else None
    if stored == "UNCOMPRESSED":
        return "NONE"
    return stored if stored in ("GZIP", "BROTLI", "ZSTD", "LZ4") else "SNAPPY"


def _rows_per_group_batch(
    file: io.BufferedReader, metadata: pq.FileMetaData, group: int, wanted: list[str] | None
) -> int:
    """Return how many rows of a row group to read at once.

    Stored sizes say little about dictionary-encoded text, so the dictionaries are measured too.
    """
    stored = metadata.row_group(group)
    encoded = [
        leaf
        for leaf in range(min(stored.num_columns, metadata.num_columns))
        if metadata.schema.column(leaf).physical_type == "BYTE_ARRAY"
        and any("DICTIONARY" in encoding for encoding in stored.column(leaf).encodings)
    ]
    # Read this way, the first rows come with their whole dictionary.
    probe = pq.ParquetFile(file, metadata=metadata, read_dictionary=encoded, **_OPTIONS)
    first = next(probe.iter_batches(FIRST_BATCH_ROWS, [group], wanted, use_threads=False), None)
    return rows_per_batch(max(stored.total_byte_size // stored.num_rows, 0), first.columns if first else [])
