/* The exponentials of a softmax, in a loop without branches that is compiled for any CPU and for AVX2.
 *
 * exp(x) = 2^k exp(r), as in many_scores.h, but to the last digit and down to the smallest float64. So the
 * series goes on to r^13, ln 2 is split so that k times its first part is exact, and 2^k is applied in two
 * steps, of which the second rounds a subnormal result. */
#ifndef FASTNB_EXPONENTIALS_H
#define FASTNB_EXPONENTIALS_H

#include "simd.h"

/* out[i] = exp(gaps[i]), for gaps from -infinity to 0. */
#define fnb_exp_gaps(avx2, ...) FNB_CHOOSE(avx2, fnb_exp_gaps, __VA_ARGS__)

#ifdef FNB_AVX2
__attribute__((always_inline))
#endif
static inline void fnb_exp_gaps_portable(const double *gaps, int64_t count, double *out) {
    const double rounder = 0x1.8p52, ln2_high = 0x1.62e42feep-1, ln2_low = 0x1.a39ef35793c76p-33;
    const uint64_t underflow = 0x4087500000000000; /* 746, from where the result is 0 */
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits, exponent;
        double x, power;
        memcpy(&bits, gaps + i, sizeof bits);
        const uint64_t kept = 0 - (((bits & INT64_MAX) - underflow) >> 63);
        bits &= kept;
        memcpy(&x, &bits, sizeof x);
        const double shifted = x * 1.4426950408889634 + rounder, k = shifted - rounder;
        const double r = (x - k * ln2_high) - k * ln2_low, r2 = r * r, r4 = r2 * r2;
        const double low = (1. / 2 + r * (1. / 6)) + r2 * (1. / 24 + r * (1. / 120));
        const double middle = (1. / 720 + r * (1. / 5040)) + r2 * (1. / 40320 + r * (1. / 362880));
        const double high =
            (1. / 3628800 + r * (1. / 39916800)) + r2 * (1. / 479001600 + r * (1. / 6227020800));
        power = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
        memcpy(&bits, &power, sizeof bits);
        memcpy(&exponent, &shifted, sizeof exponent);
        bits = (bits + ((exponent + 128) << 52)) & kept;
        memcpy(&power, &bits, sizeof power);
        out[i] = power * 0x1p-128;
    }
}

#ifdef FNB_AVX2
FNB_AVX2 static inline void fnb_exp_gaps_avx2(const double *gaps, int64_t count, double *out) {
    fnb_exp_gaps_portable(gaps, count, out);
}
#endif

#endif
