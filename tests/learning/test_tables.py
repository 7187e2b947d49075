"""Choosing a table's kinds, bins and column weights."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastnb
from fastnb import MixedNB, MixedNBCV, TextClassifier, TextClassifierCV
from fastnb._base.labels import encode_labels
from fastnb._learning import tables
from fastnb._learning.pipeline import train
from fastnb._learning.sample import Limits
from fastnb._learning.tables import TableBatch, TableSettings
from fastnb._learning.tables.sample import TableSource
from fastnb._learning.training import Plan
from fastnb._models.mixed.bins import bin_edges
from fastnb._models.mixed.frames import read_frame

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def customers(n, seed):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n)
    words = random.integers(60, size=(n, 6)) + 20 * y[:, None]
    frame = {
        "row": np.arange(n),
        "ticket": [f"T-{number:x}" for number in random.integers(1 << 40, size=n)],
        "height": random.normal(y, 1),
        "spent": np.where(random.random(n) < 0.2 + 0.2 * y, 0, random.lognormal(y, 2)),
        "age": [f" {age:.1f}" if age > 25 else "NA" for age in random.normal(40 + 5 * y, 8)],
        "plan": np.where(random.random(n) < 0.3 + 0.2 * y, "team", "free"),
        "floor": random.integers(4, size=n),
        "note": [" ".join(f"word{word}" for word in row) for row in words],
    }
    return pd.DataFrame(frame), y


(X, Y), (NEW, NEW_Y) = customers(600, 0), customers(600, 1)


@pytest.fixture(scope="module")
def tuned():
    return MixedNBCV().fit(X, Y)


@parametrize_with_checks(
    [MixedNBCV()],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeated rows fall into different folds"
    },
)
@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_kinds(tuned):
    assert tuned.columns_ == {
        "row": "ignored",
        "ticket": "ignored",
        "height": "gaussian",
        "spent": "binned",
        "age": "gaussian",
        "plan": "categorical",
        "floor": "categorical",
        "note": "text",
    }
    assert_array_equal(tuned.predict(NEW.drop(columns=["row", "ticket"])), tuned.predict(NEW))


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("postcode", [f"{n % 30:05}" for n in range(90)], "categorical"),
        ("zip_code", [10115 + 997 * (n % 30) for n in range(90)], "categorical"),
        ("shop_id", [1000 + 7 * (n % 30) for n in range(90)], "categorical"),
        ("CustomerID", [n * n for n in range(90)], "ignored"),
        ("paid", [n * n for n in range(90)], "gaussian"),
        ("when", [f"2020-01-01 10:{n // 60:02}:{n % 60:02}" for n in range(90)], "date"),
        ("school", [f"Some college but no degree {n % 12}" for n in range(90)], "categorical"),
        ("headline", [f"今天的新闻标题{chr(0x4E00 + n)}" for n in range(90)], "text"),
        ("empty", [None] * 90, "ignored"),
    ],
)
def test_what_a_column_is_taken_for(name, cells, kind):
    batch = TableBatch(read_frame({name: cells, "x": [0.5, 1.5] * 45}), encode_labels([0, 1] * 45))
    assert (
        train(TableSettings().untrained_model(), TableSource(lambda columns: [batch]), Plan()).model.kinds[
            name
        ]
        == kind
    )


def test_many_marks_among_numbers_are_refused_until_the_kind_is_given():
    frame, labels = {"paid": [str(n * n) if n % 4 else "?" for n in range(90)]}, [0, 1] * 45
    with pytest.raises(ValueError, match=r"'paid'.*'\?', which is no number.*column's kind"):
        MixedNBCV().fit(frame, labels)
    assert MixedNBCV({"paid": "categorical"}).fit(frame, labels).columns_["paid"] == "categorical"


def test_copies_of_a_row_are_held_out_together():
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.integers(150, size=(300, 4))).map("c{}".format)
    labels = random.integers(2, size=300)
    model = MixedNBCV().fit(pd.concat([noise, noise]), np.tile(labels, 2))
    assert max(model.column_weights_.values()) < 0.5


def test_rows_that_are_equal_by_chance_are_not_copies():
    assert MixedNBCV().fit(X[["plan"]], Y).column_weights_["plan"] == pytest.approx(1, abs=0.2)


def test_it_beats_the_same_kinds_unweighted_and_is_calibrated(tuned):
    plain = MixedNB(tuned.columns_ | {"spent": "gaussian"}).fit(X, Y)
    probabilities = tuned.predict_proba(NEW)
    assert log_loss(NEW_Y, probabilities) < log_loss(NEW_Y, plain.predict_proba(NEW))
    assert probabilities.max(axis=1).mean() == pytest.approx(tuned.score(NEW, NEW_Y), abs=0.04)


def test_copies_of_a_column_share_its_weight():
    weights = MixedNBCV().fit(dict.fromkeys("abcd", X["height"]), Y).column_weights_
    assert_allclose(list(weights.values()), 0.25, atol=0.05)


def test_weighted_scores_equal_numpy():
    model = MixedNBCV({"height": "gaussian"}).fit(X[["height", "plan"]], Y)
    expected = np.log(np.bincount(Y) / len(Y))
    for name, weight in model.column_weights_.items():
        own = MixedNB(fit_prior=False).fit(X[[name]], Y).predict_log_proba(NEW[[name]])
        expected = expected + weight * (own - own.max(axis=1, keepdims=True))
    assert_allclose(model.predict_joint_log_proba(NEW), expected, atol=1e-9)


def test_one_text_column_is_as_good_as_the_text():
    alone = TextClassifierCV(refine=False).fit(X["note"], Y).score(NEW["note"], NEW_Y)
    assert MixedNBCV().fit(X[["note"]], Y).score(NEW, NEW_Y) == pytest.approx(alone, abs=0.01)


def test_an_explanation_adds_up(tuned):
    why, joint = tuned.explain(NEW.iloc[3]), tuned.predict_joint_log_proba(NEW[3:4])[0]
    assert why.score == pytest.approx(joint[why.label] - joint[why.rival])


def test_top_k(tuned):
    labels, probabilities = tuned.predict_top_k(NEW, 2)
    assert_array_equal(labels[:, 0], tuned.predict(NEW))
    assert_allclose(probabilities, -np.sort(-tuned.predict_proba(NEW))[:, :2])


def test_it_saves_pickles_and_goes_on(tuned, tmp_path):
    tuned.save(tmp_path / "model.fnb")
    loaded = fastnb.load(tmp_path / "model.fnb")
    for copy in (loaded, pickle.loads(pickle.dumps(tuned)), tuned.best_estimator_):
        assert_array_equal(copy.predict_proba(NEW), tuned.predict_proba(NEW))
    assert isinstance(loaded.columns["note"], TextClassifier)
    loaded.partial_fit(X, Y).save(tmp_path / "model.fnb")
    assert loaded.column_weights_ == tuned.column_weights_
    assert_allclose(loaded.predict_proba(NEW), tuned.merge(tuned).predict_proba(NEW))
    assert clone(loaded).fit(X, Y).columns_ == tuned.columns_


def test_other_bins_do_not_merge():
    first, second = (MixedNB({"spent": "binned"}).fit(frame[["spent"]], Y) for frame in (X, NEW))
    with pytest.raises(ValueError, match="Column 'spent': the bins differ"):
        first.merge(second)


@pytest.mark.parametrize("convert", [pa.table, lambda frame: pl.DataFrame(frame.to_dict("list"))])
def test_any_frame_and_thread_count_give_the_same(tuned, convert):
    assert_array_equal(MixedNBCV(n_jobs=1).fit(convert(X), Y).predict_proba(NEW), tuned.predict_proba(NEW))


def test_batches_do_not_change_the_sample(monkeypatch):
    monkeypatch.setattr(tables, "TUNING_LIMITS", limits := Limits(100, 10**6))
    for name in ("CALIBRATE_TEXT", "WEIGHT_COLUMNS"):
        monkeypatch.setattr(tables, name, replace(getattr(tables, name), limits=limits))

    def trained(size):
        parts = [slice(start, start + size) for start in range(0, len(Y), size)]
        batches = [TableBatch(read_frame(X[part]), encode_labels(Y[part])) for part in parts]
        return train(
            TableSettings().untrained_model(),
            TableSource(lambda columns: batches),
            Plan(scoring="neg_log_loss"),
        ).model.predict(NEW, "proba", 1)

    assert_allclose(trained(70), trained(600), atol=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_bins_are_even_and_a_common_value_has_its_own(seed):
    random = np.random.default_rng(seed)
    numbers = np.append(random.lognormal(size=5000) - 1, np.zeros(random.integers(500, 5000)))
    bins = np.searchsorted(bin_edges(numbers), numbers)
    assert_array_equal(bins == bins[-1], numbers == 0)
    assert 30 <= bins.max() <= 33 and np.bincount(bins[:5000]).max() <= 5000 / 30


@pytest.mark.parametrize(
    "settings", [{"ngram_range": (1, 2)}, {"min_df": 3, "weighting": "tfidf"}, {"calibrate": True}], ids=str
)
def test_a_text_classifier_sets_a_column(settings, tmp_path):
    MixedNB({"note": TextClassifier(**settings)}).fit(X[["note"]], Y).save(tmp_path / "model.fnb")
    model, text = fastnb.load(tmp_path / "model.fnb"), TextClassifier(**settings).fit(X["note"], Y)
    assert_allclose(model.predict_proba(NEW), text.predict_proba(NEW["note"]), atol=1e-6)
    assert model.columns["note"].get_params() == text.get_params()


@pytest.mark.parametrize("given", [{"refine": True}, {"class_prior": [0.2, 0.3, 0.5]}, {"max_memory": "1GB"}])
def test_settings_that_a_column_cannot_have(given):
    with pytest.raises(ValueError, match=f"Column 'note'.*{next(iter(given))}"):
        MixedNB({"note": TextClassifier(**given)}).fit(X[["note"]], Y)


@pytest.mark.parametrize(("name", "kind"), [("note", "text"), ("age", "gaussian"), ("ticket", "categorical")])
def test_untuned_models_tell_prose_and_numbers_from_categories(name, kind):
    assert MixedNB().fit(X[[name]], Y).columns_ == {name: kind}
    assert MixedNB({name: "categorical"}).fit(X[[name]], Y).columns_ == {name: "categorical"}


@pytest.mark.parametrize("model", [MixedNB({"age": "gaussian"}), MixedNBCV()], ids=repr)
def test_the_cell_that_is_no_number_is_named(model):
    frame = X[["age"]].copy()
    frame.loc[77, "age"] = "forty"
    with pytest.raises(ValueError, match=r"Column 'age': .*row 77 .*'forty'"):
        model.fit(frame, Y)


def test_strings_match_the_categories_that_they_spell():
    typed, spelt = (
        {"a": [1, 2, 1], "b": [True, False, False]},
        {"a": ["1", "2.0", "1"], "b": ["TRUE", "false", "false"]},
    )
    for known, other in ((typed, spelt), (spelt, typed)):
        model = MixedNB({"a": "categorical"}).fit(known, [0, 1, 0])
        assert_array_equal(model.predict_proba(other), model.predict_proba(known))


@pytest.mark.parametrize("n", [1, 2, 19, 25])
@pytest.mark.parametrize("labels", [Y, np.zeros(len(Y), int), np.arange(len(Y))], ids=["3", "1", "all"])
def test_few_rows_and_odd_labels(n, labels):
    assert_allclose(MixedNBCV().fit(X[:n], labels[:n]).predict_proba(NEW[:5]).sum(axis=1), 1)


def test_a_given_prior_and_weights_count():
    weights = np.where(Y == 2, 0, np.random.default_rng(0).random(len(Y)))
    assert 2 not in MixedNBCV().fit(X, Y, sample_weight=weights).predict(NEW)
    assert 0 not in MixedNBCV(class_prior=[0, 0.5, 0.5]).fit(X, Y).predict(NEW)


def test_a_table_of_identifiers_is_refused():
    with pytest.raises(ValueError, match="No column is left"):
        MixedNBCV().fit(X[["row", "ticket"]], Y)
