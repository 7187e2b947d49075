"""Several labels for a document, in each way that files hold them."""

import json
import random

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastnb.io import read_corpus
from fastnb.io._readers import json as json_reader

pytestmark = pytest.mark.filterwarnings("error")
TEXTS = ["one", "two", "three", "four"]
LABELS = [["b", "a"], [], ["café"], ["a", "b", "café"]]


def labels_of(path, **options):
    corpus = read_corpus(path, multi_label=True, **options)
    return [labels for batch in corpus for labels in batch.labels.to_pylist()]


def saved(tmp_path, text, name="tags.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


def table(tmp_path, cells):
    pd.DataFrame({"text": "words", "label": cells}).to_csv(tmp_path / "tags.csv", index=False)
    return tmp_path / "tags.csv"


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet", "a.feather", "a.csv"])
def test_lists_as_pandas_saves_them(tmp_path, name):
    frame, path = pd.DataFrame({"text": TEXTS, "label": LABELS}), tmp_path / name
    if "json" in name:
        frame.to_json(path, orient="records", lines=name.endswith("l"))
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path)
    assert labels_of(path) == LABELS


@pytest.mark.parametrize(
    "kind", [pa.large_list(pa.large_string()), pa.list_(pa.dictionary(pa.int32(), pa.string()))], ids=str
)
def test_nulls_blanks_and_repeats_are_no_labels(tmp_path, kind):
    cells = pa.array([None, [None, " a ", "a", ""], ["x,y"], []], kind)
    pq.write_table(pa.table({"text": TEXTS, "label": cells}), tmp_path / "a.parquet")
    assert labels_of(tmp_path / "a.parquet") == [[], ["a"], ["x,y"], []]


def test_the_kernel_reads_lists_as_python_does(tmp_path, monkeypatch):
    rng = random.Random(0)
    items = ["a", "b,c", 'q"]', "é\n😀", "", 7, -12, 0]
    rows = [rng.choices(items, k=rng.randrange(4)) for _ in range(300)] + [None, "a"]
    lines = [
        json.dumps({"label": row, "text": "t"}, separators=(rng.choice([",", " , "]), ":")) for row in rows
    ]
    path = saved(tmp_path, "\n".join(lines), "a.jsonl")
    expected = [list(dict.fromkeys(str(item) for item in row or [] if item != "")) for row in rows]
    for unused in ("parse_by_kernel", "parse_by_python"):
        with monkeypatch.context() as patch:
            patch.setattr(json_reader, unused, lambda *_: None)
            assert labels_of(path) == expected


def test_rare_json_items(tmp_path):
    cells = ["[1.0, 2e0, 1]", "[true, null]", '[[0, 4, "PER"]]']
    path = saved(tmp_path, "".join(f'{{"text": "t", "label": {cell}}}\n' for cell in cells), "a.jsonl")
    assert labels_of(path, skip_bad_rows=True) == [["1", "2"], ["true"]]
    with pytest.raises(ValueError, match=r"record 3: its 'label' .*lists? or objects?"):
        labels_of(path)


def test_fasttext_lines(tmp_path):
    lines = [
        " ".join([*(f"__label__{x}" for x in row), text]) for text, row in zip(TEXTS, LABELS, strict=True)
    ]
    path = saved(tmp_path, "\n".join(lines), "a.txt")
    assert labels_of(path) == LABELS
    with pytest.raises(ValueError, match=r"record 1: .*`multi_label=True`"):
        list(read_corpus(path))


@pytest.mark.parametrize("mark", [",", ", ", ";", " | "])
def test_a_delimited_cell(tmp_path, mark):
    assert labels_of(table(tmp_path, list(map(mark.join, LABELS)))) == LABELS


def test_lists_written_as_text(tmp_path):
    cells = [
        "['a' 'b,c']",
        '["\\u00e9", "it\'s"]',
        "[1, 2]",
        "[ 3 10]",
        "[]",
        "{'a'}",
        "('a',)",
        "[x] y",
        "set()",
    ]
    expected = [["a", "b,c"], ["é", "it's"], ["1", "2"], ["3", "10"], [], ["a"], ["a"], ["[x] y"], []]
    assert labels_of(table(tmp_path, cells)) == expected


@pytest.mark.parametrize(
    ("cells", "detected", "delimiter", "told"),
    [
        (["a, b;c"], [["a, b", "c"]], ",", [["a", "b;c"]]),
        (["a b", "a", "b"], [["a b"], ["a"], ["b"]], "space", [["a", "b"], ["a"], ["b"]]),
    ],
)
def test_a_given_delimiter_replaces_the_detected_one(tmp_path, cells, detected, delimiter, told):
    path = table(tmp_path, cells)
    assert labels_of(path) == detected
    assert labels_of(path, label_delimiter=delimiter) == told


def test_a_likelier_delimiter_late_in_a_file_stops(tmp_path):
    with pytest.raises(ValueError, match=r"later ones have '\|'.*label_delimiter"):
        labels_of(table(tmp_path, ["a,b"] * 70_000 + ["a,b|c"]))


def test_lists_of_zeros_and_ones_stop(tmp_path):
    path = table(tmp_path, [[0, 1, 0], [1, 1, 0]])
    with pytest.raises(ValueError, match="only 0 and 1"):
        labels_of(path)
    assert labels_of(path, exact_labels=True) == [["0", "1"], ["1", "0"]]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False), (1.0, None), ("Yes", " no"), ("x", "")])
def test_a_column_for_each_label(tmp_path, name, yes, no):
    names = ["b", "a", "café"]
    frame = pd.DataFrame({"text": TEXTS} | {n: [yes if n in row else no for row in LABELS] for n in names})
    path = tmp_path / name
    if name == "a.jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        getattr(frame, f"to_{path.suffix[1:]}")(path)
    assert list(map(set, labels_of(path, label=names))) == list(map(set, LABELS))


def test_bad_records_are_named_or_skipped(tmp_path):
    path = saved(tmp_path, "text,a,b\none,1,0\ntwo,0.4,1\nthree,0,1\n")
    with pytest.raises(ValueError, match=r"record 2: its 'a' is '0\.4', not 0 or 1"):
        labels_of(path, label=["a", "b"])
    assert labels_of(path, label=["a", "b"], skip_bad_rows=True) == [["a"], ["b"]]
    assert labels_of(table(tmp_path, ["a", "b," + "c" * 300, ""]), skip_bad_rows=True) == [["a"], []]


@pytest.mark.parametrize("options", [{"label": ["a", "b"]}, {"label_delimiter": ";"}])
def test_options_that_need_multi_label(tmp_path, options):
    with pytest.raises(ValueError, match="needs `multi_label=True`"):
        read_corpus(table(tmp_path, ["a"]), **options)
