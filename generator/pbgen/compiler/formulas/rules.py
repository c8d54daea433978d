"""Linear transforms, and the rules that break them down."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbgen.compiler import source
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import MOST_ENTRIES, Formula, Items, Matrix
from pbgen.compiler.formulas.extents import extent, value_of
from pbgen.errors import CompileError

DEFINITION = "definition"
DEEPEST_TREE = 40

Breakdown = Callable[..., Iterable[Formula]]


class Linear(Settled):
    """A family of matrices, such as the DFT. Calling it with sizes gives a formula."""

    def __init__(self, entry: Callable[..., Any], shape: Callable[..., Any] | None) -> None:
        self.name, self.entry = entry.__name__, entry
        self.shape = shape or (lambda *sizes: (math.prod(sizes),) * 2)
        self.rules: dict[str, Breakdown] = {}

    def rule(self, breakdown: Breakdown) -> Breakdown:
        """Adds a generator that, given the sizes, yields formulas equal to the transform."""
        if breakdown.__name__ in (*self.rules, DEFINITION):
            message = f"the name '{breakdown.__name__}' is already in use in {self.name}"
            raise CompileError(message, source.position_of(breakdown))
        self.rules[breakdown.__name__] = breakdown
        return breakdown

    def __call__(self, *sizes: int) -> "Member":
        if not all(isinstance(size, int | np.integer) and size > 0 for size in sizes):
            raise CompileError(
                f"{self.name} takes positive compile-time sizes; for others, use Through()"
            )
        rows, columns = map(extent, self.shape(*map(int, sizes)))
        return Member(self, tuple(map(int, sizes)), (value_of(rows), value_of(columns)))


@dataclass(frozen=True, repr=False)
class Member(Formula):
    """A linear transform at one size: a leaf of a rule tree, until a rule is applied to it."""

    family: Linear
    sizes: tuple[int, ...]
    shape: tuple[int, int]

    def __str__(self) -> str:
        return f"{self.family.name}({', '.join(map(str, self.sizes))})"

    def rows(self, numbers: Any) -> np.ndarray:
        k, j = np.meshgrid(numbers, range(self.shape[1]), indexing="ij")
        entries = np.broadcast_to(self.family.entry(k, j, *self.sizes), k.shape)
        if entries.dtype.kind not in "biufc" or not np.isfinite(entries).all():
            message = f"the entries of {self} must be finite numbers"
            raise CompileError(message, source.position_of(self.family.entry))
        return entries

    def require_equal(self, name: str, formula: Formula) -> None:
        """Compares a breakdown with the definition, on one vector, if that is affordable."""
        rows, columns = self.shape
        if name == DEFINITION or rows * columns > MOST_ENTRIES:
            return
        x = np.random.default_rng(0).standard_normal(columns)
        expected = self.rows(range(rows)) @ x
        if np.abs(formula.times(list(x)) - expected).max() > 1e-9 * np.abs(expected).max():
            rule = self.family.rules[name.split()[0]]
            raise CompileError(f"this rule is wrong for {self}: {name}", source.position_of(rule))

    def definition(self) -> Matrix:
        if math.prod(self.shape) > MOST_ENTRIES:
            raise CompileError(f"{self} is too large to write out; it needs a rule that applies")
        return Matrix(self.rows(range(self.shape[0])))

    def times(self, items: Items) -> Items:
        return self.definition().times(items)

    def breakdowns(self) -> dict[str, Formula]:
        """By the name of the rule, and a number if it gives several. If none applies, the
        definition."""
        found: dict[str, Formula] = {}
        for name, rule in self.family.rules.items():
            given = rule(*self.sizes) or ()
            formulas = [given] if isinstance(given, Formula) else list(given)
            for number, formula in enumerate(formulas, 1):
                if not (isinstance(formula, Formula) and formula.is_static):
                    message = f"a rule yields formulas of constants, not {formula!r}"
                    raise CompileError(message, source.position_of(rule))
                if formula.shape != self.shape:
                    message = f"{self} has the shape {self.shape}, not {formula.shape}"
                    raise CompileError(message, source.position_of(rule))
                found[f"{name} {number}" if formulas[1:] else name] = formula
        return found or {DEFINITION: self.definition()}


def members(formula: Formula) -> Iterator[Member]:
    return (part for part in formula.walk() if isinstance(part, Member))


def unfolded(formula: Formula, choose: Callable[[Member], Formula], depth: int = 0) -> Formula:
    """With the chosen breakdown in the place of each transform, until none is left."""
    if not isinstance(formula, Member):
        return formula.with_parts([unfolded(part, choose, depth) for part in formula.parts])
    if depth > DEEPEST_TREE:
        raise CompileError(f"the rules of {formula.family.name} do not end: they reach {formula}")
    return unfolded(choose(formula), choose, depth + 1)


def random_tree(formula: Formula, rng: random.Random) -> Formula:
    """Unfolded by rules that are drawn at random."""
    return unfolded(formula, lambda member: rng.choice([*member.breakdowns().values()]))


def factor_pairs(n: int) -> list[tuple[int, int]]:
    """Each (r, s) with r s = n, and neither of them 1."""
    small = [r for r in range(2, math.isqrt(n) + 1) if n % r == 0]
    return [(r, n // r) for r in sorted({*small, *(n // r for r in small)})]
