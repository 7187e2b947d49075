/* Vectors of 128 bits, in which the portable loops are written. Every x86-64 CPU has them as SSE2, and every
 * 64-bit ARM as NEON. Other CPUs get plain C, which also defines each operation. FNB_PLAIN_C forces it.
 *
 * The lanes of fnb_ints are as wide as an operation's name says. No address needs to be aligned. */
#ifndef FASTNB_VECTOR128_H
#define FASTNB_VECTOR128_H

#include "platform.h"

/* For a function whose constant arguments must reach its loops, so that their sums stay in registers. */
#ifdef _MSC_VER
#define FNB_INLINED static __forceinline
#else
#define FNB_INLINED __attribute__((always_inline)) static inline
#endif

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(FNB_PLAIN_C)

#include <emmintrin.h>
#define FNB_HAS_VECTORS 1

typedef __m128i fnb_ints;
typedef __m128 fnb_floats;
typedef __m128d fnb_doubles;

#define fnb_repeat8(value) _mm_set1_epi8((char)(value))
#define fnb_repeat32(value) _mm_set1_epi32((int32_t)(value))
#define fnb_repeat_float _mm_set1_ps
#define fnb_repeat_double _mm_set1_pd
#define fnb_or _mm_or_si128
#define fnb_and _mm_and_si128
#define fnb_equal8 _mm_cmpeq_epi8
#define fnb_add32 _mm_add_epi32
#define fnb_add_floats _mm_add_ps
#define fnb_multiply_floats _mm_mul_ps
#define fnb_add_doubles _mm_add_pd
#define fnb_subtract_doubles _mm_sub_pd
#define fnb_multiply_doubles _mm_mul_pd
#define fnb_widen_low16(a) _mm_unpacklo_epi16(a, _mm_setzero_si128())
#define fnb_widen_high16(a) _mm_unpackhi_epi16(a, _mm_setzero_si128())
#define fnb_to_floats _mm_cvtepi32_ps
#define fnb_low_to_doubles _mm_cvtepi32_pd
#define fnb_high_to_doubles(a) _mm_cvtepi32_pd(_mm_shuffle_epi32(a, 0xEE))
#define fnb_narrow32 _mm_packs_epi32
#define fnb_has_top_bit8(a) (_mm_movemask_epi8(a) != 0)
#define fnb_load_low64(address) _mm_loadl_epi64((const __m128i *)(address))

/* SSE2 compares only with sign, so both sides are moved down by 128. */
FNB_INLINED fnb_ints fnb_within8(fnb_ints a, int first, int count) {
    return _mm_cmpgt_epi8(fnb_repeat8(count - 128), _mm_add_epi8(a, fnb_repeat8(128 - first)));
}

/* Packing reads its input with sign, so each lane first loses what it has above 255. */
FNB_INLINED fnb_ints fnb_narrow16(fnb_ints a, fnb_ints b) {
    const __m128i most = _mm_set1_epi16(255);
    return _mm_packus_epi16(_mm_sub_epi16(a, _mm_subs_epu16(a, most)), _mm_sub_epi16(b, _mm_subs_epu16(b, most)));
}

FNB_INLINED uint64_t fnb_top_bits8(const fnb_ints *four) {
    return (uint64_t)_mm_movemask_epi8(four[0]) | (uint64_t)_mm_movemask_epi8(four[1]) << 16
         | (uint64_t)_mm_movemask_epi8(four[2]) << 32 | (uint64_t)_mm_movemask_epi8(four[3]) << 48;
}

FNB_INLINED void fnb_add_products16(fnb_ints a, fnb_ints b, fnb_ints factors, fnb_ints *sums) {
    sums[0] = _mm_add_epi32(sums[0], _mm_madd_epi16(_mm_unpacklo_epi16(a, b), factors));
    sums[1] = _mm_add_epi32(sums[1], _mm_madd_epi16(_mm_unpackhi_epi16(a, b), factors));
}

#elif (defined(__aarch64__) || defined(_M_ARM64)) && !defined(FNB_PLAIN_C)

#include <arm_neon.h>
#define FNB_HAS_VECTORS 1

typedef uint8x16_t fnb_ints;
typedef float32x4_t fnb_floats;
typedef float64x2_t fnb_doubles;

#define FNB_U16 vreinterpretq_u16_u8
#define FNB_S16 vreinterpretq_s16_u8
#define FNB_S32 vreinterpretq_s32_u8

