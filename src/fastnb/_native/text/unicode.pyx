"""Decodes a document into characters, and normalises them by table."""

cimport cython
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.stdlib cimport free

from fastnb._native.text.documents cimport UCS1, UCS2, UCS4, UTF8, Documents
from fastnb._native.memory cimport reserve
from fastnb._native.simd cimport use_avx2


import numpy as np


cdef extern from "Python.h" nogil:
    bint Py_UNICODE_ISALNUM(Py_UCS4)
    bint Py_UNICODE_ISSPACE(Py_UCS4)
    Py_UCS4 Py_UNICODE_TOLOWER(Py_UCS4)

cdef extern from "text/narrow.h" nogil:
    int64_t copy_ascii "fnb_copy_ascii"(bint avx2, const void* text, int width, int64_t length, uint8_t* out)

ctypedef fused unit_t:
    uint8_t
    uint16_t
    uint32_t


cdef enum:
    N_CHARACTERS = 0x110000
    # A replacement table holds 0 for "unchanged", one character, or SEQUENCE | start << 5 | length.
    SEQUENCE = 1 << 30
    LONGEST_SEQUENCE = 31
    # Marks are reordered over at most this distance, as in Unicode's stream-safe format.
    MAX_MARKS = 30
    # Hangul syllables compose by arithmetic.
    LEAD = 0x1100
    VOWEL = 0x1161
    TRAIL = 0x11A7
    SYLLABLE = 0xAC00
    N_LEADS = 19
    N_VOWELS = 21
    N_TRAILS = 28


cdef inline int make_room(Characters* text, Py_ssize_t size) except -1 nogil:
    """Enlarge the buffer of `text` to hold `size` characters."""
    text.items = <uint32_t*>reserve(&text.memory, size * sizeof(uint32_t))
    return 0


cdef inline int32_t next_utf8(const uint8_t* data, Py_ssize_t length, Py_ssize_t* at) noexcept nogil:
    """Decode the multi-byte UTF-8 character at `at` and move past it, or return -1 if it is invalid."""
    cdef int32_t character = data[at[0]]
    cdef Py_ssize_t i, n_more = 1 + (character >= 0xE0) + (character >= 0xF0)
    if character < 0xC2 or character > 0xF4 or at[0] + n_more >= length:
        return -1
    character &= 0x3F >> n_more
    for i in range(at[0] + 1, at[0] + 1 + n_more):
        if data[i] & 0xC0 != 0x80:
            return -1
        character = character << 6 | data[i] & 0x3F
    if character < (0x80 if n_more == 1 else 0x800 if n_more == 2 else 0x10000):
        return -1
    at[0] += 1 + n_more
    return -1 if character >= N_CHARACTERS or 0xD800 <= character < 0xE000 else character


cdef Py_ssize_t decode_utf8(const uint8_t* data, Py_ssize_t length, uint32_t* out) noexcept nogil:
    """Decode UTF-8 into code points, and return their number, or -1 if the bytes are invalid."""
    cdef Py_ssize_t i = 0, size = 0
    cdef int32_t character
    while i < length:
        character = data[i]
        if character < 0x80:
            i += 1
        else:
            character = next_utf8(data, length, &i)
            if character < 0:
                return -1
        out[size] = character
        size += 1
    return size


cdef inline uint8_t* put_plain(CharacterTables tables, uint32_t character, uint8_t* out) noexcept nogil:
    """Write a letter as UTF-8 or a separator as a full stop, and return where the next character goes.

    Return NULL for a character whose role depends on its neighbours.
    """
    cdef uint8_t properties = tables.properties[character]
    if properties == WORD:
        return put_utf8(out, character)
    out[0] = c"."
    return out + 1 if properties == OTHER or properties == SPACE else NULL


