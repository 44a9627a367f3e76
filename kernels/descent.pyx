# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""A descent that looks only where something has changed."""

from libc.stdint cimport int8_t, uint8_t, uint32_t, uint64_t


def descend(
    const uint64_t[::1] starts,
    const uint32_t[::1] columns,
    const double[::1] weights,
    const double[::1] biases,
    int8_t off_value,
    double rounding,
    int8_t[::1] state,
    uint32_t[::1] stack,
    uint8_t[::1] is_stacked,
):
    """Flip units until no flip gains more than `rounding`. The last two arrays are scratch."""
    cdef size_t unit, k, height = state.shape[0]
    cdef double total
    with nogil:
        for unit in range(height):
            stack[unit], is_stacked[unit] = unit, 1
        while height:
            height -= 1
            unit = stack[height]
            is_stacked[unit] = 0
            total = biases[unit]
            for k in range(starts[unit], starts[unit + 1]):
                total += weights[k] * state[columns[k]]
            if (-total if state[unit] == 1 else total) > rounding:
                state[unit] = 1 + off_value - state[unit]
                for k in range(starts[unit], starts[unit + 1]):
                    if not is_stacked[columns[k]]:
                        stack[height], is_stacked[columns[k]] = columns[k], 1
                        height += 1
