"""Leave-one-out scores against refits, and the term weights against their formulas."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from fastnb import CountVectorizer, MultinomialNB, TextClassifier
from fastnb._base.labels import encode_labels
from fastnb._learning.leave_one_out import LeaveOneOutScorer, shared_pairs
from fastnb._learning.sample import tokenize_texts
from fastnb._native.scoring.leave_one_out import ENTROPY_POWERS, FAMILIES
from fastnb._text.analysis import Analysis
from fastnb.smoothing import JelinekMercer, Laplace


def corpus(seed, n_documents=24, n_classes=3):
    random = np.random.default_rng(seed)
    labels = np.arange(n_documents) % n_classes
    texts = [
        " ".join(f"w{word + label}" for word in random.zipf(1.5, random.integers(12))) for label in labels
    ]
    return texts, labels


def predictions(texts, labels, weighting, family, parameter, n_threads=2):
    terms, labels = tokenize_texts(Analysis(), texts), encode_labels(labels)
    held_out = LeaveOneOutScorer(terms, shared_pairs(terms, labels), weighting, labels)
    return held_out.predict(family, parameter, slice(0, len(texts)), n_threads, with_scores=True)


def left_out(*arguments):
    return centred(predictions(*arguments).scores[:, :, 1])


def centred(scores):
    return scores - np.mean(scores, axis=-1, keepdims=True)


def weighted(X, weighting):
    if weighting != "tfidf":
        return X * 1.0 if weighting == "count" else (X > 0) * 1.0
    return np.log1p(X) / np.maximum(np.linalg.norm(np.log1p(X), axis=1, keepdims=True), 1e-300)


def idf_of(X):
    return np.log((1 + len(X)) / (1 + (X > 0).sum(0))) + 1


def entropy_weights(counts, totals, n_mentions):
    masses = counts * (totals.mean() / totals)[:, None] + 0.3 * totals.sum() / n_mentions / len(counts)
    return np.maximum(1 - stats.entropy(masses) / np.log(len(counts)), 1e-6)


@pytest.mark.parametrize(("seed", "n_classes"), [(0, 3), (1, 11)])
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("weighting", ["count", "binary"])
def test_equals_refitting(seed, n_classes, family, weighting):
    texts, labels = corpus(seed, 24, n_classes)
    scores = left_out(texts, labels, weighting, family, 0.3)[:, 0]
    smoothing = JelinekMercer(0.3, "continuation") if family == "jelinek-mercer" else Laplace(0.3)
    model = "complement" if family == "complement" else "multinomial"
    for row, text in enumerate(texts):
        refit = TextClassifier(
            model=model, smoothing=smoothing, weighting=weighting, class_prior=[1] * n_classes
        )
        refit.fit(texts[:row] + texts[row + 1 :], np.delete(labels, row))
        assert_allclose(scores[row], centred(refit.predict_joint_log_proba([text])[0]), atol=2e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weighting", ["count", "tfidf"])
def test_equals_refitting_with_idf_and_class_balance_held(seed, weighting):
    texts, labels = corpus(seed)
    scores = left_out(texts, labels, weighting, "laplace", 0.1)
    X = CountVectorizer().fit_transform(texts).toarray()
    idf = idf_of(X) if weighting == "tfidf" else np.ones(X.shape[1])
    values, members = weighted(X, weighting) * idf, np.eye(3)[labels].T
    for row in range(len(texts)):
        others = np.arange(len(texts)) != row
        known = X[others].any(axis=0)
        counts = members[:, others] @ values[others][:, known]
        table = np.log((counts + 0.1) / (counts + 0.1).sum(axis=1, keepdims=True))
        query = weighted(X[[row]][:, known], weighting)[0] * idf[known]
        weights = entropy_weights(counts, members @ values.sum(axis=1), (X > 0).sum())
        assert_allclose(
            scores[row], centred([table @ (query * weights**power) for power in ENTROPY_POWERS]), atol=2e-5
        )


def test_the_best_class_has_the_highest_score_with_the_prior_of_the_others():
    texts, labels = corpus(0, 100, 11)
    best, scores = predictions(texts, labels, "count", "laplace", 0.1)
    assert_allclose(np.take_along_axis(scores, best[..., None], -1)[..., 0], scores.max(axis=-1), atol=1e-4)
    others = np.bincount(labels) - np.eye(11)[labels]
    assert_allclose(scores[:, 0, 0] - scores[:, 0, 1], np.log(others))


def test_threads_and_instruction_set_change_no_bit():
    cases = [(*corpus(0, 2000, 11), "tfidf", family, 0.3) for family in FAMILIES]
    script = f"""
import pickle, sys
from {__name__} import predictions
pickle.dump([predictions(*case, 1) for case in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
"""
    environment = os.environ | {"FASTNB_SIMD": "portable", "PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps(cases), env=environment
    )
    for case, portable in zip(cases, pickle.loads(output), strict=True):
        for ours, theirs in zip(predictions(*case), portable, strict=True):
            assert_array_equal(ours, theirs)


@pytest.mark.parametrize("power", [0, 0.5])
def test_tfidf_follows_its_formula(power):
    (texts, labels), (queries, _) = corpus(0, 60), corpus(1)
    vectorizer = CountVectorizer().fit(texts)
    X, Q = vectorizer.transform(texts).toarray(), vectorizer.transform(queries).toarray()
    expected = MultinomialNB().fit(weighted(X, "tfidf") * idf_of(X), labels)
    counts = expected.feature_count_
    Q = weighted(Q, "tfidf") * idf_of(X) * entropy_weights(counts, counts.sum(axis=1), (X > 0).sum()) ** power
    model = TextClassifier(weighting="tfidf", entropy_power=power).fit(texts, labels)
    assert_allclose(model.predict_joint_log_proba(queries), expected.predict_joint_log_proba(Q), atol=1e-7)


def test_tfidf_merges_and_forgets_exactly():
    texts, labels = corpus(2, 90)
    whole, head, tail = (
        TextClassifier(weighting="tfidf").fit(texts[rows], labels[rows])
        for rows in (slice(None), slice(30), slice(30, None))
    )
    assert_array_equal(head.merge(tail).predict_proba(texts), whole.predict_proba(texts))
    assert_array_equal(whole.forget(texts[30:], labels[30:]).predict_proba(texts), head.predict_proba(texts))
