/* Sums the 16-bit levels of a sparse table in integers, for a row whose values are all 1.
 *
 * A pair is class << 16 | level. Each feature has one 32-bit record, whose top bits say what it is:
 *     0   its only pair
 *     10  the place of its dense row in `table`
 *     11  the start of its list in `lists`: the number of pairs, then the pairs
 * Which kind comes next cannot be foreseen, so the records are sorted by kind without a branch. */
#ifndef FASTNB_SPARSE_LEVELS_H
#define FASTNB_SPARSE_LEVELS_H

#include "simd.h"
#include "vector128.h"

#define FNB_DENSE_RECORD 0x80000000u
#define FNB_LIST_RECORD 0xC0000000u
#define FNB_ONES_BLOCK 512
#define FNB_SHORT_LIST 12 /* so many pairs must be readable after the start of any list */
#define FNB_DENSE_AHEAD 24
#define FNB_RECORDS_AHEAD 96

typedef struct {
    uint32_t *records, *lists;
    uint16_t *table; /* 32 bytes after it must be readable */
    int64_t stride;
    int32_t zero; /* the level of a pair never seen */
} fnb_sparse_levels;

/* A block's records, sorted by kind. `pairs` has room for the short lists too. */
typedef struct {
    uint32_t places[FNB_ONES_BLOCK + FNB_DENSE_AHEAD], starts[FNB_ONES_BLOCK];
    uint32_t pairs[FNB_ONES_BLOCK * FNB_SHORT_LIST];
    int64_t n_places, n_starts, n_pairs;
} fnb_sorted_records;

/* For each mask of 8 bits, the positions of its ones, a byte each. */
static uint64_t fnb_positions[256];

static inline void fnb_prepare_levels(void) {
    for (int mask = 1; mask < 256; mask++)
        fnb_positions[mask] = fnb_positions[mask & (mask - 1)] << 8 | (uint64_t)fnb_lowest_bit(mask);
}

static inline void fnb_sort_records_portable(const uint32_t *records, const int32_t *ids, int64_t count,
                                             fnb_sorted_records *out) {
    for (int64_t i = 0; i < count; i++) {
        const uint32_t record = records[ids[i]];
        if (i + FNB_RECORDS_AHEAD < count) fnb_prefetch(records + ids[i + FNB_RECORDS_AHEAD]);
        out->pairs[out->n_pairs] = record;
        out->places[out->n_places] = out->starts[out->n_starts] = record & ~FNB_LIST_RECORD;
        out->n_pairs += record < FNB_DENSE_RECORD;
        out->n_places += record >> 30 == FNB_DENSE_RECORD >> 30;
        out->n_starts += record >= FNB_LIST_RECORD;
    }
}

/* Adds a constant number of 8-column groups. */
FNB_INLINED void fnb_sum_dense_columns_portable(const int groups, const uint16_t *table, int64_t stride,
                                                const uint32_t *places, int64_t count, int32_t *sums) {
    fnb_ints totals[12];
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) totals[v] = fnb_repeat32(0);
    for (int64_t i = 0; i < count; i++) {
        const uint16_t *row = table + places[i] * stride;
        const uint16_t *ahead = table + places[i + FNB_DENSE_AHEAD] * stride;
        fnb_prefetch(ahead);
        if (groups > 2) fnb_prefetch(ahead + 8 * groups - 1);
        FNB_UNROLL for (int g = 0; g < groups; g++) {
            const fnb_ints levels = fnb_load_ints(row + 8 * g);
            totals[2 * g] = fnb_add32(totals[2 * g], fnb_widen_low16(levels));
            totals[2 * g + 1] = fnb_add32(totals[2 * g + 1], fnb_widen_high16(levels));
        }
    }
    FNB_UNROLL for (int v = 0; v < 2 * groups; v++) fnb_store_ints(sums + 4 * v, totals[v]);
}

