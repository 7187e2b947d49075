"""Features of the same weights share a row of the dense table, and score as if they did not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastnb import MultinomialNB
from fastnb._base.counts import Counts
from fastnb._native.scoring.distinct import find_distinct_features
from fastnb._native.scoring.scorers import MOST_SHARED_COLUMNS
from fastnb._scoring import scorers
from fastnb._scoring.weights import LinearWeights

N_FEATURES = 400
needs_vectors = pytest.mark.skipif(not MOST_SHARED_COLUMNS, reason="needs the compiler's vector types")


def make_weights(table, feature_term):
    pairs = Counts.from_dense(table)
    return LinearWeights(pairs, pairs.values, -np.arange(len(table), dtype=float), feature_term)


def make_model(n_classes):
    counts = np.random.default_rng(0).poisson(1.5 / n_classes, (n_classes, N_FEATURES))
    return MultinomialNB().fit(counts, range(n_classes))


def make_matrix(index_type, value_type):
    rng = np.random.default_rng(1)
    X = sparse.csr_array(rng.poisson(np.linspace(0, 0.4, 50)[:, None], (50, N_FEATURES)).astype(value_type))
    X.data[700] = 0
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    return X


def test_each_feature_has_the_weights_of_its_place():
    rng = np.random.default_rng(0)
    weights = make_weights(rng.poisson(0.3, (9, 30_000)) * 1.0, rng.integers(2, size=30_000) / 8)
    distinct, places = find_distinct_features(weights)
    dense = weights.to_dense()
    assert_array_equal(dense[:, distinct[places]], dense)
    assert len(distinct) < 1.2 * len(np.unique(dense.T.copy().view("V72")))


def test_rows_are_not_shared_if_few_repeat():
    table = np.random.default_rng(0).random((2, 10_000))
    assert find_distinct_features(make_weights(table, np.zeros(10_000))) is None


@pytest.mark.parametrize("n_distinct", [60_000, 2**16 + 1])
def test_places_do_not_overflow(n_distinct):
    weights = make_weights(np.arange(1.0, n_distinct + 1).repeat(3)[None], np.zeros(3 * n_distinct))
    found = find_distinct_features(weights)
    if n_distinct > 2**16:
        assert found is None
    else:
        assert_array_equal(found[1], np.arange(n_distinct).repeat(3))


@needs_vectors
@pytest.mark.parametrize("n_classes", [9, 16, 20, 23, 27, 32])
def test_scores_have_the_bits_of_a_full_table(n_classes, monkeypatch):
    inputs = [make_matrix(index, value) for index in ("i4", "i8") for value in ("f8", "f4", "i8", "i4")]
    inputs.append(inputs[0].toarray())
    expected = make_model(n_classes).predict_joint_log_proba(inputs[0])
    monkeypatch.setattr(scorers, "CACHED_CELLS", 0)
    found = []
    monkeypatch.setattr(
        scorers, "find_distinct_features", lambda w: found.append(find_distinct_features(w)) or found[0]
    )
    model = make_model(n_classes)
    assert_allclose(expected, inputs[-1] @ model.feature_log_prob_.T + model.class_log_prior_, rtol=1e-13)
    for X in inputs:
        assert_array_equal(model.predict_joint_log_proba(X), expected)
    assert len(found[0][0]) < N_FEATURES


@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("index", [-1, N_FEATURES, 2**31 - 1])
@pytest.mark.parametrize("entry", [0, 1000, -1])
def test_bad_index_is_named(index_type, index, entry, monkeypatch):
    monkeypatch.setattr(scorers, "CACHED_CELLS", 0)
    X = make_matrix(index_type, "i8")
    X.indices[entry] = index
    with pytest.raises(ValueError, match="column index"):
        make_model(20).predict_proba(X)
