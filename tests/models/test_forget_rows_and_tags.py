"""Table and multi-label models forget, and multi-label counts merge, as if trained on what remains."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb.cli._app import run

RANDOM = np.random.default_rng(0)
CODES = np.arange(120) % 3
TEXTS = [" ".join(f"w{n}" for n in RANDOM.integers(5 * code, 5 * code + 9, 6)) for code in CODES]
ROWS = pd.DataFrame(
    {
        "size": np.where(np.arange(120) % 7, RANDOM.normal(1000 + CODES), np.nan),
        "visits": RANDOM.poisson(1 + CODES),
        "colour": [f"c{n}" for n in RANDOM.poisson(CODES)],
        "note": TEXTS,
        "label": np.array(list("abc"))[CODES],
    }
)
ROWS.loc[119, ["colour", "note", "label"]] = "rare", "novel words", "late"
KINDS = ["--table", "--column", "visits:poisson", "--column", "note:text", "--column", "size:gaussian"]
PLAIN = ["--no-refine", "--ngram-range", "1,1"]
TAGS = pd.DataFrame(
    {"text": [*TEXTS[:-1], "novel"], "label": [*(["a|b", "b", "c", "a|b", "", "c"] * 20)[:-1], "late"]}
)


def command(*arguments, status=0):
    assert run(list(arguments)) == status


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_parts(table):
    for name, rows in {"all": table, "first": table[:80], "last": table[80:]}.items():
        rows.to_csv(f"{name}.csv", index=False)


def train(name, *flags):
    command("train", f"{name}.csv", "-o", f"{name}.fnb", *flags)
    return fastnb.load(f"{name}.fnb")


def test_a_table_model_forgets_exactly():
    write_parts(ROWS)
    expected, X = train("first", *KINDS), ROWS.drop(columns="label")
    train("all", *KINDS)
    command("forget", "all.fnb", "last.csv", "-o", "rest.fnb")
    np.testing.assert_allclose(fastnb.load("rest.fnb").predict_proba(X), expected.predict_proba(X), atol=1e-8)
    command("forget", "rest.fnb", "last.csv", "-o", "again.fnb", status=1)


@pytest.mark.parametrize(
    ("learnt", "given", "cause"),
    [(1e12, 1e12, "lost in rounding"), (1000, 5000, "not learnt"), (1000, np.nan, None)],
)
def test_a_variance_is_never_left_wrong(learnt, given, cause, capsys):
    rows = ROWS[:-1].fillna(1000)
    rows.loc[0, "size"] = learnt
    write_parts(rows)
    train("all", *KINDS)
    rows[:1].assign(size=given).to_csv("one.csv", index=False)
    command("forget", "all.fnb", "one.csv", "-o", "rest.fnb", status=1)
    assert (cause or "lack values") in capsys.readouterr().err


def uncalibrated_weights(path):
    weights, bias = replace(fastnb.load(path)._model, alpha=1.0).uncalibrated_weights()
    return np.column_stack([weights.to_dense(), bias])


def test_multi_label_counts_merge_and_forget_exactly():
    write_parts(TAGS)
    for name in ("all", "first", "last"):
        train(name, "--multi-label", *PLAIN)
    command("merge", "first.fnb", "last.fnb", "-o", "sum.fnb")
    np.testing.assert_allclose(uncalibrated_weights("sum.fnb"), uncalibrated_weights("all.fnb"), atol=1e-6)
    command("forget", "sum.fnb", "last.csv", "-o", "rest.fnb")
    np.testing.assert_allclose(uncalibrated_weights("rest.fnb"), uncalibrated_weights("first.fnb"), atol=1e-6)
    command("train", "last.csv", "--update", "rest.fnb", "-o", "rest.fnb")
    np.testing.assert_allclose(uncalibrated_weights("rest.fnb"), uncalibrated_weights("all.fnb"), atol=1e-6)


@pytest.mark.parametrize("flags", [[], PLAIN])
def test_a_multi_label_model_forgets_labels_and_terms(flags):
    write_parts(TAGS)
    expected = train("first", "--multi-label", *flags)
    train("all", "--multi-label", *flags)
    command("forget", "all.fnb", "last.csv", "-o", "rest.fnb")
    rest = fastnb.load("rest.fnb")
    np.testing.assert_array_equal(rest.class_count_, expected.class_count_)
    assert rest._model.terms.to_list() == expected._model.terms.to_list()
    assert rest.predict(["w0 w1 w2 w3"]) == [["a", "b"]]
    command("forget", "rest.fnb", "last.csv", "-o", "again.fnb", status=1)
