"""Vector operations that name no instruction set. Arithmetic and comparison are operators."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pbgen.compiler.builder import current
from pbgen.compiler.types import INDEX, Type, as_dtype
from pbgen.compiler.values import Value, apply, common_type, constant, either, stage
from pbgen.compiler.views import View, is_unit
from pbgen.errors import CompileError
from pbgen.lang.annotations import Mask, Scalar, Vector


def lanes(dtype: Any) -> int:
    """How many elements fill a register."""
    return current().host.target.vector_bytes // as_dtype(dtype).itemsize


def registers() -> int:
    return current().host.target.vector_registers


def has_compress_store() -> bool:
    """Whether store_where is one instruction."""
    return current().host.target.compress_store


def largest(dtype: Any) -> Scalar:
    dtype = np.dtype(dtype)
    return dtype.type(np.inf if dtype.kind == "f" else np.iinfo(dtype).max)


def smallest(dtype: Any) -> Scalar:
    dtype = np.dtype(dtype)
    return dtype.type(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min)


def _vector(dtype: Any, width: int | None) -> Type:
    width = lanes(dtype) if width is None else width
    if type(width) is not int or width.bit_count() != 1 or as_dtype(dtype).kind in "bc":
        raise CompileError("a vector holds real numbers, in a compile-time power of two of lanes")
    return Type("vector", as_dtype(dtype), width)


def _dense(view: View, start: Any, count: Any) -> Value:
    if not isinstance(view, View) or view.ndim != 1 or not is_unit(view.strides[0]):
        raise CompileError("vectors are loaded from and stored to dense 1-D views")
    view.require_range(start, count)
    return view.address


def _type(vector: Any, kind: str = "vector") -> Type:
    if not isinstance(vector, Value) or vector.type.kind != kind:
        raise CompileError(f"expected a {kind}, not {vector!r}")
    return vector.type


def splat(value: Scalar, dtype: Any = None, width: int | None = None) -> Vector:
    return stage(value, _vector(common_type(value).dtype if dtype is None else dtype, width))


def lane_numbers(dtype: Any) -> Vector:
    type_ = _vector(dtype, None)
    numbers = tuple(constant(lane, type_.element) for lane in range(type_.lanes))
    return apply("constants", type_, attribute=numbers)


def load(view: View, start: Any, width: int | None = None) -> Vector:
    type_ = _vector(view.dtype, width)
    return apply("load", type_, _dense(view, start, type_.lanes), start)


def store(view: View, start: Any, vector: Vector) -> None:
    view.require_writable()
    apply("store", _type(vector), _dense(view, start, len(vector)), start, vector)


def load_first(view: View, start: Any, fill: Scalar) -> Vector:
    """What the view has from `start` on, which may be nothing; `fill` in the other lanes."""
    _dense(view, minimum(start, view.shape[0]), 0)
    type_ = _vector(view.dtype, None)
    return apply("load_first", type_, view.address_at(start), view.shape[0] - start, fill)


def store_first(view: View, start: Any, vector: Vector) -> None:
    """Stores the lanes that fall inside the view, which may be none."""
    view.require_writable()
    _dense(view, minimum(start, view.shape[0]), 0)
    apply("store_first", _type(vector), view.address_at(start), view.shape[0] - start, vector)


def store_where(view: View, start: Any, vector: Vector, mask: Mask) -> None:
    """Stores the chosen lanes side by side, and nothing else."""
    view.require_writable()
    _dense(view, start, count(mask))
    apply("store_where", _type(vector), view.address_at(start), vector, mask)


def gather(view: View, indices: Vector) -> Vector:
    for lane in range(_type(indices).lanes):
        _dense(view, indices[lane], 1)
    return apply("gather", _vector(view.dtype, None), view.address, indices)


def prefetch(view: View, index: Any) -> None:
    """A hint, so the index may lie outside the view."""
    apply("prefetch", view.address.type.element, view.address_at(index * view.strides[-1]))


def select(condition: Mask, then: Any, otherwise: Any) -> Any:
    """Lane by lane under a mask; or one of two scalars, without a branch."""
    type_ = common_type(then, otherwise)
    if isinstance(condition, Value) and condition.type.kind == "mask":
        literal = not any(isinstance(x, Value | np.generic) for x in (then, otherwise))
        type_ = _vector(
            f"{type_.dtype.kind}{condition.dtype.itemsize}" if literal else type_.dtype, None
        )
        return apply("select", type_, condition, then, otherwise)
    return either(condition, then, otherwise)


def minimum(a: Any, b: Any) -> Any:
    """As Python's min: `a`, unless `b` is less."""
    return apply("min", common_type(a, b), a, b)


