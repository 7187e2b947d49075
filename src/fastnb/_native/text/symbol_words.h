/* Finds the words and the ASCII symbols of text whose separators are all ASCII.
 *
 * It takes 64 bytes at a time, as words.h does, and has no branch on where terms end. A symbol may touch a
 * word or another symbol, so starts and ends need a mask each.
 *
 * 1. Bit i of `firsts` says that byte i - 1 is the first of a term, and bit i of `lasts` that it is the last.
 * Looking one byte back means that a block needs only the block before it. The last block is padded with zeros.
 *
 * 2. A word of one byte is in both masks, and is dropped by clearing it in both. Then each symbol is set in both.
 *
 * 3. Four bits of each mask index a table that lists their starts and ends in order, a start before an end. */
#ifndef FASTNB_SYMBOL_WORDS_H
#define FASTNB_SYMBOL_WORDS_H

#include "text/words.h"
#include "vector128.h"

/* Does what fnb_find_words does, and also lists each ASCII symbol as a term, whatever `min_length` is.
 * `edges` needs room for 2 * length + 128 items. Call fnb_prepare_symbols once first. */
#define fnb_find_words_and_symbols(avx2, ...) FNB_CHOOSE(avx2, fnb_find_words_and_symbols, __VA_ARGS__)

/* Whether Unicode files this byte as a symbol: $ + < = > ^ ` | ~ */
FNB_INLINED int fnb_is_ascii_symbol(uint8_t byte) {
    return (byte == '$') | (byte == '+') | ((uint8_t)(byte - '<') < 3) | ((byte | 32) == '~') | (byte == '`')
         | (byte == '|');
}

static uint32_t fnb_term_edges[256][8]; /* by four bits of `firsts`, and four of `lasts` above them */
static uint8_t fnb_term_edge_counts[256];

static inline void fnb_prepare_symbols(void) {
    for (int byte = 0; byte < 256; byte++) {
        int count = 0;
        for (uint32_t bit = 0; bit < 4; bit++) {
            if (byte >> bit & 1) fnb_term_edges[byte][count++] = bit - 1;
            if (byte >> bit & 16) fnb_term_edges[byte][count++] = bit;
        }
        fnb_term_edge_counts[byte] = (uint8_t)count;
    }
}

/* Drops the words below `min_length`, cuts those above `max_length`, and returns how many terms remain. */
static inline int64_t fnb_limit_terms(const uint8_t *text, uint32_t *edges, int64_t count, int64_t min_length,
                                      int64_t max_length) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t start = edges[2 * i], length = edges[2 * i + 1] - start;
        edges[2 * kept] = (uint32_t)start;
        edges[2 * kept + 1] = (uint32_t)(start + (length < max_length ? length : max_length));
        kept += (length >= min_length) | fnb_is_ascii_symbol(text[start]);
    }
    return kept;
}

/* Copies 64 bytes to `out` with `case_bit` set in the letters, and writes the masks of word bytes and of symbols.
 * Returns whether all are ASCII. */
typedef int (*fnb_term_marker)(const uint8_t *block, int case_bit, uint8_t *out, uint64_t *word, uint64_t *symbol);

/* Writes `start` plus the edges that the bytes of `even` and `odd` index in turn, and up to 8 spare items.
 * Returns the end. */
typedef uint32_t *(*fnb_edge_writer)(uint64_t even, uint64_t odd, int64_t start, uint32_t *out);

FNB_INLINED int64_t fnb_find_terms(fnb_term_marker mark_terms, fnb_edge_writer write_edges, const uint8_t *text,
                                   int64_t length, int any_script, int lowercase, int64_t min_length,
                                   int64_t max_length, uint8_t *out, uint32_t *edges) {
    const uint64_t low_halves = 0x0F0F0F0F0F0F0F0F, drops_singles = min_length > 1 ? UINT64_MAX : 0;
    int needs_limits = min_length > 2 || max_length < 128;
    uint32_t *next = edges;
    uint64_t last_word = 0, last_symbol = 0;
    uint8_t last_block[64] = {0};
    memcpy(last_block, text + (length & ~63), (size_t)(length & 63));
    for (int64_t start = 0; start <= length; start += 64) {
        const uint8_t *block = start + 64 <= length ? text + start : last_block;
        uint64_t word, symbol;
        if (!mark_terms(block, lowercase ? 32 : 0, out + start, &word, &symbol) && !any_script) return -1;
        fnb_prefetch((const void *)((uintptr_t)text + (uintptr_t)start + 1024));
        const uint64_t one_back = word << 1 | last_word >> 63, two_back = word << 2 | last_word >> 62;
        const uint64_t kept = one_back & ~(drops_singles & ~word & ~two_back);
        const uint64_t symbols = symbol << 1 | last_symbol >> 63;
        const uint64_t firsts = (kept & ~two_back) | symbols, lasts = (kept & ~word) | symbols;
        next = write_edges((firsts & low_halves) | (lasts & low_halves) << 4,
                           (firsts >> 4 & low_halves) | (lasts & ~low_halves), start, next);
        needs_limits |= word == UINT64_MAX; /* as in any run of 128 or more */
        last_word = word;
        last_symbol = symbol;
    }
    const int64_t count = (next - edges) / 2;
    return needs_limits ? fnb_limit_terms(out, edges, count, min_length, max_length) : count;
}

