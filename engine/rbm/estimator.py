"""The restricted Boltzmann machine, as a scikit-learn transformer."""

import operator
import time
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from ...kernels.rbm.inference import Doubles
from ...kernels.rbm.training import Rule
from .. import checks
from ..driver import Driver
from ..errors import ConvergenceError
from ..estimator import Estimator
from ..learning.tables import Table, as_table
from ..models.machine import BoltzmannMachine, with_hidden_labels
from ..partition.log_partition import log_partition
from . import inference
from .arrays import Parameters, check_range, rows_of
from .trainer import Trainer

_ATTRIBUTES = "components_", "intercept_visible_", "intercept_hidden_"
_BOLD_RATE = 0.5  # above it, a fit is checked for having lost its way
_LOST = -1.0  # pseudo-likelihood for each unit. A coin has -0.69.


@dataclass(repr=False, eq=False)
class BernoulliRBM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """A layer of 0/1 hidden units over 0/1 visible ones, learnt by contrastive divergence.

    Each batch adds `learning_rate` times the mean of `P(hidden | v) v'` over its samples, less that
    mean over `batch_size` Gibbs chains, which first take `gibbs_steps` steps. `persistent` chains
    go on from the last batch, and others start at the samples. Values between 0 and 1 are
    probabilities. The weights are float32.
    """

    __module__ = "glauber"

    n_components: int = 256
    _: KW_ONLY
    learning_rate: float = 0.1
    batch_size: int = 10
    n_iter: int = 10
    verbose: int = 0
    random_state: Any = None
    persistent: bool = True
    gibbs_steps: int = 1
    shuffle: bool = True
    n_jobs: int | None = None
    progress: bool | None = None

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn afresh, in `n_iter` passes over the samples."""
        with self._all_or_nothing(), self._driver() as driver:
            epochs = checks.integer("n_iter", self.n_iter, 0)
            X = self._table(X, reset=True)
            self._learn(self._start(), X, epochs, driver, bool(self.verbose))
            bold = self.learning_rate > _BOLD_RATE
            lost = bold and _glance(self._kept, X, 32, driver.threads) < _LOST * X.shape[1]
        if lost:
            warnings.warn(
                "the machine predicts its own samples worse than a coin would: learning_rate="
                f"{self.learning_rate:g} is too high for them",
                ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """One more pass, which is one update if there are at most `batch_size` samples."""
        with self._all_or_nothing(), self._driver() as driver:
            if self.__sklearn_is_fitted__():
                parameters, X = Parameters.copied(*self._parameters()[:3]), self._table(X)
            else:
                X, parameters = self._table(X, reset=True), self._start()
            if parameters.hidden.size != self.n_components:
                raise ValueError(
                    f"n_components is now {self.n_components}, but the machine has "
                    f"{parameters.hidden.size}: call fit to start afresh"
                )
            self._learn(parameters, X, 1, driver, False)
        return self

    def transform(self, X: ArrayLike) -> NDArray[Any]:
        """P(hidden unit is on | sample): float32 for float32 samples, and otherwise float64."""
        with self._driver() as driver:
            return inference.activations(self._parameters(), self._table(X), driver)

    def gibbs(self, v: ArrayLike) -> NDArray[np.bool_]:
        """Draw the hidden units given `v`, and then the visible ones. Each call draws anew."""
        if np.ndim(v) == 1:
            return np.asarray(self.gibbs(np.reshape(v, (1, -1)))[0])
        parameters = self._parameters()
        # The result has no column names, and may be the next call's `v`.
        nameless = type(v) is np.ndarray and v.shape[1:] == (self.n_features_in_,) and v.size > 0
        X = self._table(v, trusted=nameless)
        with self._driver() as driver:
            return inference.gibbs_step(parameters, X, self._next_random(), driver)

    def score_samples(self, X: ArrayLike) -> Doubles:
        """Each sample's pseudo-likelihood: the sum of log P(unit | the other visible units)."""
        with self._driver() as driver:
            return inference.pseudo_likelihoods(self._parameters(), self._table(X), driver)

    def log_likelihood(self, X: ArrayLike) -> Doubles:
        """Each sample's log-probability. All share the error of `log_partition(model_)`."""
        with self._driver() as driver:
            weights = inference.log_weights(self._parameters(), self._table(X), driver)
        seed = self._seed if "_seed" in vars(self) else self._own_seed()
        log_z = log_partition(
            self.model_, seed=seed, threads=driver.threads, progress=self.progress
        )
        return weights - log_z.value

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean log-likelihood."""
        return float(self.log_likelihood(X).mean())

    @property
    def model_(self) -> BoltzmannMachine:
        """The machine as it is now, with the visible units first."""
        components, visible, hidden, _ = self._parameters()
        weights = scipy.sparse.csr_array(components.astype(np.float64))
        couplings = scipy.sparse.block_array([[None, weights.T], [weights, None]], format="csr")
        labels = with_hidden_labels(getattr(self, "feature_names_in_", None), len(hidden))
        return BoltzmannMachine(couplings, np.concatenate([visible, hidden]), labels=labels)

    def _table(self, X: Any, reset: bool = False, trusted: bool = False) -> Table:
        X = as_table(X if trusted else self._validated(X, reset))
        check_range(X)
        return X

    def _start(self) -> Parameters:
        hidden = checks.integer("n_components", self.n_components, 1)
        parameters = Parameters.zeros(hidden, self.n_features_in_)
        self.__dict__.pop("_seed", None)
        self.__dict__.pop("h_samples_", None)
        noise = self._next_random().standard_normal((self.n_features_in_, hidden), np.float32)
        np.multiply(noise, 0.01, out=parameters.components.T)
        return parameters

    def _next_random(self) -> np.random.Generator:
        """A new generator for each call that draws, so that a pickle needs only two numbers."""
        if "_seed" not in vars(self):
            self._seed, self._calls = self._own_seed(), 0
        self._calls += 1
        return np.random.Generator(np.random.SFC64([self._seed, self._calls]))

    def _learn(
        self, parameters: Parameters, X: Table, epochs: int, driver: Driver, verbose: bool
    ) -> None:
        rate = checks.positive("learning_rate", self.learning_rate)
        size = checks.integer("batch_size", self.batch_size, 1)
        steps = checks.integer("gibbs_steps", self.gibbs_steps, 1, 10**9)
        persistent = checks.flag("persistent", self.persistent)
        count, rows, random = X.shape[0], rows_of(X), self._next_random()
        shuffle = checks.flag("shuffle", self.shuffle) and count > size
        rule = Rule(rate / min(size, count), min(size, count), steps + (not persistent), persistent)
        states = np.atleast_2d(getattr(self, "h_samples_", 0))
        trainer = Trainer(parameters, states, size, rule, random, driver)

        driver.begin("learning", epochs * count, "samples")
        for epoch in range(epochs):
            began = time.monotonic()
            trainer.epoch(rows, random.permutation(count) if shuffle else np.arange(count))
            if verbose:
                seconds, score = (
                    time.monotonic() - began,
                    _glance(parameters, X, 256, driver.threads),
                )
                print(f"epoch {epoch + 1}: pseudo-likelihood {score:.2f}, {seconds:.2f} s")
        if not parameters.are_finite():
            raise ConvergenceError(
                f"the weights overflowed at a learning rate of {rate:.3g}, and were left as they "
                "were. Rates from 0.001 to 0.1 suit most data"
            )
        self._keep(parameters)
        self.h_samples_ = trainer.chains.copy()

    def _keep(self, parameters: Parameters) -> None:
        self.components_, self.intercept_visible_, self.intercept_hidden_, _ = parameters
        self._kept = parameters

    def _parameters(self) -> Parameters:
        """Those in the attributes, which a user may have set, even without a fit."""
        check_is_fitted(self)
        given = [getattr(self, name) for name in _ATTRIBUTES]
        if "_kept" in vars(self) and all(map(operator.is_, given, self._kept)):
            return self._kept
        parameters = Parameters.copied(*given)
        features = self.__dict__.setdefault("n_features_in_", parameters.visible.size)
        if parameters.visible.size != features or not parameters.are_finite():
            raise ValueError(f"the weights must be finite, and for {features} features")
        return parameters

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return "components_" in vars(self)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in super().__getstate__().items() if key != "_kept"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if self.__sklearn_is_fitted__():
            self._keep(Parameters.copied(*(state[name] for name in _ATTRIBUTES)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _glance(parameters: Parameters, X: Table, count: int, threads: int) -> float:
    """The mean pseudo-likelihood of about so many samples, evenly spaced."""
    with Driver(threads) as driver:
        some = as_table(X[:: max(1, X.shape[0] // count)])
        return float(inference.pseudo_likelihoods(parameters, some, driver).mean())
