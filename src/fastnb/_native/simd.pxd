from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t


cdef extern from "simd.h" nogil:
    void prefetch "fnb_prefetch"(const void* address)
    void prefetch_once "fnb_prefetch_once"(const void* address)
    uint64_t load64 "fnb_load64"(const void* address)
    uint64_t swap_bytes "fnb_swap_bytes"(uint64_t value)
    uint64_t fold_product "fnb_fold_product"(uint64_t a, uint64_t b)
    void* allocate_table "fnb_allocate_table"(size_t size)

    ctypedef struct Upcoming "fnb_upcoming":
        uintptr_t ids
        uintptr_t values
        int64_t id_size
        int64_t value_size

    void prefetch_upcoming "fnb_prefetch_upcoming"(Upcoming upcoming, int64_t entry)

    bint cpu_has_avx2 "fnb_cpu_has_avx2"()
    void add_rows "fnb_add_rows"(
        bint avx2, const double* table, int64_t width, const int32_t* ids, const double* values,
        int64_t count, double* out)
    void add_narrow_rows "fnb_add_narrow_rows"(
        bint avx2, const uint16_t* table, int64_t stride, int64_t width, const int32_t* ids,
        const float* values, int64_t count, Upcoming upcoming, float* out)


cdef extern from "scoring/whole_rows.h" nogil:
    int64_t add_whole_rows "fnb_add_whole_rows"(
        bint avx2, const uint16_t* table, int64_t stride, int64_t width, const int32_t* ids,
        const double* values, int64_t count, Upcoming upcoming, double* out)


cdef bint use_avx2() noexcept nogil
