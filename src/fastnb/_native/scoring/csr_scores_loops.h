/* The loops of csr_scores.h, for vectors of FNB_BYTES bytes. That file includes this one for each width. */

/* Calls `ADD(entry)` for each entry, and prefetches the input once for every four. */
#define FNB_FOR_ENTRIES(ADD) \
    for (; start + 4 <= stop; start += 4) { \
        fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD); \
        ADD(start) ADD(start + 1) ADD(start + 2) ADD(start + 3) \
    } \
    for (; start < stop; start++) ADD(start)

FNB_TARGET FNB_INLINED int FNB_NAME(fnb_add_typed_weights)(
        const int id_size, const fnb_value_type type, const int width, const int is_shared, const fnb_csr csr,
        int64_t start, int64_t stop, const double *table, const uint16_t *places, double *out) {
    typedef double doubles __attribute__((vector_size(FNB_BYTES), aligned(8), may_alias));
    const int n_vectors = width * 8 / FNB_BYTES;
    const int64_t ahead = stop + FNB_WEIGHTS_AHEAD <= csr.n_stored ? FNB_WEIGHTS_AHEAD : 0;
    doubles sums[FNB_CSR_COLUMNS * 8 / FNB_BYTES];
    for (int v = 0; v < n_vectors; v++) sums[v] = (doubles){0};
#define FNB_ADD(entry) \
    { \
        const uint64_t id = fnb_id_at(id_size, csr.ids, entry); \
        const uint64_t later_id = fnb_id_at(id_size, csr.ids, entry + ahead); \
        if (id >= (uint64_t)csr.n_features || (is_shared && later_id >= (uint64_t)csr.n_features)) return 0; \
        const double *row = table + (is_shared ? places[id] : id) * width; \
        const uintptr_t later = (uintptr_t)table + (is_shared ? places[later_id] : later_id) * 8 * width; \
        if ((uint64_t)fnb_bits_at(type, csr.values, entry) - 1 >= fnb_largest_bits(type)) return 0; \
        const double value = FNB_VALUE_AT(double, type, csr.values, entry); \
        for (int byte = 0; byte < 8 * width; byte += 64) fnb_prefetch((const void *)(later + byte)); \
        for (int v = 0; v < n_vectors; v++) sums[v] += value * ((const doubles *)row)[v]; \
    }
    FNB_FOR_ENTRIES(FNB_ADD)
#undef FNB_ADD
    for (int v = 0; v < n_vectors; v++) ((doubles *)out)[v] = sums[v];
    return 1;
}

FNB_TARGET static inline int FNB_NAME(fnb_add_csr_weights)(
        const fnb_csr *csr, int64_t start, int64_t stop, const double *table, const uint16_t *places, int64_t width,
        double *out) {
#define FNB_CALL(width, is_shared) \
    FNB_FOR_CSR_TYPES(csr, FNB_NAME(fnb_add_typed_weights), width, is_shared, *csr, start, stop, table, places, out)
#define FNB_CASE(width) case width: return places ? FNB_CALL(width, 1) : FNB_CALL(width, 0)
    switch (width) { FNB_WIDTH_CASES }
#undef FNB_CASE
#undef FNB_CALL
    return 0;
}

FNB_TARGET FNB_INLINED void FNB_NAME(fnb_add_shared_columns)(
        const int width, const double *table, const uint16_t *places, const int32_t *ids, const double *values,
        int64_t count, double *out) {
    typedef double doubles __attribute__((vector_size(FNB_BYTES), aligned(8), may_alias));
    const int n_vectors = width * 8 / FNB_BYTES;
    doubles sums[FNB_CSR_COLUMNS * 8 / FNB_BYTES];
    for (int v = 0; v < n_vectors; v++) sums[v] = (doubles){0};
    for (int64_t i = 0; i < count; i++) {
        const double *row = table + places[ids[i]] * (int64_t)width;
        for (int v = 0; v < n_vectors; v++) sums[v] += values[i] * ((const doubles *)row)[v];
    }
    for (int v = 0; v < n_vectors; v++) ((doubles *)out)[v] = sums[v];
}

