"""The commands apply a model's stored threshold with no flag, and say what becomes of it."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

import fastnb
from tests.learning.test_model_card import add_new_words, draw


def write_corpus(name, n, seed, second_label=False):
    texts, labels = draw(n, seed)
    texts = add_new_words(texts) if name == "new.csv" else texts
    rows = [
        f"{text},{label}{'|z' * (second_label and 'w1 ' in text)}"
        for text, label in zip(texts, labels, strict=True)
    ]
    Path(name).write_text("\n".join(["text,label", *rows, ""]))
    return texts


def read_column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


@pytest.fixture
def texts(cli):
    write_corpus("old.csv", 800, 0)
    return write_corpus("new.csv", 200, 1)


@pytest.mark.parametrize("flags", ["", "--no-refine", "--class b"])
def test_predict_and_filter_give_what_decide_does(cli, texts, flags):
    cli(f"train old.csv -o p.fnb --precision 0.9 {flags}")
    model = fastnb.load("p.fnb")
    decided, best = model.decide(texts), model.predict(texts)
    n_unlabelled = sum(label is None for label in decided)
    assert 0 < n_unlabelled < 200
    predicted = cli("predict p.fnb new.csv")
    assert read_column(predicted.out, "label") == [label or "" for label in decided]
    assert f"left {n_unlabelled} of 200 records unlabelled" in predicted.err
    assert read_column(cli("predict p.fnb new.csv --min-probability 0").out, "label") == list(best)
    ranked = cli("predict p.fnb new.csv --top-k 2")
    assert (read_column(ranked.out, "label"), ranked.err) == (
        read_column(predicted.out, "label"),
        predicted.err,
    )
    for first, second in zip(decided, read_column(ranked.out, "label_2"), strict=True):
        assert second in {"a", "b", "c"} - {first} if first else second == ""

    def filter_texts(more):
        return read_column(cli(f"filter p.fnb new.csv {more}").out, "text")

    every = np.array(texts)
    assert filter_texts("--class b") == list(every[decided == "b"])
    assert filter_texts("--class b --min-probability 0") == list(every[best == "b"])
    assert filter_texts("") == list(
        every[decided == "b" if "--class" in flags else np.not_equal(decided, None)]
    )
    split = cli("filter p.fnb new.csv --split --annotate -o out/ --rejected rest/")
    assert f"left {n_unlabelled} of 200" in split.err
    assert read_column(Path("out/a/new.csv").read_text(), "text") == list(every[decided == "a"])
    assert read_column(Path("rest/new.csv").read_text(), "fastnb_label") == [""] * n_unlabelled


def test_multi_label_commands_give_the_labels_that_pass(cli, texts):
    write_corpus("old.csv", 800, 0, second_label=True)
    cli("train old.csv -o p.fnb --multi-label --label-delimiter | --precision 0.9")
    decided = fastnb.load("p.fnb").decide(texts)
    predicted = cli("predict p.fnb new.csv --output-format jsonl")
    assert [set(json.loads(line)["labels"]) for line in predicted.out.splitlines()] == list(map(set, decided))
    best = cli("predict p.fnb new.csv --output-format jsonl --top-k 1").out.splitlines()
    assert [len(json.loads(line)["labels"]) for line in best] == [min(len(own), 1) for own in decided]
    kept = read_column(cli("filter p.fnb new.csv --class a").out, "text")
    assert kept == [text for text, labels in zip(texts, decided, strict=True) if "a" in labels]


def test_the_card_goes_through_the_commands_that_change_a_model(cli, texts):
    def read_info(name):
        return json.loads(cli(f"info {name} --json").out)

    cli("train old.csv -o p.fnb --no-refine --precision 0.9")
    info = read_info("p.fnb")
    assert (info["labelled_documents"], info["held_out"]["documents"]) == (800, 800)
    assert all(word in cli("info p.fnb").out for word in (info["date"], "macro-F1", "precision of 0.9"))
    assert "still stands" in cli("compact p.fnb -o c.fnb").err
    assert read_info("c.fnb")["precision_threshold"] == info["precision_threshold"]
    assert "still stands" in cli("forget p.fnb -o f.fnb", _first_rows("old.csv", 10)).err
    cli("train new.csv -o q.fnb --no-refine")
    assert "--precision 0.9 --save" in cli("merge q.fnb p.fnb -o both.fnb").err
    assert "merged" in read_info("both.fnb")["precision_threshold"]["outdated_by"]
    assert "may not hold" in cli("predict both.fnb new.csv").err
    cli("train new.csv --update p.fnb -o u.fnb --precision 0.8")
    assert read_info("u.fnb")["precision_threshold"]["documents"] == 200


def _first_rows(name, n):
    Path("first.csv").write_text("".join(Path(name).read_text().splitlines(keepends=True)[: n + 1]))
    return "first.csv"


def test_a_precision_out_of_reach_writes_nothing(cli, texts):
    assert "within reach is 0.9" in cli("train old.csv -o p.fnb --precision 0.9999", status=1).err
    assert not Path("p.fnb").exists()
