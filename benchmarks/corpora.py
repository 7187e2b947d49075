"""Loads corpora from the folder that FASTNB_DATA names, and draws seeded dense matrices.

A corpus is NAME.jsonl.gz, with one {"label", "text"} object a line, or with a list of "labels".
Without the variable, the by-date
split of 20 Newsgroups is downloaded through scikit-learn.
"""

import gzip
import json
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.datasets import fetch_20newsgroups
from sklearn.feature_extraction.text import CountVectorizer

DOWNLOADABLE = {"20news-train": "train", "20news-test": "test"}
N_ROWS, N_FEATURES, N_CLASSES, N_CATEGORIES = 1_000_000, 50, 10, 10


class MissingCorpusError(Exception):
    """The corpus is not on disk and cannot be downloaded."""


class Corpus(NamedTuple):
    texts: list[str]
    labels: list[str]


def take_rows(corpus: Corpus, rows: np.ndarray) -> Corpus:
    return Corpus(*([column[row] for row in rows.tolist()] for column in corpus))


@cache
def load(name: str) -> Corpus:
    folder = os.environ.get("FASTNB_DATA")
    if not folder and name in DOWNLOADABLE:
        news = fetch_20newsgroups(subset=DOWNLOADABLE[name])
        return Corpus(news.data, [news.target_names[index] for index in news.target])

    file_name = f"{name}.jsonl.gz"
    if not folder or not Path(folder, file_name).is_file():
        raise MissingCorpusError(
            f'Set FASTNB_DATA to a folder that holds {file_name}, with one {{"label", "text"}} object a line.'
        )
    with gzip.open(Path(folder, file_name), "rb") as file:
        records = [json.loads(line) for line in file]
    return Corpus(
        [record["text"] for record in records],
        [record.get("labels", record.get("label")) for record in records],
    )


def shuffled(name: str) -> list[tuple[str, str]]:
    """Texts with their labels, for learners that go in order."""
    examples = list(zip(*load(name), strict=True))
    return [examples[index] for index in np.random.default_rng(0).permutation(len(examples))]


def median_document(name: str) -> str:
    by_length = sorted(load(name).texts, key=len)
    return by_length[len(by_length) // 2]


@cache
def stacked_counts(name: str, times: int) -> tuple[sparse.csr_matrix, np.ndarray]:
    """scikit-learn's count matrix of the corpus, repeated, with integer labels as its loaders give."""
    texts, labels = load(name)
    counts = CountVectorizer().fit_transform(texts)
    _, targets = np.unique(labels, return_inverse=True)
    return sparse.vstack([counts] * times, format="csr"), np.tile(targets, times)


@cache
def measurements() -> tuple[np.ndarray, np.ndarray]:
    """Normal float64 features, with means and spreads that leave the classes overlapping."""
    rng = np.random.default_rng(0)
    y = rng.integers(N_CLASSES, size=N_ROWS)
    X = rng.standard_normal((N_ROWS, N_FEATURES))
    X *= rng.uniform(0.8, 1.2, (N_CLASSES, N_FEATURES))[y]
    X += rng.normal(0, 0.3, (N_CLASSES, N_FEATURES))[y]
    return X, y


@cache
def categories() -> tuple[np.ndarray, np.ndarray]:
    """Category codes as int64, which scikit-learn reads without converting."""
    rng = np.random.default_rng(0)
    y = rng.integers(N_CLASSES, size=N_ROWS)
    return rng.binomial(N_CATEGORIES - 1, rng.uniform(0.4, 0.6, (N_CLASSES, N_FEATURES))[y]), y


def zipf_words(n_documents: int, n_classes: int, n_words: int, length: int, seed: int = 0):
    """Word numbers with P(rank r) near 1/r, and labels. A tenth of the words are shifted by the class."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(n_classes, size=n_documents)
    words = np.exp(rng.uniform(0, np.log(n_words + 1), (n_documents, length))).astype(np.int32) - 1
    topical = words[:, : length // 10]
    topical[:] = (topical + labels[:, None] * (n_words // n_classes)) % n_words
    return words, labels


@cache
def zipf_counts() -> tuple[sparse.csr_matrix, np.ndarray]:
    """100,000 documents of 100 words, with 1,000 classes and 100,000 columns."""
    blocks, labels = [], []
    for seed in range(10):
        words, block_labels = zipf_words(10_000, 1000, 100_000, 100, seed)
        arrays = np.ones(words.size, np.int64), words.ravel(), np.arange(0, words.size + 1, 100, np.int32)
        blocks.append(sparse.csr_matrix(arrays, shape=(10_000, 100_000)))
        blocks[-1].sum_duplicates()
        labels.append(block_labels)
    return sparse.vstack(blocks, format="csr"), np.concatenate(labels)
