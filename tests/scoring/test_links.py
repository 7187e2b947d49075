"""Link functions agree with SciPy, and one that is registered is used by every kind of model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_ndtr, log_softmax, logit, ndtr, softmax

from fastnb import MixedNB, MultiLabelTextClassifier, MultinomialNB, TextClassifier
from fastnb._scoring.links import LINKS
from fastnb._scoring.links.base import Link

TEXTS = ["red apple", "green pear", "red cherry", "blue sky", "green apple", "blue sea"]
LABELS = list("abacbc")
COUNTS = np.random.default_rng(0).poisson(2, (6, 4))


class HalvedSoftmax(Link):
    def log_proba(self, scores):
        return log_softmax(scores / 2, axis=1)


class Probit(Link):
    def log_proba(self, scores):
        return log_ndtr(scores)


@pytest.mark.parametrize("task", LINKS)
def test_a_links_outputs_agree_with_each_other(task):
    link, scores = LINKS[task](np.zeros(5)), np.random.default_rng(1).normal(0, 3, (20, 5))
    assert_allclose(np.exp(link.log_proba(scores)), link.proba(scores))
    assert_allclose(link.log_odds(scores), logit(link.proba(scores)))


def test_softmax_log_odds_stay_finite_where_the_probability_rounds_to_one():
    assert_allclose(LINKS["multiclass"](np.zeros(2)).log_odds(np.array([[0.0, 100.0]])), [[-100, 100]])


@pytest.mark.parametrize(
    ("kind", "X"), [(TextClassifier, TEXTS), (MultinomialNB, COUNTS), (MixedNB, pd.DataFrame(COUNTS + 0.5))]
)
def test_a_registered_multiclass_link_is_used(monkeypatch, kind, X):
    monkeypatch.setitem(LINKS, "multiclass", HalvedSoftmax)
    model = kind().fit(X, LABELS)
    expected = softmax(model.predict_joint_log_proba(X) / 2, axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-12)
    assert_allclose(model.predict_top_k(X, 2)[1], -np.sort(-expected)[:, :2], atol=1e-12)


def test_a_registered_multilabel_link_is_used_for_probabilities_and_the_threshold(monkeypatch):
    monkeypatch.setitem(LINKS, "multilabel", Probit)
    truth = np.array([[1, 0], [0, 1], [1, 1], [0, 0], [0, 1], [0, 0]])
    model = MultiLabelTextClassifier(refine=False).fit(TEXTS, truth)
    expected = ndtr(model.predict_joint_log_proba(TEXTS))
    assert_allclose(model.predict_proba(TEXTS), expected)
    for threshold in (0.1, 0.3, 0.7):
        assert_array_equal(model.set_params(threshold=threshold).predict(TEXTS), expected >= threshold)


def test_a_single_label_model_gives_sets_of_one_label():
    model = TextClassifier().fit(TEXTS, LABELS)
    assert model._model.label_sets(TEXTS, 1).to_lists() == [[label] for label in model.predict(TEXTS)]
