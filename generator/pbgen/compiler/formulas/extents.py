"""The sizes in a formula. One that depends on run time is kept as its factors, so that the compiler
can still tell what divides it."""

import math
from dataclasses import dataclass
from typing import Any

from pbgen.compiler import ir
from pbgen.compiler.declarations import Settled
from pbgen.compiler.types import INDEX
from pbgen.compiler.values import Value
from pbgen.errors import CompileError


@dataclass(frozen=True)
class Monomial(Settled):
    coefficient: int
    factors: tuple[ir.Expr, ...]

    def __str__(self) -> str:
        names = [getattr(factor, "name", "") or "?" for factor in self.factors]
        return " ".join([str(self.coefficient)] * (self.coefficient != 1) + names)


Extent = int | Monomial


def extent(size: Any) -> Extent:
    if isinstance(size, Value) and size.type == INDEX:
        return Monomial(1, (size.node,))
    if isinstance(size, Monomial):
        return size
    if isinstance(size, Value) or not hasattr(size, "__index__") or size < 0:
        raise CompileError(f"a size in a formula is a whole number, not {size!r}")
    return int(size)


def _parts(size: Extent) -> tuple[int, list[ir.Expr]]:
    return (size, []) if isinstance(size, int) else (size.coefficient, [*size.factors])


def _joined(coefficient: int, factors: list[ir.Expr]) -> Extent:
    return Monomial(coefficient, tuple(factors)) if factors and coefficient else coefficient


def product(*sizes: Extent) -> Extent:
    parts = [_parts(size) for size in sizes]
    return _joined(math.prod(c for c, _ in parts), [f for _, factors in parts for f in factors])


def quotient(size: Extent, divisor: Extent) -> Extent | None:
    """None unless it divides whatever happens at run time."""
    (coefficient, factors), (by, others) = _parts(size), _parts(divisor)
    for other in others:
        if other not in factors:
            return None
        factors.remove(other)
    return _joined(coefficient // by, factors) if by and coefficient % by == 0 else None


def are_equal(first: Extent, second: Extent) -> bool:
    return first == second or quotient(first, second) == 1


def value_of(size: Extent) -> Any:
    coefficient, factors = _parts(size)
    return math.prod(map(Value, factors), start=coefficient)
