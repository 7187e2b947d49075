/* Sums rows of a CSR matrix into one dense vector, reading the caller's arrays in place. */
#ifndef FASTNB_CSR_COUNTS_H
#define FASTNB_CSR_COUNTS_H

#include "matrix/csr_arrays.h"

#define FNB_COUNT_AHEAD 512 /* entries */

/* Adds one entry to `sums`, which are uint32 if `is_whole` and else float64. Returns 0 if it cannot. */
FNB_INLINED int fnb_count_entry(const int id_size, const fnb_value_type type, const int is_whole, fnb_csr csr,
                                int64_t entry, double weight, void *sums, uint64_t *total) {
    const uint64_t id = fnb_id_at(id_size, csr.ids, entry);
    uint64_t count = (uint64_t)fnb_bits_at(type, csr.values, entry);
    if (id >= (uint64_t)csr.n_features) return 0;
    if (!is_whole) {
        if (count > fnb_largest_bits(type)) return 0;
        ((double *)sums)[id] += FNB_VALUE_AT(double, type, csr.values, entry) * weight;
        return 1;
    }
    if (type == FNB_FLOAT64 || type == FNB_FLOAT32) {
        /* Adding 2^52 rounds to a whole number, and leaves it in the low bits. */
        const double value = FNB_VALUE_AT(double, type, csr.values, entry), shifted = value + 4503599627370496.0;
        if (shifted - 4503599627370496.0 != value) return 0;
        count = fnb_load64(&shifted) - 0x4330000000000000;
    }
    if (count > INT32_MAX) return 0;
    ((uint32_t *)sums)[id] += (uint32_t)count;
    *total += count;
    return 1;
}

/* The rows lie anywhere in the arrays, where the CPU cannot foresee them. So a cursor runs through the same rows
 * FNB_COUNT_AHEAD entries earlier, and prefetches eight entries for each eight that are added. */
FNB_INLINED int fnb_count_typed_rows(const int id_size, const fnb_value_type type, const int is_whole,
                                     const fnb_csr csr, const int64_t *rows, int64_t n_rows,
                                     const double *weights, void *sums) {
    int64_t next_row = 0, ahead = 0, ahead_stop = 0;
    uint64_t total = 0;
#define FNB_PREFETCH_EIGHT() \
    do { \
        if (ahead >= ahead_stop && next_row < n_rows) { \
            ahead = csr.indptr[rows[next_row]]; \
            ahead_stop = csr.indptr[rows[next_row++] + 1] + 8; \
        } \
        fnb_prefetch_entry(id_size, type, csr, ahead); \
        ahead += 8; \
    } while (0)
    for (int i = 0; i < FNB_COUNT_AHEAD; i += 8) FNB_PREFETCH_EIGHT();
    for (int64_t r = 0; r < n_rows; r++) {
        int64_t entry = csr.indptr[rows[r]];
        const int64_t stop = csr.indptr[rows[r] + 1];
        const double weight = weights ? weights[rows[r]] : 1;
        const int has_tail = (stop - entry) % 8 != 0;
        for (; entry + 8 <= stop; entry += 8) {
            FNB_PREFETCH_EIGHT();
            for (int k = 0; k < 8; k++)
                if (!fnb_count_entry(id_size, type, is_whole, csr, entry + k, weight, sums, &total)) return 0;
        }
        FNB_PREFETCH_EIGHT();
        if (has_tail) FNB_PREFETCH_EIGHT();
        for (; entry < stop; entry++)
            if (!fnb_count_entry(id_size, type, is_whole, csr, entry, weight, sums, &total)) return 0;
        if (total > UINT32_MAX) return 0;
    }
#undef FNB_PREFETCH_EIGHT
    return 1;
}

/* Both functions add the given rows to a vector, and need those rows' offsets to be valid. They return 0, with
 * some of the rows added, if an index is out of range or a value is negative or not finite. */

/* This one also returns 0 unless the values are whole, and their total fits in 32 bits. */
static int fnb_count_whole_rows(const fnb_csr *csr, const int64_t *rows, int64_t n_rows, uint32_t *sums) {
    return FNB_FOR_CSR_TYPES(csr, fnb_count_typed_rows, 1, *csr, rows, n_rows, NULL, sums);
}

/* `weights` is NULL, or has an item for each row of the matrix. */
static int fnb_count_real_rows(const fnb_csr *csr, const int64_t *rows, int64_t n_rows, const double *weights,
                               double *sums) {
    return FNB_FOR_CSR_TYPES(csr, fnb_count_typed_rows, 0, *csr, rows, n_rows, weights, sums);
}

/* Lists the sums that are not zero, in order, and sets them to zero. Most are zero, so 64 are tested at once. */
static void fnb_drain_whole_sums(uint32_t *sums, int64_t size, int32_t *ids, double *values) {
    for (int64_t start = 0; start < size; start += 64) {
        uint64_t nonzero = 0;
        if (FNB_HAS_VECTORS && start + 64 <= size) {
            fnb_ints is_zero[4];
            for (int v = 0; v < 4; v++) {
                const uint32_t *sixteen = sums + start + 16 * v;
                const fnb_ints low = fnb_narrow32(fnb_load_ints(sixteen), fnb_load_ints(sixteen + 4));
                const fnb_ints high = fnb_narrow32(fnb_load_ints(sixteen + 8), fnb_load_ints(sixteen + 12));
                is_zero[v] = fnb_equal8(fnb_narrow16(low, high), fnb_repeat8(0));
            }
            nonzero = ~fnb_top_bits8(is_zero);
        } else {
            for (int k = 0; k < 64 && start + k < size; k++) nonzero |= (uint64_t)(sums[start + k] != 0) << k;
        }
        for (; nonzero; nonzero &= nonzero - 1) {
            const int64_t id = start + fnb_lowest_bit(nonzero);
            *ids++ = (int32_t)id;
            *values++ = sums[id];
            sums[id] = 0;
        }
    }
}

#endif
