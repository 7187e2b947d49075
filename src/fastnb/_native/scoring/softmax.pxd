"""Turns joint log-probabilities into unnormalised posteriors."""

from libc.math cimport INFINITY, exp
from libc.string cimport memcpy

from fastnb._native.scoring.scorers cimport argmax


cdef inline bint softmax(
    double* scores, Py_ssize_t size, const double* log_prior, double negligible, bint as_log, double* total
) noexcept nogil:
    """Replace each score with exp(score - highest), or with score - highest if `as_log`.

    `total` gets the sum of the exponentials, in which a gap of `negligible` or less counts as 0. Return
    whether no class was possible, so that the prior was used.
    """
    cdef Py_ssize_t c, best = argmax(scores, size)
    if best < 0:
        memcpy(scores, log_prior, size * sizeof(double))
    cdef double highest = scores[best if best >= 0 else max(argmax(scores, size), 0)], so_far = 0, gap, power
    for c in range(size):
        # Spelt out so that infinite scores tie, and a NaN from opposite infinities is impossible.
        gap = 0 if scores[c] == highest else scores[c] - highest if scores[c] < highest else -INFINITY
        power = exp(gap) if gap > negligible else 0
        so_far += power
        scores[c] = gap if as_log else power
    total[0] = so_far
    return best < 0
