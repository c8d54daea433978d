"""Finds the intermediate arrays that never have to be stored whole."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import sympy

from pbgen.compiler.cells.affine import Expr
from pbgen.compiler.cells.arrays import Array
from pbgen.compiler.cells.plans import Filling, Phase, Plan, Stage
from pbgen.compiler.cells.regions import Writer
from pbgen.compiler.cells.trace import Access
from pbgen.compiler.declarations import Settled


def _readers(plan: Plan, array: Array) -> list[tuple[Writer, Access]]:
    return [pair for filling in plan.fillings for pair in filling.reads if pair[1].array is array]


def _fillings(phase: Phase) -> list[Filling]:
    return [filling for stage in phase for filling in stage.fillings]


def ages(plan: Plan, phase: Phase, array: Array) -> set[int] | None:
    """How many versions back the reads of an array go, if that is known for all of them."""
    own, found = {filling.array for filling in _fillings(phase)}, set()
    for writer, read in _readers(plan, array):
        now = writer.anchor[0] if writer.array in own else array.extents[0] - 1
        if read.low[0] is None or read.low[0] != read.high[0] or not (now - read.low[0]).is_Integer:
            return None
        found.add(int(now - read.low[0]))
    return found


def kept_versions(plan: Plan) -> Iterator[tuple[Array, int]]:
    for phase in (phase for phase in plan.phases if phase[0].fixed):
        for filling in _fillings(phase):
            if (found := ages(plan, phase, filling.array)) is not None:
                yield filling.array, max(found | {0}) + 1


@dataclass(frozen=True)
class Fusion(Settled):
    """Layers that exist only to feed the last. With versions, all but the last are repeated."""

    layers: tuple[Stage, ...]
    carried: Array | None  # from one version to the next
    offsets: tuple[tuple[tuple[Expr, ...], ...], ...]  # that each layer reads at, on each cut axis

    @property
    def arrays(self) -> list[Array]:
        return [layer.fillings[0].array for layer in self.layers]

    @property
    def cut(self) -> range:
        """The axes, versions apart, along which boxes end. Rows stay whole."""
        return range(len(self.offsets[0]))

    def wraps(self, axis: int) -> bool:
        return any(a.ghosts[axis + a.has_versions] == "wrap" for a in self.arrays[:-1])


def _is_pointwise(stage: Stage) -> bool:
    """No cell needs another of the same array and version."""
    (filling, *others) = stage.fillings
    has_rows = len(stage.extents) - stage.fixed > 1 and filling.array.has_versions == stage.fixed
    return has_rows and not (others or stage.directions or filling.whole or filling.idle)


def _fusion(layers: Sequence[Stage], carried: Array | None) -> Fusion | None:
    arrays = [layer.fillings[0].array for layer in layers]
    shapes = {array.extents[array.has_versions :] for array in arrays}
    ranks = {len(shape) for shape in shapes}
    if len(ranks) > 1 or not all(map(_is_pointwise, layers)):
        return None
    cut, offsets = range(min(*ranks, 3) - 1), []
    for layer in layers:
        own: list[set[Expr]] = [{sympy.S.Zero} for _ in cut]
        reads = [pair for pair in layer.fillings[0].reads if pair[1].array in arrays[:-1]]
        for (writer, read), axis in ((pair, axis) for pair in reads for axis in cut):
            low, high, _, ghost = list(read.axes)[axis + read.array.has_versions]
            if read.kind != "read" or low is None:
                return None
            near = {sympy.expand(end - writer.anchor[axis + layer.fixed]) for end in (low, high)}
            is_uneven = ghost is not None and len({shape[axis] for shape in shapes}) > 1
            if is_uneven or any(offset.has(*writer.array.cell) for offset in near):
                return None
            own[axis] |= near | ({-x for x in near} if ghost in ("reflect", "symmetric") else set())
        offsets.append(tuple(tuple(sorted(near, key=str)) for near in own))
    return Fusion(tuple(layers), carried, tuple(offsets))


def _with_versions(plan: Plan, phase: Phase, last: Stage) -> Fusion | None:
    """One array may be carried, and only its newest version is read."""
    arrays, carried = [filling.array for filling in _fillings(phase)], set()
    for array in arrays:
        found, readers = ages(plan, phase, array), _readers(plan, array)
        final = [read for writer, read in readers if writer.array not in arrays]
        if found is None or found - {0, 1} or any(r.low[0] != array.extents[0] - 1 for r in final):
            return None
        carried |= {array} if final or 1 in found else set()
    return _fusion([*phase, last], *carried) if len(carried) == 1 else None


def fused(plan: Plan) -> list[Phase | Fusion]:
    """From the last phase back, each takes in those that feed nothing else."""
    waiting, steps = list(plan.phases), list[Phase | Fusion]()
    while waiting:
        phase = waiting.pop()
        best: Fusion | None = None
        for earlier in waiting[::-1] if not phase[0].fixed else ():
            layers, own = best.layers if best else phase, [f.array for f in _fillings(earlier)]
            inside = {*own, *(filling.array for filling in _fillings(layers))}
            readers = {writer.array for array in own for writer, _ in _readers(plan, array)}
            if any(a.access for a in own) or not readers - {*own} or not readers <= inside:
                continue
            if earlier[0].fixed:
                found = None if best else _with_versions(plan, earlier, phase[0])
            else:
                found = None if best and best.carried else _fusion([*earlier, *layers], None)
            if found:
                best = found
                waiting.remove(earlier)
        steps.insert(0, best or phase)
    return steps
