"""The default model, through every command."""

import io
import json
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from tests.cli.test_commands import EXAMPLES, columns, read_rows, write_table
from tests.support import make_texts

TRAIN, TEST = (columns(EXAMPLES / f"tickets-{name}.csv") for name in ("train", "test"))
DEFAULT = "the default, Naive Bayes blended with a linear SVM"


def answers(model):
    return (fastnb.load(model) if isinstance(model, str) else model).predict_proba(TEST[0])


def info(cli, path):
    return json.loads(cli(f"info {path} --json").out)


def accuracy(cli, path, data="test.csv"):
    return json.loads(cli(f"evaluate {path} {data} --json").out)["accuracy"]


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ("", DEFAULT),
        ("--refine", DEFAULT),
        ("--tune --min-df 2", DEFAULT),
        ("--no-refine", "plain multinomial Naive Bayes"),
        ("--model multinomial", "plain multinomial Naive Bayes"),
        ("--model complement", "plain complement Naive Bayes"),
        ("--smoothing laplace:1", "plain multinomial Naive Bayes"),
        ("--weighting count", "plain multinomial Naive Bayes"),
        ("--rule mean", "plain multinomial Naive Bayes"),
        ("--entropy-power 0", "plain multinomial Naive Bayes"),
        ("--weighting tfidf --refine", "multinomial Naive Bayes, refined by a linear SVM"),
        ("--multi-label", "multi-label"),
        ("--table", "Naive Bayes over the columns of a table"),
    ],
)
def test_train_says_which_model_it_made(cli, flags, name):
    lines = cli(f"train train.csv -o n.fnb {flags}").err.splitlines()
    (line,) = (line for line in lines if line.startswith("Model: "))
    assert line.startswith(f"Model: {name}")


@pytest.mark.parametrize(
    ("flags", "estimator"),
    [
        ("", TextClassifierCV()),
        ("--tune", TextClassifierCV(scoring="accuracy")),
        ("--scoring f1_macro", TextClassifierCV(scoring="f1_macro")),
        ("--ngram-range 1,2", TextClassifier(refine=True, ngram_range=(1, 2))),
        (
            "--analyzer char_wb --ngram-range 3,4",
            TextClassifier(refine=True, analyzer="char_wb", ngram_range=(3, 4)),
        ),
        ("--min-df 2 --no-lowercase", TextClassifierCV(fixed={"min_df": 2, "lowercase": False})),
        ("--blend 2 --size-penalty 0", TextClassifierCV(fixed={"blend": 2, "size_penalty": 0})),
        ("--tune --blend 0.7", TextClassifierCV(scoring="accuracy", fixed={"blend": 0.7})),
        ("--no-refine", TextClassifier()),
        ("--no-refine --tune", TextClassifierCV(refine=False)),
    ],
)
def test_flags_give_the_python_model(cli, flags, estimator):
    cli(f"train train.csv -o n.fnb {flags}")
    assert_array_equal(answers("n.fnb"), answers(estimator.fit(*TRAIN)))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--scoring auc", "--scoring must be"),
        ("--no-refine --scoring accuracy", "needs --tune"),
        ("--no-refine --blend 1", "--blend cannot go with plain"),
        ("--blend nan", "blend must be"),
        ("--update m.fnb --no-refine --size-penalty 1", "--size-penalty cannot go with plain"),
        ("--no-calibrate", "add --no-refine"),
        ("--update m.fnb --scoring accuracy", "cannot go with --update"),
        ("--update m.fnb --smoothing laplace:2", "smoothing"),
        ("--update m.fnb --model multinomial", "--model"),
        ("--update m.fnb --no-calibrate", "--no-calibrate"),
        ("--update m.fnb --analyzer word", "analyzer"),
    ],
)
def test_a_flag_that_would_be_ignored_is_refused(cli, flags, cause):
    assert cause in cli(f"train train.csv -o n.fnb {flags}", status=1).err
    assert not Path("n.fnb").exists()


def test_standard_input_gives_the_same_file(cli, monkeypatch):
    with open("train.csv") as file:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(file.buffer))
        cli("train - --format csv --tune -o piped.fnb")
    cli("train train.csv --tune -o n.fnb")
    assert_array_equal(answers("piped.fnb"), answers("n.fnb"))


def test_an_update_learns_a_new_class_and_forget_takes_it_out(cli):
    Path("praise.txt").write_text("wonderful helpful staff\nthanks for wonderful service\n")
    assert "new class: 'praise'" in cli("train praise.txt --as praise --update m.fnb -o n.fnb").err
    assert {row["label"] for row in read_rows(cli("predict n.fnb praise.txt").out)} == {"praise"}
    assert "Forgot 2 documents" in cli("forget n.fnb praise.txt --as praise -o n.fnb").err
    for key in ("classes", "class_counts", "documents", "terms"):
        assert info(cli, "n.fnb")[key] == info(cli, "m.fnb")[key]
    assert_array_equal(*(fastnb.load(name).predict(TEST[0]) for name in ("n.fnb", "m.fnb")))


