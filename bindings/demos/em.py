"""EM fits three Gaussians from a poor start, and no step lowers the likelihood."""

import warnings

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy.stats import multivariate_normal

import glauber as gl

WEIGHTS = np.array([0.5, 0.3, 0.2])
MEANS = np.array([[-2.5, 0], [1.5, 2], [2, -2]])
COVARIANCES = np.array([[[0.6, 0.5], [0.5, 1.6]], [[1.4, -0.5], [-0.5, 0.6]], [[0.5, 0], [0, 0.5]]])
SAMPLES, STEPS = 1500, 40
PARAMETERS = 17  # 2 weights, 6 means, 9 variances and covariances


def run(figure: Figure, seed: int) -> dict[str, tuple[float, float, str]]:
    random = np.random.default_rng(seed)
    sources = [multivariate_normal(*moments) for moments in zip(MEANS, COVARIANCES, strict=True)]
    counts = random.multinomial(SAMPLES, WEIGHTS)
    X = np.concatenate([source.rvs(n, random) for source, n in zip(sources, counts, strict=True)])
    truth = np.log(WEIGHTS @ [source.pdf(X) for source in sources]).mean()

    figure.set_size_inches(12, 8)
    figure.suptitle("EM fits a mixture of three Gaussians")
    panels = figure.subplot_mosaic("abc;lll", height_ratios=(4, 3))
    angles = np.linspace(0, 2 * np.pi, 100)
    circle, colours = np.array([np.cos(angles), np.sin(angles)]), to_rgba_array(["C0", "C1", "C2"])
    for key, steps in zip("abc", (0, 3, STEPS), strict=True):
        mixture = gl.GaussianMixture(
            3,
            tol=0,
            max_iter=steps,
            weights_init=np.full(3, 1 / 3),
            means_init=[[-3, -2.5], [-3, 2.5], [-1, -2.5]],
            precisions_init=[np.eye(2)] * 3,
        )
        with warnings.catch_warnings():  # it is stopped early on purpose
            warnings.filterwarnings("ignore", "EM did not converge")
            mixture.fit(X)
        axes = panels[key]
        blends = (mixture.predict_proba(X) @ colours).clip(0, 1)
        axes.scatter(X[:, 0], X[:, 1], s=7, c=blends, linewidths=0)
        for mean, covariance in zip(mixture.means_, mixture.covariances_, strict=True):
            axes.plot(*(mean[:, None] + 2 * np.linalg.cholesky(covariance) @ circle), "k", lw=1.5)
        axes.set(title=f"After {steps} steps" if steps else "The start", aspect="equal")
        axes.set(xlim=(-5.5, 5.5), ylim=(-5, 5), xticks=[-4, 0, 4], yticks=[-4, 0, 4])
    history = [*mixture.lower_bounds_, mixture.score(X)]
    axes = panels["l"]
    axes.plot(range(1, STEPS + 1), history[1:], "o-", markersize=5, label="the fit")
    axes.axhline(truth, color="black", linestyle="--", label="the true mixture")
    axes.set(title="The likelihood never falls", xlabel="EM steps", ylabel="mean log-likelihood")
    axes.legend(loc="lower right")

    numbers: dict[str, tuple[float, float, str]] = {
        "mean log-likelihood": (history[-1], truth + PARAMETERS / (2 * SAMPLES), "truth + 17 / 2n"),
        "steps that lowered it": (int(np.sum(np.diff(history) < -1e-12)), 0, "EM's guarantee"),
    }
    for k, (weight, mean) in enumerate(zip(WEIGHTS, MEANS, strict=True)):
        nearest = np.linalg.norm(mixture.means_ - mean, axis=1).argmin()
        numbers[f"weight {k + 1}"] = mixture.weights_[nearest], weight, "the true mixture"
        for name, found, true in zip("xy", mixture.means_[nearest], mean, strict=True):
            numbers[f"mean {k + 1}, {name}"] = found, true, "the true mixture"
    return numbers
