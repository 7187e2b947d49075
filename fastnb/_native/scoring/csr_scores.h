/* Adds the rows of a table of weights that a row of a CSR matrix names, reading the caller's arrays in place.
 *
 * The table is read at random, so the time goes in waiting for it. The loops prefetch the table's rows for the
 * entries that follow, and do so across the ends of the matrix's rows, which a loop over a copied row cannot.
 * They are written once, in csr_scores_loops.h, and compiled for 128-bit vectors and for AVX2. */
#ifndef FASTNB_CSR_SCORES_H
#define FASTNB_CSR_SCORES_H

#include <math.h>

#include "matrix/csr_arrays.h"

#define FNB_CSR_COLUMNS 32 /* the most whose sums stay in registers */

/* out[:width] = sum of value * table[id, :width] over the entries from `start` to `stop`, with the bits that
 * fnb_add_rows gives. `width` is a multiple of 4. Returns 0 unless every index is in range and every value is
 * finite and positive. */
#define fnb_add_csr_weights(avx2, ...) FNB_CHOOSE(avx2, fnb_add_csr_weights, __VA_ARGS__)

/* Adds the same sum over a 16-bit table, made in float32, to out[:width]. `width` is a multiple of 8. Rows are
 * `stride` apart, which is 32 if they are wider than 16, and 16 bytes after the table must be readable. Returns the
 * sum of the values, which is not finite if one of them is not, or NaN if an index is out of range or a value is
 * negative. */
#define fnb_add_csr_levels(avx2, ...) FNB_CHOOSE(avx2, fnb_add_csr_levels, __VA_ARGS__)

/* Does the same in integers, two entries to an instruction, for a `width` that is a multiple of 4. Returns the
 * sum of the values, or -1 with `out` unchanged unless the CPU can do it, every index is in range, and the values
 * are of an integer type, not negative, and sum to less than 2^15. */
#define fnb_add_whole_csr_levels(avx2, ...) FNB_CHOOSE(avx2, fnb_add_whole_csr_levels, __VA_ARGS__)
#define fnb_add_whole_csr_levels_portable(...) (-1)

#ifdef __GNUC__

/* How many entries ahead the input and the two kinds of table are prefetched. */
#define FNB_INPUT_AHEAD 512
#define FNB_WEIGHTS_AHEAD 24
#define FNB_LEVELS_AHEAD 96

#define FNB_PREFETCH_LEVELS(entry) \
    fnb_prefetch((const void *)((uintptr_t)table + fnb_id_at(id_size, csr.ids, (entry) + ahead) * 2 * stride))
#define FNB_STRIDE(width, stride) ((width) > 16 ? 32 : (stride)) /* a constant spares a multiplication */

#define FNB_NAME(name) name##_portable
#define FNB_TARGET
#define FNB_BYTES 16
#define FNB_WIDEN(levels) {(levels)[0], (levels)[1], (levels)[2], (levels)[3]}
#include "scoring/csr_scores_loops.h"

#ifdef FNB_AVX2
#define FNB_NAME(name) name##_avx2
#define FNB_TARGET FNB_AVX2
#define FNB_BYTES 32
#define FNB_WIDEN(levels) (ints) _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(levels)))
#include "scoring/csr_scores_loops.h"

/* Adds the table rows of two entries, whose 16-bit values alternate in `factors`. Whole groups of 16 columns go
 * to `groups`, and the other columns to `quads`, four to a vector. */
FNB_AVX2 FNB_CSR_INLINE void fnb_add_level_pair(const int width, const uint16_t *first, const uint16_t *second,
                                                __m256i factors, __m256i *groups, __m128i *quads) {
    for (int g = 0; g < width / 16; g++) {
        const __m256i left = _mm256_loadu_si256((const __m256i *)first + g);
        const __m256i right = _mm256_loadu_si256((const __m256i *)second + g);
        const __m256i low = _mm256_madd_epi16(_mm256_unpacklo_epi16(left, right), factors);
        const __m256i high = _mm256_madd_epi16(_mm256_unpackhi_epi16(left, right), factors);
        groups[2 * g] = _mm256_add_epi32(groups[2 * g], low);
        groups[2 * g + 1] = _mm256_add_epi32(groups[2 * g + 1], high);
    }
    for (int q = 0; q < width % 16 / 4; q++) {
        const int column = width / 16 * 16 + 4 * q;
        const __m128i both = _mm_unpacklo_epi16(_mm_loadl_epi64((const __m128i *)(first + column)),
                                                _mm_loadl_epi64((const __m128i *)(second + column)));
        quads[q] = _mm_add_epi32(quads[q], _mm_madd_epi16(both, _mm256_castsi256_si128(factors)));
    }
}

