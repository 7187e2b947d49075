"""What `filter` writes of Parquet and Arrow files: the kept rows, unchanged, and nothing of the others."""

import io
import struct
from contextlib import closing
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus
from fastnb.io._record_writers import RecordWriter
from fastnb.io._record_writers.tables import SharedStorage
from fastnb.io._writers import parquet


def copy_rows(paths, step=1):
    corpus, file = read_corpus(paths, label=None).with_raw_records(), io.BytesIO()
    with closing(SharedStorage()) as storage, closing(RecordWriter(file, corpus, storage)) as writer:
        for batch in corpus:
            writer.write(batch, np.arange(0, len(batch.texts), step))
        writer.finish()
    return file.getvalue()


def save(table, path, n_rows=100, codec=None):
    if path.suffix == ".parquet":
        pq.write_table(table, path, row_group_size=n_rows, compression="none")
        return path
    new = pa.ipc.new_stream if path.suffix == ".arrows" else pa.ipc.new_file
    with new(path, table.schema, options=pa.ipc.IpcWriteOptions(compression=codec)) as writer:
        writer.write_table(table, n_rows)
    return path


def load(data):
    if data.startswith(b"PAR1"):
        return pq.read_table(io.BytesIO(data))
    return (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()


NESTINGS = {
    "plain": lambda column: column,
    "struct": lambda column: pa.StructArray.from_arrays([column], ["name"]),
    "list": lambda column: pa.ListArray.from_arrays(range(len(column) + 1), column),
    "map": lambda column: pa.MapArray.from_arrays(range(len(column) + 1), ["k"] * len(column), column),
    "both": lambda column: NESTINGS["list"](NESTINGS["struct"](column)),
}


@pytest.mark.parametrize("suffix", [".parquet", ".arrow", ".arrows"])
@pytest.mark.parametrize("nesting", NESTINGS)
def test_a_dictionary_keeps_no_value_of_a_rejected_row(tmp_path, suffix, nesting):
    names = [None if row == 50 else f"{'secret' if row % 50 else 'kept'}{row}" for row in range(300)]
    table = pa.table({"text": ["a"] * 300, "who": NESTINGS[nesting](pa.array(names).dictionary_encode())})
    path = save(table, tmp_path / f"in{suffix}")
    data = copy_rows(path, 50)
    assert b"secret" not in data
    assert load(data).to_pylist() == table.to_pylist()[::50]
    assert load(data).schema == load(path.read_bytes()).schema


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
@pytest.mark.parametrize("n_levels", [6, 300])
def test_ordered_categories_keep_their_order(tmp_path, suffix, n_levels):
    levels = [f"level {number}" for number in range(n_levels)]
    grade = pa.DictionaryArray.from_arrays(pa.array([5, 0, 1, 0, 3, 0], "int32"), levels, ordered=True)
    path = save(pa.table({"text": ["a"] * 6, "grade": grade}), tmp_path / f"in{suffix}", 2)
    found = load(copy_rows(path, 2))["grade"].combine_chunks()
    assert found.to_pylist() == ["level 5", "level 1", "level 3"]
    assert found.dictionary.to_pylist() == (levels if n_levels == 6 else levels[1:6:2])


def test_arrow_files_with_different_categories_go_to_one_file(tmp_path):
    tables = {name: pa.table({"text": pa.array([name]).dictionary_encode()}) for name in "ab"}
    paths = [save(table, tmp_path / f"{name}.arrow") for name, table in tables.items()]
    assert load(copy_rows(paths))["text"].to_pylist() == ["a", "b"]


@pytest.mark.parametrize("suffix", [".feather", ".arrows"])
@pytest.mark.parametrize("codec", [None, "lz4", "zstd"])
def test_arrow_keeps_its_compression(tmp_path, suffix, codec):
    path = save(pa.table({"text": ["the same words " * 20] * 500}), tmp_path / f"in{suffix}", 500, codec)
    data = copy_rows(path)
    assert load(data) == load(path.read_bytes())
    assert len(data) == pytest.approx(path.stat().st_size, abs=500)


def test_an_arrow_file_of_polars_is_copied(tmp_path):
    pl = pytest.importorskip("polars")
    words = [f"{'secret' if row % 2 else 'kept'} and long enough {row}" for row in range(6)]
    frame = pl.DataFrame({"text": words, "tags": [[word] for word in words]}).with_columns(
        kind=pl.col("text").cast(pl.Categorical),
        inner=pl.struct("text"),
        raw=pl.col("text").cast(pl.Binary),
        size=pl.Series(["s", "m"] * 3, dtype=pl.Enum(["s", "m"])),
    )
    frame.write_ipc(tmp_path / "in.arrow")
    data = copy_rows(tmp_path / "in.arrow", 2)
    assert b"secret" not in data
    assert pl.read_ipc(io.BytesIO(data)).equals(frame[::2])


def save_int96(path, times):
    table = pa.table({"text": ["a"] * len(times), "at": times, "log": NESTINGS["both"](times)})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False, compression="none")
    return table


def test_int96_timestamps_keep_their_years_and_their_type(tmp_path):
    times = [datetime(9999, 12, 31), datetime(1, 1, 1), None, datetime(1999, 5, 6, 7, 8, 9, 123456)]
    table = save_int96(tmp_path / "in.parquet", pa.array(times, pa.timestamp("us")))
    copy = pq.ParquetFile(io.BytesIO(copy_rows(tmp_path / "in.parquet")), coerce_int96_timestamp_unit="us")
    assert copy.read().to_pylist() == table.to_pylist()
    assert copy.schema.column(1).physical_type == "INT96"
    (batch,) = read_corpus(tmp_path / "in.parquet", label=None, keep=["at", "log.name"])
    assert batch.kept["at"].to_pylist() == times
    assert batch.kept["log.name"].flatten().to_pylist() == list(filter(None, times))


def test_int96_timestamps_keep_their_nanoseconds(tmp_path):
    table = save_int96(tmp_path / "in.parquet", pa.array([1_600_000_000_123_456_789], pa.timestamp("ns")))
    assert load(copy_rows(tmp_path / "in.parquet"))["at"] == table["at"]


def test_int96_with_a_negative_time_of_day_is_read(tmp_path):
    path, julian_day = tmp_path / "in.parquet", 2_440_588  # of 1970-01-01
    save_int96(path, pa.array([datetime(1970, 1, 1)], pa.timestamp("us")))
    midnight, hour_before = (struct.pack("<qi", nanos, julian_day) for nanos in (0, -3600 * 10**9))
    path.write_bytes(path.read_bytes().replace(midnight, hour_before))
    (batch,) = read_corpus(path, label=None, keep="at")
    assert batch.kept["at"].to_pylist() == [datetime(1969, 12, 31, 23)]


def test_parquet_writers_share_one_budget(monkeypatch):
    monkeypatch.setattr(parquet, "BUDGET_BYTES", 30_000)
    batch, budget = pa.record_batch({"n": range(1000)}), parquet.MemoryBudget()
    files = [io.BytesIO() for _ in range(5)]
    writers = [parquet.ParquetWriter(file, batch.schema, budget=budget) for file in files]
    for writer in writers * 4:
        writer.write(batch)
        assert sum(held.nbytes for each in writers for held in each._held) <= 30_000
    for writer, file in zip(writers, files, strict=True):
        writer.finish()
        assert load(file.getvalue())["n"].to_pylist() == list(range(1000)) * 4