cdef inline Py_ssize_t plain_prefix(
    CharacterTables tables, const unit_t* text, Py_ssize_t length, bint is_utf8, Py_ssize_t at, Plain* plain
) noexcept nogil:
    """Write the text from `at` on as normalised UTF-8, up to the first character that needs its context.

    Return the index of that character, or `length`.
    """
    cdef uint8_t* out = plain.end
    cdef uint8_t* end
    cdef Py_ssize_t i, after, n_ascii = 0
    cdef int32_t character
    cdef uint32_t entry
    cdef uint8_t leads = 0
    cdef bint avx2 = use_avx2()
    while at < length:
        character = text[at]
        if character < 0x80:
            out[0] = character
            out, at, n_ascii = out + 1, at + 1, n_ascii + 1
            if n_ascii == 3:  # more than what parts two words of another script
                i = copy_ascii(avx2, text + at, sizeof(unit_t), length - at, out)
                out, at = out + i, at + i
            continue
        after, n_ascii = at + (not is_utf8), 0
        if is_utf8:
            character = next_utf8(<const uint8_t*>text, length, &after)
            if character < 0:
                break
        entry = tables._mapping[character]
        if entry & SEQUENCE:
            end = out
            for i in range(entry & LONGEST_SEQUENCE):
                character = tables._sequences[((entry ^ SEQUENCE) >> 5) + i]
                if end != NULL:
                    end = put_plain(tables, character, end) if character < 0x80 and i < 4 else NULL
        else:
            end = put_plain(tables, entry if entry else character, out)
        if end == NULL:
            break
        leads |= out[0] if end > out else 0
        out, at = end, after
    plain.end, plain.is_ascii = out, leads < 0x80
    return at


cdef int decode(const Document* document, Characters* out) except -1 nogil:
    """Decode a document into code points, and return false if it is not valid UTF-8."""
    cdef Py_ssize_t i
    make_room(out, document.length)
    out.size = document.length
    if document.encoding == UCS1:
        for i in range(document.length):
            out.items[i] = (<const uint8_t*>document.data)[i]
    elif document.encoding == UCS2:
        for i in range(document.length):
            out.items[i] = (<const uint16_t*>document.data)[i]
    elif document.encoding == UCS4:
        for i in range(document.length):
            out.items[i] = (<const uint32_t*>document.data)[i]
    else:
        out.size = decode_utf8(<const uint8_t*>document.data, document.length, out.items)
    return out.size >= 0


