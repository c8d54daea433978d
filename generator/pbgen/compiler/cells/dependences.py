"""Which cells must come before which, as directions, and the loop orders that respect them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

import sympy

from pbgen.compiler.cells.affine import Conditions, equal, is_possible
from pbgen.compiler.cells.regions import Writer
from pbgen.compiler.cells.trace import Access

Direction = tuple[int, ...]  # on each axis, the sign of the step from the cell read to the reader
ANY = (-1, 0, 1)


@dataclass(frozen=True)
class Dependence:
    writer: Writer
    read: Access
    direction: Direction


@dataclass(frozen=True)
class Order:
    axes: tuple[int, ...]  # the outermost first
    signs: tuple[int, ...]  # by axis: +1 rises

    def steps(self, direction: Direction) -> tuple[int, ...]:
        """A direction as the loops see it. It must lead with a step forwards."""
        return tuple(direction[axis] * self.signs[axis] for axis in self.axes)

    def allows(self, direction: Direction) -> bool:
        return self.steps(direction) >= (0,) * len(self.axes)


def directions(
    writer: Writer, region: Conditions, read: Access, whole: tuple[int, ...]
) -> Iterator[Direction]:
    """Every one that may occur. Along the `whole` axes, cells are computed together."""
    given = (*writer.array.bounds, *region)
    options: list[dict[int, Conditions]] = []
    for axis, (x, (low, high, _, ghost)) in enumerate(
        zip(writer.array.cell, read.axes, strict=True)
    ):
        if axis in whole or low == high == x:
            options.append({0: ()})
        elif low is None or ghost in ("wrap", "reflect", "symmetric"):
            options.append(dict.fromkeys(ANY, ()))
        else:
            options.append(_signs(x, low, high, axis) | ({0: ()} if ghost == "edge" else {}))
    for direction in product(*options):
        conditions = [c for own, sign in zip(options, direction, strict=True) for c in own[sign]]
        if not conditions or is_possible((*given, *conditions)):
            yield direction


def _signs(x: sympy.Expr, low: sympy.Expr, high: sympy.Expr, axis: int) -> dict[int, Conditions]:
    if low == high and (x - low).is_Integer:
        return {int(sympy.sign(x - low)): ()}
    y = sympy.Symbol(f"@read{axis}", integer=True, nonnegative=True)
    steps = {-1: (y - x - 1,), 0: equal(x, y), 1: (x - y - 1,)}
    return {sign: (y - low, high - y, *step) for sign, step in steps.items()}


def reaches(dependence: Dependence, ours: list[Conditions], theirs: list[Conditions]) -> bool:
    """Whether, from a cell in one set of regions, the read may find a cell in the other."""
    cell, conditions = dependence.writer.array.cell, list[Any]()
    read = sympy.symbols(f"@read:{len(cell)}", integer=True, nonnegative=True)
    for x, y, sign, (low, high, _, ghost) in zip(
        cell, read, dependence.direction, dependence.read.axes, strict=True
    ):
        conditions += [sign * (x - y) - 1] if sign else equal(x, y)
        conditions += [] if low is None or isinstance(ghost, str) else [y - low, high - y]
    moved = dict(zip(cell, read, strict=True))
    return any(
        is_possible((*conditions, *here, *(sympy.S(c).xreplace(moved) for c in there)))
        for here, there in product(ours, theirs)
    )
