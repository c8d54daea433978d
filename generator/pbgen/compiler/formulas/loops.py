"""Writes a formula's stages as loops, with vectors and tasks.

Vectors run along one loop of a stage. An array in which that loop's elements do not lie side by
side, but the kernel's do, is transposed in registers, a square at a time.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product as each_of
from typing import Any

import numpy as np

from pbgen.compiler.builder import current
from pbgen.compiler.complexes import real_dtype
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import Formula, I, Through, Twiddle, direct_sum
from pbgen.compiler.formulas.codelets import Listing
from pbgen.compiler.formulas.elements import Elements
from pbgen.compiler.formulas.extents import extent, product, value_of
from pbgen.compiler.formulas.stages import Digit, Scaling, Stage, leaves, stages
from pbgen.compiler.types import scalar
from pbgen.compiler.values import Value, apply, constant, require, stage
from pbgen.compiler.views import View, dense_view, is_unit
from pbgen.errors import CompileError
from pbgen.lang.control import parallel_range, part, tasks
from pbgen.lang.decorators import inline
from pbgen.lang.memory import scratch
from pbgen.lang.vectors import lanes, transpose

Place = Mapping[Digit, Any]  # the values of some digits


@dataclass(frozen=True)
class Manner(Settled):
    threads: bool
    whole: bool
    sign: Any


def multiply(
    formula: Formula, x: View, y: View, *, threads: bool = True, whole: bool = False, sign: Any = 1
) -> None:
    """y = formula @ x, for vectors or for each column of two matrices. `y` may be `x` itself if the
    formula only scales and applies square transforms, with no permutation between them.

    With `sign` -1, which may be decided at run time, its codelets are conjugated. `whole` saves the
    code for the last few elements: the loop that vectors run along then must fill one, and unless
    it fills whole vectors, `y` must not be `x`.
    """
    if not (isinstance(formula, Formula) and isinstance(x, View) and isinstance(y, View)):
        raise CompileError("multiply() takes a formula and two views")
    if x.dtype != y.dtype or x.ndim != y.ndim or x.ndim > 2:
        raise CompileError("multiply() takes two vectors or two matrices, of one dtype")
    y.require_writable()
    wanted = (*map(value_of, formula.shape), *x.shape[1:])
    for given, size in zip((y.shape[0], x.shape[0], *y.shape[1:]), wanted, strict=True):
        if current().host.checked or not isinstance(given == size, Value):
            require(given == size, "ValueError", "the views do not have the formula's shape")
    steps = stages(formula, partial(current().host.forest.choose, x.dtype))
    arrays = [y]
    for before, after in zip(steps[-2::-1], steps[:0:-1], strict=True):
        size = value_of(before.size)
        arrays.insert(0, scratch(x.dtype, size, *x.shape[1:]) if after.moves or whole else arrays[0])
    for step, source, target in zip(steps, [x, *arrays], arrays, strict=False):
        (_on_views if step.is_opaque else _on_elements)(
            step, source, target, Manner(threads, whole, sign)
        )


@inline
def _repeat(start: Any, stop: Any, step: int, body: Callable[[Any], None]) -> None:
    for i in range(start, stop, step):
        body(i)


@inline
def _share(count: Any, unit: int, work: Any, body: Callable[[slice], None]) -> None:
    pieces = min(tasks(work), count // unit + 1)
    for piece in parallel_range(pieces):
        body(part(count, pieces, piece, unit))


@inline
def _apart(count: Any, work: Any, threads: bool, body: Callable[[Any], None]) -> None:
    """Each turn is a C function, so it may take scratch."""
    for i in parallel_range(count, threads and tasks(work) > 1):
        body(i)


def _on_views(step: Stage, x: View, y: View, manner: Manner) -> None:
    at = step.target.index(step.outputs[0])
    before, after = (
        value_of(product(*(digit.size for digit in side)))
        for side in (step.target[:at], step.target[at + 1 :])
    )
    kernel = step.kernel
    assert kernel

    def line(array: View, size: Any, index: Any) -> View:
        start = index * size if is_unit(after) else index // after * size * after + index % after
        strides = array.strides[0] * after, *array.strides[1:]
        return replace(array[start:], shape=(size, *array.shape[1:]), strides=strides)

    def one(index: Any) -> None:
        source, target = (line(a, value_of(kernel.shape[k]), index) for a, k in ((x, 1), (y, 0)))
        if isinstance(kernel, Through):
            kernel.call(replace(source, writable=False), target)
        for k, block in enumerate(kernel.parts) if isinstance(kernel, direct_sum) else ():
            own = source[kernel.stretches(1)[k]], target[kernel.stretches(0)[k]]
            multiply(block, *own, threads=manner.threads, sign=manner.sign)

    _apart(stage(before * after), y.shape[0], manner.threads, one)


def _strides(digits: Sequence[Digit], unit: Any) -> dict[Digit, Any]:
    strides = {}
    for digit in reversed(leaves(digits)):
        strides[digit], unit = unit, unit * value_of(digit.size)
    return strides


def _offset(strides: Mapping[Digit, Any], place: Place) -> Any:
    steps = ((place[digit], stride) for digit, stride in strides.items() if digit in place)
    return sum(index * stride for index, stride in steps if not _is_zero(index))


def _is_zero(index: Any) -> bool:
    return type(index) is int and index == 0


def _places(digits: Sequence[Digit]) -> list[Place]:
    own = leaves(digits)
    indices = each_of(*(range(value_of(digit.size)) for digit in own))
    return [dict(zip(own, index, strict=True)) for index in indices]


def _constants(entries: Any, dtype: Any) -> View:
    """An array that is part of the program. The entries are converted to `dtype`."""
    if isinstance(entries, View):
        return entries
    wanted = entries if np.dtype(dtype).kind == "c" else entries.real
    if (entries != wanted).any() or (np.dtype(dtype).kind in "iu" and (wanted % 1).any()):
        raise CompileError(f"this formula has entries that are not {np.dtype(dtype)}")
    element = scalar(real_dtype(dtype))
    numbers = wanted.astype(dtype).ravel().view(element.dtype).tolist()
    address = apply("data", element, attribute=tuple(constant(x, element) for x in numbers))
    return dense_view(address.astype(dtype), entries.shape)


@dataclass(frozen=True)
class _Walk(Settled):
    """Where the digits of a stage lead in one array."""

    view: View
    strides: Mapping[Digit, Any]
    gather: tuple[View, Mapping[Digit, Any], Any] | None = None  # sources, their strides, a stride

    def address(self, place: Place) -> Value:
        offset = _offset(self.strides, place)
        if self.gather:
            sources, strides, stride = self.gather
            offset = offset + sources[_offset(strides, place)].astype(int) * stride
        return self.view.address_at(offset)

    def moved(self, place: Place) -> tuple["_Walk", Place]:
        """With the loops' part of the address worked out once; and what is left of the place."""
        view = self.view.moved(_offset(self.strides, place))
        strides = {digit: stride for digit, stride in self.strides.items() if digit not in place}
        return replace(self, view=view, strides=strides), place

    def is_gathered(self, digit: Digit) -> bool:
        return bool(self.gather and digit in self.gather[1])

    def has_vectors(self, along: Digit, kernel: Sequence[Digit] = ()) -> bool:
        """Along that digit; or else across the last of the kernel's, to be transposed."""
        across = [d for d in leaves(kernel)[-1:] if value_of(d.size) >= lanes(self.view.dtype)]
        dense = any(is_unit(self.strides.get(digit)) for digit in (along, *across))
        return dense and not self.is_gathered(along)


