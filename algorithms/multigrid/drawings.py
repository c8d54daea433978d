"""Draws the tuned cycle shapes for `pbgen explain`."""

from collections.abc import Iterator, Mapping
from typing import Any

from .cycles import LEVELS, MOST_STEPS

SIDE = 256  # of the square that is drawn
WIDEST = 88
KEY = "a digit is so many red-black sweeps, D a direct solve, J Jacobi, S SOR, and . a restriction"


def visits(
    config: Mapping[str, Any], dtype: str, level: float, side: int, allowance: int = MOST_STEPS
) -> Iterator[tuple[int, str]]:
    """What `cycle` does, in order: each side, and its mark."""

    def setting(name: str) -> Any:
        return config[f"cycle[{dtype},{level:.12g}].{name}"].at(side * side)

    rule = setting("serial") if side > 2 else "direct"
    if rule not in ("steps", "full"):
        yield side, rule[0].upper()
        return
    count, sweeps = min(setting("steps"), allowance), str(setting("sweeps"))
    share = min(max(allowance // (count + (rule == "full")), 1) * 4, MOST_STEPS)
    coarser = list(visits(config, dtype, LEVELS[setting("cycle_level")], side // 2, share))
    yield from [(side, "."), *coarser] * (rule == "full")
    yield from [(side, sweeps), *coarser, (side, sweeps)] * count


def drawings(config: Mapping[str, Any]) -> Iterator[str]:
    yield f"Cycle shapes on {SIDE} x {SIDE} points. Time runs to the right:"
    yield KEY
    for dtype in ("float32", "float64"):
        for level in LEVELS:
            path = list(visits(config, dtype, level, SIDE))
            more = f", the first {WIDEST} of {len(path)} visits" * (len(path) > WIDEST)
            yield f"  {dtype}, accuracy {level:.0e}{more}"
            for side in sorted({side for side, _ in path}, reverse=True):
                marks = "".join(mark if own == side else " " for own, mark in path[:WIDEST])
                yield f"  {side:5} {marks}".rstrip()
