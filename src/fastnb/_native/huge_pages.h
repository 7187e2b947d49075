/* Huge pages spare a large table that is read at random most of its page faults and TLB misses. */
#ifndef FASTNB_HUGE_PAGES_H
#define FASTNB_HUGE_PAGES_H

#include <stddef.h>
#include <stdint.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

static inline void fnb_ask_for_huge_pages(void *memory, size_t size) {
#ifdef MADV_HUGEPAGE
    const uintptr_t before = (uintptr_t)memory % 4096;
    if (size >= (size_t)2 << 20) madvise((char *)memory - before, size + before, MADV_HUGEPAGE);
#endif
}

#endif
