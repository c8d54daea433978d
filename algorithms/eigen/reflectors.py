"""Reflectors I - v v* that take a vector to a multiple of the last unit vector (Householder, 1958).
The formulas serve numbers and vectors of them alike."""

from typing import Any

from pbgen.lang import View, function, select, sqrt

from .rows import dot, rescale, squared
from .scaling import tiny


def polar(x: Any) -> tuple[Any, Any]:
    """Its size and its phase, which is 1 for a complex number that is too small to square."""
    real = x.real.dtype.type
    if x.dtype.kind != "c":
        return abs(x), select(x < 0, real(-1), real(1))
    size, is_tiny = sqrt(squared(x)), squared(x) <= tiny(real)
    return size, x * select(is_tiny, 0, 1 / size) + select(is_tiny, real(1), real(0))


def reflection(rest: Any, last: Any) -> tuple[Any, Any, Any]:
    """From the last entry and the sum of the others' squares: the factor that turns those into v,
    the last entry of v, and the multiple. v is zero if there is nothing to clear."""
    (size, phase), length = polar(last), sqrt(rest + squared(last))
    is_clear = rest <= tiny(rest.dtype)
    factor = select(is_clear, 0, 1 / sqrt(length * (length + size)))
    return factor, phase * ((size + length) * factor), phase * select(is_clear, size, -length)


@function
def make_reflector(x: View) -> Any:
    """Turns x into v, and returns the multiple."""
    factor, last, left = reflection(dot(x[:-1], x[:-1]).real, x[-1])
    rescale(x[:-1], factor)
    x[-1] = last
    return left
