"""The loops of one stage over one box, which every schedule is built of."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pbgen.compiler.builder import current
from pbgen.compiler.cells import partial_sums
from pbgen.compiler.cells.affine import staged
from pbgen.compiler.cells.arrays import Array, Frame
from pbgen.compiler.cells.dependences import Order
from pbgen.compiler.cells.fields import Layout, Scope, Stores
from pbgen.compiler.cells.lines import STRETCH, Line, by_rule, period
from pbgen.compiler.cells.plans import Filling, Stage
from pbgen.compiler.declarations import Settled
from pbgen.lang import View, function, inline, maximum, scratch

Corner = tuple[Any, ...]
BAND = 16  # lines; few enough to be still in a cache when their ends are computed


@dataclass(frozen=True)
class Loops(Settled):
    frame: Frame
    stage: Stage
    order: Order
    layouts: tuple[tuple[Array, Layout], ...]  # of the arrays that it touches
    is_vectorized: bool
    has_partial_sums: bool

    @classmethod
    def of(
        cls, frame: Frame, stage: Stage, order: Order, layouts: dict[Array, Layout],
        vectors: bool = True, sums: bool = False,
    ) -> "Loops":  # fmt: skip
        accesses = (a for f in stage.fillings for w in f.writers for a in w.accesses)
        touched = {access.array for access in accesses if access.kind != "assign"}
        touched |= {filling.array for filling in stage.fillings}
        own = tuple((a, layouts.get(a, Layout())) for a in frame.arrays if a in touched)
        is_along_rows = order.axes[-1] == len(order.axes) - 1 and order.signs[-1] > 0
        vectors = vectors and is_along_rows and not _is_chained(stage, order)
        return cls(frame, stage, order, own, vectors, vectors and sums)

    @property
    def has_bands(self) -> bool:
        """Whether several rows can go stretch by stretch, which spares each finding its own."""
        is_row_major = self.order.axes[-2:] == tuple(range(len(self.order.axes)))[-2:]
        is_free = all(any(self.order.steps(d)[:-2]) for d in self.stage.directions)
        return self.is_vectorized and is_row_major and is_free

    def job(self, numbers: tuple[Any, ...], stores: Stores) -> "Job":
        own = dict(self.layouts)
        return Job(self, numbers, tuple(stores[a] if a in own else None for a in self.frame.arrays))


def _is_chained(stage: Stage, order: Order) -> bool:
    """Whether a cell may need an earlier one of its own line."""
    return any(not any(order.steps(direction)[:-1]) for direction in stage.directions)


class Job(NamedTuple):
    loops: Loops
    numbers: tuple[Any, ...]
    stores: tuple[Any, ...]

    def scope(self) -> Scope:
        return Scope(self.loops.frame, self.numbers, self.stores, self.loops.layouts)

    def work(self, low: Corner, high: Corner) -> Any:
        """In the couple of nanoseconds that a grain counts."""
        values, cost = self.scope().values, 1
        for own in (own for filling in self.loops.stage.fillings for own in filling.costs):
            cost = maximum(cost, staged(own, values))
        for start, stop in zip(low, high, strict=True):
            cost *= stop - start
        return cost // (32 if self.loops.is_vectorized else 4)


def put(corner: Corner, axis: int, value: Any) -> Corner:
    return (*corner[:axis], value, *corner[axis + 1 :])


def nth(low: Any, high: Any, sign: int, count: Any) -> Any:
    return low + count if sign > 0 else high - 1 - count


def _enter(job: Job) -> tuple[Scope, View | None]:
    scope, host = job.scope(), current().host
    transform = job.loops.frame.instance.transform
    host.know_sizes(
        {n: scope.names[n] for n in (*transform.signature.size_names, transform.main_size)}
    )
    shape = partial_sums.MOST_SUMS, 2 * STRETCH
    return scope, scratch(np.int64, *shape) if job.loops.has_partial_sums else None


@function
def sweep(job: Job, low: Corner, high: Corner) -> None:
    scope, sums = _enter(job)
    _nest(job.loops, scope, sums, 0, low, high)


@inline
def _nest(loops: Loops, scope: Scope, sums: Any, depth: int, low: Corner, high: Corner) -> None:
    axis = loops.order.axes[depth]
    sign, length, fillings = loops.order.signs[axis], high[axis] - low[axis], loops.stage.fillings
    is_chained = _is_chained(loops.stage, loops.order)
    if depth + 2 == len(low) and loops.has_bands:
        for filling in fillings:
            row = low[axis]
            while row < high[axis]:
                at = put(low, axis, row)
                line = Line(scope, filling, at, axis + 1, 1, True, sums)
                height = line.alike(min(high[axis] - row, BAND))
                _by_parity(loops, scope, sums, filling, at, high, height)
                row += height
    elif depth + 1 < len(low):
        for count in range(length):
            at = put(low, axis, nth(low[axis], high[axis], sign, count))
            _nest(loops, scope, sums, depth + 1, at, high)
    elif is_chained and len(fillings) > 1:
        for count in range(length):
            at = put(low, axis, nth(low[axis], high[axis], sign, count))
            for filling in fillings:
                by_rule(Line(scope, filling, at, axis, sign, False, None), 1)
    else:
        for filling in fillings:
            _by_parity(loops, scope, sums, filling, low, high, None)


@inline
def _by_parity(
    loops: Loops, scope: Scope, sums: Any, filling: Filling, low: Corner, high: Corner, height: Any
) -> None:
    axis = loops.order.axes[-1]
    sign, length = loops.order.signs[axis], high[axis] - low[axis]
    step = 1 if _is_chained(loops.stage, loops.order) else period(filling, axis)
    for residue in range(step):
        first = put(low, axis, nth(low[axis], high[axis], sign, residue))
        line = Line(scope, filling, first, axis, sign * step, loops.is_vectorized, sums, height)
        by_rule(line, (length - residue + step - 1) // step)
