/* The Gaussian model's inner loops. Each has a portable version that gives the same bits. */
#ifndef FASTNB_GAUSSIAN_H
#define FASTNB_GAUSSIAN_H

#include "simd.h"

/* out[c] = sum over f in `ids`, in order, of ((x[f] - mean[f, c]) * scale[f, c])^2.
 * A row of `table` is `width` means and then `width` scales. `width` is a multiple of 4. */
#define fnb_add_squares(avx2, ...) FNB_CHOOSE(avx2, fnb_add_squares, __VA_ARGS__)

static inline void fnb_add_squares_portable(const double *table, int64_t width, const int32_t *ids,
                                            int64_t count, const double *x, double *out) {
    memset(out, 0, (size_t)width * sizeof *out);
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + ids[i] * 2 * width;
        const double value = x[ids[i]];
        for (int64_t c = 0; c < width; c++) {
            const double distance = (value - row[c]) * row[width + c];
            out[c] += distance * distance;
        }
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
