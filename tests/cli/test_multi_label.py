"""The commands on a model that gives a document any number of labels."""

import io
import json
import random
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score, f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import fastnb
from fastnb import MultiLabelTextClassifier
from fastnb.io import read_corpus

NAMES = ["bread", "cheese", "fish", "soup"]


def make_tagged(n_documents, seed):
    """A label's words are likelier where it applies, but not certain."""
    rng = random.Random(seed)
    labels = [[name for name in NAMES if rng.random() < 0.3] for _ in range(n_documents)]
    topics = [[*own, *own, *own, rng.choice(NAMES), "any"] for own in labels]
    return [
        " ".join(f"{topic}{rng.randrange(4)}" for topic in rng.choices(own, k=6)) for own in topics
    ], labels


TEXTS, LABELS = make_tagged(200, 0)
NEW_TEXTS, NEW_LABELS = make_tagged(80, 1)
MODEL = MultiLabelTextClassifier().fit(TEXTS, LABELS)
PROBA, GIVEN = MODEL.predict_proba(NEW_TEXTS), MODEL.predict(NEW_TEXTS)


def save(name, texts, labels):
    frame = pd.DataFrame({"text": texts, "label": labels})
    if name.endswith(".jsonl"):
        frame.to_json(name, orient="records", lines=True)
    elif name.endswith(".parquet"):
        frame.to_parquet(name)
    elif name.endswith(".txt"):
        marks = ["".join(f"__label__{label} " for label in own) for own in labels]
        Path(name).write_text("".join(f"{mark}{text}\n" for mark, text in zip(marks, texts, strict=True)))
    else:
        columns = {name: [int(name in own) for own in labels] for name in NAMES}
        frame.drop(columns="label").assign(tags=list(map("/".join, labels)), **columns).to_csv(name)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.fixture
def cli(cli):
    MODEL.save("tags.fnb")
    save("new.jsonl", NEW_TEXTS, NEW_LABELS)
    return cli


@pytest.mark.parametrize(
    ("suffix", "flags"),
    [
        ("jsonl", ""),
        ("parquet", "--tune --refine --calibrate"),
        ("txt", ""),
        ("csv", "--label tags --label-delimiter /"),
        ("csv", " ".join(f"--label {name}" for name in NAMES)),
    ],
)
def test_each_input_gives_the_model_of_python_and_is_remembered(cli, suffix, flags):
    save(f"a.{suffix}", TEXTS, LABELS)
    save(f"b.{suffix}", NEW_TEXTS, NEW_LABELS)
    told = cli(f"train a.{suffix} --multi-label {flags} -o t.fnb").err
    assert "Trained on 200 documents" in told
    assert "Warning" not in told
    assert_array_equal(fastnb.load("t.fnb").predict_proba(NEW_TEXTS), PROBA)
    assert cli(f"evaluate t.fnb b.{suffix}").out == cli("evaluate tags.fnb new.jsonl").out


def test_settings_and_a_pipe(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(open("new.jsonl", "rb")))  # noqa: SIM115
    cli("train - --multi-label --no-refine --smoothing laplace:0.5 --ngram-range 1,2 --min-df 2 -o t.fnb")
    sys.stdin.close()
    expected = MultiLabelTextClassifier(refine=False, alpha=0.5, ngram_range=(1, 2), min_df=2)
    expected.fit(NEW_TEXTS, NEW_LABELS)
    assert_array_equal(fastnb.load("t.fnb").predict_proba(TEXTS), expected.predict_proba(TEXTS))


