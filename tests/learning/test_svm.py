import numpy as np
import pytest
from scipy import sparse

from fastnb._base.csr import CsrMatrix
from fastnb._base.labels import Labels
from fastnb._learning import svm
from fastnb._learning.svm import SvmProblem


def random_case(seed, n_classes, several_labels=False):
    """Terms from common to unseen, so that rows have entries of every kind."""
    random = np.random.default_rng(seed)
    values = random.uniform(0.2, 1, (90, 60)) * (random.random((90, 60)) < np.geomspace(0.7, 0.002, 60))
    values[3] = 0
    truth = np.eye(n_classes, dtype=bool)[random.integers(n_classes, size=90)]
    if several_labels:
        truth = random.random(truth.shape) < 1.5 / n_classes
    return values.astype(np.float32), truth, random.uniform(0.5, 2, 90)


def problem_of(values, truth, weights):
    rows, labels = sparse.csr_array(values), sparse.csr_array(truth)
    return SvmProblem(
        CsrMatrix(rows.indptr.astype(np.int64), rows.indices, rows.data, values.shape[1]),
        Labels(np.arange(truth.shape[1]), labels.indices, labels.indptr.astype(np.int64)),
        weights,
        seed=7,
    )


def reference(values, truth, weights, strength, numbers):
    """Weights as terms x classes, and the bias, from the rows with these numbers."""
    weights, values = weights / weights.mean(), values.astype(float)
    mentions = (values > 0) * weights[:, None]
    seen, totals = mentions[numbers].T @ truth[numbers], mentions[numbers].sum(axis=0)
    may_move = (seen > 0) | (mentions.sum(axis=0) >= svm.COMMON_DOCUMENTS)[:, None]
    inside, outside = seen + 1, totals[:, None] - seen + 1
    scales = np.abs(np.log(inside / inside.sum(axis=0) / (outside / outside.sum(axis=0)))) * may_move
    scales /= scales[may_move].mean() * (values**2).sum(axis=1).mean()
    table, bias, duals = np.zeros(seen.shape), np.zeros(truth.shape[1]), np.zeros(truth.shape)
    random = np.random.default_rng(7)
    for _ in range(svm.PASSES):
        for i in random.permutation(numbers):
            signs, ridge = np.where(truth[i], 1, -1), 0.5 / (strength * weights[i])
            slope = signs * (values[i] @ table + bias) - 1 + ridge * duals[i]
            moved = np.maximum(duals[i] - slope / (1 + values[i] ** 2 @ scales + ridge), 0)
            steps, duals[i] = (moved - duals[i]) * signs, moved
            table += scales * np.outer(values[i], steps)
            bias += steps
    return table, bias


@pytest.mark.parametrize("several_labels", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3, 9, 40])
@pytest.mark.parametrize("strength", [0.25, 4])
def test_descent_matches_numpy(n_classes, several_labels, strength):
    case = random_case(n_classes, n_classes, several_labels)
    correction = problem_of(*case).solve(strength)
    table, bias = reference(*case, strength, np.arange(90))
    np.testing.assert_allclose(correction.weights().to_dense().T, table, atol=1e-4)
    np.testing.assert_allclose(correction.bias, bias, atol=1e-4)


@pytest.mark.parametrize("several_labels", [False, True])
@pytest.mark.parametrize("n_classes", [2, 12])
def test_held_rows_teach_nothing(n_classes, several_labels):
    case, held = random_case(1, n_classes, several_labels), np.array([40, 3, 77, 5, 12, 60, 61, 62])
    table, bias = reference(*case, 1, np.delete(np.arange(90), held))
    found = problem_of(*case).leave_out(held).run_descent(1).margins(held)
    np.testing.assert_allclose(found, case[0][held] @ table + bias, atol=1e-4)


def test_a_few_slots_still_separate_many_classes(monkeypatch):
    monkeypatch.setattr(svm, "MAX_DUALS", 200 * 4)
    codes = np.arange(200) % 50
    values = np.hstack([np.eye(50)[codes], np.full((200, 3), 0.5)]).astype(np.float32)
    problem = problem_of(values, np.eye(50, dtype=bool)[codes], np.ones(200))
    assert np.array_equal(problem.run_descent(1).margins(np.arange(200)).argmax(axis=1), codes)


def test_rows_without_terms_fit_the_bias_alone():
    truth = np.eye(2, dtype=bool)[(np.arange(30) % 5 == 0).astype(int)]
    correction = problem_of(np.zeros((30, 4), np.float32), truth, np.ones(30)).solve(1)
    assert len(correction.values) == 0 and np.isfinite(correction.bias).all()


def test_a_term_of_very_many_classes_gets_no_weights(monkeypatch):
    monkeypatch.setattr(svm, "MOST_WEIGHTS", 5)
    values, truth, weights = random_case(2, 12)
    n_seen = ((values > 0).T.astype(int) @ truth > 0).sum(axis=1)
    problem = problem_of(values, truth, weights)
    for fitted in (problem, problem.leave_out(np.arange(10))):
        sizes = np.diff(fitted.solve(1).indptr)
        assert sizes.any() and np.all(sizes <= np.where(n_seen > 5, 0, n_seen))
