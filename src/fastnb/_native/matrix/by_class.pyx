"""Does arithmetic on (word, class) pairs by class. NumPy would first copy the classes to 64 bits."""

from libc.math cimport log
from libc.stdint cimport int32_t, uint32_t

import numpy as np

cdef enum:
    LANES = 4
    BLOCK = 512
    MOST_LISTED = 256  # counts in each class whose logarithm is worked out beforehand
cdef double ALL_WHOLE = 2.0 ** 52  # from here up float64 has no fractions, so adding it rounds to whole


cdef int check_classes(const int32_t[::1] classes, Py_ssize_t n_pairs, Py_ssize_t n_classes) except -1:
    """Raise ValueError unless there are `n_pairs` class indices, all from 0 to below `n_classes`."""
    cdef uint32_t bad = 0, last = <uint32_t>(n_classes - 1)
    cdef Py_ssize_t i
    for i in range(classes.shape[0]):
        bad |= <uint32_t>classes[i] | (last - <uint32_t>classes[i])
    if classes.shape[0] != n_pairs or bad >> 31:
        raise ValueError(f"There must be one value and one class below {n_classes} for each pair.")
    return 0


def sum_by_class(const double[::1] values, const int32_t[::1] classes, Py_ssize_t n_classes):
    """Return the sum of the values of each class."""
    cdef double[::1] sums = np.zeros(n_classes)
    cdef Py_ssize_t i
    check_classes(classes, values.shape[0], n_classes)
    if values.shape[0] > 1000 * n_classes:
        whole_sums = sum_whole(values, classes, n_classes)
        if whole_sums is not None:
            return whole_sums
    with nogil:
        for i in range(values.shape[0]):
            sums[classes[i]] += values[i]
    return sums.base


cdef sum_whole(const double[::1] values, const int32_t[::1] classes, Py_ssize_t n_classes):
    """Return the sum of the values of each class, or None unless they are whole numbers with exact sums.

    Such sums are the same in any order, so several can run in parallel.
    """
    cdef double[:, ::1] lanes = np.zeros((n_classes, LANES))
    cdef double* sums = &lanes[0, 0]
    cdef Py_ssize_t i
    cdef double value, all_whole = ALL_WHOLE
    with nogil:
        for i in range(values.shape[0]):
            value = values[i]
            if not (value >= 0 and value + all_whole - all_whole == value):
                with gil:
                    return None
            sums[<Py_ssize_t>classes[i] * LANES + (i & (LANES - 1))] += value
    return lanes.base.sum(axis=1) if lanes.base.max() < ALL_WHOLE / <double>LANES else None


def log_ratios(const double[::1] values, const int32_t[::1] classes, double added, const double[::1] totals):
    """Return log((value + added) / the total of its class) for each value.

    Most values are small whole numbers, whose logarithms are looked up.
    """
    check_classes(classes, values.shape[0], totals.shape[0])
    cdef Py_ssize_t i, c, n, block, start, n_others
    cdef Py_ssize_t n_listed = min(values.shape[0] // (8 * totals.shape[0] + 1) + 1, MOST_LISTED)
    cdef Py_ssize_t[BLOCK] others  # the places of a block's values that are not listed
    cdef double[::1] logs = np.empty(values.shape[0])
    cdef double[::1] listed = np.empty(totals.shape[0] * n_listed)
    cdef double last_listed = n_listed - 1
    with nogil:
        for c in range(totals.shape[0]):
            for n in range(n_listed):
                listed[c * n_listed + n] = log((n + added) / totals[c])
        for block in range(values.shape[0] // BLOCK + 1):
            start, n_others = block * BLOCK, 0
            for i in range(start, min(start + BLOCK, values.shape[0])):  # no branch could be predicted
                n = <Py_ssize_t>min(max(0.0, values[i]), last_listed)
                logs[i], others[n_others] = listed[classes[i] * n_listed + n], i
                n_others += n != values[i]
            for n in range(n_others):
                logs[others[n]] = (values[others[n]] + added) / totals[classes[others[n]]]
            for n in range(n_others):
                logs[others[n]] = log(logs[others[n]])
    return logs.base


def divide_by_class(double[::1] values, const int32_t[::1] classes, const double[::1] divisors):
    """Divide each value by the divisor of its class, in place."""
    cdef Py_ssize_t i
    check_classes(classes, values.shape[0], divisors.shape[0])
    with nogil:
        for i in range(values.shape[0]):
            values[i] /= divisors[classes[i]]
