"""Operations on dense rows, of real or of complex numbers."""

from collections.abc import Callable
from operator import add
from typing import Any

from pbgen.lang import (
    Complex,
    In,
    Scalar,
    Vector,
    View,
    function,
    inline,
    lanes,
    multiply_add,
    multiply_pairs,
    reduce_lanes,
    splat,
    sqrt,
    swap_pairs,
)

from ..matmul.elements import conjugated, read, reals, write
from .scaling import tiny


def parts_of(number: Any) -> list[Any]:
    return [number.real, number.imag] if number.dtype.kind == "c" else [number]


def number_from(parts: list[Any]) -> Any:
    return Complex(*parts) if parts[1:] else parts[0]


def squared(number: Any) -> Any:
    first, *rest = parts_of(number)
    return multiply_add(rest[0], rest[0], first * first) if rest else first * first


def turned(vector: Vector, dtype: Any) -> list[Vector]:
    """The conjugate times 1 and times i. Their sum with a number's parts as weights is that number
    times the conjugate."""
    return [conjugated(vector), swap_pairs(vector)] if dtype.kind == "c" else [vector]


def total_of(sums: list[Vector]) -> Any:
    return number_from([reduce_lanes(add, vector) for vector in sums])


@inline
def update(y: View, x: View, combine: Callable[[Vector, Vector], Vector]) -> None:
    y, x, width = reals(y), reals(x), lanes(y.real.dtype)
    end = len(y) - len(y) % width
    for j in range(0, end, width):
        write(y, j, combine(read(y, j, True), read(x, j, True)), True)
    if end < len(y):
        write(y, end, combine(read(y, end, False), read(x, end, False)), False)


@function
def add_multiple(y: View, factor: Any, x: In) -> None:
    if factor.dtype.kind == "c":
        update(y, x, lambda y, x: y + multiply_pairs(x, *factor))
    else:
        update(y, x, lambda y, x: multiply_add(factor, x, y))


@function
def rescale(y: View, factor: Scalar) -> None:
    update(y, y, lambda y, _: factor * y)


@function
def conjugate_into(y: View, x: In) -> None:
    update(y, x, lambda _, x: turned(x, y.dtype)[0])


@function
def dot(x: In, y: In) -> Any:
    """The conjugate of x, times y."""
    left, right, width = reals(x), reals(y), lanes(x.real.dtype)
    sums = [[splat(0, left.dtype) for _ in range(1 + (x.dtype.kind == "c"))] for _ in range(2)]
    end = len(left) - len(left) % (2 * width)
    for j in range(0, end, 2 * width):
        for c, own in enumerate(sums):
            accumulate(own, read(left, j + c * width, True), read(right, j + c * width, True))
    for j in range(end, len(left), width):
        accumulate(sums[0], read(left, j, False), read(right, j, False))
    return total_of([a + b for a, b in zip(*sums, strict=True)])


@inline
def accumulate(sums: list[Vector], x: Vector, y: Vector) -> None:
    sums[0] = multiply_add(x, y, sums[0])
    if len(sums) > 1:
        sums[1] = multiply_add(x, conjugated(swap_pairs(y)), sums[1])


@function
def make_reflector(x: View) -> Any:
    """Turns x into the v for which I - v v* takes x to a multiple of the last unit vector, and
    returns that multiple (Householder, 1958). v is zero if x is such a multiple already."""
    rest, last, least = dot(x[:-1], x[:-1]).real, x[-1], tiny(x.real.dtype)
    if rest <= least:
        rescale(x, x.real.dtype.type(0))
        return last
    size, length = sqrt(squared(last)), sqrt(rest + squared(last))
    phase = last * (1 / size) if squared(last) > least else 0 * last + 1
    factor = 1 / sqrt(length * (length + size))
    rescale(x[:-1], factor)
    x[-1] = phase * ((size + length) * factor)
    return phase * -length
