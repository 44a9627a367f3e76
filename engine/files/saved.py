"""Glauber's own model file: an `.npz` archive without pickles, as docs/files.md describes."""

import json
import os
import zipfile
import zlib
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy.sparse

from .. import memory
from ..models.machine import BoltzmannMachine
from .atomic import replacing

FORMAT = "glauber-model"
VERSION = 1

_VECTORS = ("biases", "input_weights", "input_offsets")
_SPARSE_PARTS = ("data", "indices", "indptr")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError)


def save_model(model: BoltzmannMachine, path: str | os.PathLike[str]) -> None:
    arrays = {name: array for name in _VECTORS if (array := getattr(model, name)) is not None}
    if isinstance(couplings := model.couplings, np.ndarray):
        kind, arrays["couplings"] = "dense", couplings
    elif couplings is not None:
        kind = "sparse"
        arrays |= {f"couplings_{part}": getattr(couplings, part) for part in _SPARSE_PARTS}
    else:
        kind = "none"
    header = {
        "format": FORMAT,
        "version": VERSION,
        "couplings": kind,
        "arrays": list(arrays),
        "units": model.units,
        "offset": model.offset,
        "labels": _encode_labels(model.labels),
    }
    text = json.dumps(header, default=_refuse_label)
    with replacing(Path(path)) as file:
        np.savez(file, header=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_model(file: IO[bytes]) -> BoltzmannMachine:
    try:
        with np.load(file, allow_pickle=False) as archive:
            size = sum(member.file_size for member in archive.zip.infolist())
            memory.require(2 * size, "reading this model", "use a machine with more")
            return _from_archive(archive)
    except _DAMAGE as error:
        raise ValueError(f"the saved model is damaged or cut short ({error})") from error


def _from_archive(archive: Any) -> BoltzmannMachine:
    header = json.loads(archive["header"].tobytes()) if "header" in archive else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("this archive is not a model saved by Glauber")
    if header["version"] != VERSION:
        raise ValueError(
            f"the model has format version {header['version']}, and this Glauber reads "
            f"version {VERSION}: upgrade Glauber"
        )
    # The header lists the arrays, so that a damaged name cannot pass for an absent array.
    arrays = {name: archive[name] for name in header["arrays"]}
    couplings = arrays["couplings"] if header["couplings"] == "dense" else None
    if header["couplings"] == "sparse":
        data, indices, indptr = (arrays[f"couplings_{part}"] for part in _SPARSE_PARTS)
        couplings = scipy.sparse.csr_array((data, indices, indptr), shape=(len(indptr) - 1,) * 2)
    return BoltzmannMachine(
        couplings,
        units=header["units"],
        offset=header["offset"],
        labels=_decode_labels(header["labels"]),
        **{name: arrays.get(name) for name in _VECTORS},
    )


def _encode_labels(labels: Sequence[Hashable] | None) -> object:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    return labels


def _decode_labels(value: Any) -> Any:
    if isinstance(value, dict):
        return range(*value["range"])
    return tuple(map(_decode_labels, value)) if isinstance(value, list) else value


def _refuse_label(label: object) -> object:
    if isinstance(label, np.generic):
        return label.item()
    raise TypeError(f"the label {label!r} cannot be saved: use strings, numbers or tuples of them")
