"""Builds the Cython modules. Everything else is declared in pyproject.toml."""

from Cython.Build import cythonize
from setuptools import Extension, setup

# The limited API of Python 3.11 gives one wheel for every later version.
modules = [
    Extension(
        f"glauber.{name.replace('/', '.')}",
        [f"{name}.pyx"],
        include_dirs=["bindings"],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for name in ("bindings/capi", "kernels/clusters", "kernels/descent", "kernels/graph")
]

setup(
    ext_modules=cythonize(modules, build_dir="build"),
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
