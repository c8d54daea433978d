"""A plan settles which rule computes each cell, and so the order of the arrays.

Where rules of one priority overlap, each in turn is preferred, which makes another plan.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import islice, permutations, product, takewhile
from typing import TypeVar

import sympy

from pbgen.compiler import source
from pbgen.compiler.cells import grid
from pbgen.compiler.cells.affine import Conditions, Expr, is_covered, is_possible, negated, outside
from pbgen.compiler.cells.arrays import Array, Frame
from pbgen.compiler.cells.dependences import Dependence, Direction, Order, directions, reaches
from pbgen.compiler.cells.regions import Writer, writers
from pbgen.compiler.cells.trace import Access, trace
from pbgen.compiler.declarations import Settled
from pbgen.compiler.signature import Mark
from pbgen.compiler.space import Instance
from pbgen.compiler.stager import Workshop
from pbgen.errors import CompileError

MOST_PLANS = 12
MOST_AXES = 5
LEAST_SIDE = 6  # the most that an array's rules may ask for
Node = TypeVar("Node")


@dataclass(frozen=True)
class Filling(Settled):
    """How one array is computed: each cell by the first of these whose region holds it."""

    array: Array
    pieces: tuple[tuple[Writer, Conditions], ...]
    idle: frozenset[Writer] = frozenset()  # whose cells another stage computes
    least: int = 1  # on a shorter side, its rules might need each other

    @property
    def writers(self) -> list[Writer]:
        return [*dict.fromkeys(writer for writer, _ in self.pieces)]

    @property
    def reads(self) -> list[tuple[Writer, Access]]:
        return [(writer, read) for writer in self.writers for read in writer.reads]

    @property
    def costs(self) -> list[Expr]:
        """Of a cell, under each rule that has more than a fringe of the array."""
        broad = [writer for writer, region in self.pieces if not self._is_fringe(writer, region)]
        return [*dict.fromkeys(writer.cost for writer in broad or self.writers)]

    @property
    def is_large(self) -> Conditions:
        sides = self.array.extents[self.array.has_versions :]
        return tuple(side - self.least for side in sides if self.least > 1 and side.free_symbols)

    def territory(self, writer: Writer) -> list[Conditions]:
        """The cells that a rule may be left with."""
        found, taken = list[Conditions](), list[Conditions]()
        for own, region in self.pieces:
            found += (
                outside((*self.array.bounds, *self.is_large, *region), taken)
                if own is writer
                else ()
            )
            taken += [] if own.trace.is_guarded else [region]
        return found

    def _is_fringe(self, writer: Writer, region: Conditions) -> bool:
        """Whether it lies between two bounds that are a fixed distance apart."""
        earlier = takewhile(lambda piece: piece != (writer, region), self.pieces)
        left = [negated(own[0]) for w, own in earlier if len(own) == 1 and not w.trace.is_guarded]
        ends = (*self.array.cell, *self.array.bounds, *region, *left)
        return any(sympy.expand(a + b).is_Integer for a in (*region, *left) for b in ends)

    @property
    def whole(self) -> tuple[int, ...]:
        return self.writers[0].whole if self.pieces else ()

    @property
    def extents(self) -> tuple[Expr, ...]:
        """Of the loops."""
        extents = enumerate(self.array.extents)
        return tuple(sympy.S.One if axis in self.whole else extent for axis, extent in extents)


@dataclass(frozen=True)
class Stage(Settled):
    """Arrays that depend on each other, and so share their loops; mostly there is one."""

    fillings: tuple[Filling, ...]  # in the order in which one cell of each is computed
    directions: frozenset[Direction]
    fixed: int  # 1 if the first axis counts versions, and a loop outside goes through them

    @property
    def extents(self) -> tuple[Expr, ...]:
        return self.fillings[0].extents

    def orders(self) -> Iterator[Order]:
        """The legal ones, from row-major and rising."""
        rank = len(self.extents)
        for axes in permutations(range(self.fixed, rank)):
            for signs in product((1, -1), repeat=rank - self.fixed):
                order = Order((0,) * self.fixed + axes, (1,) * self.fixed + signs)
                if all(map(order.allows, self.directions)):
                    yield order


Phase = tuple[Stage, ...]  # one stage; or those that make up one version, in order


@dataclass(frozen=True)
class Plan:
    name: str  # the rules that it prefers; empty if there is no choice
    phases: tuple[Phase, ...]

    @property
    def fillings(self) -> list[Filling]:
        return [filling for phase in self.phases for stage in phase for filling in stage.fillings]


@dataclass(frozen=True)
class Analysis:
    frame: Frame
    writers: dict[Array, list[Writer]]
    sample: grid.Sample | None
    plans: list[Plan]  # the one with the least work first


def analyse(instance: Instance, workshop: Workshop) -> Analysis:
    frame, transform = Frame.of(instance), instance.transform
    declaration = source.position_of(transform.declaration)
    if any(p.may_be or p.access is Mark.INOUT for p in transform.signature.parameters):
        message = "cell rules write each cell once, so no array is InOut or MayBe; use versions"
        raise CompileError(message, declaration)
    if any(len(array.extents) > MOST_AXES for array in frame.arrays if array.is_computed):
        raise CompileError(f"cell rules compute arrays of up to {MOST_AXES} axes", declaration)
    found = [w for rule in transform.cell_rules for w in writers(trace(rule, frame, workshop))]
    found.sort(key=lambda writer: -writer.trace.rule.priority)
    by_array = {a: [w for w in found if w.array is a] for a in frame.arrays if a.is_computed}
    for own in by_array.values():
        for odd in (writer for writer in own if writer.whole != own[0].whole):
            message = f"{odd.name} and {own[0].name} must fill the same axes by a loop or a call"
            raise CompileError(message, odd.target.position)
    sample = grid.covering_sample(frame, by_array)
    plans, errors = [], []
    preferences = product(*(_preferences(array, own) for array, own in by_array.items()))
    for chosen in islice(preferences, MOST_PLANS):
        try:
            phases = tuple(_phases([filling for _, filling in chosen]))
            plans.append(Plan("_".join(dict.fromkeys(n for n, _ in chosen if n)), phases))
        except CompileError as error:
            errors.append(error)
    if not plans:
        raise errors[0]
    return Analysis(frame, by_array, sample, sorted(plans, key=lambda plan: _work(plan, sample)))


def _work(plan: Plan, sample: grid.Sample | None) -> int:
    costs = (cost for filling in plan.fillings for cost in filling.costs)
    return sum(int(cost.xreplace(sample)) for cost in costs) if sample else 0


def _preferences(array: Array, ranked: list[Writer]) -> list[tuple[str, Filling]]:
    def are_rivals(a: Writer, b: Writer) -> bool:
        overlaps = (is_possible((*array.bounds, *x, *y)) for x in a.regions for y in b.regions)
        rule, other = a.trace.rule, b.trace.rule
        return rule is not other and rule.priority == other.priority and any(overlaps)

    rules = {a.trace.rule: None for a in ranked if any(are_rivals(a, b) for b in ranked)}
    names: dict[Filling, str] = {}
    for rule in rules or [None]:
        order = sorted(ranked, key=lambda w: (-w.trace.rule.priority, w.trace.rule is not rule))
        names.setdefault(_filling(array, order), rule.name if rule else "")
    return [(name * (len(names) > 1), filling) for filling, name in names.items()]


def _filling(array: Array, ranked: list[Writer]) -> Filling:
    """Without the pieces that earlier ones leave no cell to."""
    pieces: list[tuple[Writer, Conditions]] = []
    for writer, region in ((w, region) for w in ranked for region in w.regions):
        certain = [own for earlier, own in pieces if not earlier.trace.is_guarded]
        if not is_covered((*array.bounds, *region), certain):
            pieces.append((writer, region))
    return Filling(array, tuple(pieces))


def _components(nodes: Sequence[Node], needs: Callable[[Node, Node], bool]) -> list[list[Node]]:
    """The groups that need each other, each after those that it needs."""
    sources, reach = {a: [b for b in nodes if needs(a, b)] for a in nodes}, {}
    for node in nodes:
        found = [node]
        for own in found:
            found += [other for other in sources[own] if other not in found]
        reach[node] = frozenset(found)
    groups: dict[frozenset[Node], list[Node]] = {}
    for node in sorted(nodes, key=lambda node: len(reach[node])):
        groups.setdefault(reach[node], []).append(node)
    return list(groups.values())


def _dependences(group: Sequence[Filling]) -> list[Dependence]:
    by_array, found = {filling.array: filling for filling in group}, list[Dependence]()
    for writer, region in (piece for filling in group for piece in filling.pieces):
        for read in (read for read in writer.reads if read.array in by_array):
            if len(read.low) != len(writer.array.extents):
                raise _cycle(writer, read, "they depend on each other, and differ in dimensions")
            whole = by_array[read.array].whole
            found += (Dependence(writer, read, d) for d in directions(writer, region, read, whole))
    return found


def _phases(fillings: Sequence[Filling]) -> Iterator[Phase]:
    for group in _components(fillings, lambda a, b: any(r.array is b.array for _, r in a.reads)):
        found = _dependences(group)
        counts = {f.array.has_versions and 0 not in f.whole and f.extents[0] for f in group}
        if len(counts) > 1 or False in counts or any(d.direction[0] < 0 for d in found):
            yield from ((stage,) for stage in _stages(group, found, 0))
        else:
            yield _version(group, [d for d in found if d.direction[0] == 0])


def _version(group: list[Filling], dependences: list[Dependence]) -> Phase:
    pairs = {(dependence.writer.array, dependence.read.array) for dependence in dependences}
    parts = _components(group, lambda a, b: (a.array, b.array) in pairs)
    return tuple(stage for part in parts for stage in _stages(part, dependences, 1))


def _stages(group: list[Filling], dependences: list[Dependence], fixed: int) -> list[Stage]:
    """Where no one order serves an array, its rules may still take turns: as when borders copy the
    cells inside them, or a recurrence runs outwards from the middle."""
    try:
        return [_stage(group, dependences, fixed)]
    except CompileError:
        for least in range(1, LEAST_SIDE + 1) if len(group) == 1 and not group[0].whole else ():
            with suppress(CompileError):
                return list(_by_turns(replace(group[0], least=least), dependences, fixed))
        raise


def _by_turns(filling: Filling, dependences: list[Dependence], fixed: int) -> Iterator[Stage]:
    own = [d for d in dependences if d.writer.array is d.read.array is filling.array]
    cells = {writer: filling.territory(writer) for writer in filling.writers}
    sources = {d: {w for w in cells if reaches(d, cells[d.writer], cells[w])} for d in own}
    pairs = {(d.writer, source) for d in own for source in sources[d]}
    for part in _components(filling.writers, lambda a, b: (a, b) in pairs):
        inner = [d for d in own if d.writer in part and sources[d] & {*part}]
        yield _stage([replace(filling, idle=frozenset(filling.writers) - {*part})], inner, fixed)


def _stage(group: list[Filling], dependences: list[Dependence], fixed: int) -> Stage:
    by_array = {filling.array: filling for filling in group}
    own = [d for d in dependences if d.writer.array in by_array and d.read.array in by_array]
    for d in own:
        if by_array[d.read.array].extents != by_array[d.writer.array].extents:
            raise _cycle(d.writer, d.read, "they depend on each other, and differ in shape")
    at_once = [dependence for dependence in own if not any(dependence.direction)]
    needs = {a: [d.read.array for d in at_once if d.writer.array is a] for a in by_array}
    try:
        fillings = tuple(by_array[array] for array in TopologicalSorter(needs).static_order())
    except CycleError as error:
        d = next(d for d in at_once if {d.writer.array, d.read.array} <= set(error.args[1]))
        raise _cycle(d.writer, d.read, "a cell would wait for itself") from None
    steps: set[Direction] = set()
    for d in (d for d in own if any(d.direction) and d.direction not in steps):
        steps.add(d.direction)
        if not any(Stage(fillings, frozenset(steps), fixed).orders()):
            raise _cycle(d.writer, d.read, "no order of the loops suits this and the other reads")
    return Stage(fillings, frozenset(steps), fixed)


def _cycle(writer: Writer, read: Access, reason: str) -> CompileError:
    written = writer.trace.accesses[writer.accesses.index(read)]
    message = f"a cycle in {writer.array}: {writer.target} needs {written}, but {reason}"
    return CompileError(message, written.position)
