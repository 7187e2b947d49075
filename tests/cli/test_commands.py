"""The commands, run inside the test process."""

import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn import metrics

import fastnb
from fastnb import smoothing
from fastnb._base.labels import encode_labels
from fastnb._jobs.evaluate import metrics as evaluation
from fastnb.cli._app import run
from fastnb.smoothing._checked import BUILT_IN
from fastnb.smoothing._names import SMOOTHERS, parse_smoothing

EXAMPLES = Path(__file__).parent / "tickets"  # the first few rows of the example tickets, for quick tests
HOSTILE = "\x1b[2J[bold]$\\frac{$[/x]"


def read_rows(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def columns(path):
    rows = read_rows(Path(path).read_text())
    return [row["text"] for row in rows], [row["label"] for row in rows]


def write_table(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])


def assert_same_model(path, expected):
    actual = fastnb.load(path)
    assert actual.vocabulary_ == expected.vocabulary_
    texts, _ = columns("test.csv")
    np.testing.assert_array_equal(actual.predict_log_proba(texts), expected.predict_log_proba(texts))


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("--ngram-range 1,2 --weighting binary", {"ngram_range": (1, 2), "weighting": "binary"}),
        ("--no-lowercase --no-fit-prior", {"lowercase": False, "fit_prior": False}),
        ("--min-df 2 --drop-top 3 --min-length 3", {"min_df": 2, "drop_top": 3, "min_length": 3}),
        ("--class-prior .1,.2,.3,.4", {"class_prior": [0.1, 0.2, 0.3, 0.4]}),
        ("--stop-words stop.txt", {"stop_words": ["my", "the"]}),
        (
            "--smoothing m-estimate:5,background=collection",
            {"smoothing": smoothing.MEstimate(5, "collection")},
        ),
    ],
)
def test_flags_give_the_python_model(cli, flags, options):
    Path("stop.txt").write_text("my\nthe\n")
    cli(f"train train.csv -o new.fnb --no-refine {flags}")
    assert_same_model("new.fnb", fastnb.TextClassifier(**options).fit(*columns("train.csv")))


def test_every_option_and_smoother_is_reachable(cli):
    usage = cli("train --help").out
    without_flag = {"tokenizer", "class_weight", "precision_class"}
    for name in fastnb.TextClassifier().get_params().keys() - without_flag:
        assert "--" + name.replace("_", "-") in usage
    assert {type(parse_smoothing(name)) for name in SMOOTHERS} == set(BUILT_IN)


def test_merge_and_update_equal_one_run(cli):
    write_table("new.csv", [("my card", "billing"), ("unheard of words", "other")])
    for command in (
        "train train.csv new.csv -o all.fnb",
        "train train.csv -o a.fnb",
        "train new.csv -o b.fnb",
    ):
        cli(command, "--ngram-range=1,2", "--smoothing=laplace:0.1")
    cli("merge a.fnb b.fnb -o merged.fnb")
    cli("train new.csv --update a.fnb -o a.fnb")
    for path in ("merged.fnb", "a.fnb"):
        assert_same_model(path, fastnb.load("all.fnb"))
    cli("train train.csv --no-refine -o plain.fnb")
    assert "ngram_range" in cli("merge plain.fnb b.fnb -o bad.fnb", status=1).err


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_predictions_in_each_format(cli, monkeypatch, name):
    monkeypatch.setattr("fastnb._jobs.predict.PIECE_SCORES", 28)
    assert cli(f"predict m.fnb test.csv --keep text --keep label --top-k 2 -o {name}").out == ""
    if name.endswith("parquet"):
        rows = pq.read_table(name).to_pylist()
    else:
        text = Path(name).read_text()
        rows = read_rows(text) if name.endswith("csv") else list(map(json.loads, text.splitlines()))
    texts, labels = columns("test.csv")
    model = fastnb.load("m.fnb")
    assert list(rows[0]) == ["text", "input_label", "label", "probability", "label_2", "probability_2"]
    assert [(row["text"], row["input_label"]) for row in rows] == list(zip(texts, labels, strict=True))
    assert [row["label"] for row in rows] == model.predict(texts).tolist()
    actual = [[float(row["probability_2"]), float(row["probability"])] for row in rows]
    np.testing.assert_allclose(actual, np.sort(model.predict_proba(texts))[:, -2:], rtol=0, atol=5.1e-7)


