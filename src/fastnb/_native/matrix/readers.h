/* Copies a row's indices and values while checking them. The loops have no branches, so that they vectorise,
 * and each is compiled twice: for any CPU and for AVX2. */
#ifndef FASTNB_READERS_H
#define FASTNB_READERS_H

#include "simd.h"

typedef enum { FNB_FLOAT64, FNB_FLOAT32, FNB_INT64, FNB_INT32 } fnb_value_type;

/* Returns whether every id is from 0 to below `limit`. An id takes `id_size` bytes: 4 or 8. */
#define fnb_copy_ids(avx2, ...) FNB_CHOOSE(avx2, fnb_copy_ids, __VA_ARGS__)
/* Returns true only if every value is finite and positive. */
#define fnb_copy_values(avx2, ...) FNB_CHOOSE(avx2, fnb_copy_values, __VA_ARGS__)

#ifdef FNB_AVX2
#define FNB_TWICE __attribute__((always_inline)) static inline
#else
#define FNB_TWICE static inline
#endif

FNB_TWICE int fnb_copy_ids_portable(const void *source, int64_t id_size, int64_t count, int64_t limit,
                                    int32_t *ids) {
#define FNB_COPY_IDS(type) \
    { \
        type bad = 0; \
        for (int64_t i = 0; i < count; i++) { \
            const type id = ((const type *)source)[i]; \
            bad |= id | ~(id - (type)limit); \
            ids[i] = (int32_t)id; \
        } \
        return !(bad >> (8 * sizeof bad - 1)); \
    }
    if (id_size == 4) FNB_COPY_IDS(uint32_t)
    FNB_COPY_IDS(uint64_t)
#undef FNB_COPY_IDS
}

FNB_TWICE int fnb_copy_values_portable(const void *source, fnb_value_type type, int64_t count, double *values) {
    uint64_t bad = 0;
    if (type == FNB_INT64) {
        /* Below 2^52, an integer converts by being made the mantissa of 2^52. AVX2 has no other way. */
        for (int64_t i = 0; i < count; i++) {
            const uint64_t whole = ((const uint64_t *)source)[i], bits = whole | 0x4330000000000000ULL;
            double value;
            memcpy(&value, &bits, sizeof value);
            bad |= whole | (whole - 1);
            values[i] = value - 4503599627370496.0;
        }
        if (bad >> 52 == 0) return 1;
        bad = 0;
    }
    /* The top bit is set by a sign, by the borrow from zero, or by the carry from an exponent of all ones. */
#define FNB_COPY_VALUES(type) \
    for (int64_t i = 0; i < count; i++) { \
        const double value = (double)((const type *)source)[i]; \
        uint64_t bits; \
        memcpy(&bits, &value, sizeof bits); \
        bad |= bits | (bits - 1) | (bits + 0x0010000000000000ULL); \
        values[i] = value; \
    } \
    break
    switch (type) {
        case FNB_FLOAT64: FNB_COPY_VALUES(double);
        case FNB_FLOAT32: FNB_COPY_VALUES(float);
        case FNB_INT64: FNB_COPY_VALUES(int64_t);
        case FNB_INT32: FNB_COPY_VALUES(int32_t);
    }
#undef FNB_COPY_VALUES
    return bad >> 63 == 0;
}

#ifdef FNB_AVX2

FNB_AVX2 static inline int fnb_copy_ids_avx2(const void *source, int64_t id_size, int64_t count, int64_t limit,
                                             int32_t *ids) {
    return fnb_copy_ids_portable(source, id_size, count, limit, ids);
}

FNB_AVX2 static inline int fnb_copy_values_avx2(const void *source, fnb_value_type type, int64_t count,
                                                double *values) {
    return fnb_copy_values_portable(source, type, count, values);
}

#endif
#undef FNB_TWICE
#endif
