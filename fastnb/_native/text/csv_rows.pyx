"""Finds the rows of a delimited table and checks their quotes, which pyarrow's parser does not."""

from libc.stdint cimport int64_t
from libc.string cimport memchr

import numpy as np

# `end` is past the line end. `filled` counts cells up to the last with content, which ends at `filled_end`.
# `bare_crs` counts the CRs that are text outside quotes.
ROW = np.dtype([(name, np.int64) for name in "start end cells filled filled_end quotes bare_crs".split()])


cpdef enum:
    UNQUOTED
    QUOTED
    BROKEN


cdef struct Row:
    int64_t start, end, cells, filled, filled_end, quotes, bare_crs


cdef struct Dialect:
    char delimiter
    bint has_quotes, backslash, spaced, ends_in_cr


cdef inline Py_ssize_t find_byte(
    const char* data, Py_ssize_t at, Py_ssize_t size, char wanted
) noexcept nogil:
    """Return the index of the first `wanted` byte from `at` on, or `size` if there is none."""
    cdef const char* found = <const char*>memchr(data + at, wanted, size - at)
    return size if found == NULL else found - data


cdef inline Py_ssize_t closing_quote(const char* data, Py_ssize_t at, Py_ssize_t size) noexcept nogil:
    """Return the index of the quote that closes the one at `at`, or `size`. Doubled quotes are text."""
    at = find_byte(data, at + 1, size, b'"')
    while at + 1 < size and data[at + 1] == b'"':
        at = find_byte(data, at + 2, size, b'"')
    return at


cdef inline Py_ssize_t closing_unescaped_quote(
    const char* data, Py_ssize_t at, Py_ssize_t size
) noexcept nogil:
    """Return the index of the quote that closes the one at `at`, skipping backslash escapes, or `size`."""
    at += 1
    while at < size:
        if data[at] == b"\\" or (data[at] == b'"' and at + 1 < size and data[at + 1] == b'"'):
            at += 2
        elif data[at] == b'"':
            return at
        else:
            at += 1
    return size


cdef inline Py_ssize_t skip_spaces(const char* data, Py_ssize_t at, Py_ssize_t size) noexcept nogil:
    """Return the index of the first byte from `at` on that is not a space."""
    while at < size and data[at] == b" ":
        at += 1
    return at


cdef inline bint ends_cell(const char* data, Py_ssize_t at, Py_ssize_t size, Dialect dialect) noexcept nogil:
    """Return whether a delimiter or a line end starts at `at`."""
    if data[at] != b"\r" or dialect.ends_in_cr:
        return data[at] == dialect.delimiter or data[at] in b"\r\n"
    # CRLF written through Windows' text mode is CR CR LF.
    at += 2 if at + 1 < size and data[at + 1] == b"\r" else 1
    return at == size or data[at] == b"\n"


cdef bint read_row(const char* data, Py_ssize_t size, Dialect dialect, bint is_last, Row* row) noexcept nogil:
    """Scan one CSV row into `row`, and return False if it may continue past `size`.

    A broken quote reaches no further than its own line.
    """
    cdef Py_ssize_t at = row.start, start, close
    cdef bint is_filled, quoting = dialect.has_quotes
    while True:
        start = at
        is_filled = False
        if dialect.spaced:
            at = skip_spaces(data, at, size)
        if quoting and at < size and data[at] == b'"':
            if dialect.backslash:
                close = closing_unescaped_quote(data, at, size)
            else:
                close = closing_quote(data, at, size)
            at = skip_spaces(data, min(close + 1, size), size)
            if at == size and not is_last:
                return False
            if close == size or not (at == size or ends_cell(data, at, size, dialect)):
                row.quotes, quoting, at = BROKEN, False, start
            else:
                row.quotes, is_filled, start = QUOTED, close > start + 1, at
        while at < size and not ends_cell(data, at, size, dialect):
            row.bare_crs += data[at] == b"\r"
            at += 1
        row.cells += 1
        if is_filled or skip_spaces(data, start, at) < at:
            row.filled, row.filled_end = row.cells, at
        if at == size or data[at] != dialect.delimiter:
            break
        at += 1
    if not (is_last or dialect.ends_in_cr) and at < size and data[at] == b"\r" and data[size - 1] == b"\r":
        if at + 2 >= size:  # what follows decides whether this CR is text
            return False
    if not dialect.ends_in_cr and at + 1 < size and data[at] == b"\r" and data[at + 1] == b"\r":
        at += 1
    if at + 1 < size and data[at] == b"\r" and data[at + 1] == b"\n":
        at += 1
    row.end = min(at + 1, size)
    return at < size or is_last


def scan_rows(
    bytes block, char delimiter, str quoting, bint ends_in_cr, bint is_last,
    Py_ssize_t start, Py_ssize_t limit
):
    """Return the bounds and cell counts of up to `limit` whole CSV rows from `start` on.

    The result is an array of ROW. The quoting "spaced" lets spaces precede a quote.
    """
    cdef const char* data = block
    cdef Py_ssize_t n_rows = 0, size = len(block)
    cdef Row[::1] rows = np.empty(limit, ROW)
    cdef Dialect dialect = Dialect(
        delimiter, quoting != "none", quoting == "backslash", quoting == "spaced", ends_in_cr
    )
    with nogil:
        while 0 <= start < size and n_rows < limit:
            rows[n_rows] = Row(start, start, 0, 0, start, UNQUOTED, 0)
            if not read_row(data, size, dialect, is_last, &rows[n_rows]):
                break
            start = rows[n_rows].end
            n_rows += 1
    return rows.base[:n_rows]
