"""The arrays of a transform as cell rules see them: with symbolic extents, a cell at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import sympy

from pbgen.compiler import source
from pbgen.compiler.cells.affine import Conditions, Expr, coordinate, text
from pbgen.compiler.declarations import Settled
from pbgen.compiler.signature import Mark
from pbgen.compiler.sizes import Size
from pbgen.compiler.space import Instance
from pbgen.compiler.views import View, from_end
from pbgen.errors import CompileError, Position


@dataclass(frozen=True, eq=False)
class Array(Settled):
    name: str
    dtype: np.dtype
    extents: tuple[Expr, ...]
    ghosts: tuple[Any, ...]  # for each axis, a mode, a number or None
    access: Mark | None  # None for an intermediate array
    has_versions: bool = False

    @property
    def cell(self) -> tuple[Expr, ...]:
        return tuple(map(coordinate, range(len(self.extents))))

    @property
    def bounds(self) -> Conditions:
        return tuple(extent - 1 - x for x, extent in zip(self.cell, self.extents, strict=True))

    @property
    def is_computed(self) -> bool:
        return self.access in (None, Mark.OUT)

    def __str__(self) -> str:
        return f"{self.name}[{', '.join(f'0:{text(extent)}' for extent in self.extents)}]"


@dataclass(frozen=True, eq=False)
class Frame(Settled):
    """Everything that the cell rules of one instance can name."""

    instance: Instance
    symbols: dict[str, Expr]  # the sizes, and the integer parameters
    arrays: tuple[Array, ...] = field(default=())

    @classmethod
    def of(cls, instance: Instance) -> "Frame":
        signature = instance.transform.signature
        symbols = {
            name: sympy.Symbol(name, integer=True, nonnegative=True)
            for name in signature.size_names
            if name not in signature.formulas
        }
        integers = (p.name for p in signature.parameters if p.annotation is int and not p.access)
        symbols |= {name: sympy.Symbol(name, integer=True) for name in integers}
        arrays = tuple(_arrays(instance, symbols))
        for array, ghost in ((own, ghost) for own in arrays for ghost in own.ghosts):
            if not (ghost is None or isinstance(ghost, str) or _fits(ghost, array.dtype)):
                message = f"{array.name} holds {array.dtype}, so a ghost cell cannot be {ghost}"
                raise CompileError(message, source.position_of(instance.transform.declaration))
        return cls(instance, symbols, arrays)


def _fits(number: Any, dtype: np.dtype) -> bool:
    if dtype.kind in "fc":
        return dtype.kind == "c" or not isinstance(number, complex)
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return isinstance(number, int) and low <= number <= high


def _arrays(instance: Instance, symbols: dict[str, Expr]) -> Iterator[Array]:
    def extents(sizes: tuple[Size, ...], where: Position | None = None) -> tuple[Expr, ...]:
        for name in {name for size in sizes for name in size.names} - symbols.keys():
            message = f"{name} is neither a size nor an int parameter of {instance.transform.name}"
            raise CompileError(message, *[where] if where else [])
        return tuple(sympy.expand(size.given(symbols)) for size in sizes)

    signature = instance.transform.signature
    for p in (p for p in signature.parameters if p.access):
        ghosts = p.ghost.for_axes(len(p.shape))
        yield Array(p.name, p.dtype(instance.dtype), extents(p.shape), ghosts, p.access)
    for own in instance.transform.intermediates:
        versions = () if own.versions is None else (own.versions,)
        yield Array(
            own.name,
            instance.dtype if own.dtype is None else own.dtype,
            extents((*versions, *own.shape), own.position),
            (None,) * len(versions) + own.ghost.for_axes(len(own.shape)),
            None,
            bool(versions),
        )


Key = tuple[Any, ...]  # an index or a slice for every axis


class Handler(Protocol):
    def read(self, array: Array, key: Key) -> Any: ...

    def write(self, array: Array, key: Key, value: Any) -> None: ...


@dataclass(frozen=True, eq=False)
class Cells(View):
    """What a cell rule is handed. Whatever is made of it other than by indexing, such as its
    transpose, is a plain read-only view of the whole."""

    link: list[Any] = field(default_factory=list)  # the view that was handed out; array; handler

    @classmethod
    def of(cls, view: View, array: Array, handler: Handler) -> "Cells":
        cells = cls(view.address, view.shape, view.strides, writable=False, checks_bounds=True)
        cells.link.extend([cells, array, handler])
        return cells

    def __getitem__(self, key: Any) -> Any:
        original, array, handler = self.link
        return handler.read(array, self._key(key)) if self is original else super().__getitem__(key)

    def __setitem__(self, key: Any, value: Any) -> None:
        original, array, handler = self.link
        if self is not original or not array.is_computed:
            raise CompileError("a cell rule writes Out and intermediate arrays, by indexing them")
        handler.write(array, self._key(key), value)

    def _key(self, key: Any) -> Key:
        def settled(part: Any, extent: Any) -> Any:
            if not isinstance(part, slice):
                return from_end(part, extent)
            if part == slice(None, None, -1):
                return part
            start = 0 if part.start is None else from_end(part.start, extent)
            return slice(
                start, extent if part.stop is None else from_end(part.stop, extent), part.step
            )

        return tuple(map(settled, self.keys(key), self.shape))
