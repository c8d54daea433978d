"""Draws what the compiler made of a transform's cell rules."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from pbgen.compiler.cells import grid
from pbgen.compiler.cells.affine import text
from pbgen.compiler.cells.plans import Analysis, Plan, Stage

Row = tuple[tuple[tuple[Any, Any], ...], list[str]]  # its spans, and the choices across it


def drawing(analysis: Analysis) -> Iterator[str]:
    for array, writers in analysis.writers.items() if analysis.sample is not None else ():
        assert analysis.sample is not None
        yield f"choice grid of {array}"
        regions = list(grid.regions(array, writers, analysis.sample))
        yield from (f"  {line}" for line in _grid(regions))
    for plan in analysis.plans:
        yield f"dependency graph{f', preferring {plan.name}' * bool(plan.name)}"
        yield from (f"  {line}" for line in _graph(plan))


def _choices(region: grid.Region) -> str:
    """Without the rules that a higher priority leaves nothing to."""
    top = max((writer.trace.rule.priority for writer in region.throughout), default=None)
    some = [w for w in region.in_part if top is None or w.trace.rule.priority >= top]
    names = [f"{writer.name} (in part)" for writer in some]
    names += [writer.name for writer in region.throughout if writer.trace.rule.priority == top]
    return " or ".join(dict.fromkeys(names))


def _span(span: tuple[object, object]) -> str:
    return ":".join(map(text, span))


def _merged(table: list[Row], axis: int = 0) -> Iterator[Row]:
    """One row for all that are alike and share their first spans."""
    (first, cells), (last, _) = table[0], table[-1]
    if all(own == cells for _, own in table):
        yield tuple((a[0], b[1]) for a, b in zip(first, last, strict=True)), cells
        return
    for _, rows in groupby(table, lambda row: row[0][axis]):
        yield from _merged(list(rows), axis + 1)


def _grid(regions: list[grid.Region]) -> Iterator[str]:
    """The last axis runs across."""
    across = dict.fromkeys(region.spans[-1] for region in regions)
    table = [
        (down, [*map(_choices, own)]) for down, own in groupby(regions, lambda r: r.spans[:-1])
    ]
    rows = [["", *map(_span, across)]]
    rows += [[", ".join(map(_span, down)), *cells] for down, cells in _merged(table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = " " * (widths[0] + 1) + "+" + "+".join("-" * (width + 2) for width in widths[1:]) + "+"
    yield "   ".join(map(str.ljust, rows[0], widths)).rstrip()
    for row in rows[1:]:
        yield from (rule, " | ".join(map(str.ljust, row, widths)) + " |")
    yield rule


def _graph(plan: Plan) -> Iterator[str]:
    for stage in (stage for phase in plan.phases for stage in phase):
        for filling in stage.fillings:
            for writer in (own for own in filling.writers if own not in filling.idle):
                pairs = zip(writer.trace.accesses, writer.accesses, strict=True)
                reads = [
                    *dict.fromkeys(str(written) for written, own in pairs if own in writer.reads)
                ]
                listed = ", ".join(
                    reads if len(reads) < 6 else [*reads[:4], f"{len(reads) - 4} more"]
                )
                yield f"{listed} --{writer.name}--> {writer.target}".lstrip()
        yield f"  {', '.join(f.array.name for f in stage.fillings)}: {_freedom(stage)}"


def _freedom(stage: Stage) -> str:
    order = next(stage.orders())
    bound = [axis for axis in order.axes if any(d[axis] for d in stage.directions)]
    words = [f"axis {axis} {'rising' if order.signs[axis] > 0 else 'falling'}" for axis in bound]
    return ", ".join(["version by version"] * stage.fixed + (words or ["in any order"]))
