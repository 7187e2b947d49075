/* The Gaussian model's inner loops. Each has a portable version that gives the same bits. */
#ifndef FASTNB_GAUSSIAN_H
#define FASTNB_GAUSSIAN_H

#include "simd.h"
#include "vector128.h"

/* out[c] = sum over f in `ids`, in order, of ((x[f] - mean[f, c]) * scale[f, c])^2.
 * A row of `table` is `width` means and then `width` scales. `width` is a multiple of 4. */
#define fnb_add_squares(avx2, ...) FNB_CHOOSE(avx2, fnb_add_squares, __VA_ARGS__)

/* Adds a constant number of columns. */
FNB_INLINED void fnb_add_square_columns_portable(const int columns, const double *table, int64_t width,
                                                 const int32_t *ids, int64_t count, const double *x, double *out) {
    fnb_doubles sums[8];
    FNB_UNROLL for (int v = 0; v < columns / 2; v++) sums[v] = fnb_repeat_double(0);
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + ids[i] * 2 * width;
        const fnb_doubles value = fnb_repeat_double(x[ids[i]]);
        FNB_UNROLL for (int v = 0; v < columns / 2; v++) {
            const fnb_doubles distance = fnb_multiply_doubles(
                fnb_subtract_doubles(value, fnb_load_doubles(row + 2 * v)), fnb_load_doubles(row + width + 2 * v));
            sums[v] = fnb_add_doubles(sums[v], fnb_multiply_doubles(distance, distance));
        }
    }
    FNB_UNROLL for (int v = 0; v < columns / 2; v++) fnb_store_doubles(out + 2 * v, sums[v]);
}

static inline void fnb_add_squares_portable(const double *table, int64_t width, const int32_t *ids,
                                            int64_t count, const double *x, double *out) {
    for (int64_t c = 0; c < width; c += 16) {
#define FNB_COLUMNS(columns) fnb_add_square_columns_portable(columns, table + c, width, ids, count, x, out + c); break
        switch (width - c) {
            case 4: FNB_COLUMNS(4);
            case 8: FNB_COLUMNS(8);
            case 12: FNB_COLUMNS(12);
            default: FNB_COLUMNS(16);
        }
#undef FNB_COLUMNS
    }
}

#ifdef FNB_AVX2

/* Inlined with a constant `vectors`, so that the sums stay in registers. */
FNB_AVX2 __attribute__((always_inline)) static inline void fnb_add_square_columns(
        const int vectors, const double *table, int64_t width, const int32_t *ids, int64_t count,
        const double *x, double *out) {
    __m256d sums[4];
    for (int v = 0; v < vectors; v++) sums[v] = _mm256_setzero_pd();
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + ids[i] * 2 * width;
        const __m256d value = _mm256_broadcast_sd(x + ids[i]);
        for (int v = 0; v < vectors; v++) {
            const __m256d distance = _mm256_mul_pd(_mm256_sub_pd(value, _mm256_loadu_pd(row + 4 * v)),
                                                   _mm256_loadu_pd(row + width + 4 * v));
            sums[v] = _mm256_add_pd(sums[v], _mm256_mul_pd(distance, distance));
        }
    }
    for (int v = 0; v < vectors; v++) _mm256_storeu_pd(out + 4 * v, sums[v]);
}

FNB_AVX2 static inline void fnb_add_squares_avx2(const double *table, int64_t width, const int32_t *ids,
                                                 int64_t count, const double *x, double *out) {
    for (int64_t c = 0; c < width; c += 16) {
#define FNB_COLUMNS(vectors) fnb_add_square_columns(vectors, table + c, width, ids, count, x, out + c); break
        switch ((width - c) / 4) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            default: FNB_COLUMNS(4);
        }
#undef FNB_COLUMNS
    }
}

#endif
#endif
