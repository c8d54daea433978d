"""The eigenproblem of diag(poles) + u u', with a root of the secular equation in each lane.

A root is held as an offset from its nearer pole, so its distance to any pole has a small relative
error. The weights are then recomputed as those for which the roots are exact, which makes the
eigenvectors orthogonal however close the roots are (Gu and Eisenstat, 1995).
"""

from typing import Any, NamedTuple

import numpy as np

from pbgen.lang import (
    Vector,
    View,
    function,
    inline,
    load,
    load_first,
    multiply_add,
    select,
    splat,
    sqrt,
    store,
)

from .scaling import epsilon

MOST_ITERATIONS = 100


class Secular(NamedTuple):
    """The poles rise strictly. All but the first two have room for a last whole vector."""

    poles: View
    u: View
    origins: View
    offsets: View
    exact: View  # the recomputed u


@inline
def sums_over(
    problem: Secular, start: int, stop: int, origins: Vector, offsets: Vector
) -> list[Vector]:
    """Those terms of the secular function, and of its slope."""
    value, slope = splat(0, offsets.dtype), splat(0, offsets.dtype)
    for j in range(start, stop):
        ratio = problem.u[j] / ((problem.poles[j] - origins) - offsets)
        value, slope = multiply_add(problem.u[j], ratio, value), multiply_add(ratio, ratio, slope)
    return [value, slope]


@function
def evaluate(problem: Secular, start: int, origins: Vector, offsets: Vector) -> tuple[Vector, ...]:
    """The sums over the poles to the left of each lane's root, and over those to its right."""
    k = len(problem.poles)
    stop = min(start + len(offsets), k)
    left, right = (
        sums_over(problem, 0, start, origins, offsets),
        sums_over(problem, stop, k, origins, offsets),
    )
    for j in range(start, stop):
        ratio = problem.u[j] / ((problem.poles[j] - origins) - offsets)
        for q, term in enumerate((problem.u[j] * ratio, ratio * ratio)):
            left[q] = select(ratio * problem.u[j] < 0, left[q] + term, left[q])
            right[q] = select(ratio * problem.u[j] < 0, right[q], right[q] + term)
    return (*left, *right)


def between_poles(constant: Vector, near: Vector, far: Vector, gap: Vector) -> Vector:
    """The x between 0 and the gap at which constant - near / x + far / (gap - x) vanishes."""
    middle = constant * gap + near + far
    root = sqrt((constant * gap - near + far) ** 2 + 4 * near * far)
    return select(middle > 0, 2 * near * gap, middle - root) / select(
        middle > 0, middle + root, 2 * constant
    )


@function
def find_roots(problem: Secular, start: int, reach: Any) -> None:
    """Each side's poles are modelled by one, with the same value and slope (Li, 1993), and a step
    that leaves the bracket bisects it. The last root is at most `reach` beyond its pole."""
    poles, u, dtype = problem.poles, problem.u, problem.u.dtype
    k, zero = len(poles), splat(0, dtype)
    lefts, rights = load_first(poles, start, poles[-1]), load_first(poles, start + 1, poles[-1])
    is_last = lefts == rights
    gaps = select(is_last, splat(4 * reach), rights - lefts)
    left, _, right, _ = evaluate(problem, start, lefts, gaps / 2)
    is_left = is_last | (1 + left + right >= 0)
    origins, gaps = select(is_left, lefts, rights), select(is_left, gaps, -gaps)
    # The first model has the two nearest poles as they are, and the others as a constant.
    weights = [load_first(u, start, u[-1]) ** 2, load_first(u, start + 1, 0) ** 2]
    near, far = select(is_left, *weights), select(is_left, *weights[::-1])
    guess = between_poles(1 + left + right + 2 * (near - far) / gaps, near, far, gaps)
    low, high = select(is_left, zero, gaps / 2), select(is_left, gaps / 2, zero)
    offsets = select((guess > low) & (guess < high), guess, gaps / 2)
    is_done, tolerance = zero != zero, epsilon(dtype) * (2 + sqrt(dtype.type(k)) / 2)
    for _ in range(MOST_ITERATIONS):
        left, left_slope, right, right_slope = evaluate(problem, start, origins, offsets)
        value, beyond = 1 + left + right, gaps - offsets
        low, high = select(value < 0, offsets, low), select(value < 0, high, offsets)
        near, far = (
            select(is_left, left_slope, right_slope),
            select(is_left, right_slope, left_slope),
        )
        constant = value + near * offsets - far * beyond
        guess = between_poles(constant, near * offsets * offsets, far * beyond * beyond, gaps)
        is_inside, middle = (guess > low) & (guess < high), (low + high) / 2
        noise = tolerance * (1 + right - left + abs(offsets) * (near + far))
        is_settled = (abs(value) <= noise) | (middle <= low) | (middle >= high)
        offsets = select(
            is_done | (is_settled & ~is_inside), offsets, select(is_inside, guess, middle)
        )
        is_done |= is_settled
        if all(is_done):
            store(problem.origins, start, origins)
            store(problem.offsets, start, offsets)
            return
    raise np.linalg.LinAlgError("the secular equation did not converge")


@function
def recompute_weights(problem: Secular, start: int) -> None:
    """Löwner's formula, with a pole in each lane. Interlacing keeps each ratio near 1."""
    poles, dtype = problem.poles, problem.u.dtype
    own, product = load_first(poles, start, poles[-1]), splat(1, dtype)
    for i in range(len(poles)):
        apart = poles[i] - own
        ratio = ((problem.origins[i] - own) + problem.offsets[i]) / select(apart == 0, 1, apart)
        product *= ratio
    size = sqrt(abs(product))
    store(problem.exact, start, select(load_first(problem.u, start, 0) < 0, -size, size))


def component(problem: Secular, start: int, j: int) -> Vector:
    """Of a vector of eigenvectors, which are not yet unit ones."""
    origins, offsets = load(problem.origins, start), load(problem.offsets, start)
    return problem.exact[j] / ((problem.poles[j] - origins) - offsets)
