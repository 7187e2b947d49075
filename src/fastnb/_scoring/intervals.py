"""Gives accuracy and F1 their 95% confidence intervals."""

import math

import numpy as np

from fastnb._scoring.model_card import Estimate

Z = 1.959964  # the normal quantile that leaves 2.5% in each tail


def estimate_share(share: float, n: float) -> Estimate:
    """Return a share of `n` independent trials with its Wilson interval."""
    pull = Z * Z / n
    centre = (share + pull / 2) / (1 + pull)
    half = Z * math.sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull)
    return Estimate(share, min(max(centre - half, 0.0), share), max(min(centre + half, 1.0), share))


def estimate_f1(hits: np.ndarray, mentions: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> Estimate:
    """Return the mean F1 over classes, with an interval that takes documents as independent.

    Each item is a (document, class) pair. `mentions` is how often it is true or predicted, and `hits` how
    often both. The variance is by the delta method, and the interval is Wilson's for the number of trials
    that has this variance. That number is at most what the classes' sizes allow, because a class of a few
    documents that were all right, or all wrong, shows no variance.
    """
    totals = np.bincount(columns, mentions)
    is_used, n_classes = totals > 0, np.count_nonzero(totals)
    f1 = 2 * np.bincount(columns, hits) / np.where(is_used, totals, 1)
    value = min(float(f1.sum() / n_classes), 1.0)
    influences = np.bincount(rows, (2 * hits - f1[columns] * mentions) / totals[columns]) / n_classes
    variance, most = float((influences**2).sum()), int(n_classes) ** 2 / float((2 / totals[is_used]).sum())
    n = value * (1 - value) / variance if variance > 1e-20 and 0 < value < 1 else most
    return estimate_share(value, min(n, most))


def allow_for_selection(estimate: Estimate, n_candidates: int) -> Estimate:
    """Return the estimate with a lower low end, for a score that is the best of several on the same data.

    The best of k normal errors is expected to be at most sqrt(2 log k) deviations high. Candidates mostly
    agree, so the part of the error that they do not share is taken as half of the standard error.
    """
    optimism = math.sqrt(2 * math.log(max(n_candidates, 1))) * (estimate.value - estimate.low) / Z / 2
    return estimate._replace(low=max(estimate.low - optimism, 0.0))