class _Body(Settled):
    """One turn of a stage's innermost loop."""

    def __init__(self, step: Stage, x: View, y: View, columns: list[Digit]) -> None:
        self.step, forest = step, current().host.forest
        self.listing: Listing = forest.listing(step.kernel or I(1), x.dtype)
        self.source, self.target = (
            _Walk(view, _strides(digits, view.strides[0]) | _strides(columns, view.strides[-1]))
            for view, digits in ((x, step.source), (y, step.target))
        )
        if step.gather and leaves(step.gather[1]):
            sources, strides = _constants(step.gather[0].sources, int), dict(self.source.strides)
            stride = [strides.pop(digit) for digit in leaves(step.gather[1])][-1]
            self.source = _Walk(x, strides, (sources, _strides(step.gather[1], 1), stride))
        self.tables = {
            id(scaling): self._table(scaling, x.dtype)
            for scaling in step.on_load + step.on_store
            if not isinstance(scaling.diagonal.entries, Value)
        }

    @staticmethod
    def _table(scaling: Scaling, dtype: np.dtype) -> _Walk:
        view = _constants(scaling.diagonal.entries, dtype)
        if view.dtype != dtype:
            raise CompileError(f"{scaling.diagonal} holds {view.dtype}, and the views {dtype}")
        axes = map(_strides, scaling.axes, view.strides)
        return _Walk(view, {digit: stride for axis in axes for digit, stride in axis.items()})

    def has_vectors(self, along: Digit) -> bool:
        tables = (table for table in self.tables.values() if along in table.strides)
        return (
            self.source.has_vectors(along, self.step.inputs)
            and self.target.has_vectors(along, self.step.outputs)
            and all(table.has_vectors(along) for table in tables)
        )

    def run(self, elements: Elements, constants: Any, along: Digit, place: Place) -> None:
        step, values = self.step, dict(constants)
        source, target = (
            _Port(walk, elements, along, place, digits)
            for walk, digits in ((self.source, step.inputs), (self.target, step.outputs))
        )
        tables = {key: walk.moved(place)[0] for key, walk in self.tables.items()}

        def scaled(x: Value, scalings: list[Scaling], at: Place) -> Value:
            for scaling in scalings:
                rows = (at.get(digit) for digit in leaves(scaling.axes[0]))
                if id(scaling) not in tables:
                    x = x * scaling.diagonal.entries
                elif not (isinstance(scaling.diagonal, Twiddle) and all(map(_is_zero, rows))):
                    is_shared = along not in self.tables[id(scaling)].strides
                    x = elements.times(x, tables[id(scaling)].address(at), is_shared)
            return x

        places = {}
        for node in self.listing.order:
            if node.second:
                values[node] = elements.compute(node, values)
            else:
                at = source.places[node.number]
                values[node] = scaled(source.load(node.number), step.on_load, at)
            places |= {k: node for k, output in enumerate(self.listing.outputs) if output is node}
            if all(node in values for node in self.listing.inputs):
                for k, output in places.items():
                    target.store(k, scaled(values[output], step.on_store, target.places[k]))
                places.clear()


