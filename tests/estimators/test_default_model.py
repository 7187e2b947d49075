"""The default model of text, through `TextClassifierCV` and `TextClassifier`."""

import copy
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import f1_score

from fastnb import MixedNB, Predictor, TextClassifier, TextClassifierCV, load
from fastnb._base.labels import encode_labels
from fastnb._learning.nbsvm.tuning import try_settings
from fastnb._learning.sample import Sample
from fastnb._learning.training import Plan
from fastnb.smoothing import Laplace


def corpus(seed, n_documents):
    random = np.random.default_rng(seed)
    labels = random.choice(3, n_documents, p=[0.5, 0.3, 0.2])
    is_telling = random.random((n_documents, 6)) < 0.5
    own = random.integers(10, size=is_telling.shape) + 10 * labels[:, None]
    words = np.where(is_telling, own, random.integers(30, size=is_telling.shape))
    return [" ".join(f"w{word}" for word in row) for row in words], np.array(list("abc"))[labels]


(TEXTS, LABELS), (QUERIES, ANSWERS) = corpus(0, 200), corpus(1, 200)
FITTED = TextClassifierCV().fit(TEXTS, LABELS)
EXPECTED = FITTED.predict_proba(QUERIES)


@pytest.fixture
def model():
    return copy.deepcopy(FITTED)


@pytest.fixture
def classifier(model):
    return model.best_estimator_


def test_there_is_no_search_and_the_score_is_held_out():
    assert FITTED.cv_results_["params"] == [{}]
    assert FITTED.best_score_ == pytest.approx(FITTED.score(QUERIES, ANSWERS), abs=0.07)
    assert FITTED.best_score_ < FITTED.score(TEXTS, LABELS)
    assert np.isnan(TextClassifierCV().fit(["one", "class"], [0, 0]).best_score_)


@pytest.mark.parametrize(
    "fixed",
    [
        {},
        {"stop_words": ["w1"], "symbols": True},
        {"tokenizer": str.split, "stemmer": str.upper},
        {"ngram_range": (1, 2)},
        {"analyzer": "char_wb", "ngram_range": (2, 3)},
        {"min_df": 3, "max_memory": "20MB"},
        {"class_prior": [0.2, 0.3, 0.5], "blend": 1.0},
    ],
)
def test_the_best_parameters_make_the_same_model(fixed):
    weights = 1 + np.arange(200) % 3
    model = TextClassifierCV(fixed=fixed, random_state=3).fit(TEXTS, LABELS, weights)
    assert fixed.items() <= model.best_params_.items() and model.best_params_["refine"]
    again = TextClassifier(**model.best_params_).fit(TEXTS, LABELS, weights)
    assert_array_equal(again.predict_proba(QUERIES), model.predict_proba(QUERIES))
    assert model.score(QUERIES, ANSWERS) > 0.7


