"""Splits the chance of an upset between tosses and sparks; see `glauber.kernels.gibbs.upsets`."""

import math

import numpy as np
from scipy.special import expit, gammaln, xlogy

from ...kernels.gibbs.upsets import CHAINS, MOST_TOSSES, STOCK, Chances

_SPARKS_A_TOSS = 4  # which take the same time
_TOSSES = np.arange(1, MOST_TOSSES + 1)


def upset_chances(logit: float, most_neighbours: int) -> Chances:
    """`logit` is what one coupling adds to a unit's."""
    sizes = (most_neighbours + 1) // 2
    inputs = np.array([[2, 4, 6], [1, 3, 5]])[:, :sizes, None]  # by the degree's parity, and size
    chances = np.minimum(expit(-logit * inputs), np.nextafter(0.5, 0))
    digits = np.floor(np.ldexp(chances, _TOSSES))
    tossed = np.ldexp(digits, -_TOSSES)
    sparks = -CHAINS * np.log1p((tossed - chances) / (1 - tossed))  # an update, by the tosses
    costs = _SPARKS_A_TOSS * _TOSSES + sparks[most_neighbours % 2].sum(axis=0)
    tosses = int(_TOSSES[costs.argmin()])
    changes = np.diff(digits[..., :tosses] % 2, append=0) != 0

    means = STOCK * sparks[..., [tosses - 1]]
    counts = np.arange(1, 1 + 2 ** math.ceil(math.log2(means.max() + 10 * means.max() ** 0.5 + 30)))
    masses = np.exp(xlogy(counts, means) - means - gammaln(counts + 1))
    tails = np.minimum(masses[..., ::-1].cumsum(axis=2)[..., ::-1], np.nextafter(1, 0))
    return Chances(
        tosses,
        (changes @ (1 << np.arange(tosses))).astype(np.uint32),
        np.ascontiguousarray(np.ldexp(tails, 64), np.uint64),
    )
