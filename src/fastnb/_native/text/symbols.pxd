"""Finds where an emoji ends. One picture may be many characters."""

from libc.stdint cimport uint8_t, uint32_t

from fastnb._native.text.unicode cimport JOINER, KIND, MARK, SYMBOL

cdef enum:
    ZERO_WIDTH_JOINER = 0x200D
    KEYCAP = 0x20E3


cdef inline bint is_flag_letter(uint32_t character) noexcept nogil:
    """Return whether the character is a regional indicator, two of which make a flag emoji."""
    return 0x1F1E6 <= character <= 0x1F1FF


cdef inline bint is_skin_tone(uint32_t character) noexcept nogil:
    """Return whether the character is an emoji skin-tone modifier."""
    return 0x1F3FB <= character <= 0x1F3FF


cdef inline bint starts_symbol(
    const uint32_t* text, Py_ssize_t size, const uint8_t* properties, Py_ssize_t at
) noexcept nogil:
    """Return whether a symbol or an emoji, keycaps included, starts at `at`."""
    cdef bint is_key = c"0" <= text[at] <= c"9" or text[at] == c"#" or text[at] == c"*"
    return properties[text[at]] & KIND == SYMBOL or (is_key and at + 1 < size and text[at + 1] == KEYCAP)


cdef inline Py_ssize_t symbol_end(
    const uint32_t* text, Py_ssize_t size, const uint8_t* properties, Py_ssize_t start
) noexcept nogil:
    """Return the index after the symbol or emoji sequence that begins at `start`.

    Two flag letters are one flag. Skin tones, marks and tags add to a symbol; a joiner adds the next.
    """
    cdef Py_ssize_t at = start + 1
    if at < size and is_flag_letter(text[start]) and is_flag_letter(text[at]):
        return at + 1
    while at < size:
        if text[at] == ZERO_WIDTH_JOINER:
            if at + 1 == size or properties[text[at + 1]] & KIND != SYMBOL:
                break
            at += 1
        elif properties[text[at]] & KIND not in (MARK, JOINER) and not is_skin_tone(text[at]):
            break
        at += 1
    return at


cdef inline Py_ssize_t drop_stray_joiners(
    uint32_t* text, Py_ssize_t size, const uint8_t* properties
) noexcept nogil:
    """Remove the joiners that are not part of an emoji, in place, and return the new size.

    They are invisible, and must not split a word.
    """
    cdef Py_ssize_t i, n_kept = 0
    cdef bint in_symbol = False
    cdef int kind
    for i in range(size):
        kind = properties[text[i]] & KIND
        in_symbol = kind == SYMBOL or (in_symbol and kind in (MARK, JOINER))
        text[n_kept] = text[i]
        n_kept += in_symbol or kind != JOINER
    return n_kept
