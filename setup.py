"""Builds the Cython modules. Everything else is declared in pyproject.toml."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# Fused multiply-add would round differently from one CPU to the next.
FLAGS = ["/O2", "/fp:precise"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]
CHECKED = os.environ.get("FASTNB_BOUNDS_CHECKS") == "1"
SANITIZERS = []
if os.environ.get("FASTNB_SANITIZE") == "1":
    SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    # Python's own flags make signed overflow wrap, which would hide it.
    FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv", "-fno-omit-frame-pointer"]
if sys.platform != "win32" and "FASTNB_OPTIMIZE" in os.environ:
    FLAGS.append(f"-O{os.environ['FASTNB_OPTIMIZE']}")  # a lower level compiles sooner

# Cython's own support code goes into this one module. A copy in each would double the build's time.
RUNTIME = "fastnb._native.runtime"
sources = {".".join(path.with_suffix("").parts[1:]): path.as_posix() for path in Path("src").rglob("*.pyx")}
sources[RUNTIME] = "src/fastnb/_native/runtime.c"  # generated, in the build folder

extensions = [
    Extension(
        name,
        [source],
        include_dirs=["src/fastnb/_native"],
        depends=[header.as_posix() for header in Path("src/fastnb/_native").rglob("*.h")],
        extra_compile_args=FLAGS,
        extra_link_args=SANITIZERS,
    )
    for name, source in sorted(sources.items())
]

setup(
    ext_modules=cythonize(
        extensions,
        include_path=["src"],
        build_dir="build/checked" if CHECKED else "build/cython",
        shared_utility_qualified_name=RUNTIME,
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
