"""Finds what a cell rule reads and writes, by staging it on arrays that take notes. So helpers,
loops and comprehensions are all seen through."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from pbgen.compiler import ir, source
from pbgen.compiler.builder import current
from pbgen.compiler.builtins import truth
from pbgen.compiler.cells.affine import Expr, text
from pbgen.compiler.cells.arrays import Array, Cells, Frame, Key
from pbgen.compiler.cells.symbolic import Alternatives, Reader
from pbgen.compiler.declarations import Body, CellRule, by_name
from pbgen.compiler.stager import UnsetKnob, Workshop, rehearsal
from pbgen.compiler.statements import run_inline
from pbgen.compiler.types import INDEX, pointer
from pbgen.compiler.values import Value
from pbgen.compiler.views import View, dense_view
from pbgen.errors import CompileError, Position


@dataclass(frozen=True)
class Access:
    """The cells from `low` to `high`. On an axis where those are None, only run time tells."""

    array: Array
    low: tuple[Expr, ...]
    high: tuple[Expr, ...]
    kind: str  # "read", "view", or for a write "assign" or "fill": by a loop, a helper or a call
    position: Position = field(compare=False)

    @property
    def is_write(self) -> bool:
        return self.kind in ("assign", "fill")

    @property
    def axes(self) -> Iterator[tuple[Any, ...]]:
        """The low, the high, the extent and the ghost of each."""
        ghosts = self.array.ghosts if self.kind == "read" else [None] * len(self.low)
        return zip(self.low, self.high, self.array.extents, ghosts, strict=True)

    @property
    def volume(self) -> Expr:
        return sympy.Mul(*(high - low + 1 for low, high, *_ in self.axes if low is not None))

    def given(self, values: dict[Expr, Expr]) -> "Access":
        low, high = (
            tuple(x if x is None else sympy.expand(x.xreplace(values)) for x in corner)
            for corner in (self.low, self.high)
        )
        return replace(self, low=low, high=high)

    def __str__(self) -> str:
        keys = (
            "?" if low is None else text(low) if low == high else f"{text(low)}:{text(high + 1)}"
            for low, high, *_ in self.axes
        )
        return f"{self.array.name}[{', '.join(keys)}]"


@dataclass(frozen=True)
class Trace:
    rule: CellRule
    indices: tuple[Expr, ...]
    accesses: tuple[Access, ...]  # in the order of staging, the guard's first
    in_guard: int  # how many are the guard's
    where: Alternatives
    is_guarded: bool  # the guard has more to it than `where`


@dataclass
class _Note:
    array: Array
    key: Key
    kind: str
    position: Position
    store: ir.Stmt | None = None


@dataclass(frozen=True, eq=False)
class _Slice(View):
    note: Any = None

    def require_writable(self) -> None:
        super().require_writable()
        self.note.kind = "fill"


class _Recorder:
    def __init__(self, views: dict[Array, View]) -> None:
        """What it notes goes through other addresses, so that any use of these stands out."""
        self.notes: list[_Note] = []
        self.views = {
            array: replace(view, address=_unknown(view.address.type), writable=array.is_computed)
            for array, view in views.items()
        }
        self.top = current().region.lineage()[-1]

    def note(self, array: Array, key: Key, kind: str) -> _Note:
        builder = current()
        if builder.region.lineage()[-1] is not self.top:
            raise CompileError("a cell rule is one task; pbgen shares out the cells")
        assert builder.position
        self.notes.append(_Note(array, key, kind, builder.position))
        return self.notes[-1]

    def read(self, array: Array, key: Key) -> Any:
        found = self.views[array][key]
        if not isinstance(found, View):
            self.note(array, key, "read")
            return found
        note = self.note(array, key, "view")
        return _Slice(found.address, found.shape, found.strides, found.writable, note=note)

    def write(self, array: Array, key: Key, value: Any) -> None:
        slices = [part for part in key if isinstance(part, slice)]
        if any(part.step is not None for part in slices):
            raise CompileError("a slice that is assigned has no step; write b[2 * i] instead")
        if isinstance(value, View) and value.ndim != len(slices):
            raise CompileError(f"a view of {value.ndim} dimensions cannot fill {len(slices)}")
        first = tuple(part.start if isinstance(part, slice) else part for part in key)
        element = (
            replace(value)[(_unknown(INDEX),) * value.ndim] if isinstance(value, View) else value
        )
        self.views[array][first] = element
        self.note(array, key, "assign").store = current().region.statements[-1]


def _unknown(type_: Any) -> Value:
    variable = ir.Var(type_)
    current().emit(ir.Declare(binds=(variable,)))
    return Value(variable)


def index_names(rule: CellRule, frame: Frame) -> list[str]:
    """The parameters that name nothing else."""
    taken = {*frame.instance.transform.signature.names, *frame.symbols}
    taken |= {array.name for array in frame.arrays}
    return [name for name in inspect.signature(rule.body).parameters if name not in taken]


def run(body: Body, names: dict[str, Any]) -> Any:
    return run_inline(body, by_name(body, names))


def trace(rule: CellRule, frame: Frame, workshop: Workshop) -> Trace:
    indices = {name: sympy.Symbol(name, integer=True) for name in index_names(rule, frame)}
    with rehearsal(workshop, frame.instance) as names:
        names |= {name: _unknown(INDEX) for name in indices}
        known = {names[name].node: symbol for name, symbol in (frame.symbols | indices).items()}
        views: dict[Array, View] = {}
        for array in frame.arrays:
            views[array] = names[array.name] if array.access else _stand_in(array)
            known |= {x.node: e for x, e in zip(views[array].shape, array.extents, strict=True)}
        recorder = _Recorder(views)
        names |= {array.name: Cells.of(view, array, recorder) for array, view in views.items()}
        try:
            with current().nested(repeats=True) as body:
                applies = truth(run(rule.guard, names)) if rule.guard else True
                in_guard = len(recorder.notes)
                if run(rule.body, names) is not None:
                    raise CompileError("a cell rule assigns its cells, and returns nothing")
        except UnsetKnob as unset:
            message = f"a cell rule cannot read the static knob '{unset.knob.name}'"
            raise CompileError(message, source.position_of(rule.body)) from None
        except CompileError as error:
            error.positions = error.positions or [source.position_of(rule.body)]
            raise
    reader = Reader(body, known)
    accesses = [_access(note, reader) for note in recorder.notes]
    _require_always_written(body, recorder.notes, accesses)
    accesses += _used_whole(body, views, source.position_of(rule.body))
    where = reader.alternatives(applies)
    return Trace(rule, (*indices.values(),), (*accesses,), in_guard, where, not reader.is_exact)


def _stand_in(array: Array) -> View:
    return dense_view(_unknown(pointer(array.dtype)), tuple(_unknown(INDEX) for _ in array.extents))


def _access(note: _Note, reader: Reader) -> Access:
    lows, highs, kind = [], [], note.kind
    for part, extent in zip(note.key, note.array.extents, strict=True):
        if isinstance(part, slice) and part.start is None:
            low, high = sympy.S.Zero, extent - 1
        elif isinstance(part, slice):
            low, stop = reader.extreme(part.start, -1), reader.extreme(part.stop, 1)
            high = None if stop is None else stop - 1
        else:
            low, high = reader.extreme(part, -1), reader.extreme(part, 1)
            kind = "fill" if kind == "assign" and low != high else kind
        lows.append(None if high is None else low)
        highs.append(None if low is None else high)
    return Access(note.array, tuple(lows), tuple(highs), kind, note.position)


def _used_whole(body: list[ir.Stmt], views: dict[Array, View], where: Position) -> list[Access]:
    used = set(ir.free_variables(body))
    return [
        Access(a, (sympy.S.Zero,) * view.ndim, tuple(e - 1 for e in a.extents), "view", where)
        for a, view in views.items()
        if view.address.node in used
    ]


def _require_always_written(
    body: list[ir.Stmt], notes: list[_Note], accesses: list[Access]
) -> None:
    assigned = [(n.store, access) for n, access in zip(notes, accesses, strict=True) if n.store]
    for target in dict.fromkeys(access for _, access in assigned):
        stores = {store for store, access in assigned if access == target}
        if _missed(body, stores, target.kind == "fill"):
            message = f"{target} is not written on every path; narrow the rule with `where`"
            raise CompileError(message, target.position)


def _missed(body: list[ir.Stmt], stores: set[Any], loops_run: bool) -> set[ir.Label | None]:
    """The ways out of a body that pass none of the stores: by a label, or None by its end."""
    ways: set[ir.Label | None] = set()
    for statement in body:
        if statement in stores or isinstance(statement, ir.Fail):
            return ways
        if isinstance(statement, ir.Jump):
            return ways | {statement.label}
        inner = set().union(*(_missed(own, stores, loops_run) for own in statement.bodies))
        own = {None, getattr(statement, "label", None)}
        ways |= inner - own
        is_entered = loops_run or not isinstance(statement, ir.Loop)
        if statement.bodies and is_entered and not inner & own:
            return ways
    return ways | {None}
