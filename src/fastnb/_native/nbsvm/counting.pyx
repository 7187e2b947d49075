"""Counts terms by class in several threads, with no serial merge.

Keys are split among partitions by their bits. Each round has two steps. Threads read chunks of documents into
lists of entries, one list for each partition. Then threads add each partition's lists to its own hash table.
Documents must come in order of class, so that a term's slot needs to know only its latest cell.
"""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, qsort
from libc.string cimport memcpy, memset

from fastnb._native.memory cimport Buffer, out_of_memory, reserve
from fastnb._native.nbsvm.cells cimport LARGEST, MASS_UNITS, Cell, as_cells
from fastnb._native.nbsvm.keys cimport (
    DocumentTerms, Mention, block_weight, damp_count, home_slot, is_other_key
)
from fastnb._native.simd cimport allocate_table, prefetch
from fastnb._native.text.documents cimport Documents
from fastnb._native.text.tokenizer cimport TERM_BLOCKS, Tokenizer
from fastnb._native.text.vocabulary cimport PADDING, Span

import numpy as np


cdef enum:
    AHEAD = 16  # entries between the prefetch of a slot and its use


# One distinct term of one document. Its spelling is in its chunk's text.
cdef struct Entry:
    uint64_t key
    uint32_t start, length
    int32_t mass, label


cdef struct EntryList:
    Buffer memory
    Py_ssize_t size


cdef struct CountingSlot:
    uint64_t key  # 0 marks an empty slot
    int32_t label, cell  # of the term's latest cell


@cython.final
cdef class ChunkReader:
    """Reads a chunk of documents into entries for `n_partitions`, a power of two. It can be used again."""

    cdef DocumentTerms _terms
    cdef EntryList* _lists
    cdef Py_ssize_t _n_partitions
    cdef Buffer _text, _values

    def __cinit__(self, Tokenizer tokenizer not None, Py_ssize_t n_partitions):
        if n_partitions < 1 or n_partitions & n_partitions - 1:
            raise ValueError("The number of partitions must be a power of two.")
        self._terms = DocumentTerms(tokenizer)
        self._lists = <EntryList*>calloc(n_partitions, sizeof(EntryList))
        if self._lists == NULL:
            out_of_memory()
        self._n_partitions = n_partitions

    def __dealloc__(self):
        cdef Py_ssize_t i
        for i in range(self._n_partitions):
            free(self._lists[i].memory.data)
        free(self._lists)
        free(self._text.data)
        free(self._values.data)

    def read(self, list batches, const int32_t[::1] batch_numbers, const int64_t[::1] rows,
             const int32_t[::1] labels, const double[::1] weights):
        """Replace the entries by those of document `rows[i]` of `batches[batch_numbers[i]]`, for each i."""
        cdef Py_ssize_t i, first = 0, used = 0
        cdef Documents documents
        for i in range(self._n_partitions):
            self._lists[i].size = 0
        if not batch_numbers.shape[0] == labels.shape[0] == weights.shape[0] == rows.shape[0]:
            raise ValueError("There must be a batch, a label and a weight for each row.")
        while first < rows.shape[0]:
            documents = batches[batch_numbers[first]]
            with nogil:
                i = first
                while i < rows.shape[0] and batch_numbers[i] == batch_numbers[first]:
                    self._terms.read(documents, rows[i])
                    used = self.add_entries(used, labels[i], weights[i])
                    i += 1
            first = i

    cdef Py_ssize_t add_entries(self, Py_ssize_t used, int32_t label, double weight) except -1 nogil:
        """Add the current document's entries, and its text after `used` bytes. Return the bytes then used.

        A term's mass is log2(1 + count) x its block's weight, in a row of length 1, times `weight`.
        """
        cdef const Mention* mentions = self._terms.mentions
        cdef const Span* spans = self._terms.spans
        cdef Py_ssize_t i, block, size = self._terms.ends[TERM_BLOCKS], n_bytes = 0
        cdef double* values = <double*>reserve(&self._values, size * sizeof(double))
        cdef double scale = 0
        cdef EntryList* own
        cdef Span span
        for block in range(TERM_BLOCKS):
            for i in range(self._terms.ends[block], self._terms.ends[block + 1]):
                values[i] = damp_count(mentions[i].count) * block_weight(block)
                scale += values[i] * values[i]
                n_bytes = max(n_bytes, <Py_ssize_t>spans[mentions[i].span].stop)
        if size == 0:
            return used
        if used + n_bytes >= UINT32_MAX:
            with gil:
                raise ValueError("A document is too long to count: its terms take over 4 GB.")
        scale = weight * MASS_UNITS / sqrt(scale)
        memcpy(<uint8_t*>reserve(&self._text, used + n_bytes + PADDING) + used, self._terms.text, n_bytes)
        for i in range(size):
            own, span = &self._lists[mentions[i].key >> 16 & self._n_partitions - 1], spans[mentions[i].span]
            (<Entry*>reserve(&own.memory, (own.size + 1) * sizeof(Entry)))[own.size] = Entry(
                mentions[i].key, <uint32_t>(used + span.start), span.stop - span.start,
                <int32_t>min(values[i] * scale + 0.5, <double>LARGEST), label,
            )
            own.size += 1
        return used + n_bytes