def test_no_records_give_a_header(cli):
    write_table("none.csv", [])
    assert cli("predict m.fnb none.csv").out == "label,probability\n"
    cli("predict m.fnb none.csv -o none.parquet")
    assert pq.read_table("none.parquet").shape == (0, 2)


@pytest.mark.parametrize(
    ("cell", "escaped"),
    [(cell, True) for cell in ("=1+1", "+a", "-1+1", "@SUM(A1)", "\tx", " =1", '=A("b",1)', "-inf")]
    + [(cell, False) for cell in ("-1", "+2.5", "-1e-3", "a=b", "a;=1", 'say "hi"\nnow', "é")],
)
def test_formulas_are_escaped(cli, cell, escaped):
    Path("in.jsonl").write_text(json.dumps({"text": "card", "=id": cell}))
    command = "predict m.fnb in.jsonl --keep =id"
    assert read_rows(cli(command).out)[0]["'=id"] == "'" * escaped + cell
    assert read_rows(cli(command, "--raw").out)[0]["=id"] == cell
    assert json.loads(cli(command, "--output-format=jsonl").out)["=id"] == cell


def test_labels_are_escaped_too(cli):
    write_table("odd.csv", [("aa", "=cmd"), ("bb", "-1")])
    cli("train odd.csv -o odd.fnb")
    assert [row["label"] for row in read_rows(cli("predict odd.fnb odd.csv").out)] == ["'=cmd", "-1"]


def test_evaluate_agrees_with_scikit_learn(cli, monkeypatch):
    monkeypatch.setattr("fastnb._jobs.evaluate.baseline.PIECE_SCORES", 28)
    texts, labels = columns("test.csv")
    labels[:5] = ["never seen", *labels[:4]]
    write_table("noisy.csv", zip(texts, labels, strict=True))
    result = cli("evaluate m.fnb noisy.csv --json")
    report = json.loads(result.out)
    model = fastnb.load("m.fnb")
    predicted, names = model.predict(texts), [*model.classes_, "never seen"]
    assert (report["documents"], report["unseen_labels"]) == (20, ["never seen"])
    assert "never seen" in result.err
    assert report["accuracy"] == metrics.accuracy_score(labels, predicted)
    assert report["macro_f1"] == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    proba = np.c_[model.predict_proba(texts), np.zeros(20)]
    assert report["log_loss"] == pytest.approx(metrics.log_loss(labels, proba))
    expected = metrics.precision_recall_fscore_support(labels, predicted, average=None, zero_division=0)
    np.testing.assert_allclose([list(report["classes"][n].values()) for n in names], np.transpose(expected))
    matrix = metrics.confusion_matrix(labels, predicted)
    assert sum(row["documents"] for row in report["confusions"]) == 20 - matrix.trace()
    for row in report["confusions"]:
        assert matrix[names.index(row["label"]), names.index(row["predicted"])] == row["documents"]
    assert f"{report['accuracy']:.4f}" in cli("evaluate m.fnb noisy.csv").out


def test_evaluation_is_bounded(monkeypatch):
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(50, size=2000), -rng.random((2000, 50))
    exact, bounded = evaluation.Evaluation(range(50)), evaluation.Evaluation(range(50))
    exact.add(truth, scores)
    labels, counts = exact.matrix(50)
    np.testing.assert_array_equal(counts, metrics.confusion_matrix(truth, scores.argmax(axis=1)))
    labels, counts = exact.matrix(5)
    assert (labels[-1], counts.shape, counts.sum()) == ("(45 more)", (6, 6), 2000)

    monkeypatch.setattr(evaluation, "MAX_CONFUSIONS", 100)
    bounded.add(truth, scores)
    assert len(bounded.report(1000)["confusions"]) <= 100
    assert not bounded.report()["confusions_exact"]
    assert bounded.report()["classes"] == exact.report()["classes"]
    with pytest.raises(ValueError, match="looks like an id"):
        bounded.number(encode_labels([f"id{n}" for n in range(10_001)]))


