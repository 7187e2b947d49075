"""Checks the syntax of JSON Lines and copies out the wanted values, with no Python object for a line.

Whatever is bad or rare is declined, and left to Python's `json`. Bytes are not checked to be UTF-8.
A function that steps over something returns the place after it, or NULL to decline.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

import numpy as np


cdef extern from "platform.h" nogil:
    int fnb_lowest_bit(uint64_t bits)


cdef extern from "text/byte_search.h" nogil:
    const uint8_t* skip_plain_text "fnb_find_json_mark"(const uint8_t* at, const uint8_t* end)


cdef enum:
    MAX_PATHS = 64  # a set of paths is the bits of one word
    MAX_KEYS = 16
    MAX_ESCAPED_KEY_BYTES = 1024
    MAX_NUMBER_BYTES = 300  # Python refuses very long integers

ctypedef const uint8_t* Cursor


cdef struct Path:
    int n_keys
    Cursor keys[MAX_KEYS]
    Py_ssize_t sizes[MAX_KEYS]


cdef struct Line:
    Cursor block, end
    int max_depth
    Path* paths
    int64_t* spans  # the start and end in the block of each path's value. Both are 0 if it has none


cdef inline bint is_at(Cursor at, Cursor end, uint8_t mark) noexcept nogil:
    """Return whether the byte at `at` exists and equals `mark`."""
    return at < end and at[0] == mark


cdef inline Cursor skip_space(Cursor at, Cursor end) noexcept nogil:
    """Return the position after any JSON white space at `at`."""
    while at < end and at[0] in b" \t\r\n":
        at += 1
    return at


cdef inline int hex_value(Cursor at) noexcept nogil:
    """Return the value of the four hexadecimal digits at `at`, or -1 if they are not such digits."""
    cdef int i, value = 0
    for i in range(4):
        if c"0" <= at[i] <= c"9":
            value = 16 * value + at[i] - c"0"
        elif c"a" <= (at[i] | 0x20) <= c"f":
            value = 16 * value + (at[i] | 0x20) - c"a" + 10
        else:
            return -1
    return value


cdef inline Cursor skip_string(Cursor at, Cursor end) noexcept nogil:
    """Return the position after the JSON string at `at`, or NULL if it is invalid."""
    at += 1
    while True:
        at = skip_plain_text(at, end)
        if is_at(at, end, b'"'):
            return at + 1
        if end - at < 2 or at[0] != b"\\":
            return NULL
        if at[1] in b'"\\/bfnrt':
            at += 2
        elif at[1] == b"u" and end - at >= 6 and hex_value(at + 2) >= 0:
            at += 6
        else:
            return NULL


cdef inline Cursor skip_digits(Cursor at, Cursor end) noexcept nogil:
    """Return the position after the digits at `at`, or NULL if there are none."""
    cdef Cursor start = at
    while at < end and c"0" <= at[0] <= c"9":
        at += 1
    return at if at > start else NULL


cdef inline Cursor skip_integer(Cursor at, Cursor end) noexcept nogil:
    """Return the position after the JSON integer at `at`, or NULL if there is none."""
    at += is_at(at, end, b"-")
    return at + 1 if is_at(at, end, b"0") else skip_digits(at, end)


cdef Cursor skip_number(Cursor start, Cursor end) noexcept nogil:
    """Return the position after the JSON number at `start`, or NULL if it is invalid or very long."""
    cdef Cursor at = skip_integer(start, end)
    if at and is_at(at, end, b"."):
        at = skip_digits(at + 1, end)
    if at and at < end and at[0] in b"eE":
        at += 1
        at = skip_digits(at + (at < end and at[0] in b"+-"), end)
    return at if at and at - start <= MAX_NUMBER_BYTES else NULL


cdef inline Cursor skip_literal(Cursor at, Cursor end, const char* word, Py_ssize_t size) noexcept nogil:
    """Return the position after `word` if the text at `at` starts with it, and otherwise NULL."""
    return at + size if end - at >= size and memcmp(at, word, size) == 0 else NULL


cdef Cursor skip_value(Line* line, Cursor at, int depth, uint64_t paths) noexcept nogil:
    """Return the position after the JSON value at `at`, and record the spans of wanted values inside it.

    `paths` has a bit for each path that leads into this value, which lies in `depth` lists and objects.
    """
    cdef Cursor end = line.end
    cdef uint8_t closer
    if at == end:
        return NULL
    if at[0] == b'"':
        return skip_string(at, end)
    if at[0] in b"tn":
        return skip_literal(at, end, b"true", 4) if at[0] == b"t" else skip_literal(at, end, b"null", 4)
    if at[0] == b"f":
        return skip_literal(at, end, b"false", 5)
    if at[0] == b"N":  # not JSON, but Python writes it
        return skip_literal(at, end, b"NaN", 3)
    if at[0] == b"I" or (at[0] == b"-" and is_at(at + 1, end, b"I")):
        return skip_literal(at + (at[0] == b"-"), end, b"Infinity", 8)
    if at[0] not in b"{[":
        return skip_number(at, end)
    if depth == line.max_depth:
        return NULL
    closer = c"}" if at[0] == b"{" else c"]"
    at = skip_space(at + 1, end)
    if is_at(at, end, closer):
        return at + 1
    while True:
        at = skip_member(line, at, depth, paths) if closer == b"}" else skip_value(line, at, depth + 1, 0)
        if not at:
            return NULL
        at = skip_space(at, end)
        if not is_at(at, end, b","):
            return at + 1 if is_at(at, end, closer) else NULL
        at = skip_space(at + 1, end)


cdef inline Cursor skip_member(Line* line, Cursor at, int depth, uint64_t paths) noexcept nogil:
    """Return the position after an object's "key": value pair, and record the value if a path wants it."""
    cdef uint8_t unescaped[MAX_ESCAPED_KEY_BYTES]
    cdef Cursor key = at + 1, start, end = line.end
    cdef uint64_t inner = 0, arrived = 0
    cdef Py_ssize_t size
    cdef int i
    at = skip_string(at, end) if is_at(at, end, b'"') else NULL
    if not at:
        return NULL
    size = at - 1 - key
    if paths and skip_plain_text(key, end) != at - 1:
        size = unescape(key, at - 1, unescaped) if size <= MAX_ESCAPED_KEY_BYTES else -1
        if size < 0:
            return NULL
        key = unescaped
    while paths:
        i = fnb_lowest_bit(paths)
        paths &= paths - 1
        if line.paths[i].sizes[depth] == size and memcmp(line.paths[i].keys[depth], key, size) == 0:
            line.spans[2 * i] = line.spans[2 * i + 1] = 0  # the last of repeated keys wins
            if line.paths[i].n_keys == depth + 1:
                arrived |= <uint64_t>1 << i
            else:
                inner |= <uint64_t>1 << i
    at = skip_space(at, end)
    if not is_at(at, end, b":"):
        return NULL
    start = skip_space(at + 1, end)
    if inner and is_at(start, end, b"["):  # Python follows a path through a list
        return NULL
    at = skip_value(line, start, depth + 1, inner)
    while at and arrived:
        i = fnb_lowest_bit(arrived)
        arrived &= arrived - 1
        line.spans[2 * i], line.spans[2 * i + 1] = start - line.block, at - line.block
    return at