#define fnb_repeat8(value) vdupq_n_u8((uint8_t)(value))
#define fnb_repeat32(value) vreinterpretq_u8_s32(vdupq_n_s32((int32_t)(value)))
#define fnb_repeat_float vdupq_n_f32
#define fnb_repeat_double vdupq_n_f64
#define fnb_or vorrq_u8
#define fnb_and vandq_u8
#define fnb_equal8 vceqq_u8
#define fnb_add32(a, b) vreinterpretq_u8_u32(vaddq_u32(vreinterpretq_u32_u8(a), vreinterpretq_u32_u8(b)))
#define fnb_add_floats vaddq_f32
#define fnb_multiply_floats vmulq_f32
#define fnb_add_doubles vaddq_f64
#define fnb_subtract_doubles vsubq_f64
#define fnb_multiply_doubles vmulq_f64
#define fnb_widen_low16(a) vreinterpretq_u8_u32(vmovl_u16(vget_low_u16(FNB_U16(a))))
#define fnb_widen_high16(a) vreinterpretq_u8_u32(vmovl_high_u16(FNB_U16(a)))
#define fnb_to_floats(a) vcvtq_f32_s32(FNB_S32(a))
#define fnb_low_to_doubles(a) vcvtq_f64_s64(vmovl_s32(vget_low_s32(FNB_S32(a))))
#define fnb_high_to_doubles(a) vcvtq_f64_s64(vmovl_high_s32(FNB_S32(a)))
#define fnb_narrow32(a, b) vreinterpretq_u8_s16(vqmovn_high_s32(vqmovn_s32(FNB_S32(a)), FNB_S32(b)))
#define fnb_has_top_bit8(a) (vmaxvq_u8(a) > 127)
#define fnb_load_low64(address) vcombine_u8(vld1_u8((const uint8_t *)(address)), vdup_n_u8(0))
#define fnb_within8(a, first, count) vcltq_u8(vsubq_u8(a, fnb_repeat8(first)), fnb_repeat8(count))
#define fnb_narrow16(a, b) vqmovn_high_u16(vqmovn_u16(FNB_U16(a)), FNB_U16(b))

/* Each byte keeps the bit of its place among eight, and three rounds of pairwise sums bring those together. */
FNB_INLINED uint64_t fnb_top_bits8(const fnb_ints *four) {
    const uint8x16_t places = vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201ULL));
#define FNB_BITS(i) vandq_u8(vcltzq_s8(vreinterpretq_s8_u8(four[i])), places)
    const uint8x16_t nibbles = vpaddq_u8(vpaddq_u8(FNB_BITS(0), FNB_BITS(1)), vpaddq_u8(FNB_BITS(2), FNB_BITS(3)));
#undef FNB_BITS
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(nibbles, nibbles)), 0);
}

FNB_INLINED void fnb_add_products16(fnb_ints a, fnb_ints b, fnb_ints factors, fnb_ints *sums) {
    const int16x8_t left = FNB_S16(a), right = FNB_S16(b), both = FNB_S16(factors);
    const int32x4_t low = vmlal_laneq_s16(FNB_S32(sums[0]), vget_low_s16(left), both, 0);
    const int32x4_t high = vmlal_high_laneq_s16(FNB_S32(sums[1]), left, both, 0);
    sums[0] = vreinterpretq_u8_s32(vmlal_laneq_s16(low, vget_low_s16(right), both, 1));
    sums[1] = vreinterpretq_u8_s32(vmlal_high_laneq_s16(high, right, both, 1));
}

#else

#define FNB_HAS_VECTORS 0

typedef union {
    uint8_t u8[16];
    uint16_t u16[8];
    int16_t s16[8];
    uint32_t u32[4];
    int32_t s32[4];
    uint64_t u64[2];
} fnb_ints;
typedef struct { float lanes[4]; } fnb_floats;
typedef struct { double lanes[2]; } fnb_doubles;

/* The body of a function that returns a `type`, in which `field[i]` is `value`. */
#define FNB_EACH_LANE(type, field, value) \
    { \
        type result; \
        for (int i = 0; i < (int)(16 / sizeof *result.field); i++) result.field[i] = value; \
        return result; \
    }
#define FNB_LANEWISE(name, type, field, operator) \
    FNB_INLINED type name(type a, type b) FNB_EACH_LANE(type, field, a.field[i] operator b.field[i])

