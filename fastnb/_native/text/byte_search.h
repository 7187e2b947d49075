/* Searches for the bytes that matter to the file readers. Each returns `end` if it finds none. */
#ifndef FASTNB_BYTE_SEARCH_H
#define FASTNB_BYTE_SEARCH_H

#include "platform.h"

#if defined(__SSE2__) || defined(_M_X64)
#include <emmintrin.h>

#define FNB_SEARCH_BYTES 16
typedef __m128i fnb_span;
#define fnb_span_load(at) _mm_loadu_si128((const __m128i *)(at))
#define fnb_span_equal(span, byte) _mm_cmpeq_epi8(span, _mm_set1_epi8((char)(byte)))
#define fnb_span_below(span, byte) _mm_cmpeq_epi8(span, _mm_min_epu8(span, _mm_set1_epi8((byte) - 1)))
#define fnb_span_or _mm_or_si128
#define fnb_span_top_bits(span) ((uint64_t)_mm_movemask_epi8(span))
#define fnb_span_first(bits) fnb_lowest_bit(bits)

#else

/* Subtracting n sets the top bit of an ASCII byte below n. A borrow spoils only later bytes. */
#define FNB_SEARCH_BYTES 8
#define FNB_EACH_BYTE 0x0101010101010101ULL
typedef uint64_t fnb_span;
#define fnb_span_load fnb_load64
#define fnb_span_equal(span, byte) fnb_span_below((span) ^ FNB_EACH_BYTE * (byte), 1)
#define fnb_span_below(span, byte) (((span) - FNB_EACH_BYTE * (byte)) & ~(span))
#define fnb_span_or(left, right) ((left) | (right))
#define fnb_span_top_bits(span) ((span) & FNB_EACH_BYTE * 0x80)
#define fnb_span_first(bits) (fnb_lowest_bit(bits) >> 3)

#endif

/* Returns the position of the next delimiter, CR or LF. */
static inline const uint8_t *fnb_find_csv_mark(const uint8_t *at, const uint8_t *end, uint8_t delimiter) {
    for (; end - at >= FNB_SEARCH_BYTES; at += FNB_SEARCH_BYTES) {
        const fnb_span span = fnb_span_load(at);
        const fnb_span line_ends = fnb_span_or(fnb_span_equal(span, '\r'), fnb_span_equal(span, '\n'));
        const uint64_t found = fnb_span_top_bits(fnb_span_or(line_ends, fnb_span_equal(span, delimiter)));
        if (found) return at + fnb_span_first(found);
    }
    while (at < end && *at != delimiter && *at != '\r' && *at != '\n') at++;
    return at;
}

/* Returns the position of the next quote, backslash or control character. */
static inline const uint8_t *fnb_find_json_mark(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= FNB_SEARCH_BYTES; at += FNB_SEARCH_BYTES) {
        const fnb_span span = fnb_span_load(at);
        const fnb_span marks = fnb_span_or(fnb_span_equal(span, '"'), fnb_span_equal(span, '\\'));
        const uint64_t found = fnb_span_top_bits(fnb_span_or(marks, fnb_span_below(span, 0x20)));
        if (found) return at + fnb_span_first(found);
    }
    while (at < end && *at >= 0x20 && *at != '"' && *at != '\\') at++;
    return at;
}

/* Returns the position of the next byte that is not ASCII. */
static inline const uint8_t *fnb_skip_ascii(const uint8_t *at, const uint8_t *end) {
    for (; end - at >= 64; at += 64) {
        uint64_t found = 0;
        for (int i = 0; i < 64; i += FNB_SEARCH_BYTES) {
            const uint64_t bits = fnb_span_top_bits(fnb_span_load(at + i));
            if (FNB_SEARCH_BYTES == 8 && bits) return at + i + fnb_span_first(bits);
            found |= bits << i;
        }
        if (found) return at + fnb_lowest_bit(found);
    }
    while (at < end && *at < 0x80) at++;
    return at;
}

#endif
