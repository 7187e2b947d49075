"""Inputs on which a model is easily, and silently, wrong."""

import json
import threading
import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastnb
from fastnb import CategoricalNB, ComplementNB, CountVectorizer, MixedNB, MultinomialNB, TextClassifier
from fastnb._base.immutable import cached
from fastnb._jobs import merge
from fastnb._models.text import counting
from fastnb._text.terms import Terms
from fastnb.cli._app import run
from fastnb.io import _label_checks
from fastnb.smoothing import Laplace
from tests.support import make_counts, make_texts

TEXTS, LABELS = make_texts(400, n_classes=4)


def test_one_object_never_waits_for_the_cached_value_of_another():
    class Slow:
        def __init__(self, work):
            self.work = work

        @cached
        def value(self):
            return self.work()

    started, finish = threading.Event(), threading.Event()
    thread = threading.Thread(target=lambda: Slow(lambda: (started.set(), finish.wait(10))).value)
    thread.start()
    started.wait()
    assert Slow(thread.is_alive).value
    finish.set()
    thread.join()


@pytest.mark.parametrize("random_state", [None, np.random.RandomState(0), 3])
def test_only_a_changed_setting_rebuilds_the_model(random_state):
    classifier = TextClassifier(rule="gibbs", random_state=random_state).fit(TEXTS, LABELS)
    model = classifier._fitted_model()
    if isinstance(random_state, np.random.RandomState):
        random_state.rand()
    classifier.note = "any attribute"
    assert classifier.set_params(n_jobs=1)._fitted_model() is model
    assert classifier.set_params(**classifier.get_params())._fitted_model() is model
    assert classifier.set_params(min_df=2)._fitted_model().estimation == model.estimation
    assert (
        classifier.set_params(random_state=np.random.RandomState(1))._fitted_model().estimation
        != model.estimation
    )


def test_a_calibration_seeded_by_a_generator_survives_saving_and_set_params(tmp_path):
    classifier = TextClassifier(calibrate=True, random_state=np.random.RandomState(0)).fit(TEXTS, LABELS)
    classifier.save(tmp_path / "m.fnb")
    loaded = fastnb.load(tmp_path / "m.fnb").set_params(n_jobs=1)
    assert loaded._fitted_model().temperature == classifier._fitted_model().temperature is not None


def test_a_calibration_follows_a_model_that_grows_by_typical_batches():
    classifier = TextClassifier(calibrate=True)
    sizes = [
        classifier.partial_fit(TEXTS[at : at + 100], LABELS[at : at + 100])._model.temperature.n_documents
        for at in range(0, 400, 100)
    ]
    assert sizes == [100, 200, 200, 400]


def test_documents_of_one_class_do_not_replace_a_calibration():
    classifier = TextClassifier(calibrate=True).fit(TEXTS[:200], LABELS[:200])
    temperature, rows = classifier._model.temperature, np.flatnonzero(LABELS == 0)
    for _ in range(2):
        classifier.partial_fit([TEXTS[row] for row in rows], LABELS[rows])
    assert classifier._model.temperature == temperature


