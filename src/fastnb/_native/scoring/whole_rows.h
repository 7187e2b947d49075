/* Adds rows of a 15-bit table in integers, two rows to an instruction. Most values are small whole numbers. */
#ifndef FASTNB_WHOLE_ROWS_H
#define FASTNB_WHOLE_ROWS_H

#include "simd.h"

#define FNB_WHOLE_BLOCK 512

/* out[:width] += sum of values[i] * table[ids[i], :width], for at most FNB_WHOLE_BLOCK values. Returns their
 * sum, or -1 with `out` unchanged if the values are not small and whole, or floats would be faster.
 * `width` is a multiple of 4, and 32 bytes after the table must be readable. */
#define fnb_add_whole_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_whole_rows, __VA_ARGS__)

/* Converts the values to 16-bit integers, with a zero after them, and returns their sum, or -1 unless they are
 * whole and sum to less than 2^15. Adding 2^52 leaves a whole number in the low bits. The loop vectorises. */
static inline int64_t fnb_to_shorts_portable(const double *values, int64_t count, int16_t *out) {
    const double rounder = 4503599627370496.0;
    uint64_t total = 0, bad = 0;
    for (int64_t i = 0; i < count; i++) {
        const double moved = values[i] + rounder, rounded = moved - rounder;
        const uint64_t whole = fnb_load64(&moved) ^ fnb_load64(&rounder);
        bad |= whole >> 15 | (fnb_load64(&rounded) ^ fnb_load64(values + i));
        total += whole;
        out[i] = (int16_t)(whole & 0x7FFF);
    }
    out[count] = 0;
    return bad || total >= 32768 ? -1 : (int64_t)total;
}

FNB_INLINED void fnb_add_two_rows_portable(const int groups, const uint16_t *first, const uint16_t *second,
                                           const int16_t *values, fnb_ints *sums) {
    int32_t both;
    memcpy(&both, values, sizeof both);
    const fnb_ints factors = fnb_repeat32(both);
    FNB_UNROLL for (int g = 0; g < groups; g++)
        fnb_add_products16(fnb_load_ints(first + 8 * g), fnb_load_ints(second + 8 * g), factors, sums + 2 * g);
}

/* Adds a constant number of 8-column groups. */
FNB_INLINED void fnb_add_whole_columns_portable(
        const int groups, const uint16_t *table, int64_t stride, int64_t width, const int32_t *ids,
        const int16_t *values, int64_t count, fnb_upcoming upcoming, double *out) {
    fnb_ints sums[12];
    int64_t i = 0;
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) sums[v] = fnb_repeat32(0);
    for (; i + 2 <= count; i += 2) {
        if (i % 8 == 0) fnb_prefetch_upcoming(upcoming, i);
        if (i + FNB_NARROW_ROWS_AHEAD + 2 <= count)
            FNB_UNROLL for (int g = 0; g < groups; g += 4) {
                fnb_prefetch(table + ids[i + FNB_NARROW_ROWS_AHEAD] * stride + 8 * g);
                fnb_prefetch(table + ids[i + FNB_NARROW_ROWS_AHEAD + 1] * stride + 8 * g);
            }
        fnb_add_two_rows_portable(groups, table + ids[i] * stride, table + ids[i + 1] * stride, values + i, sums);
    }
    if (i < count) /* a zero follows the last value */
        fnb_add_two_rows_portable(groups, table + ids[i] * stride, table + ids[i] * stride, values + i, sums);
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) {
        if (4 * v >= width) break;
        double *total = out + 4 * v;
        fnb_store_doubles(total, fnb_add_doubles(fnb_load_doubles(total), fnb_low_to_doubles(sums[v])));
        fnb_store_doubles(total + 2, fnb_add_doubles(fnb_load_doubles(total + 2), fnb_high_to_doubles(sums[v])));
    }
}

static inline int64_t fnb_add_whole_rows_portable(const uint16_t *table, int64_t stride, int64_t width,
                                                  const int32_t *ids, const double *values, int64_t count,
                                                  fnb_upcoming upcoming, double *out) {
    if (!FNB_HAS_VECTORS || width > 192) return -1; /* floats are faster */
    int16_t shorts[FNB_WHOLE_BLOCK + 1];
    for (int64_t i = 0; i < count && i < FNB_NARROW_ROWS_AHEAD; i++) fnb_prefetch(table + ids[i] * stride);
    const int64_t total = fnb_to_shorts_portable(values, count, shorts);
    for (int64_t c = 0; c < width && total >= 0; c += 48) {
#define FNB_COLUMNS(groups) \
    fnb_add_whole_columns_portable(groups, table + c, stride, width - c, ids, shorts, count, upcoming, out + c); \
    break
        switch ((width - c + 7) / 8) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            case 4: FNB_COLUMNS(4);
            case 5: FNB_COLUMNS(5);
            default: FNB_COLUMNS(6);
        }
#undef FNB_COLUMNS
    }
    return total;
}

#ifdef FNB_AVX2

/* Converts the values to 16-bit integers, and returns their sum, or -1 unless they are whole and sum to
 * less than 2^15. `out` needs room for count + 4 items. */
