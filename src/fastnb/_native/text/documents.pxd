from fastnb._native.memory cimport Buffer


cdef enum Encoding:
    UTF8 = 0
    # Python's own forms of a str, by bytes per character
    UCS1 = 1
    UCS2 = 2
    UCS4 = 4
    TOKENS = 8  # UTF-8 tokens, each followed by the byte 0xFF


cdef struct Document:
    const void* data
    Py_ssize_t length  # in units of the encoding
    Encoding encoding


cdef class Documents:
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t total_length
    cdef readonly Py_ssize_t effort
    cdef readonly Py_ssize_t first_number
    cdef Document* items
    cdef Buffer _memory
    cdef list _owners

    cdef int _append(self, const void* data, Py_ssize_t length, Encoding encoding) except -1
