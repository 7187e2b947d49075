"""The held-out score, the threshold and `info`, on the less usual paths of the Python interface."""

import json

import numpy as np
import pandas as pd
import pytest

import fastnb
from fastnb import MixedNB, MixedNBCV, TextClassifier, TextClassifierCV
from fastnb._base.labels import encode_labels
from fastnb._learning.sources import texts_source
from fastnb.estimators._text_classifier_cv import tune_source


def make_texts(n, seed=0):
    """Return documents of three classes, in which about two words in three are of the document's class."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n)
    topics = np.where(random.random((n, 4)) < 0.55, y[:, None], random.integers(3, size=(n, 4)))
    return [" ".join(f"w{topic}x{random.integers(30)}" for topic in row) for row in topics], y


X, Y = make_texts(400)


@pytest.fixture(autouse=True)
def in_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_refined_models_score_counts_documents_with_no_known_term():
    (texts, y), (new, new_y) = make_texts(1000), make_texts(1000, 1)
    texts[::2], new[::2] = [f"old{n}" for n in range(500)], [f"new{n}" for n in range(500)]
    model = TextClassifier(refine=True, weighting="tfidf").fit(texts, y)
    low, high = model.info()["held_out"]["accuracy_interval"]
    assert low < model.score(new, new_y) < high


def test_a_refined_models_score_counts_documents_of_an_unknown_class_as_errors():
    labels = [f"only{n}" if n % 4 == 0 else str(label) for n, label in enumerate(Y)]
    score = TextClassifier(refine=True, weighting="tfidf").fit(X, labels).info()["held_out"]
    assert score["documents"] == len(X) and score["accuracy"] < 0.75


@pytest.mark.parametrize(
    ("model", "inputs"), [(TextClassifierCV(refine=False), X), (MixedNBCV({"text": "text"}), {"text": X})]
)
def test_info_is_plain_data_that_survives_saving(model, inputs):
    model.fit(inputs, Y).save("model.fnb")
    assert json.loads(json.dumps(model.info())) == model.info() == fastnb.Predictor.load("model.fnb").info()


@pytest.mark.parametrize("labels", [Y.astype(float), Y == 1])
def test_a_number_names_the_class_that_equals_it(labels):
    model = TextClassifier(precision=0.8, precision_class=1).fit(X, labels)
    exact = TextClassifier(precision=0.8, precision_class=labels[Y == 1][0]).fit(X, labels)
    assert model.decide(X).tolist() == exact.decide(X).tolist()
    assert fastnb.evaluate(model, X, labels, classes=1).ranking["roc_auc"] > 0.9


@pytest.mark.parametrize("kind", [TextClassifier, TextClassifierCV])
def test_assigning_no_precision_drops_the_threshold(kind):
    model = kind(precision=0.85).fit(X, Y)
    assert model.decide(["?"]).tolist() == [None]
    model.precision = None
    assert model.decide(["?"]).tolist() == model.predict(["?"]).tolist()
    assert model.info()["precision_threshold"] is None


def test_functions_of_files_take_marks_of_missing_values():
    rows = pd.DataFrame({"size": Y + np.linspace(0, 0.5, len(Y))})
    model = MixedNB().fit(rows, Y)
    rows.loc[::5, "size"] = np.nan
    rows.assign(label=Y).to_csv("new.csv", index=False, na_rep="unknown")
    assert fastnb.evaluate_files(model, "new.csv", missing="unknown").accuracy == model.score(rows, Y)
    fastnb.predict_files(model, "new.csv", "out.csv", missing=["unknown"])
    assert pd.read_csv("out.csv").label.tolist() == model.predict(rows).tolist()
    kept = fastnb.filter_files(model, "new.csv", "kept.csv", classes=1, missing="unknown").records_kept
    assert kept == np.count_nonzero(model.predict(rows) == 1)
    with pytest.raises(ValueError, match="`missing` is for table models"):
        fastnb.predict_files(TextClassifier().fit(X, Y), "new.csv", "other.csv", missing="unknown")


def test_filter_files_counts_the_records_that_the_threshold_left_unlabelled():
    model = TextClassifier(precision=0.9).fit(X, Y)
    pd.DataFrame({"text": X}).to_csv("new.csv", index=False)
    summary = fastnb.filter_files(model, "new.csv", "kept.csv", classes=1)
    assert summary.records_unlabelled == model.decide(X).tolist().count(None) > 0
    assert len(summary) == 5


def test_best_score_is_that_of_the_model_with_its_class_weights():
    model = TextClassifierCV(refine=False, class_weight={0: 1e4}).fit(X, Y)
    assert model.best_score_ == model.info()["held_out"]["accuracy"]
    assert model.best_score_ != model.cv_results_["mean_test_score"].max()


def test_a_misspelt_class_weight_leaves_a_model_of_files_as_it_was():
    model = TextClassifierCV().fit(X[:50], Y[:50])
    before = model.info()
    with pytest.raises(ValueError, match="`class_weight` names"):
        tune_source(model.set_params(class_weight={7: 2}), texts_source(X, encode_labels(Y), None))
    assert model.info() == before


def test_copies_outside_the_sample_do_not_raise_a_tables_score():
    random = np.random.default_rng(0)
    texts, y = [f"word{n} term{n}" for n in range(4000)], random.integers(2, size=4000)
    pd.DataFrame({"text": texts * 3, "label": np.tile(y, 3)}).to_csv("copies.csv", index=False)
    model = fastnb.train_files("copies.csv", table=True, column={"text": "text"})
    assert model.info()["held_out"]["accuracy"] < 0.56  # the labels are random


@pytest.mark.parametrize("n_single", [0, 6000])
def test_frequent_texts_do_not_raise_the_score_of_a_table_larger_than_its_sample(n_single):
    random = np.random.default_rng(0)
    numbers = np.append(np.tile(np.arange(150), 40), 150 + np.arange(n_single))
    y = random.integers(2, size=6150)[numbers]
    table = {"text": [f"word{n} term{n}" for n in numbers], "size": random.random(len(y)), "label": y}
    pd.DataFrame(table).to_csv("copies.csv", index=False)
    score = fastnb.train_files("copies.csv", table=True, column={"text": "text"}).info()["held_out"]
    if n_single:
        assert score["accuracy"] < 0.56  # the labels are random
    else:
        assert score is None


def test_a_table_of_frequent_texts_gets_no_threshold():
    table = pd.DataFrame({"text": [f"word{n} term{n}" for n in range(500)] * 120})
    y = np.tile(np.random.default_rng(0).integers(2, size=500), 120)
    with pytest.raises(ValueError, match="16 or more copies"):
        MixedNB(columns={"text": "text"}, precision=0.9).fit(table, y)


@pytest.mark.parametrize("model", [TextClassifierCV(), TextClassifierCV(refine=False)])
def test_documents_with_too_many_copies_to_hold_out_do_not_raise_the_score(model):
    texts, y = [f"word{n} term{n}" for n in range(200)], np.random.default_rng(0).integers(2, size=200)
    model.fit(texts + texts[:10] * 30, [*y, *y[:10].tolist() * 30])
    assert model.info()["held_out"]["documents"] <= 190
    assert model.fit(texts * 20, np.tile(y, 20)).info()["held_out"] is None
    assert not model.best_score_ > 0.65  # the labels are random
    with pytest.raises(ValueError, match="16 or more copies"):
        model.set_params(precision=0.8).fit(texts * 20, np.tile(y, 20))


@pytest.mark.parametrize("estimator", [MixedNB, MixedNBCV])
def test_a_table_model_counts_its_rows_whatever_their_weights(estimator):
    table, y = pd.DataFrame({"size": np.random.default_rng(0).random(100)}), np.arange(100) % 2
    model = estimator(class_weight={0: 1, 1: 5}).fit(table, y)
    assert model.info()["labelled_documents"] == 100
    assert model.partial_fit(table[:8], y[:8]).info()["labelled_documents"] == 108
    assert model.forget(table[:6], y[:6]).info()["labelled_documents"] == 102
    if estimator is MixedNB:
        assert model.merge(model).info()["labelled_documents"] == 204