cdef Py_ssize_t unescape(Cursor at, Cursor end, uint8_t* out) noexcept nogil:
    """Copy the inside of a valid JSON string to `out` with its escapes decoded, and return the size.

    Return -1 at half a surrogate pair.
    """
    cdef Py_ssize_t size = 0
    cdef Cursor escape
    cdef int code, low
    while True:
        escape = <Cursor>memchr(at, c"\\", end - at)
        memcpy(out + size, at, (escape if escape else end) - at)
        size += (escape if escape else end) - at
        if not escape:
            return size
        code, at = escape[1], escape + 2
        if code == c"u":
            code, at = hex_value(at), at + 4
            if 0xD800 <= code < 0xE000:
                low = hex_value(at + 2) if end - at >= 6 and at[0] == b"\\" and at[1] == b"u" else -1
                if code >= 0xDC00 or not 0xDC00 <= low < 0xE000:
                    return -1
                code, at = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00), at + 6
        elif code == c"n":
            code = c"\n"
        elif code == c"t":
            code = c"\t"
        elif code == c"r":
            code = c"\r"
        elif code == c"b":
            code = c"\b"
        elif code == c"f":
            code = c"\f"
        size += put_utf8(code, out + size)


cdef inline int put_utf8(int code, uint8_t* out) noexcept nogil:
    """Write a code point as UTF-8, and return the number of bytes."""
    cdef int i, size = 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    for i in range(size - 1, 0, -1):
        out[i] = 0x80 | (code & 0x3F)
        code >>= 6
    out[0] = code if size == 1 else (0xFF00 >> size | code) & 0xFF
    return size