def test_many_labels_are_not_ids_if_they_repeat(cli):
    save("a.jsonl", ["some words"] * 500, [[f"a{n}", f"b{n % 5}"] for n in range(500)])
    cli("train a.jsonl --multi-label --no-refine --smoothing laplace:1 --ngram-range 1,1 -o t.fnb")
    save("a.jsonl", ["some words"] * 500, [[f"a{n}"] for n in range(500)])
    assert "looks like an id" in cli("train a.jsonl --multi-label -o t.fnb", status=1).err


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_predictions_read_back_likeliest_first(cli, name):
    cli(f"predict tags.fnb new.jsonl --keep text -o {name}")

    def column(label):
        return next(iter(read_corpus(name, label=label, multi_label=True))).labels.to_pylist()

    assert [] in GIVEN
    assert list(map(sorted, column("labels"))) == GIVEN
    for row, labels, written in zip(PROBA, column("labels"), column("probabilities"), strict=True):
        expected = row[list(map(NAMES.index, labels))].tolist()
        assert expected == sorted(expected, reverse=True)
        assert_allclose(list(map(float, written)), expected, atol=1e-6)


def test_flags_replace_the_threshold(cli):
    def rows(flags):
        return json_lines(cli(f"predict tags.fnb new.jsonl --output-format jsonl {flags}").out)

    for k in (1, 2):
        assert [row["labels"] for row in rows(f"--top-k {k}")] == MODEL.predict_top_k(NEW_TEXTS, k)[
            0
        ].tolist()
    assert [len(row["labels"]) for row in rows("--min-probability 0.1")] == (PROBA >= 0.1).sum(1).tolist()
    scores = pd.DataFrame(rows("--class fish --class soup"))
    assert_allclose(scores["class_probability"], PROBA[:, 2:].max(1), atol=1e-6)
    assert_allclose(scores["log_odds"], MODEL.predict_joint_log_proba(NEW_TEXTS)[:, 2:].max(1), atol=1e-5)


def test_awkward_labels_stay_whole_and_are_no_formulas(cli):
    names = ["=1+1", "a|b", "c, d"]
    MultiLabelTextClassifier().fit(["one", "two", "three"], [[name] for name in names]).save("t.fnb")
    save("a.jsonl", ["one", "two", "three"], [[]] * 3)
    cli("predict t.fnb a.jsonl --keep text -o out.csv")
    assert list(map(json.loads, pd.read_csv("out.csv")["labels"])) == [[name] for name in names]


def test_evaluation_agrees_with_scikit_learn(cli):
    labels = [["unseen", *NEW_LABELS[0]], *NEW_LABELS[1:]]
    save("a.jsonl", NEW_TEXTS, labels)
    result = cli("evaluate tags.fnb a.jsonl --json")
    report, encoder = json.loads(result.out), MultiLabelBinarizer().fit(labels)
    truth, given = encoder.transform(labels), encoder.transform(GIVEN)
    assert "never saw 1 label" in result.err
    for average in ("micro", "macro"):
        assert report[f"{average}_f1"] == pytest.approx(f1_score(truth, given, average=average))
    assert report["exact_match"] == pytest.approx(accuracy_score(truth, given))
    for k in (1, 3):
        ranked = np.argsort(-PROBA, axis=1)[:, :k]
        assert report[f"precision_at_{k}"] == pytest.approx(np.take_along_axis(truth, ranked, 1).mean())


def test_explain_and_info(cli):
    explained = json.loads(cli("explain tags.fnb --label fish --json", NEW_TEXTS[0]).out)
    assert explained["score"] == pytest.approx(MODEL.predict_joint_log_proba(NEW_TEXTS)[0, 2])
    assert "(its absence)" in cli("explain tags.fnb fish1").out
    for name, sides in json.loads(cli("explain tags.fnb --top 3 --json").out).items():
        assert [entry["term"] for entry in sides["for"]] == [term for term, _ in MODEL.top_features(3)[name]]
        assert max(entry["log_odds"] for entry in sides["against"]) < 0
    MultiLabelTextClassifier(ngram_range=(1, 1)).fit(*make_tagged(2000, 2)).save("words.fnb")
    for name, sides in json.loads(cli("explain words.fnb --top 3 --json").out).items():
        assert [entry["term"][:-1] for entry in sides["for"]] == [name] * 3
    assert json.loads(cli("info tags.fnb --json").out)["threshold"] == MODEL.threshold_
    assert f"{MODEL.threshold_:.4g}" in cli("info tags.fnb").out