@cython.final
cdef class CharacterTables:
    """Tables of each Unicode character's kind, such as letter or space, and of its normalised form."""

    @staticmethod
    def of_this_python(bint lowercase):
        r"""Return tables that classify characters as `\w` and `\s` do in this Python, with no normalisation.

        Lowercasing is that of `str.lower`, except for Σ, which depends on its neighbours, and İ.
        """
        cdef uint32_t[::1] mapping = np.zeros(N_CHARACTERS, np.uint32)
        cdef uint8_t[::1] properties = np.empty(N_CHARACTERS, np.uint8)
        cdef uint32_t c
        for c in range(<uint32_t>N_CHARACTERS):
            properties[c] = WORD if Py_UNICODE_ISALNUM(c) else SPACE if Py_UNICODE_ISSPACE(c) else OTHER
            if lowercase and Py_UNICODE_TOLOWER(c) != c:
                mapping[c] = Py_UNICODE_TOLOWER(c)
        properties[ord("_")] = WORD
        cdef CharacterTables self = CharacterTables()
        self.properties, self._mapping = properties, mapping
        return self

    @staticmethod
    def from_arrays(properties, mapping, decomposition, sequences, combining_class, pairs, composites):
        """Return tables that normalise text by the given Unicode mappings, decompositions and compositions.
        """
        cdef CharacterTables self = CharacterTables()
        self.properties = properties
        self._mapping = mapping
        self._decomposition = decomposition
        self._sequences = sequences
        self._combining_class = combining_class
        self._pairs = pairs
        self._composites = composites
        return self

    def normalize(self, str text):
        """Return the text after the tables' Unicode normalisation and case folding."""
        cdef Documents documents = Documents()
        cdef Characters out = Characters(Buffer(NULL, 0), NULL, 0)
        cdef Characters spare = out
        documents.add_objects((text,), None)
        try:
            self.read(documents.items, &out, &spare)
            return PyUnicode_FromKindAndData(4, out.items, out.size)
        finally:
            free(out.memory.data)
            free(spare.memory.data)

    cdef int read(self, const Document* document, Characters* out, Characters* spare) except -1 nogil:
        """Decode and normalise a document into `out`, and return false if it is not valid UTF-8."""
        if not decode(document, spare):
            return False
        if self._replace(&self._mapping[0], spare, out) & COMBINES:
            self._replace(&self._decomposition[0], out, spare)
            self._reorder_and_compose(spare)
            out[0], spare[0] = spare[0], out[0]
        return True

    cdef Py_ssize_t write_plain(self, const Document* document, Py_ssize_t start, Plain* out) noexcept nogil:
        """Write a document from unit `start` on as normalised UTF-8, until a character needs its context.

        Return the index of that unit, or the document's length. It is a mark, a letter of a script without
        spaces or the like, or a byte that is not UTF-8. Each unit takes at most four bytes. Only a space in
        the document is a space in what is written.
        """
        cdef Py_ssize_t length = document.length
        if document.encoding == UCS2:
            return plain_prefix(self, <const uint16_t*>document.data, length, False, start, out)
        if document.encoding == UCS4:
            return plain_prefix(self, <const uint32_t*>document.data, length, False, start, out)
        cdef bint is_utf8 = document.encoding == UTF8
        return plain_prefix(self, <const uint8_t*>document.data, length, is_utf8, start, out)

    cdef int _replace(self, const uint32_t* table, Characters* text, Characters* out) except -1 nogil:
        """Write each character's replacement in `table` to `out`, and return the union of their properties.
        """
        cdef Py_ssize_t i, j, size = 0
        cdef uint32_t character, entry
        cdef int seen = 0
        make_room(out, text.size)
        for i in range(text.size):
            character = text.items[i]
            entry = table[character]
            if entry & SEQUENCE:
                make_room(out, size + LONGEST_SEQUENCE + text.size - i)
                for j in range(entry & LONGEST_SEQUENCE):
                    character = self._sequences[((entry ^ SEQUENCE) >> 5) + j]
                    seen |= self.properties[character]
                    out.items[size] = character
                    size += 1
            else:
                character = entry if entry else character
                seen |= self.properties[character]
                out.items[size] = character
                size += 1
        out.size = size
        return seen

    cdef void _reorder_and_compose(self, Characters* text) noexcept nogil:
        """Turn canonically decomposed characters into NFC, in place."""
        cdef uint32_t* items = text.items
        cdef Py_ssize_t i, j, size = 0, starter = -1
        cdef uint32_t character, composite
        cdef uint8_t order
        for i in range(text.size):
            character = items[i]
            order = self._combining_class[character]
            j = i
            while order and j > max(i - MAX_MARKS, 0) and self._combining_class[items[j - 1]] > order:
                items[j] = items[j - 1]
                j -= 1
            items[j] = character
        for i in range(text.size):
            character = items[i]
            order = self._combining_class[character]
            if starter >= 0 and self.properties[character] & COMBINES and (
                starter == size - 1 or self._combining_class[items[size - 1]] < order
            ):
                composite = self._compose(items[starter], character)
                if composite:
                    items[starter] = composite
                    continue
            if order == 0:
                starter = size
            items[size] = character
            size += 1
        text.size = size

    cdef uint32_t _compose(self, uint32_t first, uint32_t second) noexcept nogil:
        """Return the character that the two compose to in NFC, or 0 if there is none."""
        if LEAD <= first < LEAD + N_LEADS and VOWEL <= second < VOWEL + N_VOWELS:
            return SYLLABLE + ((first - LEAD) * N_VOWELS + second - VOWEL) * N_TRAILS
        if SYLLABLE <= first < SYLLABLE + N_LEADS * N_VOWELS * N_TRAILS and TRAIL < second < TRAIL + N_TRAILS:
            return first + second - TRAIL if (first - SYLLABLE) % N_TRAILS == 0 else 0
        cdef uint64_t pair = <uint64_t>first << 32 | second
        cdef Py_ssize_t low = 0, high = self._pairs.shape[0] - 1, middle
        while low < high:
            middle = (low + high) // 2
            if self._pairs[middle] < pair:
                low = middle + 1
            else:
                high = middle
        return self._composites[low] if self._pairs[low] == pair else 0
