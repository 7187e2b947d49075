"""Learning from unlabelled documents, and backing off where it hurts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastnb
from fastnb import TextClassifier, TextClassifierCV
from fastnb._learning import mixture, unlabelled
from fastnb._learning.sample import Limits
from fastnb._text.analysis import Analysis
from fastnb._text.documents import document_batches
from fastnb.smoothing import GoodTuring, KneserNey

pytestmark = pytest.mark.filterwarnings("error")


def topics(n, seed, n_classes=3):
    """Each class has 150 words of its own, so a few documents show few of them."""
    random = np.random.default_rng(seed)
    labels = np.arange(n) % n_classes
    texts = [
        " ".join(
            [f"t{c}w{w}" for w in random.integers(150, size=8)]
            + [f"any{w}" for w in random.integers(40, size=3)]
        )
        for c in labels
    ]
    return texts, labels


FEW, MANY, TEST = topics(24, 0), topics(600, 1)[0], topics(300, 2)


def answers(model):
    return model.predict_proba(TEST[0])


def test_the_rounds_follow_their_formulas():
    texts, labels = topics(90, 3)
    counts = fastnb.CountVectorizer(min_df=2).fit_transform(texts).toarray()
    rows = np.log1p(counts)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    rows *= np.log(91 / (1 + (counts > 0).sum(axis=0))) + 1
    rows /= np.sqrt((rows**2).sum() / 90)
    is_labelled = np.arange(90) < 9
    start = np.where(is_labelled[:, None], 2 * np.eye(3)[labels], 1 / 3)
    expected, log_prior = start.copy(), np.random.default_rng(0).normal(size=(30, 3))
    for _ in range(mixture.ROUNDS):
        mass = rows.T @ expected
        p = (1 - mixture.BACKGROUND_SHARE) * mass / mass.sum(axis=0) + mixture.BACKGROUND_SHARE * rows.sum(
            axis=0
        )[:, None] / rows.sum()
        scores = mixture.INVERSE_TEMPERATURE * rows @ np.log(p) + np.log(expected.sum(axis=0))
        scores[9:39] += log_prior
        expected[9:] = (np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True))[9:]
    guess, best, own = mixture.Mixture(Analysis(), texts, 3, 2).fit(start, 9, log_prior, lambda: None)
    assert_allclose(np.diff(own), np.diff(scores[:9]), atol=1e-4)
    assert_allclose(start, expected, atol=1e-5)
    assert_array_equal(best, scores.argmax(axis=1))
    assert_array_equal(guess(*document_batches(texts))[39:], best[39:])


@pytest.mark.parametrize(
    "model",
    [
        TextClassifier(),
        TextClassifierCV(fixed={"analyzer": "word"}),
        TextClassifierCV(fixed={"analyzer": "word"}, refine=False),
        TextClassifier(refine=True, tokenizer=str.split, class_prior=[0.3, 0.3, 0.4], max_memory="64MB"),
        TextClassifier(model="complement", weighting="tfidf"),
        TextClassifier(model="bernoulli"),
        TextClassifier(rule="bayes"),
        TextClassifier(smoothing=KneserNey()),
        TextClassifier(tokenizer=str.split, class_prior=[0.3, 0.3, 0.4]),
        TextClassifier(max_memory="64MB"),
    ],
    ids=repr,
)
def test_they_help_a_few_labels(model):
    assert model.fit(*FEW, unlabelled=MANY).score(*TEST) > 0.97
    assert model.fit(*FEW).score(*TEST) < 0.95


def test_they_help_a_smoother_that_needs_whole_counts():
    model, few = TextClassifier(smoothing=GoodTuring()), topics(36, 0)
    assert model.fit(*few, unlabelled=MANY).score(*TEST) > 0.97
    assert model.fit(*few).score(*TEST) < 0.95


@pytest.mark.parametrize("refine", [False, True])
def test_threads_and_containers_change_nothing(monkeypatch, refine):
    monkeypatch.setattr(mixture, "CHUNK_WORK", 500)
    expected = answers(TextClassifier(n_jobs=1, calibrate=True, refine=refine).fit(*FEW, unlabelled=MANY))
    for texts in (iter(MANY), pd.Series(MANY), np.array(MANY)):
        assert_array_equal(
            answers(TextClassifier(n_jobs=3, calibrate=True, refine=refine).fit(*FEW, unlabelled=texts)),
            expected,
        )


@pytest.mark.parametrize("refine", [False, True])
def test_documents_outside_the_sample_are_counted(monkeypatch, refine):
    monkeypatch.setattr(unlabelled, "TUNING_LIMITS", Limits(200, 10**6))
    model = TextClassifier(refine=refine).fit(*FEW, unlabelled=iter([*MANY, "", None]))
    assert model.class_count_.sum() == 24 + 600 / 8
    assert model.score(*TEST) > 0.97


@pytest.mark.parametrize("refine", [False, True])
def test_it_backs_off_where_the_labels_are_not_the_clusters(refine):
    texts, _ = topics(3000, 4, n_classes=2)
    random = np.random.default_rng(5)
    labels = random.integers(2, size=3000)
    texts = [f"{text} mark{label}x{random.integers(30)}" for text, label in zip(texts, labels, strict=True)]
    with pytest.warns(UserWarning, match="not used: of 1,000 held-out labelled documents"):
        model = TextClassifier(refine=refine).fit(texts[:1000], labels[:1000], unlabelled=texts[1000:])
    alone = TextClassifier(refine=refine).fit(texts[:1000], labels[:1000])
    assert_array_equal(model.class_count_, alone.class_count_)
    assert_array_equal(model.predict_proba(texts), alone.predict_proba(texts))


@pytest.mark.parametrize("texts", [[], [""], ["autre chose"]])
@pytest.mark.parametrize("kind", [TextClassifier, TextClassifierCV])
def test_unrelated_documents_are_left_out(texts, kind):
    with pytest.warns(UserWarning, match="no term in common" if texts else "there are none"):
        model = kind().fit(*FEW, unlabelled=texts)
    assert_array_equal(answers(model), answers(kind().fit(*FEW)))


@pytest.mark.parametrize("refine", [False, True])
def test_one_label_a_class_is_enough(refine):
    texts = [" ".join(FEW[0][c::3]) for c in range(3)]
    assert TextClassifier(refine=refine).fit(texts, [0, 1, 2], unlabelled=MANY).score(*TEST) > 0.97


@pytest.mark.parametrize("refine", [False, True])
def test_one_class(refine):
    assert TextClassifier(calibrate=True, refine=refine).fit(FEW[0], ["a"] * 24, unlabelled=MANY).predict(
        ["x"]
    ) == ["a"]


def test_bad_documents_leave_the_model_as_it_was():
    model = TextClassifier().fit(*FEW)
    before = answers(model)
    with pytest.raises(ValueError, match="one string"):
        model.fit(*TEST, unlabelled="text")
    with pytest.raises(TypeError, match="Document 1 is 5"):
        model.fit(*TEST, unlabelled=iter(["a", 5]))
    assert_array_equal(answers(model), before)


def test_the_guesses_stay_as_counts(tmp_path):
    model = TextClassifier().fit(*FEW, unlabelled=MANY)
    before = model.feature_count_.copy()
    model.save(tmp_path / "m.fnb")
    assert_array_equal(answers(fastnb.load(tmp_path / "m.fnb")), answers(model))
    assert_array_equal(model.merge(model).feature_count_, 2 * before)
    assert model.forget(*FEW).class_count_.sum() == 600 / 8
    assert_array_equal(model.partial_fit(*FEW).feature_count_, before)


def test_a_correction_keeps_what_the_guesses_taught():
    alone = TextClassifier(refine=True, weighting="tfidf").fit(*FEW)
    taught = TextClassifier(refine=True, weighting="tfidf").fit(*FEW, unlabelled=MANY)
    assert alone.score(*TEST) < 0.95 < taught.score(*TEST)


def test_the_default_model_is_scored_on_true_labels_alone():
    labels = FEW[1].copy()
    labels[:3] = labels[1:4]
    model = TextClassifierCV().fit(FEW[0], labels, unlabelled=MANY)
    assert model.cv_results_["n_scored"].tolist() == [24]
    assert 0.7 < model.best_score_ <= 21 / 24 < model.score(*TEST)


def test_the_default_model_ignores_the_unit_of_weights_and_classes_of_no_weight():
    expected = TextClassifier(refine=True).fit(*FEW, unlabelled=MANY)
    texts, labels, weights = ["t0w1", *FEW[0]], [-1, *FEW[1]], [0] + [0.001] * 24
    model = TextClassifier(refine=True).fit(texts, labels, weights, unlabelled=MANY)
    assert_array_equal(model.predict(TEST[0]), expected.predict(TEST[0]))
    assert_allclose(model.class_count_[1:], 0.001 * expected.class_count_)
