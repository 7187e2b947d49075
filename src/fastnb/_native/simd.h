/* The loops that use vector instructions. Each has a version for AVX2, and a portable one in 128-bit vectors
 * that gives the same bits. */
#ifndef FASTNB_SIMD_H
#define FASTNB_SIMD_H

#include "vector128.h"

#if defined(__x86_64__) && defined(__GNUC__)
#include <immintrin.h>
#define FNB_AVX2 __attribute__((target("avx2,bmi,popcnt")))
#define FNB_CHOOSE(avx2, name, ...) ((avx2) ? name##_avx2(__VA_ARGS__) : name##_portable(__VA_ARGS__))
static inline int fnb_cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("popcnt");
}
#else
#define FNB_CHOOSE(avx2, name, ...) name##_portable(__VA_ARGS__)
static inline int fnb_cpu_has_avx2(void) { return 0; }
#endif

/* out[:width] = sum of values[i] * table[ids[i], :width], added in order. `width` is a multiple of 4. */
#define fnb_add_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_rows, __VA_ARGS__)

/* Where the input that follows a row lies, and its bytes per entry. Only ever prefetched. */
typedef struct {
    uintptr_t ids, values;
    int64_t id_size, value_size;
} fnb_upcoming;

/* Text has no upcoming input, and even a prefetch of address 0 would walk the page tables.
 * A macro, because GCC drops calls to a function that only prefetches. */
#define fnb_prefetch_upcoming(upcoming, entry) \
    do { \
        if (!(upcoming).ids) break; \
        fnb_prefetch_once((const void *)((upcoming).ids + (uintptr_t)((entry) * (upcoming).id_size))); \
        fnb_prefetch_once((const void *)((upcoming).values + (uintptr_t)((entry) * (upcoming).value_size))); \
    } while (0)

/* Does what fnb_add_rows does, over a 16-bit table and in float32. `width` is a multiple of 8, and rows
 * are `stride` apart. It prefetches as many upcoming entries as it adds, so that the wait for them
 * overlaps with the work. */
#define fnb_add_narrow_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_narrow_rows, __VA_ARGS__)

#define FNB_ROWS_AHEAD 12
#define FNB_NARROW_ROWS_AHEAD 64

/* Adds a constant number of columns. */
FNB_INLINED void fnb_add_columns_portable(const int columns, const double *table, int64_t width,
                                          const int32_t *ids, const double *values, int64_t count, double *out) {
    fnb_doubles sums[12];
    FNB_UNROLL for (int v = 0; v < columns / 2; v++) sums[v] = fnb_repeat_double(0);
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + ids[i] * width;
        const double *ahead = table + ids[i + FNB_ROWS_AHEAD < count ? i + FNB_ROWS_AHEAD : i] * width;
        const fnb_doubles value = fnb_repeat_double(values[i]);
        FNB_UNROLL for (int c = 0; c < columns; c += 8) fnb_prefetch(ahead + c);
        FNB_UNROLL for (int v = 0; v < columns / 2; v++)
            sums[v] = fnb_add_doubles(sums[v], fnb_multiply_doubles(value, fnb_load_doubles(row + 2 * v)));
    }
    FNB_UNROLL for (int v = 0; v < columns / 2; v++) fnb_store_doubles(out + 2 * v, sums[v]);
}

static inline void fnb_add_rows_portable(const double *table, int64_t width, const int32_t *ids,
                                         const double *values, int64_t count, double *out) {
    if (!fnb_suits_registers(width)) {
        memset(out, 0, (size_t)width * sizeof *out);
        for (int64_t i = 0; i < count; i++) {
            const double *row = table + ids[i] * width;
            const double value = values[i];
            if (i + FNB_ROWS_AHEAD < count) fnb_prefetch(table + ids[i + FNB_ROWS_AHEAD] * width);
            for (int64_t c = 0; c < width; c++) out[c] += value * row[c];
        }
        return;
    }
    for (int64_t c = 0; c < width; c += 24) {
#define FNB_COLUMNS(columns) fnb_add_columns_portable(columns, table + c, width, ids, values, count, out + c); break
        switch (width - c) {
            case 4: FNB_COLUMNS(4);
            case 8: FNB_COLUMNS(8);
            case 12: FNB_COLUMNS(12);
            case 16: FNB_COLUMNS(16);
            case 20: FNB_COLUMNS(20);
            default: FNB_COLUMNS(24);
        }
#undef FNB_COLUMNS
    }
}

