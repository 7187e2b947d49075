/* A table whose slots hold a term and its 16-bit weights, so that one cache miss finds both.
 *
 * A slot of 32 or 64 bytes has a key of 15 bytes, a byte of marks, and then 8 or 24 levels. The key is the term,
 * padded with 0xFF, which UTF-8 never has. A term that is empty or too long has a key of 0xFF alone, which is never
 * stored. A term has only one possible slot, so a look-up needs no loop and no branch.
 *
 * The marks are a Bloom filter of the vocabulary: every term sets one of the eight in its slot, stored there or not.
 * So most unknown words need no second look-up.
 *
 * The levels of every word's slot are added, and those of the few slots with another key are then taken back.
 * They are added in pairs, as 32-bit numbers that may wrap around. The high ones are also added alone, which leaves
 * the sum of the low ones as a difference. */
#ifndef FASTNB_FUSED_SLOTS_H
#define FASTNB_FUSED_SLOTS_H

#include "simd.h"
#include "vector128.h"

#define FNB_KEY_BYTES 16 /* with the marks */
#define FNB_FUSED_BLOCK 512
#define FNB_SLOTS_AHEAD 128

typedef struct {
    uint64_t head, tail;
} fnb_term_key;

typedef struct {
    uint8_t *slots;
    uint64_t n_slots, slot_size;
} fnb_fused_table;

/* Adds to `out` the levels of up to FNB_FUSED_BLOCK terms, whose starts and ends in `text` are in `edges`.
 * Copies to `missed` the edges of those that the table lacks and the vocabulary may have, and returns their number.
 * `missed` needs room for all. Call fnb_prepare_keys once first. */
#define fnb_add_slots(avx2, ...) FNB_CHOOSE(avx2, fnb_add_slots, __VA_ARGS__)

static uint8_t fnb_key_padding[FNB_KEY_BYTES + 1][FNB_KEY_BYTES];

static inline void fnb_prepare_keys(void) {
    memset(fnb_key_padding, 255, sizeof fnb_key_padding);
    for (size_t length = 0; length < FNB_KEY_BYTES; length++) memset(fnb_key_padding[length], 0, length);
}

/* 16 bytes from `term` on must be readable. */
FNB_INLINED void fnb_write_key(const uint8_t *term, uint64_t length, fnb_term_key *key) {
    const uint8_t *padding = fnb_key_padding[length < FNB_KEY_BYTES ? length : FNB_KEY_BYTES];
    fnb_store_ints(key, fnb_or(fnb_load_ints(term), fnb_load_ints(padding)));
}

/* The hash needs no secret: terms that collide are left out, and cost one look-up in the vocabulary each. */
FNB_INLINED uint64_t fnb_hash_key(const fnb_term_key *key) {
    return (key->head + 5 * key->tail) * 0x9E3779B97F4A7C15 >> 32;
}

FNB_INLINED uint64_t fnb_slot_of(const fnb_term_key *key, uint64_t n_slots) {
    return fnb_hash_key(key) * n_slots >> 32;
}

FNB_INLINED uint8_t fnb_mark_of(const fnb_term_key *key) { return (uint8_t)(1 << (fnb_hash_key(key) & 7)); }

/* Vectors of pairs of levels. A vector may take in a slot's key too, whose sums are never read. */
#ifdef __GNUC__
typedef uint32_t fnb_four_pairs __attribute__((vector_size(16)));
typedef uint32_t fnb_eight_pairs __attribute__((vector_size(32)));
#else
typedef uint32_t fnb_four_pairs, fnb_eight_pairs;
#endif

