"""Each contender runs in a process of its own."""

import multiprocessing

from threadpoolctl import threadpool_info


def process_for(contender, monkeypatch):
    if contender == "AVX2":
        monkeypatch.setenv("NUMBA_CPU_NAME", "haswell")
        monkeypatch.setenv("NUMBA_CPU_FEATURES", "+avx2,+fma,+bmi,+bmi2,+popcnt")
    return multiprocessing.get_context("spawn").Pool(1)


def blas_kernels():
    return sorted({library.get("architecture") for library in threadpool_info()} - {None})
