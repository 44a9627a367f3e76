# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Union-find for the clusters of a Swendsen-Wang update, in all of a block's chains at once.

`parents` is (1 + units, chains). Node 0 is the field, and node a + 1 is unit a. No node's parent is
above it, so a cluster's root is its first node, and one pass upwards carries the roots' coins to all.
Each word has a bit for each chain.
"""

from libc.stdint cimport uint32_t

cdef uint32_t[32] BIT = [1 << k for k in range(32)]

# A power of two times de Bruijn's number has its own top five bits.
cdef uint32_t DE_BRUIJN = 0x077CB531
cdef uint32_t[32] PLACE = sorted(range(32), key=lambda k: (0x077CB531 << k) % 2**32)


def plant(uint32_t[:, ::1] parents, const uint32_t[::1] anchors, size_t first, size_t last):
    """Make each of some units a cluster of its own, or hang it from the field."""
    cdef size_t unit, chain, chains = parents.shape[1]
    cdef uint32_t anchor
    cdef uint32_t *row
    with nogil:
        for unit in range(first, last):
            row, anchor = &parents[unit + 1, 0], anchors[unit]
            for chain in range(chains):
                row[chain] = <uint32_t>(unit + 1) & -<uint32_t>(anchor & BIT[chain] == 0)


def join(
    uint32_t[:, ::1] parents,
    const uint32_t[::1] higher,
    const uint32_t[::1] lower,
    const uint32_t[::1] bonds,
    size_t first,
    size_t last,
):
    """Join the clusters at the ends of some edges, which come in the order of their higher unit."""
    cdef size_t k, chain, chains = parents.shape[1]
    cdef uint32_t node, bond, apart, lowest, mine, other, is_bound, is_alone
    cdef uint32_t *upper
    cdef uint32_t *under
    with nogil:
        for k in range(first, last):
            node, bond, apart = higher[k] + 1, bonds[k], 0
            upper, under = &parents[node, 0], &parents[lower[k] + 1, 0]
            # Most bonds reach a unit that is still alone. Masks keep this loop in vectors.
            for chain in range(chains):
                mine, other = upper[chain], under[chain]
                is_bound, is_alone = -<uint32_t>(bond & BIT[chain] != 0), -<uint32_t>(mine == node)
                upper[chain] = mine ^ (mine ^ other) & is_bound & is_alone
                apart |= BIT[chain] & ~(is_alone | -<uint32_t>(mine == other))
            apart &= bond
            while apart:
                lowest = apart & -apart
                chain = PLACE[<uint32_t>(lowest * DE_BRUIJN) >> 27]
                _unite(&parents[0, chain], chains, upper[chain], under[chain])
                # Later units will copy from this one, so keep it close to the root.
                upper[chain] = parents[upper[chain], chain]
                apart ^= lowest


cdef inline void _unite(uint32_t *parents, size_t stride, uint32_t a, uint32_t b) noexcept nogil:
    """Rem's algorithm: climb from the higher side, and hang each node passed from the other."""
    cdef uint32_t above_a = parents[a * stride], above_b = parents[b * stride]
    while above_a != above_b:
        if above_a < above_b:
            a, b, above_a, above_b = b, a, above_b, above_a
        parents[a * stride] = above_b
        a, above_a = above_a, parents[above_a * stride]


def flip(
    const uint32_t[:, ::1] parents,
    uint32_t[::1] coins,
    const uint32_t[::1] position_of,
    uint32_t[::1] words,
    size_t first,
    size_t last,
):
    """Flip some units as their roots' coins say. `coins` is by node, and the field's is zero."""
    cdef size_t unit, chain, chains = parents.shape[1]
    cdef uint32_t flipped
    with nogil:
        for unit in range(first, last):
            flipped = 0
            for chain in range(chains):
                flipped |= coins[parents[unit + 1, chain]] & BIT[chain]
            coins[unit + 1] = flipped
            words[position_of[unit]] ^= flipped
