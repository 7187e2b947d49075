"""The default model's descent, against dual coordinate descent on dense arrays."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from fastnb._learning.nbsvm import descent
from fastnb._learning.nbsvm.descent import COST, FIT, FORGET, SINGLE_UPDATE, UPDATE, run_descent
from fastnb._learning.nbsvm.fitting import count_sample
from fastnb._models.nbsvm.state import SvmState
from fastnb._models.nbsvm.table import EMPTY
from tests.nbsvm.reference import (
    WEIGHT_UNITS,
    dense_cells,
    make_corpus,
    make_sample,
    tfidf_matrix,
    untrained_model,
)

FULL_FROM = 6


def make_problem(n_classes, n_texts=60, weights=None):
    """A model that has counts but no SVM yet, and its documents."""
    texts, labels = make_corpus(n_texts, n_classes, n_words=100)
    texts[1:3] = ["", " ".join(texts)]
    start, sample = untrained_model(), make_sample(texts, labels, weights)
    counted = count_sample(start, sample, 1)
    table = counted.table.add(EMPTY, full_from=FULL_FROM, n_classes=n_classes)
    svm = SvmState(np.zeros(n_classes), full_from=FULL_FROM)
    return replace(start, statistics=counted.with_table(table), svm=svm), sample


def descend(model, sample, schedule, n_jobs=1):
    """The model after a descent on a copy of its table."""
    table = replace(model.table, cells=model.table.cells.copy())
    svm = run_descent(model, table, sample, schedule, n_jobs)
    return replace(model, statistics=model.statistics.with_table(table), svm=svm)


def weights_of(model):
    return dense_cells(model.table, len(model.classes))[2]


def log_count_ratios(model):
    """Each pair's absolute log-count ratio, or 0 if it has no weight, and the mean of the others."""
    own, every = dense_cells(model.table, len(model.classes))[0], model.table.document_counts[:, None]
    totals, quarter = own.sum(axis=0), len(own) / 4
    odds = (own + 0.25) / (every - own + 0.25) * (totals.sum() - totals + quarter) / (totals + quarter)
    has_weight = (every >= FULL_FROM) | ((own > 0) & (every >= 2))
    ratios = np.abs(np.log(odds)) * has_weight
    return ratios, ratios[has_weight].mean()


def dense_problem(model, sample):
    """The rows that have terms, with their signs in each class and their costs."""
    X = tfidf_matrix(sample.texts, model.table, model.n_documents)
    signs = np.where(sample.labels.codes[:, None] == np.arange(len(model.classes)), 1, -1)
    costs, has_terms = COST * sample.weights / model.statistics.weight_unit, X.any(axis=1)
    return X[has_terms], signs[has_terms], costs[has_terms]


def pass_in_order(model, sample, scales, bias_scale, step_size):
    """The weights and the bias after one pass, from duals of 0."""
    weights, bias = weights_of(model), model.svm.bias.copy()
    for x, sign, cost in zip(*dense_problem(model, sample), strict=True):
        curvature = bias_scale + x**2 @ scales + 1 / (2 * cost)
        step = step_size * sign * np.maximum(1 - sign * (x @ weights + bias), 0) / curvature
        weights += scales * np.outer(x, step)
        bias += bias_scale * step
    return weights, bias


@pytest.mark.parametrize(("n_classes", "step_size"), [(2, 1.0), (4, 0.5), (5, 1.0), (21, 1.0), (40, 0.5)])
def test_one_pass_matches_the_reference(n_classes, step_size, monkeypatch):
    monkeypatch.setattr(descent, "CHUNK_COST", 2000)
    model, sample = make_problem(n_classes, weights=np.random.default_rng(0).choice([0.2, 1, 5], 60))
    fitted = descend(model, sample, FIT._replace(step_sizes=(step_size,)))
    ratios, mean = log_count_ratios(model)
    weights, bias = pass_in_order(model, sample, ratios / mean, FIT.bias_scale, step_size)
    assert fitted.svm.mean_ratio == pytest.approx(mean, rel=1e-4)
    assert_allclose(weights_of(fitted), weights, rtol=0, atol=1 / WEIGHT_UNITS)
    assert_allclose(fitted.svm.bias, bias, rtol=0, atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 9])