@cython.final
cdef class PartitionCounter:
    """Counts the terms of one partition. Until `finish`, a cell's `weight` holds the number of its term."""

    cdef CountingSlot* _slots
    cdef uint64_t _n_slots
    cdef Py_ssize_t _number, _n_terms, _n_cells, _n_bytes
    cdef Buffer _cells, _keys, _ends, _text

    def __cinit__(self, Py_ssize_t number, Py_ssize_t n_expected_terms):
        self._number = number
        self.resize(2 * n_expected_terms + 64)

    def __dealloc__(self):
        free(self._slots)
        free(self._cells.data)
        free(self._keys.data)
        free(self._ends.data)
        free(self._text.data)

    def add(self, ChunkReader chunk not None):
        """Count the chunk's entries for this partition."""
        if self._number >= chunk._n_partitions:
            raise ValueError("The chunk has no such partition.")
        cdef const Entry* entries = <const Entry*>chunk._lists[self._number].memory.data
        cdef Py_ssize_t start = 0, size = chunk._lists[self._number].size
        with nogil:
            while start < size:
                self.add_entries(entries + start, min(size - start, 4096), <const uint8_t*>chunk._text.data)
                start += 4096

    cdef int add_entries(self, const Entry* entries, Py_ssize_t size, const uint8_t* text) except -1 nogil:
        if self._n_cells + size >= INT32_MAX:
            out_of_memory()
        if 3 * <uint64_t>(self._n_terms + size) > 2 * self._n_slots:
            self.resize(3 * (self._n_terms + size))
        cdef Cell* cells = <Cell*>reserve(&self._cells, (self._n_cells + size) * sizeof(Cell))
        cdef uint64_t* keys = <uint64_t*>reserve(&self._keys, (self._n_terms + size) * sizeof(uint64_t))
        cdef int64_t* ends = <int64_t*>reserve(&self._ends, (self._n_terms + size) * sizeof(int64_t))
        cdef CountingSlot* slots = self._slots
        cdef CountingSlot* slot
        cdef uint64_t at, n_slots = self._n_slots
        cdef Py_ssize_t i
        cdef uint8_t* spelling
        cdef Cell* cell
        cdef Entry entry
        cdef int32_t term
        for i in range(size):
            prefetch(slots + home_slot(entries[min(i + 2 * AHEAD, size - 1)].key, n_slots))
            prefetch(cells + slots[home_slot(entries[min(i + AHEAD, size - 1)].key, n_slots)].cell)
            entry = entries[i]
            at = home_slot(entry.key, n_slots)
            while is_other_key(slots[at].key, entry.key):
                at = at + 1 if at + 1 < n_slots else 0
            slot = slots + at
            if slot.key != 0 and slot.label == entry.label:
                cell = cells + slot.cell
                cell.documents += 1
                cell.mass = <int32_t>min(<int64_t>cell.mass + entry.mass, LARGEST)
                continue
            if slot.key == 0:
                spelling = <uint8_t*>reserve(&self._text, self._n_bytes + entry.length + PADDING)
                memcpy(spelling + self._n_bytes, text + entry.start, PADDING)
                if entry.length > PADDING:
                    memcpy(spelling + self._n_bytes, text + entry.start, entry.length)
                self._n_bytes += entry.length
                term = <int32_t>self._n_terms
                keys[term], ends[term] = entry.key, self._n_bytes
                self._n_terms += 1
            else:
                term = cells[slot.cell].weight
            cells[self._n_cells] = Cell(entry.label, 1, entry.mass, term)
            slot[0] = CountingSlot(entry.key, entry.label, <int32_t>self._n_cells)
            self._n_cells += 1
        return 0

    cdef int resize(self, uint64_t n_slots) except -1 nogil:
        """Move the terms to a hash table with this many slots."""
        cdef CountingSlot* slots = <CountingSlot*>allocate_table(n_slots * sizeof(CountingSlot))
        cdef uint64_t old, at
        if slots == NULL or n_slots > UINT32_MAX:
            free(slots)
            out_of_memory()
        memset(slots, 0, n_slots * sizeof(CountingSlot))
        for old in range(self._n_slots):
            if self._slots[old].key:
                at = home_slot(self._slots[old].key, n_slots)
                while slots[at].key:
                    at = at + 1 if at + 1 < n_slots else 0
                slots[at] = self._slots[old]
        free(self._slots)
        self._slots, self._n_slots = slots, n_slots
        return 0

    def sizes(self):
        """Return the numbers of terms, of bytes in their spellings, and of cells."""
        return self._n_terms, self._n_bytes, self._n_cells

    def finish(
        self, uint8_t[::1] text, int64_t[::1] text_ends, uint64_t[::1] keys, int32_t[::1] document_counts,
        int64_t[::1] cell_ends, cells, int64_t first_byte, int64_t first_cell,
    ):
        """Write this partition's stretch of a table, whose bytes and cells start at these places in it."""
        cdef Cell* out = <Cell*>as_cells(cells)
        cdef const Cell* own = <const Cell*>self._cells.data
        cdef Py_ssize_t i, term, n_terms = self._n_terms
        cdef int64_t size, total = 0
        if (len(keys), len(text), len(cells)) != self.sizes() or not (
            len(text_ends) == len(document_counts) == len(cell_ends) == n_terms
        ):
            raise ValueError("The arrays do not fit the partition.")
        with nogil:
            if self._n_bytes:
                memcpy(&text[0], self._text.data, self._n_bytes)
            for term in range(n_terms):
                keys[term] = (<uint64_t*>self._keys.data)[term]
                text_ends[term] = first_byte + (<int64_t*>self._ends.data)[term]
                cell_ends[term] = document_counts[term] = 0
            for i in range(self._n_cells):
                cell_ends[own[i].weight] += 1
                document_counts[own[i].weight] += own[i].documents
            for term in range(n_terms):
                size, cell_ends[term] = cell_ends[term], total
                total += size
            for i in range(self._n_cells):
                term = own[i].weight
                out[cell_ends[term]] = Cell(own[i].label, own[i].documents, own[i].mass, 0)
                cell_ends[term] += 1
            for term in range(n_terms):
                cell_ends[term] += first_cell


