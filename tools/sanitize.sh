#!/bin/sh
# Keeps a copy of the project that is compiled with bounds checks, ASan and UBSan. Needs Linux and gcc.
#   sanitize.sh COPY build          brings the copy up to date
#   sanitize.sh COPY run ARGS...    runs Python in it
set -eu
copy=$1 action=$2
shift 2

if [ "$action" = build ]; then
    mkdir -p "$copy"
    # Sources are replaced, so that none outlives its original. tar keeps their times for the compiler.
    find "$copy" -name '*.py' -delete
    tar -c --exclude='*.so' --exclude=__pycache__ \
        src tests tools benchmarks docs examples README.md LICENSE NOTICE pyproject.toml setup.py | tar -x -C "$copy"
    cd "$copy"
    FASTNB_BOUNDS_CHECKS=1 FASTNB_SANITIZE=1 exec "$PYTHON" setup.py --quiet build_ext --inplace
fi

cd "$copy"
# Python is not compiled with ASan, which must be loaded first. It needs libstdc++ for pyarrow's exceptions.
# It also crashes in crypt(), which the tests' FTP server calls, unless libcrypt is there from the start.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so) libcrypt.so.1"
# Python frees little at exit, and a refused allocation must become a MemoryError.
ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1:abort_on_error=1:${ASAN_OPTIONS:-}"
UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1
# The allocators of Python and Arrow would hide the ends of small objects.
PYTHONMALLOC=malloc ARROW_DEFAULT_MEMORY_POOL=system
PYTHONPATH=$PWD/src:$PWD
export LD_PRELOAD ASAN_OPTIONS UBSAN_OPTIONS PYTHONMALLOC ARROW_DEFAULT_MEMORY_POOL PYTHONPATH
exec "$PYTHON" "$@"
