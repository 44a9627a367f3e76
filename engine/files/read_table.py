"""`read_table`: opens a data file of any kind."""

import gzip
import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from . import arrays
from .delimited import read_delimited
from .table import Table
from .workbook import read_workbook

_GZIP, _ZIP, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error)


def read_table(
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    header: bool | None = None,
    flatten: bool = False,
) -> Table:
    """Read delimited text, a workbook, or an array of NumPy or MATLAB. The content tells which.

    Args:
        path: The file, which may be compressed with gzip.
        key: The array or the sheet, where there are several.
        header: Whether the first row of text or a sheet holds names. None tells from the content.
        flatten: Whether an archive's array may have more axes, which then run along its rows.
    """
    with open(path, "rb") as file, naming(path):
        try:
            table = _read(file, key, header, flatten)
        except _DAMAGE as error:
            raise ValueError(f"the file is damaged or cut short ({error})") from error
        if not table.numbers.size:
            raise ValueError("the file holds no data")
    return table


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Puts the file's name before any complaint about its content."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _read(
    file: io.BufferedReader | gzip.GzipFile, key: str | None, header: bool | None, flatten: bool
) -> Table:
    start = file.peek(512)
    if start.startswith(_GZIP):
        with gzip.GzipFile(fileobj=file) as unpacked:
            return _read(unpacked, key, header, flatten)
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise ValueError("this is a tar archive: unpack it first")
    if start.startswith(b"MATLAB 5.0 MAT"):
        return arrays.read_mat(file, key)
    if start.startswith(b"MATLAB 7.3 MAT"):
        return arrays.read_hdf_mat(file, key)
    if start.startswith(_ZIP) and _holds_arrays(file):
        return arrays.read_npz(file, key, flatten)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        return read_workbook(file, key, header)
    if key is not None:
        raise ValueError("--key picks an array or a sheet, but this file holds just one table")
    if start.startswith(b"\x93NUMPY"):
        return arrays.read_npy(file)
    return read_delimited(file, header)


def _holds_arrays(file: io.BufferedIOBase) -> bool:
    with zipfile.ZipFile(file) as archive:
        members = archive.namelist()
    file.seek(0)
    return any(member.endswith(".npy") for member in members)
