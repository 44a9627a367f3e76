import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from glauber.engine.files.binary import read_binary


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "data.csv").write_text(text)
        return read_binary(tmp_path / "data.csv", **options)

    return run


@pytest.mark.parametrize(
    ("off", "on", "value"),
    [("0", "1", 0), ("-1", "+1", -1), ("false", "TRUE", 0), ("0.0", "1e0", 0)],
)
def test_codings(read, off, on, value):
    text = f"a,b\n{on},{off}\n{off},{off}\n"
    data = read(text)
    assert (data.labels, data.states.dtype) == (["a", "b"], np.int8)
    assert_array_equal(data.states, [[1, value], [value, value]])
    assert_array_equal(read(f"{text}NA,{on}\n{on},\n").states[2:], [[np.nan, 1], [1, np.nan]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n0,1\n\n1,2\n", "column 'b' has the value '2' on line 4"),
        ("0,1\n1,0.5\n", "column 2 has the value '0.5' on line 2"),
        ("a,b\n0,1\n1,yes\n", "column 'b' has the value 'yes' on line 3"),
        ("a,b\n0,1\n0,-1\n", "column 'b' has the value '-1' on line 3, but elsewhere"),
        ("my id,b\n7,1\n8,0\n", "--exclude 'my id'"),
        ("7,9\n0,1\n1,0\n", "pass --header"),
        ("0,,1\n1,,0\n1,NA,1\n", "column 2 has only missing values"),
        ("a,a\n0,1\n1,0\n", "2 units are named 'a'"),
        ("0,1,1\n1,0,0\n", "pass --transpose"),
    ],
)
def test_mistakes(read, text, cause):
    with pytest.raises(ValueError, match=f"data.csv: .*{re.escape(cause)}"):
        read(text)


def test_columns_are_excluded_by_name_or_place(read):
    text = "id,a,note,b\np1,0,fine,1\np2,1,,1\n"
    data = read(text, exclude=["id", "3"])
    assert (data.labels, data.states.tolist()) == (["a", "b"], [[0, 1], [1, 1]])
    with pytest.raises(ValueError, match="no column 'ID'; the columns are 'id', 'a'"):
        read(text, exclude=["ID"])


@pytest.mark.parametrize("header", ["", ",0,1,2\n", "cell,0.02,0.04,0.06\n", "cell,t1,t2,t3\n"])
def test_row_names_label_a_transposed_file(read, header):
    data = read(f"{header}c1,0,1,1\nc2,1,0,0\n", transpose=True)
    assert (data.labels, data.states.tolist()) == (["c1", "c2"], [[0, 1], [1, 0], [1, 0]])


def test_a_layout_beyond_doubt_is_transposed_with_a_notice(read):
    text = "0,1," * 1500 + "1\n" + "0,0," * 1500 + "1\n"
    data = read(text)
    assert (data.states.shape, len(data.notices)) == ((3001, 2), 1)
    with pytest.raises(ValueError, match="3,001 units"):
        read(text, transpose=False)
    assert read("0,1,1\n1,0,0\n", transpose=False).states.shape == (2, 3)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("ADHD.csv", (355, 19)),
        ("example15.npz", (40_000, 15)),
        ("example50.npz", (40_000, 50)),
        ("example15_spatiotemporal.mat", (40_000, 15)),
    ],
)
def test_public_data(data, name, shape):
    assert read_binary(data / "binary" / name).states.shape == shape
