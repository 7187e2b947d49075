import io
import json
import warnings
from random import Random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from fastnb._base.labels import Labels
from fastnb._jobs.evaluate.metrics import Evaluation
from fastnb.io import read_corpus
from fastnb.io._arrow import as_text
from fastnb.io._readers import json as json_lines
from fastnb.io._readers.arrow import is_arrow
from tests.reading import pairs, rows
from tools.fuzz import structured

KINDS = ["json", "jsonl", "parquet", "feather", "arrow"]


def saved(folder, kind, records):
    path = folder / f"a.{kind}"
    if kind == "json":
        path.write_text(json.dumps(records, indent=1))
    elif kind == "jsonl":
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    else:
        table = records if isinstance(records, pa.Table) else pa.Table.from_pylist(records)
        if kind == "parquet":
            pq.write_table(table, path)
        else:
            with (pa.ipc.new_stream if kind == "arrow" else pa.ipc.new_file)(path, table.schema) as writer:
                writer.write_table(table)
    return path


def written(folder, content):
    (folder / "a.json").write_bytes(content)
    return folder / "a.json"


def kept(path, column):
    (batch,) = read_corpus(path, keep=column, label=None)
    values = batch.kept[column]
    return values if isinstance(values, list) else values.to_pylist()


@pytest.mark.parametrize("kind", KINDS)
def test_dotted_paths(tmp_path, kind):
    record = {"text": "t", "doc": {"Body": "hi", "x": {"y.z": "ham"}, "id": "inner"}, "doc.id": "literal"}
    path = saved(tmp_path, kind, [record])
    assert pairs(path, text="doc.body", label="doc.x.y.z") == [("hi", "ham")]
    assert (kept(path, "doc.id"), kept(path, "doc.Body")) == (["literal"], ["hi"])
    with pytest.raises(ValueError, match=r"no column 'doc\.nope'.*dotted path"):
        pairs(path, label="doc.nope")


@pytest.mark.parametrize("kind", KINDS)
def test_a_null_parent_has_no_label(tmp_path, kind):
    path = saved(tmp_path, kind, [{"text": "a", "m": {"y": 3}}, {"text": "b", "m": None}])
    assert pairs(path, label="m.y", skip_bad_rows=True) == [("a", "3")]


@pytest.mark.parametrize("kind", KINDS)
def test_lists_of_labels(tmp_path, kind):
    labels = [["x"], [], ["x", "y"], ["y"]]
    path = saved(tmp_path, kind, [{"text": str(n), "label": label} for n, label in enumerate(labels)])
    corpus = read_corpus(path, skip_bad_rows=True)
    assert rows(corpus) == [("0", "x"), ("3", "y")]
    assert "record 2: its label is empty" in corpus.problems[0]
    assert "record 3: it has a list of 2 labels" in corpus.problems[1]


def test_regular_lines_are_parsed_by_pyarrow(tmp_path, monkeypatch):
    monkeypatch.delattr(json_lines, "pick_fields")
    path = written(tmp_path, b'{"text": "a", "m": {"y": [7], "z": 0.5}}\r\n\r\n' * 2)
    assert pairs(path, label="m.y") == [("a", "7")] * 2


def test_a_record_is_one_line(tmp_path):
    good = b'{"text": "a", "label": "x"}'
    path = written(tmp_path, good + b"\n" + good + good + b'\n{"text": "b",\n"label": "y"}\n' + good)
    assert pairs(path, skip_bad_rows=True) == [("a", "x")] * 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'[{"text": "a"}', "cut short after record 1"),
        (b'[{"text": "a"} {"text": "b"}]', "comma is missing after record 1"),
        (b'[{"text": "a"}, {"text": oops, "more": 1}]', "record 2 is not valid JSON"),
        (b'[{"text": "a"}] x', "more text after"),
        (b'[{"text": "a"}, {"text": "\xff"}]', "record 2: it is not UTF-8"),
        (b'["a", "b"]', "holds no objects"),
        (b'{"data": [\n{"text": "a"},\n{"text": "b"}\n]}', "spans several lines"),
        pytest.param(b'[{"text": ' + b"[" * 200 + b"]" * 200 + b"}]", "limit of 200", id="deep"),
        pytest.param(b"[" * 100_000, "limit of 200", id="deeper"),
        pytest.param(b'[{"text": "' + b"a" * (17 << 20), "limit of 16 MiB", id="long"),
    ],
)
def test_bad_json_names_its_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        pairs(written(tmp_path, content), label=None)


def test_json_and_arrow_survive_small_blocks_and_damage(tmp_path):
    assert sum(structured.run(Random(seed), tmp_path) for seed in range(150)) > 40


def test_numbers_keep_their_digits(tmp_path):
    path = written(tmp_path, b'{"text": "a", "id": 1e23}\n{"text": "b", "id": 0.50}\n')
    assert kept(path, "id") == ["1e23", "0.50"]
    path = saved(tmp_path, "parquet", [{"text": "a", "label": y} for y in (20240101123.0, 0.5, np.nan)])
    assert pairs(path, skip_bad_rows=True) == [("a", "20240101123"), ("a", "0.5")]


def test_compressed_feather(tmp_path):
    table = pa.table({"text": ["a", "b"], "label": pa.array(["x", "y"]).dictionary_encode()})
    with warnings.catch_warnings(action="ignore"):
        feather.write_feather(table, tmp_path / "a", compression="zstd", chunksize=1)
    assert is_arrow((tmp_path / "a").read_bytes())
    assert not is_arrow(b"ARROW1,label\n")
    assert pairs(tmp_path / "a") == [("a", "x"), ("b", "y")]


def test_a_parquet_checksum_is_checked(tmp_path):
    sink = io.BytesIO()
    table = pa.table({"text": ["a kind word"]})
    pq.write_table(table, sink, compression="none", write_page_checksum=True, write_statistics=False)
    (tmp_path / "a.parquet").write_bytes(sink.getvalue().replace(b"kind", b"rude"))
    with pytest.raises(OSError, match="checksum"):
        pairs(tmp_path / "a.parquet", label=None)


@pytest.mark.parametrize("kind", ["parquet", "plain parquet", "arrow"])
def test_long_dictionary_entries_come_in_bounded_batches(tmp_path, kind):
    texts = pa.DictionaryArray.from_arrays([0] * 100 + [1] * 400, ["short", "x" * 250_000])
    path = saved(tmp_path, kind.split()[-1], pa.table({"text": texts}))
    if kind == "plain parquet":
        pq.write_table(pa.table({"text": texts}), path, store_schema=False)
    sizes = [batch.texts.nbytes for batch in read_corpus(path, label=None)]
    assert max(sizes) < 40e6 < 100e6 < sum(sizes)


def test_evaluation_matches_equal_numbers_and_booleans():
    truth = Labels(classes=np.array(["1", "true", "07", "2.0", "2.00"]), codes=np.arange(5))
    assert Evaluation(["1.0", True, "7", "2", "2.0"]).number(truth).tolist() == [0, 1, 5, 4, 6]


def test_a_kept_float_is_spelt_without_an_exponent():
    column = pa.array([20240101123.0, 0.5, None, np.nan, 1e300])
    assert as_text(column).to_pylist() == ["20240101123", "0.5", None, "nan", "1e+300"]
    assert as_text(column[:0]).to_pylist() == []
