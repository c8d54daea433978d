"""The ways to take one stage through its cells, and to share them among threads."""

from dataclasses import dataclass
from typing import Any

from pbgen.compiler.cells.sweep import Corner, Job, Loops, nth, put, sweep
from pbgen.compiler.declarations import Settled
from pbgen.lang import (
    LogInteger,
    checkpoint,
    function,
    inline,
    knob,
    parallel,
    parallel_range,
    part,
    tasks,
    workers,
)

BLOCK_ROWS = knob("block_rows", LogInteger(1, 1024), 32)
BLOCK_COLUMNS = knob("block_columns", LogInteger(2, 8192), lambda machine: machine.l1d_bytes // 64)
LEAF_CELLS = knob("leaf_cells", LogInteger(2, 1 << 20), lambda machine: machine.l2_bytes // 32)
BETWEEN_CHECKPOINTS = 1 << 18  # work


@dataclass(frozen=True)
class Traversal(Settled):
    loops: Loops
    kind: str  # "plain", "blocks", "diagonals" or "halves"
    peeled: int  # how many outer loops run in turn around it, and carry their dependences
    free: tuple[int, ...]  # the other axes along which no cell then needs another

    @classmethod
    def of(cls, loops: Loops, kind: str) -> "Traversal":
        """With as few loops peeled as may be; plain, if that kind is never legal."""
        order, stage = loops.order, loops.stage
        for peeled in range(stage.fixed, len(order.axes)):
            steps = [s[peeled:] for s in map(order.steps, stage.directions) if not any(s[:peeled])]
            axes = order.axes[peeled:]
            free = tuple(axis for k, axis in enumerate(axes) if not any(s[k] for s in steps))
            is_forwards = all(min(own) >= 0 for own in steps)
            is_legal = {
                "plain": bool(free),
                "blocks": is_forwards and len(axes) > 1,
                "diagonals": is_forwards and len(axes) > 1 and bool(steps),
                "halves": is_forwards,
            }
            if is_legal[kind]:
                return cls(loops, kind, peeled, free)
        return cls(loops, kind, stage.fixed, ()) if kind == "plain" else cls.of(loops, "plain")

    @property
    def axes(self) -> tuple[int, ...]:
        return self.loops.order.axes[self.peeled :]


@inline
def traverse(how: Traversal, job: Job, depth: int, low: Corner, high: Corner) -> None:
    if depth < how.peeled:
        axis = how.loops.order.axes[depth]
        for count in range(high[axis] - low[axis]):
            at = nth(low[axis], high[axis], how.loops.order.signs[axis], count)
            traverse(how, job, depth + 1, put(low, axis, at), put(high, axis, at + 1))
            if count % 64 == 63:
                checkpoint()
    elif how.kind == "halves":
        halves(how, job, low, high)
    elif how.kind == "diagonals":
        diagonals(how, job, low, high)
    elif not how.free:
        serially(how, job, low, high)
    else:
        axis = how.free[0]
        length, unit = high[axis] - low[axis], 16 if axis == len(low) - 1 else 1
        pieces = max(min(tasks(job.work(low, high)), length // unit), 1)
        for piece in parallel_range(pieces):
            own, start = part(length, pieces, piece, unit), low[axis]
            serially(how, job, put(low, axis, start + own.start), put(high, axis, start + own.stop))


@inline
def serially(how: Traversal, job: Job, low: Corner, high: Corner) -> None:
    if how.kind == "blocks":
        in_blocks(job, how.axes, tuple([side(low, axis) for axis in how.axes]), low, high)
        return
    axis, work = how.axes[0], job.work(low, high)
    length = high[axis] - low[axis]
    most = length if work < BETWEEN_CHECKPOINTS else length // (work // BETWEEN_CHECKPOINTS)
    in_blocks(job, (axis,), (max(most, 1),), low, high)


@inline
def side(corner: Corner, axis: int) -> Any:
    return BLOCK_COLUMNS if axis == len(corner) - 1 else BLOCK_ROWS


@inline
def block(job: Job, axis: int, size: Any, start: Any, low: Corner, high: Corner) -> Any:
    """The part of a box that begins `start` cells into an axis, in the direction of its loop."""
    stop = min(start + size, high[axis] - low[axis])
    if job.loops.order.signs[axis] < 0:
        return put(low, axis, high[axis] - stop), put(high, axis, high[axis] - start)
    return put(low, axis, low[axis] + start), put(high, axis, low[axis] + stop)


@inline
def in_blocks(job: Job, axes: tuple, sizes: tuple, low: Corner, high: Corner) -> None:
    if not axes:
        sweep(job, low, high)
        if job.work(low, high) >= BETWEEN_CHECKPOINTS // 64:
            checkpoint()
        return
    for start in range(0, high[axes[0]] - low[axes[0]], sizes[0]):
        first, last = block(job, axes[0], sizes[0], start, low, high)
        in_blocks(job, axes[1:], sizes[1:], first, last)
    if len(axes) > 1:
        checkpoint()


@inline
def diagonals(how: Traversal, job: Job, low: Corner, high: Corner) -> None:
    """The blocks of one antidiagonal need only those of earlier ones."""
    down, across = how.axes[:2]
    height, width = side(low, down), side(low, across)
    rows = (high[down] - low[down] + height - 1) // height
    columns = (high[across] - low[across] + width - 1) // width
    forks = workers(job.work(low, high) // max(rows + columns, 1)) > 1
    for diagonal in range(rows + columns - 1):
        top = max(diagonal - columns + 1, 0)
        for k in parallel_range(min(diagonal + 1, rows) - top, forks):
            first, last = block(job, down, height, (top + k) * height, low, high)
            near, far = block(job, across, width, (diagonal - top - k) * width, first, last)
            sweep(job, near, far)
        checkpoint()


@function
def halves(how: Traversal, job: Job, low: Corner, high: Corner) -> None:
    """Cuts the longest side. Rows count for less, since vectors and prefetchers like them long."""
    cells, longest, chosen = 1, 0, -1
    for axis in how.axes:
        length = high[axis] - low[axis]
        weighted = length * (1 if axis == len(low) - 1 else 16)
        cells *= length
        if length > 1 and weighted > longest:
            longest, chosen = weighted, axis
    if cells <= LEAF_CELLS:
        serially(how, job, low, high)
        return
    for axis in how.axes:
        if chosen == axis:
            half = (high[axis] - low[axis] + 1) // 2
            first, second = [block(job, axis, half, k * half, low, high) for k in (0, 1)]
            with parallel(job.work(low, high) if axis in how.free else 0):
                halves(how, job, first[0], first[1])
                halves(how, job, second[0], second[1])
    if cells > 1 << 16:
        checkpoint()
