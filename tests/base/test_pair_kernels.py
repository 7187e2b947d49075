"""The small kernels on (word, class) pairs, against NumPy."""

import numpy as np
import pytest
from scipy import sparse

from fastnb._base import counts
from fastnb._base.counts import AlignedCounts, Counts
from fastnb._base.matrix import Matrix
from fastnb._kernels import ClassCounter
from fastnb._models.counts.formulas import multinomial_weights
from fastnb._native.matrix.by_class import divide_by_class, log_ratios, sum_by_class
from fastnb._native.matrix.sparse import add_by_ids
from fastnb.smoothing import Laplace

SIZES = [0, 1, 7, 500]


def pairs(size, n_classes):
    rng = np.random.default_rng(size)
    return rng.random(size), rng.integers(n_classes, size=size, dtype=np.int32)


@pytest.mark.parametrize("size", SIZES)
def test_sum_by_class(size):
    values, classes = pairs(size, 9)
    np.testing.assert_array_equal(sum_by_class(values, classes, 9), np.bincount(classes, values, 9))


@pytest.mark.parametrize("size", SIZES)
def test_divide_by_class(size):
    values, classes = pairs(size, 9)
    divisors = np.arange(1.0, 10)
    expected = values / divisors[classes]
    divide_by_class(values, classes, divisors)
    np.testing.assert_array_equal(values, expected)


@pytest.mark.parametrize("classes", [[0, 2], [0, -1], [0]])
def test_classes_that_do_not_fit_are_refused(classes):
    values, classes = np.ones(2), np.array(classes, np.int32)
    with pytest.raises(ValueError, match="one class below 2"):
        sum_by_class(values, classes, 2)
    with pytest.raises(ValueError, match="one class below 2"):
        divide_by_class(values, classes, np.full(2, 3.0))
    assert values.tolist() == [1, 1]


@pytest.mark.parametrize("n_left", SIZES)
@pytest.mark.parametrize("n_right", SIZES)
def test_add_picked(n_left, n_right):
    rng = np.random.default_rng([n_left, n_right])
    left, right = (rng.integers(2**40, size=size) for size in (n_left, n_right))
    left_ids, right_ids = (rng.integers(-1, size, size=50, dtype=np.int32) for size in (n_left, n_right))
    expected = np.append(left, 0)[left_ids] + np.append(right, 0)[right_ids]
    np.testing.assert_array_equal(add_by_ids(left, left_ids, right, right_ids), expected)


@pytest.mark.parametrize("odd", [3, 0.1, -1e17, 1e17])
def test_long_sums_by_class_are_those_of_adding_in_order(odd):
    values, classes = pairs(5000, 2)
    values = np.ceil(9 * values)
    values[2500] = odd
    np.testing.assert_array_equal(sum_by_class(values, classes, 2), np.bincount(classes, values, 2))


@pytest.mark.parametrize("size", SIZES)
def test_log_shares(size):
    values, classes = pairs(size, 3)
    values, totals = np.ceil(80 * values) / 2, np.array([50.0, 70, 90])
    expected = np.log((values + 0.3) / totals[classes])
    np.testing.assert_allclose(log_ratios(values, classes, 0.3, totals), expected, rtol=1e-15)


@pytest.mark.parametrize("alpha", [1, 0.1, 1e-300])
def test_one_alpha_gives_the_weights_of_an_array_of_it(alpha):
    table = Counts.from_dense(np.random.default_rng(0).poisson(1, (3, 20_000)).astype(float))
    one, many = (multinomial_weights(table, Laplace(given)) for given in (alpha, np.full(20_000, alpha)))
    np.testing.assert_allclose(one.to_dense(), many.to_dense(), rtol=1e-15)


def assert_same_counts(table, dense):
    expected = Counts.from_dense(dense)
    for name in ("indptr", "classes", "values"):
        np.testing.assert_array_equal(getattr(table, name), getattr(expected, name))


@pytest.mark.parametrize("n_threads", [1, 2, 5])
@pytest.mark.parametrize("n_classes", [1, 2, 4, 9])
@pytest.mark.parametrize("n_words", [1, 40, 3000])
def test_assemble_adds_repeated_pairs_in_order(n_words, n_classes, n_threads, monkeypatch):
    monkeypatch.setattr(counts, "THREAD_ENTRIES", 1)
    rng = np.random.default_rng([n_words, n_classes])
    places, expected, parts = rng.permutation(n_classes), np.zeros((n_classes, n_words)), []
    for _ in range(3):
        sizes = rng.choice(SIZES, n_classes)
        words, values = rng.integers(n_words, size=sizes.sum(), dtype=np.int32), rng.random(sizes.sum())
        np.add.at(expected, (np.repeat(places, sizes), words), values)
        parts.append((sizes, words, values))
    assert_same_counts(counts.assemble_counts(parts, places, n_words, n_threads), expected)


@pytest.mark.parametrize("n_classes", [1, 2, 3, 4, 9])
@pytest.mark.parametrize("seed", range(8))
def test_add(n_classes, seed):
    rng = np.random.default_rng([n_classes, seed])
    expected, addends = np.zeros((n_classes, 60)), []
    for _ in range(2):
        classes, words = (np.flatnonzero(rng.random(size) < 0.7) for size in expected.shape)
        dense = (rng.random((len(classes), len(words))) - rng.choice([0, 0.5, 0.5, 1])).clip(0)
        rows = np.full(60, -1, np.int32)
        rows[words] = np.arange(len(words))
        expected[np.ix_(classes, words)] += dense
        addends.append(AlignedCounts(Counts.from_dense(dense), rows, classes.astype(np.int32)))
    assert_same_counts(counts.add_counts(*addends, n_classes), expected)


@pytest.mark.parametrize("n_features", [30, 300, 30_000])  # sums are scanned always, at times and never
@pytest.mark.parametrize("is_grouped", [False, True])
def test_class_counter(n_features, is_grouped):
    rng = np.random.default_rng(n_features)
    X = sparse.random(80, n_features, 20 / n_features, "csr", random_state=rng).sign()
    labels, weights = rng.integers(3, size=80, dtype=np.int32), rng.integers(1, 4, 80).astype(float)
    counter, rows = ClassCounter(), np.argsort(labels) if is_grouped else np.arange(80)
    for some in np.split(rows, 4):
        counter.add(Matrix(X, "test").reader(), some, labels, weights)
    expected = (np.eye(3)[labels].T * weights) @ X
    assert counter.n_entries() >= np.count_nonzero(expected)
    assert_same_counts(counts.assemble_counts([counter.drain()], np.arange(3), n_features), expected)
