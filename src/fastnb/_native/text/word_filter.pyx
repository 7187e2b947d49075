"""Drops stop words and stems the rest. The stemmer is called once per distinct word, not per token."""

cimport cython
from libc.stdint cimport int32_t
from libc.stdlib cimport free

from fastnb._native.memory cimport reserve
from fastnb._native.text.vocabulary cimport BLOCK, PADDING

cdef Py_ssize_t MAX_REMEMBERED_WORDS = 1 << 20


@cython.final
cdef class WordFilter:
    """A filter that drops stop words and stems the other words, with a cache of stems."""

    def __init__(self, Vocabulary stop_words, stem):
        self._stop_words = stop_words
        self._stem = stem
        self._clear_stems()

    def __dealloc__(self):
        free(self._stem_of_word.data)

    cdef int apply(
        self, const uint8_t* text, const Span* spans, Py_ssize_t count, const uint8_t** words,
        Py_ssize_t* lengths,
    ) except -1 nogil:
        """Drop the stop words from a block of words, stem the rest, and return how many remain.

        The results in `words` and `lengths` are valid until the next call.
        """
        cdef Span[BLOCK] kept
        cdef int32_t[BLOCK] ids
        cdef Py_ssize_t i, n_known, size = 0
        if self._stop_words is not None:
            self._stop_words.look_up(text, spans, count, False, ids)
            for i in range(count):
                kept[size] = spans[i]
                size += ids[i] < 0
            spans, count = kept, size

        if self._stem is None:
            for i in range(count):
                words[i] = text + spans[i].start
                lengths[i] = spans[i].stop - spans[i].start
            return count

        if self._words.size > MAX_REMEMBERED_WORDS:
            with gil:
                self._clear_stems()
        n_known = self._words.size
        self._words.look_up(text, spans, count, True, ids)
        if self._words.size > n_known:
            with gil:
                self._cache_stems(n_known)
        for i in range(count):
            words[i] = self._stems.term((<int32_t*>self._stem_of_word.data)[ids[i]], &lengths[i])
        return count

    cdef int _cache_stems(self, Py_ssize_t first) except -1:
        """Call the stemmer on the words from id `first` on, and cache their stems."""
        cdef int32_t* stem_of_word = <int32_t*>reserve(&self._stem_of_word, self._words.size * 4)
        cdef Py_ssize_t id, length
        cdef const uint8_t* word
        cdef bytes padded
        for id in range(first, self._words.size):
            word = self._words.term(id, &length)
            stem = self._stem((<const char*>word)[:length].decode("utf-8", "surrogatepass"))
            if not isinstance(stem, str):
                raise TypeError(f"The stemmer must return a str, not {type(stem).__name__}.")
            padded = stem.encode("utf-8", "surrogatepass") + bytes(PADDING)
            stem_of_word[id] = self._stems.add(padded, len(padded) - PADDING)
        return 0

    cdef int _clear_stems(self) except -1:
        """Empty the cache of words and their stems."""
        self._words = Vocabulary()
        self._stems = Vocabulary()
        return 0