class _Port:
    """Loads or stores the kernel's elements in one turn."""

    def __init__(
        self, walk: _Walk, elements: Elements, along: Digit, place: Place, kernel: Sequence[Digit]
    ) -> None:
        self.elements, self.places, self.place = elements, _places(kernel), place
        self.walk, self.step = walk.moved(place)[0], walk.strides.get(along)
        self.side = 1 if is_unit(self.step) else elements.count  # of the squares to transpose
        self.run = value_of(leaves(kernel)[-1].size) if self.side > 1 else 1
        self.held: dict[int, Value] = {}

    def _square(self, k: int) -> tuple[range, list[Value]]:
        """The elements that move with element k, and the address of each row of them."""
        start = k - k % self.run + min(k % self.run // self.side * self.side, self.run - self.side)
        first = self.walk.address({**self.place, **self.places[start]})
        rows = [dense_view(first, (1,)).address_at(q * self.step) for q in range(1, self.side)]
        return range(start, start + self.side), [first, *rows]

    def _transposed(self, rows: list[Value]) -> list[Value]:
        return transpose(rows) if self.side > 1 else rows

    def load(self, k: int) -> Value:
        if k not in self.held:
            own, rows = self._square(k)
            self.held |= zip(own, self._transposed([*map(self.elements.load, rows)]), strict=True)
        return self.held[k]

    def store(self, k: int, value: Value) -> None:
        self.held[k] = value
        for last in {k, k - k % self.run + self.run - 1}:
            start = last - last % self.run
            start += min(last % self.run // self.side * self.side, self.run - self.side)
            if k >= start and all(q in self.held for q in range(start, start + self.side)):
                own, rows = self._square(last)
                for row, vector in zip(rows, self._transposed([self.held[q] for q in own])):
                    self.elements.store(row, vector)


def _on_elements(step: Stage, x: View, y: View, manner: Manner) -> None:
    columns = leaves([Digit(extent(size)) for size in x.shape[1:]])
    body, loops = _Body(step, x, y, columns), [*step.loops, *columns]
    dense = [d for d in loops for w in (body.source, body.target) if is_unit(w.strides.get(d))]
    vectors = [digit for digit in [*loops[-1:], *dense] if body.has_vectors(digit)]
    along = (vectors or loops or [Digit(1)])[-1]
    width = lanes(x.dtype) if vectors and not _is_less(along, lanes(x.dtype)) else 1
    sign = manner.sign.astype(real_dtype(x.dtype)) if isinstance(manner.sign, Value) else manner.sign
    is_exact = isinstance(along.size, int) and along.size % width == 0
    counts = {width} if manner.whole or is_exact else {width, 1}
    turns = {}
    for elements in (Elements(x.dtype, count, sign) for count in sorted(counts)):
        constants = elements.constants(body.listing.steps)
        turns[elements.count] = partial(body.run, elements, constants, along)

    def innermost(place: Place, own: slice) -> None:
        def turn(count: int, index: Any) -> None:
            turns[count]({**place, along: index})

        if len(turns) > 1:
            middle = own.stop - (own.stop - own.start) % width
            _repeat(own.start, middle, width, partial(turn, width))
            _repeat(middle, own.stop, 1, partial(turn, 1))
        elif is_exact or width == 1:
            _repeat(own.start, own.stop, width, partial(turn, width))
        else:
            last = value_of(along.size) - width
            if current().host.checked:
                require(last >= 0, "ValueError", "`whole` needs a whole vector")
            _repeat(own.start, own.stop, width, lambda i: turn(width, apply("min", i.type, i, last)))

    def nest(digits: list[Digit], place: Place, own: slice) -> None:
        digit, *inner = digits
        if not inner:
            return innermost(place, own)
        rest = slice(0, value_of(inner[0].size))
        return _repeat(own.start, own.stop, 1, lambda i: nest(inner, {**place, digit: i}, rest))

    order = [*(digit for digit in loops if digit is not along), along]
    count = value_of(order[0].size)
    if manner.threads and loops and not (manner.whole and order[0] is along):
        work = value_of(product(step.size, *(digit.size for digit in columns)))
        _share(count, 1 if order[1:] else width, work, partial(nest, order, {}))
    else:
        nest(order, {}, slice(0, count))


def _is_less(digit: Digit, count: int) -> bool:
    return isinstance(digit.size, int) and digit.size < count
