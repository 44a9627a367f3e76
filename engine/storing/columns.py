"""The Zarr arrays of a run: their shapes, their chunks and their metadata."""

import math
from typing import Any, NamedTuple

from ..sampling.chain_set import ChainSet
from .folder import Header

CHUNK_BYTES = {"float64": 2**20, "uint8": 2**21}
"""Before compression. A checkpoint writes the last chunks again, so they are not larger."""

_ROW_BYTES = 2**25  # the chunks of all chains, which one process may have to fill together
_BLOCKS = 16, 4096  # the range of the most blocks of chains
_RUNGS_A_CHUNK = 8
_LONGEST_LINE = 2**22  # bytes of one draw in a chunk


class Column(NamedTuple):
    """An array that grows along its axis "draw"."""

    dtype: str
    axes: list[str]
    sizes: list[int]
    chunks: list[int]

    @property
    def along(self) -> int:
        return self.axes.index("draw")

    def metadata(self, draws: int) -> Header:
        is_bits = self.dtype == "uint8"
        blosc = {"cname": "lz4", "clevel": 1, "blocksize": 0, "typesize": 1 if is_bits else 8}
        blosc["shuffle"] = "noshuffle" if is_bits else "shuffle"
        return {
            "zarr_format": 3,
            "node_type": "array",
            "shape": [*self.sizes[: self.along], draws, *self.sizes[self.along + 1 :]],
            "data_type": self.dtype,
            "dimension_names": self.axes,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": self.chunks}},
            "chunk_key_encoding": {"name": "default"},
            "fill_value": 0 if is_bits else "NaN",
            "codecs": [
                {"name": "bytes", "configuration": {"endian": "little"}},
                {"name": "blosc", "configuration": blosc},
                {"name": "crc32c"},
            ],
            "attributes": {},
        }


def plan_columns(
    chains: ChainSet, kept: frozenset[str], draws: int, thin: int
) -> dict[str, Column]:
    # A block is the least that a worker can take. A short job gets few, and so few files.
    teams, seconds = chains.sweeping.teams, chains.sweeping.seconds * draws * thin
    most = min(max(int(teams * seconds), _BLOCKS[0]), _BLOCKS[1])
    block = chains.plan.width * -(-teams // most)
    blocks, rungs = -(-chains.chains // block), len(chains.betas)
    n_bytes = chains.target.model.n_units // 8 + 1
    axes = {  # size, and chunk
        "rung": (rungs, min(rungs, _RUNGS_A_CHUNK)),
        "chain": (chains.chains, min(block, chains.chains)),
        "pair": (chains.chains // 2, max(1, min(block, chains.chains) // 2)),
        "byte": (n_bytes, max(1, min(n_bytes, _LONGEST_LINE // min(block, chains.chains)))),
    }

    def column(dtype: str, *names: str) -> Column:
        others = [axes[name] for name in names if name != "draw"]
        line = math.prod(chunk for _, chunk in others) * (1 if dtype == "uint8" else 8)
        length = max(1, min(CHUNK_BYTES[dtype], _ROW_BYTES // blocks) // line)
        # A small chunk is worth a file only if the run has no more to put in it.
        length = max(length, min(draws, CHUNK_BYTES[dtype] // 8 // line))
        sizes, chunks = zip(*(axes.get(name, (0, length)) for name in names), strict=True)
        return Column(dtype, list(names), list(sizes), list(chunks))

    shapes: dict[str, Any] = dict.fromkeys(
        ("energy", "magnetization"), ("float64", "chain", "draw")
    )
    if "states" in kept:
        shapes["states"] = "uint8", "chain", "draw", "byte"
    if chains.is_tempered:
        for name, (dtype, *names) in list(shapes.items()):
            if name != "states" or "ladder" in kept:
                shapes[f"ladder_{name}"] = dtype, "rung", *names
        shapes["ladder_overlap"] = "float64", "rung", "pair", "draw"
    return {name: column(*shape) for name, shape in shapes.items()}
