"""One Gibbs decision: a fast screen with a known error, and the exact answer where it is unsure."""

import math
from typing import Any

import numpy as np

from ..compiler import inlined
from ..lanes import (
    LANES,
    Vector,
    convert,
    lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    rarely,
    to_bits,
)
from ..streams import Stream, draw_word
from .arrays import Block, Chill, Network, Packed
from .metropolis import flips
from .sigmoid import LOGIT_SCALE, SIGMOID_ERROR, chance_off


@inlined
def screen(logits: Vector, uniforms: Vector, packed: Packed) -> tuple[Any, Any]:
    """Bits for the lanes that turn on, and for those where that answer may be wrong."""
    saturated = minimum(maximum(logits >> packed.shift, -32768), 32767)
    return _compare(convert(saturated, np.int16), uniforms, packed.margin)


@inlined
def _compare(logits: Vector, uniforms: Vector, margin: int) -> tuple[Any, Any]:
    chance = chance_off(logits)
    too_close = uniforms + margin - chance <= min(2 * margin, 65535)
    return to_bits(uniforms >= chance), to_bits(too_close)


@inlined
def happens(chance: float, uniform: int, stream: Stream) -> bool:
    """Whether U < chance, for a real uniform U that begins with these 16 bits.

    Further digits of U are drawn only while they tie, so the rarest events keep their true rate.
    """
    digit = float(uniform)
    while True:
        chance = chance * 65536.0 - digit
        if not 0.0 < chance < 1.0:
            return chance >= 1.0
        digit = float(draw_word(stream) >> np.uint64(48))


@inlined
def leading_bits(chances: Vector) -> Vector:
    return convert(convert(minimum(chances * 65536, 65535), np.int32), np.uint16)


@inlined
def each_happens(chances: Vector, leading: Vector, uniforms: Vector, stream: Stream) -> Any:
    """Bits for the lanes in which `happens` holds. `leading` is `leading_bits(chances)`."""
    below, ties = np.uint32(~to_bits(uniforms >= leading)), np.uint32(~to_bits(uniforms != leading))
    while rarely(ties != 0):
        k = lowest_bit(ties)
        below = np.uint32(below | happens(lane(chances, k), lane(uniforms, k), stream) << k)
        ties = np.uint32(ties ^ (1 << k))
    return below


@inlined
def settle(network: Network, block: Block, position: int, bit: int, uniform: Any) -> bool:
    """Whether a unit turns on in the block's chain number `bit`, in float64."""
    unit = network.unit_at[position]
    if unit == network.position_of.size:
        return False
    start = network.starts[unit]
    skipped = start if network.shared_columns else np.uint64(0)
    received = 0.0
    for k in range(start, network.starts[unit + 1]):
        is_on = (block.words[network.position_of[network.columns[k - skipped]]] >> bit) & 1
        received += network.weights[k] * (1.0 if is_on else network.off_value)
    row = min(block.first_chain + bit, len(network.biases) - 1)
    logit = logit_of(block.gain, network.biases[row, unit] + received)
    return turns_on(logit, uniform, block.stream)


@inlined
def logit_of(gain: float, total_input: float) -> float:
    """An infinite input holds its unit even at a gain of zero."""
    return total_input if math.isinf(total_input) else gain * total_input


@inlined
def turns_on(logit: float, uniform: Any, stream: Stream) -> bool:
    """The exact decision, for a real uniform that begins with these 16 bits."""
    # Work with the less likely outcome, whose chance does not round to 1.
    odds = math.exp(-abs(logit))
    favours_off: bool = logit < 0
    upset = happens(odds / (1.0 + odds), 65535 - uniform if favours_off else uniform, stream)
    return upset == favours_off


@inlined
def propose(
    logits: Vector, uniforms: Vector, state: Any, packed: Packed, chill: Chill
) -> tuple[Any, Any]:
    """`screen`, or when annealing the Metropolis rule, which is never unsure."""
    if chill is None:
        return screen(logits, uniforms, packed)
    return np.uint32(state ^ flips(logits, uniforms, state, chill)), np.uint32(0)


@inlined
def decide(
    network: Network,
    packed: Packed,
    block: Block,
    position: int,
    logits: Vector,
    uniforms: Vector,
    by_chain: bool,
) -> Any:
    """Bits for the lanes that turn on. The lanes must not depend on each other.

    They are the block's chains at `position`, or else its one chain's positions from there on.
    """
    in_use = (1 << (block.size if by_chain else LANES)) - 1
    state = block.words[position] if by_chain else to_bits(load(block.words, position, LANES) != 0)
    on, unsure = propose(logits, uniforms, state, packed, block.chill)
    while rarely(unsure & in_use != 0):
        k = lowest_bit(unsure & in_use)
        bit = k if by_chain else 0
        is_on = settle(network, block, np.int64(position) + k - bit, bit, lane(uniforms, k))
        on = np.uint32(on & ~(1 << k) | is_on << k)
        unsure = np.uint32(unsure ^ (1 << k))
    return np.uint32(on & in_use)


@inlined
def decide_reals(logits: Vector, uniforms: Vector, stream: Stream) -> Any:
    """`decide` for 32 independent units whose logits are already known, as float32."""
    # Above zero, conversion rounds down. One more 65536th covers float32's own rounding.
    raised = minimum(maximum(logits * LOGIT_SCALE + 32768, 0), 65535)
    fixed = convert(convert(raised, np.int32) - 32768, np.int16)
    on, unsure = _compare(fixed, uniforms, SIGMOID_ERROR + 1)
    while rarely(unsure != 0):
        k = lowest_bit(unsure)
        is_on = turns_on(np.float64(lane(logits, k)), lane(uniforms, k), stream)
        on = np.uint32(on & ~(1 << k) | is_on << k)
        unsure = np.uint32(unsure ^ (1 << k))
    return on
