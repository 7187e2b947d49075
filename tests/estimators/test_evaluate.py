"""`fastnb.evaluate`, `evaluate_files` and `predict_files`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.pipeline import make_pipeline

import fastnb
from tests.cli.test_baseline import make_frame

FIT, NEW = make_frame(300, 0), make_frame(200, 1)
NUMBERS = {"cat": 2, "dog": 10, "eel": 7}
COUNTS = fastnb.CountVectorizer().fit(FIT.body)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch, tmp_path):
    monkeypatch.setattr("fastnb.estimators._evaluate.PIECE_SCORES", 200)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("model", "read"),
    [
        (fastnb.TextClassifier(), lambda frame: frame.body),
        (fastnb.MultinomialNB(), lambda frame: sparse.coo_matrix(COUNTS.transform(frame.body))),
        (fastnb.MixedNB(), lambda frame: {"hint": [text[:3] for text in frame.body]}),
        (make_pipeline(fastnb.CountVectorizer(), fastnb.ComplementNB()), lambda frame: list(frame.body)),
    ],
)
def test_every_kind_agrees_with_scikit_learn(model, read):
    X, y = read(NEW), NEW.label.map(NUMBERS)
    model.fit(read(FIT), FIT.label.map(NUMBERS))
    report = fastnb.evaluate(model, X, y, classes=10, baseline=model)
    assert report.accuracy == report.baseline["baseline_score"] == model.score(X, y)
    assert report.macro_f1 == pytest.approx(metrics.f1_score(y, model.predict(X), average="macro"))
    assert report.log_loss == pytest.approx(metrics.log_loss(y, model.predict_proba(X)))
    assert list(report.classes) == [2, 7, 10] and report.ranking["classes"] == [10]
    assert report.confusions[0]["label"] in NUMBERS.values()
    if hasattr(model, "save"):
        model.save("m.fnb")
        assert fastnb.evaluate("m.fnb", X, y, classes=10, baseline=model).to_dict() == report.to_dict()
    for n_labels in (150, 50):
        with pytest.raises(ValueError, match="200 documents or rows but"):
            fastnb.evaluate(model, X, y[:n_labels])


def test_a_label_matrix_keeps_its_columns():
    fit_y, y = (pd.get_dummies(frame.label)[["eel", "cat", "dog"]] for frame in (FIT, NEW))
    model = fastnb.MultiLabelTextClassifier().fit(FIT.body, fit_y)
    report = fastnb.evaluate(model, iter(NEW.body), y.to_numpy(), precision=0.9, save=True)
    assert report.micro_f1 == pytest.approx(model.score(NEW.body, y))
    assert fastnb.evaluate(model, NEW.body, y).stored_threshold["answers"] == report.threshold["answers"]


def test_a_threshold_is_stored_only_where_asked():
    model = fastnb.TextClassifier().fit(FIT.body, FIT.label)
    report = fastnb.evaluate(model, NEW.body, NEW.label, precision=0.95, save="sure.fnb")
    with pytest.raises(ValueError, match="within reach"):
        fastnb.evaluate(model, NEW.body, NEW.label, precision=0.999, save=True)
    assert None not in list(model.decide(NEW.body))
    fastnb.evaluate(model, NEW.body, NEW.label, precision=0.95, save=True)
    for own in (model, fastnb.Predictor.load("sure.fnb")):
        assert np.count_nonzero(own.decide(NEW.body)) == report.threshold["answers"] < 200


def test_a_matrix_model_and_a_search_keep_a_threshold_through_pickling():
    pipeline = make_pipeline(fastnb.CountVectorizer(), fastnb.MultinomialNB()).fit(FIT.body, FIT.label)
    search = fastnb.TextClassifierCV().fit(FIT.body, FIT.label)
    for model in (pipeline, search):
        chosen = fastnb.evaluate(
            model, NEW.body, NEW.label, classes="cat", precision=0.9, save=True
        ).threshold
        stored = fastnb.evaluate(pickle.loads(pickle.dumps(model)), NEW.body, NEW.label).stored_threshold
        assert (stored["classes"], stored["answers"]) == (["cat"], chosen["answers"])
    assert np.count_nonzero(search.decide(NEW.body) == "cat") == chosen["answers"]


def test_labels_stay_text_in_a_report():
    labels = ["<b>x</b>", "\x1b[2J"]
    report = fastnb.evaluate(fastnb.TextClassifier().fit(["aa", "bb"], labels), ["aa", "bb"], labels)
    assert "&lt;b&gt;x" in report._repr_html_() and "<b>" not in report._repr_html_()
    assert "Accuracy" in repr(report) and "\x1b" not in repr(report)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()
    assert not hasattr(report, "baseline")


def test_bad_arguments_name_the_cause():
    model = fastnb.TextClassifier().fit(FIT.body, FIT.label)
    for options, message in [
        ({"save": True}, "needs `precision`"),
        ({"precision": 95}, "below 1"),
        ({"classes": "cow"}, "no class 'cow'"),
        ({"baseline": 3}, "baseline must be"),
        ({"y": NEW.label.map(NUMBERS)}, "No label in the input"),
    ]:
        with pytest.raises((ValueError, TypeError), match=message):
            fastnb.evaluate(model, NEW.body, **{"y": NEW.label} | options)


def test_files_give_what_memory_gives():
    NEW.assign(label=NEW.label.map(NUMBERS)).to_csv("new.csv", index=False)
    model, old = (fastnb.TextClassifier().fit(FIT.body[:n], FIT.label.map(NUMBERS)[:n]) for n in (300, 9))
    options = {"precision": 0.95, "baseline": old}
    expected = fastnb.evaluate(model, NEW.body, NEW.label.map(NUMBERS), **options)
    report = fastnb.evaluate_files(
        model, "new.csv", text="body", errors="e.csv", keep="subject", save=True, **options
    )
    assert repr(report) == repr(expected) and list(report.classes) == [2, 7, 10]
    assert len(pd.read_csv("e.csv").subject) == report.errors
    assert fastnb.predict_files(model, "new.csv", "out.csv", text="body") == 200
    n_kept = fastnb.filter_files(model, "new.csv", "queues", text="body", split=True).records_kept
    assert pd.read_csv("out.csv").label.count() == n_kept == report.threshold["answers"]
