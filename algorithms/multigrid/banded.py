"""Banded Cholesky, without square roots and without subtraction.

Eliminating a point joins its neighbours by new conductances. Each pivot is the sum of what is left
(Grassmann, Taksar and Heyman, 1985), so it is accurate at any contrast, and the last pivot of a
singular problem is exactly zero.
"""

from functools import partial
from math import prod
from typing import Any

import numpy as np

from pbgen.lang import View, checkpoint, fill, function, inline, scratch, select

from .levels import AXES, Cell, Level, moved
from .points import SUM, along_row


def reciprocal(pivot: Any) -> Any:
    """The one pivot of a singular problem that is zero pins its unknown."""
    return select(pivot > 0, 1 / pivot, 0)


def counts(level: Level) -> list[Any]:
    return [n - wall for n, wall in zip(level.shape, level.walls, strict=True)]


@inline
def numbering(level: Level) -> tuple[tuple[int, ...], int]:
    """The step along each axis, and the width of the band. The longest axis changes last."""
    sides = tuple(counts(level))
    steps = [
        prod(select((sides[k] < sides[axis] + (k > axis)), sides[k], 1) for k in AXES if k != axis)
        for axis in AXES
    ]
    return tuple(steps), max(*[steps[k] * (2 - level.walls[k]) for k in AXES])


@inline
def cost(level: Level) -> float:
    width = float(numbering(level)[1])
    return float(prod(counts(level))) * width * width


def number(level: Level, steps: tuple[int, ...], cell: Cell) -> Any:
    """-1 in a wall. A periodic axis is folded, 0, n - 1, 1, n - 2, ..., to stay within a band."""
    total, is_inside = 0, True
    for x, n, wall, step in zip(cell, level.shape, level.walls, steps, strict=True):
        x = select(x == n, 0, x)
        total += step * select(wall == 1, x - 1, select(2 * x < n, 2 * x, 2 * (n - x) - 1))
        is_inside &= x >= wall
    return select(is_inside, total, -1)


@inline
def each_cell(level: Level, body: Any) -> None:
    for i in range(level.shape[0]):
        for j in range(level.shape[1]):
            for k in range(level.shape[2]):
                body((i, j, k))


@inline
def enter(level: Level, steps: Any, f: View, band: View, x: View, cell: Cell) -> None:
    """band[p, 0] is the sink of p, and band[p, d] its conductance to p + d."""
    p = number(level, steps, cell)
    if p >= 0:
        x[p] = f[cell]
        band[p, 0] += level.sink[cell]
    for axis, faces in enumerate(level.faces):
        q = number(level, steps, moved(cell, axis, 1))
        low, high = min(p, q), max(p, q)
        if low < high:
            band[low if low >= 0 else high, high - low if low >= 0 else 0] += faces[cell]


@inline
def leave(level: Level, steps: Any, x: View, u: View, cell: Cell) -> None:
    p = number(level, steps, cell)
    u[cell] = u.dtype.type(x[p] if p >= 0 else 0.0)


def _joined(part: Any, old: Any, lost: Any) -> tuple[Any]:
    return (old + part * lost,)


@function
def eliminate(band: View, x: View) -> None:
    """Leaves the solution in `x`. Both run on, with zeros, for the width of the band."""
    width = band.shape[1] - 1
    for p in range(len(x) - width):
        sink, row = band[p, 0], band[p, 1:]
        band[p, 0] = inverse = reciprocal(sink + sum(row))
        for d in range(width):
            if row[d] > 0:
                part, later = row[d] * inverse, band[p + 1 + d, : width - d]
                x[p + 1 + d] += part * x[p]
                later[0] += part * sink
                along_row(partial(_joined, part), [later[1:]], [later[1:], row[d + 1 :]])
        if p % 64 == 63:
            checkpoint()
    for p in range(len(x) - width - 1, -1, -1):
        (pull,) = along_row(
            lambda a, b: (a * b,), [], [band[p, 1:], x[p + 1 : p + 1 + width]], [SUM]
        )
        x[p] = (x[p] + pull) * band[p, 0]


@function
def solve_banded(level: Level, f: View, u: View) -> None:
    steps, width = numbering(level)
    length = prod(counts(level)) + width
    band, x = scratch(np.float64, length, width + 1), scratch(np.float64, length)
    fill(band, 0)
    fill(x, 0)
    each_cell(level, lambda cell: enter(level, steps, f, band, x, cell))
    eliminate(band, x)
    each_cell(level, lambda cell: leave(level, steps, x, u, cell))
