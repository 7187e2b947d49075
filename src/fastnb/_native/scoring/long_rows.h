/* Adds rows of a float64 table that are too long for the cache to hold many of them. */
#ifndef FASTNB_LONG_ROWS_H
#define FASTNB_LONG_ROWS_H

#include "simd.h"

/* Adds the result of fnb_add_rows to out[:width], with the same rounding. `width` is a multiple of 4. */
#define fnb_add_long_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_long_rows, __VA_ARGS__)

#define FNB_COLUMNS_AHEAD 64

static inline void fnb_add_strip(const double *table, int64_t width, int64_t columns, const int32_t *ids,
                                 const double *values, int64_t count, double *out) {
    double sums[32] = {0};
    for (int64_t i = 0; i < count; i++)
        for (int64_t c = 0; c < columns; c++) sums[c] += values[i] * table[ids[i] * width + c];
    for (int64_t c = 0; c < columns; c++) out[c] += sums[c];
}

static inline void fnb_add_long_rows_portable(const double *table, int64_t width, const int32_t *ids,
                                              const double *values, int64_t count, double *out) {
    for (int64_t c = 0; c < width; c += 32)
        fnb_add_strip(table + c, width, width - c < 32 ? width - c : 32, ids, values, count, out + c);
}

#ifdef FNB_AVX2

/* All rows advance together, and each is fetched along its length. */
FNB_AVX2 static inline void fnb_add_long_rows_avx2(const double *table, int64_t width, const int32_t *ids,
                                                   const double *values, int64_t count, double *out) {
    int64_t c = 0;
    for (; c + 32 <= width; c += 32) {
        const int64_t ahead = c + 32 + FNB_COLUMNS_AHEAD <= width ? FNB_COLUMNS_AHEAD : 0;
        __m256d sums[8];
        for (int v = 0; v < 8; v++) sums[v] = _mm256_setzero_pd();
        for (int64_t i = 0; i < count; i++) {
            const double *row = table + ids[i] * width + c;
            for (int v = 0; v < 8; v += 2) fnb_prefetch(row + ahead + 4 * v);
            for (int v = 0; v < 8; v++) sums[v] += values[i] * _mm256_loadu_pd(row + 4 * v);
        }
        for (int v = 0; v < 8; v++)
            _mm256_storeu_pd(out + c + 4 * v, _mm256_loadu_pd(out + c + 4 * v) + sums[v]);
    }
    fnb_add_strip(table + c, width, width - c, ids, values, count, out + c);
}

#endif
#endif
