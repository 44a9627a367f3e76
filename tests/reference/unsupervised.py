"""EM, the Hebbian rules and the self-organising map, as the textbooks state them."""

import numpy as np
from scipy.special import logsumexp


def _posterior(logs, sample_weight):
    densities = logsumexp(logs, axis=1)
    shares = np.exp(logs - densities[:, None])
    if sample_weight is not None:
        shares *= sample_weight[:, None]
    return np.average(densities, weights=sample_weight), shares


def gaussian_step(X, weights, means, covariances, kind="full", sample_weight=None):
    """The objective, and the next parameters. Covariances are matrices, or rows for "diag"."""
    logs = []
    for weight, mean, covariance in zip(weights, means, covariances, strict=True):
        if covariance.ndim == 1:
            squares, size = (X - mean) ** 2 @ (1 / covariance), np.log(covariance).sum()
        else:
            squares = ((X - mean) @ np.linalg.inv(covariance) * (X - mean)).sum(axis=1)
            size = np.linalg.slogdet(covariance)[1]
        logs.append(np.log(weight) - (squares + size + X.shape[1] * np.log(2 * np.pi)) / 2)
    objective, shares = _posterior(np.transpose(logs), sample_weight)
    weights, shares = shares.sum(axis=0) / shares.sum(), shares / shares.sum(axis=0)
    means = shares.T @ X
    pairs = zip(shares.T, means, strict=True)
    if kind in ("full", "tied"):
        covariances = np.array([(X - mean).T * share @ (X - mean) for share, mean in pairs])
    else:
        covariances = np.array([share @ (X - mean) ** 2 for share, mean in pairs])
    if kind == "tied":
        covariances[:] = np.tensordot(weights, covariances, 1)
    if kind == "spherical":
        covariances[:] = covariances.mean(axis=1, keepdims=True)
    return objective, weights, means, covariances


def bernoulli_step(X, weights, means, least=1e-10, sample_weight=None):
    ones, zeros = 1.0 * (X == 1), 1.0 * (X == 0)
    logs = np.log(weights) + ones @ np.log(means).T + zeros @ np.log(1 - means).T
    objective, shares = _posterior(logs, sample_weight)
    means = (shares.T @ ones) / (shares.T @ (ones + zeros))
    return objective, shares.sum(axis=0) / shares.sum(), means.clip(least, 1 - least)


def _with_sum(w, total, low, high):
    """The nearest weights within the bounds that have this sum."""
    amounts = np.sort(np.concatenate([w - low, w - high]))[::-1]
    sums = np.clip(w - amounts[:, None], low, high).sum(axis=1)
    return np.clip(w - np.interp(total, sums, amounts), low, high)


def hebbian(rule, X, W, rate, mean=0.0, bounds=None, lateral=None, window=100):
    W, theta, totals = W.copy(), np.zeros(len(W)), W.sum(axis=1)
    for u in X if rule == "covariance" else X - mean:
        v = W @ u if lateral is None else lateral @ (W @ u)
        if rule == "oja":
            W += rate * v[:, None] * (u - v[:, None] * W)
        elif rule == "sanger":
            W += rate * v[:, None] * (u - np.cumsum(v[:, None] * W, axis=0))
        elif rule == "bcm":
            W += rate * np.outer(v * (v - theta), u)
            theta += (v**2 - theta) / window
        elif rule == "subtractive":
            W += rate * np.outer(v, u - u.mean())
            W = np.array([_with_sum(*each, *bounds) for each in zip(W, totals, strict=True)])
        else:
            W += rate * np.outer(v, u - mean if rule == "covariance" else u)
        if bounds is not None:
            W = W.clip(*bounds)
    return W


def grid_positions(rows, columns, hexagonal=False):
    row, column = np.divmod(np.arange(rows * columns), columns)
    if hexagonal:
        return np.column_stack([row * np.sqrt(3) / 2, column + row % 2 / 2])
    return np.column_stack([row, column])


def _neighbourhood(positions, winners, sigma):
    return np.exp(-((positions - positions[winners, None]) ** 2).sum(axis=-1) / (2 * sigma**2))


def online_map(X, W, positions, sigmas, rates):
    W = W.copy()
    for x, sigma, rate in zip(X, sigmas, rates, strict=True):
        gaps = x - W
        winner = np.einsum("ij,ij->i", gaps, gaps).argmin()
        W += rate * _neighbourhood(positions, winner, sigma)[:, None] * gaps
    return W


def batch_map(X, W, positions, sigmas):
    for sigma in sigmas:
        shares = _neighbourhood(
            positions, ((X[:, None] - W) ** 2).sum(axis=2).argmin(axis=1), sigma
        )
        W = shares.T @ X / shares.sum(axis=0)[:, None]
    return W
