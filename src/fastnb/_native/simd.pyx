"""Chooses the instruction set, once, from the CPU and FASTNB_SIMD."""

import os

_requested = os.environ.get("FASTNB_SIMD") or "auto"
if _requested not in ("auto", "portable", "avx2"):
    raise ValueError(f"FASTNB_SIMD must be auto, portable or avx2, not {_requested!r}.")
if _requested == "avx2" and not cpu_has_avx2():
    raise ValueError("FASTNB_SIMD is avx2, but this CPU or build has no AVX2.")

cdef bint _avx2 = _requested != "portable" and cpu_has_avx2()


cdef bint use_avx2() noexcept nogil:
    """Return whether the kernels should use their AVX2 versions."""
    return _avx2
