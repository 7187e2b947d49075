"""Trains each kind of model and saves its answers, for another platform to compare with its own.

    python -m tests.answers FILE.npz

The inputs are made with whole numbers and division alone, so that they are the same everywhere.
"""

import sys

import numpy as np
from scipy import sparse

import fastnb


def make_documents(n_documents, n_classes):
    """Documents of up to 700 words that lean to their class, in strings of 1, 2 and 4 bytes a character."""
    rng = np.random.default_rng(n_classes)
    words = np.array([f"{'wW_9'[i % 4] * (i % 7)}{i}{',.'[: i % 3]}" for i in range(900)], dtype=object)
    words[50::100] = ["été", "Ünï", "x", "слово", "今天天气", "\u8041\uff41", "🙂", "\U00010041z", "y" * 200]
    labels, documents = np.arange(n_documents) % n_classes, []
    for label, length in zip(labels, [700, 0, *rng.integers(1, 60, n_documents - 2)], strict=True):
        picks = rng.integers(1 + rng.integers(900, size=length))
        documents.append(" ".join(words[(picks + 37 * label * (rng.random(length) < 0.5)) % 900]))
    return documents, labels


def make_jobs():
    """Yield a name, a model, its input and its labels."""
    for n_classes in (2, 3, 7, 12, 20, 30, 37, 48, 77):
        rng = np.random.default_rng(n_classes)
        counts = rng.integers(4, size=(240, 37)) * rng.integers(2, size=(240, 37))
        documents, y = make_documents(240, n_classes)
        yield f"text {n_classes}", fastnb.TextClassifier(), documents, y
        yield f"whole {n_classes}", fastnb.MultinomialNB(), sparse.csr_array(counts), y
        yield f"fractions {n_classes}", fastnb.MultinomialNB(), sparse.csr_array(counts / 3), y
        yield f"gaussian {n_classes}", fastnb.GaussianNB(), rng.random((240, 9)), y
    for name in ("BernoulliNB", "CategoricalNB", "ComplementNB", "PoissonNB"):
        yield name, getattr(fastnb, name)(), counts, y
    documents, y = make_documents(600, 5)
    yield "word pairs", fastnb.TextClassifier(ngram_range=(1, 2)), documents, y
    yield "symbols", fastnb.TextClassifier(symbols=True), documents, y
    yield "tfidf", fastnb.TextClassifier(weighting="tfidf"), documents, y
    for n_classes in (2, 20):
        yield f"default {n_classes}", fastnb.TextClassifierCV(), *make_documents(600, n_classes)


def compute_answers():
    answers = {}
    for name, model, X, y in make_jobs():
        model.fit(X[:-80], y[:-80])
        answers[f"{name}: labels"] = model.predict(X)
        answers[f"{name}: log probabilities"] = model.predict_log_proba(X)
        answers[f"{name}: probabilities"] = model.predict_proba(X)
    return answers


def save_answers(path):
    np.savez(path, **compute_answers())


if __name__ == "__main__":
    save_answers(sys.argv[1])
