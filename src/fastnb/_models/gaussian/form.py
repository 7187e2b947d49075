"""Scores real values by normal densities, or by Student's."""

from typing import NamedTuple

import numpy as np

from fastnb._base.immutable import cached
from fastnb._native.scoring.gaussian import GaussianScorer
from fastnb._native.scoring.gaussian_student import StudentScorer
from fastnb._native.scoring.scorers import Scorer
from fastnb._scoring.forms import Contributions, LinkSettings


class Densities(NamedTuple):
    """The parameters of each feature's density in each class. `epsilon` was added to the variances."""

    epsilon: float
    means: np.ndarray
    variances: np.ndarray  # classes x features, smoothed; zero only where they play no part
    student_shape: np.ndarray | None = None  # half the degrees of freedom, if the densities are Student's


class GaussianForm:
    """The scoring function of a Gaussian model. A feature whose variance is zero is left out."""

    def __init__(self, densities: Densities, bias: np.ndarray, link: LinkSettings) -> None:
        self.bias, self.link = bias, link
        _, means, variances, shape = densities
        used = variances > 0
        widths = np.sqrt(np.where(used, variances, 1))
        if shape is None:
            self._powers, log_peaks = None, -np.log(np.sqrt(2 * np.pi) * widths)
        else:
            from scipy.special import poch

            shape = np.broadcast_to(shape, means.shape)
            widths = np.sqrt(2 * shape) * widths
            self._powers, log_peaks = shape + 0.5, np.log(poch(shape, 0.5)) - np.log(np.sqrt(np.pi) * widths)
        self._means, self._scales, self._log_peaks = used * means, used / widths, used * log_peaks

    @cached
    def _scorer(self) -> Scorer:
        """The kernel for normal densities, or for Student's."""
        peak = self.bias + self._log_peaks.sum(axis=1)
        if self._powers is None:
            return GaussianScorer(self._means, self._scales, peak)
        return StudentScorer(self._means, self._scales, self._powers, peak)

    def scorer(self, best_only: bool, n_jobs: int | None) -> Scorer:
        """Return the kernel that scores rows."""
        return self._scorer

    def contributions(self, ids: np.ndarray, values: np.ndarray) -> Contributions:
        """Return the log density of each feature of one row in each class."""
        row = np.bincount(ids, values, self._means.shape[1])
        squares = np.square((row - self._means) * self._scales)
        falls = squares / 2 if self._powers is None else self._powers * np.log1p(squares)
        return Contributions(np.arange(len(row)), (self._log_peaks - falls).T, self.bias)