/* sums[:stride] = the sum of the table's rows at `places`. `sums` has room for whole groups of 16. */
static inline void fnb_sum_dense_portable(const uint16_t *table, int64_t stride, const uint32_t *places,
                                          int64_t count, int32_t *sums) {
    if (!fnb_suits_registers(stride)) {
        memset(sums, 0, (size_t)stride * sizeof *sums);
        for (int64_t i = 0; i < count; i++) {
            const uint16_t *row = table + places[i] * stride;
            fnb_prefetch(table + places[i + FNB_DENSE_AHEAD] * stride);
            for (int64_t c = 0; c < stride; c++) sums[c] += row[c];
        }
        return;
    }
#define FNB_COLUMNS(groups) fnb_sum_dense_columns_portable(groups, table, stride, places, count, sums); break
    switch ((stride + 7) / 8) {
        case 1: FNB_COLUMNS(1);
        case 2: FNB_COLUMNS(2);
        case 3: FNB_COLUMNS(3);
        case 4: FNB_COLUMNS(4);
        case 5: FNB_COLUMNS(5);
        default: FNB_COLUMNS(6);
    }
#undef FNB_COLUMNS
}

#ifdef FNB_AVX2

/* Writes the items whose bits are set in `mask` to `out`, and returns their number. */
FNB_AVX2 static inline int fnb_keep(__m256i items, int mask, uint32_t *out) {
    const __m256i positions = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)(fnb_positions + mask)));
    _mm256_storeu_si256((__m256i *)out, _mm256_permutevar8x32_epi32(items, positions));
    return __builtin_popcount((unsigned)mask);
}

FNB_AVX2 static inline void fnb_sort_records_avx2(const uint32_t *records, const int32_t *ids, int64_t count,
                                                  fnb_sorted_records *out) {
    int64_t i = 0, n_places = 0, n_starts = 0, n_pairs = 0;
    for (; i + 8 <= count; i += 8) {
        const int32_t *at = ids + i;
        if (i + FNB_RECORDS_AHEAD + 8 <= count)
            for (int k = 0; k < 8; k++) fnb_prefetch(records + at[FNB_RECORDS_AHEAD + k]);
#define FNB_AT(k) (int)records[at[k]]
        const __m256i eight = _mm256_setr_epi32(
            FNB_AT(0), FNB_AT(1), FNB_AT(2), FNB_AT(3), FNB_AT(4), FNB_AT(5), FNB_AT(6), FNB_AT(7));
#undef FNB_AT
        const __m256i numbers = _mm256_and_si256(eight, _mm256_set1_epi32(~FNB_LIST_RECORD));
        const int top = _mm256_movemask_ps((__m256)eight);
        const int next = _mm256_movemask_ps((__m256)_mm256_slli_epi32(eight, 1));
        n_pairs += fnb_keep(eight, top ^ 255, out->pairs + n_pairs);
        n_places += fnb_keep(numbers, top & ~next, out->places + n_places);
        n_starts += fnb_keep(numbers, top & next, out->starts + n_starts);
    }
    out->n_places = n_places, out->n_starts = n_starts, out->n_pairs = n_pairs;
    fnb_sort_records_portable(records, ids + i, count - i, out);
}

/* Two levels are added as one 32-bit number, even + (odd << 16), and the odd ones again on their own.
 * The difference gives the even sums, modulo 2^32. A constant `groups` keeps the sums in registers. */
