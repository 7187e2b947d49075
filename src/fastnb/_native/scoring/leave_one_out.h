/* The inner loops of leave-one-out. Most are written once and compiled twice. None sums across
 * the lanes of a vector, so both builds give the same bits. */
#ifndef FASTNB_LEAVE_ONE_OUT_H
#define FASTNB_LEAVE_ONE_OUT_H

#include <math.h>

#include "simd.h"

#ifdef __GNUC__
#define FNB_LOOP __attribute__((always_inline)) static inline
#else
#define FNB_LOOP static inline
#endif

#define FNB_BLOCK 8   /* floats in a vector. Dense rows are padded to it, and arrays of pairs by it */
#define FNB_POWERS 4  /* the three entropy powers, padded to a vector */
#define FNB_ENTRIES_AHEAD 8

/* A word of a held-out document that also occurs in some other document. */
typedef struct {
    float values[FNB_POWERS];  /* its value in the query under each power, and then its own count */
    int32_t start, n_pairs;    /* its first pair, or its row of the dense table */
    float total, n_classes;    /* t and k */
} fnb_entry;
#define FNB_OWN_COUNT 3        /* the word's count in the document's class, without the document */

/* A document, and a candidate's weights: log(1 + count * factors[class] / base), where
 * base = constant + per_total * t + per_class * k. */
typedef struct {
    const fnb_entry *entries;  /* those with a dense row come first */
    int64_t n_dense, n_entries, n_sparse_pairs, width;
    const float *dense, *counts, *factors;
    const int32_t *classes;
    int dense_is_weights;      /* whether `dense` holds weights, the same for every document, or counts */
    float constant, per_total, per_class, own_factor;
} fnb_held_out;

/* Write x = m 2^e, with m from sqrt(1/2) to sqrt(2). Then log x = e log 2 + log m, and with
 * s = (m - 1) / (m + 1), log m = 2 (s + s^3 / 3 + s^5 / 5 + ...). As |s| < 0.172, the terms after s^7 come to
 * 3e-8, and those after s^15 to 1e-14. 0x3F3504F3 and 0x3FE6A09E... are the bits of sqrt(1/2). */
FNB_LOOP float fnb_log_float(float x) {
    int32_t bits;
    memcpy(&bits, &x, 4);
    bits = bits > 0x33800000 ? bits : 0x33800000; /* 2^-24: a complement's 1 - n / base may round to 0 */
    bits += 0x3F800000 - 0x3F3504F3;
    const float exponent = (float)((bits >> 23) - 127);
    bits = (bits & 0x007FFFFF) + 0x3F3504F3;
    memcpy(&x, &bits, 4);
    const float s = (x - 1) / (x + 1), z = s * s;
    return s * ((2 + z * (2.f / 3)) + z * z * (2.f / 5 + z * (2.f / 7))) + exponent * 0.69314718f;
}

/* Takes the logarithms of positive normal numbers. 0x4330... is the bits of 2^52: with the exponent field
 * as its low bits it reads as 2^52 + 1023 + e, which needs no integer conversion. */
FNB_LOOP void fnb_take_logs_portable(const double *__restrict values, int64_t size, double *__restrict logs) {
    for (int64_t i = 0; i < size; i++) {
        uint64_t bits;
        double m, exponent;
        memcpy(&bits, values + i, 8);
        bits += 0x3FF0000000000000ULL - 0x3FE6A09E00000000ULL;
        const uint64_t exponent_bits = (bits >> 52) | 0x4330000000000000ULL;
        bits = (bits & 0x000FFFFFFFFFFFFFULL) + 0x3FE6A09E00000000ULL;
        memcpy(&m, &bits, 8);
        memcpy(&exponent, &exponent_bits, 8);
        const double s = (m - 1) / (m + 1), z = s * s, zz = z * z;
        const double tail = (2. / 9 + z * (2. / 11)) + zz * (2. / 13 + z * (2. / 15));
        const double series = (2 + z * (2. / 3)) + zz * ((2. / 5 + z * (2. / 7)) + zz * tail);
        logs[i] = s * series + (exponent - (4503599627370496.0 + 1023)) * 0.6931471805599453;
    }
}

/* Add each class's weights up, as `sums[power][class]` for the dense rows and `scattered[class][power]` for the
 * rest. The own class's go to `scattered[width]`. `logs`, `classes` and `owners` are scratch, with room for
 * n_sparse_pairs + n_entries + FNB_BLOCK items each, and `inverses` for n_entries. */
