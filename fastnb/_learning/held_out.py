"""Chooses the documents to hold out, so that a held-out document leaves no copy of itself behind."""

import numpy as np

from fastnb._learning.sample import Sample
from fastnb._text.analysis import Analysis

FOLDS = 5


def held_out_folds(sample: Sample, fold_size: int, n_rows: int) -> list[np.ndarray]:
    """Return disjoint folds of about `fold_size` rows of the sample, with about `n_rows` rows in all.

    Copies of a document are always in one fold, and near-duplicates usually are.
    """
    order = order_by_similarity(sample)
    keys = sample.copy_keys[order]
    starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
    ends = np.append(np.arange(fold_size, n_rows, fold_size), n_rows)
    cuts = np.unique(np.append(starts, len(order))[np.searchsorted(starts, np.minimum(ends, len(order)))])
    return [fold for fold in np.split(order, cuts)[:-1] if len(fold) < len(order)]


def order_by_similarity(sample: Sample) -> np.ndarray:
    """Return a random order of the rows in which copies are adjacent, and quotations tend to be.

    Left among the training documents, they would make a held-out one look easier than a new one is. Rows are
    grouped by a weighted min-hash, which favours the rarest words that a document shares with another.
    """
    words = sample.tokens(Analysis())
    _, firsts, copies = np.unique(sample.copy_keys, return_index=True, return_inverse=True)
    is_first = np.zeros(len(copies), bool)
    is_first[firsts] = True
    frequencies = words.document_counts
    if not is_first.all():  # a word that only copies share says nothing about other documents
        frequencies = np.bincount(words.ids[np.repeat(is_first, words.sizes)], minlength=len(frequencies))
    random = np.random.default_rng(0)
    ranks = np.where(frequencies > 1, random.exponential(size=len(frequencies)) * frequencies, np.inf)
    keys = np.minimum.reduceat(np.append(ranks.take(words.ids), np.inf), words.indptr[:-1])[firsts]
    has_key = (words.sizes[firsts] > 0) & (keys < np.inf)
    groups = np.unique(np.where(has_key, keys, -1.0 - np.arange(len(keys))), return_inverse=True)[1]
    return np.lexsort((copies, random.permutation(len(keys))[groups][copies]))
