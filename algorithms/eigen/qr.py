"""Implicit QL with Wilkinson's shift (Bowdler, Martin, Reinsch and Wilkinson, 1968)."""

import numpy as np

from pbgen.lang import (
    In,
    Scalar,
    View,
    checkpoint,
    copy,
    fill,
    function,
    inline,
    lanes,
    load,
    multiply_add,
    scratch,
    sqrt,
    store,
)

from ..matmul.padding import whole_vectors
from .scaling import epsilon, tiny
from .transforms import tridiagonal, tridiagonal_ends, tridiagonal_values

MOST_SWEEPS = 30  # for each eigenvalue, on average


@tridiagonal.fallback
def qr(d: View, e: View, w: View, z: View, rows: View) -> None:
    by_rotations(d, e, w, z, rows)


@tridiagonal_ends.fallback
def qr_ends(d: View, e: View, w: View, z: View, rows: View) -> None:
    by_rotations(d, e, w, z, rows)


@tridiagonal_values.fallback
def qr_values(d: View, e: View, w: View) -> None:
    by_rotations(d, e, w, w.reshape(len(w), 0), scratch(int, len(w)))


@function
def by_rotations(d: In, e: In, w: View, z: View, rows: View) -> None:
    """The columns of `z` are those of the whole eigenvectors, or their two ends, or none."""
    n, width = z.shape
    beside, work = scratch(d.dtype, n), scratch(d.dtype, n, whole_vectors(width, d.dtype))
    copy(d, w)
    fill(work, 0)
    if n > 0:
        for j in range(width):
            work[j if j + 1 < width else n - 1, j] = 1
    for i in range(n):  # with no vectors to rotate, only the squares are needed
        entry = e[i] if i + 1 < n else 0
        beside[i] = entry if width > 0 else entry * entry
    top, sweeps = 0, 0
    while top < n:
        bottom = top
        while not is_negligible(beside[bottom] * (beside[bottom] if width > 0 else 1), w, bottom):
            bottom += 1
        if bottom == top:
            top += 1
            continue
        sweeps += 1
        if sweeps > MOST_SWEEPS * n:
            raise np.linalg.LinAlgError("the QR iteration did not converge")
        own = slice(top, bottom + 1)
        if width > 0:
            sweep(w[own], beside[own], work[own])
        else:
            sweep_of_squares(w[own], beside[own])
        if n > 256:
            checkpoint()
    copy(work[:, :width], z)
    sort_by_insertion(w, rows)


@inline
def is_negligible(square: Scalar, d: View, i: int) -> bool:
    if square <= tiny(d.dtype):
        return True
    return square <= epsilon(d.dtype) ** 2 / 16 * (abs(d[i]) + abs(d[i + 1])) ** 2


@inline
def shift_of(d: View, beside: Scalar) -> Scalar:
    """The eigenvalue of the leading 2 x 2 block that is nearer to its corner."""
    slope = (d[1] - d[0]) / (2 * beside)
    root = sqrt(slope * slope + 1)
    return d[0] - beside / (slope + root if slope >= 0 else slope - root)


@inline
def rotation(f: Scalar, g: Scalar) -> tuple[Scalar, Scalar, Scalar]:
    """The length of (f, g), and the two over it."""
    square = multiply_add(g, g, f * f)
    if square >= tiny(f.dtype):
        length = sqrt(square)
        return length, f / length, g / length
    larger = max(abs(f), abs(g))
    f, g = (f / larger, g / larger) if larger > 0 else (f, g + 1)
    length = sqrt(f * f + g * g)
    return length * larger, f / length, g / length


@inline
def sweep(d: View, e: View, z: View) -> None:
    """Chases a bulge from the bottom to the top."""
    one = d.dtype.type(1)
    g, sine, cosine, moved = d[-1] - shift_of(d, e[0]), one, one, 0 * one
    for i in reversed(range(len(d) - 1)):
        kept = cosine * e[i]
        e[i + 1], sine, cosine = rotation(sine * e[i], g)
        below = d[i + 1] - moved
        mixed = multiply_add(d[i] - below, sine, 2 * kept * cosine)
        moved, g = sine * mixed, multiply_add(cosine, mixed, -kept)
        d[i + 1] = below + moved
        for j in range(0, z.shape[1], lanes(z.dtype)):
            x, y = load(z[i], j), load(z[i + 1], j)
            store(z[i], j, multiply_add(cosine, x, -sine * y))
            store(z[i + 1], j, multiply_add(sine, x, cosine * y))
    d[0], e[0], e[-1] = d[0] - moved, g, 0


@inline
def sweep_of_squares(d: View, e: View) -> None:
    """The same after Pal, Walker and Kahan, in which `e`, `sine` and `cosine` are squares."""
    shift, cosine, sine = shift_of(d, sqrt(e[0])), d.dtype.type(1), d.dtype.type(0)
    gamma = d[-1] - shift
    pivot = gamma * gamma
    for i in reversed(range(len(d) - 1)):
        length, before = pivot + e[i], gamma
        e[i + 1] = sine * length
        if pivot > tiny(d.dtype):
            cosine, sine = pivot / length, e[i] / length
            gamma = multiply_add(cosine, d[i] - shift, -sine * before)
            pivot = gamma * (gamma * (length / pivot))
        else:  # a right angle; gamma is a multiple of the cosine, and must vanish with it
            gamma, pivot, cosine, sine = 0, cosine * e[i], 0, 1
        d[i + 1] = before + (d[i] - gamma)
    d[0], e[0] = shift + gamma, sine * pivot


@function
def sort_by_insertion(w: View, rows: View) -> None:
    """`rows` gets the place that each came from."""
    for i in range(len(w)):
        rows[i] = i
        sink(w, rows, i)


@inline
def sink(w: View, rows: View, at: int) -> None:
    """Moves one entry back to its place among the sorted ones before it."""
    value, row = w[at], rows[at]
    while at > 0 and w[at - 1] > value:
        w[at], rows[at] = w[at - 1], rows[at - 1]
        at -= 1
    w[at], rows[at] = value, row
