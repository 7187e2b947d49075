# Growable scratch memory for nogil code. The owner frees `data` in its __dealloc__.

from libc.stdlib cimport realloc
from libc.string cimport memset


cdef extern from "huge_pages.h" nogil:
    void ask_for_huge_pages "fnb_ask_for_huge_pages"(void* memory, size_t size)


cdef struct Buffer:
    void* data
    size_t capacity


cdef inline int out_of_memory() except -1 nogil:
    """Raise MemoryError from code that does not hold the GIL."""
    with gil:
        raise MemoryError()


cdef inline void* reserve(Buffer* buffer, size_t size) except NULL nogil:
    """Enlarge a buffer to at least `size` bytes, keeping its contents, and return its possibly new address.
    """
    cdef void* moved
    if size >= buffer.capacity:
        size = max(size + 64, 2 * buffer.capacity)
        moved = realloc(buffer.data, size)
        if moved == NULL:
            out_of_memory()
        ask_for_huge_pages(moved, size)
        buffer.data = moved
        buffer.capacity = size
    return buffer.data


cdef inline void* reserve_zeroed(Buffer* buffer, size_t size) except NULL nogil:
    """Enlarge a buffer to at least `size` bytes, with the new bytes set to zero, and return its address."""
    cdef size_t before = buffer.capacity
    if size >= before:
        reserve(buffer, size)
        memset(<char*>buffer.data + before, 0, buffer.capacity - before)
    return buffer.data
