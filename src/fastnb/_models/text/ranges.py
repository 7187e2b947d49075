"""Adds the statistics of several threads in parallel, each thread taking one range of the sorted terms."""

import operator
from bisect import bisect_left
from dataclasses import replace
from functools import partial, reduce
from itertools import pairwise

import numpy as np

from fastnb._base.counts import Counts
from fastnb._base.threads import run_tasks
from fastnb._models.text.statistics import TextStatistics
from fastnb._text.terms import Terms

RANGE_TERMS = 1 << 16  # with fewer, joining the ranges takes as long as the threads save


def add_by_ranges(parts: list[TextStatistics]) -> TextStatistics:
    """Return the sum of statistics that have no dropped terms or corpus totals, on a thread for each.

    The list that is given is used up, so that the parts are freed early.
    """
    terms = max((part.terms for part in parts), key=len)
    n_ranges = min(len(parts), len(terms) // RANGE_TERMS)
    if n_ranges <= 1:
        return _add_in_pairs(parts, len(parts))
    pivots = [_term_bytes(terms, len(terms) * i // n_ranges) for i in range(1, n_ranges)]
    del terms
    bounds = [list(pairwise([0, *_find_places(part.terms, pivots), len(part.terms)])) for part in parts]

    def add_range(_: int, number: int) -> TextStatistics:
        cut = [_cut_range(part, *own[number]) for part, own in zip(parts, bounds, strict=True)]
        return _add_in_pairs(cut, len(parts) // n_ranges)

    sums = run_tasks(add_range, range(n_ranges), n_ranges)
    parts.clear()
    return _concatenate_ranges(sums)


def _add_in_pairs(parts: list[TextStatistics], n_threads: int) -> TextStatistics:
    """Return the sum of the parts, added as a balanced tree. The list that is given is used up."""
    while len(parts) > 1:
        pairs = [parts[start : start + 2] for start in range(0, len(parts), 2)]
        parts[:] = run_tasks(lambda _, pair: reduce(operator.add, pair), pairs, n_threads)
    return parts[0]


def _term_bytes(terms: Terms, index: int) -> bytes:
    return terms.text[terms.offsets[index] : terms.offsets[index + 1]].tobytes()


def _find_places(terms: Terms, pivots: list[bytes]) -> list[int]:
    """Return how many of the sorted terms come before each pivot."""
    return [bisect_left(range(len(terms)), pivot, key=partial(_term_bytes, terms)) for pivot in pivots]


def _cut_range(part: TextStatistics, start: int, stop: int) -> TextStatistics:
    """Return the statistics of terms `start` to `stop`, with the numbers of documents of the whole."""
    table = part.by_class.counts
    offsets, indptr = part.terms.offsets[start : stop + 1], table.indptr[start : stop + 1]
    cells = slice(indptr[0], indptr[-1])
    table = Counts(indptr - indptr[0], table.classes[cells], table.values[cells], table.n_classes)
    return TextStatistics(
        Terms(part.terms.text[offsets[0] : offsets[-1]], offsets - offsets[0]),
        part.occurrences[start:stop],
        part.document_counts[start:stop],
        part.n_documents,
        replace(part.by_class, counts=table),
    )


def _concatenate_ranges(ranges: list[TextStatistics]) -> TextStatistics:
    """Return the statistics of consecutive ranges of terms as one, joining several arrays at a time."""
    tables = [part.by_class.counts for part in ranges]
    steps = [
        partial(np.concatenate, [table.values for table in tables]),
        partial(np.concatenate, [part.terms.text for part in ranges]),
        partial(np.concatenate, [part.occurrences for part in ranges]),
        partial(np.concatenate, [part.document_counts for part in ranges]),
        partial(np.concatenate, [table.classes for table in tables]),
        partial(concatenate_offsets, [table.indptr for table in tables]),
        partial(concatenate_offsets, [part.terms.offsets for part in ranges]),
    ]
    values, text, occurrences, document_counts, classes, indptr, offsets = run_tasks(
        lambda _, step: step(), steps, len(ranges)
    )
    first = ranges[0]
    by_class = replace(first.by_class, counts=Counts(indptr, classes, values, tables[0].n_classes))
    return TextStatistics(Terms(text, offsets), occurrences, document_counts, first.n_documents, by_class)


def concatenate_offsets(parts: list[np.ndarray]) -> np.ndarray:
    """Return the offsets into the concatenation of arrays, from the offsets into each."""
    joined, start = np.empty(1 + sum(len(part) - 1 for part in parts), np.int64), 0
    joined[0] = 0
    for part in parts:
        np.add(part[1:], joined[start], out=joined[start + 1 : start + len(part)])
        start += len(part) - 1
    return joined
