"""Jacobi's method (1846) on a matrix in each lane. It needs no care for close eigenvalues. A lane
that has nothing to rotate gets the identity, so that no matrix affects another."""

from typing import Any

import numpy as np

from pbgen.lang import (
    View,
    function,
    inline,
    lanes,
    load,
    maximum,
    multiply_add,
    scratch,
    select,
    splat,
    sqrt,
    store,
    unroll,
)

from ..matmul.elements import Matrix, parts, span
from .rows import number_from, parts_of, squared
from .scaling import NOT_FINITE, epsilon, is_finite, magnitude, tiny, unit_of

MOST_SWEEPS = 40


def get(entry: View) -> Any:
    """An entry of a matrix in lanes is a vector for each of its parts."""
    return number_from([load(entry[part], 0) for part in range(entry.shape[0])])


def put(entry: View, number: Any) -> None:
    for part, vector in enumerate(parts_of(number)):
        store(entry[part], 0, vector)


def mixed(c: Any, x: Any, s: Any, y: Any) -> Any:
    """c x + s y, for a real c."""
    return number_from(
        [multiply_add(c, a, b) for a, b in zip(parts_of(x), parts_of(s * y), strict=True)]
    )


def rotate(first: View, second: View, c: Any, s: Any, mirrored: tuple[bool, bool]) -> None:
    """Two entries of the rows that are rotated. One that is `mirrored` is held as its conjugate."""
    x, y = (
        get(z).conjugate() if own else get(z)
        for z, own in zip((first, second), mirrored, strict=True)
    )
    results = mixed(c, x, -s.conjugate(), y), mixed(c, y, s, x)
    for entry, result, own in zip((first, second), results, mirrored, strict=True):
        put(entry, result.conjugate() if own else result)


@inline
def annihilate(a: View, z: View, p: int, q: int) -> bool:
    """Entry (q, p), for p < q. Returns whether any lane needed that."""
    entry, upper, lower = get(a[q, p]), load(a[p, p, 0], 0), load(a[q, q, 0], 0)
    square, half = squared(entry), (lower - upper) / 2
    is_large = square > (epsilon(a.dtype) / 4 * (abs(upper) + abs(lower))) ** 2 + tiny(a.dtype)
    if not any(is_large):
        return False
    radius = sqrt(multiply_add(half, half, square))
    far = abs(half) + radius
    inverse, sign = 1 / sqrt(multiply_add(far, far, square)), select(half < 0, -1.0, 1.0)
    c, s = select(is_large, far * inverse, 1), entry * select(is_large, sign * inverse, 0)
    moved = select(is_large, sign * square / far, 0)
    store(a[p, p, 0], 0, upper - moved)
    store(a[q, q, 0], 0, lower + moved)
    put(a[q, p], entry * select(is_large, 0.0, 1.0))
    for k in range(p):
        rotate(a[p, k], a[q, k], c, s, (False, False))
    for k in range(p + 1, q):
        rotate(a[k, p], a[q, k], c, s, (True, False))
    for k in range(q + 1, len(a)):
        rotate(a[k, p], a[k, q], c, s, (True, True))
    for k in range(len(z)):
        rotate(z[p, k], z[q, k], c, s, (False, False))
    return True


@inline
def diagonalize(a: View, z: View) -> None:
    """The pairs with one sum, modulo n, share no row. So their rotations can overlap."""
    n = len(a)
    for _ in range(MOST_SWEEPS):
        rotated = False
        for total in range(n):
            for p in range(n - 1):
                q = total - p if total >= p else total - p + n
                if p < q:
                    rotated |= annihilate(a, z, p, q)
        if not rotated:
            return
    raise np.linalg.LinAlgError("Jacobi's method did not converge")


@function
def in_lanes(stack: Matrix, w: View, v: Any, conjugate: bool) -> None:
    """Without `v`, the eigenvalues alone."""
    n, real, width = stack.shape[1], w.dtype, lanes(w.dtype)
    a = scratch(real, n, n, parts(stack.dtype), width)
    z = scratch(real, 0 if v is None else n, n, parts(stack.dtype), width)
    values, ranks = scratch(real, n, width), scratch(f"i{real.itemsize}", n, width)
    for start in range(0, len(stack), width):
        own = span(start, width, len(stack))
        unit = take(stack[own], a)
        for i in range(len(z)):
            for j in range(n):
                for part in unroll(parts(stack.dtype)):
                    store(z[i, j, part], 0, splat(real.type(i == j and part == 0)))
        diagonalize(a, z)
        rank(a, ranks)
        for i in range(n):
            store(values[i], 0, load(a[i, i, 0], 0) * unit)
        for lane in range(own.stop - start):
            for i in range(n):
                place = int(ranks[i, lane])
                w[start + lane, place] = values[i, lane]
                for j in range(n) if v is not None else ():
                    entry = number_from([z[i, j, part, lane] for part in range(z.shape[2])])
                    v[start + lane, j, place] = entry if conjugate else entry.conjugate()


@inline
def take(stack: View, a: View) -> Any:
    """Copies and scales the triangles, and returns what undoes that. Spare lanes repeat one."""
    n, size = len(a), magnitude(splat(0, a.dtype))
    for i in range(n):
        for j in range(i + 1):
            for lane in unroll(a.shape[3]):
                for part, x in enumerate(parts_of(stack[min(lane, len(stack) - 1), i, j])):
                    a[i, j, part, lane] = 0 if part == 1 and i == j else x
    for i in range(n):
        for j in range(i + 1):
            for vector in parts_of(get(a[i, j])):
                size = maximum(size, magnitude(vector))
    if not all(is_finite(size)):
        raise np.linalg.LinAlgError(NOT_FINITE)
    unit, inverse = unit_of(size)
    for i in range(n):
        for j in range(i + 1):
            put(a[i, j], get(a[i, j]) * inverse)
    return unit


@inline
def rank(a: View, ranks: View) -> None:
    """The place of each entry of the diagonal, once they are sorted."""
    for i in range(len(a)):
        own, count = load(a[i, i, 0], 0), splat(0, ranks.dtype)
        for j in range(i):
            is_before = load(a[j, j, 0], 0) <= own
            count = select(is_before, count + 1, count)
            store(ranks[j], 0, select(is_before, load(ranks[j], 0), load(ranks[j], 0) + 1))
        store(ranks[i], 0, count)