def test_a_textbook_setting_means_plain_naive_bayes():
    fixed = {"weighting": "binary"}
    chosen, plain = (TextClassifierCV(fixed=fixed, refine=flag).fit(TEXTS, LABELS) for flag in (True, False))
    assert chosen.best_params_ == plain.best_params_ and not chosen.best_estimator_.refine


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"scoring": "auc"}, "scoring must be"), ({"fixed": {"n_jobs": 1}}, "n_jobs"), ({"fixed": 3}, "dict")],
)
def test_a_failed_fit_changes_nothing(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        model.set_params(**arguments).fit(QUERIES, ANSWERS)
    assert_array_equal(model.predict_proba(QUERIES), EXPECTED)


@pytest.mark.parametrize("scoring", ["accuracy", "f1_macro"])
def test_each_candidate_scores_as_a_model_with_its_settings_does(scoring):
    texts, labels = [*QUERIES, ""], [*ANSWERS, "a"]
    held = Sample(texts, encode_labels(labels), np.ones(201))
    trials = try_settings([(FITTED._fitted_model(), held)], Plan(scoring=scoring))
    assert len(trials) == 20 and trials[0].settings == {"blend": 0.5, "size_penalty": 0.15}
    for trial in trials[::6]:
        predicted = TextClassifier(**FITTED.best_params_, **trial.settings).fit(TEXTS, LABELS).predict(texts)
        average = "micro" if scoring == "accuracy" else "macro"
        assert trial.score == pytest.approx(f1_score(labels, predicted, average=average))


def test_the_default_wins_a_tie_and_a_fixed_setting_holds():
    texts, labels = [f"{word} {n}" for n in range(20) for word in ("good", "dull")], [1, 0] * 20
    tuned = TextClassifierCV(scoring="accuracy").fit(texts, labels)
    assert (tuned.best_params_["blend"], tuned.best_params_["size_penalty"]) == (0.5, 0.15)
    tuned = TextClassifierCV(scoring="neg_log_loss", fixed={"blend": 0.7}).fit(TEXTS, LABELS)
    assert [candidate["blend"] for candidate in tuned.cv_results_["params"]] == [0.7] * 4


@pytest.mark.parametrize("refine", [True, False])
def test_learning_in_batches_from_nothing(refine):
    model = TextClassifierCV(refine=refine).partial_fit(TEXTS[:50], LABELS[:50], classes=list("abc"))
    model.partial_fit(TEXTS[50:], LABELS[50:])
    assert_array_equal(model.class_count_, FITTED.class_count_)
    assert model.score(QUERIES, ANSWERS) > FITTED.score(QUERIES, ANSWERS) - 0.07


def test_a_declared_class_is_not_predicted_until_it_has_documents():
    model = TextClassifierCV().partial_fit(TEXTS, LABELS, classes=list("abcd"))
    assert not model.predict_proba([*QUERIES, ""])[:, 3].any() and model.top_features()["d"] == []
    assert model.partial_fit(["brand new"], ["d"]).predict(["brand new"]).tolist() == ["d"]


def test_a_new_class_comes_and_goes_and_a_copy_is_left_alone(model):
    changed = copy.copy(model).partial_fit(["brand new"], ["d"])
    assert changed.predict(["brand new"]).tolist() == ["d"]
    assert_array_equal(model.predict_proba(QUERIES), EXPECTED)
    assert changed.forget(["brand new"], ["d"]).vocabulary_ == model.vocabulary_
    assert_allclose(changed.predict_proba(QUERIES), EXPECTED, atol=0.02)


def test_forgetting_everything_undoes_the_fit(model):
    assert vars(model.forget(TEXTS, LABELS)) == vars(clone(model))
    with pytest.raises(NotFittedError):
        model.forget(TEXTS, LABELS)


def test_failed_updates_change_nothing(model):
    for change, cause in [
        (lambda: model.forget(["never learnt"], ["a"]), "not learnt"),
        (lambda: model.partial_fit(TEXTS[:2], ["a", "d"], classes=list("abc")), "'d'"),
        (lambda: model.partial_fit(TEXTS[:2], ["a"]), "more documents"),
        (lambda: model.partial_fit(TEXTS[:1], ["a"], sample_weight=[-1]), "egative"),
    ]:
        with pytest.raises(ValueError, match=cause):
            change()
    assert_array_equal(model.predict_proba(QUERIES), EXPECTED)


def test_a_fixed_prior_keeps_the_classes(classifier):
    classifier.partial_fit(["brand new"], ["d"]).set_params(class_prior=[0.25] * 4)
    for change in (
        lambda: classifier.partial_fit(["another"], ["e"]),
        lambda: classifier.forget(["brand new"], ["d"]),
        lambda: TextClassifierCV(fixed={"class_prior": [0.5, 0.5]}).partial_fit(TEXTS, LABELS),
    ):
        with pytest.raises(ValueError, match="Number of priors"):
            change()
    assert classifier.classes_.tolist() == list("abcd")


def test_updates_from_several_threads_all_count(model):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: model.partial_fit([text], ["a"]).predict([text]), QUERIES[:40]))
    assert model.class_count_.sum() == 240


def test_a_prior_applies_at_once_by_bayes_rule(classifier):
    prior = np.array([0.1, 0.1, 0.8])
    expected = np.exp(classifier.predict_joint_log_proba(QUERIES) - classifier.class_log_prior_) * prior
    classifier.set_params(class_prior=prior)
    assert_allclose(classifier.predict_proba(QUERIES), expected / expected.sum(axis=1, keepdims=True), 1e-5)
    assert_allclose(classifier.class_log_prior_, np.log(prior))


def test_pruning_applies_at_once_and_can_be_undone(classifier):
    counts = Counter(term for text in TEXTS for term in set(classifier.analyze(text)))
    kept = sorted(term for term, count in counts.items() if count >= 4)
    assert classifier.set_params(min_df=4).get_feature_names_out().tolist() == kept
    assert {term for term, _ in classifier.explain(TEXTS[0]).contributions} <= set(kept)
    assert_array_equal(classifier.set_params(min_df=1).predict_proba(QUERIES), EXPECTED)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("smoothing", Laplace(), "`smoothing` is a setting of plain Naive Bayes"),
        ("weighting", "tfidf", "`weighting` is a setting of plain Naive Bayes"),
        ("lowercase", False, "different settings"),
        ("blend", 1.0, "another `blend`"),
        ("min_df", 1000, "pruning leaves no terms"),
    ],
)
def test_a_setting_that_needs_another_fit_is_refused(classifier, name, value, cause):
    before = classifier.get_params()[name]
    with pytest.raises(NotFittedError, match=cause):
        classifier.set_params(**{name: value}).predict(QUERIES)
    assert_array_equal(classifier.set_params(**{name: before}).predict_proba(QUERIES), EXPECTED)


