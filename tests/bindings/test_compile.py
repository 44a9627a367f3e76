import json

import pytest

from glauber.bindings import rehearsals
from glauber.kernels import compiler

# Counts the kernels that jobs ask for after the rehearsals, whether or not the cache has them.
AFTER_REHEARSALS = """
import numpy as np, glauber as gl
from sklearn.datasets import load_digits
from glauber.bindings.rehearsals import REHEARSALS
from glauber.kernels import compiler

for name in {features}:
    REHEARSALS[name]()
missed, load = [], compiler._KernelCache.load_overload
compiler._KernelCache.load_overload = lambda own, *rest: (
    missed.append(own._function.__qualname__) or load(own, *rest)
)
images, labels = load_digits(return_X_y=True)
glass = gl.lattice((10, 10, 10), disorder="gaussian", seed=1)
{jobs}
assert not missed, missed
"""
JOBS = {
    "sampling": """
for chains in 1, 8, 64, 256:
    gl.sample(glass, 50, chains=chains, beta=0.3, seed=0).summary()
    gl.sample(gl.sherrington_kirkpatrick(70, seed=0), 50, chains=chains, beta=0.5, seed=0)
    gl.sample(gl.lattice((20, 20)), 50, chains=chains, beta=0.3, seed=0, keep="moments")
gl.Stepper(glass).update(biases=np.ones(1000))
""",
    "landscapes": """
gl.anneal(glass, sweeps=100, seed=0), gl.anneal(gl.sherrington_kirkpatrick(100, seed=0), seed=0)
gl.temper(gl.lattice((5, 5), disorder="gaussian", seed=0), 100, seed=0)
""",
    "fitting": "gl.BoltzmannLearner(random_state=0).fit(images[:, 20:30] > 8)",
    "rbm": "gl.BernoulliRBM(16, random_state=0).fit_transform(images / 16)",
    "learning": """
gl.LinearClassifier().fit(images, labels).predict_proba(images)
gl.DeltaRegressor().fit(images, labels).predict(images)
gl.MLPClassifier(random_state=0).fit(images, labels).predict(images)
gl.Perceptron(random_state=0).fit(images, labels == 0)
""",
    "neighbors": "gl.KNeighborsClassifier().fit(images, labels).predict(images)",
    "unsupervised": """
gl.GaussianMixture(3, random_state=0).fit(images).predict_proba(images)
gl.BernoulliMixture(3, random_state=0).fit(images > 8).score(images > 8)
gl.HebbianNetwork(3, "sanger", random_state=0).fit_transform(images)
gl.SelfOrganizingMap(random_state=0).fit(images).topographic_error(images)
""",
    "classify": "gl.classify(seed=0), gl.classify((images, labels), repeats=1, seed=0)",
    "backend": """
from glauber.backend import DeltaRule, Searcher, gibbs
DeltaRule(100, 10), Searcher(images, 3), gibbs(gl.Stepper(glass), None, 1, None)
""",
}


def test_it_fills_a_cold_cache_once(python, tmp_path):
    code = """
import numpy as np
from glauber.bindings import cli, rehearsals
from glauber.kernels.pages import pack

@rehearsals.rehearsal
def probe():
    pack(np.ones((1, 1), np.int8), 1, np.zeros((1, 32), np.uint32), (0, 1))

cli.app(["compile", "probe", "--json"], standalone_mode=False)
"""
    first, second = (json.loads(python(code, NUMBA_CACHE_DIR=tmp_path).stdout) for _ in range(2))
    assert (first["compiled"], second["compiled"]) == ({"probe": 1}, {"probe": 0})
    assert first["folders"] == [str(entry.parent) for entry in tmp_path.rglob("*.nbc")]


def test_an_unknown_feature_and_a_cache_that_cannot_be_written_are_named(glauber, monkeypatch):
    status, _, error = glauber("compile", "rbm", "sample")
    assert status == 2
    assert "'sampling'" in error
    assert "compiling" not in error
    monkeypatch.setattr(compiler, "COMPILED", unsaved := [])
    monkeypatch.setitem(rehearsals.REHEARSALS, "rbm", lambda: unsaved.append(None))
    status, _, error = glauber("compile", "rbm")
    assert status == 2
    assert "NUMBA_CACHE_DIR" in error


@pytest.mark.long
def test_usual_jobs_need_no_kernel_beyond_the_rehearsals(python):
    python(AFTER_REHEARSALS.format(features=[*JOBS], jobs="\n".join(JOBS.values())))
