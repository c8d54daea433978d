"""The innermost loop. A line of cells falls into stretches, in each of which one rule applies; they
are found at run time, so no size is too small or too odd."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import and_
from typing import Any

import sympy

from pbgen.compiler import ir
from pbgen.compiler.builder import current
from pbgen.compiler.cells import partial_sums
from pbgen.compiler.cells.affine import Conditions, Expr, fraction, staged, without_implied
from pbgen.compiler.cells.fields import Evaluation, Scope
from pbgen.compiler.cells.plans import Filling
from pbgen.compiler.cells.regions import Writer
from pbgen.compiler.cells.vectorize import Turn, staged_turn
from pbgen.compiler.declarations import Settled
from pbgen.compiler.types import INDEX
from pbgen.compiler.values import Value, apply, stage
from pbgen.compiler.views import View
from pbgen.errors import NO_RULE
from pbgen.lang import inline, maximum, minimum, select

LONGEST_PERIOD = 8
TOGETHER, SHORT_BODY = 4, 400  # vectors in a turn of the loop, if its body has so few statements
STRETCH = 256  # cells whose partial sums are kept at a time
_FIRST, _TURN = sympy.symbols("@first @turn", integer=True)


@dataclass(frozen=True)
class Way(Settled):
    writer: Writer
    is_edge: bool  # it may read ghost cells at the ends of the line


@dataclass(frozen=True)
class Piece(Settled):
    way: int
    region: Conditions


def period(filling: Filling, axis: int) -> int:
    """The step at which the parities that its rules test stay the same."""
    conditions = [condition for _, region in filling.pieces for condition in region]
    for writer in filling.writers:
        conditions += writer.indices.values()
    terms = {t for c in conditions for t in c.atoms(sympy.floor, sympy.Mod)}
    divisors = (
        int(term.args[1]) if isinstance(term, sympy.Mod) else fraction(term)[1]
        for term in terms
        if term.has(filling.array.cell[axis])
    )
    return step if (step := math.lcm(*divisors)) <= LONGEST_PERIOD else 1


@dataclass(frozen=True, eq=False)
class Line(Settled):
    """Turn q is at the cell that lies `step` q further along `axis` than `first`."""

    scope: Scope
    filling: Filling
    first: tuple[Any, ...]
    axis: int
    step: int
    is_vectorized: bool
    sums: View | None  # room for partial sums, if they are wanted
    height: Any = None  # if it stands for a band of lines that are alike, how many

    def below(self, count: Any) -> "Line":
        row = self.axis - 1
        return replace(self, first=(*self.first[:row], self.first[row] + count, self.first[-1]))

    def alike(self, most: Any) -> Any:
        """How many lines from this one on have the same stretches."""
        x, y = self.filling.array.cell[-2:]
        values = self._values(0)
        for condition in {c: None for piece in self.pieces()[1] for c in piece.region if c.has(x)}:
            slope = condition.coeff(x)
            if condition.has(y) or sympy.expand(condition - slope * x).has(x):
                return 1
            value, slope = stage(staged(condition, values)), int(slope)
            change = -(value // slope) if slope > 0 else value // -slope + 1
            most = select(change > 0, minimum(most, change), most)
        is_guarded = any(writer.trace.is_guarded for writer in self.filling.writers)
        return 1 if is_guarded else most

    def cell(self, turn: Any) -> tuple[Any, ...]:
        return tuple(
            x + self.step * turn if k == self.axis else x for k, x in enumerate(self.first)
        )

    def pieces(self) -> tuple[tuple[Way, ...], tuple[Piece, ...]]:
        """A rule that reads ghost cells comes twice: first for the cells that need none."""
        array, ways, pieces = self.filling.array, dict[Way, int](), []
        x = array.cell[self.axis]
        for writer, region in self.filling.pieces:
            clear = [
                condition
                for read in writer.reads
                for k, (low, high, extent, ghost) in enumerate(read.axes)
                if ghost is not None and low is not None and (low.has(x) or high.has(x))
                if k not in self.scope.layouts[read.array].unwrapped
                for condition in (low, extent - 1 - high)
            ]
            inside = without_implied(clear, (*array.bounds, *region))
            for is_edge, own in [(False, region + inside), *[(True, region)] * bool(inside)]:
                number = ways.setdefault(Way(writer, is_edge), len(ways))
                pieces.append(Piece(number, own))
        return tuple(ways), tuple(pieces)

    def _split(self, piece: Piece) -> tuple[list[tuple[int, Expr]], list[Expr]]:
        """The conditions that are linear in the turn, as slope and rest; and the others."""
        x, linear, others = self.filling.array.cell[self.axis], [], []
        for condition in piece.region:
            own = sympy.expand(condition.xreplace({x: _FIRST + self.step * _TURN}))
            slope = own.coeff(_TURN)
            if (own - slope * _TURN).has(_TURN):
                others.append(condition)
            else:
                linear.append((int(slope), (own - slope * _TURN).xreplace({_FIRST: x})))
        return linear, others

    def _values(self, turn: Any) -> dict[Expr, Any]:
        return self.scope.values | dict(zip(self.filling.array.cell, self.cell(turn), strict=True))

    def turns(self, piece: Piece, count: Any) -> tuple[Any, Any]:
        """The range outside which a piece cannot apply."""
        low, high, values = 0, count, self._values(0)
        for slope, rest in self._split(piece)[0]:
            value = stage(staged(rest, values))
            if slope > 0:
                low = maximum(low, -(value // slope))
            else:
                high = minimum(high, value // -slope + 1) if slope else select(value >= 0, high, 0)
        return low, high

    def is_fitful(self, piece: Piece, way: Way) -> bool:
        return way.writer.trace.is_guarded or bool(self._split(piece)[1])

    def holds(self, piece: Piece, turn: Any) -> Any:
        met = [stage(staged(c, self._values(turn))) >= 0 for c in self._split(piece)[1]]
        return reduce(and_, met) if met else True

    def evaluation(self, way: Way, turn: Any) -> Evaluation:
        inside = None if way.is_edge else self.filling.array.cell[self.axis]
        return Evaluation(self.scope, way.writer, self.cell(turn), inside)

    def compute(self, way: Way, turn: Any) -> Evaluation:
        evaluation = self.evaluation(way, turn)
        evaluation.compute()
        return evaluation

    def run(self, way: Way, start: Any, stop: Any) -> None:
        compute, writer = partial(self.compute, way), way.writer
        is_single = writer.anchor[self.axis] != writer.array.cell[self.axis]
        if not self.is_vectorized or way.is_edge or is_single or writer.target.kind == "fill":
            one_by_one(compute, start, stop)
            return
        counter = ir.Var(INDEX)
        body, evaluation = staged_turn(compute, counter)
        stencil = self._stencil(writer, body, evaluation)
        if stencil:
            in_stretches(partial(self._by_sums, way, stencil, counter, body), start, stop)
        else:
            turn = Turn(counter, body, writer.reads_only_cells)
            in_vectors(turn, compute, start, stop, self._misalignment(start, turn.lanes))

    def _misalignment(self, turn: Any, lanes: int) -> Any:
        """The turns from this one to the first whose store is aligned."""
        if self.step != 1 or not lanes:
            return 0
        view, key = self.scope.place(self.filling.array, self.cell(turn))
        address = view.address_at(sum(x * step for x, step in zip(key, view.strides, strict=True)))
        return (
            -(apply("convert", address.type, address, result=INDEX) // view.dtype.itemsize) % lanes
        )

    def _stencil(self, writer: Writer, body: list[ir.Stmt], evaluation: Evaluation) -> Any:
        if self.sums is None or self.step != 1 or not can_regroup(writer):
            return None
        x = writer.array.cell[self.axis]
        taps = {n: t for n, t in evaluation.taps.items() if not any(y.has(x) for y in t[0].row)}
        stencil = partial_sums.find(body, taps) if self.axis == len(self.first) - 1 else None
        return stencil if stencil and stencil.dtype == writer.array.dtype else None

    def _by_sums(
        self, way: Way, stencil: Any, counter: ir.Var, body: list[ir.Stmt], start: Any, stop: Any
    ) -> None:
        assert self.sums is not None
        sums = replace(self.sums, address=self.sums.address.astype(stencil.dtype))

        def add_up(turn: Any) -> None:
            evaluation = self.evaluation(way, turn)

            def fetch(read: Any) -> Value:
                row = [stage(staged(low, evaluation.values)) for low in read.low[:-1]]
                return evaluation.fetch(read, (*row, evaluation.cell[-1]))

            for column, total in enumerate(stencil.sums(fetch)):
                sums[column, turn - start - stencil.least] = total

        def total(turn: Value) -> Value:
            return stencil.total(lambda column, k: sums[column, turn - start + k - stencil.least])

        first, own = start + stencil.least, ir.Var(INDEX)
        turn = Turn(own, staged_turn(add_up, own)[0], True)
        in_vectors(turn, add_up, first, first + (stop - start) + stencil.reach, 0)
        with current().nested():
            current().bind(*(v for statement in body[: stencil.at] for v in statement.binds))
            instead, result = staged_turn(total, counter)
        finish = replace(body[stencil.at], inputs=(result.node,))
        changed = [*body[: stencil.at], *instead, finish, *body[stencil.at + 1 :]]
        turn = Turn(counter, changed, way.writer.reads_only_cells)
        in_vectors(turn, partial(self.compute, way), start, stop, 0)


def can_regroup(writer: Writer) -> bool:
    return writer.trace.rule.reassociate or writer.array.dtype.kind in "iu"


@inline
def by_rule(line: Line, count: Any) -> None:
    ways, pieces = line.pieces()
    ranges = tuple([line.turns(piece, count) for piece in pieces])
    turn = 0
    while turn < count:
        end, chosen = count, -1
        for piece, (low, high) in zip(pieces, ranges, strict=True):
            if turn < low:
                end = min(end, low) if low < high else end
            elif turn < high:
                way = ways[piece.way]
                end = min(end, turn + 1 if line.is_fitful(piece, way) else high)
                if line.holds(piece, turn) and (
                    not way.writer.trace.is_guarded or line.evaluation(way, turn).applies()
                ):
                    chosen = piece.way
                    break
        if chosen < 0:
            raise ValueError(f"{NO_RULE} {line.filling.array}")
        for number, way in enumerate(ways):
            if way.writer not in line.filling.idle and chosen == number:
                for row in range(line.height) if line.height is not None else [None]:
                    (line if row is None else line.below(row)).run(way, turn, end)
        turn = end


@inline
def one_by_one(compute: Callable[[Any], Any], start: Any, stop: Any) -> None:
    for turn in range(start, stop):
        compute(turn)


@inline
def in_stretches(run: Callable[[Any, Any], None], start: Any, stop: Any) -> None:
    """The last is never short, unless it is the only one."""
    first = start
    while first < stop:
        last = stop if stop - first < STRETCH + STRETCH // 2 else first + STRETCH
        run(first, last)
        first = last


@inline
def in_vectors(turn: Turn, compute: Callable[[Any], Any], start: Any, stop: Any, lead: Any) -> None:
    """The first and last vectors overlap their neighbours: a cell comes out the same twice."""
    lanes = turn.lanes
    if not lanes or stop - start < lanes:
        one_by_one(compute, start, stop)
        return
    if current().host.checked:  # bounds that hold at both ends hold between them
        for end in range(2):
            compute(start + end * (stop - 1 - start))
    prepared, aligned = turn.prepare(), start + lead
    is_short = len(turn.body) <= SHORT_BODY
    rest = stop - (stop - aligned) % (TOGETHER * lanes) if is_short else aligned
    for first in range(aligned, rest, TOGETHER * lanes) if is_short else ():
        turn.run(first, TOGETHER, prepared)
    for first in range(rest - (lanes if lead else 0), stop, lanes):
        turn.run(start if first < rest else min(first, stop - lanes), 1, prepared)
