"""Counts words and word pairs by sorting their occurrences, with no hash table of pairs.

A word's rank is its index in the sorted vocabulary of words. Each occurrence of a word is one 64-bit record:

    the low bits of its rank | 1 + the next word's rank, or 0 if there is none | the document's number

The high bits of the rank choose the record's partition. A space sorts before every byte of a word, so sorted
records are in the code-point order of their terms. Each partition is therefore a range of the final
vocabulary, which one thread can sort, count and write in place.

Documents are numbered class by class, and every sort is stable, so a term's records are in order of class.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memmove, memset

from fastnb._native.memory cimport Buffer, reserve, reserve_zeroed
from fastnb._native.simd cimport prefetch
from fastnb._native.text.documents cimport Documents
from fastnb._native.text.ngrams cimport Link, NgramTrie
from fastnb._native.text.tokenizer cimport Pieces, Tokenizer
from fastnb._native.text.vocabulary cimport BLOCK, PADDING, RECENT_SIZE, Slot, Vocabulary

import numpy as np

cdef enum:
    DOCUMENT_BITS = 24
    RANK_BITS = 28
    FIRST_SHIFT = DOCUMENT_BITS + RANK_BITS
    MOST_LOW_BITS = 64 - FIRST_SHIFT
    DOCUMENT_MASK = (1 << DOCUMENT_BITS) - 1
    RANK_MASK = (1 << RANK_BITS) - 1
    MOST_PARTITIONS = 1024  # unless the low bits run out; with more, the writes to them miss the cache
    PARTITION_RECORDS = 2048  # a smaller partition spends its time on its histograms


# A number of terms, of (term, class) cells, and of bytes of the terms' text.
cdef struct Sizes:
    int64_t terms, cells, text


cdef struct Table:
    int64_t* occurrences
    int64_t* documents
    int64_t* ends  # of each term's cells
    int32_t* classes
    double* values


cdef struct Labelling:
    const int32_t* classes  # by document number
    const int64_t* weights
    bint is_binary


@cython.final
cdef class WordNumberer:
    """A reader that turns documents into sequences of word ids, in a vocabulary of its own."""

    cdef Tokenizer _tokenizer
    cdef readonly Vocabulary vocabulary
    cdef Buffer _recent, _ids

    def __init__(self, Tokenizer tokenizer not None):
        self._tokenizer, self.vocabulary = tokenizer, Vocabulary()
        reserve_zeroed(&self._recent, RECENT_SIZE * sizeof(Slot))

    def __dealloc__(self):
        free(self._recent.data)
        free(self._ids.data)

    def read(self, Documents documents not None, const int64_t[::1] rows):
        """Return the ids of the words of these documents, with -1 after each document."""
        cdef Py_ssize_t i, start, size = 0
        cdef Pieces* words
        cdef int32_t* ids = <int32_t*>reserve(&self._ids, 0)
        with nogil:
            for i in range(rows.shape[0]):
                words = self._tokenizer.words(documents, rows[i], False)
                ids = <int32_t*>reserve(&self._ids, (size + words.count + 1) * sizeof(int32_t))
                start = 0
                while start < words.count:
                    self.vocabulary.look_up_cached(
                        <Slot*>self._recent.data, words.text, words.spans + start,
                        min(words.count - start, BLOCK), True, ids + size + start,
                    )
                    start += BLOCK
                size += words.count + 1
                ids[size - 1] = -1
        cdef int32_t[::1] out = np.empty(size, np.int32)
        if size:
            with nogil:
                memcpy(&out[0], ids, size * sizeof(int32_t))
        return out.base


cdef inline void start_cursors(uint32_t* counts, Py_ssize_t size) noexcept nogil:
    """Replace each count of a histogram with the sum of those before it."""
    cdef Py_ssize_t i
    cdef uint32_t total = 0
    for i in range(size):
        counts[i], total = total, total + counts[i]


cdef inline void sort_by_digit(
    const uint64_t* source, uint64_t* out, Py_ssize_t size, int shift, uint64_t mask, uint32_t* cursors
) noexcept nogil:
    """Do one stable pass of a radix sort, which moves each digit's cursor from its start to its end."""
    cdef Py_ssize_t i
    cdef uint64_t record
    cdef uint32_t place
    for i in range(size):
        record = source[i]
        place = cursors[record >> shift & mask]
        cursors[record >> shift & mask] = place + 1
        out[place] = record


