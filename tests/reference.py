"""Slow, obvious implementations to compare against, for inputs that scikit-learn gets wrong."""

import itertools
import re
import unicodedata

import numpy as np

MAX_WORD_LENGTH = 256
INVISIBLE = dict.fromkeys([0xAD, 0x200C, 0x200D, 0xFEFF, *range(0xFE00, 0xFE10), *range(0xE0100, 0xE01F0)])
UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


class Multinomial:
    """Multinomial Naive Bayes on dense arrays. alpha is a number or one number per feature."""

    def __init__(self, X, y, sample_weight=None, alpha=1.0):
        self.classes, codes = np.unique(y, return_inverse=True)
        weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        membership = (codes == np.arange(len(self.classes))[:, None]) * weights
        self.class_count = membership.sum(axis=1)
        self.feature_count = membership @ np.asarray(X, dtype=float)
        smoothed = self.feature_count + alpha
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(self.class_count / self.class_count.sum())
            self.log_prob = np.log(smoothed / smoothed.sum(axis=1, keepdims=True))

    def joint(self, X):
        # Zero counts are left out, because 0 x log(0) would be NaN.
        return self.log_prior + np.array([self.log_prob[:, row > 0] @ row[row > 0] for row in np.asarray(X)])

    def log_proba(self, X):
        joint = self.joint(X)
        return joint - np.logaddexp.reduce(joint, axis=1, keepdims=True)

    def predict(self, X):
        return self.classes[self.joint(X).argmax(axis=1)]


def normalize(text):
    """The text in NFKC, with its case folded and without invisible characters."""
    folded = unicodedata.normalize("NFKC", text.translate(INVISIBLE)).casefold()
    return unicodedata.normalize("NFKC", re.sub("i\u0307+", "i", folded))


def tokenize(text, min_length=2, pairs_unspaced=True):
    """The words that TextClassifier finds in a text."""
    tokens = []
    for kind, group in itertools.groupby(_clusters(normalize(text)), _kind):
        run = list(group)
        if kind == "unspaced":
            pairs = [left + right for left, right in itertools.pairwise(run)]
            tokens += pairs if pairs and pairs_unspaced else run
        elif kind == "word" and len(word := "".join(run)) >= min_length:
            tokens.append(word[:MAX_WORD_LENGTH])
    return tokens


def _clusters(text):
    """Each character together with the marks that follow it."""
    clusters = []
    for character in text:
        if clusters and unicodedata.category(character).startswith("M"):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


def _kind(cluster):
    base = cluster[0]
    if base != "_" and unicodedata.category(base)[0] not in "LN":
        return "separator"
    return "unspaced" if unicodedata.name(base, "").startswith(UNSPACED_SCRIPTS) else "word"