cdef int compare_labels(const void* left, const void* right) noexcept nogil:
    return (<const int32_t*>left)[0] - (<const int32_t*>right)[0]


def spread_over_labels(
    table, const int64_t[::1] set_indptr, const int32_t[::1] set_labels, Py_ssize_t n_labels
):
    """Return the `indptr` and cells by label, from a table whose classes stand for sets of labels."""
    cdef const int64_t[::1] indptr = table.indptr
    cdef const Cell* cells = as_cells(table.cells)
    cdef int64_t[:, ::1] sums = np.zeros((n_labels, 2), np.int64)
    cdef int32_t[::1] seen = np.empty(n_labels + 1, np.int32)
    cdef int64_t[::1] new_indptr = np.zeros(indptr.shape[0], np.int64)
    result = np.empty((np.diff(set_indptr)[table.cells[:, 0]].sum(), 4), np.int32)
    cdef Cell* out = <Cell*>as_cells(result)
    cdef Py_ssize_t term, i, j, k, n_seen, size = 0
    cdef int32_t label
    with nogil:
        for term in range(indptr.shape[0] - 1):
            n_seen = 0
            for i in range(indptr[term], indptr[term + 1]):
                for j in range(set_indptr[cells[i].label], set_indptr[cells[i].label + 1]):
                    label = set_labels[j]
                    seen[n_seen] = label
                    n_seen += (sums[label, 0] == 0) & (cells[i].documents > 0)
                    sums[label, 0] += cells[i].documents
                    sums[label, 1] += cells[i].mass
            qsort(&seen[0], n_seen, sizeof(int32_t), compare_labels)
            for k in range(n_seen):
                label = seen[k]
                out[size] = Cell(label, <int32_t>sums[label, 0], <int32_t>min(sums[label, 1], LARGEST), 0)
                sums[label, 0] = sums[label, 1] = 0
                size += 1
            new_indptr[term + 1] = size
    return new_indptr.base, result[:size].copy()


def sum_cells_by_class(cells, Py_ssize_t n_classes):
    """Return each class's total of `documents` and of `mass`, as an int64 array of 2 x classes."""
    cdef const Cell* items = as_cells(cells)
    cdef int64_t[:, ::1] totals = np.zeros((2, n_classes), np.int64)
    cdef Py_ssize_t i, size = len(cells)
    with nogil:
        for i in range(size):
            totals[0, items[i].label] += items[i].documents
            totals[1, items[i].label] += items[i].mass
    return totals.base
