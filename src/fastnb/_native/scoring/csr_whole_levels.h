/* The integer loops of csr_scores.h, which includes this file. AVX2 has its own, a quarter faster. */

FNB_INLINED int64_t fnb_add_typed_whole_levels_portable(
        const int id_size, const fnb_value_type type, const int width, const fnb_csr csr, int64_t start,
        int64_t stop, const uint16_t *table, int64_t stride, double *out) {
    if (type != FNB_INT64 && type != FNB_INT32) return -1;
    const int64_t ahead = stop + FNB_LEVELS_AHEAD <= csr.n_stored ? FNB_LEVELS_AHEAD : 0;
    fnb_ints sums[FNB_CSR_COLUMNS / 4];
    uint64_t length = 0, all_bits = 0;
    for (int v = 0; v < FNB_CSR_COLUMNS / 4; v++) sums[v] = fnb_repeat32(0);
#define FNB_LOAD(id, column) \
    (column + 4 == width ? fnb_load_low64(table + id * stride + column) : fnb_load_ints(table + id * stride + column))
/* Adds `count` entries, which is 1 or 2. */
#define FNB_ADD(entry, count) \
    { \
        const uint64_t left = fnb_id_at(id_size, csr.ids, entry); \
        const uint64_t right = count == 2 ? fnb_id_at(id_size, csr.ids, entry + 1) : left; \
        if (left >= (uint64_t)csr.n_features || right >= (uint64_t)csr.n_features) return -1; \
        const uint64_t first = (uint64_t)fnb_bits_at(type, csr.values, entry); \
        const uint64_t second = count == 2 ? (uint64_t)fnb_bits_at(type, csr.values, entry + 1) : 0; \
        const fnb_ints factors = fnb_repeat32(first | second << 16); \
        all_bits |= first | second; \
        length += first + second; \
        for (int k = 0; k < count; k++) FNB_PREFETCH_LEVELS(entry + k); \
        for (int c = 0; c < width; c += 8) \
            fnb_add_products16(FNB_LOAD(left, c), FNB_LOAD(right, c), factors, sums + c / 4); \
    }
    for (; start + 8 <= stop; start += 8) {
        fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
        FNB_ADD(start, 2) FNB_ADD(start + 2, 2) FNB_ADD(start + 4, 2) FNB_ADD(start + 6, 2)
    }
    fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
    for (; start < stop; start++) FNB_ADD(start, 1)
#undef FNB_ADD
#undef FNB_LOAD
    if ((all_bits | length) >> 15) return -1;
    for (int v = 0; v < width / 4; v++) {
        double *total = out + 4 * v;
        fnb_store_doubles(total, fnb_add_doubles(fnb_load_doubles(total), fnb_low_to_doubles(sums[v])));
        fnb_store_doubles(total + 2, fnb_add_doubles(fnb_load_doubles(total + 2), fnb_high_to_doubles(sums[v])));
    }
    return (int64_t)length;
}

#ifdef FNB_AVX2

/* Adds the table rows of two entries, whose 16-bit values alternate in `factors`. Whole groups of 16 columns go
 * to `groups`, and the other columns to `quads`, four to a vector. */
FNB_AVX2 FNB_INLINED void fnb_add_level_pair(const int width, const uint16_t *first, const uint16_t *second,
                                                __m256i factors, __m256i *groups, __m128i *quads) {
    for (int g = 0; g < width / 16; g++) {
        const __m256i left = _mm256_loadu_si256((const __m256i *)first + g);
        const __m256i right = _mm256_loadu_si256((const __m256i *)second + g);
        const __m256i low = _mm256_madd_epi16(_mm256_unpacklo_epi16(left, right), factors);
        const __m256i high = _mm256_madd_epi16(_mm256_unpackhi_epi16(left, right), factors);
        groups[2 * g] = _mm256_add_epi32(groups[2 * g], low);
        groups[2 * g + 1] = _mm256_add_epi32(groups[2 * g + 1], high);
    }
    for (int q = 0; q < width % 16 / 4; q++) {
        const int column = width / 16 * 16 + 4 * q;
        const __m128i both = _mm_unpacklo_epi16(_mm_loadl_epi64((const __m128i *)(first + column)),
                                                _mm_loadl_epi64((const __m128i *)(second + column)));
        quads[q] = _mm_add_epi32(quads[q], _mm_madd_epi16(both, _mm256_castsi256_si128(factors)));
    }
}

