# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Branchy scalar work on a graph in compressed rows: colouring it, and laying it out for a sweep."""

from libc.math cimport llrint
from libc.stdint cimport int16_t, int32_t, int64_t, uint32_t, uint64_t

ctypedef fused fixed_point:
    int16_t
    int32_t
    int64_t


def colour(
    const uint64_t[::1] starts,
    const uint32_t[::1] columns,
    uint32_t[::1] colours,
    uint32_t[::1] taken_by,
    size_t first,
    size_t last,
):
    """Give each unit from `first` to `last` the lowest colour that no earlier neighbour has.

    `taken_by` is scratch that starts as zeros, one longer than the largest degree.
    """
    cdef size_t unit, k
    cdef uint32_t lowest
    with nogil:
        for unit in range(first, last):
            for k in range(starts[unit], starts[unit + 1]):
                if columns[k] < unit:
                    taken_by[colours[columns[k]]] = unit + 1
            lowest = 0
            while taken_by[lowest] == unit + 1:
                lowest += 1
            colours[unit] = lowest


def pack_rows(
    const uint64_t[::1] starts,
    const uint32_t[::1] columns,
    const double[::1] weights,
    double scale,
    const uint32_t[::1] position_of,
    uint32_t interleave,
    const uint64_t[::1] packed_starts,
    uint32_t[::1] packed_columns,
    fixed_point[::1] packed_weights,
    size_t first,
    size_t last,
):
    """Copy the rows of units `first` to `last` to their positions, scaled and rounded.

    Each run of `interleave` positions shares an entry of `packed_starts`, and takes turns from there.
    """
    cdef size_t unit, k, to
    cdef uint32_t position
    with nogil:
        for unit in range(first, last):
            position = position_of[unit]
            to = packed_starts[position // interleave] + position % interleave
            for k in range(starts[unit], starts[unit + 1]):
                packed_columns[to] = position_of[columns[k]]
                packed_weights[to] = <fixed_point>llrint(weights[k] * scale)
                to += interleave
