"""Finds each row's most probable classes, without building a rows x classes matrix."""

from libc.math cimport INFINITY, exp, isfinite
from libc.stdint cimport int64_t

from fastnb._native.rows cimport RowReader
from fastnb._native.scoring.scorers cimport Scorer
from fastnb._native.scoring.softmax cimport softmax
from fastnb._native.simd cimport use_avx2

import numpy as np


cdef extern from "scoring/many_scores.h" nogil:
    const double NEGLIGIBLE "FNB_NEGLIGIBLE"
    double sum_exp "fnb_sum_exp"(bint avx2, double* scores, int64_t size, double highest)
    int64_t next_above "fnb_next_above"(
        bint avx2, const double* scores, int64_t start, int64_t size, double least)

cdef enum:
    MANY_CLASSES = 32  # from here on, vectors beat calling exp for the gaps that are not negligible


cdef inline bint shift_scores(
    double* scores, Py_ssize_t size, const double* log_prior, double* total
) noexcept nogil:
    """Subtract the highest score from every score, and set `total` to the softmax's denominator.

    Return whether no class was possible, so that the prior was used. This is a vectorised `softmax` with
    `as_log`.
    """
    cdef double highest = -INFINITY
    cdef Py_ssize_t c = size if size < MANY_CLASSES else next_above(use_avx2(), scores, 0, size, highest)
    while c < size:
        highest = scores[c]
        c = next_above(use_avx2(), scores, c + 1, size, highest)
    if not isfinite(highest):
        return softmax(scores, size, log_prior, NEGLIGIBLE, True, total)
    total[0] = sum_exp(use_avx2(), scores, size, highest)
    return False


cdef void select_top_k(
    const double* gaps, Py_ssize_t size, Py_ssize_t k, int64_t* best, double* out
) noexcept nogil:
    """Write the indices of the `k` highest gaps to `best` and their values to `out`, highest first."""
    cdef Py_ssize_t place, c = 0
    cdef bint avx2 = use_avx2()
    while c < size:
        place = min(c, k - 1)
        while place and gaps[c] > out[place - 1]:
            best[place], out[place] = best[place - 1], out[place - 1]
            place -= 1
        best[place], out[place] = c, gaps[c]
        c = c + 1 if c + 1 < k else next_above(avx2, gaps, c + 1, size, out[k - 1])


def rank_rows(
    RowReader reader, Scorer scorer, Py_ssize_t start, const double[::1] log_prior,
    int64_t[:, ::1] best, double[:, ::1] probabilities,
):
    """Write the top classes of the rows from `start` on, and their probabilities.

    Ties go to the first class. Return the number of rows that had no possible class, and got the prior.
    """
    cdef Py_ssize_t i, place, n_impossible = 0, n_classes = scorer.n_classes, k = best.shape[1]
    if reader.n_features != scorer.n_features or start + best.shape[0] > reader.n_rows:
        raise ValueError("The rows do not fit the scorer.")
    if not 0 < k <= n_classes:
        raise ValueError("There are not so many classes.")
    cdef double[::1] scores = np.zeros(2 * scorer.width + 4)
    cdef double total
    with nogil:
        for i in range(best.shape[0]):
            if i + 1 < best.shape[0]:
                reader.prefetch_row(start + i + 1)
            scorer.score(reader.read(start + i), &scores[0])
            n_impossible += shift_scores(&scores[0], n_classes, &log_prior[0], &total)
            select_top_k(&scores[0], n_classes, k, &best[i, 0], &probabilities[i, 0])
            for place in range(k):
                probabilities[i, place] = exp(probabilities[i, place]) / total
    return n_impossible
