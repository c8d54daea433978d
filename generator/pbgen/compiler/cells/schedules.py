"""Makes a rule of each plan under each schedule that its dependences allow."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pbgen.compiler import source
from pbgen.compiler.cells import wavefront
from pbgen.compiler.cells.affine import staged
from pbgen.compiler.cells.arrays import Array, Frame
from pbgen.compiler.cells.dependences import Order
from pbgen.compiler.cells.fields import Layout, Scope, Store, number_names, room
from pbgen.compiler.cells.fusion import Fusion, fused, kept_versions
from pbgen.compiler.cells.lines import can_regroup
from pbgen.compiler.cells.plans import Analysis, Plan, Stage
from pbgen.compiler.cells.sweep import Job, Loops
from pbgen.compiler.cells.traversals import Traversal, traverse
from pbgen.compiler.cells.wavefront import Wavefront
from pbgen.compiler.declarations import Rule, Transform
from pbgen.compiler.values import require, stage
from pbgen.errors import NO_RULE, CompileError
from pbgen.lang import Machine, checkpoint, inline, minimum

FEWEST_TAPS = 9  # in a stencil that partial sums may shorten


@dataclass(frozen=True)
class Schedule:
    """What is asked of each stage. One that cannot comply goes by rows."""

    traversal: str = "plain"
    vectors: bool = True
    columns: bool = False
    backwards: bool = False
    fuses: bool = False
    sums: bool = False

    def order(self, stage: Stage) -> Order:
        orders = list(stage.orders())
        axes = orders[-1 if self.columns else 0].axes
        return [order for order in orders if order.axes == axes][-1 if self.backwards else 0]


SCHEDULES = {
    "by_rows": Schedule(),
    "by_cells": Schedule(vectors=False),
    "by_rows_reversed": Schedule(backwards=True),
    "by_columns": Schedule(columns=True),
    "by_blocks": Schedule("blocks"),
    "by_diagonals": Schedule("diagonals"),
    "by_halves": Schedule("halves"),
    "fused": Schedule(fuses=True),
    "by_rows_with_partial_sums": Schedule(sums=True),
    "fused_with_partial_sums": Schedule(fuses=True, sums=True),
}
Step = tuple[Traversal, ...] | Wavefront


def _has_stencil(plan: Plan) -> bool:
    writers = (w for filling in plan.fillings for w in filling.writers if can_regroup(w))
    taps = Counter((w, r.array) for w in writers for r in w.reads if r.volume == 1)
    return max(taps.values(), default=0) >= FEWEST_TAPS


def _steps(frame: Frame, plan: Plan, schedule: Schedule) -> Iterator[Step]:
    layouts = {array: Layout(0, count) for array, count in kept_versions(plan)}
    sums = schedule.sums and _has_stencil(plan)
    for phase in fused(plan) if schedule.fuses else plan.phases:
        if isinstance(phase, Fusion):
            yield Wavefront.of(frame, phase, layouts, sums)
        else:
            loops = (
                Loops.of(frame, stage, schedule.order(stage), layouts, schedule.vectors, sums)
                for stage in phase
            )
            yield tuple(Traversal.of(own, schedule.traversal) for own in loops)


def _offered(transform: Transform) -> tuple[str, ...]:
    names = transform.schedules or tuple(SCHEDULES)
    if not (isinstance(names, tuple) and all(name in SCHEDULES for name in names)):
        message = f"schedules is a tuple of some of {', '.join(SCHEDULES)}"
        raise CompileError(message, source.position_of(transform.declaration))
    return names


def rules(analysis: Analysis) -> list[Rule]:
    """The model takes vector loops over the plan with the least work, and fuses them once the
    arrays outgrow the caches. The fallback is that plan's plainest."""
    frame, transform = analysis.frame, analysis.frame.instance.transform
    found: dict[tuple[Step, ...], Rule] = {}
    offered = _offered(transform)
    for plan in analysis.plans:
        own = {name: tuple(_steps(frame, plan, SCHEDULES[name])) for name in offered}
        for name, steps in own.items():
            label = f"{plan.name}_{name}" if plan.name else name
            run = partial(_run, frame, steps)
            found.setdefault(steps, Rule(transform.cell_rules[0].body, label, synthesized=run))
        if plan is analysis.plans[0]:
            usual = own.get("by_rows_with_partial_sums", own[offered[0]])
            large = own.get("fused_with_partial_sums", own.get("fused", usual))
            plainest = own.get("by_cells", usual)
            found[usual] = replace(found[usual], default=True)
            if large != usual:
                found[large] = replace(found[large], pays_from=partial(_side_in_cache, frame))
            found[plainest] = replace(found[plainest], is_fallback=not transform.has_fallback)
    return list(found.values())


def _side_in_cache(frame: Frame, machine: Machine) -> int:
    rank = max(len(array.extents) for array in frame.arrays if array.access)
    return round((machine.last_level_bytes / frame.instance.dtype.itemsize) ** (1 / rank))


def _run(frame: Frame, steps: tuple[Step, ...], names: dict[str, Any]) -> None:
    numbers = tuple(names[name] for name in number_names(frame))
    scope = Scope(frame, numbers)
    stores: dict[Array, Store] = {a: Store(names[a.name]) for a in frame.arrays if a.access}
    fillings = (f for s in steps if isinstance(s, tuple) for t in s for f in t.loops.stage.fillings)
    for array, least, condition in {(f.array, f.least, c): 0 for f in fillings for c in f.is_large}:
        message = f"{NO_RULE} {array}: on a side under {least}, its cells may need each other"
        require(stage(staged(condition, scope.values)) >= 0, "ValueError", message)
    for step in steps:
        for loops in step.loops[-1:] if isinstance(step, Wavefront) else [t.loops for t in step]:
            for array in (f.array for f in loops.stage.fillings if f.array not in stores):
                (count, *shape), kept = scope.shape(array.extents), dict(loops.layouts)[array].ring
                stores[array] = Store(room(array.dtype, minimum(count, kept or count), *shape))
        if isinstance(step, Wavefront):
            wavefront.run(step, numbers, tuple(map(stores.get, frame.arrays)))
        else:
            _phase(step, tuple(how.loops.job(numbers, stores) for how in step), scope)


@inline
def _phase(traversals: tuple[Traversal, ...], jobs: tuple[Job, ...], scope: Scope) -> None:
    shapes = tuple([scope.shape(how.loops.stage.extents) for how in traversals])
    if not traversals[0].loops.stage.fixed:
        traverse(traversals[0], jobs[0], 0, (0,) * len(shapes[0]), shapes[0])
        return
    for version in range(shapes[0][0]):
        for how, job, shape in zip(traversals, jobs, shapes, strict=True):
            traverse(how, job, 1, (version, *[0 for _ in shape[1:]]), (version + 1, *shape[1:]))
        if version % 64 == 63:
            checkpoint()
