"""The innermost body of a stage: addresses, loads, the codelet, and stores.

Vectors run along one loop of the stage. An array in which that loop's elements do not lie side by
side, but the kernel's do, is transposed in registers, a square at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product as each_of
from typing import Any

import numpy as np

from pbgen.compiler.builder import current
from pbgen.compiler.complexes import real_dtype
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import I, Twiddle
from pbgen.compiler.formulas.codelets import Listing
from pbgen.compiler.formulas.elements import Elements
from pbgen.compiler.formulas.extents import value_of
from pbgen.compiler.formulas.stages import Digit, Scaling, Stage, leaves
from pbgen.compiler.types import scalar
from pbgen.compiler.values import Value, apply, constant
from pbgen.compiler.views import View, dense_view, is_unit
from pbgen.errors import CompileError
from pbgen.lang.vectors import lanes, transpose

Place = Mapping[Digit, Any]  # the values of some digits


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

    def moved(self, place: Place) -> "_Walk":
        """With the loops' part of the address worked out once."""
        strides = {digit: stride for digit, stride in self.strides.items() if digit not in place}
        return replace(self, view=self.view.moved(_offset(self.strides, place)), strides=strides)

    def is_gathered(self, digit: Digit) -> bool:
        return bool(self.gather and digit in self.gather[1])

    def has_vectors(self, along: Digit, kernel: Sequence[Digit] = ()) -> bool:
        """Along that digit; or else across the last of the kernel's, to be transposed."""
        across = [d for d in leaves(kernel)[-1:] if value_of(d.size) >= lanes(self.view.dtype)]
        dense = any(is_unit(self.strides.get(digit)) for digit in (along, *across))
        return dense and not self.is_gathered(along)


class Body(Settled):
    """One turn of a stage's innermost loop."""

    def __init__(self, step: Stage, x: View, y: View, columns: list[Digit], sign: Any) -> None:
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
            id(scaling): self._table(scaling, x.dtype, sign)
            for scaling in step.on_load + step.on_store
            if not isinstance(scaling.diagonal.entries, Value)
        }

    @staticmethod
    def _table(scaling: Scaling, dtype: np.dtype, sign: Any) -> _Walk:
        entries = scaling.diagonal.entries
        if isinstance(entries, View):
            view = entries
        elif isinstance(sign, Value):
            view = _constants(np.array([entries, entries.conj()]), dtype)[(sign < 0).astype(int)]
        else:
            view = _constants(entries if sign > 0 else entries.conj(), dtype)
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
        tables = {key: walk.moved(place) for key, walk in self.tables.items()}

        def scaled(x: Value, scalings: list[Scaling], at: Place) -> Value:
            for scaling in scalings:
                rows = (at.get(digit) for digit in leaves(scaling.axes[0]))
                if id(scaling) not in tables:
                    x = x * scaling.diagonal.entries
                elif not (isinstance(scaling.diagonal, Twiddle) and all(map(_is_zero, rows))):
                    is_shared = along not in self.tables[id(scaling)].strides
                    x = elements.times(x, tables[id(scaling)].address(at), is_shared)
            return x

        finished, unloaded = list[int](), len(self.listing.inputs)
        for node in self.listing.order:
            if node.second:
                values[node] = elements.compute(node, values)
            else:
                at, unloaded = source.places[node.number], unloaded - 1
                values[node] = scaled(source.load(node.number), step.on_load, at)
            finished += (k for k, output in enumerate(self.listing.outputs) if output is node)
            while finished and not unloaded:
                k = finished.pop(0)
                result = values[self.listing.outputs[k]]
                target.store(k, scaled(result, step.on_store, target.places[k]))


class _Port:
    """Loads or stores the kernel's elements in one turn."""

    def __init__(
        self, walk: _Walk, elements: Elements, along: Digit, place: Place, kernel: Sequence[Digit]
    ) -> None:
        self.elements, self.places, self.place = elements, _places(kernel), place
        self.walk, self.step = walk.moved(place), walk.strides.get(along, 0)
        side = 1 if is_unit(self.step) else elements.count
        run = value_of(leaves(kernel)[-1].size) if side > 1 else 1
        # The elements that move together. The last square of a run moves back to end with it.
        self.squares = [
            range(first + min(start, run - side), first + min(start + side, run))
            for first in range(0, len(self.places), run)
            for start in range(0, run, side)
        ]
        self.held: dict[int, Value] = {}

    def _rows(self, square: range) -> list[Value]:
        first = dense_view(self.walk.address({**self.place, **self.places[square[0]]}), (1,))
        return [first.address_at(q and q * self.step) for q in range(len(square))]

    def load(self, k: int) -> Value:
        if k not in self.held:
            square = next(square for square in self.squares if k in square)
            vectors = _transposed([*map(self.elements.load, self._rows(square))])
            self.held |= zip(square, vectors, strict=True)
        return self.held[k]

    def store(self, k: int, value: Value) -> None:
        self.held[k] = value
        for square in self.squares:
            if k in square and all(q in self.held for q in square):
                vectors = _transposed([self.held[q] for q in square])
                for row, vector in zip(self._rows(square), vectors, strict=True):
                    self.elements.store(row, vector)


def _transposed(rows: list[Value]) -> list[Value]:
    return transpose(rows) if rows[1:] else rows
