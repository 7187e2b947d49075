"""The default model's updates, forgetting, merging and calibration."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from fastnb._base.labels import encode_labels
from fastnb._learning import reservoir
from fastnb._learning.nbsvm import fitting
from fastnb._learning.nbsvm.updating import forget_texts, learn_texts
from fastnb._learning.pipeline import train
from fastnb._learning.sources import texts_source
from fastnb._learning.training import Plan
from fastnb._models.nbsvm.merging import remove_svm
from fastnb._models.nbsvm.model import NbsvmModel
from fastnb._scoring.temperature import Temperature


def make_corpus(size, seed=0, classes="abcd"):
    """Return texts in which a quarter of the words are of the class's own, though now and then another's."""
    random = np.random.default_rng(seed)
    labels = random.choice(list(classes), size).tolist()

    def make_word(label):
        draw = random.random()
        prefix = label if draw < 0.25 else "abcd"[random.integers(4)] if draw < 0.4 else "w"
        return f"{prefix}{int(60 * random.random() ** 2)}"

    return [" ".join(make_word(label) for _ in range(12)) for label in labels], labels


TEXTS, LABELS = make_corpus(800)
UNSEEN, TRUTH = make_corpus(1500, 1)


def fit(texts, labels, model=None, weights=None):
    start = model or NbsvmModel.untrained({"analyzer": "mixed", "min_length": 1, "refine": True})
    return train(start, texts_source(list(texts), encode_labels(list(labels)), weights), Plan(1)).model


def forget(model, texts, labels, weights=None):
    return forget_texts(model, texts, encode_labels(labels), weights, 1)


def merge(models):
    return reduce(NbsvmModel.merge_with, models)


def accuracy(model):
    return np.mean(model.predict(UNSEEN, "best", 1) == TRUTH)


def overconfidence(model):
    return model.predict(UNSEEN, "proba", 1).max(axis=1).mean() - accuracy(model)


def counts(model):
    table = model.statistics.table.sort_terms()
    cells = table.cells[table.cells[:, 1] > 0, :3]
    return table.terms.to_list(), table.document_counts.tolist(), cells.tolist(), model.class_count.tolist()


@pytest.fixture(scope="module")
def whole():
    return fit(TEXTS, LABELS)


def test_a_fit_is_accurate_and_calibrated(whole):
    assert accuracy(whole) > 0.8 and abs(overconfidence(whole)) < 0.04


@pytest.mark.parametrize(("first", "size"), [(400, 100), (700, 1), (1, 50)])
def test_updates_give_the_counts_and_about_the_answers_of_one_fit(whole, first, size):
    model = fit(TEXTS[:first], LABELS[:first])
    for start in range(first, len(TEXTS), size):
        texts, labels = TEXTS[start : start + size], LABELS[start : start + size]
        model = learn_texts(model, texts, encode_labels(labels), None, 1) or fit(texts, labels, model)
        assert len(model.statistics.layers) < 8
    assert counts(model) == counts(whole)
    assert accuracy(model) > accuracy(whole) - 0.025 and abs(overconfidence(model)) < 0.06


def test_the_quick_update_is_that_of_training(whole):
    quick = learn_texts(whole, UNSEEN[:1], encode_labels(["new"]), [2.0], 1)
    usual = fit(UNSEEN[:1], ["new"], whole, [2.0])
    assert np.array_equal(quick.predict(UNSEEN, "joint", 1), usual.predict(UNSEEN, "joint", 1))


def test_forgetting_takes_a_correction_back(whole):
    before = whole.predict(UNSEEN, "joint", 1)
    for row in np.flatnonzero(whole.predict(UNSEEN, "best", 1) != TRUTH)[:5]:
        text, label = [UNSEEN[row]], [TRUTH[row]]
        corrected = fit(text, label, whole)
        assert corrected.predict(text, "best", 1) == label
        restored = forget(corrected, text, label)
        assert counts(restored) == counts(whole)
        assert np.allclose(restored.predict(UNSEEN, "joint", 1), before, atol=0.05)


def test_forgetting_a_class_or_everything(whole):
    own = [text for text, label in zip(TEXTS, LABELS, strict=True) if label == "b"]
    assert forget(whole, own, ["b"] * len(own)).classes.tolist() == ["a", "c", "d"]
    assert forget(whole, TEXTS, LABELS) is None
    assert forget(whole, TEXTS[:2], ["other", "a"], [0, 0]) is whole


@pytest.mark.parametrize("drops_terms", [False, True])
def test_only_what_was_learnt_can_be_forgotten(monkeypatch, drops_terms):
    monkeypatch.setattr(fitting, "MANY_TERMS", 10 if drops_terms else 10**6)
    model = fit([*TEXTS[:200], "rare words"], [*LABELS[:200], "a"])
    before = model.statistics.table.cells.copy()
    assert model.statistics.is_complete != drops_terms
    for text, label, weight in [
        ("unheard", "a", 1),
        ("rare words", "b", 1),
        ("w1", "z", 1),
        ("w1", "a", 1e6),
    ]:
        with pytest.raises(ValueError, match="Cannot forget"):
            forget(model, [text], [label], [weight])
    assert np.array_equal(model.statistics.table.cells, before)
    rest = forget(fit(["rare words"], ["b"], model), ["rare words"], ["a"])
    table = rest.statistics.table
    assert np.array_equal(np.bincount(table.cell_terms, table.cells[:, 1]), table.document_counts)
    assert rest.predict(["rare words"], "best", 1) == ["b"]


@pytest.mark.parametrize("is_sorted", [False, True])
def test_shards_merge_in_a_line_or_in_pairs(whole, is_sorted):
    order = np.argsort(LABELS, kind="stable") if is_sorted else np.arange(len(TEXTS))
    shards = [fit(np.take(TEXTS, rows).tolist(), np.take(LABELS, rows)) for rows in np.split(order, 4)]
    for merged in (merge(shards), merge([merge(shards[:2]), merge(shards[2:])])):
        assert counts(merged) == counts(whole) and merged.needs_temperature
        assert accuracy(merged) > accuracy(whole) - 0.05
        assert abs(overconfidence(merged)) < (0.15 if is_sorted else 0.1)  # the temperature is only a guess


def test_shards_of_one_class_each_give_the_counts_of_one_fit_without_an_svm(whole):
    merged = merge(
        fit(np.compress(np.equal(LABELS, c), TEXTS).tolist(), [c] * LABELS.count(c)) for c in "dcab"
    )
    assert not merged.estimation.refine
    assert np.array_equal(merged.predict(UNSEEN, "proba", 1), remove_svm(whole).predict(UNSEEN, "proba", 1))
    assert not fit(*make_corpus(300, 2), merged).needs_temperature


def test_a_small_shard_of_a_new_class_is_learnt_as_well_as_by_an_update():
    large, documents = fit(*make_corpus(600, 3, "abc")), make_corpus(150, 4, "d")
    small, updated = fit(*documents), fit(*documents, large)
    for merged in (merge([large, small]), merge([small, large])):
        assert merged.estimation.refine and accuracy(merged) > accuracy(updated) - 0.02 > 0.72


def test_a_merge_keeps_the_ratio_of_sample_weights():
    weights = np.repeat([1.0, 9.0], 100)
    halves = [fit(TEXTS[rows], LABELS[rows], None, weights[rows]) for rows in (slice(100), slice(100, 200))]
    merged, one = merge(halves).statistics, fit(TEXTS[:200], LABELS[:200], None, weights).statistics
    assert merged.weight_unit == 5 and np.allclose(merged.totals.mass, one.totals.mass, rtol=0.01)


def test_documents_and_classes_of_no_weight_count_for_nothing(whole):
    model = fit([*TEXTS, "zero zero", "none"], [*LABELS, "z", "a"], None, [1] * len(TEXTS) + [0, 0])
    proba = model.predict(UNSEEN, "proba", 1)
    assert not proba[:, 4].any() and np.allclose(proba[:, :4], whole.predict(UNSEEN, "proba", 1), atol=0.02)


@pytest.mark.parametrize(
    ("texts", "labels"),
    [
        (["red", "blue"] * 1500, "ab" * 1500),
        (["red", "blue"], "ab"),
        (["red", "blue"], "aa"),
        (["red", ""], "ab"),
    ],
)
def test_copies_and_tiny_corpora_are_learnt(texts, labels):
    model = fit(texts, labels)
    assert model.predict(texts[:1], "best", 1) == [labels[0]]
    assert np.allclose(model.predict([*texts[:2], "unknown"], "proba", 1).sum(axis=1), 1)


def test_documents_too_long_for_the_sample_are_counted(monkeypatch):
    monkeypatch.setattr(reservoir, "LONGEST_DOCUMENT", 5)
    model = fit(TEXTS[400:], LABELS[400:], fit(TEXTS[:400], LABELS[:400]))
    assert accuracy(model) > 0.75 and forget(model, TEXTS[:2], LABELS[:2]).n_documents == len(TEXTS) - 2


def test_a_tiny_class_is_not_held_out(monkeypatch):
    monkeypatch.setattr(fitting, "ENOUGH_DOCUMENTS", 100)
    labels = encode_labels([f"only {n}" if n < 9 else label for n, label in enumerate(LABELS)])
    sample = reservoir.Sample(TEXTS, labels, np.ones(len(TEXTS)))
    start = NbsvmModel.untrained({"refine": True})
    _, [(rest, held)] = fitting.fit_folds(start, fitting.count_sample(start, sample, 1), sample, 1)
    assert len(held.texts) == 71 and rest.statistics.class_documents.all()


def test_the_probabilities_are_those_of_the_whole_temperature(whole):
    temperature = Temperature(0.2, 0.0, 0.7, 0.6)
    scores = replace(whole, temperature=Temperature(1.0, 0.0)).predict(UNSEEN, "joint", 1)
    odds = np.exp(temperature.scale_scores(scores))
    proba = replace(whole, temperature=temperature).predict(UNSEEN, "proba", 1)
    assert np.allclose(proba, odds / odds.sum(axis=1, keepdims=True), atol=1e-5)


def test_classes_that_arrive_one_after_another_are_all_kept(whole):
    model = None
    for rows in np.split(np.argsort(LABELS, kind="stable"), 20):
        model = fit(np.take(TEXTS, rows).tolist(), np.take(LABELS, rows), model)
    assert accuracy(model) > accuracy(whole) - 0.04
