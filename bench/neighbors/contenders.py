"""The searches that are timed. Each runs in a process of its own, which `prepare` sets up.

A contender takes a case and returns three functions. The first turns an array into the form that
suits the contender, and is never timed. The second fits. The third takes what the second gave and
the queries, and returns the distances.
"""

import time
from functools import partial

import numpy as np

from .cases import CASES


def _as_float(array):
    """float32 is the peers' fastest type, but float64 data is not rounded for them."""
    return array if array.dtype == np.float64 else array.astype(np.float32)


def _estimator(home, convert, case, **options):
    def fit(points):
        return home.NearestNeighbors(n_neighbors=case.k, metric=case.metric, **options).fit(points)

    return convert, fit, lambda model, queries: model.kneighbors(queries)[0]


def _table(function, convert, **options):
    return convert, np.asarray, lambda points, queries: function(queries, points, **options)


def glauber(case):
    import glauber as gl

    if case.job == "pairwise":
        return _table(gl.pairwise_distances, np.asarray, metric=case.metric)
    return _estimator(gl, np.asarray, case)


def numpy(case):
    from tests.reference import neighbors

    convert = partial(np.asarray, dtype=np.float64)
    if case.job == "pairwise":
        return _table(neighbors.pairwise, convert, metric=case.metric)
    return convert, np.asarray, lambda X, Q: neighbors.nearest(Q, X, case.k, case.metric)[0]


def scikit_learn(case):
    import sklearn.metrics
    import sklearn.neighbors

    if case.job == "pairwise":
        jobs = None if case.metric == "euclidean" else -1  # BLAS has its own threads
        function = sklearn.metrics.pairwise_distances
        return _table(function, _as_float, metric=case.metric, n_jobs=jobs)
    return _estimator(sklearn.neighbors, _as_float, case, algorithm="brute", n_jobs=-1)


def intelex(case):
    import sklearnex.neighbors

    return _estimator(sklearnex.neighbors, _as_float, case, algorithm="brute", n_jobs=-1)


def scipy(case, **options):
    from scipy.spatial import cKDTree, distance

    if case.job == "pairwise":
        metric = case.metric.replace("manhattan", "cityblock")
        return _table(distance.cdist, partial(np.asarray, dtype=np.float64), metric=metric)
    return np.asarray, partial(cKDTree, **options), lambda t, Q: t.query(Q, case.k, workers=-1)[0]


def faiss(case, always_blas=False):
    import faiss

    if always_blas:
        faiss.cvar.distance_compute_blas_threshold = 0
    kinds = {"manhattan": faiss.METRIC_L1, "cosine": faiss.METRIC_INNER_PRODUCT}
    kind, binary = kinds.get(case.metric, faiss.METRIC_L2), case.metric == "hamming"

    def convert(array):
        if binary:
            return np.packbits(array, axis=1)
        lengths = np.linalg.norm(array, axis=1, keepdims=True) if case.metric == "cosine" else 1
        return (array / lengths).astype(np.float32)

    def fit(points):
        index = faiss.IndexBinaryFlat(case.width) if binary else faiss.IndexFlat(case.width, kind)
        index.add(points)
        return index

    def hammings(queries, points):
        table, pointer = np.empty((len(queries), len(points)), np.int32), faiss.swig_ptr
        sizes = len(queries), len(points), points.shape[1]
        faiss.hammings(pointer(queries), pointer(points), *sizes, pointer(table))
        return table

    if case.job == "pairwise":
        return _table(
            hammings if binary else partial(faiss.pairwise_distances, metric=kind), convert
        )
    return convert, fit, lambda index, queries: index.search(queries, case.k)[0]


def _from_faiss(case, values):
    """FAISS gives squares, similarities and counts. It is not charged for turning them."""
    match case.metric:
        case "euclidean":
            return np.sqrt(np.maximum(values, 0))
        case "cosine":
            return 1 - values
    return values / (case.width if case.metric == "hamming" else 1)


PEERS = {
    "FAISS": faiss,
    "FAISS (always BLAS)": partial(faiss, always_blas=True),
    "scikit-learn": scikit_learn,
    "scikit-learn-intelex": intelex,
    "SciPy": scipy,
    "SciPy (sliding midpoint)": partial(scipy, balanced_tree=False, compact_nodes=False),
}
CONTENDERS = {"NumPy": numpy, "Glauber": glauber, "AVX2": glauber, **PEERS}
CHECKED_QUERIES = 4


def queries_for(case, contender):
    """The slow ones take one query after another, so they get a share, and their time is scaled."""
    if contender == "NumPy":
        return min(case.queries, CHECKED_QUERIES)
    no_blas = contender == "scikit-learn" and case.metric in ("manhattan", "hamming")
    return (
        case.queries // 10
        if no_blas or (contender, case.job) == ("SciPy", "pairwise")
        else case.queries
    )


def prepare(case_name, contender):
    case = CASES[case_name]
    queries = queries_for(case, contender)
    convert, fit, search = CONTENDERS[contender](case)
    points, asked = case.data()
    points, asked = convert(points), convert(asked[:queries])
    fitted = fit(points)

    def call():
        start = time.perf_counter()
        distances = search(fit(points) if case.job == "fit and search" else fitted, asked)
        seconds, checked = time.perf_counter() - start, distances[:CHECKED_QUERIES].copy()
        seconds *= case.queries / queries
        return seconds, _from_faiss(case, checked) if "FAISS" in contender else checked

    return call