cdef Py_ssize_t copy_value(Cursor at, Cursor end, bint is_label, uint8_t* out) noexcept nogil:
    """Copy a valid JSON value to `out` as text, and return its size, or -1 to leave it to Python.

    The text is the same as the Python reader gives.
    """
    cdef Cursor item_end
    if is_label and at[0] == b"[":  # a list of one label
        at = skip_space(at + 1, end)
        item_end = skip_string(at, end) if at[0] == b'"' else skip_integer(at, end)
        if not item_end and at[0] in b"tf":
            item_end = at + (4 if at[0] == b"t" else 5)
        if not item_end or skip_space(item_end, end) != end - 1:
            return -1
        end = item_end
    if at[0] == b'"':
        return unescape(at + 1, end - 1, out)
    if at[0] in b"{[N" or skip_literal(at, end, b"-0", 2) == end:
        return -1
    if is_label and at[0] not in b"tf" and skip_integer(at, end) != end:
        return -1
    memcpy(out, at, end - at)
    return end - at


cdef Py_ssize_t copy_labels(Cursor at, Cursor end, uint8_t* out) noexcept nogil:
    """Copy a JSON list of labels to `out` with the byte 0x1F before each, and return the size or -1."""
    cdef Py_ssize_t size = 0, item_size
    cdef Cursor item_end
    at = skip_space(at + 1, end)
    while at < end - 1:
        item_end = skip_string(at, end) if at[0] == b'"' else skip_integer(at, end)
        item_size = copy_value(at, item_end, True, out + size + 1) if item_end else -1
        if item_size < 0:
            return -1
        out[size] = 0x1F
        size += 1 + item_size
        at = skip_space(item_end, end)
        if at[0] not in b",]":  # a fraction or an exponent
            return -1
        at = skip_space(at + 1, end)
    return size


def line_bounds(bytes block not None, uint8_t line_end):
    """Return the offsets at which the block's lines start: 0, and the position after each line end."""
    cdef Cursor start = block, end = start + len(block), at = start
    cdef Py_ssize_t n_found = 1
    cdef int64_t[::1] bounds = np.zeros(1 << 12, np.int64)
    while True:
        with nogil:
            while n_found < bounds.shape[0]:
                at = <Cursor>memchr(at, line_end, end - at)
                if not at:
                    break
                at += 1
                bounds[n_found] = at - start
                n_found += 1
        if not at:
            return bounds.base[:n_found]
        bounds = np.append(bounds.base, np.empty_like(bounds.base))


cdef check_bounds(bytes block, const int64_t[::1] bounds):
    """Raise ValueError unless the line offsets ascend and lie within the block."""
    cdef Py_ssize_t n_lines = bounds.shape[0] - 1
    if n_lines < 0 or bounds[0] < 0 or bounds[n_lines] > len(block) or (np.diff(bounds) < 0).any():
        raise ValueError("The lines do not lie in the block.")


cdef inline uint64_t mix_byte(uint64_t code, uint8_t byte) noexcept nogil:
    """Return an FNV-1a hash updated with one byte."""
    return (code ^ byte) * <uint64_t>0x100000001B3  # a step of FNV-1a


cdef uint64_t hash_line_keys(Cursor at, Cursor end) noexcept nogil:
    """Return a hash of one JSON line's keys and braces, which ignores its values."""
    cdef uint64_t code = 1
    cdef Cursor start
    while at and at < end:
        if at[0] != b'"':
            if at[0] in b"{}":
                code = mix_byte(code, at[0])
            at += 1
            continue
        start, at = at, skip_string(at, end)
        if at and is_at(skip_space(at, end), end, b":"):
            while start < at:
                code = mix_byte(code, start[0])
                start += 1
    return code


