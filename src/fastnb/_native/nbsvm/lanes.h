/* Loops over full rows of cells, which lie in blocks of four classes: four first values, then four second ones.
 * Each class is summed in its own lane and in the order of the entries, so vectors change no bit. */
#ifndef FASTNB_LANES_H
#define FASTNB_LANES_H

#include "platform.h"

#ifdef _MSC_VER
#define FNB_ALWAYS_INLINE __forceinline
#else
#define FNB_ALWAYS_INLINE inline __attribute__((always_inline))
#endif

/* A term's value in a document, and where its cells start. */
typedef struct {
    uint32_t start;
    float value;
} fnb_use;

/* `blocks` and `squares` are constants at each call, so that the sums stay in registers. */
static FNB_ALWAYS_INLINE void fnb_sum_some_blocks(const int blocks, const int squares, const float *cells,
                                                  const fnb_use *uses, int64_t n_uses, float *sums) {
    float first[4][4] = {{0}}, second[4][4] = {{0}};
    for (int64_t i = 0; i < n_uses; i++) {
        const float *row = cells + 8 * (int64_t)uses[i].start;
        const float value = uses[i].value, other = squares ? value * value : value;
        for (int b = 0; b < blocks; b++) {
            for (int k = 0; k < 4; k++) first[b][k] += value * row[8 * b + k];
            for (int k = 0; k < 4; k++) second[b][k] += other * row[8 * b + 4 + k];
        }
    }
    for (int b = 0; b < blocks; b++) {
        memcpy(sums + 8 * b, first[b], sizeof first[b]);
        memcpy(sums + 8 * b + 4, second[b], sizeof second[b]);
    }
}

/* Writes, in the same layout, the sums of value x first and of value x second, or with `squares` value^2 x second. */
static FNB_ALWAYS_INLINE void fnb_sum_blocks(const int squares, const float *cells, int64_t n_blocks,
                                             const fnb_use *uses, int64_t n_uses, float *sums) {
    for (int64_t b = 0; b < n_blocks; b += 4) {
#define FNB_BLOCKS(n) fnb_sum_some_blocks(n, squares, cells + 8 * b, uses, n_uses, sums + 8 * b); break
        switch (n_blocks - b) {
            case 1: FNB_BLOCKS(1);
            case 2: FNB_BLOCKS(2);
            case 3: FNB_BLOCKS(3);
            default: FNB_BLOCKS(4);
        }
#undef FNB_BLOCKS
    }
}

/* For one block: first += step x value x second. */
static inline void fnb_step_block(float *__restrict cells, const fnb_use *__restrict uses, int64_t n_uses,
                                  const float *__restrict steps) {
    for (int64_t i = 0; i < n_uses; i++) {
        float *row = cells + 8 * (int64_t)uses[i].start, moved[4];
        for (int k = 0; k < 4; k++) moved[k] = row[k] + steps[k] * uses[i].value * row[4 + k];
        memcpy(row, moved, sizeof moved);
    }
}

#endif
