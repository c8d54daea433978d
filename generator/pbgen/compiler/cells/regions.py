"""Where each cell rule applies: at the cells for which all that it reads lies inside its arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import sympy

from pbgen.compiler import source
from pbgen.compiler.cells.affine import Conditions, Expr, equal, is_possible, without_implied
from pbgen.compiler.cells.arrays import Array
from pbgen.compiler.cells.trace import Access, Trace
from pbgen.compiler.declarations import Settled
from pbgen.errors import CompileError


@dataclass(frozen=True, eq=False)
class Writer(Settled):
    """A rule as the way to one cell. One that assigns several cells has a Writer for each."""

    trace: Trace
    target: Access  # as the author wrote it
    indices: dict[Expr, Expr]  # the author's, in terms of the cell
    accesses: tuple[Access, ...]  # the trace's, in terms of the cell
    own: frozenset[int]  # the accesses that are to this very cell
    anchor: tuple[Expr, ...]  # the cell, with the value of each coordinate that is pinned
    whole: tuple[int, ...]  # the axes that one run fills from end to end
    wanted: tuple[Conditions, ...]  # where it would apply, if the arrays had no ends
    regions: tuple[Conditions, ...] = ()

    @property
    def name(self) -> str:
        return self.trace.rule.name

    @property
    def array(self) -> Array:
        return self.target.array

    @property
    def reads(self) -> list[Access]:
        others = (access for k, access in enumerate(self.accesses) if k not in self.own)
        return [*dict.fromkeys(access for access in others if not access.is_write)]

    @property
    def reads_only_cells(self) -> bool:
        """Then every load is in bounds throughout its regions, whatever branch it lies in."""
        return all(read.kind == "read" for read in self.reads)

    @property
    def cost(self) -> Expr:
        """The elements that the last cell touches."""
        volume = sympy.Add(*(a.volume for a in (self.target.given(self.indices), *self.reads)))
        return volume.xreplace(dict(zip(self.array.cell, self.array.extents, strict=True)))


def needs(access: Access) -> Iterator[Expr]:
    """The conditions under which an access lies inside its array, or its ghost cells."""
    for low, high, extent, ghost in access.axes:
        if ghost is not None:
            yield extent - 1
        elif low is not None:
            yield from (low, extent - 1 - high, *[high - low + 1] * (access.kind == "view"))


def writers(trace: Trace) -> Iterator[Writer]:
    """The last assignment comes first, since it overwrites the others."""
    targets = dict.fromkeys(access for access in trace.accesses[::-1] if access.is_write)
    filled = [target for target in targets if target.kind == "fill"]
    if not targets:
        message = "this cell rule writes no cell"
        raise CompileError(message, source.position_of(trace.rule.body))
    if filled and len(targets) > 1:
        raise CompileError(
            f"a rule that fills {filled[0]} by a loop or a call can write nothing else; "
            "if a @function only reads it, mark that parameter In",
            filled[0].position,
        )
    for target in targets:
        writer = _writer(trace, target, len(targets) == 1)
        inside, bounds = [c for read in writer.reads for c in needs(read)], writer.array.bounds
        regions = [(*wanted, *inside) for wanted in writer.wanted]
        possible = [region for region in regions if is_possible((*bounds, *region))]
        if writer.wanted and not possible:
            _refuse_everywhere(writer)
        yield replace(writer, regions=tuple(without_implied(r, bounds) for r in possible))


def _writer(trace: Trace, target: Access, is_alone: bool) -> Writer:
    indices, conditions, anchor, whole = _solved(trace, target)
    accesses = tuple(access.given(indices) for access in trace.accesses)
    own, is_written = set(), False
    for k, access in enumerate(trace.accesses):
        if access == target:
            own.add(k)
            is_written = True
        elif not access.is_write and _is_within(access, target, whole) and is_written:
            own.add(k)
            if not is_alone:
                message = "a rule that reads back its own cell can write no other"
                raise CompileError(message, access.position)
    wanted = ((*conditions, *(c.xreplace(indices) for c in where)) for where in trace.where)
    return Writer(trace, target, indices, accesses, frozenset(own), anchor, whole, tuple(wanted))


def _is_within(read: Access, target: Access, whole: tuple[int, ...]) -> bool:
    points = [axis for axis in range(len(target.low)) if axis not in whole]
    return (
        read.array is target.array
        and (read.kind == "read" or bool(whole))
        and all(read.low[k] == read.high[k] == target.low[k] == target.high[k] for k in points)
    )


def _solved(
    trace: Trace, target: Access
) -> tuple[dict[Expr, Expr], list[Expr], tuple[Expr, ...], tuple[int, ...]]:
    """The indices in terms of the cell, and the conditions under which they reach it."""
    if None in target.low:
        message = "a cell rule writes at an affine function of its indices, such as 2 * i + 1"
        raise CompileError(message, target.position)
    indices: dict[Expr, Expr] = {}
    conditions: list[Expr] = []
    anchor, whole = list(target.array.cell), []
    axes = list(enumerate(zip(target.array.cell, target.axes, strict=True)))
    for axis, (x, (low, high, extent, _)) in sorted(axes, key=lambda a: a[1][1][0] != a[1][1][1]):
        low, length = low.xreplace(indices), sympy.expand(high - low + 1).xreplace(indices)
        unknown = low.free_symbols & set(trace.indices)
        if target.kind == "fill" and length != 1:
            if (low, length) != (0, extent):
                message = f"a loop or a call fills whole axes, and not {target}; assign the slice"
                raise CompileError(message, target.position)
            whole.append(axis)
        elif not unknown and not length.has(*trace.indices, sympy.nan):
            conditions += [x - low, low + length - 1 - x]
            anchor[axis] = low if length == 1 else x
        else:
            index = min(unknown, key=str, default=sympy.Dummy())
            step, rest = low.coeff(index), low.subs(index, 0)
            is_affine = len(unknown) == 1 and sympy.expand(step * index + rest) == low
            if not (is_affine and length.is_Integer and 1 <= length <= abs(step)):
                message = f"{target} must tell the indices apart, with one new index an axis"
                raise CompileError(message, target.position)
            indices[index] = sympy.sign(step) * ((x - rest) // abs(step))
            remainder = (x - rest) % abs(step)
            conditions += equal(remainder, 0) if length == 1 else [length - 1 - remainder]
    for index in set(trace.indices) - indices.keys():
        message = f"'{index}' is not an array, a size, or an index of {target}"
        raise CompileError(message, source.position_of(trace.rule.body))
    return indices, conditions, tuple(anchor), tuple(whole)


def stray_read(writer: Writer, region: Conditions) -> Access | None:
    """As the author wrote it: a read that leaves its array, wherever in the region the rule is
    wanted."""
    wanted = [own for own in writer.wanted if is_possible((*region, *own))]
    for written, access in zip(writer.trace.accesses, writer.accesses, strict=True):
        fits = (is_possible((*region, *own, *needs(access))) for own in wanted)
        if wanted and access in writer.reads and not any(fits):
            return written
    return None


def _refuse_everywhere(writer: Writer) -> None:
    if read := stray_read(writer, writer.array.bounds):
        message = f"{read} lies outside {read.array} wherever {writer.name} could apply"
        raise CompileError(message, read.position)
    message = f"{writer.name} applies to no cell of {writer.array}"
    raise CompileError(message, writer.target.position)
