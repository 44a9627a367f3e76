"""The metrics, and the scans that serve each, from the fastest to the most precise."""

from dataclasses import dataclass

from ...kernels.neighbors import exact, forms, rough
from ...kernels.neighbors.exact import Distance, Finish
from ...kernels.neighbors.forms import Form
from ...kernels.neighbors.settle import Rough
from .. import checks

_SQUARES = (
    forms.byte_products,
    forms.float32_products,
    forms.float32_squares,
    forms.float64_squares,
)


@dataclass(frozen=True)
class Metric:
    name: str
    distance: Distance
    rough: Rough
    forms: tuple[Form, ...]
    power: int
    """The power of each difference in the sum over the features."""

    def finish(self, width: int) -> Finish:
        divisor = {"cosine": 2, "hamming": width}.get(self.name, 1)
        return Finish(self.name == "euclidean", float(divisor))


METRICS = {
    metric.name: metric
    for metric in [
        Metric("euclidean", exact.euclidean, rough.euclidean, _SQUARES, 2),
        Metric("sqeuclidean", exact.sqeuclidean, rough.sqeuclidean, _SQUARES, 2),
        Metric("cosine", exact.cosine, rough.cosine, _SQUARES, 2),
        Metric(
            "manhattan",
            exact.manhattan,
            rough.manhattan,
            (forms.byte_gaps, forms.float32_gaps, forms.float64_gaps),
            1,
        ),
        Metric(
            "hamming",
            exact.hamming,
            rough.zero,
            (forms.bit_mismatches, forms.float64_mismatches),
            0,
        ),
    ]
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def metric_named(name: object, p: object = 2) -> Metric:
    """The metric that scikit-learn's `metric` and `p` stand for."""
    name = checks.choice("metric", name, [*METRICS, *_ALIASES, "minkowski"])
    if name != "minkowski":
        return METRICS[_ALIASES.get(name, name)]
    if p not in (1, 2):
        raise ValueError(f"p must be 1 (Manhattan) or 2 (Euclidean), not {p!r}")
    return METRICS["manhattan" if p == 1 else "euclidean"]
