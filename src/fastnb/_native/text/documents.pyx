"""Holds a batch of documents that nogil code reads in place, from Python strings or Arrow buffers."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_GET_SIZE
from cpython.unicode cimport PyUnicode_FromKindAndData
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from fastnb._native.memory cimport reserve
from fastnb._native.text.unicode cimport put_utf8

import numpy as np


cdef extern from "Python.h":
    void* PyUnicode_DATA(object)
    int PyUnicode_KIND(object)
    bint PyUnicode_IS_ASCII(object)
    Py_ssize_t PyUnicode_GetLength(object) except -1


cdef Py_ssize_t MAX_LENGTH = 1 << 30
cdef const char* EMPTY = b""

cdef enum:
    SKIMMED_BLOCKS = 8
    DOCUMENT_EFFORT = 48
    WIDE_EFFORT = 16  # such a character is often a term of its own


cdef inline Py_ssize_t effort_of(Py_ssize_t length, Encoding encoding) noexcept:
    """Estimate the cost of tokenizing a document, as an equivalent number of ASCII characters."""
    return DOCUMENT_EFFORT + length * (WIDE_EFFORT if encoding == UCS2 else 1)


cdef inline uint64_t mix_bits(uint64_t bits) noexcept nogil:
    """Return the bits scrambled by the finalizer of SplitMix64 (Steele, Lea and Flood 2014)."""
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t lower_ascii(uint64_t eight_bytes) noexcept nogil:
    """Lowercase A to Z in eight bytes at once. Each sum carries into a byte's top bit from one value up."""
    cdef uint64_t ones = 0x0101010101010101ULL, low = eight_bytes & 0x7F * ones
    cdef uint64_t capitals = (low + (0x80 - 0x41) * ones) & ~(low + (0x80 - 0x5B) * ones) & ~eight_bytes
    return eight_bytes | (capitals & 0x80 * ones) >> 2


cdef uint64_t hash_text(const uint8_t* text, Py_ssize_t length, uint64_t seed, bint skims) noexcept nogil:
    """Hash UTF-8 text, whatever the case of its ASCII letters and the white space at its ends."""
    cdef uint64_t block, total = 0, salt = mix_bits(seed + 1)
    cdef Py_ssize_t step = 8
    while length and text[length - 1] <= c" ":
        length -= 1
    while length and text[0] <= c" ":
        text, length = text + 1, length - 1
    if skims and length > 8 * SKIMMED_BLOCKS:
        step, total = length // SKIMMED_BLOCKS + 1, mix_bits(salt + length)
    # Each block has a salt of its own, so the blocks can be mixed independently and added up.
    while length > 0:
        block = 0
        if length >= 8:
            memcpy(&block, text, 8)
        else:
            memcpy(&block, text, length)
        salt += 0x9E3779B97F4A7C15ULL
        total += mix_bits(lower_ascii(block) ^ salt)
        text, length = text + min(length, step), length - step
    return mix_bits(total + salt)


cdef Py_ssize_t write_utf8(const Document* document, uint8_t* out) noexcept nogil:
    """Write a document that is in UCS-1, UCS-2 or UCS-4 as UTF-8, and return the number of bytes."""
    cdef uint8_t* end = out
    cdef Py_ssize_t i
    for i in range(document.length):
        if document.encoding == UCS1:
            end = put_utf8(end, (<const uint8_t*>document.data)[i])
        elif document.encoding == UCS2:
            end = put_utf8(end, (<const uint16_t*>document.data)[i])
        else:
            end = put_utf8(end, (<const uint32_t*>document.data)[i])
    return end - out


