"""A limit on the memory that counting may use.

No count is too high, and no term is short by more than `max_undercount_` occurrences over all classes, times
the largest sample weight. So every term that occurs more often than that is kept. Document counts and priors
stay exact. Which terms are dropped depends on the budget and on the order and batching of the documents, but
not on the number of threads. The budget does not cover calibration, tuning, scorers or merging.
"""

import operator
import sys
from dataclasses import replace
from functools import reduce
from typing import TypeVar

import numpy as np

from fastnb._base.checks import check_size
from fastnb._models.text.statistics import TextStatistics
from fastnb._text.analysis import Analysis

Size = TypeVar("Size", int, float, np.ndarray)

SMALLEST_BUDGET = 10**7
# Bytes at the peak, when hash tables are at their emptiest and counts are being copied.
TERM_COST, TEXT_COST, PAIR_COST = 128, 3, 36
THREAD_COST = 4 * 10**6
# Shares of the budget. What is left over is for the model that is being added to, and the allocator's waste.
FULL_SHARE, AFTER_DROPPING, ONE_ROUND = 0.5, 0.3, 0.2
DROPPED = (
    "The counts outgrew the memory budget, so the rarest terms were dropped. The model records the most that "
    "any term's count is short by: see max_undercount_ or `fastnb info`. A larger budget keeps more."
)


def budget_in_bytes(max_memory: object) -> int | None:
    """Return the budget in bytes, from None, a number of bytes, or a size such as "2GB"."""
    if max_memory is None:
        return None
    budget = check_size("max_memory", max_memory)
    if budget < SMALLEST_BUDGET:
        raise ValueError(f"max_memory must be at least {SMALLEST_BUDGET // 10**6}MB, not {budget:,} bytes.")
    return min(budget, sys.maxsize)


def cost(n_terms: int, text_size: Size, n_pairs: Size) -> Size:
    """Return the bytes needed to count this many terms, bytes of their text, and (class, term) pairs."""
    return TERM_COST * n_terms + TEXT_COST * text_size + PAIR_COST * n_pairs


def estimate_memory(statistics: TextStatistics) -> int:
    """Return the memory that counting these statistics may take, in bytes."""
    n_pairs = len(statistics.by_class.counts.values) + (len(statistics.terms) if statistics.totals else 0)
    return cost(len(statistics.terms), len(statistics.terms.text), n_pairs)


def round_bytes(analysis: Analysis, budget: int) -> int:
    """Return how much text may be counted between two looks at the memory, even if every term in it is
    new.
    """
    low, high = analysis.ngram_range
    unit_bytes = 4 if analysis.analyzer == "word" else 1  # a word too short to be new takes no memory
    n_sizes = high - low + 1
    per_unit = cost(n_sizes, n_sizes * unit_bytes * (low + high) / 2, n_sizes)
    return max(int(ONE_ROUND * budget * unit_bytes / per_unit), 1)


def merge_parts(parts: list[TextStatistics], budget: int | None) -> list[TextStatistics]:
    """Return the parts within the budget, added up until each has under half the terms of the one before.

    The list that is given is used up.
    """
    parts = parts if budget is None else cut_to_budget(parts, budget)
    while len(parts) > 1 and len(parts[-2].terms) <= 2 * len(parts[-1].terms):
        parts[-2:] = [parts[-2] + parts[-1]]
    return parts


def cut_to_budget(parts: list[TextStatistics], budget: int) -> list[TextStatistics]:
    """Return the parts as they are if they fit, or else their sum, less its rarest terms if need be.

    In that case the list is emptied, so that the parts are freed early.
    """
    if sum(map(estimate_memory, parts)) <= FULL_SHARE * budget:
        return parts
    total = reduce(operator.add, reversed(parts))
    parts.clear()
    return [
        total
        if estimate_memory(total) <= FULL_SHARE * budget
        else _drop_rarest_terms(total, AFTER_DROPPING * budget)
    ]


def _drop_rarest_terms(statistics: TextStatistics, room: float) -> TextStatistics:
    """Return the statistics with only as many of the commonest terms as fit in `room` bytes.

    This is a step of Misra and Gries' algorithm. Its decrements are kept apart, so that counts stay whole.
    """
    charges = np.zeros(len(statistics.terms), np.int64) if statistics.charges is None else statistics.charges
    # Ties are broken by a fixed draw, so that no part of the alphabet is favoured.
    keys = np.random.default_rng(0).uniform(0, 0.5, len(charges))
    keys += charges
    keys -= statistics.occurrences
    most_kept = int(room // TERM_COST)
    best = np.argsort(keys)[: most_kept + 1].copy()
    del keys
    offsets, indptr = statistics.terms.offsets, statistics.by_class.counts.indptr
    costs = cost(
        1, offsets[best + 1] - offsets[best], indptr[best + 1] - indptr[best] + bool(statistics.totals)
    )
    n_kept = int(np.searchsorted(np.cumsum(costs), room))
    charge = int(statistics.occurrences[best[n_kept]] - charges[best[n_kept]])
    chosen = np.zeros(len(charges), bool)
    chosen[best[:n_kept]] = True
    kept = statistics.select(chosen)
    return replace(kept, max_undercount=kept.max_undercount + charge, charges=charges[chosen] + charge)
