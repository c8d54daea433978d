"""Bisection on Sturm counts (Barth, Martin and Wilkinson, 1967), one eigenvalue a lane."""

from typing import Any

import numpy as np

from pbgen.lang import (
    In,
    Scalar,
    Vector,
    View,
    checkpoint,
    function,
    inline,
    lane_numbers,
    lanes,
    maximum,
    multiply_add,
    parallel_range,
    part,
    scratch,
    select,
    splat,
    store_first,
    tasks,
)

from ..matmul.elements import ceiling
from .inverse_iteration import inverse_iteration
from .rows import rescale
from .scaling import epsilon, magnitude, tiny, unit_of
from .transforms import some_pairs, some_values, tridiagonal, tridiagonal_values

CHAINS = 2  # of vectors, to hide their latency
SMALL_VALUE, SMALL_COUPLING = 1e-4, 1e-8  # beside the bound
MARGIN = 1 + 1 / 16  # for what rounding adds to the bound


@function
def count_up_to(d: In, e: In, x: Scalar) -> int:
    """The eigenvalues up to x are as many as the pivots of T - x I that are not positive."""
    count, pivot, least = 0, d.dtype.type(1), tiny(d.dtype)
    for i in range(len(d)):
        pivot = (d[i] - x) - (e[i - 1] * e[i - 1] / pivot if i > 0 else 0)
        pivot = max(pivot, least) if pivot > 0 else min(pivot, -least)
        count += pivot < 0
    return count


@inline
def counts_below(d: View, squares: View, points: list[Vector]) -> list[Vector]:
    """The same without a division, as the changes of sign among the leading minors. No square is
    below about eps^2, which bounds how soon those can underflow."""
    bits, real = np.dtype(f"u{d.dtype.itemsize}"), np.finfo(d.dtype)
    stretch = -real.minexp // (2 * real.nmant + 12)  # a row loses at most so many bits
    minors = [[splat(0, d.dtype), splat(1, d.dtype)] for _ in points]
    counts = [splat(0, bits) for _ in points]
    for start in range(0, len(d), stretch):
        for i in range(start, min(start + stretch, len(d))):
            for c, (older, old) in enumerate(minors):
                new = multiply_add(d[i] - points[c], old, -squares[i] * older)
                counts[c] += (new.view(bits) ^ old.view(bits)) >> real.bits - 1
                minors[c][0], minors[c][1] = old, new
        for c, (older, old) in enumerate(minors):
            _, inverse = unit_of(maximum(magnitude(older), magnitude(old)))
            minors[c][0], minors[c][1] = older * inverse, old * inverse
    return counts


@function
def bound_of(d: In, e: In) -> Scalar:
    """Gershgorin's, on the size of any eigenvalue."""
    bound = d.dtype.type(0)
    for i in range(len(d)):
        bound = max(
            bound, abs(d[i]) + (abs(e[i - 1]) if i > 0 else 0) + (abs(e[i]) if i < len(e) else 0)
        )
    return bound


@function
def bisect(d: In, squares: In, w: View, first: int, bound: Scalar) -> None:
    """All lanes halve the same interval equally often, so the results come out in order."""
    width, index = lanes(d.dtype), np.dtype(f"u{d.dtype.itemsize}")
    for start in range(0, len(w), CHAINS * width):
        numbers = [
            lane_numbers(index) + index.type(first + start + c * width) for c in range(CHAINS)
        ]
        middles, step = [splat(0, d.dtype)] * CHAINS, MARGIN * bound
        for _ in range(np.finfo(d.dtype).nmant + 3):
            step, counts = step / 2, counts_below(d, squares, middles)
            for c, count in enumerate(counts):
                middles[c] += select(count > numbers[c], splat(-step), splat(step))
        for c, middle in enumerate(middles):
            store_first(w, start + c * width, middle)
        checkpoint()


@function
def by_bisection(d: In, e: In, w: View, first: int) -> None:
    unit, bound = CHAINS * lanes(d.dtype), bound_of(d, e)
    squares, scaled = scratch(d.dtype, len(d)), scratch(d.dtype, len(d))
    factor, inverse = unit_of(magnitude(bound))
    for i in range(len(d)):
        scaled[i] = d[i] * inverse
        squares[i] = max(abs(e[i - 1]) * inverse if i > 0 else 0, epsilon(d.dtype) / 4) ** 2
    pieces = min(tasks(4 * len(w) * len(d), 2), ceiling(len(w), unit))
    for piece in parallel_range(pieces):
        own = part(len(w), pieces, piece, unit)
        bisect(scaled, squares, w[own], first + own.start, bound * inverse)
    rescale(w, factor)


@inline
def with_vectors(d: View, e: View, w: View, z: View, first: int) -> bool:
    by_bisection(d, e, w, first)
    return inverse_iteration(d, e, w, z, bound_of(d, e))


@some_values.rule
def bisection_of_some(d: View, e: View, w: View, first: int) -> None:
    by_bisection(d, e, w, first)


@some_pairs.rule
def bisection_of_some_pairs(d: View, e: View, w: View, z: View, first: int) -> Any:
    if not with_vectors(d, e, w, z, first):
        return NotImplemented
    return None


@tridiagonal.rule
def bisection(d: View, e: View, w: View, z: View, rows: View) -> Any:
    if not with_vectors(d, e, w, z, 0):
        return NotImplemented
    for j in range(len(rows)):
        rows[j] = j
    return None


@tridiagonal_values.rule
def bisection_values(d: View, e: View, w: View) -> Any:
    """Its errors are small only beside the largest eigenvalue, and it is never exact. So it leaves
    to other rules a matrix that is nearly singular, or that falls apart."""
    bound = bound_of(d, e)
    if len(d) < 2 or min(abs(e[i]) for i in range(len(e))) <= SMALL_COUPLING * bound:
        return NotImplemented
    if count_up_to(d, e, -SMALL_VALUE * bound) != count_up_to(d, e, SMALL_VALUE * bound):
        return NotImplemented
    by_bisection(d, e, w, 0)
    return None
