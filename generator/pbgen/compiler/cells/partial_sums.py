"""Partial sums for wide stencils (Basu and others, 2015).

A weighted sum of neighbours is, for each offset along the row, a sum over the other axes. Those
sums are taken once for a stretch of the row, and each serves every offset that has its weights: a
symmetric 125-point stencil then loads 30 vectors instead of 125.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from pbgen.compiler import ir
from pbgen.compiler.cells.fields import Tap
from pbgen.compiler.cells.trace import Access
from pbgen.compiler.declarations import Settled
from pbgen.compiler.values import Value, stage

MOST_SUMS, WIDEST = 8, 32
Terms = dict[ir.Expr, Any]  # the weight of each
Column = frozenset[tuple[Access, Any]]  # the weight of each row, which a read of it stands for


@dataclass(frozen=True, eq=False)
class Stencil(Settled):
    at: int  # the statement that finishes the sum
    dtype: np.dtype
    columns: list[Column]
    offsets: dict[int, int]  # which column each takes
    others: Terms

    @property
    def least(self) -> int:
        return min(self.offsets)

    @property
    def reach(self) -> int:
        return max(self.offsets) - self.least

    def sums(self, fetch: Callable[[Access], Value]) -> list[Value]:
        """Rows that always have the same weight are added first."""
        classes: dict[tuple[Any, ...], list[Access]] = defaultdict(list)
        for row in sorted({row for column in self.columns for row, _ in column}, key=str):
            classes[tuple(dict(column).get(row, 0) for column in self.columns)].append(row)
        totals = {weights: reduce(add, map(fetch, rows)) for weights, rows in classes.items()}
        return [
            self._weighted([(total, weights[k]) for weights, total in totals.items()])
            for k in range(len(self.columns))
        ]

    def total(self, partial: Callable[[int, int], Value]) -> Value:
        """From `partial(column, offset)`."""
        own = [(partial(column, offset), 1) for offset, column in self.offsets.items()]
        return self._weighted(own + [(Value(node), k) for node, k in self.others.items()])

    def _weighted(self, terms: list[tuple[Value, Any]]) -> Value:
        def typed(weight: Any) -> Any:
            wrapped = weight if self.dtype.kind == "f" else np.uint64(weight % 2**64)
            return np.array(wrapped).astype(self.dtype)[()]

        scaled = (x if weight == 1 else x * typed(weight) for x, weight in terms if weight)
        return reduce(add, scaled, next(scaled, stage(typed(0))))


def find(body: list[ir.Stmt], taps: Mapping[ir.Expr, tuple[Tap, Access]]) -> Stencil | None:
    """The longest sum of one array's taps with constant weights, if it saves loads."""
    sums: dict[ir.Expr, Terms] = {}
    best: tuple[int, int, Any] = (0, 0, None)
    for at, statement in enumerate(body):
        if isinstance(statement, ir.Let) and (terms := _terms(statement.inputs[0], sums)):
            sums[statement.binds[0]] = terms
            arrays = Counter(taps[node][0].array for node in terms if node in taps)
            for array, count in arrays.most_common(1):
                best = (count, at, array) if count > best[0] else best
    count, at, array = best
    if not count:
        return None
    (result,) = body[at].binds
    own = {node for node in sums[result] if node in taps and taps[node][0].array is array}
    rows: dict[Any, Access] = {}
    weights: dict[int, Counter[Access]] = defaultdict(Counter)
    for node in (node for node in sums[result] if node in own):
        tap, access = taps[node]
        weights[tap.offset][rows.setdefault(tap.row, access)] += sums[result][node]
    by_offset = {offset: frozenset(column.items()) for offset, column in weights.items()}
    columns = [*dict.fromkeys(by_offset.values())]
    offsets = {offset: columns.index(column) for offset, column in by_offset.items()}
    others = {node: weight for node, weight in sums[result].items() if node not in own}
    stencil = Stencil(at, result.type.dtype, columns, offsets, others)
    is_small = len(columns) <= MOST_SUMS and stencil.reach <= WIDEST
    return stencil if is_small and len(rows) + len(columns) + len(offsets) < count else None


def _terms(node: ir.Expr, sums: dict[ir.Expr, Terms]) -> Terms | None:
    if not isinstance(node, ir.Op):
        return None
    constants = [x.value for x in node.operands if isinstance(x, ir.Const)]
    weights: Any = {"add": (1, 1), "subtract": (1, -1), "negate": (-1,)}.get(node.name)
    if node.name == "multiply" and len(constants) == 1:
        weights = tuple(0 if isinstance(x, ir.Const) else constants[0] for x in node.operands)
    terms: Terms = defaultdict(int)
    for operand, weight in zip(node.operands, weights or (), strict=False):
        for term, own in sums.get(operand, {operand: 1}).items() if weight else ():
            terms[term] += weight * own
    return terms
