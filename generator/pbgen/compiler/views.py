"""Staged arrays: a pointer, a shape, and strides that count elements."""

import math
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from pbgen.compiler.builder import current
from pbgen.compiler.complexes import Complex, real_dtype
from pbgen.compiler.types import INDEX, as_dtype, pointer
from pbgen.compiler.values import Value, apply, require, stage
from pbgen.errors import CompileError

Element = TypeVar("Element")


def as_index(value: Any) -> Any:
    return value if type(value) is int else stage(value, INDEX)


def is_unit(stride: Any) -> bool:
    return type(stride) is int and stride == 1


@dataclass(frozen=True, eq=False)
class View(Generic[Element]):
    """Indexed and sliced like a NumPy array, except that slices are not clamped and only literal
    indices count from the end. A stride that is the Python int 1 is part of the type."""

    address: Value
    shape: tuple[Any, ...]
    strides: tuple[Any, ...]
    writable: bool = True
    checks_bounds: bool = False  # in a wheel too

    @property
    def dtype(self) -> np.dtype:
        return self.address.dtype

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def T(self) -> "View":
        return replace(self, shape=self.shape[::-1], strides=self.strides[::-1])

    @property
    def real(self) -> "View":
        if self.dtype.kind != "c":
            return self
        address = self.address.astype(real_dtype(self.dtype))
        return replace(self, address=address, strides=tuple(2 * step for step in self.strides))

    @property
    def imag(self) -> "View":
        if self.dtype.kind != "c":
            raise CompileError(f"a view of {self.dtype} has no imaginary parts")
        return self.real.moved(1)

    def moved(self, offset: Any) -> "View":
        """The same shape, `offset` elements further on. The author knows what lies there."""
        return replace(self, address=self.address_at(offset))

    def view(self, dtype: Any) -> "View":
        """The same memory as another dtype of the same width. Complex numbers that lie side by
        side can also be viewed as twice as many reals, and the other way round if every other
        stride is even, as the author has tested."""
        if as_dtype(dtype) == real_dtype(self.dtype) != self.dtype and is_unit(self.strides[-1]):
            parts, length = self.real, 2 * self.shape[-1]
            return replace(
                parts, shape=(*self.shape[:-1], length), strides=(*parts.strides[:-1], 1)
            )
        if real_dtype(dtype) == self.dtype != as_dtype(dtype) and is_unit(self.strides[-1]):
            shape = *self.shape[:-1], self.shape[-1] // 2
            strides = *(step // 2 for step in self.strides[:-1]), 1
            return replace(self, address=self.address.astype(dtype), shape=shape, strides=strides)
        if as_dtype(dtype).itemsize != self.dtype.itemsize:
            raise CompileError(f"cannot view {self.dtype} as {np.dtype(dtype)}: the widths differ")
        return replace(self, address=self.address.astype(dtype))

    def dense(self) -> "View":
        """This view with its last stride known to be 1, as the author has tested."""
        if current().host.checked:
            require((self.strides[-1] == 1) | (self.shape[-1] < 2), "IndexError", "not dense")
        return replace(self, strides=(*self.strides[:-1], 1))

    def strided(self) -> "View":
        """This view with no stride in its type, so that one @function serves every layout."""
        return replace(self, strides=tuple(stage(stride, INDEX) for stride in self.strides))

    def reshape(self, *shape: Any) -> "View":
        """A dense 1-D view with another shape of the same size."""
        if self.ndim != 1 or not is_unit(self.strides[0]):
            raise CompileError("only a dense 1-D view can be reshaped")
        self.require_range(0, math.prod(shape))
        return replace(
            dense_view(self.address, tuple(map(as_index, shape))), writable=self.writable
        )

    def merged(self) -> "View":
        """The first two axes as one, whose steps are even, as the author has tested."""
        (outer, inner, *shape), (far, near, *strides) = self.shape, self.strides
        step = apply("select", INDEX, stage(inner, INDEX) == 1, far, near)
        return replace(self, shape=(outer * inner, *shape), strides=(step, *strides))

    def split(self, outer: Any, inner: Any, axis: int = 0) -> "View":
        """One axis as two."""
        self.require_range(0, outer * inner, axis)
        shape = *self.shape[:axis], as_index(outer), as_index(inner), *self.shape[axis + 1 :]
        strides = *self.strides[:axis], inner * self.strides[axis], *self.strides[axis:]
        return replace(self, shape=shape, strides=strides)

    def swapaxes(self, first: int, second: int) -> "View":
        shape, strides = list(self.shape), list(self.strides)
        for own in (shape, strides):
            own[first], own[second] = own[second], own[first]
        return replace(self, shape=tuple(shape), strides=tuple(strides))

    def starts_at(self, other: "View") -> Any:
        """Whether two views have the same first element: a declared alias is in use."""
        return self.address == other.address

    def __eq__(self, other: object) -> bool:
        raise CompileError("views cannot be compared; compare elements, or use starts_at()")

    def _has_no_arithmetic(self, other: object) -> "View":
        raise CompileError("a view has no arithmetic; index it, as in b[i] = 2 * a[i]")

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _has_no_arithmetic
    __truediv__ = __rtruediv__ = __matmul__ = _has_no_arithmetic

    def __len__(self) -> int:
        if isinstance(self.shape[0], Value):
            raise CompileError("plain Python needs a compile-time length; use .shape[0] here")
        return self.shape[0]

    def __iter__(self) -> Any:
        raise CompileError("a view cannot be iterated; loop over range(len(...))")

    def __getitem__(self, key: Any) -> Any:
        offset, shape, strides = self._locate(key)
        if shape:
            return replace(self, address=self.address_at(offset), shape=shape, strides=strides)
        if self.dtype.kind == "c":
            return Complex(self._parts(offset)[0], self._parts(offset)[1])
        return apply("load", self.address.type.element, self.address, offset)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.require_writable()
        offset, shape, _ = self._locate(key)
        if shape:
            raise CompileError("only one element can be assigned; use copy() or fill() for a slice")
        if self.dtype.kind == "c":
            parts = self._parts(offset)
            parts[0], parts[1] = value.real, value.imag
        else:
            apply("store", self.address.type.element, self.address, offset, value)

    def _parts(self, offset: Any) -> "View":
        return dense_view(self.address_at(offset).astype(real_dtype(self.dtype)), (2,))

    def address_at(self, offset: Any) -> Value:
        if type(offset) is int and offset == 0:
            return self.address
        return apply("offset", self.address.type.element, self.address, offset)

    def require_writable(self) -> None:
        if not self.writable:
            raise CompileError("this view is of an input, which cannot be written")

    def require_range(self, start: Any, count: Any, axis: int = 0) -> None:
        """In a checked build, stops a call that would leave the view."""
        if current().host.checked or self.checks_bounds:
            inside = (start >= 0) & (count >= 0) & (start + count <= self.shape[axis])
            require(inside, "IndexError", "out of bounds")

    def keys(self, key: Any) -> tuple[Any, ...]:
        """One for each axis."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > self.ndim:
            raise CompileError(f"{len(keys)} indices for a view of {self.ndim} dimensions")
        return keys + (slice(None),) * (self.ndim - len(keys))

    def _locate(self, key: Any) -> tuple[Any, tuple[Any, ...], tuple[Any, ...]]:
        keys = self.keys(key)
        offset, shape, strides = 0, [], []
        for axis, (part, extent, stride) in enumerate(
            zip(keys, self.shape, self.strides, strict=True)
        ):
            if isinstance(part, slice):
                start, length, step = self._span(part, axis)
                shape.append(length)
                strides.append(stride * step)
            else:
                start = from_end(part, extent)
                self.require_range(start, 1, axis)
            if type(start) is not int or start != 0:
                offset = offset + start * stride
        return offset, tuple(shape), tuple(strides)

    def _span(self, part: slice, axis: int) -> tuple[Any, Any, int]:
        extent, step = self.shape[axis], 1 if part.step is None else part.step
        if type(step) is not int or (step < 1 and part != slice(None, None, -1)):
            raise CompileError("a slice's step is a positive compile-time integer, or it is [::-1]")
        if step < 0:
            return extent - 1, extent, step
        start = 0 if part.start is None else from_end(part.start, extent)
        covered = (extent if part.stop is None else from_end(part.stop, extent)) - start
        self.require_range(start, covered, axis)
        return start, covered if step == 1 else (covered + (step - 1)) // step, step


def from_end(index: Any, extent: Any) -> Any:
    return extent + index if type(index) is int and index < 0 else as_index(index)


def dense_view(address: Value, shape: tuple[Any, ...]) -> View:
    assert address.type == pointer(address.dtype)
    strides: list[Any] = [1]
    for extent in shape[:0:-1]:
        strides.insert(0, strides[0] * extent)
    return View(address, shape, tuple(strides))