FNB_INLINED fnb_ints fnb_repeat8(int value) FNB_EACH_LANE(fnb_ints, u8, (uint8_t)value)
FNB_INLINED fnb_ints fnb_repeat32(int64_t value) FNB_EACH_LANE(fnb_ints, u32, (uint32_t)value)
FNB_INLINED fnb_floats fnb_repeat_float(float value) FNB_EACH_LANE(fnb_floats, lanes, value)
FNB_INLINED fnb_doubles fnb_repeat_double(double value) FNB_EACH_LANE(fnb_doubles, lanes, value)
FNB_LANEWISE(fnb_or, fnb_ints, u64, |)
FNB_LANEWISE(fnb_and, fnb_ints, u64, &)
FNB_LANEWISE(fnb_add32, fnb_ints, u32, +)
FNB_LANEWISE(fnb_add_floats, fnb_floats, lanes, +)
FNB_LANEWISE(fnb_multiply_floats, fnb_floats, lanes, *)
FNB_LANEWISE(fnb_add_doubles, fnb_doubles, lanes, +)
FNB_LANEWISE(fnb_subtract_doubles, fnb_doubles, lanes, -)
FNB_LANEWISE(fnb_multiply_doubles, fnb_doubles, lanes, *)
FNB_INLINED fnb_ints fnb_equal8(fnb_ints a, fnb_ints b) FNB_EACH_LANE(fnb_ints, u8, a.u8[i] == b.u8[i] ? 255 : 0)
FNB_INLINED fnb_ints fnb_widen_low16(fnb_ints a) FNB_EACH_LANE(fnb_ints, u32, a.u16[i])
FNB_INLINED fnb_ints fnb_widen_high16(fnb_ints a) FNB_EACH_LANE(fnb_ints, u32, a.u16[4 + i])
FNB_INLINED fnb_floats fnb_to_floats(fnb_ints a) FNB_EACH_LANE(fnb_floats, lanes, (float)a.s32[i])
FNB_INLINED fnb_doubles fnb_low_to_doubles(fnb_ints a) FNB_EACH_LANE(fnb_doubles, lanes, a.s32[i])
FNB_INLINED fnb_doubles fnb_high_to_doubles(fnb_ints a) FNB_EACH_LANE(fnb_doubles, lanes, a.s32[2 + i])
FNB_INLINED fnb_ints fnb_load_low64(const void *address) FNB_EACH_LANE(fnb_ints, u64, i ? 0 : fnb_load64(address))
FNB_INLINED int fnb_has_top_bit8(fnb_ints a) { return ((a.u64[0] | a.u64[1]) & 0x8080808080808080ULL) != 0; }

/* Sets each byte to all ones if it is one of the `count` values from `first` on, and otherwise to 0. */
FNB_INLINED fnb_ints fnb_within8(fnb_ints a, int first, int count)
    FNB_EACH_LANE(fnb_ints, u8, (uint8_t)(a.u8[i] - first) < count ? 255 : 0)

FNB_INLINED int32_t fnb_clamp(int32_t value, int32_t least, int32_t most) {
    return value < least ? least : value > most ? most : value;
}

/* These return the lanes of `a` and then of `b` at half their width, saturated: with sign, and without. */
FNB_INLINED fnb_ints fnb_narrow32(fnb_ints a, fnb_ints b)
    FNB_EACH_LANE(fnb_ints, s16, (int16_t)fnb_clamp(i < 4 ? a.s32[i] : b.s32[i - 4], INT16_MIN, INT16_MAX))
FNB_INLINED fnb_ints fnb_narrow16(fnb_ints a, fnb_ints b)
    FNB_EACH_LANE(fnb_ints, u8, (uint8_t)fnb_clamp(i < 8 ? a.u16[i] : b.u16[i - 8], 0, 255))

/* Returns the top bits of the 64 bytes of four vectors. The product moves eight of them to its top byte. */
FNB_INLINED uint64_t fnb_top_bits8(const fnb_ints *four) {
    uint64_t bits = 0;
    for (int i = 0; i < 8; i++)
        bits |= (four[i / 2].u64[i % 2] & 0x8080808080808080ULL) * 0x0002040810204081ULL >> 56 << 8 * i;
    return bits;
}

/* Adds a * x + b * y to the eight 32-bit lanes of two vectors. `factors` repeats the pair x, y. */
FNB_INLINED void fnb_add_products16(fnb_ints a, fnb_ints b, fnb_ints factors, fnb_ints *sums) {
    for (int i = 0; i < 8; i++) sums[i / 4].s32[i % 4] += a.s16[i] * factors.s16[0] + b.s16[i] * factors.s16[1];
}

#endif

/* Defines fnb_load_ints(address), fnb_store_ints(address, vector), and the same for floats and doubles. */
#define FNB_LOAD_AND_STORE(kind) \
    FNB_INLINED fnb_##kind fnb_load_##kind(const void *address) { \
        fnb_##kind vector; \
        memcpy(&vector, address, sizeof vector); \
        return vector; \
    } \
    FNB_INLINED void fnb_store_##kind(void *address, fnb_##kind vector) { memcpy(address, &vector, sizeof vector); }
FNB_LOAD_AND_STORE(ints)
FNB_LOAD_AND_STORE(floats)
FNB_LOAD_AND_STORE(doubles)
#undef FNB_LOAD_AND_STORE

/* Whether to sum rows of a table in registers, a strip of columns at a time. Wider rows are read sooner from end
 * to end, in a plain loop that the compiler vectorises. */
#define fnb_suits_registers(columns) (FNB_HAS_VECTORS && (columns) <= 48)

/* Stands before a loop over vectors that must stay in registers. Below -O3, GCC would not unroll it. */
#if defined(__GNUC__) && !defined(__clang__)
#define FNB_UNROLL _Pragma("GCC unroll 16")
#else
#define FNB_UNROLL
#endif

#endif
