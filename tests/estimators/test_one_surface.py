"""Every classifier and `Predictor` has the same methods, or says why it lacks one."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
from sklearn.naive_bayes import MultinomialNB as ReferenceNB

import fastnb
from fastnb import MixedNB, MixedNBCV, MultiLabelTextClassifier, Predictor, TextClassifier, TextClassifierCV
from fastnb.smoothing import MEstimate

RNG = np.random.default_rng(0)
CODES = RNG.integers(3, size=600)
LABELS = np.array(["bill", "bug", "other"])[CODES]
TEXTS = [" ".join(f"w{n}x" for n in RNG.integers(12, size=3) + 7 * code) for code in CODES]
TAGS = [
    [label, "long"] if len(text) > 12 else [label] for text, label in zip(TEXTS, LABELS.tolist(), strict=True)
]
COUNTS = RNG.poisson(1 + 3 * np.eye(3)[CODES])
TABLE = {"a": COUNTS[:, 0] + RNG.random(600), "b": COUNTS[:, 1] + RNG.random(600), "note": TEXTS}
MATRIX_CLASSES = ("MultinomialNB", "ComplementNB", "BernoulliNB", "CategoricalNB", "GaussianNB", "PoissonNB")
DATA = {
    "TextClassifier": (TEXTS, LABELS),
    "TextClassifierCV": (TEXTS, LABELS),
    "MultiLabelTextClassifier": (TEXTS, TAGS),
    "MixedNB": (TABLE, LABELS),
    "MixedNBCV": (TABLE, LABELS),
    **dict.fromkeys(MATRIX_CLASSES, (COUNTS, LABELS)),
}
WITH_PRECISION = [TextClassifier, TextClassifierCV, MultiLabelTextClassifier, MixedNB, MixedNBCV]

# For each class, the methods that it refuses, and a part of the reason. It has all the others.
NO_TERMS = dict.fromkeys(["top_features", "known_share", "analyze"], "about the terms of documents")
REFUSED = {
    "TextClassifier": {},
    "TextClassifierCV": {},
    "MultiLabelTextClassifier": {"merge": "SVM"},
    **dict.fromkeys(["MixedNB", "MixedNBCV"], NO_TERMS),
    **dict.fromkeys(MATRIX_CLASSES, NO_TERMS | {"forget": "Fit again", "decision_function": "scikit-learn"}),
}
OF_ROWS = ("predict", "predict_proba", "predict_log_proba", "predict_top_k", "decision_function", "decide")


def list_calls(X, y, model, path):
    row = {name: column[0] for name, column in X.items()} if isinstance(X, dict) else X[0]
    return dict.fromkeys([*OF_ROWS, "known_share"], (X,)) | {
        "score": (X, y),
        "explain": (row,),
        "top_features": (),
        "analyze": ("some words",),
        "info": (),
        "relabel": ({"bug": "fault"},),
        "merge": (model,),
        "save": (path,),
        "partial_fit": (X, y),
        "forget": (X, y),
    }


@pytest.mark.parametrize("name", DATA)
def test_each_method_works_or_says_why_and_a_predictor_agrees(name, tmp_path):
    X, y = DATA[name]
    model = getattr(fastnb, name)().fit(X, y)
    model.save(tmp_path / "first.fnb")
    predictor, answers = Predictor.load(tmp_path / "first.fnb"), []
    by_predictor = {key: why for key, why in REFUSED[name].items() if key != "decision_function"}
    by_predictor |= dict.fromkeys(["partial_fit", "forget"], "cannot train")
    for each, refused in ((model, REFUSED[name]), (predictor, by_predictor)):
        answers.append({})
        for method, arguments in list_calls(X, y, each, tmp_path / "second.fnb").items():
            if method in refused:
                with pytest.raises((AttributeError, ValueError), match=refused[method]):
                    getattr(each, method)(*arguments)
            else:
                answers[-1][method] = getattr(each, method)(*arguments)
    own, loaded = answers
    for method in own.keys() & loaded.keys() - {"relabel", "merge"}:
        np.testing.assert_equal(own[method], loaded[method], method)
    np.testing.assert_equal(own["decide"], own["predict"])
    assert "fault" in own["relabel"].classes_ and "fault" in loaded["relabel"].classes_
    assert "bug" in model.classes_ and type(loaded["relabel"]) is Predictor


def test_a_predictor_does_it_all_without_scikit_learn_or_scipy(tmp_path):
    TextClassifierCV(precision=0.8).fit(TEXTS, LABELS).save(tmp_path / "m.fnb")
    program = (
        "import sys, fastnb; p = fastnb.Predictor.load(sys.argv[1]); x = ['w1x']; p.decide(x); p.info(); "
        "p.decision_function(x); p.score(x, ['bug']); assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "m.fnb"], check=True)


def test_score_is_the_weighted_accuracy():
    model, weights = TextClassifier().fit(TEXTS, LABELS), np.arange(600)
    truth = np.where(CODES == 2, "unseen", LABELS)
    expected = accuracy_score(truth, model.predict(TEXTS), sample_weight=weights)
    assert model.score(TEXTS, truth, weights) == pytest.approx(expected)


@pytest.mark.parametrize("kind", WITH_PRECISION)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_decision_function_is_the_log_odds(kind, n_classes):
    X, y = DATA[kind.__name__]
    is_multi_label = kind is MultiLabelTextClassifier
    model = kind().fit(X, y if is_multi_label else CODES % n_classes)
    odds, probabilities = model.decision_function(X), model.predict_proba(X)
    if n_classes == 2 and not is_multi_label:
        probabilities = probabilities[:, 1]
        np.testing.assert_array_equal(odds > 0, model.predict(X))
    elif not is_multi_label:
        np.testing.assert_array_equal(odds.argmax(axis=1), model.predict(X))
    np.testing.assert_allclose(expit(odds), probabilities, atol=1e-9)


def test_decision_function_is_finite_and_breaks_ties_as_predict_does():
    for n_classes in range(1, 12):
        texts = [f"word{n}" for n in range(n_classes)]
        odds = TextClassifier().fit(texts, texts).decision_function(["word0 " * 5000, ""])
        assert np.isfinite(odds).all()
        assert odds[1] == 0 if n_classes == 2 else odds[1].argmax() == 0


def test_calibrating_a_matrix_classifier_gives_the_results_of_scikit_learn():
    own, theirs = (
        CalibratedClassifierCV(nb()).fit(COUNTS, CODES) for nb in (fastnb.MultinomialNB, ReferenceNB)
    )
    np.testing.assert_allclose(own.predict_proba(COUNTS), theirs.predict_proba(COUNTS), atol=1e-6)


@pytest.mark.filterwarnings("ignore:Trying to unpickle")
@pytest.mark.parametrize("name", ["TextClassifier", "TextClassifierCV"])
def test_a_released_pickle_gains_decision_function_only_at_a_fit(name):
    model = pickle.loads((Path(__file__).parents[1] / f"fixtures/0.2.0-{name}.pickle").read_bytes())
    with pytest.raises(AttributeError, match="CalibratedClassifierCV"):
        pickle.loads(pickle.dumps(model)).decision_function(TEXTS)
    assert model.fit(TEXTS, LABELS).decision_function(TEXTS).shape == (600, 3)


@pytest.mark.parametrize("kind", WITH_PRECISION)
@pytest.mark.parametrize("named", [None, "bug"])
def test_the_threshold_travels_with_the_model(kind, named, tmp_path):
    X, y = DATA[kind.__name__]
    model = kind(precision=0.9, precision_class=named).fit(X, y)
    decided = list(model.decide(X))
    assert model._current_card().threshold.precision == 0.9
    model.save(tmp_path / "m.fnb")
    loaded = fastnb.load(tmp_path / "m.fnb")
    assert (loaded.precision, loaded.precision_class) == (0.9, named)
    for other in (loaded, Predictor.load(tmp_path / "m.fnb"), pickle.loads(pickle.dumps(model))):
        assert list(other.decide(X)) == decided
    assert model.relabel({"bug": "fault"}).precision_class == (named and "fault")
    with pytest.warns(UserWarning, match="may not hold"):
        model.partial_fit(X, y)
    assert model._current_card().threshold.outdated_by
    with pytest.raises(NotFittedError, match="has changed since the fit"):
        model.set_params(precision=0.8).decide(X)
    assert list(model.set_params(precision=None).decide(X)) == list(model.predict(X))


def test_only_decide_leaves_unsure_documents_unlabelled():
    model = TextClassifierCV(precision=0.95).fit(TEXTS, LABELS)
    assert model.decide(["w1x w2x w3x", "w8x w15x w0x w24x"]).tolist() == ["bill", None]
    assert None not in model.predict(["w8x w15x w0x w24x"])
    tagger = MultiLabelTextClassifier(precision=0.97, precision_class="bug").fit(TEXTS, TAGS)
    n_decided, n_predicted = (sum("bug" in own for own in f(TEXTS)) for f in (tagger.decide, tagger.predict))
    assert 0 < n_decided < n_predicted


@pytest.mark.parametrize("kind", WITH_PRECISION)
def test_a_threshold_from_an_evaluation_sets_the_arguments(kind):
    X, y = DATA[kind.__name__]
    model = kind().fit(X, y)
    if isinstance(X, list):  # a model of text refuses its whole training set
        X, y = X[1:], y[1:]
    fastnb.evaluate(model, X, y, precision=0.9, classes="bug", save=True)
    assert (model.precision, model.precision_class) == (0.9, "bug")
    assert model._decision_threshold().classes == ("bug",)


@pytest.mark.parametrize("kind", WITH_PRECISION)
def test_forgetting_everything_undoes_the_fit(kind):
    X, y = DATA[kind.__name__]
    assert not kind().fit(X, y).forget(X, y).__sklearn_is_fitted__()


def test_forgetting_and_settings_outdate_the_threshold_but_threads_do_not():
    model = TextClassifier(precision=0.9).fit(TEXTS, LABELS)
    before = model.info()
    assert model.set_params(n_jobs=1).info() | {"settings": None} == before | {"settings": None}
    with pytest.warns(UserWarning, match="settings have changed"):
        model.set_params(smoothing="laplace:3").decide(TEXTS)
    with pytest.warns(UserWarning, match="learnt or forgotten"):
        clone(model).fit(TEXTS, LABELS).forget(TEXTS[:200], LABELS[:200])


@pytest.mark.parametrize("kind", WITH_PRECISION)
def test_a_bad_precision_leaves_the_classifier_unfitted(kind):
    for arguments, cause in [
        ({"precision": 95}, "below 1"),
        ({"precision_class": "bug"}, "Give that too"),
        ({"precision": 0.9, "precision_class": "bugs"}, "no class 'bugs'"),
        ({"precision": 0.99999}, "within reach"),
    ]:
        model = kind(**arguments)
        with pytest.raises(ValueError, match=cause):
            model.fit(*DATA[kind.__name__])
        assert not model.__sklearn_is_fitted__()


@pytest.mark.parametrize("model", [TextClassifierCV(), MixedNBCV(), MultiLabelTextClassifier()])
def test_best_score_is_that_of_the_card(model):
    model = clone(model).fit(*DATA[type(model).__name__])
    assert 0.5 < model.best_score_ == model._current_card().score.accuracy.value


@pytest.mark.parametrize("name", ["TextClassifier", "MixedNB", "MultinomialNB", "CategoricalNB"])
def test_a_smoother_may_be_named(name, tmp_path):
    kind, (X, y) = getattr(fastnb, name), DATA[name]
    kind(smoothing="m-estimate:5").fit(X, y).save(tmp_path / "m.fnb")
    expected = kind(smoothing=MEstimate(5)).fit(X, y).predict_proba(X)
    np.testing.assert_array_equal(fastnb.load(tmp_path / "m.fnb").predict_proba(X), expected)
    assert kind(smoothing="m-estimate").set_params(smoothing__m=5).smoothing == MEstimate(5)
    with pytest.raises(ValueError, match="must be one of laplace"):
        kind(smoothing="lidstone").fit(X, y)


def test_the_paths_of_scikit_learn_give_the_same_classes():
    from fastnb.feature_extraction.text import TfidfVectorizer
    from fastnb.naive_bayes import MultinomialNB

    assert (MultinomialNB, TfidfVectorizer) == (fastnb.MultinomialNB, fastnb.TfidfVectorizer)
