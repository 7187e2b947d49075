"""What a smoother is given, and what it gives back."""

from typing import NamedTuple

import numpy as np

from fastnb._base.counts import Counts as Counts  # pickles of release 0.1.0 look for it here


class Estimate(NamedTuple):
    """P(word | class), without a classes x words table.

    Attributes
    ----------
    seen : ndarray of shape (n_pairs,)
        The probability of each pair in `Counts`, in its order.
    class_weight : ndarray of shape (n_classes,)
    background : ndarray of shape (n_words,)
        Any other pair has `class_weight[class] * background[word]`.

    Examples
    --------
    >>> from fastnb.smoothing import Laplace
    >>> estimate = Laplace().estimate(Counts.from_dense(np.array([[3.0, 1.0, 0.0, 0.0]])))
    >>> estimate.seen.tolist(), float(estimate.class_weight[0] * estimate.background[2])
    ([0.5, 0.25], 0.125)
    """

    seen: np.ndarray
    class_weight: np.ndarray
    background: np.ndarray
