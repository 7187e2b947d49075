/* Adds the rows of a table of weights that a row of a CSR matrix names, reading the caller's arrays in place.
 *
 * The table is read at random, so the time goes in waiting for it. The loops prefetch the table's rows for the
 * entries that follow, and do so across the ends of the matrix's rows, which a loop over a copied row cannot.
 * Those in floats are written once, in csr_scores_loops.h, and compiled for 128-bit vectors and for AVX2. */
#ifndef FASTNB_CSR_SCORES_H
#define FASTNB_CSR_SCORES_H

#include <math.h>

#include "matrix/csr_arrays.h"
#include "vector128.h"

#define FNB_CSR_COLUMNS 32 /* the most whose sums stay in registers */

/* out[:width] = sum of value * table[id, :width] over the entries from `start` to `stop`, with the bits that
 * fnb_add_rows gives. `width` is a multiple of 4. Returns 0 unless every index is in range and every value is
 * finite and positive. Unless `places` is NULL, a feature's row of the table is places[id]. */
#define fnb_add_csr_weights(avx2, ...) FNB_CHOOSE(avx2, fnb_add_csr_weights, __VA_ARGS__)

/* Does the same for one row of valid ids and any values, for a table that has `places`. */
#define fnb_add_shared_rows(avx2, ...) FNB_CHOOSE(avx2, fnb_add_shared_rows, __VA_ARGS__)

/* Adds the same sum over a 16-bit table, made in float32, to out[:width]. `width` is a multiple of 8. Rows are
 * `stride` apart, which is 32 if they are wider than 16, and 16 bytes after the table must be readable. Returns the
 * sum of the values, which is not finite if one of them is not, or NaN if an index is out of range or a value is
 * negative. */
#define fnb_add_csr_levels(avx2, ...) FNB_CHOOSE(avx2, fnb_add_csr_levels, __VA_ARGS__)

/* Does the same in integers, two entries to an instruction, for a `width` that is a multiple of 4. Returns the
 * sum of the values, or -1 with `out` unchanged unless every index is in range, and the values are of an integer
 * type, not negative, and sum to less than 2^15. There are at most 2^16 entries. */
#define fnb_add_whole_csr_levels(avx2, ...) FNB_CHOOSE(avx2, fnb_add_whole_csr_levels, __VA_ARGS__)

#if defined(__GNUC__) && FNB_HAS_VECTORS

/* How many entries ahead the input and the two kinds of table are prefetched. */
#define FNB_INPUT_AHEAD 512
#define FNB_WEIGHTS_AHEAD 24
#define FNB_LEVELS_AHEAD 96

#define FNB_PREFETCH_LEVELS(entry) \
    fnb_prefetch((const void *)((uintptr_t)table + fnb_id_at(id_size, csr.ids, (entry) + ahead) * 2 * stride))
#define FNB_WIDTH_CASES \
    FNB_CASE(4); FNB_CASE(8); FNB_CASE(12); FNB_CASE(16); FNB_CASE(20); FNB_CASE(24); FNB_CASE(28); FNB_CASE(32);
#define FNB_STRIDE(width, stride) ((width) > 16 ? 32 : (stride)) /* a constant spares a multiplication */

#include "scoring/csr_whole_levels.h"

#define FNB_NAME(name) name##_portable
#define FNB_TARGET
#define FNB_BYTES 16
#define FNB_WIDEN(levels) (ints) fnb_widen_low16(fnb_load_low64(levels))
#include "scoring/csr_scores_loops.h"

#ifdef FNB_AVX2
#define FNB_NAME(name) name##_avx2
#define FNB_TARGET FNB_AVX2
#define FNB_BYTES 32
#define FNB_WIDEN(levels) (ints) _mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)(levels)))
#include "scoring/csr_scores_loops.h"
#endif

#else /* Without vector types, every row takes the checked path. */
#undef FNB_CSR_COLUMNS
#define FNB_CSR_COLUMNS 1
#define fnb_add_csr_weights_portable(...) 0
#define fnb_add_shared_rows_portable(...) ((void)0)
#define fnb_add_csr_levels_portable(...) NAN
#define fnb_add_whole_csr_levels_portable(...) (-1)
#define fnb_add_csr_weights_avx2 fnb_add_csr_weights_portable
#define fnb_add_shared_rows_avx2 fnb_add_shared_rows_portable
#define fnb_add_csr_levels_avx2 fnb_add_csr_levels_portable
#define fnb_add_whole_csr_levels_avx2 fnb_add_whole_csr_levels_portable
#endif

#endif