static inline int fnb_mark_terms_portable(const uint8_t *block, int case_bit, uint8_t *out, uint64_t *word,
                                          uint64_t *symbol) {
    fnb_ints words[4], symbols[4], seen = fnb_repeat8(0);
    FNB_UNROLL for (int v = 0; v < 4; v++) {
        const fnb_ints bytes = fnb_load_ints(block + 16 * v), folded = fnb_or(bytes, fnb_repeat8(32));
        const fnb_ints letter = fnb_within8(folded, 'a', 26);
        const fnb_ints other = fnb_or(fnb_within8(bytes, '0', 10), fnb_equal8(bytes, fnb_repeat8('_')));
        fnb_store_ints(out + 16 * v, fnb_or(bytes, fnb_and(letter, fnb_repeat8(case_bit))));
        words[v] = fnb_or(fnb_or(letter, other), bytes);
        symbols[v] = fnb_or(fnb_within8(bytes, '<', 3), fnb_equal8(folded, fnb_repeat8('~')));
        FNB_UNROLL for (int k = 0; k < 4; k++)
            symbols[v] = fnb_or(symbols[v], fnb_equal8(bytes, fnb_repeat8("$+`|"[k])));
        seen = fnb_or(seen, bytes);
    }
    *word = fnb_top_bits8(words), *symbol = fnb_top_bits8(symbols);
    return !fnb_has_top_bit8(seen);
}

static inline uint32_t *fnb_write_edges_portable(uint64_t even, uint64_t odd, int64_t start, uint32_t *out) {
    fnb_ints base = fnb_repeat32(start);
    FNB_UNROLL for (int i = 0; i < 16; i++) {
        const uint8_t entry = (uint8_t)((i % 2 ? odd : even) >> i / 2 * 8);
        fnb_store_ints(out, fnb_add32(fnb_load_ints(fnb_term_edges[entry]), base));
        fnb_store_ints(out + 4, fnb_add32(fnb_load_ints(fnb_term_edges[entry] + 4), base));
        out += fnb_term_edge_counts[entry];
        base = fnb_add32(base, fnb_repeat32(4));
    }
    return out;
}

static inline int64_t fnb_find_words_and_symbols_portable(const uint8_t *text, int64_t length, int any_script,
                                                          int lowercase, int64_t min_length, int64_t max_length,
                                                          uint8_t *out, uint32_t *edges) {
    return fnb_find_terms(fnb_mark_terms_portable, fnb_write_edges_portable, text, length, any_script, lowercase,
                          min_length, max_length, out, edges);
}

#ifdef FNB_AVX2

FNB_AVX2 static inline int fnb_mark_terms_avx2(const uint8_t *block, int case_bit, uint8_t *out, uint64_t *word,
                                               uint64_t *symbol) {
    /* Most symbols are found by their low four bits. Bytes above 127 look up 0. */
    const __m256i by_low_bits =
        _mm256_broadcastsi128_si256(_mm_setr_epi8('`', 0, 0, 0, '$', 0, 0, 0, 0, 0, 0, '+', '<', '=', '>', 0));
    __m256i seen = _mm256_setzero_si256();
    *word = *symbol = 0;
    FNB_UNROLL for (int half = 0; half < 64; half += 32) {
        const __m256i bytes = _mm256_loadu_si256((const __m256i *)(block + half));
        const __m256i rest = _mm256_or_si256(
            _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('|')),
            _mm256_cmpeq_epi8(_mm256_or_si256(bytes, _mm256_set1_epi8(32)), _mm256_set1_epi8('~')));
        const __m256i found = _mm256_or_si256(_mm256_cmpeq_epi8(_mm256_shuffle_epi8(by_low_bits, bytes), bytes), rest);
        *word |= fnb_word_bits(bytes, _mm256_set1_epi8((char)case_bit), out + half) << half;
        *symbol |= (uint64_t)(uint32_t)_mm256_movemask_epi8(found) << half;
        seen = _mm256_or_si256(seen, bytes);
    }
    return !_mm256_movemask_epi8(seen);
}

FNB_AVX2 static inline uint32_t *fnb_write_edges_avx2(uint64_t even, uint64_t odd, int64_t start, uint32_t *out) {
    __m256i base = _mm256_set1_epi32((int32_t)start);
    FNB_UNROLL for (int i = 0; i < 16; i++) {
        const uint8_t entry = (uint8_t)((i % 2 ? odd : even) >> i / 2 * 8);
        const __m256i edges = _mm256_loadu_si256((const __m256i *)fnb_term_edges[entry]);
        _mm256_storeu_si256((__m256i *)out, _mm256_add_epi32(edges, base));
        out += fnb_term_edge_counts[entry];
        base = _mm256_add_epi32(base, _mm256_set1_epi32(4));
    }
    return out;
}

FNB_AVX2 static inline int64_t fnb_find_words_and_symbols_avx2(const uint8_t *text, int64_t length, int any_script,
                                                               int lowercase, int64_t min_length,
                                                               int64_t max_length, uint8_t *out, uint32_t *edges) {
    return fnb_find_terms(fnb_mark_terms_avx2, fnb_write_edges_avx2, text, length, any_script, lowercase, min_length,
                          max_length, out, edges);
}

#endif
#endif
