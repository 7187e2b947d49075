/* The scorer's sum over full rows of cells. With AVX2 a block is one vector, and one pass adds up to twelve. */
#ifndef FASTNB_SCORE_SUMS_H
#define FASTNB_SCORE_SUMS_H

#include "nbsvm/lanes.h"
#include "simd.h"

#define FNB_USES_AHEAD 20

/* Does what fnb_sum_blocks does without `squares`, to the same bits, and prefetches the rows itself. */
#define fnb_sum_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_sum_rows, __VA_ARGS__)

/* A macro, because GCC drops calls to a function that only prefetches. Blocks start on half a cache line. */
#define fnb_prefetch_blocks(row, blocks) \
    do { \
        for (int line = 0; line <= (blocks) / 2; line++) \
            fnb_prefetch((row) + 8 * (2 * line < (blocks) ? 2 * line : (blocks) - 1)); \
    } while (0)

static inline void fnb_sum_rows_portable(const float *cells, int64_t n_blocks, const fnb_use *uses,
                                         int64_t n_uses, float *sums) {
    const int64_t n_prefetched = n_blocks < 6 ? n_blocks : 6;
    for (int64_t i = 0; i < n_uses; i++) fnb_prefetch_blocks(cells + 8 * (int64_t)uses[i].start, n_prefetched);
    fnb_sum_blocks(0, cells, n_blocks, uses, n_uses, sums);
}

#ifdef FNB_AVX2
/* Adds a constant number of blocks. */
FNB_AVX2 FNB_INLINED void fnb_sum_some_rows_avx2(const int blocks, const float *cells, const fnb_use *uses,
                                                 int64_t n_uses, float *sums) {
    __m256 totals[12];
    FNB_UNROLL for (int b = 0; b < blocks; b++) totals[b] = _mm256_setzero_ps();
    for (int64_t i = 0; i < n_uses && i < FNB_USES_AHEAD; i++)
        fnb_prefetch_blocks(cells + 8 * (int64_t)uses[i].start, blocks);
    for (int64_t i = 0; i < n_uses; i++) {
        const float *row = cells + 8 * (int64_t)uses[i].start;
        const __m256 value = _mm256_set1_ps(uses[i].value);
        if (i + FNB_USES_AHEAD < n_uses)
            fnb_prefetch_blocks(cells + 8 * (int64_t)uses[i + FNB_USES_AHEAD].start, blocks);
        FNB_UNROLL for (int b = 0; b < blocks; b++)
            totals[b] = _mm256_add_ps(totals[b], _mm256_mul_ps(value, _mm256_loadu_ps(row + 8 * b)));
    }
    FNB_UNROLL for (int b = 0; b < blocks; b++) _mm256_storeu_ps(sums + 8 * b, totals[b]);
}

FNB_AVX2 static void fnb_sum_rows_avx2(const float *cells, int64_t n_blocks, const fnb_use *uses,
                                       int64_t n_uses, float *sums) {
    for (int64_t b = 0; b < n_blocks; b += 12) {
#define FNB_BLOCKS(n) fnb_sum_some_rows_avx2(n, cells + 8 * b, uses, n_uses, sums + 8 * b); break
        switch (n_blocks - b) {
            case 1: FNB_BLOCKS(1);
            case 2: FNB_BLOCKS(2);
            case 3: FNB_BLOCKS(3);
            case 4: FNB_BLOCKS(4);
            case 5: FNB_BLOCKS(5);
            case 6: FNB_BLOCKS(6);
            case 7: FNB_BLOCKS(7);
            case 8: FNB_BLOCKS(8);
            case 9: FNB_BLOCKS(9);
            case 10: FNB_BLOCKS(10);
            case 11: FNB_BLOCKS(11);
            default: FNB_BLOCKS(12);
        }
#undef FNB_BLOCKS
    }
}
#endif

#endif
