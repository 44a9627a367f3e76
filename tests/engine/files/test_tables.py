import gzip
import io
import re

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from glauber.engine.files.read_table import read_table

NAN = np.nan
NAMES = ["a", "b c", "d"]
VALUES = np.array([[0, 1.5, 1], [1, 0, -2], [0, 0, 1], [1, 1, 0]])
FRAME = pd.DataFrame(VALUES, columns=NAMES)
CLEAN = FRAME.to_csv(index=False)
BARE = FRAME.to_csv(index=False, header=False)


@pytest.fixture
def read(tmp_path):
    def run(content, **options):
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "data", **options)

    return run


def saved(write, *arguments, **options):
    write(buffer := io.BytesIO(), *arguments, **options)
    return buffer.getvalue()


def save_hdf_mat(file, variables):
    """As MATLAB's save -v7.3 lays a file out."""
    with h5py.File(file, "w", userblock_size=512) as archive:
        for name, value in variables.items():
            if scipy.sparse.issparse(value):
                node = archive.create_group(name)
                node.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
                node["jc"] = value.indptr.astype(np.uint64)
                if value.nnz:
                    node["data"], node["ir"] = value.data, value.indices.astype(np.uint64)
            else:
                node = archive.create_dataset(name, data=value.T)
            node.attrs["MATLAB_class"] = np.bytes_("char" if value.dtype == "u2" else "double")
    file.seek(0)
    file.write(b"MATLAB 7.3 MAT-file")


def save_sheets(file, **sheets):
    with pd.ExcelWriter(file) as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False)


WITH_NAMES = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "spaces": FRAME.to_csv(index=False, sep=" "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "title": "My survey\n\n" + CLEAN,
    "padded titles": "My survey,,\nYear,2024,\n" + CLEAN,
    "title with commas": "Monday, May 3, 2021, Leiden\n" + CLEAN,
    "comments": "# one\n" + CLEAN + "# two\n",
    "quoted": FRAME.to_csv(index=False, quoting=1),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in the data": "a,b c,d\n" + BARE.replace("\n", ",\n"),
    "trailing delimiter in the header": "a,b c,d,\n" + BARE,
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "pandas index": FRAME.to_csv(),
    "R write.csv": FRAME.set_axis(list("1234")).to_csv(quoting=2),
    "R write.table": FRAME.to_csv(sep=" ", index_label=False),
    "savetxt": saved(np.savetxt, VALUES, delimiter=",", header="a,b c,d"),
    "gzip": gzip.compress(CLEAN.encode()),
    "xlsx": saved(FRAME.to_excel, startrow=2, startcol=1, index=False),
    "xlsx with an index": saved(FRAME.to_excel),
    "xlsx with notes": saved(save_sheets, notes=pd.DataFrame({"by": ["me"]}), data=FRAME),
}
WITHOUT_NAMES = {
    "csv": BARE,
    "title": "My survey,,\n" + BARE,
    "aligned": "".join(f"  {a} {b}   {c} \n" for a, b, c in VALUES),
    "savetxt": saved(np.savetxt, VALUES, header="spikes"),
    "npy": saved(np.save, VALUES),
    "npy.gz": gzip.compress(saved(np.save, VALUES)),
    "npz": saved(np.savez, x=VALUES, times=np.arange(4), notes=np.array([{}])),
    "sparse npz": saved(scipy.sparse.save_npz, scipy.sparse.csr_array(VALUES)),
    "mat": saved(scipy.io.savemat, {"x": VALUES, "dt": 0.02, "t": np.arange(4), "by": "me"}),
    "sparse mat": saved(scipy.io.savemat, {"x": scipy.sparse.csc_array(VALUES)}),
    "struct": saved(scipy.io.savemat, {"run": {"x": VALUES, "dt": 0.02}}),
    "mat 7.3": saved(save_hdf_mat, {"run/x": VALUES, "by": np.ones((2, 2), "u2")}),
    "sparse mat 7.3": saved(save_hdf_mat, {"x": scipy.sparse.csc_array(VALUES)}),
}


@pytest.mark.parametrize(
    ("content", "names"),
    [pytest.param(content, NAMES, id=form) for form, content in WITH_NAMES.items()]
    + [pytest.param(content, None, id=f"bare {form}") for form, content in WITHOUT_NAMES.items()],
)
def test_every_form_gives_the_same_table(read, content, names):
    table = read(content)
    assert (table.names, table.words) == (names, {})
    assert_array_equal(table.numbers, VALUES)


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("0,1,2\n0,1,1\n1,0,0\n", ["0", "1", "2"], 2),
        (",0,1\n0,0,1\n1,1,1\n2,1,0\n", ["0", "1"], 3),
        ("101,7,33\n0,1,1\n1,0,0\n", ["101", "7", "33"], 2),
        ("# a b\n0 1\n1 1\n", ["a", "b"], 2),
        ("NA,b\n0,1\n1,1\n", ["NA", "b"], 2),
        (",b,c\n0,1,1\n1,1,0\n0,0,0\n", ["", "b", "c"], 3),
        ("party,vote\nleft,y\nright,n\n", ["party", "vote"], 2),
        ("a\n0\n1\n", ["a"], 2),
        ("left,y\nright,n\nleft,n\n", None, 3),
        ("5.1,3.5,rose\n4.9,3.0,iris\n4.7,3.2,iris\n", None, 3),
        ("0,x,1\n0,1,1\n1,0,0\n", None, 3),
        (",0,1\n0,1,1\n1,0,0\n1,1,1\n", None, 4),
        ("1,,\n0,1,1\n1,0,0\n", None, 3),
        ("c1,0,,,\nc2,0,1,1,0\nc3,1,0,0,1\n", None, 3),
        ("True,False\nFalse,False\n", None, 2),
    ],
)
def test_a_header_is_told_from_data(read, text, names, rows):
    table = read(text)
    assert (table.names, len(table.numbers)) == (names, rows)


