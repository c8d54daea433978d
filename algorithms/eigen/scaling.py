"""Every matrix is first scaled by a power of two, so that its largest entry is near 1. Then nothing
overflows, and whatever would underflow can be neglected."""

from typing import Any

import numpy as np

from pbgen.lang import (
    In,
    Scalar,
    function,
    inline,
    lanes,
    load_first,
    maximum,
    minimum,
    reduce_lanes,
    splat,
)

NOT_FINITE = "the matrix has an entry that is not finite"


def epsilon(dtype: Any) -> float:
    return float(np.finfo(dtype).eps)


def tiny(dtype: Any) -> float:
    """A square below this has begun to lose digits, and its root is negligible."""
    return float(np.finfo(dtype).smallest_normal) / epsilon(dtype)


def magnitude(x: Any) -> Any:
    """An integer that orders floats by size, with NaN above infinity."""
    return abs(x).view(f"i{x.dtype.itemsize}")


def is_finite(size: Any) -> Any:
    return size < np.array(np.inf, f"f{size.dtype.itemsize}").view(size.dtype)[()]


def unit_of(size: Any) -> tuple[Any, Any]:
    """For a magnitude: the power of two at or below it, and the reciprocal. Both are normal."""
    real = np.finfo(f"f{size.dtype.itemsize}")
    exponent = minimum(maximum(size >> real.nmant, 1), 2 * real.maxexp - 3)
    return tuple(
        (x << real.nmant).view(real.dtype) for x in (exponent, 2 * real.maxexp - 2 - exponent)
    )


@function
def largest_in(x: In) -> Scalar:
    """As a magnitude."""
    most = magnitude(splat(0, x.dtype))
    for j in range(0, len(x), lanes(x.dtype)):
        most = maximum(most, magnitude(load_first(x, j, 0)))
    return reduce_lanes(maximum, most)


@inline
def require_finite(size: Scalar) -> None:
    if not is_finite(size):
        raise np.linalg.LinAlgError(NOT_FINITE)
