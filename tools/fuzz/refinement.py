"""The descent, through refined and multi-label models of odd little corpora."""

from unittest.mock import patch

import numpy as np

import fastnb
from fastnb._learning import svm
from fastnb.smoothing import Laplace
from fastnb.smoothing._checked import BUILT_IN

WEIGHTS = [[1], [1], [0, 1, 1, 3], [0.1, 0.7], [1e-9, 1, 1e9], [1e-30], [1e30], [1e-100, 1, 1e100]]
FAIR_REFUSALS = ("The vocabulary is empty", "weight", "has a label")


def corpus(rng):
    """Texts and a class for each. Some are empty, some are copies, and a word may be in all or in one."""
    n_classes, n_words = rng.choice([1, 2, 2, 3, 9, 40]), rng.choice([1, 3, 30, 3000])
    rows = []
    for _ in range(rng.choice([1, 2, 5, 19, 21, 60, 150])):
        label = rng.randrange(n_classes)
        words = [rng.choice([label, rng.randrange(n_words)]) for _ in range(rng.choice([0, 1, 4, 40]))]
        rows += [(" ".join(f"w{word}" for word in words), label)] * rng.choice([1, 1, 1, 1, 6])
    return map(list, zip(*rows, strict=True))


def classifier_and_labels(rng, labels):
    options = rng.choice([{}, {"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (1, 3)}])
    options |= rng.choice([{}, {}, {"min_df": 2}, {"max_features": 2}]) | {"random_state": rng.randrange(9)}
    if rng.random() < 0.4:
        lists = [rng.choice([[label], [label], [], [label, rng.choice(labels)]]) for label in labels]
        return fastnb.MultiLabelTextClassifier(**options, refine=rng.random() < 0.8), lists
    options |= {
        "model": rng.choice(["multinomial", "complement"]),
        "weighting": rng.choice(["count", "binary", "tfidf"]),
        "smoothing": rng.choice([None, None, Laplace(0), rng.choice(list(BUILT_IN))()]),
        "fit_prior": rng.random() < 0.7,
        "entropy_power": rng.choice([0, 0, 1]),
    }
    return fastnb.TextClassifier(**options, refine=True), labels


def run(rng, folder):
    texts, labels = corpus(rng)
    model, y = classifier_and_labels(rng, labels)
    weights = rng.choices(rng.choice(WEIGHTS), k=len(texts))
    # Small limits bring the paths for thousands of classes within reach.
    limits = {"MAX_DUALS": rng.choice([1, 3, 100]) * len(texts), "MOST_WEIGHTS": rng.choice([2, 1024, 1024])}
    with patch.multiple(svm, **limits):
        try:
            model.set_params(n_jobs=1).fit(texts, y, weights)
        except ValueError as error:
            if any(words in str(error) for words in FAIR_REFUSALS):
                return False
            raise
        queries = [*texts[:10], "", "unknown"]
        proba = model.predict_proba(queries)
        assert np.all((proba >= 0) & (proba <= 1))
        model.set_params(n_jobs=3).fit(texts, y, weights).save(folder / "model.fnb", overwrite=True)
    assert np.array_equal(fastnb.load(folder / "model.fnb").predict_proba(queries), proba)
    return True
