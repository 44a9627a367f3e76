"""The learning rules as a textbook gives them: one sample at a time, in float64."""

import numpy as np
import scipy.sparse
from scipy.special import expit, softmax


def squared(score, target):
    return target - score


def logistic(score, sign):
    return sign * expit(-sign * score)


def perceptron(score, sign, margin=0.0):
    return sign * (sign * score <= margin)


def signs(labels):
    """+1 or -1 for each output: one for two classes, and otherwise one for each."""
    classes = np.unique(labels)
    return np.where(labels[:, None] == classes[int(len(classes) == 2) :], 1.0, -1.0)


def train(X, targets, error, rate, epochs=1, *, l2=0.0, intercept=True, weights=None, coef=None):
    """The weights, the intercepts, and each sample's errors before its update."""
    X = np.asarray(X.toarray() if scipy.sparse.issparse(X) else X, float)
    targets = np.reshape(targets, (len(X), -1))
    coef = np.zeros((targets.shape[1], X.shape[1])) if coef is None else np.array(coef, ndmin=2)
    bias, errors = np.zeros(len(coef)), []
    for _ in range(epochs):
        for i, x in enumerate(X):
            errors.append(error(coef @ x + bias, targets[i]))
            step = rate * errors[-1] * (1 if weights is None else weights[i])
            if l2:
                coef *= 1 - rate * l2
            coef += np.outer(step, x)
            bias += intercept * step
    return coef, bias, np.array(errors)


def tuning_curves(points, centers, width):
    gaps = points[:, None] - np.reshape(centers, (len(centers), -1))
    return np.exp(-0.5 * ((gaps / width) ** 2).sum(axis=2))


ACTIVATIONS = {  # each with its slope, as a function of its value
    "identity": (lambda x: x, lambda value: 1),
    "relu": (lambda x: np.maximum(x, 0), lambda value: value > 0),
    "logistic": (expit, lambda value: value * (1 - value)),
    "tanh": (np.tanh, lambda value: 1 - value**2),
}


def backpropagate(X, labels, coefs, intercepts, activation, rate):
    """One pass of the generalised delta rule: the new weights and intercepts, and the mean loss."""
    coefs, intercepts = [each.copy() for each in coefs], [each.copy() for each in intercepts]
    (activate, slope), loss = ACTIVATIONS[activation], 0.0
    for x, label in zip(np.asarray(X, float), labels, strict=True):
        values = [x]
        for coef, intercept in zip(coefs[:-1], intercepts[:-1], strict=True):
            values.append(activate(values[-1] @ coef + intercept))
        scores = values[-1] @ coefs[-1] + intercepts[-1]
        chances = softmax([0, *scores] if len(scores) == 1 else scores)
        loss -= np.log(chances[label])
        error = (np.eye(len(chances))[label] - chances)[-len(scores) :]
        for level in reversed(range(len(coefs))):
            below = coefs[level] @ error * slope(values[level])
            coefs[level] += rate * np.outer(values[level], error)
            intercepts[level] += rate * error
            error = below
    return coefs, intercepts, loss / len(X)