FNB_AVX2 __attribute__((always_inline)) static inline void fnb_sum_dense_columns(
        const int groups, const uint16_t *table, int64_t stride, const uint32_t *places, int64_t count,
        int32_t *sums) {
    __m256i both[6], odd[6];
    for (int g = 0; g < groups; g++) both[g] = odd[g] = _mm256_setzero_si256();
    for (int64_t i = 0; i < count; i++) {
        const uint16_t *row = table + places[i] * stride;
        const uint16_t *ahead = table + places[i + FNB_DENSE_AHEAD] * stride;
        for (int g = 0; g < groups; g += 2) fnb_prefetch(ahead + 16 * g);
        if (groups % 2 == 0) fnb_prefetch(ahead + 16 * groups - 9);
        for (int g = 0; g < groups; g++) {
            const __m256i levels = _mm256_loadu_si256((const __m256i *)(row + 16 * g));
            both[g] = _mm256_add_epi32(both[g], levels);
            odd[g] = _mm256_add_epi32(odd[g], _mm256_srli_epi32(levels, 16));
        }
    }
    for (int g = 0; g < groups; g++) {
        const __m256i even = _mm256_sub_epi32(both[g], _mm256_slli_epi32(odd[g], 16));
        const __m256i low = _mm256_unpacklo_epi32(even, odd[g]), high = _mm256_unpackhi_epi32(even, odd[g]);
        _mm256_storeu_si256((__m256i *)(sums + 16 * g), _mm256_permute2x128_si256(low, high, 0x20));
        _mm256_storeu_si256((__m256i *)(sums + 16 * g + 8), _mm256_permute2x128_si256(low, high, 0x31));
    }
}

FNB_AVX2 static inline void fnb_sum_dense_avx2(const uint16_t *table, int64_t stride, const uint32_t *places,
                                               int64_t count, int32_t *sums) {
    for (int64_t c = 0; c < stride; c += 96) {
#define FNB_COLUMNS(groups) fnb_sum_dense_columns(groups, table + c, stride, places, count, sums + c); break
        switch ((stride - c + 15) / 16) {
            case 1: FNB_COLUMNS(1);
            case 2: FNB_COLUMNS(2);
            case 3: FNB_COLUMNS(3);
            case 4: FNB_COLUMNS(4);
            case 5: FNB_COLUMNS(5);
            default: FNB_COLUMNS(6);
        }
#undef FNB_COLUMNS
    }
}

#endif

static inline void fnb_add_pairs(const uint32_t *pairs, int64_t count, int32_t zero, int32_t *sums) {
    for (int64_t i = 0; i < count; i++) sums[pairs[i] >> 16] += (int32_t)(pairs[i] & 0xFFFF) - zero;
}

/* Sums the levels of at most FNB_ONES_BLOCK features. Pairs count from `zero`, and dense rows from 0. */
static inline void fnb_sum_levels(int avx2, const fnb_sparse_levels *levels, const int32_t *ids,
                                  int64_t count, int32_t *sums) {
    fnb_sorted_records sorted;
    sorted.n_places = sorted.n_starts = sorted.n_pairs = 0;
    for (int64_t i = 0; i < count && i < FNB_RECORDS_AHEAD; i++) fnb_prefetch(levels->records + ids[i]);
    FNB_CHOOSE(avx2, fnb_sort_records, levels->records, ids, count, &sorted);
    memset(sorted.places + sorted.n_places, 0, FNB_DENSE_AHEAD * sizeof *sorted.places);
    for (int64_t i = 0; i < sorted.n_starts; i++) {
        fnb_prefetch(levels->lists + sorted.starts[i]);
        fnb_prefetch(levels->lists + sorted.starts[i] + FNB_SHORT_LIST);
    }
    FNB_CHOOSE(avx2, fnb_sum_dense, levels->table, levels->stride, sorted.places, sorted.n_places, sums);
    int64_t n_pairs = sorted.n_pairs;
    /* Short lists are joined into one, since the end of each loop would cost a branch misprediction. */
    for (int64_t i = 0; i < sorted.n_starts; i++) {
        const uint32_t *list = levels->lists + sorted.starts[i];
        if (list[0] > FNB_SHORT_LIST) {
            fnb_add_pairs(list + 1, list[0], levels->zero, sums);
        } else {
            memcpy(sorted.pairs + n_pairs, list + 1, FNB_SHORT_LIST * sizeof *list);
            n_pairs += list[0];
        }
    }
    fnb_add_pairs(sorted.pairs, n_pairs, levels->zero, sums);
}

static inline int fnb_are_ones(const double *values, int64_t count) {
    const double one = 1;
    uint64_t differences = 0;
    for (int64_t i = 0; i < count; i++) differences |= fnb_load64(values + i) ^ fnb_load64(&one);
    return !differences;
}

#endif