def test_many_passes_reach_the_minimum_of_the_squared_hinge(n_classes):
    model, sample = make_problem(n_classes)
    fitted = descend(model, sample, FIT._replace(step_sizes=(1.0, 0.5) * 40))
    (ratios, mean), (X, signs, costs) = log_count_ratios(model), dense_problem(model, sample)
    weights, bias = weights_of(fitted), fitted.svm.bias
    pulls = 2 * costs[:, None] * signs * np.maximum(1 - signs * (X @ weights + bias), 0)
    assert_allclose(weights, ratios / mean * (X.T @ pulls), rtol=0, atol=5e-3)
    assert_allclose(bias, FIT.bias_scale * pulls.sum(axis=0), rtol=0, atol=5e-3)


@pytest.mark.parametrize("n_classes", [2, 9])
def test_an_update_is_damped_and_leaves_the_bias(n_classes):
    model, sample = make_problem(n_classes)
    model = descend(model, sample, FIT)
    batch = make_sample(*make_corpus(10, n_classes, n_words=100, seed=1))
    updated = descend(model, batch, UPDATE._replace(step_sizes=(1.0,)))
    ratios, mean = log_count_ratios(model)
    scales = ratios / mean / (1 + UPDATE.damping * model.table.document_counts[:, None])
    assert_allclose(weights_of(updated), pass_in_order(model, batch, scales, 0, 1)[0], atol=1 / WEIGHT_UNITS)
    assert_array_equal(updated.svm.bias, model.svm.bias)


@pytest.mark.parametrize("n_classes", [2, 9])
def test_the_last_step_can_be_taken_back(n_classes):
    model, sample = make_problem(n_classes)
    model = descend(model, sample, FIT)
    correction = make_sample([sample.texts[5]], [(sample.labels.codes[5] + 1) % n_classes])
    updated = descend(model, correction, SINGLE_UPDATE)
    assert np.abs(weights_of(updated) - weights_of(model)).max() > 0.05
    assert_allclose(
        weights_of(descend(updated, correction, FORGET)), weights_of(model), atol=5 / WEIGHT_UNITS
    )


@pytest.mark.parametrize("n_classes", [2, 5, 21, 150])
def test_no_split_of_the_classes_changes_a_bit(n_classes, monkeypatch):
    model, sample = make_problem(n_classes, 160)
    expected = descend(model, sample, FIT)
    monkeypatch.setattr(descent, "THREAD_ENTRIES", 0)
    for n_jobs, max_duals in (2, descent.MAX_DUALS), (3, descent.MAX_DUALS), (1, 1):
        monkeypatch.setattr(descent, "MAX_DUALS", max_duals)
        fitted = descend(model, sample, FIT, n_jobs)
        assert_array_equal(fitted.table.cells, expected.table.cells)
        assert_array_equal(fitted.svm.bias, expected.svm.bias)


@pytest.mark.parametrize("weights", [[1e-300, 1, 1e300], [5e-324], [0, 1]], ids=str)
def test_extreme_sample_weights_give_finite_scores(weights):
    model, sample = make_problem(5, weights=np.resize(np.array(weights, float), 60))
    fitted = descend(model, sample, FIT)
    assert weights_of(fitted).any() and np.isfinite(fitted.predict(sample.texts[2:], "joint", 1)).all()


def test_forgetting_a_heavy_document_moves_no_weight_far():
    """Its dual, worked out from the loss alone, would be thousands of times too large."""
    model, sample = make_problem(2)
    model = descend(model, sample, FIT)
    heavy = make_sample([sample.texts[5]], [1 - sample.labels.codes[5]], np.array([1e4]))
    assert np.abs(weights_of(descend(model, heavy, FORGET)) - weights_of(model)).max() < 10
