"""A network learns P(v | u) from a teacher's samples, by the rule W += rate (v - generated) u'."""

from itertools import pairwise

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import glauber as gl

TEACHER = gl.BoltzmannMachine(
    [[0, 2, -1.5], [2, 0, 1], [-1.5, 1, 0]],
    biases=[-0.25, -1.25, 0.25],
    input_weights=[[1, -0.5], [-0.75, 0], [0.5, 1.25]],
)
INPUTS = np.array([[-1.0, -1], [-1, 1], [1, -1], [1, 1]])
STATES = np.arange(8)[:, None] >> np.arange(3) & 1
SAMPLES = 100_000


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    random = np.random.default_rng(seed)
    u = random.choice(INPUTS, SAMPLES)
    v = gl.sample(TEACHER, 1, chains=SAMPLES, inputs=u, warmup=30, seed=random).states[:, 0]
    counts = np.geomspace(10, SAMPLES, 17).round().astype(int)
    learners = {
        "no couplings": gl.BoltzmannLearner(recurrent=False),
        "fixed rate 0.02": gl.BoltzmannLearner(learning_rate=0.02),
        "falling rate": gl.BoltzmannLearner(),
    }
    kl: dict[str, list[float]] = {name: [] for name in learners}
    for name, learner in learners.items():
        learner.set_params(units="binary", random_state=seed)
        for first, last in pairwise([0, *counts]):
            learner.partial_fit(v[first:last], inputs=u[first:last])
            kl[name].append(divergence(learner.model_))
    learnt = learners["falling rate"].model_

    # Independent units can do no better than their fit to the teacher's exact distribution.
    independent = gl.BoltzmannLearner(recurrent=False, l2=0)
    independent.fit(np.tile(STATES, (4, 1)), INPUTS.repeat(8, axis=0), table(TEACHER).ravel())
    floor = divergence(independent.model_)
    # Maximum likelihood would leave half of this: a generated sample is as noisy as a given one.
    theory = len(weights(TEACHER)) / counts

    figure.set_size_inches(13, 6.5)
    figure.suptitle("The stochastic rule learns P(v | u)")
    panels = figure.subplot_mosaic("kab;kcd", width_ratios=(2, 1, 1))
    for (name, curve), colour in zip(kl.items(), ("C1", "C2", "C0"), strict=True):
        panels["k"].loglog(counts, curve, "o-", color=colour, markersize=4, label=name)
    panels["k"].axhline(floor, color="C1", linestyle=":", label="least without couplings")
    panels["k"].loglog(counts, theory, "k--", label="12 weights / samples")
    panels["k"].set(title="KL(teacher ‖ learner), mean over u", xlabel="samples", ylabel="nats")
    panels["k"].legend(loc="lower left")
    for key, given, found, true in zip("abcd", INPUTS, table(learnt), table(TEACHER), strict=True):
        panels[key].bar(range(8), found, alpha=0.7, label="learnt")
        panels[key].plot(true, "ko", label="teacher")
        panels[key].set(title="P(v | u = [{:+.0f}, {:+.0f}])".format(*given), ylim=(0, 0.55))
        panels[key].set_xticks(range(8), ["".join(map(str, v)) for v in STATES], rotation=90)
    panels["a"].legend()

    return {
        "KL, 10,000 samples": (kl["falling rate"][12], theory[12], "weights / samples"),
        "KL, 100,000 samples": (kl["falling rate"][-1], theory[-1], "weights / samples"),
        "KL, no couplings": (kl["no couplings"][-1], floor, "least possible"),
    } | {
        name: (weights(learnt)[k], weights(TEACHER)[k], "the teacher")
        for k, name in enumerate(("M[0, 1]", "M[0, 2]", "M[1, 2]", "W[0, 0]", "W[0, 1]"))
    }


def divergence(model: gl.BoltzmannMachine) -> float:
    return float(np.mean([gl.kl_divergence(TEACHER, model, inputs=u) for u in INPUTS]))


def table(model: gl.BoltzmannMachine) -> NDArray[np.float64]:
    """P(v | u), with a row for each input."""
    return np.array([gl.exact(model, inputs=u).probabilities for u in INPUTS])


def weights(model: gl.BoltzmannMachine) -> NDArray[np.float64]:
    pairs = np.asarray(model.couplings)[np.triu_indices(3, 1)]
    return np.concatenate([pairs, np.asarray(model.input_weights).ravel(), model.biases])