FNB_TARGET static inline void FNB_NAME(fnb_add_shared_rows)(
        const double *table, const uint16_t *places, int64_t width, const int32_t *ids, const double *values,
        int64_t count, double *out) {
#define FNB_CASE(width) \
    case width: FNB_NAME(fnb_add_shared_columns)(width, table, places, ids, values, count, out); break
    switch (width) { FNB_WIDTH_CASES }
#undef FNB_CASE
}

FNB_TARGET FNB_INLINED double FNB_NAME(fnb_add_typed_levels)(
        const int id_size, const fnb_value_type type, const int width, const fnb_csr csr, int64_t start,
        int64_t stop, const uint16_t *table, int64_t stride, double *out) {
    typedef float floats __attribute__((vector_size(FNB_BYTES)));
    typedef int32_t ints __attribute__((vector_size(FNB_BYTES)));
    const int lanes = FNB_BYTES / 4, n_vectors = width / lanes;
    const int64_t ahead = stop + FNB_LEVELS_AHEAD <= csr.n_stored ? FNB_LEVELS_AHEAD : 0;
    floats sums[FNB_CSR_COLUMNS * 4 / FNB_BYTES];
    float length = 0;
    int64_t signs = 0;
    for (int v = 0; v < n_vectors; v++) sums[v] = (floats){0};
#define FNB_ADD(entry) \
    { \
        const uint64_t id = fnb_id_at(id_size, csr.ids, entry); \
        if (id >= (uint64_t)csr.n_features) return NAN; \
        const float value = FNB_VALUE_AT(float, type, csr.values, entry); \
        signs |= fnb_bits_at(type, csr.values, entry); \
        length += value; \
        FNB_PREFETCH_LEVELS(entry); \
        for (int v = 0; v < n_vectors; v++) { \
            const ints levels = FNB_WIDEN(table + id * stride + lanes * v); \
            sums[v] += value * __builtin_convertvector(levels, floats); \
        } \
    }
    FNB_FOR_ENTRIES(FNB_ADD)
#undef FNB_ADD
    float totals[FNB_CSR_COLUMNS];
    for (int v = 0; v < n_vectors; v++) {
        const floats sum = sums[v];
        memcpy(totals + lanes * v, &sum, sizeof sum);
    }
    for (int c = 0; c < width; c++) out[c] += totals[c];
    return signs < 0 ? NAN : length;
}

FNB_TARGET static inline double FNB_NAME(fnb_add_csr_levels)(
        const fnb_csr *csr, int64_t start, int64_t stop, const uint16_t *table, int64_t stride, int64_t width,
        double *out) {
#define FNB_CASE(width) \
    case width: \
        return FNB_FOR_CSR_TYPES(csr, FNB_NAME(fnb_add_typed_levels), width, *csr, start, stop, table, \
                                 FNB_STRIDE(width, stride), out)
    switch (width) { FNB_CASE(8); FNB_CASE(16); FNB_CASE(24); FNB_CASE(32); }
#undef FNB_CASE
    return NAN;
}

FNB_TARGET static inline int64_t FNB_NAME(fnb_add_whole_csr_levels)(
        const fnb_csr *csr, int64_t start, int64_t stop, const uint16_t *table, int64_t stride, int64_t width,
        double *out) {
#define FNB_CASE(width) \
    case width: \
        return FNB_FOR_CSR_TYPES(csr, FNB_NAME(fnb_add_typed_whole_levels), width, *csr, start, stop, table, \
                                 FNB_STRIDE(width, stride), out)
    switch (width) { FNB_WIDTH_CASES }
#undef FNB_CASE
    return -1;
}

#undef FNB_FOR_ENTRIES
#undef FNB_NAME
#undef FNB_TARGET
#undef FNB_BYTES
#undef FNB_WIDEN