FNB_LOOP void fnb_add_held_out_portable(const fnb_held_out *row, float *__restrict inverses,
                                        float *__restrict logs, int32_t *__restrict classes,
                                        int32_t *__restrict owners, float *__restrict sums,
                                        float *__restrict scattered) {
    const fnb_entry *__restrict entries = row->entries;
    const float *__restrict factors = row->factors;
    const int64_t width = row->width, n_entries = row->n_entries, n_dense = row->n_dense;
    float *__restrict plain = sums, *__restrict half = sums + width, *__restrict full = sums + 2 * width;
    memset(sums, 0, 3 * (size_t)width * sizeof(float));
    memset(scattered, 0, FNB_POWERS * (size_t)(width + 1) * sizeof(float));
    for (int64_t i = n_dense; i < n_entries && i < n_dense + 512; i++) {
        fnb_prefetch(row->counts + entries[i].start);
        fnb_prefetch(row->classes + entries[i].start);
    }
    for (int64_t i = 0; i < n_entries; i++)
        inverses[i] =
            1 / (row->constant + row->per_total * entries[i].total + row->per_class * entries[i].n_classes);

    for (int64_t i = 0; i < n_dense; i++) {
        const float *__restrict counts = row->dense + entries[i].start * width;
        const float inverse = inverses[i];
        const float v0 = entries[i].values[0], v1 = entries[i].values[1], v2 = entries[i].values[2];
        if (i + FNB_ENTRIES_AHEAD < n_dense)
            for (int64_t c = 0; c < width; c += 16)
                fnb_prefetch(row->dense + entries[i + FNB_ENTRIES_AHEAD].start * width + c);
#define FNB_ADD_ROW(weight_of_c) \
    for (int64_t c = 0; c < (width & -FNB_BLOCK); c++) { \
        const float weight = weight_of_c; \
        plain[c] += v0 * weight; \
        half[c] += v1 * weight; \
        full[c] += v2 * weight; \
    }
        if (row->dense_is_weights) FNB_ADD_ROW(counts[c])
        else FNB_ADD_ROW(fnb_log_float(1 + counts[c] * factors[c] * inverse))
#undef FNB_ADD_ROW
    }

    /* Copying whole blocks, and then stepping by the true number, spares a branch that cannot be predicted. */
    int64_t n_pairs = 0;
    for (int64_t i = n_dense; i < n_entries; i++) {
        for (int64_t j = 0; j < entries[i].n_pairs; j += FNB_BLOCK) {
            memcpy(logs + n_pairs + j, row->counts + entries[i].start + j, 4 * FNB_BLOCK);
            memcpy(classes + n_pairs + j, row->classes + entries[i].start + j, 4 * FNB_BLOCK);
            for (int k = 0; k < FNB_BLOCK; k++) owners[n_pairs + j + k] = (int32_t)i;
        }
        n_pairs += entries[i].n_pairs;
    }
    for (int64_t j = 0; j < n_pairs; j++) logs[j] *= factors[classes[j]] * inverses[owners[j]];
    for (int64_t i = 0; i < n_entries; i++)
        logs[n_pairs + i] = entries[i].values[FNB_OWN_COUNT] * row->own_factor * inverses[i];
    for (int64_t j = 0; j < n_pairs + n_entries; j++) logs[j] = fnb_log_float(1 + logs[j]);
    for (int64_t j = 0; j < n_pairs; j++) {
        float sum[FNB_POWERS], values[FNB_POWERS];
        memcpy(sum, scattered + classes[j] * FNB_POWERS, sizeof sum);
        memcpy(values, entries[owners[j]].values, sizeof values);
        for (int k = 0; k < FNB_POWERS; k++) sum[k] += values[k] * logs[j];
        memcpy(scattered + classes[j] * FNB_POWERS, sum, sizeof sum);
    }
    float own[FNB_POWERS] = {0};
    for (int64_t i = 0; i < n_entries; i++)
        for (int k = 0; k < FNB_POWERS; k++) own[k] += entries[i].values[k] * logs[n_pairs + i];
    memcpy(scattered + width * FNB_POWERS, own, sizeof own);
}

/* Returns the first class whose score + prior is within `tie` of the highest. */
FNB_LOOP int32_t fnb_first_best_portable(const double *scores, const double *priors, int64_t width, double tie) {
    double highest = -HUGE_VAL;
    for (int64_t c = 0; c < width; c++)
        highest = scores[c] + priors[c] > highest ? scores[c] + priors[c] : highest;
    for (int32_t c = 0; c < width; c++)
        if (scores[c] + priors[c] >= highest - tie) return c;
    return 0;
}

#define fnb_first_best(avx2, ...) FNB_CHOOSE(avx2, fnb_first_best, __VA_ARGS__)
#define fnb_take_logs(avx2, ...) FNB_CHOOSE(avx2, fnb_take_logs, __VA_ARGS__)
#define fnb_add_held_out(avx2, ...) FNB_CHOOSE(avx2, fnb_add_held_out, __VA_ARGS__)

#ifdef FNB_AVX2
FNB_AVX2 static int32_t fnb_first_best_avx2(const double *scores, const double *priors, int64_t width,
                                            double tie) {
#define FNB_SCORES(c) _mm256_add_pd(_mm256_loadu_pd(scores + (c)), _mm256_loadu_pd(priors + (c)))
    __m256d highest = _mm256_set1_pd(-HUGE_VAL);
    for (int64_t c = 0; c < width; c += 4) highest = _mm256_max_pd(FNB_SCORES(c), highest);
    highest = _mm256_max_pd(highest, _mm256_permute2f128_pd(highest, highest, 1));
    highest = _mm256_max_pd(highest, _mm256_permute_pd(highest, 5));
    const __m256d least = _mm256_sub_pd(highest, _mm256_set1_pd(tie));
    for (int32_t c = 0; c < width; c += 4) {
        const int found = _mm256_movemask_pd(_mm256_cmp_pd(FNB_SCORES(c), least, _CMP_GE_OQ));
        if (found) return c + fnb_lowest_bit((uint64_t)found);
    }
    return 0;
#undef FNB_SCORES
}

FNB_AVX2 static void fnb_take_logs_avx2(const double *values, int64_t size, double *logs) {
    fnb_take_logs_portable(values, size, logs);
}

FNB_AVX2 static void fnb_add_held_out_avx2(const fnb_held_out *row, float *inverses, float *logs,
                                           int32_t *classes, int32_t *owners, float *sums, float *scattered) {
    fnb_add_held_out_portable(row, inverses, logs, classes, owners, sums, scattered);
}
#endif
#endif