/* Adds a constant number of 8-column groups. */
FNB_INLINED void fnb_add_narrow_columns_portable(const int groups, const uint16_t *table, int64_t stride,
                                                 const int32_t *ids, const float *values, int64_t count,
                                                 fnb_upcoming upcoming, float *out) {
    fnb_floats sums[8];
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) sums[v] = fnb_repeat_float(0);
    for (int64_t i = 0; i < count && i < FNB_NARROW_ROWS_AHEAD; i++) fnb_prefetch(table + ids[i] * stride);
    for (int64_t i = 0; i < count; i++) {
        const uint16_t *row = table + ids[i] * stride;
        const fnb_floats value = fnb_repeat_float(values[i]);
        if (i % 8 == 0) fnb_prefetch_upcoming(upcoming, i);
        if (i + FNB_NARROW_ROWS_AHEAD < count) fnb_prefetch(table + ids[i + FNB_NARROW_ROWS_AHEAD] * stride);
        FNB_UNROLL for (int g = 0; g < groups; g++) {
            const fnb_ints levels = fnb_load_ints(row + 8 * g);
            const fnb_floats low = fnb_to_floats(fnb_widen_low16(levels));
            const fnb_floats high = fnb_to_floats(fnb_widen_high16(levels));
            sums[2 * g] = fnb_add_floats(sums[2 * g], fnb_multiply_floats(value, low));
            sums[2 * g + 1] = fnb_add_floats(sums[2 * g + 1], fnb_multiply_floats(value, high));
        }
    }
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) fnb_store_floats(out + 4 * v, sums[v]);
}

static inline void fnb_add_narrow_rows_portable(const uint16_t *table, int64_t stride, int64_t width,
                                                const int32_t *ids, const float *values, int64_t count,
                                                fnb_upcoming upcoming, float *out) {
    if (!fnb_suits_registers(width)) {
        memset(out, 0, (size_t)width * sizeof *out);
        for (int64_t i = 0; i < count; i++) {
            const uint16_t *row = table + ids[i] * stride;
            const float value = values[i];
            if (i + FNB_NARROW_ROWS_AHEAD < count) fnb_prefetch(table + ids[i + FNB_NARROW_ROWS_AHEAD] * stride);
            for (int64_t c = 0; c < width; c++) out[c] += value * (float)row[c];
        }
        return;
    }
    for (int64_t c = 0; c < width; c += 32) {
#define FNB_COLUMNS(groups) \
    fnb_add_narrow_columns_portable(groups, table + c, stride, ids, values, count, upcoming, out + c); \
    break
        switch ((width - c) / 8) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            default: FNB_COLUMNS(4);
        }
#undef FNB_COLUMNS
    }
}

#ifdef FNB_AVX2

/* Inlined with a constant `vectors`, so that the sums stay in registers. */
FNB_AVX2 __attribute__((always_inline)) static inline void fnb_add_columns(
        const int vectors, const double *table, int64_t width, const int32_t *ids, const double *values,
        int64_t count, double *out) {
    __m256d sums[8];
    for (int v = 0; v < vectors; v++) sums[v] = _mm256_setzero_pd();
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + ids[i] * width;
        const double *ahead = table + ids[i + FNB_ROWS_AHEAD < count ? i + FNB_ROWS_AHEAD : i] * width;
        const __m256d value = _mm256_broadcast_sd(values + i);
        for (int v = 0; v < vectors; v += 2) fnb_prefetch(ahead + 4 * v);
        for (int v = 0; v < vectors; v++)
            sums[v] = _mm256_add_pd(sums[v], _mm256_mul_pd(value, _mm256_loadu_pd(row + 4 * v)));
    }
    for (int v = 0; v < vectors; v++) _mm256_storeu_pd(out + 4 * v, sums[v]);
}

