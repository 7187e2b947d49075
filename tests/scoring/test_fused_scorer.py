"""A table of terms and 16-bit weights must name the class that float64 scores put first."""

import numpy as np
import pytest

from fastnb import TextClassifier
from fastnb._models.text import fused

WORDS = np.array([f"{'w' * (number % 18)}{number}{'é' * (number % 7 == 0)}" for number in range(10, 310)])


def uses_table(model):
    return "scorer" in getattr(model._fitted_model().decider._fused, "__dict__", ())


def force_table(monkeypatch, n_slots):
    monkeypatch.setattr(fused, "count_slots", lambda *_: n_slots)
    monkeypatch.setattr(fused, "CHARACTERS_PER_TERM", 0)
    monkeypatch.setattr(fused, "MAX_LONG_SHARE", 1)


def random_texts(rng, lengths):
    words = np.concatenate([WORDS, np.char.add(WORDS[:30], "x")])
    return [" ".join(rng.choice(words, length)) for length in lengths]


@pytest.mark.parametrize("n_classes", [1, 2, 8, 9, 20, 24])
@pytest.mark.parametrize("n_slots", [1, 100, 5000])
@pytest.mark.parametrize("spread", [1e-5, 1])
def test_near_ties_go_as_the_float64_scores_say(n_classes, n_slots, spread, monkeypatch):
    force_table(monkeypatch, n_slots)
    rng = np.random.default_rng(n_classes)
    # A small spread makes most margins a few 16-bit steps or less. A large one leaves many pairs unseen.
    weights = np.maximum(1 + rng.normal(0, spread, (n_classes, len(WORDS))), 0) * rng.integers(
        1, 99, len(WORDS)
    )
    model = TextClassifier(fit_prior=False).fit(
        np.tile(WORDS, n_classes), np.arange(n_classes).repeat(len(WORDS)), sample_weight=weights.ravel()
    )
    texts = random_texts(rng, [0, 127, 128, 129, 511, 512, 513, 1024, 3000, *rng.integers(1, 40, 100)])
    np.testing.assert_array_equal(model.predict(texts), model.predict_joint_log_proba(texts).argmax(axis=1))
    assert uses_table(model)


@pytest.mark.parametrize("n_classes", [5, 12, 20])
def test_the_table_is_built_once_enough_text_has_come(n_classes):
    rng = np.random.default_rng(n_classes)
    words = [f"w{number}" for number in range(200)]
    counts = rng.poisson(0.2, (400, len(words)))
    texts, labels = [" ".join(np.repeat(words, row)) for row in counts], np.arange(400) % n_classes
    model = TextClassifier(fit_prior=False).fit(texts, labels)
    smoothed = np.eye(n_classes)[labels].T @ counts + 1
    expected = (counts @ np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).T).argmax(axis=1)
    for start in range(0, 400, 10):
        assert model.predict(texts[start : start + 10]).tolist() == expected[start : start + 10].tolist()
        assert start > 0 or not uses_table(model)
    assert uses_table(model)
    assert model.explain(texts[0]).label == expected[0]


def test_terms_that_differ_only_in_trailing_zeros_stay_apart(monkeypatch):
    force_table(monkeypatch, 1)
    terms = ["a", "a\0", "\0" * 15, "b" * 15, "b" * 16, "b" * 17]
    model = TextClassifier(tokenizer=str.split).fit(terms, range(6))
    assert model.predict(terms).tolist() == list(range(6))
    assert uses_table(model)


@pytest.mark.parametrize(
    "options",
    [
        {"ngram_range": (1, 2)},
        {"weighting": "tfidf"},
        {"model": "bernoulli"},
        {"rule": "bayes"},
        {"rule": "ml"},
    ],
)
def test_other_models_keep_their_scorers(options, monkeypatch):
    force_table(monkeypatch, 100)
    model = TextClassifier(**options).fit(random_texts(np.random.default_rng(0), [9] * 20), range(20))
    model.predict(WORDS)
    assert not uses_table(model)


def test_invalid_text_is_refused(monkeypatch):
    force_table(monkeypatch, 100)
    model = TextClassifier().fit(WORDS[:20], range(20))
    with pytest.raises(ValueError, match="Document 1 is not valid UTF-8"):
        model.predict([b"fine", b"\xff"])
