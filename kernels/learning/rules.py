"""The error terms, which are all that tells the learning rules apart.

Each is a function of vectors: the scores, the targets (+1 or -1 for a class), and a limit that only
some use. A score that is not finite has a loss that is not finite. That is how bad input comes to
light, without a pass of its own.
"""

from collections.abc import Callable
from typing import NamedTuple

from ..compiler import inlined
from ..elementary import exp_minus, log
from ..lanes import Vector, absolute, maximum, where


class Term(NamedTuple):
    name: str
    error: Callable[[Vector, Vector, Vector], Vector]
    loss: Callable[[Vector, Vector, Vector], Vector]  # of the score, the target and the error
    curvature: float  # the most that the error falls as the score rises by 1


@inlined
def _difference(score: Vector, target: Vector, limit: Vector) -> Vector:
    return target - score


@inlined
def _surprise(score: Vector, sign: Vector, limit: Vector) -> Vector:
    odds = exp_minus(absolute(score))
    return where(sign * score <= 0.0, sign, sign * odds) / (1.0 + odds)


@inlined
def _mistake(score: Vector, sign: Vector, margin: Vector) -> Vector:
    return where(sign * score <= margin, sign, sign - sign)


@inlined
def _shortfall(score: Vector, sign: Vector, least: Vector) -> Vector:
    return sign * maximum(1.0 - sign * score, least)


@inlined
def _half_square(score: Vector, target: Vector, error: Vector) -> Vector:
    return 0.5 * error * error + (score - score)


@inlined
def _log_loss(score: Vector, sign: Vector, error: Vector) -> Vector:
    return log(1.0 + exp_minus(absolute(score))) + 0.5 * (absolute(score) - sign * score)


@inlined
def _count(score: Vector, sign: Vector, error: Vector) -> Vector:
    return absolute(error) + (score - score)


@inlined
def _ties_halved(score: Vector, sign: Vector, error: Vector) -> Vector:
    return _count(score, sign, where(score != 0.0, error, 0.5 * error))


SQUARED = Term("squared", _difference, _half_square, 1.0)
"""The delta rule and Adaline."""

LOGISTIC = Term("logistic", _surprise, _log_loss, 0.25)

SOFTMAX = LOGISTIC._replace(name="softmax", curvature=0.5)
"""The logistic loss of many classes at once. Only `batch` takes it."""

PERCEPTRON = Term("perceptron", _mistake, _count, 0.0)
"""The limit is the margin, and the loss counts updates."""

ZERO_ONE = Term("zero_one", _mistake, _ties_halved, 0.0)

SHORTFALL = Term("shortfall", _shortfall, _half_square, 1.0)
"""How far a margin is short of 1, but no less than the limit.

The Adatron's limit is minus what a sample has added to the weights so far, in steps.
"""
