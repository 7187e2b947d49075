/* Finds the words of text whose separators are all ASCII.
 *
 * The AVX2 version takes 64 bytes at a time, and has no branch on where words end.
 *
 * 1. A byte b lies in first..first + count - 1 exactly when b - first < count without sign. AVX2 compares
 * only with sign, so both sides are moved down by 128. `b | 32` maps both cases of a letter to one range.
 * The tests give a mask `word`, whose bit i says whether byte i belongs to a word.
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

/* Copies `text` to `out`, lowercased on request, and writes the start and end of each run of [0-9A-Za-z_]
 * to `edges`. Runs below `min_length` are left out, and those above `max_length` are cut.
 * With `any_script`, bytes above 127 are part of a run too; otherwise they make the result -1.
 * Returns the number of runs. `out` may be `text`.
 * `out` and `edges` need room for length + 128 items. Call fnb_prepare_words once first. */
#define fnb_find_words(avx2, ...) FNB_CHOOSE(avx2, fnb_find_words, __VA_ARGS__)

static uint8_t fnb_bit_places[256][8]; /* where each byte's set bits are */

static inline void fnb_prepare_words(void) {
    for (int byte = 0; byte < 256; byte++)
        for (int bit = 0, count = 0; bit < 8; bit++)
            if (byte >> bit & 1) fnb_bit_places[byte][count++] = (uint8_t)bit;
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

static inline int64_t fnb_find_words_portable(const uint8_t *text, int64_t length, int any_script, int lowercase,
                                              int64_t min_length, int64_t max_length, uint8_t *out,
                                              uint32_t *edges) {
    int64_t n_edges = 0;
    int inside = 0;
    for (int64_t i = 0; i < length; i++) {
        uint8_t byte = text[i];
        if (byte > 127 && !any_script) return -1;
        int letter = (uint8_t)((byte | 32) - 'a') < 26;
        int word = letter | ((uint8_t)(byte - '0') < 10) | (byte == '_') | (byte > 127);
        out[i] = byte | (uint8_t)((letter & lowercase) << 5);
        edges[n_edges] = (uint32_t)i;
        n_edges += word ^ inside;
        inside = word;
    }
    edges[n_edges] = (uint32_t)length;
    return fnb_limit_words(edges, (n_edges + inside) / 2, min_length, max_length);
}

#ifdef FNB_AVX2

/* Sets each byte to all ones if it is one of the `count` values from `first` on, and otherwise to 0. */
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

/* Writes `start` plus the place of each set bit, and up to 8 spare items. Returns the end. */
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
    const __m256i case_bit = _mm256_set1_epi8(lowercase ? 32 : 0);
    const int drops_singles = min_length > 1;
    int needs_limits = min_length > 2 || max_length < 128;
    uint32_t *next = edges;
    uint64_t last_word = 0, last_kept = 0;
    uint8_t last_block[64] = {0};
    memcpy(last_block, text + (length & ~63), (size_t)(length & 63));
    for (int64_t start = 0; start <= length; start += 64) {
        const uint8_t *block = start + 64 <= length ? text + start : last_block;
        __m256i low = _mm256_loadu_si256((const __m256i *)block);
        __m256i high = _mm256_loadu_si256((const __m256i *)(block + 32));
        if (!any_script && _mm256_movemask_epi8(_mm256_or_si256(low, high))) return -1;
        fnb_prefetch((const void *)((uintptr_t)text + (uintptr_t)start + 1024));
        uint64_t word = fnb_word_bits(low, case_bit, out + start)
                      | fnb_word_bits(high, case_bit, out + start + 32) << 32;
        /* Without their first characters, single ones vanish. The others get theirs back below. */
        uint64_t kept = drops_singles ? word & (word << 1 | last_word >> 63) : word;
        next = fnb_write_places(kept ^ (kept << 1 | last_kept >> 63), start, next);
        needs_limits |= word == UINT64_MAX; /* as in any run of 128 or more */
        last_word = word;
        last_kept = kept;
    }
    const __m256i one_back = _mm256_set1_epi64x(drops_singles);
    for (__m256i *four = (__m256i *)edges; (uint32_t *)four < next; four++)
        _mm256_storeu_si256(four, _mm256_sub_epi32(_mm256_loadu_si256(four), one_back));
    const int64_t count = (next - edges) / 2;
    return needs_limits ? fnb_limit_words(edges, count, min_length, max_length) : count;
}

#endif
#endif
