"""Glauber: a fast engine for stochastic neural networks."""

from importlib import import_module
from typing import TYPE_CHECKING

# Names load on first use, so that a program pays only for what it calls.
_HOMES = {
    "Adatron": "engine.learning.adatron",
    "Annealed": "engine.annealing.search",
    "Assessment": "engine.fitting.assessment",
    "BernoulliMixture": "engine.mixtures.bernoulli_mixture",
    "BernoulliRBM": "engine.rbm.estimator",
    "BoltzmannLearner": "engine.fitting.learner",
    "BoltzmannMachine": "engine.models.machine",
    "Classifier": "engine.classifying.classifier",
    "ConvergenceError": "engine.errors",
    "DeltaRegressor": "engine.learning.delta",
    "DimodSampler": "bindings.dimod_sampler",
    "Exact": "engine.sampling.exact",
    "FourierBasis": "engine.learning.bases",
    "GaussianMixture": "engine.mixtures.gaussian_mixture",
    "HebbRegressor": "engine.learning.hebb",
    "HebbianNetwork": "engine.hebbian.network",
    "KNeighborsClassifier": "engine.neighbors.estimators",
    "KNeighborsRegressor": "engine.neighbors.estimators",
    "Ladder": "engine.tempering.ladder",
    "LearningCurve": "engine.classifying.curve",
    "LinearClassifier": "engine.learning.linear_classifier",
    "LogPartition": "engine.partition.log_partition",
    "MLPClassifier": "engine.learning.mlp",
    "NearestNeighbors": "engine.neighbors.estimators",
    "Perceptron": "engine.learning.perceptron",
    "Run": "engine.sampling.run",
    "SelfOrganizingMap": "engine.maps.estimator",
    "Stepper": "engine.sampling.stepper",
    "TuningCurves": "engine.learning.bases",
    "anneal": "engine.annealing.anneal",
    "classify": "engine.classifying.classify",
    "exact": "engine.sampling.exact",
    "get_include": "bindings.include",
    "hopfield": "engine.models.standard",
    "kl_divergence": "engine.partition.divergence",
    "lattice": "engine.models.standard",
    "log_likelihood": "engine.partition.divergence",
    "log_partition": "engine.partition.log_partition",
    "open_run": "engine.storing.open_run",
    "pairwise_distances": "engine.neighbors.pairwise",
    "read_classifier": "engine.classifying.saved",
    "read_model": "engine.files.read",
    "sample": "engine.sampling.sample",
    "sherrington_kirkpatrick": "engine.models.standard",
    "temper": "engine.tempering.temper",
}

if TYPE_CHECKING:
    from .bindings.dimod_sampler import DimodSampler as DimodSampler
    from .bindings.include import get_include as get_include
    from .engine.annealing.anneal import anneal as anneal
    from .engine.annealing.search import Annealed as Annealed
    from .engine.classifying.classifier import Classifier as Classifier
    from .engine.classifying.classify import classify as classify
    from .engine.classifying.curve import LearningCurve as LearningCurve
    from .engine.classifying.saved import read_classifier as read_classifier
    from .engine.errors import ConvergenceError as ConvergenceError
    from .engine.files.read import read_model as read_model
    from .engine.fitting.assessment import Assessment as Assessment
    from .engine.fitting.learner import BoltzmannLearner as BoltzmannLearner
    from .engine.hebbian.network import HebbianNetwork as HebbianNetwork
    from .engine.learning.adatron import Adatron as Adatron
    from .engine.learning.bases import FourierBasis as FourierBasis
    from .engine.learning.bases import TuningCurves as TuningCurves
    from .engine.learning.delta import DeltaRegressor as DeltaRegressor
    from .engine.learning.hebb import HebbRegressor as HebbRegressor
    from .engine.learning.linear_classifier import LinearClassifier as LinearClassifier
    from .engine.learning.mlp import MLPClassifier as MLPClassifier
    from .engine.learning.perceptron import Perceptron as Perceptron
    from .engine.maps.estimator import SelfOrganizingMap as SelfOrganizingMap
    from .engine.mixtures.bernoulli_mixture import BernoulliMixture as BernoulliMixture
    from .engine.mixtures.gaussian_mixture import GaussianMixture as GaussianMixture
    from .engine.models.machine import BoltzmannMachine as BoltzmannMachine
    from .engine.models.standard import hopfield as hopfield
    from .engine.models.standard import lattice as lattice
    from .engine.models.standard import sherrington_kirkpatrick as sherrington_kirkpatrick
    from .engine.neighbors.estimators import KNeighborsClassifier as KNeighborsClassifier
    from .engine.neighbors.estimators import KNeighborsRegressor as KNeighborsRegressor
    from .engine.neighbors.estimators import NearestNeighbors as NearestNeighbors
    from .engine.neighbors.pairwise import pairwise_distances as pairwise_distances
    from .engine.partition.divergence import kl_divergence as kl_divergence
    from .engine.partition.divergence import log_likelihood as log_likelihood
    from .engine.partition.log_partition import LogPartition as LogPartition
    from .engine.partition.log_partition import log_partition as log_partition
    from .engine.rbm.estimator import BernoulliRBM as BernoulliRBM
    from .engine.sampling.exact import Exact as Exact
    from .engine.sampling.exact import exact as exact
    from .engine.sampling.run import Run as Run
    from .engine.sampling.sample import sample as sample
    from .engine.sampling.stepper import Stepper as Stepper
    from .engine.storing.open_run import open_run as open_run
    from .engine.tempering.ladder import Ladder as Ladder
    from .engine.tempering.temper import temper as temper

    __version__: str
else:
    __all__ = [name for name in _HOMES if name != "DimodSampler"]  # which needs an extra

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
