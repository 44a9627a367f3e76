"""Tables from the array files of NumPy and MATLAB. Nothing is ever unpickled."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from .. import memory
from .table import Table, chosen

_PICKLED = np.empty((), object)
"""Stands for an array that only unpickling could give."""


def read_npy(file: Any) -> Table:
    with _parsing():
        array = _without_pickles(file)
    return _as_table("the array", array)


def read_npz(file: Any, key: str | None, flatten: bool) -> Table:
    with _parsing(), np.load(file, allow_pickle=False) as archive:
        if {"format", "shape", "data"} <= set(archive):
            file.seek(0)
            arrays: dict[str, Any] = {key or "data": scipy.sparse.load_npz(file)}
        else:
            arrays = {
                name: _without_pickles(archive.zip.open(f"{name}.npy"))
                for name in archive
                if key not in archive or name == key or _holds_vector(archive, name)
            }
    for name, array in arrays.items():
        if flatten and isinstance(array, np.ndarray) and array.ndim > 2:
            arrays[name] = array.reshape(len(array), math.prod(array.shape[1:]))
    shapes = {array.shape for array in arrays.values()}
    if key is None and len(arrays) > 1 and len(shapes) == 1 and len(shapes.pop()) == 1:
        return _of_columns(arrays)
    return _pick(arrays, key)


def read_mat(file: Any, key: str | None) -> Table:
    with _parsing():
        variables = scipy.io.loadmat(file)
    arrays = (_fields(name, value) for name, value in variables.items() if name[:2] != "__")
    return _pick({name: array for fields in arrays for name, array in fields}, key)


def read_hdf_mat(file: Any, key: str | None) -> Table:
    """MATLAB's version 7.3."""
    import h5py

    arrays: dict[str, Any] = {}

    def collect(path: str, node: Any) -> None:
        if path.startswith("#") or node.attrs.get("MATLAB_class", b"char") == b"char":
            return
        name = path.replace("/", ".")
        if "MATLAB_sparse" in node.attrs:
            shape = int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
            parts: Any = tuple(np.asarray(node.get(part, ())) for part in ("data", "ir", "jc"))
            arrays[name] = scipy.sparse.csc_array(parts, shape=shape)
        elif isinstance(node, h5py.Dataset):
            arrays[name] = np.asarray(node).T  # MATLAB stores columns first

    with _parsing(), h5py.File(file) as archive:
        archive.visititems(collect)
    return _pick(arrays, key)


@contextmanager
def _parsing() -> Iterator[None]:
    """On a damaged file these libraries raise errors of nearly every type."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"the file is damaged or cut short ({error})") from error


def _without_pickles(file: Any) -> Any:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return _PICKLED


def _holds_vector(archive: Any, name: str) -> bool:
    """From its header alone, so that the large arrays that `key` passes over cost nothing."""
    with archive.zip.open(f"{name}.npy") as file:
        is_plain = np.lib.format.read_magic(file) == (1, 0)
        return is_plain and np.lib.format.read_array_header_1_0(file)[0][1:] in ((), (1,))


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A MATLAB variable, or each field of a struct as `name.field`."""
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            if hasattr(inner := value[field].item(), "dtype"):
                yield from _fields(f"{name}.{field}", inner)
    else:
        yield name, value


def _pick(arrays: dict[str, Any], key: str | None) -> Table:
    # MATLAB gives two axes to scalars and vectors too.
    matrices = [name for name, array in arrays.items() if _is_table(array) and min(array.shape) > 1]
    name = chosen("array", matrices if matrices and key is None else arrays, key)
    table = _as_table(f"the array {name!r}", arrays[name])
    for other, array in arrays.items():
        if other != name and isinstance(array, np.ndarray) and array.size in (1, *array.shape):
            table.beside[other] = array.ravel()
    return table


def _of_columns(vectors: dict[str, Any]) -> Table:
    columns = [as_column(f"the array {name!r}", vector) for name, vector in vectors.items()]
    return Table(
        np.hstack([column.numbers for column in columns]),
        {at: column.words[0] for at, column in enumerate(columns) if column.words},
        names=list(vectors),
        truths=frozenset(at for at, column in enumerate(columns) if column.truths),
    )


def as_column(what: str, vector: Any) -> Table:
    """An array of numbers or of text, as a table of one column."""
    if vector.dtype.kind in "US":
        words = np.array([word.strip() or None for word in vector.astype(str).tolist()], object)
        return Table(np.full((len(words), 1), np.nan), {0: words})
    if vector.dtype.kind == "O":
        raise ValueError(f"{what} holds objects: save it as numbers, or as text by astype(str)")
    column = _as_table(what, vector[:, None])
    return replace(column, truths=frozenset([0] * (vector.dtype == bool)))


def _is_table(array: Any) -> bool:
    return array.ndim == 2 and array.dtype.kind in "biuf"


def _as_table(what: str, array: Any) -> Table:
    if array.dtype.kind not in "biuf":
        held = "objects" if array.dtype.kind == "O" else array.dtype
        raise ValueError(f"{what} holds {held}: save it as a plain array of real numbers")
    if not _is_table(array):
        raise ValueError(f"{what} has shape {array.shape}, but a table has two axes")
    if not isinstance(array, np.ndarray):  # sparse
        size = math.prod(array.shape) * array.dtype.itemsize
        memory.require(size, f"{what}, with its zeros,", "save a part of it")
        with _parsing():
            if hasattr(array, "check_format"):
                array.check_format()  # SciPy's loops would trust a damaged index
            array = array.toarray()
    return Table(array)