@cython.final
cdef class Documents:
    """A batch of documents, held as pointers into the objects that own their text.

    `first_number` is the index of the first document in the whole input, for error messages.
    """

    def __cinit__(self, Py_ssize_t first_number=0):
        self.first_number = first_number
        self._owners = []

    def __dealloc__(self):
        free(self._memory.data)

    def __len__(self):
        return self.size

    cdef int _append(self, const void* data, Py_ssize_t length, Encoding encoding) except -1:
        """Add one document to the batch without copying its text, and refuse one that is too long."""
        if length > MAX_LENGTH:
            raise ValueError(
                f"Document {self.first_number + self.size} is longer than the limit of {MAX_LENGTH:,}."
            )
        self.items = <Document*>reserve(&self._memory, (self.size + 1) * sizeof(Document))
        self.items[self.size] = Document(data, length, encoding)
        self.size += 1
        self.total_length += length
        self.effort += effort_of(length, encoding)
        return 0

    def add_objects(self, objects, convert):
        """Add documents from Python objects, which are str or UTF-8 bytes.

        `convert(object, number)` turns anything else into a str, or raises an error.
        """
        cdef tuple held = tuple(objects)  # a list could change while the GIL is released
        cdef Py_ssize_t length
        self._owners.append(held)
        for text in held:
            if not isinstance(text, str):
                if isinstance(text, bytes):
                    self._append(PyBytes_AS_STRING(text), PyBytes_GET_SIZE(text), UTF8)
                    continue
                text = convert(text, self.first_number + self.size)
                self._owners.append(text)
            length = PyUnicode_GetLength(text)
            self._append(
                PyUnicode_DATA(text), length,
                UTF8 if PyUnicode_IS_ASCII(text) else <Encoding>PyUnicode_KIND(text),
            )

    def add_tokens(self, token_lists, max_length=None):
        """Add documents that are already split into lists of str, cutting each token at `max_length`."""
        for tokens in token_lists:
            words = None if isinstance(tokens, str) else list(tokens)
            if words is None or not all([isinstance(word, str) for word in words]):
                raise TypeError(f"A tokenizer must return a list of str, not {tokens!r:.60}.")
            encoded = [word[:max_length].encode("utf-8", "surrogatepass") for word in words]
            packed = b"\xff".join([*encoded, b""])
            self._owners.append(packed)
            self._append(PyBytes_AS_STRING(packed), PyBytes_GET_SIZE(packed), TOKENS)

    def add_packed(self, const uint8_t[::1] text, const int64_t[::1] offsets, const uint8_t[::1] present):
        """Add UTF-8 documents that lie end to end. Those not `present` are empty; None means that all are."""
        cdef Py_ssize_t i
        self._owners.append(text)
        for i in range(offsets.shape[0] - 1):
            if not 0 <= offsets[i] <= offsets[i + 1] <= text.shape[0]:
                raise ValueError("The offsets of this string array point outside its data.")
            if offsets[i] == offsets[i + 1] or (present is not None and not present[i]):
                self._append(EMPTY, 0, UTF8)
            else:
                self._append(&text[offsets[i]], offsets[i + 1] - offsets[i], UTF8)

    def lengths(self):
        """Return each document's length, in code units of its encoding."""
        cdef int64_t[::1] lengths = np.empty(self.size, np.int64)
        cdef Py_ssize_t i
        for i in range(self.size):
            lengths[i] = self.items[i].length
        return lengths.base

    def efforts(self):
        """Return each document's estimated cost to tokenize, for sharing work between threads."""
        cdef int64_t[::1] efforts = np.empty(self.size, np.int64)
        cdef Py_ssize_t i
        for i in range(self.size):
            efforts[i] = effort_of(self.items[i].length, self.items[i].encoding)
        return efforts.base

    def hashes(self, uint64_t seed, bint skims=False):
        """Return a 64-bit hash of each document.

        ASCII letter case and white space at the ends make no difference to it. If it `skims`, it is of
        only a document's length and a few evenly spaced blocks of bytes, which is quicker for a long one.
        """
        cdef uint64_t[::1] hashes = np.empty(self.size, np.uint64)
        cdef Buffer memory = Buffer(NULL, 0)
        cdef const Document* document
        cdef uint8_t* text
        cdef Py_ssize_t i
        try:
            with nogil:
                for i in range(self.size):
                    document = &self.items[i]
                    if document.encoding == UTF8 or document.encoding == TOKENS:
                        hashes[i] = hash_text(<const uint8_t*>document.data, document.length, seed, skims)
                    else:
                        text = <uint8_t*>reserve(&memory, 4 * document.length)
                        hashes[i] = hash_text(text, write_utf8(document, text), seed, skims)
        finally:
            free(memory.data)
        return hashes.base

    def text(self, Py_ssize_t index):
        """Return document `index` as a str."""
        if not 0 <= index < self.size:
            raise IndexError(f"There is no document {index}.")
        given = self._owners[0]
        if type(given) is tuple and index < len(given) and type(given[index]) is str:
            return given[index]  # shared, not copied
        cdef Document document = self.items[index]
        if document.encoding in (UCS1, UCS2, UCS4):
            return PyUnicode_FromKindAndData(document.encoding, document.data, document.length)
        try:
            return (<const char*>document.data)[:document.length].decode("utf-8")
        except UnicodeDecodeError:
            raise ValueError(f"Document {self.first_number + index} is not valid UTF-8.") from None