FNB_AVX2 static inline void fnb_add_rows_avx2(const double *table, int64_t width, const int32_t *ids,
                                              const double *values, int64_t count, double *out) {
    for (int64_t c = 0; c < width; c += 32) {
#define FNB_COLUMNS(vectors) fnb_add_columns(vectors, table + c, width, ids, values, count, out + c); break
        switch ((width - c) / 4) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            case 4: FNB_COLUMNS(4);
            case 5: FNB_COLUMNS(5);
            case 6: FNB_COLUMNS(6);
            case 7: FNB_COLUMNS(7);
            default: FNB_COLUMNS(8);
        }
#undef FNB_COLUMNS
    }
}

FNB_AVX2 __attribute__((always_inline)) static inline void fnb_add_narrow_columns(
        const int vectors, const uint16_t *table, int64_t stride, const int32_t *ids, const float *values,
        int64_t count, fnb_upcoming upcoming, float *out) {
    __m256 sums[12];
    for (int v = 0; v < vectors; v++) sums[v] = _mm256_setzero_ps();
    for (int64_t i = 0; i < count && i < FNB_NARROW_ROWS_AHEAD; i++) fnb_prefetch(table + ids[i] * stride);
    for (int64_t i = 0; i < count; i++) {
        const uint16_t *row = table + ids[i] * stride;
        const __m256 value = _mm256_broadcast_ss(values + i);
        if (i % 8 == 0) fnb_prefetch_upcoming(upcoming, i);
        if (i + FNB_NARROW_ROWS_AHEAD < count)
            for (int v = 0; v < vectors; v += 4)
                fnb_prefetch(table + ids[i + FNB_NARROW_ROWS_AHEAD] * stride + 8 * v);
        for (int v = 0; v < vectors; v++) {
            __m256i weights = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(row + 8 * v)));
            sums[v] = _mm256_add_ps(sums[v], _mm256_mul_ps(value, _mm256_cvtepi32_ps(weights)));
        }
    }
    for (int v = 0; v < vectors; v++) _mm256_storeu_ps(out + 8 * v, sums[v]);
}

/* Long rows are read from end to end, four at a time, while the next four are fetched. */
FNB_AVX2 static inline void fnb_add_long_narrow_rows(const uint16_t *table, int64_t stride, int64_t width,
                                                     const int32_t *ids, const float *values, int64_t count,
                                                     float *out) {
    memset(out, 0, (size_t)width * sizeof *out);
    for (int64_t i = 0; i < count; i += 4) {
        const uint16_t *rows[4], *next[4];
        __m256 factors[4];
        for (int k = 0; k < 4; k++) {
            rows[k] = table + ids[i + k < count ? i + k : i] * stride;
            next[k] = table + ids[i + k + 4 < count ? i + k + 4 : i] * stride;
            factors[k] = _mm256_set1_ps(i + k < count ? values[i + k] : 0);
        }
        for (int64_t c = 0; c < width; c += 8) {
            __m256 sum = _mm256_loadu_ps(out + c);
            fnb_prefetch(next[c / 8 % 4] + c);
            for (int k = 0; k < 4; k++) {
                __m256i weights = _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(rows[k] + c)));
                sum = _mm256_add_ps(sum, _mm256_mul_ps(factors[k], _mm256_cvtepi32_ps(weights)));
            }
            _mm256_storeu_ps(out + c, sum);
        }
    }
}

FNB_AVX2 static inline void fnb_add_narrow_rows_avx2(const uint16_t *table, int64_t stride, int64_t width,
                                                     const int32_t *ids, const float *values, int64_t count,
                                                     fnb_upcoming upcoming, float *out) {
    if (width > 192) {
        fnb_add_long_narrow_rows(table, stride, width, ids, values, count, out);
        return;
    }
    for (int64_t c = 0; c < width;) {
#define FNB_COLUMNS(vectors) \
    fnb_add_narrow_columns(vectors, table + c, stride, ids, values, count, upcoming, out + c); \
    c += 8 * vectors; \
    break
        switch ((width - c) / 8) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            case 4: case 5: FNB_COLUMNS(4);
            case 6: case 7: FNB_COLUMNS(6);
            case 8: case 9: FNB_COLUMNS(8);
            case 10: case 11: FNB_COLUMNS(10);
            default: FNB_COLUMNS(12);
        }
#undef FNB_COLUMNS
    }
}

#endif
#endif
