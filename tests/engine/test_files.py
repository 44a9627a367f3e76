import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import glauber as gl
from tests.cases import changed, random_model
from tests.reference import boltzmann

EDGES = "4 3\n1 2 1\n2 4 -2.5\n3 1 0.001\n"
QUBO = "c a remark\np qubo 0 4 1 2\n1 1 -3\n0 1 2\n1 3 1e-3\n"
TRIPLETS = "0 0 0.5\n0 1 -1\n2 1 1e-3\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "model"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return gl.read_model(path, **options)

    return read


def assert_same_model(model, expected):
    for name, value in expected.__getstate__().items():
        found = getattr(model, name)
        assert type(found) is type(value)
        if scipy.sparse.issparse(value):
            np.testing.assert_array_equal(found.toarray(), value.toarray())
        elif isinstance(value, np.ndarray):
            np.testing.assert_array_equal(found, value)
        else:
            assert found == value


def objective(entries, states):
    """The sum over a file's lines, with indices from 0."""
    return sum(w * states[:, i] * (1 if i == j else states[:, j]) for i, j, w in entries)


@pytest.mark.parametrize(
    ("text", "units", "expected_units", "labels", "entries"),
    [
        (EDGES, None, "spin", range(1, 5), [(0, 1, 1), (1, 3, -2.5), (2, 0, 0.001)]),
        ("3 1 J\n1 2 4", None, "spin", range(1, 4), [(0, 1, 4)]),
        ("c vartype=BINARY\n2 1\n1 , 2 , 4", None, "binary", range(1, 3), [(0, 1, 4)]),
        ("2 0", None, "spin", range(1, 3), []),
        ("2 2\n1 1 3\n1 2 4", "binary", "binary", range(1, 3), [(0, 0, 3), (0, 1, 4)]),
        (QUBO, None, "binary", range(4), [(1, 1, -3), (0, 1, 2), (1, 3, 0.001)]),
        (TRIPLETS, "spin", "spin", range(3), [(0, 0, 0.5), (0, 1, -1), (2, 1, 0.001)]),
        ("#\n1 2 3\n2 2 1", "spin", "spin", range(1, 3), [(0, 1, 3), (1, 1, 1)]),
        ("# vartype=BINARY\n1 2 3", None, "binary", range(3), [(1, 2, 3)]),
        ("0 1 1\n1 0 2\n0 1 4\n0 0 1\n0 0 2", "spin", "spin", range(2), [(0, 1, 7), (0, 0, 3)]),
        ("0.0e+00 1.0e+00 2.5e+00", "binary", "binary", range(2), [(0, 1, 2.5)]),
    ],
)
def test_energy_is_the_files_own_objective(read, text, units, expected_units, labels, entries):
    model = read(text, units=units)
    assert (model.units, model.labels) == (expected_units, labels)
    states = boltzmann.all_states(model)
    np.testing.assert_allclose(model.energy(states), objective(entries, states), atol=1e-14)


RETYPINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: text.replace(" ", "   ").replace("\n", " \n  "),
    "blank-lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "comments": lambda text: "# caf\u00e9\n% 1 2 3\n" + text.replace("\n", " # why\nc 1 2 3\n"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "latin-1-comment": lambda text: ("# caf\u00e9\n" + text).encode("latin-1"),
    "no-final-newline": str.rstrip,
    "exponents": lambda text: text.replace("0.001", "1E-3").replace("1e-3", "+.001"),
    "commas": lambda text: re.sub(r"(?<!c) ", ",", text),
    "quoted": lambda text: re.sub(r"(?m)^(\d+) (\d+) (\S+)$", r'"\1","\2","\3"', text),
    "minus-sign": lambda text: text.replace(" -", " \N{MINUS SIGN}"),
    "semicolons": lambda text: re.sub(r"(?<!c) ", " ; ", text) + ";;\n",
}


@pytest.mark.parametrize("retyping", RETYPINGS)
@pytest.mark.parametrize(("text", "units"), [(EDGES, None), (QUBO, None), (TRIPLETS, "spin")])
def test_a_file_as_people_type_it(read, text, units, retyping):
    assert_same_model(read(RETYPINGS[retyping](text), units=units), read(text, units=units))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no model"),
        ("# nothing\n", "holds no model"),
        (TRIPLETS, "units='spin' or units='binary'"),
        ("2 2\n1 1 3\n1 2 4", "units='spin' or units='binary'"),
        ("4 3\n1 2 1\n2 4 1\n", "line 3: .*truncated.* 2 of the 3"),
        ("4 3\n1 2 1\n2 4", "line 3: expected"),
        (EDGES + "\n3 4 1\n", "line 6: .*only 3 entries"),
        ("4 1\n1 5 1", "line 2: .*from 1 to 4"),
        ("4 1\n0 1 1", "line 2: .*from 1 to 4"),
        ("0 1 1\n1 2 x", "line 2: expected"),
        ("0 1 1\n1 2 3 4", "line 2: expected"),
        ("0 1 1\n1.5 2 3", "line 2: expected"),
        ("0 1 1\n-1 2 3", "line 2: .*from 0"),
        ("0,1,\n1,2,3", "line 1: expected"),
        ("0 1 nan", "line 1: .*not finite"),
        ("0 1 1\n0 2 1e999", "line 2: .*not finite"),
        ("0 1 0,5", "line 1: .*decimal point"),
        ("0;1;0,5", "line 1: .*decimal point"),
        ("My model\n0 1 1", "line 1: .*must start with #"),
        ("1000000000000 1\n1 2 1", "line 1: .*at most"),
        ("0 1000000000000 1", "line 1: .*from 0 to"),
        ("p qubo 0 4 1\n", "line 1: expected 'p qubo"),
        ("p qubo 0 4 1 1\n0 1 1\n0 2 1", "line 1: .*1 diagonal entries, but there are 0"),
        (QUBO + QUBO, "line 7: expected"),
        ("# vartype=INTEGER\n0 1 1", "line 1: vartype must be"),
        ("# vartype=SPIN\n0 1 1\n# vartype=BINARY", "line 3: .*already said"),
        ("%%MatrixMarket matrix coordinate\n2 2 1\n1 2 1", "line 1: .*Matrix Market"),
        ("1,2,3\nc,2,3", "line 2: expected"),
        ("1 2 3\nc 2 3", "line 2: expected"),
        (EDGES.encode("utf-16"), "line 1: .*UTF-8"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
)
def test_a_malformed_file_names_the_line(read, content, message):
    with pytest.raises(ValueError, match=f"model: .*{message}"):
        read(content)