@pytest.mark.parametrize("weighting", ["count", "binary", "tfidf"])
def test_coef_gives_the_scores_with_entropy_weights(weighting):
    classifier = TextClassifier(entropy_power=1, weighting=weighting).fit(TEXTS, LABELS)
    X = CountVectorizer(vocabulary=classifier.vocabulary_).fit_transform(TEXTS).toarray()
    if weighting == "tfidf":
        idf = np.log((1 + len(X)) / (1 + (X > 0).sum(axis=0))) + 1
        X = np.log1p(X) / np.linalg.norm(np.log1p(X), axis=1, keepdims=True) * idf
    scores = (X > 0 if weighting == "binary" else X) @ classifier.coef_.T + classifier.intercept_
    joint = classifier.predict_joint_log_proba(TEXTS)
    assert_allclose(scores, joint - joint.mean(axis=1, keepdims=True), atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*impossible")
@pytest.mark.parametrize("query", ["red", "blue", "red blue", "red green", ""])
def test_explain_agrees_with_predict_where_a_class_is_impossible(query):
    classifier = TextClassifier(model="bernoulli", smoothing=Laplace(0))
    classifier.fit(["red blue", "red blue", "red blue", "red", "green"], list("aaabb"))
    explanation = classifier.explain(query)
    assert explanation.label == classifier.predict([query])[0]
    assert not np.isnan(explanation.score)


@pytest.mark.parametrize("small", [0.3, 0.1, 1e-3])
@pytest.mark.parametrize("through_a_file", [False, True])
def test_forgetting_a_vast_weight_leaves_no_trace(small, through_a_file, tmp_path):
    classifier = TextClassifier().fit(["red blue"] * 3, list("aab"), [1e6, small, 1])
    classifier.forget(["red blue"], ["a"], [1e6])
    if through_a_file:
        classifier.save(tmp_path / "m.fnb")
        classifier = fastnb.load(tmp_path / "m.fnb")
    classifier.partial_fit(["green"], ["c"]).forget(["red blue"], ["a"], [small])
    assert classifier.classes_.tolist() == ["b", "c"]


@pytest.mark.parametrize("weighted", [False, True])
def test_large_tfidf_sums_are_the_same_on_any_threads(weighted, monkeypatch):
    monkeypatch.setattr(counting, "CHUNK_BYTES", 500)
    monkeypatch.setattr(counting, "EXACT_TFIDF_WEIGHT", 2**21 if weighted else 150)
    weights = np.random.default_rng(0).integers(1, 10**6, 400) if weighted else None
    one, two = (TextClassifier(weighting="tfidf", n_jobs=n).fit(TEXTS, LABELS, weights) for n in (1, 2))
    assert_array_equal(one.feature_count_, two.feature_count_)
    monkeypatch.undo()
    assert_allclose(
        one.feature_count_, TextClassifier(weighting="tfidf").fit(TEXTS, LABELS, weights).feature_count_
    )


@pytest.mark.parametrize(
    "classifier",
    [
        ComplementNB(),
        *(kind(fit_prior=False) for kind in (MultinomialNB, CategoricalNB, MixedNB, TextClassifier)),
    ],
    ids=repr,
)
def test_a_class_with_no_rows_is_named_if_it_may_be_predicted(classifier):
    X = TEXTS[:4] if isinstance(classifier, TextClassifier) else make_counts(4)[0]
    with pytest.warns(UserWarning, match=r"\['empty'\] have no training rows"):
        classifier.partial_fit(X, list("abab"), classes=["a", "b", "empty"]).predict(X)


def test_a_class_with_no_rows_and_a_learnt_prior_needs_no_warning():
    X = make_counts(4)[0]
    with warnings.catch_warnings(action="error"):
        assert "c" not in MultinomialNB().partial_fit(X, list("abab"), classes=list("abc")).predict(X)


def test_the_top_features_of_one_class_are_worked_out_alone():
    model = TextClassifier().fit(TEXTS, LABELS)._model
    assert model.top_features(3, True, 2) == {2: model.top_features(3, True)[2]}


def test_files_are_merged_by_halves(tmp_path, monkeypatch):
    paths = [tmp_path / f"{n}.fnb" for n in range(16)]
    for text, path in zip(TEXTS, paths, strict=False):
        TextClassifier().fit([text], ["a"]).save(path)
    copied, merge_saved = [], merge.merge_saved

    def counting_merge(left, right):
        copied.append(left.model.n_documents + right.model.n_documents)
        return merge_saved(left, right)

    monkeypatch.setattr(merge, "merge_saved", counting_merge)
    assert merge.merge_files(paths).saved.model.n_documents == 16
    assert sum(copied) == 16 * 4


def test_a_merge_follows_the_first_files_settings_and_names_the_file_at_fault(tmp_path):
    paths = [tmp_path / f"{n}.fnb" for n in range(4)]
    for number, path in enumerate(paths):
        prior = [0.5, 0.5] if number == 2 else None
        TextClassifier(class_prior=prior).fit(["red", "blue"], ["a", "bbbc"[number]]).save(path)
    assert merge.merge_files(paths).saved.model.classes.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match=r"2\.fnb with .*3\.fnb"):
        merge.merge_files([paths[2], *paths[:2], paths[3]])


def test_info_gives_the_class_counts_of_a_mixed_model(tmp_path, capsys):
    MixedNB().fit({"size": [1, 2, 3]}, list("aab")).save(tmp_path / "m.fnb")
    assert run(["info", str(tmp_path / "m.fnb"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["class_counts"] == [2, 1]


@pytest.mark.parametrize("terms", [["red", "blue"], ["red", "red"]])
def test_a_file_whose_terms_are_out_of_order_is_refused(terms, tmp_path):
    classifier = TextClassifier().fit(["blue", "red"], ["a", "b"])
    model = classifier._model
    classifier._model = replace(model, addends=(replace(model.statistics, terms=Terms.of(terms)),))
    classifier.save(tmp_path / "m.fnb")
    with pytest.raises(ValueError, match="order of terms"):
        fastnb.load(tmp_path / "m.fnb")


def test_an_update_past_the_limit_on_classes_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(_label_checks, "MAX_CLASSES", 3)
    monkeypatch.chdir(tmp_path)
    TextClassifier().fit(["red", "blue"], ["a", "b"]).save("m.fnb")
    (tmp_path / "more.csv").write_text("text,label\nred,c\nblue,d\n")
    assert run(["train", "more.csv", "--update", "m.fnb", "-o", "m.fnb"]) == 1
    assert "more classes than the limit" in capsys.readouterr().err
    assert fastnb.load("m.fnb").classes_.tolist() == ["a", "b"]
