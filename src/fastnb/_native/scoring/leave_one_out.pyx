"""Scores each training document with the model that all the other documents would give.

A model consists of sums of counts, so leaving a document out is a subtraction. If the document added v to
word w in class y, then these counts remain:

    n = count of (c, w) - v [c = y]        N = total of class c - (sum of v) [c = y]
    t = total of word w - v                T = total of all classes - sum of v

V words and P (word, class) pairs still have a count, and k of those pairs belong to w. A word that no other
document has leaves the vocabulary, and is not scored.

With x the document's value for a word, the score of class c is log prior + sum of x * weight(c, w).
`LeaveOneOut.score` shows that each smoothing family's weight has the form

    sign * (log base(w) + log(1 + n * factor(c) / base(w)) - class term(c))

The sum of x * log base is the same in every class, and is dropped. The class term is multiplied once by the
sum of x, the query's length. The middle term is 0 where n is 0, so only the pairs that occur are visited. In
every class but y, n is the stored count. So the kernel scores all classes from the stored counts, and then
replaces the sum of class y with one from its reduced counts. The subtractions are exact, and the weights are
in single precision.

The idf, and the entropy's class balance and pseudo-count, keep their values from the whole corpus. With
tf-idf or entropy weights the result is therefore close to a refit, not equal to it.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, log, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from fastnb._native.memory cimport Buffer, reserve
from fastnb._native.simd cimport prefetch, use_avx2


cdef extern from "scoring/leave_one_out.h" nogil:
    enum:
        BLOCK "FNB_BLOCK"
        LANES "FNB_POWERS"
        OWN_COUNT "FNB_OWN_COUNT"

    ctypedef struct Entry "fnb_entry":
        float values[4]
        int32_t start, n_pairs
        float total, n_classes

    ctypedef struct HeldOutRow "fnb_held_out":
        const Entry* entries
        int64_t n_dense, n_entries, n_sparse_pairs, width
        const float* dense
        const float* counts
        const float* factors
        const int32_t* classes
        bint dense_is_weights
        float constant, per_total, per_class, own_factor

    void take_logs "fnb_take_logs"(bint avx2, const double* values, int64_t size, double* logs)
    void add_held_out "fnb_add_held_out"(
        bint avx2, const HeldOutRow* row, float* inverses, float* logs, int32_t* classes, int32_t* owners,
        float* sums, float* scattered)
    int32_t first_best "fnb_first_best"(
        bint avx2, const double* scores, const double* priors, int64_t size, double tie)


FAMILIES = ("laplace", "jelinek-mercer", "complement")
ENTROPY_POWERS = (0.0, 0.5, 1.0)

cdef enum Family:
    LAPLACE, JELINEK_MERCER, COMPLEMENT

cdef enum:
    POWERS = 3
    AHEAD = 16  # entries by which prefetching leads
    DENSE_SPEEDUP = 4  # a pair costs about as much as this many cells of a dense row
    LOGS_AT_ONCE = 1024
cdef double ROUNDING_SHARE = 1e-12  # a subtraction that leaves a smaller share has left only rounding error
# Scores tie if they differ by less than this for each unit of a query's length. The true class's score is
# rounded differently from the others, and that must not decide a tie.
cdef double TIE_TOLERANCE = 2e-6


cdef struct Word:
    int32_t first_pair, n_pairs
    int32_t dense_row  # or -1
    int32_t last_class  # while the pairs are being found

cdef struct WordSums:
    double idf, total
    double mass, entropy_sum  # the sums over classes of m and of m log m, as in `ClassEntropy`

# What is left of the corpus without one document.
cdef struct Remainder:
    Py_ssize_t first_entry, n_dense, n_entries, n_sparse_pairs
    Py_ssize_t n_words, n_pairs  # V and P
    double length  # that the document had added to its class
    double[POWERS] query_lengths


@cython.final
cdef class SharedPairs:
    """An index of the (word, class) pairs of the words that occur in more than one row of a CSR matrix.

    It does not depend on the weighting. The other words, which are most of them, are never scored. They count
    only towards the totals.
    """

    cdef readonly object document_counts  # of the shared words
    cdef const int64_t[::1] indptr
    cdef const int32_t[::1] labels
    cdef int32_t[::1] entry_pairs  # -1 for a word of one row
    cdef int32_t[::1] pair_classes, pair_words
    cdef Buffer words
    cdef Py_ssize_t n_classes, width, n_words, n_pairs, n_dense, n_unshared

    def __init__(self, indptr, const int32_t[::1] ids, document_counts, labels):
        if len(labels.codes) + 1 != len(indptr) or not 0 < indptr[len(labels.codes)] == ids.shape[0]:
            raise ValueError("The rows do not fit the labels.")
        if ids.shape[0] > 2**31 - 1 - BLOCK:
            raise ValueError("The sample has too many terms to tune on. Narrow ngram_range.")
        self.indptr, self.labels, self.n_classes = indptr, labels.codes, len(labels.classes)
        self.width = (self.n_classes + BLOCK - 1) // BLOCK * BLOCK
        shared = np.flatnonzero(document_counts > 1)
        self.document_counts, self.n_words = document_counts[shared], len(shared)
        self.n_unshared = len(document_counts) - len(shared)
        places = np.full(len(document_counts), -1, np.int32)
        places[shared] = np.arange(len(shared), dtype=np.int32)
        self.entry_pairs = places.take(ids)  # words, until `number_pairs`
        cdef const int64_t[::1] order = labels.rows_by_class(None).astype(np.int64, copy=False)
        with nogil:
            self.count_pairs(order)
        self.pair_classes, self.pair_words = np.zeros((2, self.n_pairs + BLOCK), np.int32)
        with nogil:
            self.number_pairs(order)

    def __dealloc__(self):
        free(self.words.data)

    cdef int count_pairs(self, const int64_t[::1] rows_by_class) except -1 nogil:
        """Count the classes that each shared word occurs in, and give the words of many classes a dense row.
        """
        # Unshared words (-1) go to a spare item, so that they need no branch.
        cdef Word* words = <Word*>reserve(&self.words, (self.n_words + 1) * sizeof(Word)) + 1
        cdef Word* word
        cdef Py_ssize_t i, entry, row
        cdef int32_t label
        for i in range(-1, self.n_words):
            words[i] = Word(0, 0, -1, -1)
        for i in range(rows_by_class.shape[0]):
            row = rows_by_class[i]
            label = self.labels[row]
            for entry in range(self.indptr[row], self.indptr[row + 1]):
                word = &words[self.entry_pairs[entry]]
                word.n_pairs += word.last_class != label
                word.last_class = label
        for i in range(self.n_words):
            words[i].first_pair = <int32_t>self.n_pairs
            self.n_pairs += words[i].n_pairs
            if words[i].n_pairs * DENSE_SPEEDUP >= self.width:
                words[i].dense_row = <int32_t>self.n_dense
                self.n_dense += 1
        (words - 1).first_pair = <int32_t>self.n_pairs
        return 0

    cdef void number_pairs(self, const int64_t[::1] rows_by_class) noexcept nogil:
        """Give each (word, class) pair a number, and record the pair of each matrix entry."""
        cdef Word* words = <Word*>self.words.data + 1
        cdef Py_ssize_t i, entry, row
        cdef int32_t label, word, pair
        cdef int32_t* entry_pairs = &self.entry_pairs[0]
        cdef int32_t* pair_classes = &self.pair_classes[0]
        for i in range(-1, self.n_words):
            words[i].n_pairs, words[i].last_class = 0, -1
        for i in range(rows_by_class.shape[0]):
            row = rows_by_class[i]
            label = self.labels[row]
            for entry in range(self.indptr[row], self.indptr[row + 1]):
                word = entry_pairs[entry]
                words[word].n_pairs += (words[word].last_class != label) & (word >= 0)
                words[word].last_class = label
                pair = words[word].first_pair + words[word].n_pairs - (word >= 0)
                pair_classes[pair] = label
                entry_pairs[entry] = pair | -(word < 0)
        for word in range(self.n_words):
            for pair in range(words[word].first_pair, words[word].first_pair + words[word].n_pairs):
                self.pair_words[pair] = word

    def count_visits(self):
        """Return the number of (word, class) pairs that scoring every row visits, as a measure of its cost.
        """
        cdef const Word* words = <const Word*>self.words.data + 1
        cdef const int64_t[::1] document_counts = self.document_counts.astype(np.int64)
        cdef int64_t total = self.n_unshared
        cdef Py_ssize_t i
        for i in range(self.n_words):
            total += document_counts[i] * words[i].n_pairs
        return total


@cython.final
cdef class SharedCounts:
    """The counts of the shared (word, class) pairs under one term weighting.

    `idf` has an item for each shared word, and then one for all the other words.

    `entropy_constants` takes the class totals, and returns the balance, pseudo-count and least weight.
    """

    cdef readonly object class_totals
    cdef SharedPairs pairs
    cdef const double[::1] values, totals, balance
    cdef double[::1] sums  # of each pair's values, without the idf, and so exact. The first is for no pair
    cdef float[::1] counts, dense, laplace_weights
    cdef double laplace_parameter
    cdef double pseudo_count, least_weight, total, unshared_idf
    cdef Buffer words

    def __init__(self, SharedPairs pairs not None, values, const double[::1] idf, entropy_constants):
        if len(values) != pairs.entry_pairs.shape[0] or idf.shape[0] != pairs.n_words + 1:
            raise ValueError("The values do not fit the pairs.")
        self.pairs, self.values, self.unshared_idf = pairs, values, idf[pairs.n_words]
        self.sums = np.zeros(pairs.n_pairs + 1)
        self.counts = np.zeros(pairs.n_pairs + BLOCK, np.float32)
        self.dense = np.zeros(pairs.n_dense * pairs.width + 1, np.float32)
        self.totals = self.class_totals = np.zeros(pairs.n_classes)
        cdef double[::1] totals = self.class_totals
        with nogil:
            self.sum_counts(idf, &totals[0])
        self.total = self.class_totals.sum()
        self.balance, self.pseudo_count, self.least_weight = entropy_constants(self.class_totals)
        with nogil:
            self.sum_entropies()

    def __dealloc__(self):
        free(self.words.data)

    def prepare(self, family, double parameter):
        """Precompute the weights of Laplace smoothing with this parameter, to speed up `LeaveOneOut.score`.

        Outside a document's own class they are the same for every document. Other families need nothing.
        """
        cdef double[LOGS_AT_ONCE] arguments, logs
        cdef Py_ssize_t i, size, start = 0
        if family != "laplace" or parameter == self.laplace_parameter:
            return
        if not self.laplace_parameter:
            self.laplace_weights = np.empty_like(self.dense)
        self.laplace_parameter = parameter
        while start < self.dense.shape[0]:
            size = min(<Py_ssize_t>LOGS_AT_ONCE, self.dense.shape[0] - start)
            for i in range(size):
                arguments[i] = 1 + self.dense[start + i] / parameter
            take_logs(use_avx2(), arguments, size, logs)
            for i in range(size):
                self.laplace_weights[start + i] = <float>logs[i]
            start += size

    cdef int sum_counts(self, const double[::1] idf, double* totals) except -1 nogil:
        """Sum the rows' values into a count for each (word, class) pair, and totals for each word and class.
        """
        cdef WordSums* word_sums = <WordSums*>reserve(&self.words, self.pairs.n_words * sizeof(WordSums))
        cdef const Word* words = <const Word*>self.pairs.words.data + 1
        cdef const int32_t* entry_pairs = &self.pairs.entry_pairs[0]
        cdef double* sums = &self.sums[0] + 1
        cdef Py_ssize_t row, i, pair, c, last = self.values.shape[0] - 1
        cdef double count, total
        for row in range(self.pairs.labels.shape[0]):
            for i in range(self.pairs.indptr[row], self.pairs.indptr[row + 1]):
                prefetch(&sums[entry_pairs[min(i + 2 * AHEAD, last)]])
                sums[entry_pairs[i]] += self.values[i]
            totals[self.pairs.labels[row]] += self.sums[0] * self.unshared_idf
            self.sums[0] = 0
        for i in range(self.pairs.n_words):
            total = 0
            for pair in range(words[i].first_pair, words[i].first_pair + words[i].n_pairs):
                c, count = self.pairs.pair_classes[pair], sums[pair] * idf[i]
                self.counts[pair] = <float>count
                totals[c] += count
                total += count
                if words[i].dense_row >= 0:
                    self.dense[words[i].dense_row * self.pairs.width + c] = <float>count
            word_sums[i] = WordSums(idf[i], total, self.pairs.n_classes - words[i].n_pairs, 0)
        return 0

    cdef void sum_entropies(self) noexcept nogil:
        """Compute, for each word, the two sums over classes from which its class entropy follows."""
        cdef WordSums* words = <WordSums*>self.words.data
        cdef const int32_t* pair_words = &self.pairs.pair_words[0]
        cdef double[LOGS_AT_ONCE] masses, logs
        cdef double log_pseudo_count = log(self.pseudo_count)
        cdef Py_ssize_t i, size, start = 0
        for i in range(self.pairs.n_words):
            words[i].mass *= self.pseudo_count  # it held the number of classes that lack the word
            words[i].entropy_sum = words[i].mass * log_pseudo_count
        while start < self.pairs.n_pairs:
            size = min(<Py_ssize_t>LOGS_AT_ONCE, self.pairs.n_pairs - start)
            for i in range(size):
                masses[i] = self.pseudo_count + (
                    self.sums[start + i + 1] * words[pair_words[start + i]].idf
                    * self.balance[self.pairs.pair_classes[start + i]]
                )
            take_logs(use_avx2(), masses, size, logs)
            for i in range(size):
                words[pair_words[start + i]].mass += masses[i]
                words[pair_words[start + i]].entropy_sum += masses[i] * logs[i]
            start += size


@cython.final
cdef class LeaveOneOut:
    """A scorer for a range of training rows that leaves each row out of the counts in turn."""

    cdef SharedCounts _counts
    cdef SharedPairs _pairs
    cdef const int32_t[::1] _labels
    cdef Buffer _entries, _rests

    def __init__(self, SharedCounts counts not None, rows, bint unit_length):
        cdef Py_ssize_t i, start = rows.start, stop = rows.stop, n_entries = 0
        cdef Buffer scratch = Buffer(NULL, 0)
        self._counts, self._pairs = counts, counts.pairs
        if not 0 <= start < stop <= self._pairs.labels.shape[0]:
            raise ValueError("The rows do not fit the counts.")
        self._labels = self._pairs.labels[start:stop]
        reserve(&self._entries, (self._pairs.indptr[stop] - self._pairs.indptr[start]) * sizeof(Entry))
        cdef Remainder* rests = <Remainder*>reserve(&self._rests, (stop - start) * sizeof(Remainder))
        try:
            with nogil:
                for i in range(stop - start):
                    rests[i].first_entry = n_entries
                    self.hold_out(start + i, unit_length, &rests[i], &scratch)
                    n_entries += rests[i].n_entries
        finally:
            free(scratch.data)

    def __dealloc__(self):
        free(self._entries.data)
        free(self._rests.data)

    cdef int hold_out(
        self, Py_ssize_t row, bint unit_length, Remainder* rest, Buffer* scratch
    ) except -1 nogil:
        """Subtract one row from the counts, and record what remains and the row's entropy-weighted values.

        An entry's entropy weight is 1 - H / log(classes), where H is the word's entropy over the classes
        without the document. With m = count * balance + pseudo-count in each class and M their sum, H = log M
        - sum(m log m) / M. Only the document's own class changes, so each of the two sums swaps one term.
        """
        cdef Py_ssize_t first = self._pairs.indptr[row], size = self._pairs.indptr[row + 1] - first
        cdef const int32_t* pairs = &self._pairs.entry_pairs[0] + first
        cdef const double* values = &self._counts.values[0] + first
        cdef const double* sums = &self._counts.sums[0] + 1
        cdef const int32_t* pair_words = &self._pairs.pair_words[0]
        cdef const Word* words = <const Word*>self._pairs.words.data + 1
        cdef const WordSums* word_sums = <const WordSums*>self._counts.words.data
        cdef Entry* entries = <Entry*>self._entries.data + rest.first_entry
        cdef double* masses = <double*>reserve(scratch, size * (7 * sizeof(double) + sizeof(int32_t)))
        cdef double* logs = masses + 3 * size
        cdef double* entropy_sums = logs + 3 * size
        cdef int32_t* shared = <int32_t*>(entropy_sums + size)
        cdef double balance = self._counts.balance[self._pairs.labels[row]]
        cdef double pseudo_count = self._counts.pseudo_count, least_weight = self._counts.least_weight
        cdef double value, idf, own_count, total, weight, length = 0, unshared = 0, squares = 0
        cdef Py_ssize_t i, j, pair, word, n = 0, n_dense = 0, n_sparse_pairs = 0, n_emptied = 0
        cdef bint is_dense
        for i in range(size):
            prefetch(&sums[pairs[i]])
            prefetch(&pair_words[max(pairs[i], 0)])
            shared[n] = <int32_t>i
            n += pairs[i] >= 0
            unshared += values[i] * (pairs[i] < 0)
        for i in range(n):
            word = pair_words[pairs[shared[i]]]
            prefetch(&words[word])
            prefetch(&word_sums[word])
        for i in range(n):
            pair, value = pairs[shared[i]], values[shared[i]]
            word = pair_words[pair]
            idf, is_dense = word_sums[word].idf, words[word].dense_row >= 0
            j = is_dense * n_dense + (1 - is_dense) * (n - 1 - (i - n_dense))  # the others fill from the end
            n_dense += is_dense
            own_count = (sums[pair] - value) * idf
            entries[j].values[0], entries[j].values[OWN_COUNT] = <float>(value * idf), <float>own_count
            entries[j].start = is_dense * words[word].dense_row + (1 - is_dense) * words[word].first_pair
            entries[j].n_pairs = words[word].n_pairs
            entries[j].total = <float>(word_sums[word].total - value * idf)
            entries[j].n_classes = <float>(words[word].n_pairs - (sums[pair] == value))
            n_emptied += sums[pair] == value
            n_sparse_pairs += (1 - is_dense) * words[word].n_pairs
            length += value * idf
            squares += value * value
            masses[j] = sums[pair] * idf * balance + pseudo_count
            masses[n + j] = own_count * balance + pseudo_count
            masses[2 * n + j] = word_sums[word].mass - masses[j] + masses[n + j]
            entropy_sums[j] = word_sums[word].entropy_sum
        take_logs(use_avx2(), masses, 3 * n, logs)
        cdef float scale = <float>(1 / sqrt(squares)) if unit_length and n else 1
        cdef double per_nat = 1 / log(self._pairs.n_classes), plain = 0, half = 0, full = 0
        for j in range(n):
            total = entropy_sums[j] - masses[j] * logs[j] + masses[n + j] * logs[n + j]
            weight = max(1 - (logs[2 * n + j] - total / masses[2 * n + j]) * per_nat, least_weight)
            entries[j].values[0] *= scale
            entries[j].values[1] = entries[j].values[0] * sqrtf(<float>weight)
            entries[j].values[2] = entries[j].values[0] * <float>weight
            plain += entries[j].values[0]
            half += entries[j].values[1]
            full += entries[j].values[2]
        rest.query_lengths[0], rest.query_lengths[1], rest.query_lengths[2] = plain, half, full
        rest.n_entries, rest.n_dense, rest.n_sparse_pairs = n, n_dense, n_sparse_pairs
        rest.n_words = self._pairs.n_words + self._pairs.n_unshared - (size - n)
        rest.n_pairs = self._pairs.n_pairs + self._pairs.n_unshared - (size - n) - n_emptied
        rest.length = length + unshared * self._counts.unshared_idf
        return 0

    def score(
        self, family, double parameter, const double[::1] class_count, int32_t[:, :, ::1] best,
        double[:, :, :, ::1] scores=None,
    ):
        """Write each held-out row's best class to `best`, under one smoothing family and parameter.

        `best` has the shape rows x ENTROPY_POWERS x (with the prior, without). `scores`, if given, has one
        more axis, for each class's score. Scores leave out a term that all of a row's classes share.

        Every family's weight is +-(log base + log(1 + n * class factor / base) - class term). The first term
        is the shared one, and the second is 0 where n is. With a for `parameter`, and the letters at the top
        of this file, each line follows by taking the base out of the numerator:

            family          weight                               base     factor       class term
            laplace         log((n + a) / (N + a V))             a        1            log(N + a V)
            jelinek-mercer  log((1 - a) n / N + a k / P)         a k / P  (1 - a) / N  0
            complement      -log((t - n + a) / (T - N + a V))    t + a    -1           log(T - N + a V)

        k / P is the continuation background. In Jelinek-Mercer a class left empty gets just that, so its
        factor is 0 and its class term log a. The complement takes no prior. A class with no other document is
        impossible either way.
        """
        cdef Family kind = FAMILIES.index(family)
        cdef Py_ssize_t i, k, c, prior, n_classes = self._pairs.n_classes, width = self._pairs.width
        cdef Py_ssize_t n_rows = self._labels.shape[0]
        cdef bint wants_scores = scores is not None
        if (
            best.base.shape != (n_rows, POWERS, 2) or class_count.shape[0] != n_classes
            or (wants_scores and scores.base.shape != (n_rows, POWERS, 2, n_classes))
        ):
            raise ValueError("The scores do not fit the rows.")
        cdef double[:, ::1] priors = np.full((2, width), -INFINITY), likelihoods = np.zeros((POWERS, width))
        cdef Buffer scratch = Buffer(NULL, 0)
        cdef const Remainder* rest
        cdef int32_t label
        try:
            with nogil:
                for c in range(n_classes):
                    set_priors(priors, c, class_count[c], kind)
                for i in range(n_rows):
                    rest, label = <const Remainder*>self._rests.data + i, self._labels[i]
                    self.sum_weights(kind, parameter, label, rest, &scratch, &likelihoods[0, 0])
                    set_priors(priors, label, class_count[label] - 1, kind)
                    for k in range(POWERS):
                        for prior in range(2):
                            best[i, k, prior] = first_best(
                                use_avx2(), &likelihoods[k, 0], &priors[prior, 0], width,
                                TIE_TOLERANCE * rest.query_lengths[k],
                            )
                            for c in range(n_classes * wants_scores):
                                scores[i, k, prior, c] = likelihoods[k, c] + priors[prior, c]
                    set_priors(priors, label, class_count[label], kind)
        finally:
            free(scratch.data)

    cdef int sum_weights(
        self, Family family, double parameter, int32_t label, const Remainder* rest, Buffer* scratch,
        double* out,
    ) except -1 nogil:
        """Write one held-out row's log-likelihood in each class to `out`, for each entropy power."""
        cdef Py_ssize_t c, k, n_classes = self._pairs.n_classes, width = self._pairs.width
        cdef Py_ssize_t room = rest.n_sparse_pairs + rest.n_entries + BLOCK
        cdef double* totals = <double*>reserve(scratch, 48 * width + 4 * LANES + 16 * room)
        cdef double* terms = totals + width
        cdef float* factors = <float*>(terms + width)
        cdef float* sums = factors + width
        cdef float* scattered = sums + POWERS * width
        cdef float* inverses = scattered + LANES * (width + 1)
        cdef const double* class_totals = &self._counts.totals[0]
        cdef double sign = -1 if family == COMPLEMENT else 1
        for c in range(n_classes):
            totals[c] = class_totals[c]
        totals[label] -= rest.length
        totals[label] *= totals[label] > ROUNDING_SHARE * class_totals[label]
        if family == JELINEK_MERCER:
            for c in range(n_classes):
                factors[c] = <float>((1 - parameter) / totals[c]) if totals[c] > 0 else 0
                terms[c] = 0 if totals[c] > 0 else log(parameter)
        else:
            for c in range(n_classes):
                factors[c] = <float>sign
                if family == COMPLEMENT:
                    totals[c] = self._counts.total - rest.length - totals[c]
                totals[c] += parameter * max(rest.n_words, 1)
            take_logs(use_avx2(), totals, n_classes, terms)
        cdef HeldOutRow row = HeldOutRow(
            <const Entry*>self._entries.data + rest.first_entry, rest.n_dense, rest.n_entries,
            rest.n_sparse_pairs, width, &self._counts.dense[0], &self._counts.counts[0], factors,
            &self._pairs.pair_classes[0], dense_is_weights=False,
            constant=<float>parameter * (family != JELINEK_MERCER),
            per_total=family == COMPLEMENT,
            per_class=<float>(parameter / max(rest.n_pairs, 1)) * (family == JELINEK_MERCER),
            own_factor=factors[label],
        )
        if family == LAPLACE and parameter == self._counts.laplace_parameter:
            row.dense, row.dense_is_weights = &self._counts.laplace_weights[0], True
        for c in range(n_classes, width):
            factors[c] = 0
        add_held_out(
            use_avx2(), &row, inverses, inverses + room, <int32_t*>inverses + 2 * room,
            <int32_t*>inverses + 3 * room, sums, scattered,
        )
        for k in range(POWERS):
            # The own class's counts still hold the document, so its sums are replaced.
            sums[k * width + label], scattered[label * LANES + k] = 0, scattered[width * LANES + k]
            for c in range(n_classes):
                out[k * width + c] = sign * (
                    <double>sums[k * width + c] + scattered[c * LANES + k] - rest.query_lengths[k] * terms[c]
                )
        return 0


cdef inline void set_priors(
    double[:, ::1] priors, Py_ssize_t label, double n_documents, Family family
) noexcept nogil:
    """Set one class's log prior from its number of documents, and its uniform log prior.

    Both are -infinity for a class with no documents. The complement family is always uniform.
    """
    priors[1, label] = 0 if n_documents > 0 else -INFINITY
    priors[0, label] = priors[1, label] if family == COMPLEMENT else log(n_documents)
