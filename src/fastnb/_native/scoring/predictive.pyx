"""Scores counts with the parameters integrated out: Dirichlet-multinomial or negative binomial.

Write R(a, x) = log Gamma(a + x) - log Gamma(a), the logarithm of the rising factorial. Let feature w have the
prior count alpha(w), the count n(c, w) in class c, and the value x(w) in a row of length L = sum of x. Terms
in x alone are the same in every class, and are dropped. A multinomial with a Dirichlet prior then predicts

    log p(x | c) = sum of R(alpha + n, x) - R(total(c), L),    total(c) = sum of (alpha + n) over all w

A Poisson rate with a gamma posterior of shape alpha + n and rate b(c) predicts a negative binomial:

    log p(x | c) = sum of R(alpha + n, x) - L * log(1 + b(c)) + a constant of the class

The caller passes the factor of L as `slopes`, and adds the constant to `bias`.

R(a, 0) = 0, so only the row's own features matter. Every class with n = 0 gets R(alpha, x). That part is
summed once for all classes, and each pair that was seen adds R(alpha + n, x) - R(alpha, x). For x = 1 this
difference is log(alpha + n) - log(alpha), which is precomputed.
"""

from libc.math cimport lgamma, log, log1p
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from fastnb._native.rows cimport Row
from fastnb._native.scoring.scorers cimport Scorer
from fastnb._native.simd cimport prefetch

import numpy as np


cdef inline double log_rising(double start, double steps) noexcept nogil:
    """Return the logarithm of the rising factorial, start (start + 1) ... (start + steps - 1).

    The gamma function extends it to a fractional number of steps.
    """
    cdef double product = start
    cdef int step
    if steps == 0:
        return 0
    if steps <= 16 and start < 1e18 and steps == <int>steps:
        for step in range(1, <int>steps):
            product *= start + step
        return log(product)
    if start > 1e4:  # Stirling's series: two large log-gammas would cancel
        return (
            (start - 0.5) * log1p(steps / start) + steps * (log(start + steps) - 1)
            + (1 / (start + steps) - 1 / start) / 12
        )
    return lgamma(start + steps) - lgamma(start)


cdef class PredictiveScorer(Scorer):
    """A scorer of a row's posterior predictive log-probability, as the module's docstring derives it.

    The term in the row's length L is R(totals, L) if `totals` is given, and otherwise L * slopes. No id may
    repeat in a row.
    """

    cdef const int64_t[::1] _indptr
    cdef const int32_t[::1] _classes
    cdef const double[::1] _counts, _alpha, _log_alpha, _single, _totals, _slopes, _bias

    def __init__(self, counts, alpha, bias, totals=None, slopes=None):
        super().__init__(counts.n_classes, counts.n_words)
        self._indptr, self._classes, self._counts = counts.indptr, counts.classes, counts.values
        self._alpha, self._bias, self._totals, self._slopes = alpha, bias, totals, slopes
        self._log_alpha = np.log(alpha)
        at_pairs = np.repeat(alpha, np.diff(counts.indptr))
        self._single = np.log(counts.values + at_pairs) - np.log(at_pairs)  # most values are 1

    cdef inline double add_feature(self, Py_ssize_t feature, double value, double* scores) noexcept nogil:
        """Add a feature's term to the classes that have seen it, and return the part common to all."""
        cdef Py_ssize_t pair
        cdef double alpha = self._alpha[feature], unseen
        if value == 1:
            for pair in range(self._indptr[feature], self._indptr[feature + 1]):
                scores[self._classes[pair]] += self._single[pair]
            return self._log_alpha[feature]
        unseen = log_rising(alpha, value)
        for pair in range(self._indptr[feature], self._indptr[feature + 1]):
            scores[self._classes[pair]] += log_rising(alpha + self._counts[pair], value) - unseen
        return unseen

    cdef inline double length_term(self, Py_ssize_t c, double length) noexcept nogil:
        """Return the term that class `c` subtracts from its score for a row of this length."""
        return length * self._slopes[c] if self._totals is None else log_rising(self._totals[c], length)

    cdef void score(self, const Row* row, double* scores) noexcept nogil:
        """Write the row's joint predictive log-probability in each class to `scores`."""
        cdef double length = 0, shared = 0
        cdef Py_ssize_t i, c
        memset(scores, 0, self.n_classes * sizeof(double))
        for i in range(row.size):
            prefetch(&self._indptr[row.ids[i]])
            prefetch(&self._log_alpha[row.ids[i]])
        for i in range(row.size):
            length += row.values[i]
            shared += self.add_feature(row.ids[i], row.values[i], scores)
        for c in range(self.n_classes):
            scores[c] += shared - self.length_term(c, length) + self._bias[c]

    def contributions(self, const int32_t[::1] ids, const double[::1] values):
        """Return what each feature of one row adds to each class's score.

        The features share the length term in proportion to their values.
        """
        cdef double[:, ::1] contributions = np.zeros((ids.shape[0], self.n_classes))
        cdef double length = np.sum(values), shared
        cdef Py_ssize_t i, c
        for i in range(ids.shape[0]):
            shared = self.add_feature(ids[i], values[i], &contributions[i, 0])
            for c in range(self.n_classes):
                contributions[i, c] += shared - values[i] / length * self.length_term(c, length)
        return contributions.base
