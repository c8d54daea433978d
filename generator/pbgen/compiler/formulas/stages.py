"""Cuts a formula into stages. Each is one nest of loops, with one pass over memory.

An index is a number in mixed radix. A Kronecker product with identities loops over some digits,
and a stride permutation reorders them, so it becomes addressing. Diagonals are applied as elements
are loaded or stored (Franchetti, Voronenko and Püschel, 2005).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import (
    Diagonal,
    Formula,
    I,
    Matrix,
    Permute,
    Product,
    Stride,
    Through,
    direct_sum,
    kron,
)
from pbgen.compiler.formulas.extents import Extent, product, quotient
from pbgen.compiler.formulas.rules import Member
from pbgen.errors import CompileError

LARGEST_CODELET = 64


def is_small(formula: Formula) -> bool:
    return formula.is_static and max(formula.sides) <= LARGEST_CODELET


class Factor(NamedTuple):
    """kron(I(before), core, I(after))"""

    before: Extent
    core: Formula
    after: Extent


def factors(
    formula: Formula, choose: Callable[[Member], Formula], before: Extent = 1, after: Extent = 1
) -> Iterator[Factor]:
    """In the order in which they act. A transform too large for a codelet is broken down."""
    if isinstance(formula, Member) and not is_small(formula):
        yield from factors(choose(formula), choose, before, after)
    elif isinstance(formula, Product):
        for part in reversed(formula.parts):
            yield from factors(part, choose, before, after)
    elif isinstance(formula, kron):
        for k, part in reversed(list(enumerate(formula.parts))):
            left = product(before, *(other.shape[1] for other in formula.parts[:k]))
            right = product(*(other.shape[0] for other in formula.parts[k + 1 :]), after)
            yield from factors(part, choose, left, right)
    elif isinstance(formula, Matrix) and formula.entries.size > 4 * LARGEST_CODELET**2:
        rows, columns = formula.shape
        raise CompileError(f"a dense {rows} x {columns} matrix is too large; it needs a rule")
    elif not isinstance(formula, I):
        yield Factor(before, formula, after)


@dataclass(eq=False)
class Digit(Settled):
    size: Extent
    parts: Sequence["Digit"] = ()  # once a factor has needed it split


def leaves(digits: Sequence[Digit]) -> list[Digit]:
    return [leaf for digit in digits for leaf in (leaves(digit.parts) or [digit]) if leaf.size != 1]


def _grouped(digits: Sequence[Digit], sizes: Sequence[Extent]) -> list[list[Digit]] | None:
    """Runs of digits that have these sizes. None if they cut across each other, as 2 x 3 and 3 x 2
    do."""
    waiting, groups = leaves(digits), []
    for wanted in sizes:
        groups.append(list[Digit]())
        while wanted != 1:
            digit = waiting.pop(0)
            if (rest := quotient(wanted, digit.size)) is None:
                if (surplus := quotient(digit.size, wanted)) is None:
                    return None
                digit.parts = Digit(wanted), Digit(surplus)
                digit, waiting, rest = digit.parts[0], [digit.parts[1], *waiting], 1
            groups[-1].append(digit)
            wanted = rest
    return groups


class Scaling(NamedTuple):
    diagonal: Diagonal
    axes: list[list[Digit]]  # the digits that index each axis of its entries


@dataclass
class Stage(Settled):
    """Gathers, scales, applies a kernel, scales, and stores. Any step but the last may be absent.
    `source` and `target` are the digits of the input and the output, the most significant first."""

    source: list[Digit]
    target: list[Digit]
    gather: tuple[Permute, list[Digit]] | None = None
    on_load: list[Scaling] = field(default_factory=list)
    kernel: Formula | None = None
    inputs: list[Digit] = field(default_factory=list)  # of the kernel
    outputs: list[Digit] = field(default_factory=list)
    on_store: list[Scaling] = field(default_factory=list)
    moves: bool = False  # whether any element ends up in another's place

    @classmethod
    def of(cls, size: Extent) -> "Stage":
        digit = Digit(size)
        return cls([digit], [digit])

    @property
    def size(self) -> Extent:
        return product(*(digit.size for digit in self.target))

    @property
    def loops(self) -> list[Digit]:
        return [digit for digit in leaves(self.target) if digit not in leaves(self.outputs)]

    @property
    def is_opaque(self) -> bool:
        """Whether its kernel is handed views, so that nothing can be folded into it."""
        return self.kernel is not None and _takes_views(self.kernel)

    def absorb(self, factor: Factor) -> bool:
        """Adds the factor that acts next, if it can be part of this stage."""
        core = factor.core
        is_empty = not (self.kernel or self.moves or self.on_load)
        axes = core.axes if isinstance(core, Diagonal | Stride) else core.shape[1:]
        if self.is_opaque or (_must_come_first(core) and not is_empty):
            return False
        if self.kernel and not isinstance(core, Diagonal | Stride):
            return False
        if not (groups := _grouped(self.target, [factor.before, *axes, factor.after])):
            return False
        before, *own, after = groups
        if isinstance(core, Diagonal):
            (self.on_store if self.kernel else self.on_load).append(Scaling(core, own))
        elif isinstance(core, Stride):
            self.target, self.moves = [*before, *own[1], *own[0], *after], True
        elif isinstance(core, Permute):
            self.gather, self.moves = (core, own[0]), True
        else:
            self.kernel, self.inputs, self.outputs = core, own[0], [Digit(core.shape[0])]
            self.target = [*before, *self.outputs, *after]
            self.moves |= self.is_opaque or core.shape[0] != core.shape[1]
        return True


def _takes_views(core: Formula) -> bool:
    return isinstance(core, Through) or (isinstance(core, direct_sum) and not is_small(core))


def _must_come_first(core: Formula) -> bool:
    return isinstance(core, Permute) or _takes_views(core)


def stages(formula: Formula, choose: Callable[[Member], Formula]) -> list[Stage]:
    found = [Stage.of(formula.shape[1])]
    for factor in factors(formula, choose):
        if not found[-1].absorb(factor):
            found.append(Stage.of(found[-1].size))
            found[-1].absorb(factor)
    return found
