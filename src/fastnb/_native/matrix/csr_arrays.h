/* A caller's CSR arrays, for loops that read them in place.
 *
 * Such a loop is an inline function whose first two arguments are the index size and the value type.
 * FNB_FOR_CSR_TYPES calls it with constants, so the compiler makes one loop for each pair of types. A loop reads
 * an index once, and checks it before it is used. It only reports that a row is unusual: `CsrReader.read` then
 * handles that row, or names the error. */
#ifndef FASTNB_CSR_ARRAYS_H
#define FASTNB_CSR_ARRAYS_H

#include "matrix/readers.h"
#include "vector128.h"

typedef struct {
    const int64_t *indptr;
    const void *ids, *values;
    int64_t n_stored, n_features, id_size;
    fnb_value_type value_type;
} fnb_csr;

#define FNB_FOR_VALUE_TYPES(id_size, type, loop, ...) \
    ((type) == FNB_FLOAT64   ? loop(id_size, FNB_FLOAT64, __VA_ARGS__) \
     : (type) == FNB_FLOAT32 ? loop(id_size, FNB_FLOAT32, __VA_ARGS__) \
     : (type) == FNB_INT64   ? loop(id_size, FNB_INT64, __VA_ARGS__) \
                             : loop(id_size, FNB_INT32, __VA_ARGS__))
#define FNB_FOR_CSR_TYPES(csr, loop, ...) \
    ((csr)->id_size == 4 ? FNB_FOR_VALUE_TYPES(4, (csr)->value_type, loop, __VA_ARGS__) \
                         : FNB_FOR_VALUE_TYPES(8, (csr)->value_type, loop, __VA_ARGS__))

/* A negative index comes out as 2^31 or more, which is above any number of features. */
FNB_INLINED uint64_t fnb_id_at(const int id_size, const void *ids, int64_t entry) {
    return id_size == 4 ? ((const uint32_t *)ids)[entry] : ((const uint64_t *)ids)[entry];
}

#define FNB_VALUE_AT(result_type, type, values, entry) \
    ((type) == FNB_FLOAT64   ? (result_type)((const double *)(values))[entry] \
     : (type) == FNB_FLOAT32 ? (result_type)((const float *)(values))[entry] \
     : (type) == FNB_INT64   ? (result_type)((const int64_t *)(values))[entry] \
                             : (result_type)((const int32_t *)(values))[entry])

FNB_INLINED int fnb_value_size(const fnb_value_type type) {
    return type == FNB_FLOAT64 || type == FNB_INT64 ? 8 : 4;
}

/* Returns a value's bits as a signed integer, which has the value's sign. */
FNB_INLINED int64_t fnb_bits_at(const fnb_value_type type, const void *values, int64_t entry) {
    int32_t bits;
    if (fnb_value_size(type) == 8) return (int64_t)fnb_load64((const char *)values + 8 * entry);
    memcpy(&bits, (const char *)values + 4 * entry, sizeof bits);
    return bits;
}

/* Returns the bits of the type's largest finite value. */
FNB_INLINED uint64_t fnb_largest_bits(const fnb_value_type type) {
    return type == FNB_FLOAT64 ? 0x7FEFFFFFFFFFFFFF : type == FNB_FLOAT32 ? 0x7F7FFFFF : INT64_MAX;
}

/* Starts to load a stored entry, which may lie past the end of the arrays. */
#define fnb_prefetch_entry(id_size, type, csr, entry) \
    do { \
        fnb_prefetch_once((const void *)((uintptr_t)(csr).ids + (uintptr_t)(entry) * (id_size))); \
        fnb_prefetch_once((const void *)((uintptr_t)(csr).values + (uintptr_t)(entry) * fnb_value_size(type))); \
    } while (0)

#endif