FNB_AVX2 FNB_CSR_INLINE int64_t fnb_add_typed_whole_levels(
        const int id_size, const fnb_value_type type, const int width, const fnb_csr csr, int64_t start,
        int64_t stop, const uint16_t *table, int64_t stride, double *out) {
    if (type != FNB_INT64 && type != FNB_INT32) return -1;
    const int64_t ahead = stop + FNB_LEVELS_AHEAD <= csr.n_stored ? FNB_LEVELS_AHEAD : 0;
    const uint64_t n_features = (uint64_t)csr.n_features;
    /* Picks the low 16 bits of two neighbouring values. */
    const __m256i low_halves = _mm256_set1_epi32(type == FNB_INT64 ? 0x09080100 : 0x05040100);
    __m256i groups[4] = {{0}};
    __m128i quads[3] = {{0}};
    uint64_t length = 0, all_bits = 0;
#define FNB_ADD_TWO(entry) \
    { \
        const uint64_t first = fnb_id_at(id_size, csr.ids, entry), second = fnb_id_at(id_size, csr.ids, entry + 1); \
        if (first >= n_features || second >= n_features) return -1; \
        for (int k = 0; k < 2; k++) { \
            const uint64_t value = (uint64_t)fnb_bits_at(type, csr.values, entry + k); \
            all_bits |= value; \
            length += value; \
            FNB_PREFETCH_LEVELS(entry + k); \
        } \
        const char *values = (const char *)csr.values + (entry) * fnb_value_size(type); \
        const __m256i two = type == FNB_INT64 ? _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)values)) \
                                              : _mm256_set1_epi64x((int64_t)fnb_load64(values)); \
        fnb_add_level_pair(width, table + first * stride, table + second * stride, \
                           _mm256_shuffle_epi8(two, low_halves), groups, quads); \
    }
    for (; start + 8 <= stop; start += 8) {
        fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
        FNB_ADD_TWO(start) FNB_ADD_TWO(start + 2) FNB_ADD_TWO(start + 4) FNB_ADD_TWO(start + 6)
    }
#undef FNB_ADD_TWO
    fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
    for (; start < stop; start++) {
        const uint64_t id = fnb_id_at(id_size, csr.ids, start), value = (uint64_t)fnb_bits_at(type, csr.values, start);
        if (id >= n_features) return -1;
        all_bits |= value;
        length += value;
        FNB_PREFETCH_LEVELS(start);
        const uint16_t *row = table + id * stride;
        fnb_add_level_pair(width, row, row, _mm256_set1_epi32((uint16_t)value), groups, quads);
    }
    if ((all_bits | length) >> 15) return -1;
#pragma GCC unroll 8
    for (int q = 0; q < width / 4; q++) {
        const __m256i group = groups[q / 4 * 2 + q % 2];
        const __m128i quad = q >= width / 16 * 4 ? quads[q % 4 % 3]
                             : q % 4 < 2         ? _mm256_castsi256_si128(group)
                                                 : _mm256_extracti128_si256(group, 1);
        _mm256_storeu_pd(out + 4 * q, _mm256_loadu_pd(out + 4 * q) + _mm256_cvtepi32_pd(quad));
    }
    return (int64_t)length;
}

FNB_AVX2 static inline int64_t fnb_add_whole_csr_levels_avx2(
        const fnb_csr *csr, int64_t start, int64_t stop, const uint16_t *table, int64_t stride, int64_t width,
        double *out) {
#define FNB_CASE(width) \
    case width: \
        return FNB_FOR_CSR_TYPES(csr, fnb_add_typed_whole_levels, width, *csr, start, stop, table, \
                                 FNB_STRIDE(width, stride), out)
    switch (width) {
        FNB_CASE(4); FNB_CASE(8); FNB_CASE(12); FNB_CASE(16); FNB_CASE(20); FNB_CASE(24); FNB_CASE(28); FNB_CASE(32);
    }
#undef FNB_CASE
    return -1;
}

#endif

#else /* Without vector types, every row takes the checked path. */
#undef FNB_CSR_COLUMNS
#define FNB_CSR_COLUMNS 1
#define fnb_add_csr_weights_portable(...) 0
#define fnb_add_csr_levels_portable(...) NAN
#endif

#endif
