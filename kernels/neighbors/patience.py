"""How far a search goes on. Python calls these as they are, and `backend` compiles them."""

from typing import Any


def allowance_at(share_seen: float, usual: float, restart: float) -> float:
    """A query may waste a share of what the next scan would cost. Doubts come early."""
    return float(usual + restart * 0.8 * min(share_seen, 1.0) ** 0.75)


def widened(distance: Any) -> Any:
    """Past the reach of a tree's own rounding and underflow."""
    return distance * (1 + 1e-9) + 1e-155
