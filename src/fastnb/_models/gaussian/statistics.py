"""The sufficient statistics of real-valued features, which are weighted means and variances by class."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from fastnb._base.class_mapping import ClassMapping
from fastnb._base.labels import Labels, check_stored_classes, check_total_weight, join_classes, places_in
from fastnb._base.matrix import Matrix
from fastnb._base.stored import Stored, check_array, require
from fastnb._base.threads import run_tasks, thread_count
from fastnb._native.scoring.gaussian import gather_moments

CHUNK_VALUES = 1 << 20
VALUES_PER_PAIR = 32  # at least, in a chunk, so that the chunks' tables stay small beside the data
MAX_PAIRS = 2**26  # of a class and a feature; training needs about 100 bytes for each
UNDERFLOWED = 1e-315  # stands for a variance too small to hold, which must not be taken for none
TOO_LARGE = "Input X contains values so large that their variance overflows float64. Scale them down."


class Moments(NamedTuple):
    """The total weight, the mean and the variance of samples.

    The arrays broadcast together. Where the weight is zero, so are the mean and the variance.
    """

    weight: np.ndarray
    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True, eq=False)
class GaussianStatistics(Stored):
    """The weighted number of rows in each class, and each feature's mean and variance there.

    `means` and `variances` are classes x features, unsmoothed, and zero for a class of no weight.
    """

    classes: np.ndarray
    class_count: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def gather(cls, rows: Matrix, labels: Labels, weights: np.ndarray | None, n_jobs: int | None) -> Self:
        """Compute each feature's mean and variance by class, from a matrix made with `values="real"`."""
        n_classes = len(labels.classes)
        _check_size(n_classes, rows.n_features)
        chunks = rows.chunks(max(CHUNK_VALUES, VALUES_PER_PAIR * n_classes * rows.n_features))
        readers = [rows.reader() for _ in range(min(thread_count(n_jobs), len(chunks)))]

        def measure_chunk(thread: int, chunk: slice) -> Moments:
            """Return the means and variances by class of one chunk of rows."""
            parts = gather_moments(readers[thread], chunk.start, chunk.stop, labels.codes, weights, n_classes)
            return _chunk_moments(*parts)

        return cls._from_moments(
            labels.classes, reduce(pool_moments, run_tasks(measure_chunk, chunks, len(readers)))
        )

    @classmethod
    def _from_moments(cls, classes: np.ndarray, moments: Moments) -> Self:
        """Build the statistics from moments, or raise ValueError if those have overflowed."""
        if not np.isfinite(moments.weight).all():
            raise ValueError("The sample weights are so large that their sum overflows float64.")
        if not (np.isfinite(moments.mean).all() and np.isfinite(moments.variance).all()):
            raise ValueError(TOO_LARGE)
        return cls(classes, moments.weight[:, 0], moments.mean, moments.variance)

    @property
    def n_features(self) -> int:
        return self.means.shape[1]

    def check_stored(self) -> None:
        """Raise ValueError if the fields that were read from a file are invalid."""
        check_stored_classes(self.classes, self.class_count)
        require(np.ndim(self.means) == 2 and np.size(self.means), "means")
        shape = (len(self.classes), np.shape(self.means)[1])
        check_array(self.means, np.float64, shape, "means", low=-np.finfo(np.float64).max)
        check_array(self.variances, np.float64, shape, "variances")

    def overall_moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each feature's overall mean, its mean variance within classes, and its total variance."""
        count = self.class_count
        seen = count > 0
        shares = (count[seen] / count.sum())[:, None]
        origin = self.means[count.argmax()]
        offsets = self.means[seen] - origin
        shift = (shares * offsets).sum(axis=0)
        offsets -= shift
        within = (shares * self.variances[seen]).sum(axis=0)
        return origin + shift, within, within + (shares * offsets * offsets).sum(axis=0)

    def check_no_underflow(self, smoothed_variances: np.ndarray) -> None:
        """Refuse a feature that varies, but so little that it would pass for a constant."""
        suspects = np.flatnonzero(smoothed_variances < np.finfo(np.float64).tiny)
        cells = np.flatnonzero(self.class_count)[:, None], suspects
        varies = (np.ptp(self.means[cells], axis=0) > 0) | self.variances[cells].any(axis=0)
        if varies.any():
            raise ValueError(
                f"Feature {suspects[varies][0]} of X varies so little that its variance underflows float64. "
                "Scale it up."
            )

    def __add__(self, other: Self) -> Self:
        if self.n_features != other.n_features:
            raise ValueError("Moments of different numbers of features do not add.")
        classes = join_classes(self.classes, other.classes)
        _check_size(len(classes), self.n_features)
        check_total_weight(self.class_count, other.class_count)
        return self._from_moments(
            classes, pool_moments(self.moments_for_classes(classes), other.moments_for_classes(classes))
        )

    def relabel(self, mapping: ClassMapping) -> Self:
        """Return the statistics under the new classes, with the moments of joined classes pooled."""
        own = mapping.restrict_to(self.classes)
        shape = (len(own.classes), self.n_features)
        pooled = Moments(np.zeros((len(own.classes), 1)), np.zeros(shape), np.zeros(shape))
        for old, new in enumerate(own.places.tolist()):
            member = Moments(self.class_count[old : old + 1], self.means[old], self.variances[old])
            union = pool_moments(Moments(*(part[new] for part in pooled)), member)
            pooled.weight[new], pooled.mean[new], pooled.variance[new] = union
        return self._from_moments(own.classes, pooled)

    def moments_for_classes(self, classes: np.ndarray) -> Moments:
        """Return the moments laid out for a larger list of classes, with zeros for the new ones."""
        shape = (len(classes), self.n_features)
        moments = Moments(np.zeros((len(classes), 1)), np.zeros(shape), np.zeros(shape))
        places = places_in(classes, self.classes)
        moments.weight[places, 0] = self.class_count
        moments.mean[places] = self.means
        moments.variance[places] = self.variances
        return moments