@pytest.mark.parametrize("refine", [True, False])
def test_an_update_is_partial_fit(cli, refine):
    texts, labels = [*NEW_TEXTS, "ripe plum"], [*NEW_LABELS, ["fruit"]]
    save("more.jsonl", texts, labels)
    save("first.jsonl", TEXTS, LABELS)
    cli(f"train first.jsonl --multi-label {'' if refine else '--no-refine'} -o first.fnb")
    cli("train more.jsonl --update first.fnb -o second.fnb")
    updated, expected = fastnb.load("second.fnb"), fastnb.load("first.fnb").partial_fit(texts, labels)
    assert updated.classes_.tolist() == sorted([*NAMES, "fruit"])
    assert_allclose(updated.predict_proba(TEXTS), expected.predict_proba(TEXTS))
    assert updated.partial_fit(["plum"], [["fruit"]]).class_count_[3] == 2


def test_filter(cli):
    def kept(name):
        return [row["text"] for row in json_lines(Path(name).read_text())]

    def having(name):
        return [text for text, own in zip(NEW_TEXTS, GIVEN, strict=True) if name in own]

    cli("filter tags.fnb new.jsonl --class fish -o fish.jsonl")
    assert kept("fish.jsonl") == having("fish")
    cli("filter tags.fnb new.jsonl --class fish --top-fraction 0.25 -o top.jsonl")
    assert set(kept("top.jsonl")) == {NEW_TEXTS[row] for row in np.argsort(-PROBA[:, 2])[:20]}
    told = cli("filter tags.fnb new.jsonl --split -o by/ --rejected rest/").err
    whole, rest = (Path(name).stat().st_size for name in ("new.jsonl", "rest/new.jsonl"))
    assert f"{whole - rest:,} of {whole:,} bytes" in told
    assert [kept(f"by/{name}/new.jsonl") for name in NAMES] == list(map(having, NAMES))
    assert len(kept("rest/new.jsonl")) == GIVEN.count([])
    annotated = json_lines(cli("filter tags.fnb new.jsonl --annotate").out)
    assert [row["fastnb_labels"] for row in annotated] == GIVEN


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train new.jsonl --update tags.fnb --no-lowercase", "an update keeps its settings"),
        ("forget tags.fnb new.jsonl --no-refine", "cannot drop its SVM"),
        ("merge tags.fnb tags.fnb", "do not merge"),
        ("forget m.fnb train.csv --multi-label", "gives each document one label"),
        ("train new.jsonl", "need --multi-label"),
        ("train new.jsonl --multi-label --update m.fnb", "gives each document one label"),
        ("train new.jsonl --multi-label --as a", "cannot go with --multi-label"),
        ("train new.jsonl --multi-label --model complement", "--model cannot go with"),
        ("train new.jsonl --multi-label --no-fit-prior", "--no-fit-prior cannot go with"),
        ("train new.jsonl --multi-label --no-calibrate", "--no-calibrate cannot go with"),
        ("train new.jsonl --multi-label --tune --scoring accuracy", "--scoring cannot go with"),
        ("train new.jsonl --multi-label --smoothing laplace:1", "needs --no-refine"),
        ("train none.jsonl --multi-label", "No document has a label"),
    ],
)
def test_refusals(cli, command, cause):
    save("none.jsonl", TEXTS, [[]] * len(TEXTS))
    assert cause in cli(f"{command} -o out.fnb", status=1).err
    assert not Path("out.fnb").exists()


def test_fasttext_lines_may_open_with_a_document_of_no_label(cli):
    save("a.txt", ["hello, there", "a loaf", "a roll"], [[], ["bread", "soup"], ["bread"]])
    assert "Trained on 3 documents" in cli("train a.txt --multi-label -o t.fnb").err
    assert fastnb.load("t.fnb").class_count_.tolist() == [2, 1]
    assert json.loads(cli("evaluate t.fnb a.txt --json").out)["documents"] == 3


def test_a_table_with_fasttext_labels_stays_a_table(cli):
    Path("a.txt").write_text("label\ttext\n__label__a\ta loaf\n__label__b\ta roll\n")
    assert "Trained on 2 documents" in cli("train a.txt --multi-label -o t.fnb").err
