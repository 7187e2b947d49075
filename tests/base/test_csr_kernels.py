"""The loops that read a CSR matrix in place, and the softmax, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special

from fastnb import MultinomialNB
from fastnb._kernels import normalize_rows
from fastnb._models.counts import statistics

N_FEATURES = 90
VALUE_TYPES = ["float64", "float32", "int64", "int32"]
every_type = pytest.mark.parametrize(
    ("index_type", "value_type"), [(index, value) for index in ("int32", "int64") for value in VALUE_TYPES]
)


def make_matrix(index_type, value_type, scale=1):
    """Return rows of many lengths, whose columns are unsorted and repeat."""
    rng = np.random.default_rng(0)
    indptr = np.cumsum([0, *rng.permutation([*range(70), 512, 513, 1300])])
    data = (rng.integers(1, 9, indptr[-1]) * scale).astype(value_type)
    X = sparse.csr_array((data, rng.integers(N_FEATURES, size=len(data)), indptr), (73, N_FEATURES))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    return X


def to_dense(X):
    dense = np.zeros(X.shape)
    np.add.at(dense, (np.repeat(np.arange(X.shape[0]), np.diff(X.indptr)), X.indices), X.data)
    return dense


def make_model(n_classes):
    return MultinomialNB().fit(np.random.default_rng(1).random((n_classes, N_FEATURES)), range(n_classes))


def check_scores(model, X):
    expected = to_dense(X) @ model.feature_log_prob_.T + model.class_log_prior_
    assert_allclose(model.predict_joint_log_proba(X), expected, rtol=1e-13)
    assert_array_equal(model.predict(X), expected.argmax(axis=1))


@every_type
@pytest.mark.parametrize("scale", [1, 1.37, 2**27])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_counts(index_type, value_type, scale, is_weighted, monkeypatch):
    monkeypatch.setattr(statistics, "CHUNK_VALUES", 1500)
    X, y = make_matrix(index_type, value_type, scale), np.arange(73) % 3
    weights = np.arange(73) / 7 if is_weighted else np.ones(73)
    model = MultinomialNB().fit(X, y, weights if is_weighted else None)
    assert_allclose(model.feature_count_, (np.eye(3)[y].T * weights) @ to_dense(X), rtol=1e-13)


@pytest.mark.parametrize("count", [1, 255, 256, 2**15, 2**16, 2**24, 2**30])
def test_whole_sums_of_any_size_are_kept_in_any_column(count):
    for column in range(0, 200, 7):
        row = np.random.default_rng(column).integers(4, size=200)
        row[column] = count
        once = np.arange(200) == column
        X = sparse.csr_array(np.array([row, once * count]))
        assert_array_equal(MultinomialNB().fit(X, [0, 0]).feature_count_, [row + once * count])


@every_type
@pytest.mark.parametrize("n_classes", [2, 3, 7, 9, 16, 20, 23, 27, 32, 33])
def test_scores(index_type, value_type, n_classes):
    model = make_model(n_classes)
    for scale in (1.37, 200, 2**16):  # rows whose sums fit in 15 bits, and rows whose sums or values do not
        check_scores(model, make_matrix(index_type, value_type, scale))


@pytest.mark.parametrize(
    ("value_type", "value"),
    [("int64", 0), ("int64", 2**32 + 1), ("float64", -0.0), ("float64", 1e-60), ("float64", 1e60)],
)
@pytest.mark.parametrize("step", [5, 2000])
def test_unusual_values(value_type, value, step):
    X, y = make_matrix("int32", value_type), np.arange(73) % 3
    X.data[step::step] = value
    assert_allclose(MultinomialNB().fit(X, y).feature_count_, np.eye(3)[y].T @ to_dense(X), rtol=1e-13)
    check_scores(make_model(20), X)


@every_type
@pytest.mark.parametrize("entry", [0, 1001, 2002, -1])
def test_bad_entries_are_named(index_type, value_type, entry):
    faults = [("indices", -1, "column index"), ("indices", N_FEATURES, "column index")]
    faults += [("data", -1000, "Negative")]
    if index_type == "int64":
        faults += [("indices", 2**32, "column index")]
    if value_type.startswith("float"):
        faults += [("data", np.nan, "NaN"), ("data", np.inf, "infinity")]
    model, y = make_model(20), np.arange(73) % 2
    for array, value, message in faults:
        X = make_matrix(index_type, value_type)
        getattr(X, array)[entry] = value
        for job in (model.predict, model.predict_proba, lambda X: MultinomialNB().fit(X, y)):
            with pytest.raises(ValueError, match=message):
                job(X)


@pytest.mark.parametrize("n_classes", [1, 2, 5, 20, 1500])
def test_softmax(n_classes):
    rng = np.random.default_rng(n_classes)
    scores = rng.normal(size=(700, n_classes)) * rng.choice([1e-9, 1, 30, 400], (700, 1))
    scores[::7, 1:2] = -np.inf
    for as_log, softmax in ((False, special.softmax), (True, special.log_softmax)):
        result = scores.copy()
        assert normalize_rows(result, np.zeros(n_classes), as_log) == 0
        assert_allclose(result, softmax(scores, axis=1), rtol=1e-13, atol=1e-14 if as_log else 1e-323)


def test_softmax_of_scores_that_are_not_finite():
    scores = np.array([[-np.inf] * 3, [np.inf, 0, np.inf], [np.nan, 1, 1], [0, -745, -746]])
    assert normalize_rows(scores, np.log([0.5, 0.25, 0.25]), False) == 1
    assert_allclose(scores, [[0.5, 0.25, 0.25], [0.5, 0, 0.5], [0, 0.5, 0.5], [1, 5e-324, 0]], rtol=1e-15)
