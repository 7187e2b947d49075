"""Bounds the default model's vocabulary, and chooses the terms that get a weight in every class.

Each choice is a threshold on the number of documents, so it does not depend on the order of the terms.
"""

from dataclasses import replace

import numpy as np

from fastnb._models.nbsvm.statistics import NbsvmStatistics
from fastnb._native.nbsvm.keys import mark_words
from fastnb._text.terms import Terms

MAX_BYTES = 200_000_000  # of a table, without a budget. Past it, rare terms are dropped until half is left.
BUDGET_SHARE = 4  # adding to a table takes a few times its size
BYTES_PER_TERM, BYTES_PER_CELL = 40, 16
MANY_TERMS = 500_000  # past these, a fit drops the word pairs that only one document has
FULL_FROM_DOCUMENTS = 10
LARGEST_THRESHOLD = 1 << 20  # on the number of documents
MAX_FULL_CELLS = 1 << 23


def max_table_bytes(budget: int | None) -> int:
    """Return the size that a table may grow to under this memory budget."""
    return MAX_BYTES if budget is None else budget // BUDGET_SHARE


def bound_vocabulary(statistics: NbsvmStatistics, budget: int | None, n_jobs: int | None) -> NbsvmStatistics:
    """Return the statistics, less their rarest terms if the table has outgrown its limit."""
    limit = max_table_bytes(budget)
    if sum(BYTES_PER_TERM * len(own) + BYTES_PER_CELL * len(own.cells) for own in statistics.layers) <= limit:
        return statistics
    table = statistics.table
    sizes = BYTES_PER_TERM + BYTES_PER_CELL * np.diff(table.indptr)
    if sizes.sum() <= limit:
        return statistics.with_table(table)
    least = min(least_count_within(table.document_counts, sizes, limit // 2), table.document_counts.max())
    kept = table.take(np.flatnonzero(table.document_counts >= least), n_jobs)
    if (n_bytes := int(sizes[table.document_counts >= least].sum())) > limit:  # no term is rarer than another
        kept = kept.sort_terms().take(np.arange(0, len(kept), 1 + 2 * n_bytes // limit), n_jobs)
    return replace(statistics, layers=(kept,), is_complete=False, has_all_words=False)


def least_count_within(document_counts: np.ndarray, sizes: np.ndarray | None, limit: int) -> int:
    """Return the lowest count for which the terms in at least that many documents fit within `limit`."""
    from_each = np.cumsum(np.bincount(np.minimum(document_counts, LARGEST_THRESHOLD), sizes)[::-1])[::-1]
    return int(np.count_nonzero(from_each > limit))


def choose_full_from(document_counts: np.ndarray, n_classes: int) -> int:
    """Return the number of documents from which a term gets a weight in the classes that never had it."""
    frequent = document_counts[document_counts >= FULL_FROM_DOCUMENTS]
    return max(least_count_within(frequent, None, MAX_FULL_CELLS // n_classes), FULL_FROM_DOCUMENTS)


def choose_useful_terms(terms: Terms, document_counts: np.ndarray) -> np.ndarray:
    """Return a mask of all terms but the word pairs of a single document, which are many and add little."""
    is_prefix_or_ngram = np.isin(terms.text.take(terms.offsets[1:] - 1), list(b"-]"), kind="table")
    is_pair = ~(is_prefix_or_ngram | mark_words(terms.text, terms.offsets))
    return document_counts > is_pair
