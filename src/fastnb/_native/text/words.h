/* Finds the words of text whose separators are all ASCII.
 *
 * It takes 64 bytes at a time, and has no branch on where words end.
 *
 * 1. A byte b lies in first..first + count - 1 exactly when b - first < count without sign. `b | 32` maps
 * both cases of a letter to one range. The tests give a mask `word`, whose bit i says whether byte i belongs
 * to a word.
 *
 * 2. `word & word << 1` clears the first bit of every run, so that words of one byte vanish. If they are
 * to be dropped this is the mask `kept`, and otherwise `kept` is `word`.
 *
 * 3. `kept ^ kept << 1` has a bit at the start of each run and one just after its end, so the positions of
 * its bits are alternately starts and ends. Each shift takes its lowest bit from the previous block. The
 * last block is padded with zeros, which end the last word.
 *
 * 4. If step 2 moved the starts forward, a last pass subtracts 1 from each.
 *
 * Any run of 128 bytes fills a whole block. So if no block is full, max_length >= 128 and min_length <= 2,
 * the lengths need no further check. */
#ifndef FASTNB_WORDS_H
#define FASTNB_WORDS_H

#include "simd.h"
#include "vector128.h"

/* Copies `text` to `out`, lowercased on request, and writes the start and end of each run of [0-9A-Za-z_]
 * to `edges`. Runs below `min_length` are left out, and those above `max_length` are cut.
 * With `any_script`, bytes above 127 are part of a run too; otherwise they make the result -1.
 * Returns the number of runs. `out` may be `text`.
 * `out` and `edges` need room for length + 128 items. Call fnb_prepare_words once first. */
#define fnb_find_words(avx2, ...) FNB_CHOOSE(avx2, fnb_find_words, __VA_ARGS__)

/* Where each byte's set bits are, and how many. SSE2 can neither widen a byte as it loads it nor count bits. */
static uint8_t fnb_bit_places[256][8], fnb_bit_counts[256];
static uint32_t fnb_wide_bit_places[256][8];

static inline void fnb_prepare_words(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1) {
                fnb_wide_bit_places[byte][count] = fnb_bit_places[byte][count] = (uint8_t)bit;
                fnb_bit_counts[byte] = (uint8_t)++count;
            }
}

/* Drops the words below `min_length`, cuts those above `max_length`, and returns how many remain. */
static inline int64_t fnb_limit_words(uint32_t *edges, int64_t count, int64_t min_length, int64_t max_length) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t start = edges[2 * i], length = edges[2 * i + 1] - start;
        edges[2 * kept] = (uint32_t)start;
        edges[2 * kept + 1] = (uint32_t)(start + (length < max_length ? length : max_length));
        kept += length >= min_length;
    }
    return kept;
}

/* Copies 64 bytes to `out`, with `case_bit` set in the letters, and sets `word` to the mask of word bytes.
 * Returns 0 and writes nothing if a byte is above 127, unless `any_script`. */
typedef int fnb_word_marker(const uint8_t *block, int any_script, int case_bit, uint8_t *out, uint64_t *word);

/* Writes `start` plus the place of each set bit, and up to 8 spare items. Returns the end. */
typedef uint32_t *fnb_place_writer(uint64_t bits, int64_t start, uint32_t *out);

/* The two functions are constants at each call, and are inlined. */
FNB_INLINED int64_t fnb_find_words_with(fnb_word_marker *mark_words, fnb_place_writer *write_places,
                                        const uint8_t *text, int64_t length, int any_script, int lowercase,
                                        int64_t min_length, int64_t max_length, uint8_t *out, uint32_t *edges) {
    const int drops_singles = min_length > 1, case_bit = lowercase ? 32 : 0;
    int needs_limits = min_length > 2 || max_length < 128;
    uint32_t *next = edges;
    uint64_t word, last_word = 0, last_kept = 0;
    uint8_t last_block[64] = {0};
    memcpy(last_block, text + (length & ~63), (size_t)(length & 63));
    for (int64_t start = 0; start <= length; start += 64) {
        const uint8_t *block = start + 64 <= length ? text + start : last_block;
        if (!mark_words(block, any_script, case_bit, out + start, &word)) return -1;
        fnb_prefetch((const void *)((uintptr_t)text + (uintptr_t)start + 1024));
        /* Without their first characters, single ones vanish. The others get theirs back below. */
        uint64_t kept = drops_singles ? word & (word << 1 | last_word >> 63) : word;
        next = write_places(kept ^ (kept << 1 | last_kept >> 63), start, next);
        needs_limits |= word == UINT64_MAX; /* as in any run of 128 or more */
        last_word = word;
        last_kept = kept;
    }
    const uint32_t steps[4] = {(uint32_t)-drops_singles, 0, (uint32_t)-drops_singles, 0};
    const fnb_ints one_back = fnb_load_ints(steps);
    for (uint32_t *eight = edges; eight < next; eight += 8) {
        fnb_store_ints(eight, fnb_add32(fnb_load_ints(eight), one_back));
        fnb_store_ints(eight + 4, fnb_add32(fnb_load_ints(eight + 4), one_back));
    }
    const int64_t count = (next - edges) / 2;
    return needs_limits ? fnb_limit_words(edges, count, min_length, max_length) : count;
}

