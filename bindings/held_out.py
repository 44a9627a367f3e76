"""How well a learner predicts rows that it has not seen, beside independent units."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

import glauber as gl

if TYPE_CHECKING:
    from pandas import DataFrame

_SHARE = 5
_STRETCHES = 200
_INDEPENDENT = {"recurrent": False, "method": "auto", "hidden": 0, "l1": 0.0, "l2": "auto"}
LEAST_ROWS = 2 * _SHARE


def held_out_scores(
    learner: Any, rows: "DataFrame", seed: int, log_z_error: float
) -> dict[str, float]:
    """Mean log-likelihoods of a fifth of the rows, after fits to the rest.

    Whole stretches of rows are held out: neighbouring time bins are alike, and a bin would not be
    new to a model that has seen its neighbours. The error is from the spread among stretches,
    and from log Z. That of the fit to all rows stands in for the second fit's, which is dear.
    """
    count = min(len(rows), _STRETCHES)
    stretches = np.arange(len(rows)) * count // len(rows)
    picked = np.random.default_rng(seed).choice(count, count // _SHARE, replace=False)
    is_held = np.isin(stretches, picked)
    pair = clone(learner), clone(learner).set_params(**_INDEPENDENT)
    try:
        fitted = [each.set_params(units=learner.model_.units).fit(rows[~is_held]) for each in pair]
    except (ValueError, gl.ConvergenceError) as error:
        raise type(error)(f"with a fifth of the rows held out, {error}") from error
    scores, baseline = (each.score_samples(rows[is_held]) for each in fitted)

    gains = scores - baseline
    excess = np.bincount(stretches[is_held], gains - gains.mean(), count)[picked]
    spread = excess.std(ddof=1) * math.sqrt(len(picked)) / len(gains)
    return {
        "n_samples": len(gains),
        "log_likelihood": float(scores.mean()),
        "independent_log_likelihood": float(baseline.mean()),
        "gain": float(gains.mean()),
        "gain_error": math.hypot(spread, log_z_error),
    }
