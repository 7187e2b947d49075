/* Searches for the bytes that matter to the file readers. Each returns `end` if it finds none. */
#ifndef FASTNB_BYTE_SEARCH_H
#define FASTNB_BYTE_SEARCH_H

#include <string.h>

#include "vector128.h"

#define fnb_equal_to(bytes, byte) fnb_equal8(bytes, fnb_repeat8(byte))

/* Returns the place of the first byte that has its top bit set. There must be one. */
FNB_INLINED int fnb_first_marked(fnb_ints marks) {
    const fnb_ints none = fnb_repeat8(0), four[4] = {marks, none, none, none};
    return fnb_lowest_bit(fnb_top_bits8(four));
}

/* Returns the position of the next delimiter, CR or LF. */
static inline const uint8_t *fnb_find_csv_mark(const uint8_t *at, const uint8_t *end, uint8_t delimiter) {
    for (; FNB_HAS_VECTORS && end - at >= 16; at += 16) {
        const fnb_ints bytes = fnb_load_ints(at);
        const fnb_ints line_ends = fnb_or(fnb_equal_to(bytes, '\r'), fnb_equal_to(bytes, '\n'));
        const fnb_ints marks = fnb_or(line_ends, fnb_equal_to(bytes, delimiter));
        if (fnb_has_top_bit8(marks)) return at + fnb_first_marked(marks);
    }
    while (at < end && *at != delimiter && *at != '\r' && *at != '\n') at++;
    return at;
}

/* Returns the position of the next quote, and copies the bytes before it. `out` has room for all to `end`. */
static inline const uint8_t *fnb_copy_until_quote(const uint8_t *at, const uint8_t *end, uint8_t *out) {
    for (; FNB_HAS_VECTORS && end - at >= 64; at += 64, out += 64) {
        fnb_ints four[4];
        for (int i = 0; i < 4; i++) four[i] = fnb_equal_to(fnb_load_ints(at + 16 * i), '"');
        const uint64_t found = fnb_top_bits8(four);
        memcpy(out, at, 64);
        if (found) return at + fnb_lowest_bit(found);
    }
    while (at < end && *at != '"') *out++ = *at++;
    return at;
}

/* Returns the position of the next quote, backslash or control character. */
static inline const uint8_t *fnb_find_json_mark(const uint8_t *at, const uint8_t *end) {
    for (; FNB_HAS_VECTORS && end - at >= 16; at += 16) {
        const fnb_ints bytes = fnb_load_ints(at);
        const fnb_ints signs = fnb_or(fnb_equal_to(bytes, '"'), fnb_equal_to(bytes, '\\'));
        const fnb_ints marks = fnb_or(signs, fnb_within8(bytes, 0, 0x20));
        if (fnb_has_top_bit8(marks)) return at + fnb_first_marked(marks);
    }
    while (at < end && *at >= 0x20 && *at != '"' && *at != '\\') at++;
    return at;
}

/* Returns the position of the next byte that is not ASCII. */
static inline const uint8_t *fnb_skip_ascii(const uint8_t *at, const uint8_t *end) {
    for (; FNB_HAS_VECTORS && end - at >= 64; at += 64) {
        const fnb_ints four[4] = {
            fnb_load_ints(at), fnb_load_ints(at + 16), fnb_load_ints(at + 32), fnb_load_ints(at + 48)};
        const uint64_t found = fnb_top_bits8(four);
        if (found) return at + fnb_lowest_bit(found);
    }
    while (at < end && *at < 0x80) at++;
    return at;
}

#endif