static inline int fnb_mark_words_portable(const uint8_t *block, int any_script, int case_bit, uint8_t *out,
                                          uint64_t *word) {
    fnb_ints bytes[4], marks[4];
    FNB_UNROLL for (int v = 0; v < 4; v++) bytes[v] = fnb_load_ints(block + 16 * v);
    if (!any_script && fnb_has_top_bit8(fnb_or(fnb_or(bytes[0], bytes[1]), fnb_or(bytes[2], bytes[3])))) return 0;
    FNB_UNROLL for (int v = 0; v < 4; v++) {
        const fnb_ints letter = fnb_within8(fnb_or(bytes[v], fnb_repeat8(32)), 'a', 26);
        const fnb_ints other = fnb_or(fnb_within8(bytes[v], '0', 10), fnb_equal8(bytes[v], fnb_repeat8('_')));
        fnb_store_ints(out + 16 * v, fnb_or(bytes[v], fnb_and(letter, fnb_repeat8(case_bit))));
        marks[v] = fnb_or(fnb_or(letter, other), bytes[v]);
    }
    *word = fnb_top_bits8(marks);
    return 1;
}

static inline uint32_t *fnb_write_places_portable(uint64_t bits, int64_t start, uint32_t *out) {
    fnb_ints base = fnb_repeat32(start);
    FNB_UNROLL for (int i = 0; i < 8; i++, bits >>= 8) {
        const uint32_t *places = fnb_wide_bit_places[bits & 255];
        fnb_store_ints(out, fnb_add32(fnb_load_ints(places), base));
        fnb_store_ints(out + 4, fnb_add32(fnb_load_ints(places + 4), base));
        out += fnb_bit_counts[bits & 255];
        base = fnb_add32(base, fnb_repeat32(8));
    }
    return out;
}

static inline int64_t fnb_find_words_portable(const uint8_t *text, int64_t length, int any_script, int lowercase,
                                              int64_t min_length, int64_t max_length, uint8_t *out,
                                              uint32_t *edges) {
    return fnb_find_words_with(fnb_mark_words_portable, fnb_write_places_portable, text, length, any_script,
                               lowercase, min_length, max_length, out, edges);
}

#ifdef FNB_AVX2

/* Does what fnb_within8 does. */
FNB_AVX2 static inline __m256i fnb_bytes_within(__m256i bytes, char first, char count) {
    __m256i shifted = _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(-128 - first)));
    return _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(count - 128)), shifted);
}

/* Copies 32 bytes to `out` with `case_bit` set in the letters, and returns the mask of word bytes. */
FNB_AVX2 static inline uint64_t fnb_word_bits(__m256i bytes, __m256i case_bit, uint8_t *out) {
    __m256i letter = fnb_bytes_within(_mm256_or_si256(bytes, _mm256_set1_epi8(32)), 'a', 26);
    __m256i other = _mm256_or_si256(fnb_bytes_within(bytes, '0', 10),
                                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('_')));
    _mm256_storeu_si256((__m256i *)out, _mm256_or_si256(bytes, _mm256_and_si256(letter, case_bit)));
    return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(_mm256_or_si256(letter, other), bytes));
}

FNB_AVX2 static inline int fnb_mark_words_avx2(const uint8_t *block, int any_script, int case_bit, uint8_t *out,
                                               uint64_t *word) {
    const __m256i low = _mm256_loadu_si256((const __m256i *)block);
    const __m256i high = _mm256_loadu_si256((const __m256i *)(block + 32));
    const __m256i case_bits = _mm256_set1_epi8((char)case_bit);
    if (!any_script && _mm256_movemask_epi8(_mm256_or_si256(low, high))) return 0;
    *word = fnb_word_bits(low, case_bits, out) | fnb_word_bits(high, case_bits, out + 32) << 32;
    return 1;
}

FNB_AVX2 static inline uint32_t *fnb_write_places(uint64_t bits, int64_t start, uint32_t *out) {
    __m256i base = _mm256_set1_epi32((int32_t)start);
    for (int i = 0; i < 8; i++, bits >>= 8) {
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)fnb_bit_places[bits & 255]));
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(places, base));
        out += _mm_popcnt_u64(bits & 255);
        base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
    }
    return out;
}

FNB_AVX2 static inline int64_t fnb_find_words_avx2(const uint8_t *text, int64_t length, int any_script,
                                                   int lowercase, int64_t min_length, int64_t max_length,
                                                   uint8_t *out, uint32_t *edges) {
    return fnb_find_words_with(fnb_mark_words_avx2, fnb_write_places, text, length, any_script, lowercase,
                               min_length, max_length, out, edges);
}

#endif
#endif