def test_guesses_are_reported_and_can_be_overruled(read):
    text = "Title\n0,1,2\n0,1,1\n1,0,0\n"
    assert [notice.count("line") for notice in read(text).notices] == [1, 1]
    assert read(text, header=False).numbers.shape == (3, 3)
    assert read("0,1\n1,1\n", header=True).names == ["0", "1"]


def test_words_and_missing_values(read):
    table = read(',x,kind\nr1,NA,cat\nr2,2,\nr3,TRUE,"a, b"\nr4,nan,7\n')
    assert_array_equal(table.numbers, [[NAN, NAN], [2, NAN], [1, NAN], [NAN, 7]])
    assert {column: list(words) for column, words in table.words.items()} == {
        1: ["cat", None, "a, b", None]
    }
    assert table.row_names == ["r1", "r2", "r3", "r4"]


def test_blocks_join_exactly(read):
    values = np.zeros((40_000, 3))
    values[-1] = 0.1, 2**24 + 1, NAN
    table = read("0,0,0\n" * 39_999 + "0.1,16777217,late\n")
    assert_array_equal(table.numbers, values)
    assert table.describe(39_999, 2) == "column 3 has the value 'late' on line 40000"
    assert read("0,1\n1,1\n").numbers.dtype == np.int8


def test_a_thousands_mark_is_never_guessed(read):
    assert list(read("a\tb\n1,234\t1\n999\t2\n").words[0]) == ["1,234", None]
    assert list(read("a;b\n1.234;1,5\n999;2,5\n").words[0]) == ["1.234", None]
    assert read("a;b\n1,234;1\n999;2\n").numbers[0, 0] == 1.234


def test_logical_and_empty_sparse_matrices(read):
    assert_array_equal(read(saved(scipy.io.savemat, {"x": VALUES > 0})).numbers, VALUES > 0)
    silent = saved(save_hdf_mat, {"x": scipy.sparse.csc_array((4, 3))})
    assert_array_equal(read(silent).numbers, np.zeros((4, 3)))


@pytest.mark.parametrize(
    "content",
    [
        saved(np.savez, x=VALUES, y=-VALUES),
        saved(scipy.io.savemat, {"x": VALUES, "y": -VALUES}),
        saved(save_hdf_mat, {"x": VALUES, "y": -VALUES}),
        saved(save_sheets, x=FRAME, y=-FRAME),
    ],
    ids=["npz", "mat", "mat 7.3", "xlsx"],
)
def test_a_key_picks_one_of_several(read, content):
    assert_array_equal(read(content, key="y").numbers, -VALUES)
    for key in (None, "z"):
        with pytest.raises(ValueError, match=r"--key.*'x', 'y'"):
            read(content, key=key)


MISTAKES = {
    "no data": "\n\n",
    "a header, but no data": "a,b\n",
    "line 6: expected 3 cells as in other rows, not 2": CLEAN + "1,0",
    "line 6: expected 3 cells as in other rows, not 4": CLEAN + "1,0,1,1\n",
    "line 1: expected 3 cells as in other rows, not 4": "a,b,c,d\n" + BARE,
    "line 1: expected 3 cells as in other rows, not 2": "0,1\n" + BARE,
    "line 6: a quoted cell": CLEAN + '1,"0,1\n1,1,1\n',
    "not UTF-8": "caf\xe9,b\n0,1\n".encode("latin-1"),
    "UTF-8 text": CLEAN.encode("utf-16-le"),
    "holds objects": saved(np.save, np.array([[{}]])),
    "has shape (2, 2, 2)": saved(np.savez, x=np.ones((2, 2, 2))),
    "holds complex128": saved(np.save, VALUES * 1j),
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_bad_file_is_named_with_the_cause(read, cause):
    with pytest.raises(ValueError, match=f"data: .*{re.escape(cause)}"):
        read(MISTAKES[cause])


@pytest.mark.parametrize("form", ["gzip", "xlsx", "npy", "npz", "mat", "mat 7.3"])
def test_a_file_that_is_cut_short(read, form):
    content = (WITH_NAMES | WITHOUT_NAMES)[form]
    with pytest.raises(ValueError, match="data: the file is damaged"):
        read(content[:-20])
