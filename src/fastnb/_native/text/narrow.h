/* Copies the ASCII at the start of a text whose units are 1, 2 or 4 bytes wide, as single bytes. */
#ifndef FASTNB_NARROW_H
#define FASTNB_NARROW_H

#include "simd.h"
#include "vector128.h"

/* Returns how many units it copied: those before the first that is not ASCII, or fewer near the end.
 * It may write 32 bytes more than that. */
#define fnb_copy_ascii(avx2, ...) FNB_CHOOSE(avx2, fnb_copy_ascii, __VA_ARGS__)

/* 16 units as bytes. A unit above 255 becomes 255, so that it is still not ASCII. */
FNB_INLINED fnb_ints fnb_narrow_units(const uint8_t *units, const int width) {
#define FNB_PART(i) fnb_load_ints(units + 16 * i)
    if (width == 1) return FNB_PART(0);
    if (width == 2) return fnb_narrow16(FNB_PART(0), FNB_PART(1));
    return fnb_narrow16(fnb_narrow32(FNB_PART(0), FNB_PART(1)), fnb_narrow32(FNB_PART(2), FNB_PART(3)));
#undef FNB_PART
}

FNB_INLINED int64_t fnb_copy_ascii_units(const int width, const uint8_t *text, int64_t length, uint8_t *out) {
    int64_t done = 0;
    for (; done + 16 <= length; done += 16) {
        fnb_prefetch((const void *)((uintptr_t)text + (uintptr_t)(done * width) + 1024));
        const fnb_ints bytes = fnb_narrow_units(text + done * width, width);
        fnb_store_ints(out + done, bytes);
        if (fnb_has_top_bit8(bytes)) {
            const uint64_t tops = 0x8080808080808080ULL, first = fnb_load64(out + done) & tops;
            return done + (first ? fnb_lowest_bit(first) : 64 + fnb_lowest_bit(fnb_load64(out + done + 8) & tops)) / 8;
        }
    }
    return done;
}

static inline int64_t fnb_copy_ascii_portable(const void *text, int width, int64_t length, uint8_t *out) {
    return width == 1 ? fnb_copy_ascii_units(1, text, length, out)
         : width == 2 ? fnb_copy_ascii_units(2, text, length, out) : fnb_copy_ascii_units(4, text, length, out);
}

#ifdef FNB_AVX2
/* Does what fnb_narrow_units does, to 32 units. */
FNB_AVX2 static inline __m256i fnb_narrow(const __m256i *units, int width) {
    if (width == 1) return _mm256_loadu_si256(units);
    __m256i parts[4];
    for (int i = 0; i < width; i++) {
        parts[i] = _mm256_loadu_si256(units + i);
        parts[i] = width == 2 ? _mm256_min_epu16(parts[i], _mm256_set1_epi16(255))
                              : _mm256_min_epu32(parts[i], _mm256_set1_epi32(255));
    }
    /* Packing works within each half of a vector, and the permutation undoes that. */
    if (width == 2) return _mm256_permute4x64_epi64(_mm256_packus_epi16(parts[0], parts[1]), 0xD8);
    return _mm256_permutevar8x32_epi32(
        _mm256_packus_epi16(_mm256_packus_epi32(parts[0], parts[1]), _mm256_packus_epi32(parts[2], parts[3])),
        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

FNB_AVX2 __attribute__((always_inline)) static inline int64_t fnb_copy_ascii_of(
        const int width, const uint8_t *text, int64_t length, uint8_t *out) {
    int64_t done = 0;
    for (; done + 32 <= length; done += 32) {
        fnb_prefetch((const void *)((uintptr_t)text + (uintptr_t)(done * width) + 1024));
        const __m256i bytes = fnb_narrow((const __m256i *)(text + done * width), width);
        _mm256_storeu_si256((__m256i *)(out + done), bytes);
        const uint32_t beyond = (uint32_t)_mm256_movemask_epi8(bytes);
        if (beyond) return done + fnb_lowest_bit(beyond);
    }
    return done;
}

FNB_AVX2 static inline int64_t fnb_copy_ascii_avx2(const void *text, int width, int64_t length, uint8_t *out) {
    return width == 1 ? fnb_copy_ascii_of(1, text, length, out)
         : width == 2 ? fnb_copy_ascii_of(2, text, length, out) : fnb_copy_ascii_of(4, text, length, out);
}
#endif

#endif
