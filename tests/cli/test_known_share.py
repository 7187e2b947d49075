"""The share of a document's terms that a model knows: in Python, `predict` and `explain`."""

import json

import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb._scoring import decider
from tests.cli.test_commands import columns

FOREIGN = "Le prix de la card est trop élevé"
ODD = ["", " ", "?", "a", "card card zzz", FOREIGN, "请退款 card 🙂", "my  card\twas " * 400]


def reference(model, texts):
    known = set(model.get_feature_names_out())
    return [sum(term in known for term in terms) / max(len(terms), 1) for terms in map(model.analyze, texts)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"weighting": "tfidf", "stop_words": "english", "symbols": True},
        {"refine": True},
        {"ngram_range": (1, 2), "min_df": 2, "weighting": "binary"},
        {"ngram_range": (2, 3)},
        {"ngram_range": (1, 2), "tokenizer": str.split},
        {"analyzer": "char", "ngram_range": (2, 4), "max_features": 300},
        {"analyzer": "char_wb"},
        {"analyzer": "char_wb", "ngram_range": (3, 5)},
        {"analyzer": "char_wb", "ngram_range": (5, 6)},
    ],
    ids=str,
)
def test_it_is_the_share_of_the_analyzed_terms(cli, monkeypatch, settings):
    monkeypatch.setattr(decider, "CHUNK_VALUES", 200)
    model = fastnb.TextClassifier(**settings, n_jobs=2).fit(*columns("train.csv"))
    texts = ODD + columns("test.csv")[0]
    before = model.predict_proba(texts)
    assert model.known_share(texts).tolist() == reference(model, texts)
    np.testing.assert_array_equal(model.predict_proba(texts), before)  # they share their readers
    assert model.known_share([]).shape == (0,)


def test_it_follows_small_updates_and_tuning(cli):
    default = fastnb.load("m.fnb").partial_fit(["zzz"], ["billing"])
    assert default.known_share(["zzz yyy"]).tolist() == reference(default, ["zzz yyy"])
    cli("train train.csv --no-refine -o m.fnb")
    model = fastnb.load("m.fnb").partial_fit(["zzz"], ["billing"])
    assert model.known_share(["zzz yyy"]).tolist() == [0.5]
    tuned = fastnb.TextClassifierCV().fit(*columns("train.csv"))
    assert tuned.known_share(ODD).tolist() == reference(tuned, ODD)


@pytest.mark.parametrize("training", ["", "--multi-label"])
@pytest.mark.parametrize("flags", ["", "--class billing --top-k 2"])
def test_predict_adds_a_last_column(cli, training, flags):
    cli(f"train train.csv -o m.fnb {training}")
    expected = fastnb.load("m.fnb").known_share(columns("test.csv")[0])
    readers = {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "jsonl": lambda path: pd.read_json(path, lines=True),
    }
    for suffix, read in readers.items():
        cli(f"predict m.fnb test.csv {flags} -o plain.{suffix}")
        cli(f"predict m.fnb test.csv {flags} -o more.{suffix} --known-share")
        more = read(f"more.{suffix}")
        np.testing.assert_allclose(more.pop("known_share"), expected, atol=1e-6)
        pd.testing.assert_frame_equal(more, read(f"plain.{suffix}"))


@pytest.mark.parametrize("training", ["--calibrate", "--multi-label"])
def test_explain_gives_the_probability_and_the_share(cli, training):
    cli(f"train train.csv -o m.fnb {training}")
    model = fastnb.load("m.fnb")
    probability, share = model.predict_proba([FOREIGN])[0, 1], model.known_share([FOREIGN])[0]
    report = json.loads(cli("explain m.fnb --json --label", model.classes_[1], FOREIGN).out)
    assert (report["probability"], report["known_share"]) == (probability, share)
    shown = " ".join(cli("explain m.fnb --label", model.classes_[1], FOREIGN).out.split())
    assert f"Probability {probability:.4f} Known terms {share:.1%}" in shown


def test_explain_shows_spaces_in_character_ngrams_only(cli):
    cli("train train.csv -o c.fnb --analyzer char_wb --ngram-range 3,3")
    assert {"␣my", "my␣"} <= set(cli("explain c.fnb my --terms").out.split())
    assert "␣" in cli("explain c.fnb").out
    assert '" my"' in cli("explain c.fnb my --json").out
    cli("train train.csv -o w.fnb --ngram-range 1,2")
    for name in ("w.fnb", "m.fnb"):
        assert "my card" in cli(f"explain {name} --terms", "my card").out