def test_a_model_with_integer_labels(cli):
    fastnb.TextClassifier().fit(["good", "bad"], [10, 2]).save("n.fnb")
    write_table("n.csv", [("good", "10"), ("bad", "2")])
    assert json.loads(cli("evaluate n.fnb n.csv --json").out)["accuracy"] == 1
    assert cli("predict n.fnb n.csv --output-format jsonl").out.startswith('{"label": 10,')
    cli("predict n.fnb n.csv -o n.parquet")
    assert pq.read_table("n.parquet")["label"].to_pylist() == [10, 2]
    assert json.loads(cli("explain n.fnb good --label 2 --json").out)["rival"] == 10
    assert "not text" in cli("train n.csv --update n.fnb -o x.fnb", status=1).err


def test_explain(cli):
    text = "My card was charged twice"
    report = json.loads(cli("explain m.fnb --json", text).out)
    assert (report["label"], report["contributions"][0]["log_odds"] > 0) == ("billing", True)
    total = report["prior"] + sum(row["log_odds"] for row in report["contributions"])
    assert total == pytest.approx(report["score"])
    assert (
        f"({len(report['contributions']) - 2} other terms)" in cli("explain m.fnb --terms --top 1", text).out
    )
    best = fastnb.load("m.fnb").top_features(1)["billing"][0][0]
    assert json.loads(cli("explain m.fnb --json").out)["billing"]["for"][0]["term"] == best
    assert best in cli("explain m.fnb --label billing").out


def test_info_and_merge_take_any_model(cli):
    report = json.loads(cli("info m.fnb --json").out)
    assert (report["documents"], report["class_counts"]) == (64, [16] * 4)
    fastnb.MultinomialNB().fit([[1, 0], [0, 2]], [3, 4]).save("x.fnb")
    cli("merge x.fnb x.fnb -o y.fnb")
    assert json.loads(cli("info y.fnb --json").out)["class_counts"] == [2, 2]
    assert "MultinomialNB" in cli("info y.fnb").out
    assert "MultinomialNB" in cli("predict y.fnb test.csv", status=1).err


def test_text_from_users_stays_text(cli, monkeypatch):
    write_table("odd.csv", [(f"aa {HOSTILE}", HOSTILE), ("bb", "plain")])
    cli("train odd.csv -o odd.fnb")
    shown = HOSTILE.replace("\x1b", "\\x1b")
    for command in ("info odd.fnb", "evaluate odd.fnb odd.csv --plot c.svg", "explain odd.fnb"):
        assert shown in cli(command).out
    assert f">{shown}</text>" in Path("c.svg").read_text()
    assert "\x1b" not in cli("info", HOSTILE, status=1).err
    assert cli("predict odd.fnb odd.csv --keep text").out.count(HOSTILE) == 2
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("predict odd.fnb odd.csv --keep text").out.count(shown) == 2