cdef inline Sizes count_terms(
    const uint64_t* records, Py_ssize_t size, int shift, Labelling labelling, Table out, Sizes at,
    uint32_t* keys,
) noexcept nogil:
    """Write the counts of sorted records to the table from `at` on, and return where they end.

    A term is a run of records that agree from bit `shift` up. The low bits of that key go to `keys`. Most
    runs are short, so each record writes its running sums, and no branch waits for the end of a run.
    """
    cdef Py_ssize_t i, term = at.terms - 1, cell = at.cells - 1
    cdef uint64_t record, previous = ~records[0] if size else 0
    cdef int64_t is_new_term, is_new_document, is_new_cell, occurrences = 0, documents = 0, value = 0
    cdef int32_t label, previous_label = -1
    for i in range(size):
        record = records[i]
        label = labelling.classes[record & DOCUMENT_MASK]
        is_new_term = (record ^ previous) >> shift != 0
        is_new_document = is_new_term | ((record ^ previous) & DOCUMENT_MASK != 0)
        is_new_cell = is_new_term | (label != previous_label)
        term += is_new_term
        cell += is_new_cell
        occurrences = (occurrences & (is_new_term - 1)) + 1
        documents = (documents & (is_new_term - 1)) + is_new_document
        value = (value & (is_new_cell - 1)) + (
            labelling.weights[record & DOCUMENT_MASK] & -(is_new_document | (not labelling.is_binary))
        )
        out.occurrences[term], out.documents[term], out.ends[term] = occurrences, documents, cell + 1
        out.classes[cell], out.values[cell] = label, value
        keys[term - at.terms] = record >> shift & RANK_MASK
        previous, previous_label = record, label
    return Sizes(term + 1, cell + 1, at.text)


cdef inline uint8_t* copy_word(
    uint8_t* out, const uint8_t* end, const uint8_t* word, Py_ssize_t length
) noexcept nogil:
    """Copy a word that has PADDING readable bytes, write nothing from `end` on, and return the copy's end."""
    if length <= PADDING and end - out >= PADDING:
        memcpy(out, word, PADDING)
    else:
        memcpy(out, word, length)
    return out + length