def hash_keys(bytes block not None, const int64_t[::1] bounds):
    """Return a hash of each line's keys and braces, so that lines which differ only in values share one."""
    check_bounds(block, bounds)
    cdef Cursor start = block
    cdef Py_ssize_t i
    cdef uint64_t[::1] codes = np.empty(bounds.shape[0] - 1, np.uint64)
    with nogil:
        for i in range(codes.shape[0]):
            codes[i] = hash_line_keys(start + bounds[i], start + bounds[i + 1])
    return codes.base


def pick_values(
    bytes block not None, const int64_t[::1] bounds, list paths not None, int label, int n_required,
    int max_depth, bint multi_label=False,
):
    """Extract the values at the given key paths from JSON lines, as Arrow string buffers.

    Return the numbers of the lines that are not blank and the three buffers of each path, or None to leave
    the block to Python.

    A path is a tuple of keys in UTF-8. Each record must have the first `n_required`. `label` is the place of
    the label's path, or -1.
    """
    cdef Path wanted[MAX_PATHS]
    cdef Py_ssize_t i, k, n_paths = len(paths), n_rows = 0, n_lines = bounds.shape[0] - 1
    check_bounds(block, bounds)
    if not 0 < n_paths <= MAX_PATHS or len(block) >> 31 or not all(0 < len(p) <= MAX_KEYS for p in paths):
        return None
    for i in range(n_paths):
        wanted[i].n_keys = len(paths[i])
        for k in range(wanted[i].n_keys):
            wanted[i].keys[k], wanted[i].sizes[k] = <bytes?>paths[i][k], len(paths[i][k])
    cdef int64_t[::1] rows = np.empty(n_lines, np.int64)
    cdef int64_t[:, :, ::1] spans = np.zeros((n_lines, n_paths, 2), np.int64)
    cdef Line line = Line(block, NULL, max_depth, &wanted[0], NULL)
    cdef Cursor at = line.block
    with nogil:
        for i in range(n_lines):
            line.end, line.spans = line.block + bounds[i + 1], &spans[n_rows, 0, 0]
            at = skip_space(line.block + bounds[i], line.end)
            if at == line.end:
                continue
            at = skip_value(&line, at, 0, ~<uint64_t>0 >> (MAX_PATHS - n_paths)) if at[0] == b"{" else NULL
            if not at or skip_space(at, line.end) != line.end:
                at = NULL
                break
            rows[n_rows] = i
            n_rows += 1
    found = spans.base[:n_rows]
    if not at or not found[:, :n_required, 1].all():
        return None
    columns = [string_buffers(line.block, found[:, i], i == label, multi_label) for i in range(n_paths)]
    return None if None in columns else (rows.base[:n_rows], columns)


cdef string_buffers(Cursor block, const int64_t[:, :] spans, bint is_label, bint multi_label):
    """Return the validity, offset and text buffers of an Arrow string array of the values at `spans`.

    Return None if a value must be left to Python.
    """
    cdef Py_ssize_t i, size = 0, room = 1, n_rows = spans.shape[0]
    cdef Cursor start, end
    for i in range(n_rows):
        room += spans[i, 1] - spans[i, 0]  # no value grows
    cdef uint8_t[::1] present = np.zeros(n_rows // 8 + 1, np.uint8), text = np.empty(room, np.uint8)
    cdef int32_t[::1] offsets = np.zeros(n_rows + 1, np.int32)
    with nogil:
        for i in range(n_rows):
            size = 0
            if spans[i, 1] and block[spans[i, 0]] != b"n":
                start, end = block + spans[i, 0], block + spans[i, 1]
                if is_label and multi_label and start[0] == b"[":
                    size = copy_labels(start, end, &text[offsets[i]])
                else:
                    size = copy_value(start, end, is_label, &text[offsets[i]])
                if size < 0:
                    break
                present[i >> 3] |= 1 << (i & 7)
            offsets[i + 1] = offsets[i] + <int32_t>size
    return None if size < 0 else (present.base, offsets.base, text.base)
