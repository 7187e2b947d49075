"""Plain Naive Bayes applies `class_weight` to the documents whose labels it guessed."""

import numpy as np
import pytest

from fastnb import TextClassifier, TextClassifierCV, load


def make_texts(n, seed):
    random, y = np.random.default_rng(seed), np.arange(n) % 3
    return [" ".join(f"w{label}x{word}" for word in random.integers(8, size=6)) for label in y], y


@pytest.mark.parametrize("estimator", [TextClassifier, TextClassifierCV])
@pytest.mark.parametrize("factors", [[1, 1, 5], [0.5, 1, 2.5], [0, 1, 5]])
def test_guesses_keep_the_ratio_of_the_class_weights(estimator, factors, tmp_path):
    model = estimator(refine=False, class_weight=dict(enumerate(factors)))
    more, y = make_texts(300, 1)
    model.fit(*make_texts(30, 0), unlabelled=[text for text, n in zip(more, y, strict=True) if factors[n]])
    model.save(tmp_path / "model.fnb")
    info = load(tmp_path / "model.fnb").info()
    assert info["unlabelled_documents"] >= 200
    assert np.divide(info["class_counts"], info["class_counts"][1]) == pytest.approx(factors)
