/* Single instructions and allocator hints that C spells differently on each platform. */
#ifndef FASTNB_PLATFORM_H
#define FASTNB_PLATFORM_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fastnb needs a little-endian machine"
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define fnb_prefetch(address) ((void)(address))
#define fnb_prefetch_once fnb_prefetch
#define fnb_swap_bytes _byteswap_uint64
static inline int fnb_lowest_bit(uint64_t bits) {
    unsigned long index;
    _BitScanForward64(&index, bits);
    return (int)index;
}
static inline uint64_t fnb_fold_product(uint64_t a, uint64_t b) { return (a * b) ^ __umulh(a, b); }
#else
#define fnb_prefetch __builtin_prefetch
/* For input that is read once, and should not push tables out of the cache. On Intel's Xeons the
 * non-temporal hint makes scoring a quarter slower, so they get an ordinary one. */
#ifdef __x86_64__
#define fnb_prefetch_once(address) \
    (__builtin_cpu_is("intel") ? __builtin_prefetch(address, 0, 2) : __builtin_prefetch(address, 0, 0))
#else
#define fnb_prefetch_once(address) __builtin_prefetch(address, 0, 0)
#endif
#define fnb_swap_bytes __builtin_bswap64
#define fnb_lowest_bit __builtin_ctzll
static inline uint64_t fnb_fold_product(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
#endif

static inline uint64_t fnb_load64(const void *address) {
    uint64_t value;
    memcpy(&value, address, sizeof value);
    return value;
}

#ifdef __linux__
#include <sys/mman.h>
#endif

/* Memory for a table that is read at random. Huge pages spare it page faults and TLB misses. */
static inline void *fnb_allocate_table(size_t size) {
#ifdef MADV_HUGEPAGE
    const size_t huge_page = (size_t)2 << 20;
    if (size >= huge_page) {
        void *memory;
        if (posix_memalign(&memory, huge_page, size) != 0) return NULL;
        madvise(memory, size, MADV_HUGEPAGE);
        return memory;
    }
#endif
    return malloc(size);
}

#endif
