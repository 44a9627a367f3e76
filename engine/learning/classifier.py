"""What the classifiers share: labels, class weights, and streams."""

from typing import Any, Self

import numpy as np
import scipy.special
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from ...kernels.learning.arrays import Reals, Targets
from .. import checks
from ..memory import frozen
from .layers import Weights
from .learner import Learner, sample_weights
from .plan import Past
from .samples import NO_VALUES, Samples


class Classifier(ClassifierMixin, Learner):
    """Two classes share one output, which is positive for the second. More have one each."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        scores = self._outputs(X)
        chosen = (
            (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
        )
        return np.asarray(self.classes_[chosen])

    def _outputs(self, X: ArrayLike) -> Reals:
        return self._scores(X)

    @property
    def _goals(self) -> NDArray[np.int64]:
        return np.arange(len(self.classes_))[len(self.classes_) == 2 :]

    def _samples(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        reset: bool = True,
        classes: Any = None,
        streaming: bool = False,
    ) -> Samples:
        """With `reset`, the classes are those given or else those in `y`, and all starts afresh."""
        X = self._table(X, reset)
        y = self._column(y, X.shape[0])
        if y.ndim != 1:
            y = column_or_1d(y, warn=True)
        if reset:
            self.classes_ = _classes_in(y if classes is None else column_or_1d(classes))
            self._stream, self._past = None, Past()
        labels, weights = _numbered(y, self.classes_), sample_weights(sample_weight, len(y))
        if (wanted := getattr(self, "class_weight", None)) is not None:
            if wanted == "balanced" and streaming:
                raise ValueError(
                    "class_weight='balanced' needs all samples at once: give partial_fit a dict"
                )
            weights = sample_weights(_reweighted(labels, weights, wanted, self.classes_), len(y))
        samples = Samples(X, Targets(NO_VALUES, labels, weights))
        if reset:
            self._start(samples)
        return samples

    def _starts_afresh(self) -> bool:
        return not (checks.flag("warm_start", self.warm_start) and self.__sklearn_is_fitted__())

    def _start(self, samples: Samples) -> None:
        self._keep(Weights.zeros(len(self._goals), samples.width))


class StreamingClassifier(Classifier):
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """One more pass of the per-sample rule. The first call must name all `classes`."""
        if not self.__sklearn_is_fitted__():
            if classes is None:
                raise ValueError("classes must be passed on the first call to partial_fit")
            with self._all_or_nothing():
                self._carry_on(self._samples(X, y, sample_weight, True, classes, streaming=True))
            return self
        if classes is not None and set(np.asarray(classes).tolist()) != set(self.classes_.tolist()):
            raise ValueError(
                f"classes must stay {self.classes_.tolist()}, and cannot be {classes!r}"
            )
        self._carry_on(self._samples(X, y, sample_weight, reset=False, streaming=True))
        return self


class LinearScores(Classifier):
    def decision_function(self, X: ArrayLike) -> Reals:
        """The scores, in the order of `classes_`. With two classes, only that of the second."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores


def _classes_in(y: NDArray[Any]) -> NDArray[Any]:
    if y.dtype.kind in "biu" and y.min() >= 0 and y.max() < 2**16:  # counting beats sorting
        classes = np.flatnonzero(np.bincount(y.astype(np.intp, copy=False))).astype(y.dtype)
    else:
        if y.dtype.kind == "f":
            checks.finite_array("y", y)
        check_classification_targets(y)
        classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(
            f"a classifier needs at least 2 classes, but there is only 1 class: {classes.tolist()}"
        )
    return classes


def _numbered(y: NDArray[Any], classes: NDArray[Any]) -> NDArray[Any]:
    """Each label's place among the classes: in a byte if it fits, to stay in the cache."""
    dtype = np.uint8 if len(classes) <= 256 else np.int32
    if len(y) == 1 and (label := y.item()) in (known := classes.tolist()):
        return frozen(np.array([known.index(label)], dtype))
    if y.dtype.kind in "iu" and np.array_equal(classes, range(len(classes))):
        places, unknown = y, (y < 0) | (y >= len(classes))
    else:
        places = (y == classes[1]) if len(classes) == 2 else np.searchsorted(classes[:-1], y)
        unknown = classes.take(places) != y
    if unknown.any():
        (label,) = y[unknown][:1].tolist()
        raise ValueError(f"y holds {label!r}, which is not among the classes {classes.tolist()}")
    return frozen(places.astype(dtype))


def _reweighted(labels: NDArray[Any], weights: Reals, wanted: Any, classes: NDArray[Any]) -> Reals:
    """Sample weights times class weights."""
    totals = np.bincount(labels, weights if len(weights) else None, len(classes))
    if wanted == "balanced":
        factors = totals.mean() / np.where(totals > 0, totals, np.inf)
    elif isinstance(wanted, dict):
        factors = compute_class_weight(wanted, classes=classes, y=classes)
    else:
        raise TypeError(f"class_weight must be a dict, 'balanced' or None, not {wanted!r}")
    return np.asarray(factors[labels] * (weights if len(weights) else 1))


def softmax(scores: Reals) -> Reals:
    """Probabilities, from one score for each class or from the second's of two."""
    if scores.shape[1] == 1:
        return np.asarray(scipy.special.expit(scores * [-1, 1]))
    if scores.shape[1] < 32:  # NumPy is slow along a short last axis
        return np.asarray(scipy.special.softmax(scores.T.copy(), axis=0).T, order="C")
    return np.asarray(scipy.special.softmax(scores, axis=1))