/* Defines fnb_add_slots_of_NAME, which adds with vectors of the type `pairs`, and compares keys with `differs`. */
#define FNB_DEFINE_ADD_SLOTS(name, target, pairs, differs) \
    target FNB_INLINED int64_t fnb_add_slots_of_##name(const size_t size, fnb_fused_table table, const uint8_t *text, \
                                                       const uint32_t *edges, int64_t count, uint32_t *missed, \
                                                       double *out) { \
        fnb_term_key keys[FNB_FUSED_BLOCK]; \
        const uint8_t *slots[FNB_FUSED_BLOCK]; \
        uint16_t places[FNB_FUSED_BLOCK]; \
        pairs both[64 / sizeof(pairs)] = {0}, high[64 / sizeof(pairs)] = {0}, levels; \
        int64_t i, n_others = 0, n_missed = 0; \
        for (i = 0; i < count && i < FNB_SLOTS_AHEAD; i++) FNB_FETCH_SLOT(i); \
        for (i = 0; i + FNB_SLOTS_AHEAD < count; i++) { \
            FNB_FETCH_SLOT(i + FNB_SLOTS_AHEAD); \
            FNB_TAKE_SLOT(pairs, differs); \
        } \
        for (; i < count; i++) { \
            FNB_TAKE_SLOT(pairs, differs); \
        } \
        for (int64_t other = 0; other < n_others; other++) { \
            i = places[other]; \
            FNB_SUM_SLOT(pairs, -=) \
            memcpy(missed + 2 * n_missed, edges + 2 * i, 8); \
            n_missed += (slots[i][FNB_KEY_BYTES - 1] & fnb_mark_of(keys + i)) != 0; \
        } \
        uint32_t all[16], upper[16]; \
        FNB_UNROLL for (size_t v = 0; v < size / sizeof(pairs); v++) { \
            levels = both[v], memcpy((char *)all + v * sizeof(pairs), &levels, sizeof(pairs)); \
            levels = high[v], memcpy((char *)upper + v * sizeof(pairs), &levels, sizeof(pairs)); \
        } \
        for (size_t k = FNB_KEY_BYTES / 4; k < size / 4; k++, out += 2) \
            out[0] += (int32_t)(all[k] - (upper[k] << 16)), out[1] += (int32_t)upper[k]; \
        return n_missed; \
    } \
    target static inline int64_t fnb_add_slots_##name(fnb_fused_table table, const uint8_t *text, \
                                                      const uint32_t *edges, int64_t count, uint32_t *missed, \
                                                      double *out) { \
        return table.slot_size == 32 ? fnb_add_slots_of_##name(32, table, text, edges, count, missed, out) \
                                     : fnb_add_slots_of_##name(64, table, text, edges, count, missed, out); \
    }

/* The steps of that loop. This one makes the key of term `i`, and starts to load its slot. */
#define FNB_FETCH_SLOT(i) \
    do { \
        fnb_write_key(text + edges[2 * (i)], edges[2 * (i) + 1] - edges[2 * (i)], keys + (i)); \
        slots[i] = table.slots + fnb_slot_of(keys + (i), table.n_slots) * size; \
        fnb_prefetch(slots[i]); \
    } while (0)

#define FNB_SUM_SLOT(pairs, operator) \
    FNB_UNROLL for (size_t v = FNB_KEY_BYTES / sizeof(pairs); v < size / sizeof(pairs); v++) { \
        memcpy(&levels, slots[i] + v * sizeof(pairs), sizeof(pairs)); \
        both[v] operator levels, high[v] operator levels >> 16; \
    }

/* Adds the slot of term `i`, and lists the term if the slot is another's. */
#define FNB_TAKE_SLOT(pairs, differs) \
    FNB_SUM_SLOT(pairs, +=) \
    places[n_others] = (uint16_t)i; \
    n_others += differs(slots[i], keys + i)

FNB_INLINED int fnb_key_differs(const uint8_t *slot, const fnb_term_key *key) {
    return ((fnb_load64(slot) ^ key->head) | (fnb_load64(slot + 8) ^ key->tail) << 8) != 0;
}

FNB_DEFINE_ADD_SLOTS(portable, , fnb_four_pairs, fnb_key_differs)

#ifdef FNB_AVX2
FNB_AVX2 FNB_INLINED int fnb_key_differs_avx2(const uint8_t *slot, const fnb_term_key *key) {
    const __m128i difference =
        _mm_xor_si128(_mm_loadu_si128((const __m128i *)slot), _mm_loadu_si128((const __m128i *)key));
    return !_mm_testz_si128(difference, _mm_set_epi64x(INT64_MAX >> 7, -1));
}

FNB_DEFINE_ADD_SLOTS(avx2, FNB_AVX2, fnb_eight_pairs, fnb_key_differs_avx2)
#endif

#endif
