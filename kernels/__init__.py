"""Compiled loops on plain arrays. They know nothing of models, files or threads.

The caller allocates. A call does bounded work, holds no GIL, and returns a scalar or nothing.
"""

if __name__ != "glauber.kernels":
    # A second copy of these modules would register its types with Numba twice.
    raise ImportError("import glauber.kernels, not the bare folder")