def test_dropping_the_svm_leaves_counts_that_add_exactly(model, tmp_path):
    halves = [TextClassifierCV().fit(TEXTS[n::2], LABELS[n::2]).set_params(refine=False) for n in (0, 1)]
    merged = halves[0].merge(halves[1])
    model.set_params(refine=False).save(tmp_path / "model.fnb")
    assert_allclose(merged.predict_proba(QUERIES), model.predict_proba(QUERIES), atol=1e-4)
    with pytest.raises(NotFittedError, match="needs the documents"):
        load(tmp_path / "model.fnb").set_params(refine=True).predict(QUERIES)


def test_the_arguments_follow_a_merge_that_drops_the_svm():
    is_first, texts = LABELS == "a", np.array(TEXTS)
    left, right = (TextClassifierCV().fit(texts[rows], LABELS[rows]) for rows in (is_first, ~is_first))
    merged = left.merge(right).set_params(n_jobs=1)
    assert not merged.refine and merged.score(QUERIES, ANSWERS) > 0.7
    assert FITTED.merge(FITTED).refine


def test_it_does_not_merge_with_plain_naive_bayes(classifier):
    plain = TextClassifier(analyzer="mixed", min_length=1).fit(TEXTS, LABELS)
    for left, right in ((plain, classifier), (classifier, plain)):
        with pytest.raises(ValueError, match="plain Naive Bayes with the default model"):
            left.merge(right)


def test_every_copy_answers_alike(tmp_path):
    FITTED.save(path := tmp_path / "model.fnb")
    for same in (load(path).set_params(n_jobs=1), Predictor.load(path), pickle.loads(pickle.dumps(FITTED))):
        assert_array_equal(same.predict_proba(QUERIES), EXPECTED)
        assert same.explain(QUERIES[0]) == FITTED.explain(QUERIES[0])
    assert load(path).top_features(50) == FITTED.top_features(50)


def test_an_explanation_adds_up_to_the_gap_between_scores():
    for text in [*QUERIES[:10], "", "zzzzzz"]:
        why, (*_, second, first) = FITTED.explain(text), np.sort(FITTED.predict_joint_log_proba([text])[0])
        assert why.prior + sum(odds for _, odds in why.contributions) == pytest.approx(why.score)
        assert why.score == pytest.approx(first - second, abs=1e-4)


@pytest.mark.parametrize("against", [False, True])
def test_top_features_are_the_log_odds_of_documents_of_one_term(against):
    model = TextClassifierCV(fixed={"analyzer": "word"}).fit(TEXTS, LABELS == "a")
    odds = {term: model.explain(term, True).contributions[0][1] for term in model.vocabulary_}
    expected = sorted(odds, key=odds.get, reverse=not against)[:5]
    found = model.top_features(5, against=against)[True]
    assert found == [(term, pytest.approx(odds[term], abs=1e-4)) for term in expected]


def test_known_share_counts_every_kind_of_term():
    terms = FITTED.analyze(text := "w1 unheard w2")
    share = np.mean([term in FITTED.vocabulary_ for term in terms])
    assert 0 < share < 1 and FITTED.known_share([text, ""]).tolist() == pytest.approx([share, 0])


@pytest.mark.parametrize("name", ["coef_", "intercept_", "feature_count_", "feature_log_prob_"])
def test_textbook_attributes_are_absent_with_a_reason(name):
    assert not hasattr(FITTED, name)
    with pytest.raises(AttributeError, match=r"default model.*refine"):
        getattr(FITTED, name)


def test_plain_naive_bayes_counts_mixed_terms():
    plain = TextClassifier(analyzer="mixed").fit(TEXTS[1:], LABELS[1:]).partial_fit(TEXTS[:1], LABELS[:1])
    counts = dict(zip(plain.get_feature_names_out(), plain.feature_count_.sum(axis=0), strict=True))
    assert counts == Counter(term for text in TEXTS for term in plain.analyze(text))
    tuned = TextClassifierCV(refine=False, fixed={"analyzer": "mixed"}).fit(TEXTS, LABELS)
    table = MixedNB(columns={"note": clone(plain)}).fit({"note": TEXTS}, LABELS)
    assert min(tuned.score(QUERIES, ANSWERS), table.score({"note": QUERIES}, ANSWERS)) > 0.7