FNB_AVX2 FNB_INLINED int64_t fnb_add_typed_whole_levels_avx2(
        const int id_size, const fnb_value_type type, const int width, const fnb_csr csr, int64_t start,
        int64_t stop, const uint16_t *table, int64_t stride, double *out) {
    if (type != FNB_INT64 && type != FNB_INT32) return -1;
    const int64_t ahead = stop + FNB_LEVELS_AHEAD <= csr.n_stored ? FNB_LEVELS_AHEAD : 0;
    const uint64_t n_features = (uint64_t)csr.n_features;
    /* Picks the low 16 bits of two neighbouring values. */
    const __m256i low_halves = _mm256_set1_epi32(type == FNB_INT64 ? 0x09080100 : 0x05040100);
    __m256i groups[4] = {{0}};
    __m128i quads[3] = {{0}};
    __m256i lengths = {0}, lane_bits = {0};
#define FNB_ADD_TWO(entry) \
    { \
        const uint64_t first = fnb_id_at(id_size, csr.ids, entry), second = fnb_id_at(id_size, csr.ids, entry + 1); \
        if (first >= n_features || second >= n_features) return -1; \
        for (int k = 0; k < 2; k++) FNB_PREFETCH_LEVELS(entry + k); \
        const char *values = (const char *)csr.values + (entry) * fnb_value_size(type); \
        const __m256i two = type == FNB_INT64 ? _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)values)) \
                                              : _mm256_set1_epi64x((int64_t)fnb_load64(values)); \
        fnb_add_level_pair(width, table + first * stride, table + second * stride, \
                           _mm256_shuffle_epi8(two, low_halves), groups, quads); \
    }
    for (; start + 8 <= stop; start += 8) {
        fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
        for (int v = 0; v < fnb_value_size(type) / 4; v++) {
            const __m256i several =
                _mm256_loadu_si256((const __m256i *)((const char *)csr.values + start * fnb_value_size(type)) + v);
            lane_bits |= several;
            lengths = _mm256_add_epi32(lengths, several);
        }
        FNB_ADD_TWO(start) FNB_ADD_TWO(start + 2) FNB_ADD_TWO(start + 4) FNB_ADD_TWO(start + 6)
    }
#undef FNB_ADD_TWO
    /* If every value is below 2^15, the halves of a 64-bit lane can be summed apart. */
    const __m256i too_large = type == FNB_INT64 ? _mm256_set1_epi64x(-32768) : _mm256_set1_epi32(-32768);
    if (!_mm256_testz_si256(lane_bits, too_large)) return -1;
    const uint64_t halves = (uint64_t)(lengths[0] + lengths[1] + lengths[2] + lengths[3]);
    uint64_t length = (uint32_t)halves + (halves >> 32), all_bits = 0;
    fnb_prefetch_entry(id_size, type, csr, start + FNB_INPUT_AHEAD);
    for (; start < stop; start++) {
        const uint64_t id = fnb_id_at(id_size, csr.ids, start), value = (uint64_t)fnb_bits_at(type, csr.values, start);
        if (id >= n_features) return -1;
        all_bits |= value;
        length += value;
        FNB_PREFETCH_LEVELS(start);
        const uint16_t *row = table + id * stride;
        fnb_add_level_pair(width, row, row, _mm256_set1_epi32((uint16_t)value), groups, quads);
    }
    if ((all_bits | length) >> 15) return -1;
#pragma GCC unroll 8
    for (int q = 0; q < width / 4; q++) {
        const __m256i group = groups[q / 4 * 2 + q % 2];
        const __m128i quad = q >= width / 16 * 4 ? quads[q % 4 % 3]
                             : q % 4 < 2         ? _mm256_castsi256_si128(group)
                                                 : _mm256_extracti128_si256(group, 1);
        _mm256_storeu_pd(out + 4 * q, _mm256_loadu_pd(out + 4 * q) + _mm256_cvtepi32_pd(quad));
    }
    return (int64_t)length;
}

#endif
