"""Folders, archives and joined files as they turn up in practice."""

import bz2
import gzip
import lzma
import os
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb._jobs.train import labelled_batches
from fastnb.io import read_corpus
from tests.reading import pairs

PAIRS = [("see you", "ham"), ("win now", "spam")]
TABLE = b"text,label\nsee you,ham\nwin now,spam\n"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def test_parquet_columns_that_share_a_name_are_read_by_position(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table([["first"], ["ham"], ["second"]], names=["text", "label", "text"]), path)
    assert pairs(path, text=[3, 1]) == [("second\nfirst", "ham")]


def test_folders_unpack_documents_and_leave_out_system_files(tmp_path):
    write(tmp_path / "ham/1.gz", gzip.compress(b"see you"))
    write(tmp_path / "ham/Thumbs.db", b"\xd0\xcf\x11\xe0")
    write(tmp_path / "spam/1.zst", pa.compress(b"win now", "zstd", asbytes=True))
    write(tmp_path / "spam/desktop.ini", b"[.ShellClassInfo]")
    assert pairs(tmp_path) == PAIRS
    write(tmp_path / "spam/2.gz", gzip.compress(b"cut short")[:-6])
    with pytest.raises(ValueError, match=r"record 3: .*2\.gz' cannot be read"):
        pairs(tmp_path)
    assert pairs(tmp_path, skip_bad_rows=True) == PAIRS


def test_a_folder_of_tables_is_not_taken_for_documents(tmp_path):
    write(tmp_path / "a.csv", TABLE)
    assert pairs(tmp_path) == PAIRS
    assert pairs(tmp_path, label=None, format="folder") == [(TABLE.decode(), None)]


def test_a_partitioned_parquet_folder_is_named_as_such(tmp_path):
    pq.write_to_dataset(pa.table({"text": ["hi"], "label": ["ham"]}), tmp_path, partition_cols=["label"])
    with pytest.raises(ValueError, match="is a Parquet table"):
        pairs(tmp_path, format="folder", skip_bad_rows=True)


@pytest.mark.parametrize("label", [None, "label"])
def test_tables_in_subfolders_are_not_taken_for_documents(tmp_path, label):
    write(tmp_path / "2024" / "a.csv", TABLE)
    write(tmp_path / "2024" / "notes.txt", b"hi")
    with pytest.raises(ValueError, match=r"holds tables.*\*\*.\*\.csv"):
        pairs(tmp_path, label=label)
    assert pairs(str(tmp_path / "**" / "*.csv")) == PAIRS


@pytest.mark.parametrize("title", [b"Export of May\n", b"Export of May,\n\n"])
def test_a_table_with_a_title_is_recognised_without_an_extension(tmp_path, title):
    assert pairs(write(tmp_path / "export", title + TABLE)) == PAIRS


def test_lines_that_mention_text_are_still_lines(tmp_path):
    path = write(tmp_path / "notes", b"hello\ntext, please\nyes, do\nno\nbye\n")
    assert len(pairs(path, label=None)) == 5


def test_a_blank_row_in_one_column_keeps_its_place(tmp_path):
    path = write(tmp_path / "a.csv", b"text\na\n\nb\n\n\n")
    assert pairs(path, label=None) == [("a", None), ("", None), ("b", None)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_class_folders_with_undecodable_names_are_refused(tmp_path):
    write(tmp_path / os.fsdecode(b"caf\xe9") / "1", b"hi")
    with pytest.raises(ValueError, match="Rename it"):
        pairs(tmp_path)


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_other_compressions_are_named(tmp_path, compress):
    with pytest.raises(ValueError, match="bzip2 or xz"):
        pairs(write(tmp_path / "packed", compress(TABLE)))


def test_a_table_of_blank_lines_is_empty(tmp_path):
    assert pairs([write(tmp_path / "a.csv", b"\r\n\r\n"), write(tmp_path / "b.csv", TABLE)]) == PAIRS


def test_joined_tables_may_each_have_a_byte_order_mark(tmp_path):
    mark = b"\xef\xbb\xbf"
    assert pairs(write(tmp_path / "a.csv", (mark + TABLE) * 2)) == PAIRS * 2
    path = write(tmp_path / "b.csv", (mark + b"ham,see you\nspam,win now\n") * 2)
    assert pairs(path, header=False, text=2, label=1) == PAIRS * 2


def test_a_title_in_a_headerless_table_stops(tmp_path):
    path = write(tmp_path / "a.csv", b"My export,\nham,see you\nspam,win now\n")
    with pytest.raises(ValueError, match="looks like a title"):
        pairs(path, header=False, text=2, label=1)


def test_labels_that_differ_invisibly_stop(tmp_path):
    path = write(tmp_path / "a.csv", TABLE + "prize,spam\u200b\n".encode())
    with pytest.raises(ValueError, match=r"'spam' and 'spam\\u200b'"):
        list(labelled_batches(read_corpus(path)))


@pytest.mark.parametrize("kind", [pa.string_view(), pa.binary_view()])
def test_bad_parquet_rows_are_skipped_beside_view_columns(tmp_path, kind):
    table = pa.table({"text": ["a", "b"], "label": [None, "ham"], "id": pa.array(["1", "2"], kind)})
    try:
        pq.write_table(table, tmp_path / "a.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write view columns to Parquet")
    (batch,) = read_corpus(tmp_path / "a.parquet", keep="id", skip_bad_rows=True)
    assert batch.kept["id"].equals(pa.array(["2"], kind))


def test_a_recursive_glob_reads_each_file_once(tmp_path):
    write(tmp_path / "2024/01/a.csv", TABLE)
    assert pairs(tmp_path / "**") == PAIRS


def test_a_line_of_a_million_brackets_is_refused(tmp_path):
    path = tmp_path / "a.json"
    path.write_text('[{"text": ' + "[" * 10**6 + "]" * 10**6 + "}]")
    with pytest.raises(ValueError, match="nested deeper than the limit"):
        list(read_corpus(path))
