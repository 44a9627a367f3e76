"""Checks of arguments. Each returns the value in its normal form, or names what is wrong."""

import math
import numbers
import secrets
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

Number = TypeVar("Number", int, float)
Array = TypeVar("Array", bound=NDArray[Any])


def integer(name: str, value: object, minimum: int, maximum: float = 2**62) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    if int(value) > maximum:
        raise ValueError(f"{name} can be at most {maximum:.1e}")
    return int(value)


def real(name: str, value: object) -> float:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value}")
    return float(value)


def positive(name: str, value: object, or_zero: bool = False) -> float:
    if (number := real(name, value)) < 0 or (number == 0 and not or_zero):
        raise ValueError(f"{name} must be {'at least' if or_zero else 'above'} 0, not {value}")
    return number


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def unless_auto(
    check: Callable[..., Number], name: str, value: object, *rules: Any
) -> Number | None:
    """None for "auto", and otherwise the checked number."""
    if not isinstance(value, str):
        return check(name, value, *rules)
    if value != "auto":
        raise ValueError(f"{name} must be a number or 'auto', not {value!r}")
    return None


def beta(value: object) -> float:
    if (number := real("beta", value)) < 0:
        raise ValueError(f"beta is an inverse temperature and cannot be negative, but is {number}")
    return number


def betas(values: ArrayLike | str, name: str = "betas") -> NDArray[np.float64] | None:
    """None for "auto"."""
    if isinstance(values, str) and values == "auto":
        return None
    if isinstance(values, str) or (array := finite_array(name, values)).ndim != 1:
        raise ValueError(f"{name} must be 'auto' or a list of inverse temperatures, not {values!r}")
    if not array.size:
        raise ValueError(f"{name} is empty")
    if array.min() < 0:
        raise ValueError(f"an inverse temperature cannot be negative, but {name} has {array.min()}")
    return array


def choice(name: str, value: object, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        *others, last = map(repr, options)
        raise ValueError(f"{name} must be {', '.join(others)} or {last}, not {value!r}")
    return value


def seed(value: object) -> int:
    """A fresh seed has 53 bits, so that it survives JSON."""
    if value is None:
        return secrets.randbits(53)
    if isinstance(value, np.random.Generator):
        return int(value.integers(2**53))
    return integer("seed", value, 0, math.inf)


def numeric_array(name: str, values: ArrayLike) -> NDArray[Any]:
    if scipy.sparse.issparse(values):
        raise TypeError(f"{name} must be a dense array")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked entries; fill them first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} has rows of different lengths, so it has no shape") from error
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def refuse_masked(name: str, values: Any) -> None:
    """Comes before scikit-learn's checks, which would drop a mask in silence."""
    if isinstance(values, np.ma.MaskedArray):
        numeric_array(name, values)


def refuse_sparse_or_masked(name: str, values: Any) -> None:
    if scipy.sparse.issparse(values):
        raise TypeError(f"{name} is sparse, but dense data is required: pass {name}.toarray()")
    refuse_masked(name, values)


def finite_array(name: str, values: ArrayLike) -> NDArray[np.float64]:
    """A read-only float64 copy."""
    array = np.array(numeric_array(name, values), dtype=np.float64, order="C")
    if not np.isfinite(array).all():
        index = first_true(~np.isfinite(array))
        raise not_finite(name, index, array[index])
    return read_only(array)


def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> NDArray[np.float64]:
    """A finite float64 copy, which may be written."""
    if (array := finite_array(name, values)).shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")
    array.flags.writeable = True
    return array


def not_finite(name: str, index: tuple[int, ...], value: float) -> ValueError:
    kind = "NaN" if math.isnan(value) else "infinite"
    return ValueError(f"{name} must be finite, but {entry(name, index)} is {kind}")


def first_true(flags: NDArray[np.bool_]) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(flags.argmax(), flags.shape)))


def entry(name: str, index: tuple[int, ...]) -> str:
    return f"{name}{list(index)}" if index else name


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
