"""Builds the Cython bridges. Each .pyx names its C files in a `# distutils: sources` line."""

from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

# -std=c11 turns fused multiply-add off, and -ffp-contract turns it back on. There is no -march:
# the kernels name their instruction sets in the source and one is picked at run time.
C_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno", "-fvisibility=hidden"]

bridges = Extension(
    "*",
    ["extvec/_native/*.pyx"],
    include_dirs=["csrc"],
    depends=sorted(str(header) for header in Path("csrc").rglob("*.h")),
    extra_compile_args=C_FLAGS,
    libraries=["m"],
)

setup(
    ext_modules=cythonize(
        [bridges],
        build_dir="build/cython",
        compiler_directives={"language_level": 3, "boundscheck": False, "wraparound": False},
    )
)
