"""Unsupervised Hebbian learning, as a scikit-learn transformer."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ...kernels import hebbian as rules
from ...kernels.learning.arrays import Reals
from .. import checks, memory
from ..blas import one_blas_thread
from ..driver import Driver
from ..estimator import Estimator
from ..learning.group import IN_ORDER
from ..learning.layers import Weights, scores_of
from ..learning.moments import Moments, moments_of
from ..learning.samples import Samples
from ..learning.tables import as_table
from .cells import Wiring, checked_lateral
from .course import Course, Inputs, Learnt

RULES = {
    "hebb": rules.HEBB,
    "covariance": rules.COVARIANCE,
    "oja": rules.OJA,
    "sanger": rules.SANGER,
    "bcm": rules.BCM,
    "subtractive": rules.SUBTRACTIVE,
}


@dataclass(repr=False, eq=False)
class HebbianNetwork(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Linear outputs `v = lateral @ components_ @ u`, whose weights learn from one u after another.

    | rule        | change in an output's weights w, times the rate                 |
    | hebb        | v u                                                             |
    | covariance  | v (u - <u>)                                                     |
    | oja         | v u - v^2 w                                                     |
    | sanger      | Oja's, with the earlier outputs' share taken out of u           |
    | bcm         | v u (v - theta), where theta follows v^2 over `window` samples  |
    | subtractive | v (u - mean(u)), which keeps the sum of w, also at the `bounds` |

    Oja's and Sanger's rules see u less its mean, unless `center` is off.
    """

    __module__ = "glauber"

    n_components: int = 1
    rule: str = "oja"
    _: KW_ONLY
    learning_rate: float | str = "auto"
    epochs: int | str = "auto"
    bounds: tuple[float, float] | None = None
    lateral: Any = None
    center: bool = True
    window: float = 100
    shuffle: bool = True
    random_state: Any = None
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: object = None, components_init: ArrayLike | None = None) -> Self:
        """Learn afresh, from random weights or from `components_init`."""
        with self._all_or_nothing(), self._driver() as driver, one_blas_thread():
            epochs = checks.unless_auto(checks.integer, "epochs", self.epochs, 0, 2**31)
            seed = self._own_seed()
            samples = self._samples(X, reset=True)
            course = self._course(samples, driver, seed, components_init)
            order = seed if checks.flag("shuffle", self.shuffle) else IN_ORDER
            driver.begin("learning", None if epochs is None else epochs * samples.count, "samples")
            if epochs is None:
                epochs = course.settle(order)
            else:
                course.run((0, epochs), order, ending=True)
            self._keep(course.learnt)
            self.n_iter_ = epochs
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """One more pass, from the present weights."""
        with self._all_or_nothing(), self._driver() as driver, one_blas_thread():
            is_new = not self.__sklearn_is_fitted__()
            samples = self._samples(X, reset=is_new)
            course = self._course(samples, driver, self._own_seed() if is_new else None)
            done = 0 if is_new else self.n_iter_
            order = self._seed if checks.flag("shuffle", self.shuffle) else IN_ORDER
            driver.begin("learning", samples.count, "samples")
            course.run((done, done + 1), order, ending=False)
            self._keep(course.learnt)
            self.n_iter_ = done + 1
        return self

    def transform(self, X: ArrayLike) -> Reals:
        """The outputs for each sample less `mean_`: (samples, n_components), in float64."""
        weights = self._effective_weights()
        offsets = -(weights * self.mean_).sum(axis=1)
        with self._driver() as driver:
            return scores_of(self._samples(X, reset=False), Weights(weights, offsets), driver)

    def inverse_transform(self, X: ArrayLike) -> Reals:
        """The samples nearest to `mean_` that give these outputs, or come closest to them."""
        weights = self._effective_weights()
        outputs = checks.shaped("X", X, (*np.shape(X)[:1], len(weights)))
        return np.asarray(self.mean_ + outputs @ np.linalg.pinv(weights).T)

    def _effective_weights(self) -> Reals:
        check_is_fitted(self)
        weights = self._components(len(self.components_))
        lateral = checked_lateral(self.lateral, len(weights))
        return weights if lateral is None else np.asarray(lateral @ weights)

    def _samples(self, X: Any, reset: bool) -> Samples:
        return Samples(as_table(self._validated_dense(X, reset)))

    def _components(self, count: int) -> Reals:
        """Those in the attribute, which a user may have set."""
        return checks.shaped("components_", self.components_, (count, self.n_features_in_))

    def _course(
        self, samples: Samples, driver: Driver, seed: int | None, given: ArrayLike | None = None
    ) -> Course:
        """With a seed it starts afresh."""
        count, width = checks.integer("n_components", self.n_components, 1), samples.width
        memory.require(64 * count * (width + 16), f"{count:,} x {width:,} weights", "use fewer")
        rate = checks.unless_auto(checks.positive, "learning_rate", self.learning_rate)
        wiring = self._wiring(count, width, automatic=rate is None)
        if seed is None:
            moments = Moments(*self._moments).plus(samples, driver)
        else:
            moments, self._seed = moments_of(samples, driver, fenced=False), seed
        centres = self.rule in ("oja", "sanger") and checks.flag("center", self.center)
        inputs = Inputs.of(moments, centres or self.rule == "covariance", samples)
        self._moments: Any = tuple(moments)
        self.mean_ = inputs.mean
        if seed is None:
            learnt = Learnt(self._components(count), *self._state)
        else:
            weights = _random_weights(wiring, inputs, count, np.random.default_rng(seed))
            if given is not None:
                # Weights at right angles to all samples would never leave there.
                nudge = 1e-6 * weights * (rate is None and wiring.finds_axes)
                weights = checks.shaped("components_init", given, (count, width)) + nudge
                if wiring.lateral is None and not weights.any(axis=1).all():
                    raise ValueError("components_init has a row of zeros, which would never learn")
            powers = np.full(count, inputs.energy)
            learnt = Learnt(weights, np.zeros(count), powers, 0, np.abs(weights).max())
        if not wiring.low <= learnt.weights.min() <= learnt.weights.max() <= wiring.high:
            raise ValueError(f"the weights must start from {wiring.low:g} to {wiring.high:g}")
        return Course(samples, inputs, wiring, rate, learnt, driver)

    def _wiring(self, count: int, width: int, automatic: bool) -> Wiring:
        kind = RULES[checks.choice("rule", self.rule, RULES)]
        if kind == rules.SANGER and self.lateral is not None:
            raise ValueError("Sanger's rule has interactions of its own, so lateral must be None")
        if kind == rules.SANGER and count > width:
            raise ValueError(f"n_features={width} has no {count} principal components")
        if (window := checks.real("window", self.window)) < 1:
            raise ValueError(f"window must be at least 1 sample, not {window}")
        default = (0, 1) if kind == rules.SUBTRACTIVE else (-math.inf, math.inf)
        bounds = np.asarray(default if self.bounds is None else self.bounds)
        if bounds.shape != (2,) or bounds.dtype.kind not in "iuf" or not bounds[0] < bounds[1]:
            raise ValueError(
                f"bounds must be two numbers with low < high, and inf for none, not {self.bounds!r}"
            )
        if automatic and kind in (rules.HEBB, rules.COVARIANCE) and np.isinf(bounds).any():
            kind = rules.OJA  # only the direction means anything, and Oja's term leaves that alone
        rule = rules.Rule(kind, bool(np.isfinite(bounds).any()), automatic, 1 / window)
        return Wiring(
            rule, float(bounds[0]), float(bounds[1]), checked_lateral(self.lateral, count)
        )

    def _keep(self, learnt: Learnt) -> None:
        self.components_ = learnt.weights
        self._state: Any = learnt[1:]  # a plain tuple, so that a pickle names no private class

    @property
    def thresholds_(self) -> Reals:
        """BCM's theta for each output."""
        return np.asarray(self._state[0])

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)


def _random_weights(
    wiring: Wiring, inputs: Inputs, count: int, random: np.random.Generator
) -> Reals:
    kind, shape = wiring.rule.kind, (count, len(inputs.mean))
    if kind == rules.BCM:  # an output that starts negative would only fade
        weights = random.uniform(0.5, 1.5, shape) / math.sqrt(shape[1] * inputs.energy or 1)
    elif kind in (rules.OJA, rules.SANGER) or not math.isfinite(wiring.high - wiring.low):
        weights = random.standard_normal(shape)
        weights /= np.linalg.norm(weights, axis=1, keepdims=True)
        if not wiring.low < 0 < wiring.high:  # or clipping might leave only zeros
            weights = np.copysign(weights, wiring.low + wiring.high)
    else:  # all with one sum, near the middle of the bounds
        noise = random.uniform(-0.2, 0.2, shape)
        noise -= noise.mean(axis=1, keepdims=True) * (shape[1] > 1)
        weights = wiring.low + (wiring.high - wiring.low) * (0.5 + noise)
    return np.asarray(weights.clip(wiring.low, wiring.high))
