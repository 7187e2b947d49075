"""Every model gives the same account of a row through `predict`, `top` and `explain`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastnb import GaussianNB, MultinomialNB, PoissonNB, TextClassifier
from tests.family import FAMILY, each
from tests.support import make_counts, make_texts

BAYES = [kind(rule="bayes") for kind in (MultinomialNB, PoissonNB, GaussianNB, TextClassifier)]


@each([*FAMILY, *BAYES, TextClassifier(weighting="tfidf", entropy_power=1)])
def test_predict_top_and_explain_agree(member):
    is_text = isinstance(member, TextClassifier)
    X, y = make_texts() if is_text else make_counts()
    classifier = clone(member).fit(X, y)
    model, rows = classifier._model.validate(), classifier._read(X)
    best, probabilities = model.top(rows, 2, None)
    assert_array_equal(model.classes[best[:, 0]], model.predict(rows, "best", None))
    assert_allclose(probabilities, np.take_along_axis(model.predict(rows, "proba", None), best, axis=1))
    explanation = model.explain(X[0] if is_text else classifier._read(X[:1]))
    joint = model.predict(rows, "joint", None)[0]
    assert [explanation.label, explanation.rival] == best[0].tolist()
    assert explanation.score == pytest.approx(joint[best[0, 0]] - joint[best[0, 1]])
    assert_array_equal(model.merge_with(model).class_count, 2 * np.bincount(y))
