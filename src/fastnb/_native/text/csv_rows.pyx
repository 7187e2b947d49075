"""Finds the rows of a delimited table, checks their quotes, and copies out the wanted cells."""

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memchr, memcpy

import numpy as np


cdef extern from "text/byte_search.h" nogil:
    const uint8_t* fnb_find_csv_mark(const uint8_t* at, const uint8_t* end, uint8_t delimiter)
    const uint8_t* fnb_copy_until_quote(const uint8_t* at, const uint8_t* end, uint8_t* out)


# `end` is past the line end. `filled` counts cells up to the last with content, which ends at `filled_end`.
ROW = np.dtype([(name, np.int64) for name in "start end cells filled filled_end quotes".split()])


cpdef enum:
    UNQUOTED
    QUOTED
    BROKEN


cdef struct Row:
    int64_t start, end, cells, filled, filled_end, quotes


cdef struct Dialect:
    char delimiter
    bint has_quotes, backslash, spaced, ends_in_cr


cdef Dialect dialect_of(char delimiter, str quoting, bint ends_in_cr):
    return Dialect(delimiter, quoting != "none", quoting == "backslash", quoting == "spaced", ends_in_cr)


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


cdef inline Py_ssize_t cell_end(
    const char* data, Py_ssize_t at, Py_ssize_t size, Dialect dialect
) noexcept nogil:
    """Return the index of the first delimiter or line end from `at` on, or `size`."""
    cdef const uint8_t* text = <const uint8_t*>data
    while True:
        at = fnb_find_csv_mark(text + at, text + size, dialect.delimiter) - text
        if at == size or ends_cell(data, at, size, dialect):
            return at
        at += 1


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
        at = cell_end(data, at, size, dialect)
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
    cdef Dialect dialect = dialect_of(delimiter, quoting, ends_in_cr)
    with nogil:
        while 0 <= start < size and n_rows < limit:
            rows[n_rows] = Row(start, start, 0, 0, start, UNQUOTED)
            if not read_row(data, size, dialect, is_last, &rows[n_rows]):
                break
            start = rows[n_rows].end
            n_rows += 1
    return rows.base[:n_rows]


cdef inline Py_ssize_t skip_cell(
    const char* data, Py_ssize_t start, Py_ssize_t end, Dialect dialect
) noexcept nogil:
    """Return where the cell after the one at `start` starts, in a row that ends at `end`."""
    cdef Py_ssize_t close, at = skip_spaces(data, start, end) if dialect.spaced else start
    if not (dialect.has_quotes and at < end and data[at] == b'"'):
        return min(cell_end(data, at, end, dialect) + 1, end)
    close = closing_unescaped_quote(data, at, end) if dialect.backslash else closing_quote(data, at, end)
    return min(skip_spaces(data, min(close + 1, end), end) + 1, end)


cdef inline Py_ssize_t copy_cell(
    const char* data, Py_ssize_t* cursor, Py_ssize_t end, Dialect dialect, uint8_t* out
) noexcept nogil:
    """Copy the cell at `cursor` without its quotes and escapes, move past it, and return the text's size.

    The row ends at `end`, and `out` has room for the rest of the row.
    """
    cdef const uint8_t* text = <const uint8_t*>data
    cdef Py_ssize_t size = 0, at = skip_spaces(data, cursor[0], end) if dialect.spaced else cursor[0]
    cdef Py_ssize_t close, stop
    if dialect.has_quotes and at < end and data[at] == b'"':
        if dialect.backslash:  # it escapes only a quote or itself
            close = closing_unescaped_quote(data, at, end)
            at += 1
            while at < close:
                at += data[at] in b'"\\' and at + 1 < close and data[at + 1] in b'"\\'
                out[size] = text[at]
                size, at = size + 1, at + 1
        else:
            while True:
                close = fnb_copy_until_quote(text + at + 1, text + end, out + size) - text
                size += close - at - 1
                if close + 1 >= end or data[close + 1] != b'"':
                    break
                out[size] = b'"'
                size, at = size + 1, close + 1
        at = min(close + 1, end)
        stop = skip_spaces(data, at, end)  # spaces after the closing quote are text
    else:
        at, stop = cursor[0], cell_end(data, at, end, dialect)
    memcpy(out + size, data + at, stop - at)
    cursor[0] = min(stop + 1, end)
    return size + stop - at


def pick_cells(
    bytes block not None, char delimiter, str quoting, bint ends_in_cr, const Row[::1] rows not None,
    Py_ssize_t width, list places not None,
):
    """Return the offset and text buffers of an Arrow string array for each column in `places`, which ascend.

    The rows are from `scan_rows`, and none is BROKEN. In a row that does not have `width` cells, those after
    the last with content are empty.
    """
    cdef const char* data = block
    cdef Py_ssize_t i, place, room = 1, n_passed = 0, n_rows = rows.shape[0], size = 0
    cdef Dialect dialect = dialect_of(delimiter, quoting, ends_in_cr)
    cdef Py_ssize_t[::1] cursors = np.empty(n_rows, np.intp)  # where each row's next cell starts
    cdef int32_t[::1] offsets
    cdef uint8_t[::1] text = None  # with room for all that is left of the rows
    for i in range(n_rows):
        if not size <= rows[i].start <= rows[i].end <= min(len(block), 0x7FFFFFFF):
            raise ValueError("The rows do not lie in the block.")
        cursors[i], size = rows[i].start, rows[i].end
        room += rows[i].end - rows[i].start
    columns = []
    for place in places:
        if place < n_passed:
            raise ValueError("The places do not ascend.")
        offsets, size = np.zeros(n_rows + 1, np.int32), 0
        if text is None:
            text = np.empty(room, np.uint8)
        with nogil:
            for i in range(n_rows):
                if place < (width if rows[i].cells == width else rows[i].filled):
                    for _ in range(n_passed, place):
                        cursors[i] = skip_cell(data, cursors[i], rows[i].end, dialect)
                    size += copy_cell(data, &cursors[i], rows[i].end, dialect, &text[size])
                offsets[i + 1] = <int32_t>size
        if 4 * size > 3 * room:  # the column nearly fills the buffer, and keeps it
            columns.append((offsets.base, text.base))
            text, room = None, room - size
        else:
            columns.append((offsets.base, text.base[:size + 1].copy()))
        n_passed = place + 1
    return columns
