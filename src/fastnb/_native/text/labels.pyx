"""Encodes labels as integers, in order of first appearance."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from fastnb._native.text.vocabulary cimport PADDING, Vocabulary

import numpy as np


def number_objects(labels):
    """Return the distinct labels, and each label's index among them."""
    cdef tuple held = tuple(labels)
    cdef int32_t[::1] codes = np.empty(len(held), np.int32)
    cdef dict places = {}
    cdef Py_ssize_t i
    for i in range(len(held)):
        place = places.get(held[i])
        if place is None:
            place = places[held[i]] = len(places)
        codes[i] = place
    return list(places), codes.base


def number_records(const uint8_t[:, ::1] records):
    """Encode fixed-width byte strings as integers, in order of first appearance.

    Return the row where each distinct one first appears, and each row's code.
    """
    cdef Py_ssize_t i, n_distinct = 0, width = records.shape[1]
    cdef int32_t[::1] codes = np.empty(records.shape[0], np.int32)
    cdef Py_ssize_t[::1] firsts = np.empty(records.shape[0], np.intp)
    cdef uint8_t[::1] padded = np.zeros(width + PADDING, np.uint8)
    cdef Vocabulary seen = Vocabulary()
    with nogil:
        for i in range(records.shape[0]):
            memcpy(&padded[0], &records[i, 0], width)
            codes[i] = seen.add(&padded[0], width)
            if codes[i] == n_distinct:
                firsts[n_distinct] = i
                n_distinct += 1
    return firsts.base[:n_distinct], codes.base
