"""JSON records whose keys come late, are very many, or lie in lists, and the exports of labelling tools."""

import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus
from fastnb.io._readers import json as json_lines
from fastnb.io._readers import json_array, json_keys
from fastnb.io._reading import read_header


@pytest.fixture(params=["jsonl", "json"])
def save(request, tmp_path):
    def save(records, format=request.param):
        path = tmp_path / f"records.{format}"
        if format == "parquet":
            pq.write_table(pa.Table.from_pylist(records), path)
        else:
            path.write_text(json.dumps(records) if format == "json" else "\n".join(map(json.dumps, records)))
        return path

    return save


def pairs(path, **options):
    columns = [(pa.array(batch.texts), batch.labels) for batch in read_corpus(path, **options)]
    return [pair for own in columns for pair in zip(*(column.to_pylist() for column in own), strict=True)]


def test_a_late_key_is_a_column(save, monkeypatch):
    for module in (json_lines, json_array):
        monkeypatch.setattr(module, "BLOCK_RECORDS", 500)
    records = [{"plan": "free", "label": "a"}] * 1200 + [
        {"plan": "paid", "use": {"seats": "x"}, "label": "b"}
    ]
    corpus = read_corpus(save(records))
    assert read_header(corpus).names == ["plan", "label", "use.seats"]
    rows = corpus.as_table(names=("plan", "use.seats"), text=("plan", "use.seats"))
    assert [cell for batch in rows for cell in batch.texts["use.seats"].to_pylist()] == [None] * 1200 + ["x"]


def test_a_kept_key_may_come_late(save):
    path = save([{"text": "a"}] * 1200 + [{"text": "b", "id": 7}])
    (batch,) = read_corpus(path, label=None, keep="id")
    assert pa.array(batch.kept["id"]).to_pylist() == [None] * 1200 + ["7"]


def test_keys_that_no_two_records_share_are_no_columns(save):
    records = [{f"key{number}": 1, "size": 2, "label": "a"} for number in range(3100)]
    assert read_header(read_corpus(save(records))).names == ["size", "label"]


def test_a_table_of_almost_only_empty_cells_is_refused(save):
    with pytest.raises(ValueError, match="2,101 different keys"):
        read_header(read_corpus(save([{f"key{number // 2}": 1, "label": "a"} for number in range(4200)])))


def test_keys_have_the_limit_of_columns(save, monkeypatch):
    monkeypatch.setattr(json_keys, "MAX_COLUMNS", 10)
    path = save([{"text": "a", "label": "b"} | dict.fromkeys(map(str, range(9)))])
    with pytest.raises(ValueError, match="limit of 10 columns"):
        read_header(read_corpus(path))
    assert pairs(path) == [("a", "b")]


def test_unused_numbers_take_little_memory(save):
    path = save([{"text": "a", "label": "b", "vector": [0.5, 1.25] * 50_000}])
    pairs(path)  # loads the modules
    tracemalloc.start()
    found, peak = pairs(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == [("a", "b")]
    assert peak < 15 * path.stat().st_size


def prodigy_records():
    answers = [("late parcel", "accept"), ("nice parcel", "reject"), ("zzz", "ignore")]
    return [{"text": text, "label": "ANGRY", "_task_hash": 1, "answer": answer} for text, answer in answers]


def test_labels_that_an_annotator_declined_are_left_out(save):
    path = save(prodigy_records())
    with pytest.warns(UserWarning, match="Left out 2 records whose answer is reject or ignore"):
        assert pairs(path) == [("late parcel", "ANGRY")]
    with pytest.warns(UserWarning, match="answer is ignore"):
        assert pairs(path, label="answer") == [("late parcel", "accept"), ("nice parcel", "reject")]
    assert sum(len(batch.texts) for batch in read_corpus(path, label=None)) == 3


def test_a_declined_record_needs_no_label(save):
    assert pairs(save([prodigy_records()[0], {"text": "zzz", "answer": "ignore"}])) == [
        ("late parcel", "ANGRY")
    ]


def test_an_answer_outside_prodigy_is_an_ordinary_field(save):
    assert pairs(save([{"text": "a", "label": "b", "answer": "reject"}])) == [("a", "b")]


def task(text, *choices):
    annotations = [{"result": [{"value": {"choices": list(own)}}]} for own in choices]
    return {"annotations": annotations, "data": {"text": text}}


PATHS = {"text": "data.text", "label": "annotations.result.value.choices"}


@pytest.mark.parametrize("format", [(), ("parquet",)])
def test_a_path_goes_through_lists(save, format):
    path = save([task("one", "x"), task("agreed", "y", "y"), task("split", "x", "y"), task("none")], *format)
    assert pairs(path, **PATHS, skip_bad_rows=True) == [("one", "x"), ("agreed", "y")]
    with pytest.raises(ValueError, match="record 3: it has a list of 2 labels"):
        pairs(path, **PATHS)
    assert [labels for _, labels in pairs(path, **PATHS, multi_label=True)] == [["x"], ["y"], ["x", "y"], []]


@pytest.mark.parametrize("format", [(), ("parquet",)])
def test_the_texts_in_a_list_are_joined(save, format):
    path = save([{"turns": [{"say": "hello"}, {"say": None}, {"say": "bye"}], "label": "a"}], *format)
    assert pairs(path, text="turns.say") == [("hello\nbye", "a")]


def test_a_cancelled_annotation_gives_no_label(save):
    record = task("one", "x", "y")
    record["annotations"][0]["was_cancelled"] = True
    assert pairs(save([record]), **PATHS) == [("one", "y")]


def test_the_advised_path_is_one_that_works(save):
    with pytest.raises(ValueError, match=f"such as '{PATHS['label']}'"):
        pairs(save([task("one", "x")]), text="data.text", label="annotations")


def test_an_object_of_choices_is_a_list_of_labels(save):
    path = save([{"text": "a", "label": "x"}, {"text": "b", "label": {"choices": ["x", "y"]}}])
    assert pairs(path, multi_label=True) == [("a", ["x"]), ("b", ["x", "y"])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "b"},', "followed by ','"),
        ('{"text": "b",}', "not valid JSON"),
        ('{"text": 1', "where it ends"),
    ],
)
def test_a_syntax_error_is_pointed_out(tmp_path, line, cause):
    (tmp_path / "in.jsonl").write_text('{"text": "a"}\n' + line)
    with pytest.raises(ValueError, match=f"record 2: .*{cause}"):
        list(read_corpus(tmp_path / "in.jsonl", label=None))
