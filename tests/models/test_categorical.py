"""CategoricalNB against scikit-learn's, a NumPy reference, and hard inputs."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastnb
from fastnb import CategoricalNB, MultinomialNB
from fastnb._models.categorical.rows import CategoricalRows
from fastnb._scoring import scorers
from fastnb._store.model_file import write_model
from fastnb.smoothing import Laplace, MEstimate

SIZES = [1, 2, 7, 30, 3]
# These overlook the `categorical` tag and pass fractions, which are refused. They get whole codes instead.
CHECKS_WITH_FRACTIONS = (
    "check_sample_weight_equivalence_on_dense_data",
    "check_classifiers_one_label_sample_weights",
)


def sample(seed=0, n_rows=300):
    random = np.random.default_rng(seed)
    return (
        random.integers(0, SIZES, (n_rows, len(SIZES))),
        random.integers(0, 4, n_rows),
        random.random(n_rows),
    )


def assert_same_model(found, expected, X):
    assert_array_equal(found.classes_, expected.classes_)
    assert_array_equal(found.n_categories_, expected.n_categories_)
    for name in ("category_count_", "feature_log_prob_"):
        assert_allclose(np.hstack(getattr(found, name)), np.hstack(getattr(expected, name)), atol=1e-12)
    assert_allclose(found.class_count_, expected.class_count_)
    assert_allclose(found.class_log_prior_, expected.class_log_prior_)
    assert_allclose(found.predict_joint_log_proba(X), expected.predict_joint_log_proba(X))
    assert_array_equal(found.predict(X), expected.predict(X))


class Truncating(CategoricalNB):
    def _wrap_rows(self, X):
        return super()._wrap_rows(np.floor(X * 3))


@parametrize_with_checks([CategoricalNB(), CategoricalNB(handle_unknown="ignore")])
def test_estimator_checks(estimator, check):
    if check.func.__name__ in CHECKS_WITH_FRACTIONS:
        estimator = Truncating(**estimator.get_params(deep=False)).set_params(min_categories=3)
    check(estimator)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u1", "u8", ">i4", "?"])
@pytest.mark.parametrize(
    "arguments",
    [{}, {"alpha": 0.3, "min_categories": 5, "fit_prior": False}, {"class_prior": [0.1, 0.2, 0.3, 0.4]}],
)
def test_matches_scikit_learn(dtype, arguments):
    X, y, weights = sample()
    X = np.asfortranarray(X, dtype)
    expected = naive_bayes.CategoricalNB(**arguments).fit(X, y, weights)
    assert_same_model(CategoricalNB(**arguments).fit(X, y, weights), expected, X)


@pytest.mark.parametrize("smoothing", [Laplace(0), MEstimate(3, "collection"), MEstimate(2, "continuation")])
def test_each_feature_is_smoothed_alone_in_both_tables(smoothing, monkeypatch):
    X, y, _ = sample(n_rows=150)
    model = CategoricalNB(smoothing=smoothing).fit(X, y)
    expected = model.class_log_prior_
    for codes, log_prob in zip(X.T, model.feature_log_prob_, strict=True):
        alone = MultinomialNB(smoothing=smoothing).fit(np.eye(codes.max() + 1)[codes], y)
        assert_allclose(log_prob, alone.feature_log_prob_)
        expected = expected + log_prob[:, codes].T
    dense = model.predict_joint_log_proba(X)
    assert_allclose(dense, expected)
    monkeypatch.setattr(scorers, "ALWAYS_DENSE_CELLS", 0)
    assert_array_equal(model.fit(X, y).predict_joint_log_proba(X), dense)


def test_batches_with_other_classes_and_categories_add_up():
    X, y, weights = sample()
    first = (X[:, 2] < 3) & (X[:, 4] < 2) & (y > 0)
    batches = [(X[rows], y[rows], weights[rows]) for rows in (first, ~first)]
    whole = CategoricalNB().fit(X, y, weights)
    left, right = (CategoricalNB().fit(*batch) for batch in batches)
    assert_same_model(left.merge(right), whole, X)
    assert_same_model(right.merge(left), whole, X)
    model = CategoricalNB()
    for rows, labels, batch_weights in reversed(batches):
        model.partial_fit(rows, labels, range(4), batch_weights)
    assert_same_model(model, whole, X)


def test_threads_change_nothing():
    X, y, weights = sample(n_rows=250_000)
    one, three = (CategoricalNB(n_jobs=n).fit(X, y, weights).predict_joint_log_proba(X) for n in (1, 3))
    assert_array_equal(one, three)


def test_save_load_and_pickle(tmp_path):
    X, y, _ = sample()
    model = CategoricalNB(min_categories=[2, 2, 9, 1, 4], smoothing=MEstimate(2)).fit(X, y)
    model.save(tmp_path / "model")
    assert_same_model(fastnb.load(tmp_path / "model"), model, X)
    assert_same_model(pickle.loads(pickle.dumps(model)), model, X)


@pytest.mark.parametrize("sizes", [[1, 2, 7, 30, 4], [0, 3, 7, 30, 3], [2**62] * 4 + [43]])
def test_a_file_with_wrong_sizes_is_refused(sizes, tmp_path):
    saved = CategoricalNB().fit(*sample())._to_saved_model()
    statistics = replace(saved.model.statistics, n_categories=np.array(sizes))
    write_model(saved._replace(model=replace(saved.model, statistics=statistics)), tmp_path / "model")
    with pytest.raises(ValueError, match="damaged"):
        fastnb.load(tmp_path / "model")


@pytest.mark.parametrize("code", [2, 2**31, 2**63 - 1, 1e300])
def test_unknown_category_is_named_or_ignored(code):
    X, y = pd.DataFrame({"size": [0, 1, 1], "colour": [0, 1, 0]}), [0, 1, 1]
    query = pd.DataFrame({"size": [1], "colour": [code]})
    with pytest.raises(ValueError, match="not seen in training") as error:
        CategoricalNB().fit(X, y).predict(query)
    assert f"Feature 'colour' has the value {code} " in str(error.value)
    expected = CategoricalNB().fit(X[["size"]], y).predict_joint_log_proba(query[["size"]])
    assert_allclose(CategoricalNB(handle_unknown="ignore").fit(X, y).predict_joint_log_proba(query), expected)


@pytest.mark.parametrize("handle_unknown", ["error", "ignore"])
@pytest.mark.parametrize(
    ("value", "message"),
    [(0.2, "whole"), (7.9, "whole"), (-1, "Negative"), (np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "inf")],
)
def test_what_is_no_code_is_refused(value, message, handle_unknown):
    model = CategoricalNB(handle_unknown=handle_unknown).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=message):
        model.partial_fit([[0], [value]], [0, 1])
    with pytest.raises(ValueError, match=message):
        model.predict([[value]])
    assert_array_equal(model.category_count_, [np.eye(2)])


@pytest.mark.parametrize(("code", "least"), [(2**31, None), (2**63 - 1, None), (1e300, None), (1, 2**62)])
def test_huge_codes_are_refused(code, least):
    with pytest.raises(ValueError, match="Too many categories"):
        CategoricalNB(min_categories=least).fit([[0, 0], [1, code]], [0, 1])


def test_no_smoothing_gives_no_nan():
    model = CategoricalNB(alpha=0).partial_fit([[0, 0], [0, 0], [1, 1]], [0, 0, 1], classes=[0, 1, 2])
    assert_array_equal(model.predict_proba([[1, 1]]), [[0, 1, 0]])
    with pytest.warns(RuntimeWarning, match="impossible"):
        assert_allclose(model.predict_proba([[0, 1]]), [[2 / 3, 1 / 3, 0]])


def test_likelihood_leaves_out_the_prior_and_missing_values():
    model = CategoricalNB().fit([[0, 0], [1, 1], [1, 0]], [0, 1, 1])
    rows = CategoricalRows(np.array([[1, -1], [-1, -1]]), "test", skip_missing=True)
    assert_allclose(
        model._model.predict(rows, "joint", None) - model.class_log_prior_,
        [model.feature_log_prob_[0][:, 1], [0, 0]],
    )