def test_an_update_is_partial_fit(cli):
    assert DEFAULT in cli("train test.csv --update m.fnb -o n.fnb").err
    assert_array_equal(answers("n.fnb"), answers(fastnb.load("m.fnb").partial_fit(*TEST)))


def test_a_plain_model_stays_plain(cli):
    cli("train train.csv --no-refine -o n.fnb")
    assert "Model: plain" in cli("train test.csv --update n.fnb -o n.fnb").err
    assert_array_equal(answers("n.fnb"), answers(TextClassifier().fit(*TRAIN).partial_fit(*TEST)))


def write_shards(shards):
    for number, rows in enumerate(shards):
        write_table(f"s{number}.csv", rows)
    return [f"s{number}" for number in range(len(shards))]


def test_merging_many_like_shards_keeps_the_svm(cli):
    texts, labels = make_texts(700, 3, 300)
    rows = [(f"{texts[n]} cue{label}x{n % 30}", label) for n, label in enumerate(labels)]
    names = write_shards([rows[start:500:5] for start in range(5)])
    write_table("held.csv", rows[500:])
    for name in names:
        cli(f"train {name}.csv -o {name}.fnb")
    assert "SVM" not in cli("merge -o merged.fnb", *(f"{name}.fnb" for name in names)).err
    cli("train s?.csv -o all.fnb")
    assert fastnb.load("merged.fnb").refine
    assert info(cli, "merged.fnb")["terms"] == info(cli, "all.fnb")["terms"]
    assert accuracy(cli, "merged.fnb", "held.csv") >= accuracy(cli, "all.fnb", "held.csv") - 0.03 > 0.8


def test_shards_of_one_class_merge_to_the_counts_of_one_fit(cli):
    labels = sorted(set(TRAIN[1]))
    for label in labels:
        Path("own.txt").write_text(
            "".join(f"{text}\n" for text, own in zip(*TRAIN, strict=True) if own == label)
        )
        cli(f"train own.txt --as {label} -o {label}.fnb")
    assert "no SVM" in cli("merge -o merged.fnb", *(f"{label}.fnb" for label in labels)).err
    assert not fastnb.load("merged.fnb").refine
    cli("merge m.fnb --no-refine -o counts.fnb")
    assert_array_equal(answers("merged.fnb"), answers("counts.fnb"))
    assert accuracy(cli, "merged.fnb") >= accuracy(cli, "m.fnb") - 0.1
    cli("train test.csv --as other --update merged.fnb -o merged.fnb")
    assert info(cli, "merged.fnb")["classes"] == [*labels, "other"]


@pytest.mark.parametrize("files", ["m.fnb plain.fnb", "plain.fnb m.fnb", "m.fnb m.fnb plain.fnb --no-refine"])
def test_a_plain_model_does_not_merge_with_the_default(cli, files):
    cli("train test.csv --no-refine -o plain.fnb")
    message = cli(f"merge {files} -o n.fnb", status=1).err
    assert all(words in message for words in ("plain.fnb", "default model", "plain Naive Bayes"))
    assert not Path("n.fnb").exists()


def test_without_the_svm_every_change_ranks_classes_as_one_fit_does(cli):
    cli("train train.csv test.csv -o all.fnb")
    cli("train test.csv -o t.fnb")
    cli("merge all.fnb --no-refine -o expected.fnb")
    assert "SVM" not in cli("merge m.fnb t.fnb --no-refine -o merged.fnb").err
    assert "without its SVM" in cli("train test.csv --update m.fnb --no-refine -o updated.fnb").err
    for name in ("merged.fnb", "updated.fnb"):
        assert fastnb.load(name).refine is False
        assert_array_equal(*(answers(path).argsort() for path in (name, "expected.fnb")))
    cli("forget all.fnb test.csv --no-refine -o forgot.fnb")
    cli("merge m.fnb --no-refine -o expected.fnb")
    # The temperature is set when the SVM is dropped, so only the probabilities' order is the same.
    assert_array_equal(answers("forgot.fnb").argsort(), answers("expected.fnb").argsort())


def test_a_memory_budget_bounds_the_vocabulary_and_is_remembered(cli):
    write_table("wide.csv", [(f"common{row % 2} rare{row}x", "ab"[row % 2]) for row in range(12_000)])
    cli("train wide.csv --max-memory 10MB -o n.fnb")
    cli("train wide.csv -o all.fnb")
    assert info(cli, "n.fnb")["terms"] < info(cli, "all.fnb")["terms"] / 2
    assert accuracy(cli, "n.fnb", "wide.csv") == 1
    cli("train test.csv --update n.fnb -o n.fnb")
    assert info(cli, "n.fnb")["settings"]["max_memory"] == "10MB"
