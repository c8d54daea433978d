"""The matrices that formulas are made of, and the operators that join them.

What a formula means is its `times`, which acts on a list of anything that can be added and
multiplied by a constant: on the rows of the identity it gives the dense matrix, and on the terms of
a codelet it gives a program.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate, pairwise
from operator import add
from typing import Any, Self

import numpy as np

from pbgen.compiler.complexes import Complex
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.extents import Extent, are_equal, extent, product
from pbgen.compiler.values import NUMBERS, Value
from pbgen.compiler.views import View
from pbgen.errors import CompileError

MOST_ENTRIES = 1 << 22  # of a dense matrix

Items = list[Any]


def root(k: Any, n: int) -> Any:
    """exp(-2 pi i k / n), in extended precision, and exactly where a part is 0 or 1."""
    quadrant, rest = np.divmod(4 * (np.asarray(k) % n), n)
    quarter = 2 * np.arctan(np.longdouble(1)) / n
    within = np.sin(quarter * (n - rest)) - 1j * np.sin(quarter * rest)
    return within * np.array([1, -1j, -1, 1j])[quadrant]


class Formula(Settled, ABC):
    """A matrix. `a @ b` is the product, and `c * a` a multiple."""

    __array_ufunc__ = None  # NumPy scalars leave the multiple to us
    shape: tuple[Extent, Extent]

    @abstractmethod
    def times(self, items: Items) -> Items: ...

    @property
    def parts(self) -> tuple["Formula", ...]:
        return ()

    def with_parts(self, parts: Sequence["Formula"]) -> "Formula":
        return self

    @property
    def is_static(self) -> bool:
        """Whether every entry is known while compiling."""
        sizes_are = all(isinstance(size, int) for size in self.shape)
        return sizes_are and all(part.is_static for part in self.parts)

    @property
    def sides(self) -> tuple[int, int]:
        rows, columns = self.shape
        if not (self.is_static and isinstance(rows, int) and isinstance(columns, int)):
            raise CompileError(f"{self} depends on run time, so its entries are not known")
        return rows, columns

    def walk(self) -> Iterator["Formula"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def dense(self) -> np.ndarray:
        """The entries, in extended precision; as real numbers if all of them are."""
        if math.prod(self.sides) > MOST_ENTRIES:
            raise CompileError(f"{self} is too large to write out")
        rows = self.times([*np.eye(self.sides[1], dtype=np.clongdouble)])
        matrix = np.array(rows).reshape(self.sides)
        return matrix if matrix.imag.any() else matrix.real

    def __matmul__(self, other: "Formula") -> "Formula":
        both = (self, other)
        return Product(*(p for f in both for p in (f.parts if isinstance(f, Product) else [f])))

    def __rmul__(self, factor: Any) -> "Formula":
        scale = Diagonal(factor if isinstance(factor, Value) else [factor])
        return self @ kron(scale, I(self.shape[1]))

    def __repr__(self) -> str:
        return str(self)


class I(Formula):  # noqa: E742
    """The identity."""

    def __init__(self, n: Any) -> None:
        self.shape = extent(n), extent(n)

    def __str__(self) -> str:
        return f"I({self.shape[0]})"

    def times(self, items: Items) -> Items:
        return items


class Matrix(Formula):
    """Any constant matrix, given as its rows."""

    def __init__(self, entries: Any) -> None:
        self.entries = _finite(entries)
        if self.entries.ndim != 2 or not self.entries.size:
            raise CompileError("a Matrix is given as rows of numbers, all of one length")
        self.shape = len(self.entries), self.entries.shape[1]

    def __str__(self) -> str:
        return f"Matrix({_listed(self.entries)})"

    def times(self, items: Items) -> Items:
        if all(isinstance(item, np.ndarray | np.number) for item in items):
            return list(self.entries @ np.array(items))
        return [
            reduce(add, (x * c for x, c in zip(items, row, strict=True))) for row in self.entries
        ]


class Diagonal(Formula):
    """Its entries are constants, or a 1-D view, or one real number of run time."""

    def __init__(self, entries: Any) -> None:
        self.entries = entries
        if isinstance(entries, View) and entries.ndim == 1:
            size = extent(entries.shape[0])
        elif isinstance(entries, Value):
            size = 1
        elif not isinstance(entries, View) and all(map(_is_constant, entries)):
            self.entries, size = _finite(entries), len(entries)
        else:
            raise CompileError("a Diagonal takes a list of constants, or a 1-D view")
        self.axes: tuple[Extent, ...] = (size,)  # of `entries`
        self.shape = size, size

    def __str__(self) -> str:
        return f"Diagonal({_listed(self.entries) if self.is_static else self.shape[0]})"

    @property
    def is_static(self) -> bool:
        return isinstance(self.entries, np.ndarray)

    def times(self, items: Items) -> Items:
        return [x * c for x, c in zip(items, self.entries.flat, strict=True)]


class Twiddle(Diagonal):
    """Multiplies element (j, k) of an r x s array by root(j k, r s). If a size depends on run time,
    an r x s view supplies the roots. Its first row is taken to be ones."""

    def __init__(self, r: Any, s: Any, table: View | None = None) -> None:
        self.axes = extent(r), extent(s)
        self.shape = product(*self.axes), product(*self.axes)
        if table is None and isinstance(self.shape[0], int):
            self.entries = root(np.outer(range(r), range(s)), r * s)
        elif isinstance(table, View) and table.ndim == 2:
            self.entries = table
        else:
            raise CompileError("a Twiddle whose size depends on run time needs a 2-D view of roots")

    def __str__(self) -> str:
        return f"Twiddle({self.axes[0]}, {self.axes[1]})"


class Stride(Formula):
    """Transposes an r x s array: it reads its input at stride s."""

    def __init__(self, r: Any, s: Any) -> None:
        self.axes = extent(r), extent(s)
        self.shape = product(*self.axes), product(*self.axes)

    def __str__(self) -> str:
        return f"Stride({self.axes[0]}, {self.axes[1]})"

    def times(self, items: Items) -> Items:
        step = len(items) // I(self.axes[0]).sides[0]
        return [x for start in range(step) for x in items[start::step]]


class Permute(Formula):
    """Element k of the output is element sources[k] of the input. They are constants, or a 1-D
    view of integers."""

    def __init__(self, sources: Any) -> None:
        self.sources: Any = sources if isinstance(sources, View) else np.array(list(sources))
        if self.sources.ndim != 1 or self.sources.dtype.kind not in "iu":
            raise CompileError("a Permute takes a list of integers, or a 1-D view of them")
        if self.is_static and sorted(self.sources) != list(range(len(self.sources))):
            raise CompileError(f"{self} does not name each of its places once")
        self.shape = extent(self.sources.shape[0]), extent(self.sources.shape[0])

    def __str__(self) -> str:
        return f"Permute({self.sources.tolist() if self.is_static else self.shape[0]})"

    @property
    def is_static(self) -> bool:
        return isinstance(self.sources, np.ndarray)

    @property
    def T(self) -> "Permute":
        return Permute(np.argsort(self.sources))

    def times(self, items: Items) -> Items:
        return [items[source] for source in self.sources]


@dataclass(frozen=True, repr=False)
class Computed(Formula):
    """The matrix of a linear function from a list of numbers to another."""

    name: str
    shape: tuple[int, int]
    function: Callable[[Items], Items]

    def __str__(self) -> str:
        return self.name

    def times(self, items: Items) -> Items:
        results = list(self.function(list(items)))
        if len(results) != self.shape[0]:
            raise CompileError(f"{self} gives {len(results)} elements, not {self.shape[0]}")
        if any(type(x) in (int, float) and x != 0 for x in results):
            raise CompileError(f"{self} gives a constant, so it is not linear")
        return [items[0] * 0 if type(x) in (int, float) else x for x in results]


class Through(Formula):
    """A square matrix that `call(x, y)` applies to views, which never overlap. This is how a
    formula recurses: the call is usually a transform."""

    def __init__(self, call: Callable[[View, View], Any], n: Any) -> None:
        self.call, self.shape = call, (extent(n), extent(n))

    def __str__(self) -> str:
        return f"Through({getattr(self.call, 'name', '...')}, {self.shape[0]})"

    @property
    def is_static(self) -> bool:
        return False

    def times(self, items: Items) -> Items:
        raise CompileError(f"{self} has no entries")


class Compound(Formula):
    def __init__(self, *parts: Formula) -> None:
        if not parts or not all(isinstance(part, Formula) for part in parts):
            raise CompileError(f"formulas can be joined only to formulas, not {parts}")
        self._parts = parts
        self.shape = self.joined_shape()

    def joined_shape(self) -> tuple[Extent, Extent]:
        if self.parts[1:]:
            raise CompileError(f"{type(self).__name__} takes one formula")
        return self.parts[0].shape

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self._parts

    def with_parts(self, parts: Sequence[Formula]) -> Self:
        return type(self)(*parts)

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self.parts))})"


class Product(Compound):
    def joined_shape(self) -> tuple[Extent, Extent]:
        for left, right in pairwise(self.parts):
            if not are_equal(left.shape[1], right.shape[0]):
                sizes = f"{left} takes {left.shape[1]} elements, and {right} gives {right.shape[0]}"
                hint = "; a size of run time must be the same variable in both"
                raise CompileError(sizes + hint * (not (left.is_static and right.is_static)))
        return self.parts[0].shape[0], self.parts[-1].shape[1]

    def __str__(self) -> str:
        return " @ ".join(map(str, self.parts))

    def times(self, items: Items) -> Items:
        return reduce(lambda items, part: part.times(items), reversed(self.parts), items)


class kron(Compound):
    """The Kronecker product: each part acts along one axis of an array, in row-major order."""

    def joined_shape(self) -> tuple[Extent, Extent]:
        rows, columns = zip(*(part.shape for part in self.parts), strict=True)
        return product(*rows), product(*columns)

    def times(self, items: Items) -> Items:
        step = 1
        for part in reversed(self.parts):
            rows, columns = part.sides
            blocks = (items[k : k + columns * step] for k in range(0, len(items), columns * step))
            lines = ([part.times(block[k::step]) for k in range(step)] for block in blocks)
            items = [line[row] for block in lines for row in range(rows) for line in block]
            step *= rows
        return items


class direct_sum(Compound):
    """The parts down the diagonal, each acting on its own stretch of the input."""

    def joined_shape(self) -> tuple[Extent, Extent]:
        rows, columns = zip(*(part.sides for part in self.parts), strict=True)
        return sum(rows), sum(columns)

    def stretches(self, axis: int) -> list[slice]:
        ends = accumulate((part.sides[axis] for part in self.parts), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    def times(self, items: Items) -> Items:
        pairs = zip(self.parts, self.stretches(1), strict=True)
        return [x for part, own in pairs for x in part.times(items[own])]


class OnPairs(Compound):
    """The real matrix that does to (real, imaginary) pairs what a complex one does to numbers."""

    def joined_shape(self) -> tuple[Extent, Extent]:
        rows, columns = super().joined_shape()
        return product(2, rows), product(2, columns)

    def times(self, items: Items) -> Items:
        numbers = self.parts[0].times(list(map(Complex, items[::2], items[1::2])))
        return [part for number in numbers for part in number]


class Codelet(Compound):
    """A formula that is to be written out as straight-line code, and not as loops."""

    def times(self, items: Items) -> Items:
        return self.parts[0].times(items)


def _finite(entries: Any) -> np.ndarray:
    numbers = np.array(entries, np.clongdouble)
    if not np.isfinite(numbers).all():
        raise CompileError("the entries of a formula must be finite numbers")
    return numbers


def _is_constant(entry: Any) -> bool:
    return isinstance(entry, (*NUMBERS, complex))


def _listed(entries: np.ndarray) -> str:
    if entries.ndim:
        return f"[{', '.join(map(_listed, entries))}]"
    return f"{complex(entries) + 0:.4g}" if entries.imag else f"{float(entries.real) + 0:.4g}"
