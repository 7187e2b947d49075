"""Finds the score that a given share of a corpus reaches, in memory that does not grow with the corpus.

A float's bits, with the negative ones flipped, sort as the floats do. A pass counts the scores by their first
few bits, which shows the bucket that holds the threshold. If that bucket is too full to be kept or dropped
whole, the next pass counts the scores in it by their next few bits. Counts add, so shards are independent.
"""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

PREFIX_BITS = (24, 44, 64)  # 24 bits hold the sign, the exponent and the value to 1 part in 4,096
TOLERANCE = 0.005  # of the count asked for
_SIGN = np.uint64(1 << 63)


def sort_keys(scores: np.ndarray) -> np.ndarray:
    """Return unsigned integers that sort in the same order as these floats."""
    bits = (scores + 0.0).view(np.uint64)  # adding turns -0.0 into 0.0
    return np.where(bits & _SIGN, ~bits, bits | _SIGN)


class Buckets(NamedTuple):
    """A histogram layout, which groups scores by the first `n_bits` bits of their sort keys.

    Only keys that start with the `n_known` bits of `prefix` are counted.
    """

    n_bits: int
    n_known: int = 0
    prefix: int = 0

    def count_scores(self, scores: np.ndarray) -> Counter[str]:
        """Return how many of the scores fall in each bucket."""
        keys = sort_keys(scores) >> np.uint64(64 - self.n_bits)
        inside = keys[keys >> np.uint64(self.n_bits - self.n_known) == self.prefix]
        buckets, sizes = np.unique(inside, return_counts=True)
        return Counter(dict(zip(map(str, buckets.tolist()), sizes.tolist(), strict=True)))


def find_top_fraction_threshold(fraction: float, count: Callable[[Buckets], Counter[str]]) -> float:
    """Return the score threshold that keeps the top `fraction` of a corpus.

    Each call of `count` makes one pass over the corpus. Scores that tie at the threshold are all kept.
    """
    n_known = prefix = n_above = n_wanted = 0
    for n_bits in PREFIX_BITS:
        sizes = {int(bucket): size for bucket, size in count(Buckets(n_bits, n_known, prefix)).items()}
        if not sizes:
            return np.inf
        n_wanted = n_wanted or max(round(fraction * sum(sizes.values())), 1)
        for prefix in sorted(sizes, reverse=True):
            if n_above + sizes[prefix] >= n_wanted:
                break
            n_above += sizes[prefix]
        n_known = n_bits
        if n_above + sizes[prefix] - n_wanted <= TOLERANCE * n_wanted:
            break
    key = np.uint64(prefix << (64 - n_known))
    lowest = float((key ^ _SIGN if key & _SIGN else ~key).view(np.float64))
    return -np.inf if np.isnan(lowest) else lowest  # the bucket of -inf starts among the NaNs