def test_units_cannot_contradict_the_file(read):
    with pytest.raises(ValueError, match="says that its units are binary"):
        read(QUBO, units="spin")


@given(st.text("0123456789 \n.-e#cpqubo,;", max_size=30))
def test_any_text_gives_a_model_or_a_value_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "noise"
    path.write_text("3 2\n1 2 5\n" + text)
    try:
        model = gl.read_model(path, units="spin")
    except ValueError as error:
        assert "line" in str(error)  # noqa: PT017
    else:
        assert model.n_units == 3


PUBLIC_FILES = {
    "G1.txt": 800,
    "G11.txt": 800,
    "G14.txt": 800,
    "G43.txt": 1000,
    "t2g10_5555": 100,
    "t3g5_5555": 125,
    "chimera128_001.txt": 128,
    "bqp50_1.qubo": 50,
    "bqp250_1.qubo": 250,
}


@pytest.mark.parametrize("name", PUBLIC_FILES)
def test_public_files(data, name):
    path, is_qubo, has_header = data / "models" / name, name.endswith("qubo"), name[0] in "Gt"
    model = gl.read_model(path, units=None if is_qubo or has_header else "spin")
    assert (model.n_units, model.units) == (PUBLIC_FILES[name], "binary" if is_qubo else "spin")
    table = np.loadtxt(path, comments=["#", "c", "p"], skiprows=int(has_header))
    entries = [(int(i) - (not is_qubo), int(j) - (not is_qubo), w) for i, j, w in table]
    run = gl.sample(model, 1, chains=8, beta=0.1, warmup=5, seed=0)
    np.testing.assert_allclose(run.energy[:, 0], objective(entries, run.final), rtol=1e-13)


SAVED = {
    "dense": changed(random_model(4, inputs=2), labels=["a", 7, (0, ("b", 1.5)), "=1+\u00e9\0"]),
    "sparse": changed(random_model(9, "binary", density=0.3), labels=range(1, 10)),
    "feed-forward": gl.BoltzmannMachine(None, input_weights=np.eye(2)).with_units("spin"),
    "empty": gl.BoltzmannMachine(scipy.sparse.csr_array((0, 0))),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_model_comes_back_whole(tmp_path, name):
    SAVED[name].save(tmp_path / "model")
    assert os.listdir(tmp_path) == ["model"]
    assert_same_model(gl.read_model(tmp_path / "model"), SAVED[name])
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert all(archive[key].dtype != object for key in archive)


def test_format_version_1_still_opens():
    folder = Path(__file__).with_name("formats")
    matrix = np.array([[0, 1.5, 0], [1.5, 0, -2], [0, -2, 0]])
    expected = gl.BoltzmannMachine(
        matrix,
        [0.25, 0, -1],
        input_weights=[[1], [2], [3]],
        units="spin",
        offset=7,
        labels=["a", 2, (3, "b")],
        input_offsets=[0.5],
    )
    assert_same_model(gl.read_model(folder / "model-1-dense.npz"), expected)
    sparse = gl.BoltzmannMachine(scipy.sparse.csr_array(matrix), labels=range(1, 4))
    assert_same_model(gl.read_model(folder / "model-1-sparse.npz"), sparse)


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "model.npz"
    SAVED["dense"].save(path)
    with pytest.raises(TypeError, match="cannot be saved"):
        changed(gl.lattice(1), labels=[b"bytes"]).save(path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.npz"):
        SAVED["sparse"].save(path)
    assert os.listdir(tmp_path) == ["model.npz"]
    assert_same_model(gl.read_model(path), SAVED["dense"])


def test_saving_keeps_links_and_permissions(tmp_path):
    path, link = tmp_path / "model.npz", tmp_path / "link"
    path.touch(0o600)
    link.symlink_to(path)
    SAVED["dense"].save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert_same_model(gl.read_model(path), SAVED["dense"])


def test_damage_to_a_saved_model_is_never_read_as_another_model(read, tmp_path):
    SAVED["sparse"].save(tmp_path / "whole")
    whole, refused = (tmp_path / "whole").read_bytes(), 0
    for k in range(0, len(whole), 3):
        for content in (whole[:k], whole[:k] + bytes([whole[k] ^ 1]) + whole[k + 1 :]):
            try:
                assert_same_model(read(content), SAVED["sparse"])
            except ValueError:
                refused += 1
    assert refused > len(whole) / 3


def test_other_archives_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    np.savez(path, couplings=np.eye(2))
    with pytest.raises(ValueError, match="not a model saved by Glauber"):
        gl.read_model(path)
    header = json.dumps({"format": "glauber-model", "version": 2}).encode()
    np.savez(path, header=np.frombuffer(header, np.uint8))
    with pytest.raises(ValueError, match=r"version 2.*upgrade"):
        gl.read_model(path)