def maximum(a: Any, b: Any) -> Any:
    return apply("max", common_type(a, b), a, b)


def order(a: Any, b: Any) -> tuple[Any, Any]:
    """The lesser and the greater. Each goes somewhere, even of two zeros or beside a NaN."""
    return minimum(a, b), maximum(b, a)


def sqrt(x: Any) -> Any:
    return apply("sqrt", common_type(x), x)


def fma(a: Any, b: Any, c: Any) -> Any:
    """a * b + c, rounded once."""
    return apply("fma", common_type(a, b, c), a, b, c)


def multiply_add(a: Any, b: Any, c: Any) -> Any:
    """a * b + c in the quickest way: fused, if these are floats and the target has that."""
    type_ = common_type(a, b, c)
    fuses = current().host.target.fma and type_.dtype.kind == "f"
    return fma(a, b, c) if fuses and type_.lanes in (1, lanes(type_.dtype)) else a * b + c


def fma_lane(a: Vector, b: Vector, lane: int, c: Vector) -> Vector:
    """a * b[lane] + c"""
    return fma(a, shuffle(b, b, [lane] * len(b)), c)


def swap_pairs(vector: Vector) -> Vector:
    return shuffle(vector, vector, [lane ^ 1 for lane in range(_type(vector).lanes)])


def pair_parts(pairs: Vector) -> tuple[Vector, Vector]:
    """The real and the imaginary parts of complex numbers, each in both lanes of its number."""
    firsts = [lane & ~1 for lane in range(_type(pairs).lanes)]
    return shuffle(pairs, pairs, firsts), shuffle(pairs, pairs, [lane + 1 for lane in firsts])


def multiply_pairs(pairs: Vector, real: Any, imag: Any) -> Vector:
    """Complex numbers, each in two neighbouring lanes, times real + i imag."""
    type_ = _type(pairs)
    if type_.lanes == lanes(type_.dtype) and current().host.target.alternating_fma:
        return apply("alternating_fma", type_, pairs, real, swap_pairs(pairs) * imag)
    signs = tuple(constant(sign, type_.element) for sign in (-1, 1) * (type_.lanes // 2))
    signed = imag * apply("constants", type_, attribute=signs)
    return multiply_add(swap_pairs(pairs), signed, pairs * real)


def count(mask: Mask) -> Any:
    return apply("bits", _type(mask, "mask"), mask).view(np.uint64).bit_count()


def first_lane(mask: Mask) -> Any:
    """The number of the first lane that is chosen; -1 if none is."""
    bits = apply("bits", _type(mask, "mask"), mask)
    return (bits & -bits).bit_length() - 1


def shuffle(a: Vector, b: Vector, sources: Sequence[int]) -> Vector:
    """Lane k of the result is lane sources[k] of a followed by b."""
    sources, width = tuple(sources), _type(a).lanes
    if len(sources) != width or not all(type(k) is int and 0 <= k < 2 * width for k in sources):
        raise CompileError(f"a shuffle takes {width} compile-time lanes from 0 to {2 * width - 1}")
    if sources == tuple(range(width)):
        return a
    return apply("shuffle", a.type, a, b, attribute=sources)


def partition(vector: Vector, mask: Mask) -> Vector:
    """The chosen lanes first, in their old order, and then the others in any order."""
    return apply("partition", _type(vector), vector, mask)


def rotate(vector: Vector, by: Any) -> Vector:
    """Lane k moves to lane (k + by) % lanes."""
    return apply("rotate", _type(vector), vector, stage(by, INDEX))


def reduce_lanes(combine: Callable[[Any, Any], Any], vector: Vector) -> Scalar:
    """Combines the lanes pairwise, in a fixed order."""
    width = _type(vector).lanes
    for bit in reversed(range(width.bit_length() - 1)):
        vector = combine(vector, shuffle(vector, vector, [k ^ 1 << bit for k in range(width)]))
    return vector[0]


def transpose(rows: Sequence[Vector]) -> list[Vector]:
    """Transposes a square, by exchanging one bit of row and column number at a time. With fewer
    rows than lanes, each element is several lanes, such as the two of a complex number."""
    rows, width = list(rows), _type(rows[0]).lanes
    if width % len(rows):
        raise CompileError(f"a square of these vectors has {width} rows, not {len(rows)}")
    for bit in (1 << k for k in range(len(rows).bit_length() - 1)):
        step = bit * width // len(rows)
        low = [k ^ step | width if k & step else k for k in range(width)]
        high = [k | width if k & step else k | step for k in range(width)]
        for row in (row for row in range(len(rows)) if not row & bit):
            pair = rows[row], rows[row | bit]
            rows[row], rows[row | bit] = shuffle(*pair, low), shuffle(*pair, high)
    return rows
