"""Cuts a numeric column into bins that hold about as many values each."""

import numpy as np

MAX_BINS = 32
MIN_BINS = 4


def bin_edges(numbers: np.ndarray) -> tuple[float, ...]:
    """Return the edges of bins that hold about equally many of the numbers.

    A value's bin is the number of edges below it. A value that would fill a bin has one of its own.
    """
    n_bins = int(np.clip(np.sqrt(len(numbers)) / 2, MIN_BINS, MAX_BINS))
    values, counts = np.unique(numbers, return_counts=True)
    is_common = counts * n_bins >= len(numbers)
    ends_bin = is_common[:-1] | is_common[1:] | (len(values) <= n_bins)
    others = np.cumsum(np.where(is_common, 0, counts))
    n_others = max(n_bins - int(is_common.sum()), 1)
    ends_bin |= np.diff(others * n_others // max(others[-1], 1), prepend=0)[:-1] > 0
    halfway = values[:-1] / 2 + values[1:] / 2
    return tuple(np.unique(halfway[ends_bin]).tolist())