@np.errstate(over="ignore", invalid="ignore")  # the result is checked
def pool_moments(left: Moments, right: Moments) -> Moments:
    """Return the weight, mean and variance of two samples taken together."""
    weight = left.weight + right.weight
    divisor = np.where(weight > 0, weight, 1)
    left_share, right_share = left.weight / divisor, right.weight / divisor
    gap = right.mean - left.mean
    forward, back = right_share * gap, left_share * gap
    # Stepping from the heavier side keeps equal means equal, and a light outlier from rounding them.
    mean = np.where(left_share >= right_share, left.mean + forward, right.mean - back)
    return Moments(weight, mean, left_share * left.variance + right_share * right.variance + forward * back)


@np.errstate(over="ignore", invalid="ignore")
def _chunk_moments(
    dense_weight: np.ndarray, dense: np.ndarray, sparse_weight: np.ndarray, sparse: np.ndarray
) -> Moments:
    """Combine the kernel's results for a chunk's dense and sparse rows into moments by class."""
    of_dense = Moments(dense_weight[:, None], dense[:, 0] + dense[:, 1], dense[:, 2].copy())
    of_dense.variance[(of_dense.variance == 0) & (dense[:, 1] != 0)] = UNDERFLOWED
    if not sparse_weight.any():
        return of_dense
    stored = Moments(sparse[..., 0], sparse[..., 1] + sparse[..., 2], sparse[..., 3])
    zeros = Moments(sparse_weight[:, None] - stored.weight, np.zeros(1), np.zeros(1))
    of_sparse = pool_moments(stored, zeros)._replace(weight=sparse_weight[:, None])
    return pool_moments(of_dense, of_sparse) if dense_weight.any() else of_sparse


def _check_size(n_classes: int, n_features: int) -> None:
    """Raise ValueError if a table of classes by features would be too large."""
    if n_classes * n_features > MAX_PAIRS:
        raise ValueError(
            f"A Gaussian model of {n_classes:,} classes and {n_features:,} features is too large: "
            f"the limit on their product is {MAX_PAIRS:,}."
        )
