"""What a batch holds beside its texts: its place in the source, and lists of labels from any format."""

import json
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus


def test_a_batch_is_three_fields_and_knows_its_place(tmp_path):
    (path := tmp_path / "private.csv").write_text("text,label\na,x\nb,\nc,y\n")
    (batch,) = read_corpus(path, skip_bad_rows=True).with_raw_records()
    assert len(batch) == 3
    assert (batch.source.path, list(batch.numbers)) == (str(path), [1, 3])
    assert batch.raw.to_pylist() == [b"a,x\n", b"c,y\n"]
    assert b"private" not in pickle.dumps(batch)
    assert pickle.loads(pickle.dumps(batch)) == batch


@pytest.mark.parametrize("is_array", [True, False])
@pytest.mark.parametrize("keep", [(), "label"])
def test_only_the_strings_among_json_lists_are_split(tmp_path, is_array, keep):
    cells = ["b|a", ["c|d", "a"], [], "['e', 'a']", ["b"], "f"]
    records = [{"text": "t", "label": cell} for cell in cells]
    path = tmp_path / "mixed.json"
    path.write_text(json.dumps(records) if is_array else "\n".join(map(json.dumps, records)))
    (batch,) = read_corpus(path, multi_label=True, keep=keep)
    assert batch.labels.to_pylist() == [["b", "a"], ["c|d", "a"], [], ["e", "a"], ["b"], ["f"]]
    if keep:
        assert list(batch.kept["label"])[:2] == ["b|a", '["c|d", "a"]']


def test_parquet_lists_keep_any_character_and_bad_bytes_are_found(tmp_path):
    labels = pa.array([[b"a\x1fb", b"c"], None, [b"c", b"\xff"], [None, b"d"]])
    pq.write_table(pa.table({"text": list("wxyz"), "label": labels}), path := tmp_path / "a.parquet")
    (batch,) = corpus = read_corpus(path, multi_label=True, skip_bad_rows=True)
    assert batch.labels.to_pylist() == [["a\x1fb", "c"], [], ["d"]]
    assert "record 3: it is not UTF-8" in corpus.problems[0]