def test_bad_rows_stop_the_job_or_are_reported(cli):
    Path("bad.csv").write_text("text,label\ngood day,a\none,two,three\nbad day,b\n")
    assert "bad.csv, record" in cli("train bad.csv -o x.fnb", status=1).err
    assert "Skipped 1 bad record" in cli("train bad.csv -o x.fnb --skip-bad-rows").err


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("train train.csv", 2, "--output"),
        ("predict m.fnb test.csv --top-k 0", 2, "--top-k"),
        ("train missing.csv -o m.fnb", 1, "missing.csv"),
        ("train train.csv -o m.fnb --text body", 1, "body"),
        ("train train.csv -o m.fnb --smoothing nope", 1, "m-estimate"),
        ("train train.csv -o m.fnb --smoothing laplace,beta=1", 1, "takes alpha"),
        ("train train.csv -o m.fnb --smoothing laplace:-1", 1, "alpha"),
        ("train train.csv -o m.fnb --ngram-range two", 1, "--ngram-range"),
        ("train train.csv -o m.fnb --min-df 1000", 1, "pruning"),
        ("train train.csv -o m.fnb --update m.fnb --no-lowercase", 1, "lowercase"),
        ("train t*.csv -o ./test.csv", 1, "also an input"),
        ("train missing.csv -o no/m.fnb", 1, "Cannot write"),
        ("train train.csv -o .", 1, "folder"),
        ("predict m.fnb test.csv -o m.fnb", 1, "also an input"),
        ("predict m.fnb test.csv -o out.xlsx", 1, ".xlsx"),
        ("predict m.fnb test.csv --keep id", 1, "id"),
        ("predict m.fnb test.csv --keep id -o out.parquet", 1, "id"),
        ("predict test.csv m.fnb", 1, "test.csv"),
        ("evaluate m.fnb test.csv --plot c.txt", 1, ".png"),
        ("explain m.fnb hi --label nope", 1, "nope"),
        ("forget m.fnb train.csv -o train.csv", 1, "also an input"),
    ],
)
def test_errors_are_short_and_change_nothing(cli, command, status, cause):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = cli(command, status=status)
    assert cause in result.err
    assert (result.out, len(result.err.splitlines()) <= 2) == ("", True)
    assert {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"} == before


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 7], ["0", "7"]),
        ([False, None], ["false", None]),
        ([[1, 2], None], ["[1, 2]", None]),
        ([{"a": "é"}, None], ['{"a": "é"}', None]),
        ([b"\xff", b"a"], ["\\xff", "a"]),
    ],
)
def test_kept_parquet_columns_of_any_type_become_text(cli, values, expected):
    pq.write_table(pa.table({"text": ["refund", "crash"], "id": values}), "in.parquet")
    command = "predict m.fnb in.parquet --keep id"
    assert [row["id"] or None for row in read_rows(cli(command).out)] == expected
    lines = cli(f"{command} --output-format jsonl").out.splitlines()
    assert [json.loads(line)["id"] for line in lines] == expected
    cli(f"{command} -o out.parquet")
    assert pq.read_table("out.parquet")["id"].to_pylist() == expected


def test_a_model_is_not_written_to_a_file_named_dash(cli):
    assert "Name a file" in cli("train train.csv -o -", status=1).err
    assert not Path("-").exists()


def test_explain_finds_a_label_as_the_file_spelt_it(cli):
    write_table("accents.csv", [("coffee", "cafe\u0301"), ("green", "tea")])
    cli("train accents.csv -o accents.fnb")
    assert list(json.loads(cli("explain accents.fnb --json --label cafe\u0301").out)) == ["caf\xe9"]


def test_explain_names_stdin_when_it_is_not_utf8(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9")))
    assert "Standard input is not UTF-8" in cli("explain m.fnb -", status=1).err


def test_closed_streams_count_as_empty(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdin", None)
        patch.setattr(sys, "stdout", None)
        assert run(["predict", "m.fnb", "-o", "out.csv"]) == 0
        sys.stdin.close()
        sys.stdout.close()
    assert Path("out.csv").read_text() == "label,probability\n"


def test_labels_that_stdout_cannot_encode_are_escaped(cli, monkeypatch):
    write_table("accents.csv", [("coffee", "café"), ("green", "tea")])
    cli("train accents.csv -o accents.fnb")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
        assert run(["info", "accents.fnb"]) == 0
        assert b"caf\\xe9" in sys.stdout.buffer.getvalue()


def test_dev_stdout_is_written_to_and_not_replaced(cli):
    assert cli("predict m.fnb test.csv -o /dev/stdout").out == cli("predict m.fnb test.csv").out
