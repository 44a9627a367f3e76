"""The three calls of glauber.h, for a user's own Numba functions. They work from Python too.

All that a caller's machine code holds is the layout of a call, so it can be cached.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.errors import TypingError
from numba.extending import intrinsic
from numpy.typing import NDArray

from ..engine.backend.delta_rule import DeltaRule
from ..engine.backend.handle import Handle
from ..engine.backend.searcher import Searcher
from ..engine.sampling.stepper import Stepper
from ..kernels.backend.buffers import BUFFERS, DELTA, GIBBS, NEAREST, NOTHING, TYPE_CODES, Status
from . import capi

_WORD = ir.IntType(64)
_DISPATCH = ir.FunctionType(_WORD, [_WORD] * 4 + [ir.DoubleType()])
_MESSAGES = tuple(capi.message(status) for status in range(-1, len(Status) + 1))


def _buffer(context: Any, builder: Any, kind: Any, value: Any, written: bool) -> tuple[Any, Any]:
    """The fields of a `glauber_buffer`, and whether the array lies as one must."""
    if kind == types.none:
        return [_WORD(0), _WORD(0), _WORD(0), _WORD(NOTHING)], cgutils.true_bit
    array = context.make_array(kind)(context, builder, value)
    shape, strides = (cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides))
    sound, expected = cgutils.bool_t(kind.mutable or not written), array.itemsize
    for size, stride in zip(shape[::-1], strides[::-1], strict=True):
        is_unused = builder.icmp_signed("<=", size, _WORD(1))
        fits = builder.or_(is_unused, builder.icmp_signed("==", stride, expected))
        sound, expected = builder.and_(sound, fits), builder.mul(expected, size)
    sound = builder.or_(sound, builder.icmp_signed("==", expected, _WORD(0)))
    code = _WORD(TYPE_CODES.get(str(kind.dtype), 0))
    return [builder.ptrtoint(array.data, _WORD), *[_WORD(1), *shape][-2:], code], sound


def _typed_call(
    _: Any, handle: Any, kind: Any, read: Any, written: Any, count: Any, rate: Any
) -> Any:
    if handle != Handle._numba_type_:
        raise TypingError(f"a handle is a Stepper, a DeltaRule or a Searcher, not {handle}")
    for each in (*read, *written):
        if each != types.none and not (isinstance(each, types.Array) and each.ndim in (1, 2)):
            raise TypingError(f"a buffer is an array of one or two dimensions, not {each}")
    if not isinstance(count, types.Integer):
        raise TypingError(f"sweeps must be an integer, not {count}")

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        held, kind, inputs, outputs, count, rate = arguments
        table = context.make_helper(builder, handle, held).table
        given = [
            (*pair, False) for pair in zip(read, cgutils.unpack_tuple(builder, inputs), strict=True)
        ]
        given += [
            (*pair, True)
            for pair in zip(written, cgutils.unpack_tuple(builder, outputs), strict=True)
        ]
        given += [(types.none, None, False)] * (BUFFERS - len(given))
        words: list[Any] = []
        all_sound = cgutils.true_bit
        for each in given:
            fields, sound = _buffer(context, builder, *each)
            words, all_sound = words + fields, builder.and_(all_sound, sound)
        buffers = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, words))
        status = cgutils.alloca_once_value(builder, _WORD(Status.WRONG_LAYOUT.value))
        with builder.if_then(all_sound):
            dispatch = builder.load(builder.inttoptr(table, _DISPATCH.as_pointer().as_pointer()))
            values = table, kind, builder.ptrtoint(buffers, _WORD), count, rate
            builder.store(builder.call(dispatch, values), status)
        return builder.load(status)

    return types.int64(handle, types.int64, read, written, types.int64, types.float64), emit


_call: Any = intrinsic(_typed_call)


@numba.njit(nogil=True)
def gibbs(
    stepper: Stepper, start: NDArray[Any] | None, sweeps: int, end: NDArray[Any] | None
) -> int:
    """Move the chains to `start`, sweep, and write their states to `end`. Gives a status.

    Both are int8 (chains, units), and may be the same array or None.
    """
    return int(_call(stepper, GIBBS, (start,), (end,), sweeps, 0.0))


@numba.njit(nogil=True)
def delta(
    rule: DeltaRule,
    x: NDArray[Any],
    y: NDArray[Any],
    rate: float,
    coef: NDArray[Any],
    intercept: NDArray[Any],
) -> int:
    """One pass of the delta rule, which updates `coef` and `intercept`. Gives a status."""
    return int(_call(rule, DELTA, (x, y), (coef, intercept), 0, rate))


@numba.njit(nogil=True)
def nearest(
    searcher: Searcher, queries: NDArray[Any], distances: NDArray[Any], indices: NDArray[Any]
) -> int:
    """Fill float64 `distances` and int64 `indices`, both (queries, k). Gives a status."""
    return int(_call(searcher, NEAREST, (queries,), (distances, indices), 0, 0.0))


@numba.njit(nogil=True)
def message(status: int) -> str:
    """What a status means."""
    place = status + 1
    return _MESSAGES[place if 0 <= place < len(_MESSAGES) else len(_MESSAGES) - 1]
