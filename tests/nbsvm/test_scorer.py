"""The default model's scores, against its formula on dense arrays."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastnb._base.matrix import Matrix
from fastnb._kernels import score_rows
from fastnb._models.nbsvm import model as model_module
from fastnb._native.nbsvm.weights import NbsvmScorer, PackedCells
from fastnb._scoring.temperature import Temperature
from tests.nbsvm.reference import dense_cells, fitted_model, make_corpus, tfidf_matrix
from tests.support import run_python
from tests.workloads import digest

# The first has more known terms than the scorer lists at once.
QUERIES = [" ".join(make_corpus(200, 5)[0]), *make_corpus(12, 5, seed=1)[0], "a " * 300, "", "qqq"]
every_width = pytest.mark.parametrize("n_classes", [1, 2, 4, 5, 21, 150])


@functools.cache
def model_of(n_classes):
    model = fitted_model(*make_corpus(200, n_classes))
    return replace(model, temperature=Temperature(0.25, 0.0))


@every_width
def test_scores_match_the_formula(n_classes):
    model = model_of(n_classes)
    settings, sizes = model.settings, model.statistics.class_documents
    X = tfidf_matrix(QUERIES, model.table, model.n_documents)
    has_terms = X.any(axis=1)
    assert np.count_nonzero(X[0]) > 512 and has_terms.tolist()[-3:] == [True, False, False]
    X, (_, mass, weights) = X[has_terms], dense_cells(model.table, n_classes)
    totals = mass.sum(axis=0)
    bayes = X @ np.log1p(mass * (totals.mean() / totals) / settings.smoothing) / X.sum(axis=1, keepdims=True)
    expected = model.svm.bias + X @ weights + settings.blend * bayes - settings.size_penalty * np.log(sizes)
    scores = model.predict(QUERIES, "joint", 1)
    assert_allclose(scores[has_terms], expected / 0.25, rtol=0, atol=1e-4)
    assert_allclose(scores[~has_terms], [np.log(sizes / sizes.sum())] * 2)
    assert_array_equal(model.predict(QUERIES, "best", 1), model.classes[scores.argmax(axis=1)])
    log_proba = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
    assert_allclose(model.predict(QUERIES, "log_proba", 1), log_proba, atol=1e-9)
    assert_allclose(model.top(QUERIES, 1, 1)[1][:, 0], np.exp(log_proba.max(axis=1)))


@every_width
def test_a_look_up_gives_the_bits_of_the_whole_scorer(n_classes, monkeypatch):
    expected = replace(model_of(n_classes)).predict(tuple(QUERIES), "joint", 1)
    monkeypatch.setattr(model_module, "LOOKUP_COST", 0)
    monkeypatch.setattr(model_module, "CHARACTER_COST", 0)
    model = replace(model_of(n_classes))
    assert_array_equal(model.predict(QUERIES[1:], "joint", 1), expected[1:])
    assert_array_equal([model.predict([query], "joint", 1)[0] for query in QUERIES], expected)
    assert "decider" not in vars(model)


def digest_widths():
    """Digest the scores of random cells, in every number of blocks that one pass adds, and in more."""
    random, answers = np.random.default_rng(0), []
    rows = sparse.random(5, 70, 0.6, "csr", random_state=0)
    for n_classes in [*range(3, 56, 4), 131]:
        has_cell = random.random((70, n_classes)) < random.choice([0, 0.3, 1], (70, 1))
        svm, bayes = random.normal(size=(2, *has_cell.shape)).astype(np.float32) * has_cell
        indptr, labels = np.append(0, has_cell.sum(axis=1).cumsum()), has_cell.nonzero()[1].astype(np.int32)
        cells = PackedCells(indptr, labels, svm[has_cell], bayes[has_cell], n_classes, 0, n_classes)
        scorer, scores = NbsvmScorer(cells, *np.zeros((2, n_classes)), 1), np.empty((5, n_classes))
        score_rows(Matrix(rows, "test").reader(), scorer, 0, scores)
        assert_allclose(scores, rows @ svm + rows @ bayes / rows.toarray().sum(axis=1)[:, None], atol=1e-4)
        answers.append(scores.tobytes())
    return digest(*answers)


def test_every_width_matches_numpy_with_the_same_bits_in_each_instruction_set():
    code = f"from {__name__} import *; print(digest_widths())"
    assert run_python(code, FASTNB_SIMD="portable").strip() == digest_widths()
