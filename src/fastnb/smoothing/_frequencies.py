"""Estimates from frequencies of frequencies: how many pairs were seen once, twice and so on."""

from typing import NamedTuple

import numpy as np

DEFAULT_DISCOUNT = 0.75
ROUNDING_ERROR = 1e-9  # as left by adding and subtracting weights
Z_95 = 1.96


def are_whole(values: np.ndarray) -> bool:
    """Tell whether all values are whole numbers, up to rounding error."""
    nearest = np.rint(values)
    return bool(np.all(np.abs(values - nearest) <= ROUNDING_ERROR * nearest))


def ney_discount(values: np.ndarray) -> float:
    """Return the discount n1 / (n1 + 2 n2) of Ney, Essen and Kneser (1994), or else a default."""
    nearest = np.rint(values)
    once, twice = np.count_nonzero(nearest == 1), np.count_nonzero(nearest == 2)
    return float(once / (once + 2 * twice)) if once and twice and are_whole(values) else DEFAULT_DISCOUNT


def katz_ratios(values: np.ndarray, k: int) -> np.ndarray:
    """Return the share that each count from 1 to k keeps (Katz 1987).

    k is lowered until every share is in (0, 1]. The result is empty if no k will do.
    """
    counts, frequency = np.unique(values[values <= min(k, len(values)) + 1], return_counts=True)
    unbroken = np.count_nonzero(counts == np.arange(1, len(counts) + 1))
    mass = (counts * frequency)[:unbroken]
    for limit in range(unbroken - 1, 1, -1):
        beyond = mass[limit] / mass[0]
        if beyond < 1:
            ratios = (mass[1 : limit + 1] / mass[:limit] - beyond) / (1 - beyond)
            if np.all((ratios > 0) & (ratios <= 1)):
                return ratios
    return np.empty(0)


class Adjusted(NamedTuple):
    values: np.ndarray  # for each pair; unchanged in a group with no fit
    singletons: np.ndarray  # for each group
    has_fit: np.ndarray  # for each group


def simple_good_turing(values: np.ndarray, groups: np.ndarray, n_groups: int) -> Adjusted:
    """Return the Simple Good-Turing counts of Gale and Sampson (1995) for every group at once.

    A group's counts add up to N - n1. A fit needs singletons, some larger count, and a log-log
    slope below -1.
    """
    distinct, ranks = np.unique(values, return_inverse=True)
    keys = groups.astype(np.int64) * len(distinct) + ranks
    keys, row_of_pair, frequency = np.unique(keys, return_inverse=True, return_counts=True)
    # One row for each count that occurs in a group, in order of group and then count.
    group, count = keys // len(distinct), distinct[keys % len(distinct)]

    singletons = np.bincount(group, frequency * (count == 1), n_groups)
    slope = _log_log_slopes(group, count, frequency, n_groups)
    has_fit = (singletons > 0) & (slope < -1 - ROUNDING_ERROR)
    smoothed = count * (1 + 1 / count) ** np.where(has_fit, slope + 1, 0)[group]
    adjusted = _switch_to_smoothed_counts(group, count, frequency, smoothed)

    repeated = np.bincount(group, frequency * count * (count > 1), n_groups)
    adjusted *= repeated[group] / np.bincount(group, frequency * adjusted, n_groups)[group]
    return Adjusted(np.where(has_fit[group], adjusted, count)[row_of_pair], singletons, has_fit)


def _log_log_slopes(group: np.ndarray, count: np.ndarray, frequency: np.ndarray, n_groups: int) -> np.ndarray:
    """Return each group's regression slope of log frequency on log count.

    Each frequency is first averaged over the gaps beside it. A group of one row has the slope 0.
    """
    gap_below = np.where(np.diff(group, prepend=-1) == 0, np.diff(count, prepend=0), count)
    gap_above = np.where(np.diff(group, append=-1) == 0, np.roll(gap_below, -1), gap_below)
    x, y = np.log(count), np.log(frequency / (gap_below / 2 + gap_above / 2))
    x -= np.bincount(group, x)[group] / np.bincount(group)[group]
    spread = np.bincount(group, x * x, n_groups)
    return np.divide(np.bincount(group, x * y, n_groups), spread, out=np.zeros(n_groups), where=spread > 0)


def _switch_to_smoothed_counts(
    group: np.ndarray, count: np.ndarray, frequency: np.ndarray, smoothed: np.ndarray
) -> np.ndarray:
    """Return Turing's adjusted counts, and the smoothed ones from where the two first agree."""
    has_next = (np.diff(group, append=-1) == 0) & (np.diff(count, append=0) == 1)
    ratio = np.where(has_next, np.roll(frequency, -1), 0) / frequency
    turing = (count + 1) * ratio
    deviation = (count + 1) * np.sqrt(ratio * (1 + ratio) / frequency)
    switches = ~has_next | (np.abs(turing - smoothed) <= Z_95 * deviation)
    so_far = np.cumsum(switches)
    before_group = (so_far - switches)[np.searchsorted(group, group)]
    return np.where(so_far > before_group, smoothed, turing)
