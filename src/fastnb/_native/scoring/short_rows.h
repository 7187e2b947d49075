/* Adds rows of a 16-bit table with 2 or 4 columns. A row fits in one float64 vector, so the values need
 * not be whole. */
#ifndef FASTNB_SHORT_ROWS_H
#define FASTNB_SHORT_ROWS_H

#include "simd.h"
#include "vector128.h"

/* Adds the sum of values[i] * table[ids[i], :stride] to out[:stride], and returns the sum of the values.
 * `out` has room for 4 items. The portable and AVX2 versions add in different orders, which the scorer's
 * error bound allows. */
#define fnb_add_short_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_short_rows, __VA_ARGS__)

/* Adds the rows that are left over after the last whole vector. */
static inline double fnb_add_last_short_rows(const uint16_t *table, int64_t stride, const int32_t *ids,
                                             const double *values, int64_t count, double *out) {
    double sums[4] = {0, 0, 0, 0}, length = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint16_t *row = table + ids[i] * stride;
        for (int c = 0; c < 2; c++) sums[c] += values[i] * row[c];
        if (stride == 4)
            for (int c = 2; c < 4; c++) sums[c] += values[i] * row[c];
        length += values[i];
    }
    for (int c = 0; c < 4; c++) out[c] += sums[c];
    return length;
}

/* Even and odd rows have sums of their own, so that an addition does not wait for the one before. */
FNB_INLINED double fnb_add_short_columns_portable(const int stride, const uint16_t *table, const int32_t *ids,
                                                  const double *values, int64_t count, fnb_upcoming upcoming,
                                                  double *out) {
    fnb_doubles lengths = fnb_repeat_double(0), low[2] = {lengths, lengths}, high[2] = {lengths, lengths};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        fnb_prefetch_upcoming(upcoming, i);
        FNB_UNROLL for (int k = 0; k < 4; k++) {
            uint64_t row = 0;
            memcpy(&row, table + (int64_t)ids[i + k] * stride, stride * sizeof *table);
            const fnb_ints levels = fnb_widen_low16(fnb_load_low64(&row));
            const fnb_doubles value = fnb_repeat_double(values[i + k]);
            low[k % 2] = fnb_add_doubles(low[k % 2], fnb_multiply_doubles(value, fnb_low_to_doubles(levels)));
            if (stride == 4)
                high[k % 2] = fnb_add_doubles(high[k % 2], fnb_multiply_doubles(value, fnb_high_to_doubles(levels)));
        }
        lengths = fnb_add_doubles(
            lengths, fnb_add_doubles(fnb_load_doubles(values + i), fnb_load_doubles(values + i + 2)));
    }
    double halves[2];
    fnb_store_doubles(halves, lengths);
    fnb_store_doubles(out, fnb_add_doubles(fnb_load_doubles(out), fnb_add_doubles(low[0], low[1])));
    fnb_store_doubles(out + 2, fnb_add_doubles(fnb_load_doubles(out + 2), fnb_add_doubles(high[0], high[1])));
    return halves[0] + halves[1] + fnb_add_last_short_rows(table, stride, ids + i, values + i, count - i, out);
}

static inline double fnb_add_short_rows_portable(const uint16_t *table, int64_t stride, const int32_t *ids,
                                                 const double *values, int64_t count, fnb_upcoming upcoming,
                                                 double *out) {
    return stride == 2 ? fnb_add_short_columns_portable(2, table, ids, values, count, upcoming, out)
                       : fnb_add_short_columns_portable(4, table, ids, values, count, upcoming, out);
}

#ifdef FNB_AVX2

FNB_AVX2 static inline __m256d fnb_four_levels(__m128i levels) {
    return _mm256_cvtepi32_pd(_mm_cvtepu16_epi32(levels));
}

/* values[0] * the row of ids[0] + values[1] * the row of ids[1]. Rows of 2 columns are interleaved instead. */
FNB_AVX2 __attribute__((always_inline)) static inline __m256d fnb_two_short_rows(
        const int stride, const uint16_t *table, const int32_t *ids, const double *values) {
    const uint16_t *first = table + (int64_t)ids[0] * stride, *second = table + (int64_t)ids[1] * stride;
    if (stride == 2) {
        int32_t left, right;
        memcpy(&left, first, sizeof left);
        memcpy(&right, second, sizeof right);
        const __m128i columns = _mm_unpacklo_epi16(_mm_cvtsi32_si128(left), _mm_cvtsi32_si128(right));
        const __m128d two = _mm_loadu_pd(values);
        return _mm256_mul_pd(fnb_four_levels(columns), _mm256_set_m128d(two, two));
    }
    return _mm256_add_pd(
        _mm256_mul_pd(fnb_four_levels(_mm_loadl_epi64((const __m128i *)first)), _mm256_set1_pd(values[0])),
        _mm256_mul_pd(fnb_four_levels(_mm_loadl_epi64((const __m128i *)second)), _mm256_set1_pd(values[1])));
}

FNB_AVX2 __attribute__((always_inline)) static inline double fnb_add_short_columns(
        const int stride, const uint16_t *table, const int32_t *ids, const double *values, int64_t count,
        fnb_upcoming upcoming, double *out) {
    __m256d sums = _mm256_setzero_pd(), lengths = sums;
    int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        fnb_prefetch_upcoming(upcoming, i);
        const __m256d first = fnb_two_short_rows(stride, table, ids + i, values + i);
        const __m256d second = fnb_two_short_rows(stride, table, ids + i + 2, values + i + 2);
        sums = _mm256_add_pd(sums, _mm256_add_pd(first, second));
        lengths = _mm256_add_pd(lengths, _mm256_loadu_pd(values + i));
    }
    for (int c = 0; c < stride; c++) out[c] += stride == 2 ? sums[2 * c] + sums[2 * c + 1] : sums[c];
    return (lengths[0] + lengths[1]) + (lengths[2] + lengths[3]) +
           fnb_add_last_short_rows(table, stride, ids + i, values + i, count - i, out);
}

FNB_AVX2 static inline double fnb_add_short_rows_avx2(const uint16_t *table, int64_t stride, const int32_t *ids,
                                                      const double *values, int64_t count,
                                                      fnb_upcoming upcoming, double *out) {
    return stride == 2 ? fnb_add_short_columns(2, table, ids, values, count, upcoming, out)
                       : fnb_add_short_columns(4, table, ids, values, count, upcoming, out);
}

#endif
#endif
