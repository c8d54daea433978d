"""Bisection on Sturm counts (Barth, Martin and Wilkinson, 1967), one eigenvalue a lane.
Once that is isolated Newton's method chooses the points, but only counts move its bracket."""

from functools import reduce
from operator import and_
from typing import Any, NamedTuple

import numpy as np

from pbgen.lang import (
    In,
    Mask,
    Scalar,
    Vector,
    View,
    checkpoint,
    function,
    inline,
    lane_numbers,
    lanes,
    largest,
    maximum,
    minimum,
    multiply_add,
    parallel_range,
    part,
    scratch,
    select,
    splat,
    store,
    store_first,
    tasks,
)

from ..matmul.elements import ceiling, span
from .inverse_iteration import inverse_iteration
from .rows import rescale
from .scaling import epsilon, magnitude, tiny, unit_of
from .transforms import some_pairs, some_values, tridiagonal, tridiagonal_values

CHAINS = 2  # of vectors, to hide their latency
SMALL_COUPLING = 1e-8  # beside the bound
MOST_NEWTON_STEPS = 40  # after which only halving is left, which must end
MOST_TO_BISECT = 512  # of a whole spectrum; beyond, deflation can save more than this does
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


@function
def survey(d: In, squares: In, points: tuple[Vector, ...]) -> tuple[tuple[Vector, Vector], ...]:
    """For each point: the same count, as the changes of sign among the leading minors, and Newton's
    step for the determinant. No square is below about eps^2, which bounds how soon the minors can
    underflow."""
    bits, real = np.dtype(f"u{d.dtype.itemsize}"), np.finfo(d.dtype)
    stretch = -real.minexp // (2 * real.nmant + 12)  # a row loses at most so many bits
    zero = splat(0, d.dtype)
    minors = [[zero, zero + 1, zero, zero] for _ in points]  # the last two, and their slopes
    counts = [splat(0, bits) for _ in points]
    for start in range(0, len(d), stretch):
        for i in range(start, min(start + stretch, len(d))):
            for c, (older, old, older_slope, old_slope) in enumerate(minors):
                shifted = d[i] - points[c]
                new = multiply_add(shifted, old, -squares[i] * older)
                slope = multiply_add(
                    shifted, old_slope, multiply_add(-squares[i], older_slope, -old)
                )
                counts[c] += (new.view(bits) ^ old.view(bits)) >> real.bits - 1
                minors[c][:] = old, new, old_slope, slope
        for own in minors:
            _, inverse = unit_of(maximum(magnitude(own[0]), magnitude(own[1])))
            own[:] = [x * inverse for x in own]
    return tuple((count, -own[1] / own[3]) for count, own in zip(counts, minors, strict=True))


class Bracket(NamedTuple):
    """Of an eigenvalue in each lane, with the counts at its ends."""

    number: Vector
    low: Vector
    high: Vector
    count_low: Vector
    count_high: Vector

    def tightened(self, point: Any, count: Any) -> "Bracket":
        is_inside = self.holds(point)
        rises, falls = is_inside & (count <= self.number), is_inside & (count > self.number)
        return Bracket(
            self.number,
            select(rises, point, self.low),
            select(falls, point, self.high),
            select(rises, count, self.count_low),
            select(falls, count, self.count_high),
        )

    def holds(self, point: Any) -> Mask:
        return (self.low < point) & (point < self.high)

    def middle(self) -> Vector:
        return (self.low + self.high) / 2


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
    """As many eigenvalues as the CHAINS hold. Spare lanes repeat the last."""
    width, index = lanes(d.dtype), np.dtype(f"u{d.dtype.itemsize}")
    ends = splat(-MARGIN * bound), splat(MARGIN * bound), splat(0, index), splat(index.type(len(d)))
    numbers = [lane_numbers(index) + index.type(first + c * width) for c in range(CHAINS)]
    brackets = [Bracket(minimum(x, index.type(first + len(w) - 1)), *ends) for x in numbers]
    multisect(d, squares, brackets, epsilon(d.dtype) * bound)
    for c, values in enumerate(refine(d, squares, brackets, epsilon(d.dtype) * bound)):
        store_first(w, c * width, values)


@inline
def multisect(d: View, squares: View, brackets: list[Bracket], rounding: Scalar) -> None:
    """While the brackets lie close together, the lanes spread over them and share their counts."""
    width, index, before = lanes(d.dtype), brackets[0].number.dtype, largest(d.dtype)
    points, counts = scratch(d.dtype, CHAINS * width), scratch(index, CHAINS * width)
    places = lane_numbers(f"i{d.dtype.itemsize}").astype(d.dtype) + 1
    while True:
        low, reach = brackets[0].low[0], brackets[-1].high[width - 1] - brackets[0].low[0]
        if reach >= before / 4 or reach <= 16 * rounding:
            return
        spread = [low + reach / (len(points) + 1) * (places + c * width) for c in range(CHAINS)]
        for c, (count, _) in enumerate(survey(d, squares, spread)):
            store(points, c * width, spread[c])
            store(counts, c * width, count)
        for j in range(len(points)):
            brackets[:] = [x.tightened(splat(points[j]), splat(counts[j])) for x in brackets]
        before = reach


@inline
def refine(d: View, squares: View, brackets: list[Bracket], rounding: Scalar) -> list[Vector]:
    """An eigenvalue that is alone in its bracket gets Newton's steps, as long as they shrink. Each
    goes a rounding too far, so that the counts close the bracket from both sides."""
    points, moves = [x.middle() for x in brackets], [x.high - x.low for x in brackets]
    values, is_done, turn = list(points), [x != x for x in points], 0
    while not all(reduce(and_, is_done)):
        turn += 1
        for c, (count, step) in enumerate(survey(d, squares, points)):
            own = brackets[c] = brackets[c].tightened(points[c], count)
            root, middle, reach = points[c] + step, own.middle(), own.high - own.low
            is_near = (own.count_high - own.count_low == 1) & (own.low <= root) & (root <= own.high)
            values[c] = select(is_done[c], values[c], select(is_near, root, middle))
            is_done[c] |= (reach <= select(is_near, 4 * rounding, rounding / 4)) | ~own.holds(
                middle
            )
            beyond = root + select(count > own.number, -rounding, rounding)
            limit = moves[c] / 2 + 2 * rounding if turn < MOST_NEWTON_STEPS else splat(-rounding)
            point = select(is_near & own.holds(beyond) & (abs(step) <= limit), beyond, middle)
            points[c], moves[c] = point, abs(point - points[c])
    return values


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
        for start in range(own.start, own.stop, unit):
            bisect(scaled, squares, w[span(start, unit, own.stop)], first + start, bound * inverse)
            checkpoint()
    for j in range(1, len(w)):  # within a cluster, roundings can upset the order
        w[j] = max(w[j], w[j - 1])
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


@tridiagonal_values.rule(where=lambda n: n <= MOST_TO_BISECT)
def bisection_values(d: View, e: View, w: View) -> Any:
    """Its errors are small only beside the largest eigenvalue, and it is never exact. So it leaves
    to other rules a matrix that has several tiny ones, or that falls apart."""
    bound = bound_of(d, e)
    if len(d) < 2 or min(abs(e[i]) for i in range(len(e))) <= SMALL_COUPLING * bound:
        return NotImplemented
    small = epsilon(d.dtype) ** 0.5 * bound
    if count_up_to(d, e, small) - count_up_to(d, e, -small) > 1:
        return NotImplemented
    by_bisection(d, e, w, 0)
    return None