@cython.final
cdef class PairSorter:
    """A builder of the sorted words and word pairs of some documents, with their counts by class.

    It takes the sorted words, and each document's class and whole weight, in order of class. The steps are
    `rank_words` for each chunk of documents, `allocate_records`, `write_records` for each chunk, `sort` for
    each partition, `allocate_table`, and `write_terms` for each partition. The calls of one step may run at
    the same time.
    """

    cdef readonly Py_ssize_t n_partitions
    cdef Py_ssize_t _n_words
    cdef int _low_bits, _digit_bits
    cdef bint _keeps_words
    cdef const uint8_t[::1] _words
    cdef const int64_t[::1] _word_offsets
    cdef const int32_t[::1] _classes
    cdef const int64_t[::1] _weights
    cdef Labelling _labelling
    cdef int64_t[:, ::1] _cursors  # for each chunk and partition
    cdef int64_t[::1] _starts  # of each partition's records
    cdef uint64_t[::1] _records
    cdef int64_t[:, ::1] _word_counts  # the three columns of a Table of the single words
    cdef Buffer _word_cells  # for each partition, a Buffer of its words' values and then their classes
    cdef int64_t[:, ::1] _sizes  # row p + 1 has the Sizes of partition p, and later where it ends
    cdef Table _table
    cdef uint8_t* _text
    cdef int64_t* _offsets
    cdef tuple _arrays
    cdef uint32_t[::1] _seconds
    cdef int64_t[::1] _first_terms

    def __init__(
        self, words, const int64_t[::1] word_offsets, const int32_t[::1] classes, const int64_t[::1] weights,
        bint is_binary, bint keeps_words, Py_ssize_t n_chunks, Py_ssize_t n_records,
    ):
        self._n_words = word_offsets.shape[0] - 1
        if not (0 < classes.shape[0] <= DOCUMENT_MASK and self._n_words < RANK_MASK and n_records >> 29 == 0):
            raise ValueError("There are no documents, or too many words or documents to sort at once.")
        self._words, self._word_offsets = np.append(words, np.zeros(PADDING, np.uint8)), word_offsets
        self._classes, self._weights, self._keeps_words = classes, weights, keeps_words
        self._labelling = Labelling(&classes[0], &weights[0], is_binary)
        n_wanted = min(n_records // PARTITION_RECORDS + 1, MOST_PARTITIONS)
        self._low_bits = min(int(self._n_words // n_wanted).bit_length(), MOST_LOW_BITS)
        self._digit_bits = (int(self._n_words).bit_length() + 1) // 2
        n_partitions = (self._n_words + (1 << self._low_bits) - 1) >> self._low_bits
        reserve_zeroed(&self._word_cells, n_partitions * sizeof(Buffer))
        self.n_partitions = n_partitions
        self._cursors = np.zeros((n_chunks, n_partitions + 1), np.int64)
        self._word_counts = np.empty((3, self._n_words + 1), np.int64)
        self._sizes = np.zeros((n_partitions + 1, 3), np.int64)

    def __dealloc__(self):
        cdef Py_ssize_t partition
        for partition in range(self.n_partitions):
            free((<Buffer*>self._word_cells.data)[partition].data)
        free(self._word_cells.data)

    def rank_words(self, Py_ssize_t chunk, int32_t[::1] ids, const int32_t[::1] ranks):
        """Replace a chunk's word ids with their ranks, and count its records in each partition."""
        cdef int64_t* counts = &self._cursors[chunk, 0]
        cdef Py_ssize_t i
        cdef int low_bits = self._low_bits
        cdef int32_t rank
        with nogil:
            for i in range(ids.shape[0]):
                if ids[i] >= 0:
                    rank = ranks[ids[i]]
                    ids[i] = rank
                    counts[rank >> low_bits] += 1

    def allocate_records(self):
        """Give each chunk its place in each partition, and return the sizes of the partitions."""
        counts = self._cursors.base
        sizes = counts.sum(axis=0)
        starts = np.cumsum(sizes) - sizes
        self._starts, self._cursors = starts, np.cumsum(counts, axis=0) - counts + starts
        self._records = np.empty(starts[self.n_partitions] + 16, np.uint64)
        return sizes[:self.n_partitions]

    def write_records(self, Py_ssize_t chunk, const int32_t[::1] ranks, uint64_t document):
        """Write a chunk's records to their partitions, given the number of its first document."""
        cdef int64_t* cursors = &self._cursors[chunk, 0]
        cdef uint64_t* records = &self._records[0]
        cdef Py_ssize_t i, place
        cdef int low_bits = self._low_bits
        cdef uint64_t rank, low_mask = (1 << low_bits) - 1
        with nogil:
            for i in range(ranks.shape[0] - 1):
                if ranks[i] < 0:
                    document += 1
                    continue
                rank = ranks[i]
                place = cursors[rank >> low_bits]
                cursors[rank >> low_bits] = place + 1
                prefetch(records + place + 8)
                records[place] = (
                    (rank & low_mask) << FIRST_SHIFT
                    | <uint64_t>(ranks[i + 1] + 1) << DOCUMENT_BITS
                    | document
                )

    def sort(self, Py_ssize_t start, Py_ssize_t stop):
        """Sort the records of partitions `start` to `stop`, and measure the terms that they make."""
        cdef Buffer spare = Buffer(NULL, 0)
        cdef Py_ssize_t partition
        try:
            with nogil:
                for partition in range(start, stop):
                    self.sort_partition(partition, &spare)
                    self.measure_partition(partition)
        finally:
            free(spare.data)

    cdef int sort_partition(self, Py_ssize_t partition, Buffer* scratch) except -1 nogil:
        """Count a partition's single words, and then sort its records by both of their words."""
        cdef uint64_t* records = &self._records[self._starts[partition]]
        cdef Py_ssize_t i, size = self._starts[partition + 1] - self._starts[partition]
        cdef int high_shift = DOCUMENT_BITS + self._digit_bits
        cdef Py_ssize_t n_firsts = 1 << self._low_bits, n_digits = 1 << self._digit_bits
        cdef uint64_t* spare = <uint64_t*>reserve(scratch, 8 * (size + n_firsts + n_digits))
        cdef uint32_t* firsts = <uint32_t*>(spare + size)
        cdef uint32_t* lows = firsts + n_firsts
        cdef uint32_t* highs = lows + n_digits
        cdef uint32_t* copied = highs + n_digits
        memset(firsts, 0, 4 * (n_firsts + 2 * n_digits))
        for i in range(size):
            firsts[records[i] >> FIRST_SHIFT] += 1
            lows[records[i] >> DOCUMENT_BITS & (n_digits - 1)] += 1
            highs[records[i] >> high_shift & (n_digits - 1)] += 1
        start_cursors(firsts, n_firsts)
        start_cursors(lows, n_digits)
        start_cursors(highs, n_digits)
        if self._keeps_words:
            memcpy(copied, firsts, 4 * n_firsts)
            sort_by_digit(records, spare, size, FIRST_SHIFT, n_firsts - 1, copied)
            self.count_words(partition, spare, size, copied)
        sort_by_digit(records, spare, size, DOCUMENT_BITS, n_digits - 1, lows)
        sort_by_digit(spare, records, size, high_shift, n_digits - 1, highs)
        sort_by_digit(records, spare, size, FIRST_SHIFT, n_firsts - 1, firsts)
        memcpy(records, spare, 8 * size)
        return 0

    cdef inline Py_ssize_t words_in(self, Py_ssize_t partition) noexcept nogil:
        """Return the number of distinct words in a partition."""
        return min(1 << self._low_bits, self._n_words - (partition << self._low_bits))

    cdef int count_words(
        self, Py_ssize_t partition, const uint64_t* records, Py_ssize_t size, uint32_t* spare
    ) except -1 nogil:
        """Set aside the counts of a partition's single words, from records sorted by their first words."""
        cdef Py_ssize_t first = partition << self._low_bits, n_words = self.words_in(partition)
        cdef Py_ssize_t n_classes = self._classes[self._classes.shape[0] - 1] + 1
        cdef Py_ssize_t most = min(size, n_words * n_classes)
        cdef Buffer* cells = <Buffer*>self._word_cells.data + partition
        cdef double* values = <double*>reserve(cells, 12 * most)
        cdef Table table = Table(
            &self._word_counts[0, first], &self._word_counts[1, first], &self._word_counts[2, first],
            <int32_t*>(values + most), values,
        )
        cdef Sizes sizes = count_terms(
            records, size, FIRST_SHIFT, self._labelling, table, Sizes(0, 0, 0), spare
        )
        memmove(values + sizes.cells, table.classes, 4 * sizes.cells)
        sizes.text = self._word_offsets[first + n_words] - self._word_offsets[first]
        (<Sizes*>&self._sizes[partition + 1, 0])[0] = sizes
        return 0

    cdef void measure_partition(self, Py_ssize_t partition) noexcept nogil:
        """Add the Sizes of a sorted partition's pairs to those of its single words."""
        cdef const int64_t* offsets = &self._word_offsets[0]
        cdef const int64_t* own_offsets = offsets + (partition << self._low_bits)
        cdef const uint64_t* records = &self._records[0]
        cdef const int32_t* classes = self._labelling.classes
        cdef Sizes sizes = (<Sizes*>&self._sizes[partition + 1, 0])[0]
        cdef uint64_t record, first, second, previous = 0
        cdef int64_t i, is_pair, is_new_term
        cdef int32_t label, previous_label = -1
        for i in range(self._starts[partition], self._starts[partition + 1]):
            record = records[i]
            first, second = record >> FIRST_SHIFT, record >> DOCUMENT_BITS & RANK_MASK
            label, is_pair = classes[record & DOCUMENT_MASK], second != 0
            is_new_term = is_pair & ((record ^ previous) >> DOCUMENT_BITS != 0)
            sizes.terms += is_new_term
            sizes.cells += is_new_term | is_pair & (label != previous_label)
            sizes.text += -is_new_term & (
                own_offsets[first + 1] - own_offsets[first] + 1 + offsets[second] - offsets[second - is_pair]
            )
            previous, previous_label = record, label
        (<Sizes*>&self._sizes[partition + 1, 0])[0] = sizes

    def allocate_table(self):
        """Return the arrays that `write_terms` fills.

        They are the terms' text and offsets, their occurrences and document counts, and the indptr, classes
        and values of their counts by class.
        """
        self._sizes = np.cumsum(self._sizes.base, axis=0)
        cdef Sizes total = (<Sizes*>&self._sizes[self.n_partitions, 0])[0]
        # Each has a spare item, so that an empty one has an address.
        cdef uint8_t[::1] text = np.empty(total.text + 1, np.uint8)
        cdef int64_t[::1] offsets = np.empty(total.terms + 1, np.int64)
        cdef int64_t[::1] occurrences = np.empty(total.terms + 1, np.int64)
        cdef int64_t[::1] documents = np.empty(total.terms + 1, np.int64)
        cdef int64_t[::1] indptr = np.empty(total.terms + 1, np.int64)
        cdef int32_t[::1] classes = np.empty(total.cells + 1, np.int32)
        cdef double[::1] values = np.empty(total.cells + 1)
        self._seconds = np.empty(total.terms + 1, np.uint32)
        self._first_terms = np.empty(self._n_words + 1, np.int64)
        offsets[0], indptr[0], self._first_terms[self._n_words] = 0, 0, total.terms
        self._text, self._offsets = &text[0], &offsets[0]
        self._table = Table(&occurrences[0], &documents[0], &indptr[0] + 1, &classes[0], &values[0])
        self._arrays = (
            text.base[:total.text], offsets.base, occurrences.base[:total.terms],
            documents.base[:total.terms], indptr.base, classes.base[:total.cells], values.base[:total.cells],
        )
        return self._arrays

    def write_terms(self, Py_ssize_t start, Py_ssize_t stop):
        """Write the terms of partitions `start` to `stop` and their counts to the table."""
        cdef Py_ssize_t partition
        with nogil:
            for partition in range(start, stop):
                self.write_partition(partition)

    def links(self):
        """Return which words each written term is made of."""
        return PairLinks(self._words, self._word_offsets, self._first_terms, self._seconds)

    cdef void write_partition(self, Py_ssize_t partition) noexcept nogil:
        """Write each word of a partition, and after it the pairs that it starts."""
        cdef const uint64_t* record = &self._records[self._starts[partition]]
        cdef const uint64_t* last = &self._records[self._starts[partition + 1]]
        cdef const uint64_t* pairs
        cdef uint32_t* seconds
        cdef const int64_t* offsets = &self._word_offsets[0]
        cdef const uint8_t* words = &self._words[0]
        cdef const uint8_t* end = self._text + self._sizes[partition + 1, 2]
        cdef Sizes before, at = (<Sizes*>&self._sizes[partition, 0])[0]
        cdef uint8_t* out = self._text + at.text
        cdef Py_ssize_t low, i, second, word, length
        for low in range(self.words_in(partition)):
            word = (partition << self._low_bits) + low
            length = offsets[word + 1] - offsets[word]
            self._first_terms[word] = at.terms
            if self._keeps_words:
                self._seconds[at.terms] = 0
                at = self.write_word_counts(partition, low, at)
                out = copy_word(out, end, words + offsets[word], length)
                self._offsets[at.terms] = out - self._text
            while record < last and record[0] >> DOCUMENT_BITS == <uint64_t>low << RANK_BITS:
                record += 1  # the word ends a document
            pairs = record
            while record < last and record[0] >> FIRST_SHIFT == <uint64_t>low:
                record += 1
            before, seconds = at, &self._seconds[at.terms]
            at = count_terms(pairs, record - pairs, DOCUMENT_BITS, self._labelling, self._table, at, seconds)
            for i in range(at.terms - before.terms):
                second = seconds[i] - 1
                out = copy_word(out, end, words + offsets[word], length)
                out[0] = c" "
                out = copy_word(out + 1, end, words + offsets[second], offsets[second + 1] - offsets[second])
                self._offsets[before.terms + i + 1] = out - self._text

    cdef inline Sizes write_word_counts(self, Py_ssize_t partition, Py_ssize_t low, Sizes at) noexcept nogil:
        """Copy one word's counts to the table at `at`, and return where they end."""
        cdef Py_ssize_t cell, first = partition << self._low_bits
        cdef const int64_t* ends = &self._word_counts[2, first]
        cdef const double* values = <double*>(<Buffer*>self._word_cells.data)[partition].data
        cdef const int32_t* classes = <const int32_t*>(values + ends[self.words_in(partition) - 1])
        for cell in range(ends[low - 1] if low else 0, ends[low]):
            self._table.classes[at.cells], self._table.values[at.cells] = classes[cell], values[cell]
            at.cells += 1
        self._table.occurrences[at.terms] = self._word_counts[0, first + low]
        self._table.documents[at.terms] = self._word_counts[1, first + low]
        self._table.ends[at.terms] = at.cells
        at.terms += 1
        return at


@cython.final
cdef class PairLinks:
    """The ranks of the words in each of a `PairSorter`'s terms, from which an index is built with no parsing.

    The terms that start with word `w` are `first_terms[w]` to `first_terms[w + 1]`. A term's item of
    `seconds` is 1 + the rank of its second word, or 0 if it has none.
    """

    cdef const uint8_t[::1] _words
    cdef const int64_t[::1] _word_offsets, _first_terms
    cdef const uint32_t[::1] _seconds

    def __init__(self, words, word_offsets, first_terms, seconds):
        self._words, self._word_offsets = words, word_offsets
        self._first_terms, self._seconds = first_terms, seconds

    def build_trie(self):
        """Return the trie in which a term's id is its index. A word that is no term gets a higher id."""
        cdef Py_ssize_t word, term, stop, count = 0, n_words = self._word_offsets.shape[0] - 1
        cdef NgramTrie trie = NgramTrie(True)
        cdef Link[BLOCK] links
        cdef int32_t[BLOCK] ids
        cdef int32_t prefix
        trie.words = Vocabulary.from_terms(self._words, self._word_offsets)
        trie.size = self._first_terms[n_words]
        with nogil:
            trie.make_room(trie.size, 2)
            for word in range(n_words):
                term, stop = self._first_terms[word], self._first_terms[word + 1]
                if term < stop and self._seconds[term] == 0:
                    prefix = <int32_t>term
                    term += 1
                else:
                    prefix = <int32_t>(trie.size + word)
                links[count], ids[count] = Link(-1, <int32_t>word), prefix
                count += 1
                while True:
                    if count == BLOCK:
                        trie.link_all(links, ids, count)
                        count = 0
                    if term == stop:
                        break
                    links[count], ids[count] = Link(prefix, self._seconds[term] - 1), <int32_t>term
                    count += 1
                    term += 1
            trie.link_all(links, ids, count)
        return trie
