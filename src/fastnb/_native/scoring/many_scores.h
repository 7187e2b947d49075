/* Passes over the scores of many classes: the search for a higher one, and the denominator of the softmax.
 *
 * exp(x) = 2^k exp(r), where k is the whole number nearest to x / ln 2, so |r| <= ln 2 / 2. Taylor's series
 * up to r^11 then errs by under 1e-14 of exp(r), and rounding k ln 2 adds as much again for x >= -50.
 * Adding 1.5 * 2^52 rounds to a whole number and leaves it in the low bits, to become an exponent. */
#ifndef FASTNB_MANY_SCORES_H
#define FASTNB_MANY_SCORES_H

#include <math.h>

#include "simd.h"

#define FNB_NEGLIGIBLE (-50.0) /* a billion such classes would not change the tenth digit of a probability */
#define FNB_ROUNDER 6755399441055744.0
#define FNB_LN2 0.6931471805599453

/* The Taylor series of exp(r), written once for doubles and vectors so that both round alike. Estrin's
 * scheme lets the CPU evaluate pairs of terms in parallel. */
#define FNB_EXP_SERIES(r, r2, r4) \
    (((1 + r) + r2 * (1. / 2 + r * (1. / 6))) + \
     r4 * (((1. / 24 + r * (1. / 120)) + r2 * (1. / 720 + r * (1. / 5040))) + \
           r4 * ((1. / 40320 + r * (1. / 362880)) + r2 * (1. / 3628800 + r * (1. / 39916800)))))

static inline double fnb_exp_of_gap(double gap) {
    const double x = gap > FNB_NEGLIGIBLE ? gap : FNB_NEGLIGIBLE, k = x * (1 / FNB_LN2) + FNB_ROUNDER;
    const double r = x - (k - FNB_ROUNDER) * FNB_LN2, r2 = r * r, r4 = r2 * r2;
    double power = FNB_EXP_SERIES(r, r2, r4);
    const uint64_t bits = fnb_load64(&power) + (fnb_load64(&k) << 52);
    memcpy(&power, &bits, sizeof power);
    return power;
}

static inline void fnb_sum_exp_portable(double *scores, int64_t size, double highest, double *lanes) {
    for (int64_t c = 0; c < size; c++) {
        scores[c] = scores[c] <= highest ? scores[c] - highest : -HUGE_VAL;
        lanes[c % 4] += fnb_exp_of_gap(scores[c]);
    }
}

/* Returns the first index from `start` on whose score exceeds `least`, or `size` if there is none. */
#define fnb_next_above(avx2, ...) FNB_CHOOSE(avx2, fnb_next_above, __VA_ARGS__)

static inline int64_t fnb_next_above_portable(const double *scores, int64_t start, int64_t size,
                                              double least) {
    while (start < size && !(scores[start] > least)) start++;
    return start;
}

#ifdef FNB_AVX2

FNB_AVX2 static inline int64_t fnb_next_above_avx2(const double *scores, int64_t start, int64_t size,
                                                   double least) {
    for (; start + 8 <= size; start += 8) {
        const __m256d first = _mm256_loadu_pd(scores + start), second = _mm256_loadu_pd(scores + start + 4);
        if (_mm256_movemask_pd((__m256d)((first > least) | (second > least)))) break;
    }
    return fnb_next_above_portable(scores, start, size, least);
}

FNB_AVX2 static inline void fnb_sum_exp_avx2(double *scores, int64_t size, double highest, double *lanes) {
    __m256d sums = _mm256_loadu_pd(lanes);
    int64_t c = 0;
    for (; c + 4 <= size; c += 4) {
        /* Given a NaN, max returns its second argument. */
        const __m256d gap = _mm256_max_pd(_mm256_loadu_pd(scores + c) - highest, _mm256_set1_pd(-HUGE_VAL));
        _mm256_storeu_pd(scores + c, gap);
        const __m256d x = _mm256_max_pd(gap, _mm256_set1_pd(FNB_NEGLIGIBLE));
        const __m256d k = x * (1 / FNB_LN2) + FNB_ROUNDER;
        const __m256d r = x - (k - FNB_ROUNDER) * FNB_LN2, r2 = r * r, r4 = r2 * r2;
        const __m256i exponent = _mm256_slli_epi64((__m256i)k, 52);
        sums += (__m256d)_mm256_add_epi64((__m256i)FNB_EXP_SERIES(r, r2, r4), exponent);
    }
    _mm256_storeu_pd(lanes, sums);
    fnb_sum_exp_portable(scores + c, size - c, highest, lanes);
}

#endif

/* Turns each score into its gap to `highest`, which is finite, and a NaN into -infinity. Returns the sum of
 * exp(gap), in which a gap below FNB_NEGLIGIBLE counts as that. */
static inline double fnb_sum_exp(int avx2, double *scores, int64_t size, double highest) {
    double lanes[4] = {0, 0, 0, 0};
    FNB_CHOOSE(avx2, fnb_sum_exp, scores, size, highest, lanes);
    return (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
}

#endif