FNB_AVX2 static inline int64_t fnb_to_shorts(const double *values, int64_t count, int16_t *out) {
    const __m256i lanes = _mm256_setr_epi64x(0, 1, 2, 3);
    __m256d sums = _mm256_setzero_pd(), inexact = sums;
    for (int64_t i = 0; i <= count; i += 4) {
        __m256d value = i + 4 <= count
            ? _mm256_loadu_pd(values + i)
            : _mm256_maskload_pd(values + i, _mm256_cmpgt_epi64(_mm256_set1_epi64x(count - i), lanes));
        __m128i whole = _mm256_cvttpd_epi32(value);
        inexact = _mm256_or_pd(inexact, _mm256_cmp_pd(_mm256_cvtepi32_pd(whole), value, _CMP_NEQ_UQ));
        sums = _mm256_add_pd(sums, value);
        _mm_storel_epi64((__m128i *)(out + i), _mm_packs_epi32(whole, whole));
    }
    double total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    return _mm256_movemask_pd(inexact) || !(total < 32768) ? -1 : (int64_t)total;
}

FNB_AVX2 __attribute__((always_inline)) static inline void fnb_add_two_rows(
        const int groups, const uint16_t *table, int64_t stride, int32_t first_id, int32_t second_id,
        const int16_t *values, __m256i *sums) {
    const uint16_t *first = table + first_id * stride, *second = table + second_id * stride;
    int32_t both;
    memcpy(&both, values, sizeof both);
    const __m256i factors = _mm256_set1_epi32(both);
    for (int g = 0; g < groups; g++) {
        __m256i left = _mm256_loadu_si256((const __m256i *)(first + 16 * g));
        __m256i right = _mm256_loadu_si256((const __m256i *)(second + 16 * g));
        __m256i low = _mm256_madd_epi16(_mm256_unpacklo_epi16(left, right), factors);
        __m256i high = _mm256_madd_epi16(_mm256_unpackhi_epi16(left, right), factors);
        sums[2 * g] = _mm256_add_epi32(sums[2 * g], low);
        sums[2 * g + 1] = _mm256_add_epi32(sums[2 * g + 1], high);
    }
}

/* Inlined with a constant number of 16-column groups, so that the sums stay in registers. */
FNB_AVX2 __attribute__((always_inline)) static inline void fnb_add_whole_columns(
        const int groups, const uint16_t *table, int64_t stride, int64_t width, const int32_t *ids,
        const int16_t *values, int64_t count, fnb_upcoming upcoming, double *out) {
    __m256i sums[12];
    int64_t i = 0;
    for (int v = 0; v < 2 * groups; v++) sums[v] = _mm256_setzero_si256();
    for (; i + 8 <= count; i += 8) {
        fnb_prefetch_upcoming(upcoming, i);
        const int64_t wanted = i + FNB_NARROW_ROWS_AHEAD;
        const int32_t *ahead = ids + (wanted + 8 <= count ? wanted : count - 8);
        for (int k = 0; k < 8; k++)
            for (int g = 0; g < groups; g += 2) fnb_prefetch(table + ahead[k] * stride + 16 * g);
        for (int k = 0; k < 8; k += 2)
            fnb_add_two_rows(groups, table, stride, ids[i + k], ids[i + k + 1], values + i + k, sums);
    }
    for (; i < count; i += 2) /* a zero follows the last value */
        fnb_add_two_rows(groups, table, stride, ids[i], ids[i + (i + 1 < count)], values + i, sums);
    for (int quarter = 0; quarter < 4 * groups; quarter++) {
        if (4 * quarter >= width) break;
        const __m256i sum = sums[quarter / 4 * 2 + quarter % 2];
        const __m128i four = quarter % 4 < 2 ? _mm256_castsi256_si128(sum) : _mm256_extracti128_si256(sum, 1);
        double *total = out + 4 * quarter;
        _mm256_storeu_pd(total, _mm256_add_pd(_mm256_loadu_pd(total), _mm256_cvtepi32_pd(four)));
    }
}

FNB_AVX2 static inline int64_t fnb_add_whole_rows_avx2(const uint16_t *table, int64_t stride, int64_t width,
                                                       const int32_t *ids, const double *values, int64_t count,
                                                       fnb_upcoming upcoming, double *out) {
    int16_t shorts[FNB_WHOLE_BLOCK + 4];
    for (int64_t i = 0; i < count && i < FNB_NARROW_ROWS_AHEAD; i++) fnb_prefetch(table + ids[i] * stride);
    const int64_t total = fnb_to_shorts(values, count, shorts);
    for (int64_t c = 0; c < width && total >= 0; c += 96) {
#define FNB_COLUMNS(groups) \
    fnb_add_whole_columns(groups, table + c, stride, width - c, ids, shorts, count, upcoming, out + c); \
    break
        switch ((width - c + 15) / 16) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            case 4: FNB_COLUMNS(4);
            case 5: FNB_COLUMNS(5);
            default: FNB_COLUMNS(6);
        }
#undef FNB_COLUMNS
    }
    return total;
}

#endif
#endif
