"""Glauber's own model file: an `.npz` archive without pickles, as docs/files.md describes."""

import os
from collections.abc import Hashable, Sequence
from typing import IO, Any

import numpy as np
import scipy.sparse

from ..models.machine import BoltzmannMachine
from .archive import Format

_FORMAT = Format("model", version=1)
_VECTORS = ("biases", "input_weights", "input_offsets")
_SPARSE_PARTS = ("data", "indices", "indptr")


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
        "couplings": kind,
        "units": model.units,
        "offset": model.offset,
        "labels": _encode_labels(model.labels),
    }
    _FORMAT.save(path, header, arrays, _refuse_label)


def load_model(file: IO[bytes]) -> BoltzmannMachine:
    return _FORMAT.load(file, _from_archive)


def _from_archive(header: dict[str, Any], arrays: dict[str, Any]) -> BoltzmannMachine:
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
