"""Builds each edge/kernels/NAME.pyx, together with the C files in edge/kernels/NAME_c/."""

import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

KERNELS = Path("edge/kernels")
# No -march: each vector path names its own instructions and is chosen at run time.
# No contraction: every path must round a tolerance and a distance alike.
FLAGS = (
    ["/std:c11"]
    if sys.platform == "win32"
    else ["-O3", "-g0", "-fno-math-errno", "-fno-strict-aliasing", "-ffp-contract=off", "-fvisibility=hidden"]
)


def extension(source: Path) -> Extension:
    return Extension(
        f"edge.kernels.{source.stem}",
        [path.as_posix() for path in (source, *sorted(KERNELS.glob(f"{source.stem}_c/*.c")))],
        depends=[path.as_posix() for path in sorted(KERNELS.rglob("*.h"))],
        include_dirs=[KERNELS.as_posix()],
        extra_compile_args=FLAGS,
    )


setup(
    ext_modules=cythonize(
        [extension(source) for source in sorted(KERNELS.glob("*.pyx"))],
        build_dir="build/cython",
        language_level=3,
    )
)
