"""Divide and conquer (Cuppen, 1981). Tearing out one entry leaves two halves and a change of rank
one. Without eigenvectors, only their two ends are carried along, since nothing else is needed."""

from collections.abc import Callable

from pbgen.lang import (
    View,
    copy,
    fill,
    inline,
    parallel,
    parallel_range,
    part,
    scratch,
    tasks,
)

from .merging import Pairs, merge
from .transforms import tridiagonal, tridiagonal_ends, tridiagonal_values

FEWEST_TO_DIVIDE = 96  # for values alone, where QR needs no square roots


@inline
def torn(d: View, e: View, half: int) -> View:
    halves = scratch(d.dtype, len(d))
    copy(d, halves)
    halves[half - 1], halves[half] = d[half - 1] - abs(e[half - 1]), d[half] - abs(e[half - 1])
    return halves


@tridiagonal.rule(where=lambda n: n > 1)
def divide_and_conquer(d: View, e: View, w: View, z: View, rows: View) -> None:
    in_halves(d, e, w, z, rows, tridiagonal)


@inline
def in_halves(d: View, e: View, w: View, z: View, rows: View, solve: Callable[..., None]) -> None:
    n, h = len(d), len(d) // 2
    d = torn(d, e, h)
    with parallel(2 * n * n):
        solve(d[:h], e[: h - 1], w[:h], z[:h, :h], rows[:h])
        solve(d[h:], e[h:], w[h:], z[h:, h:], rows[h:])
    u, pieces = scratch(d.dtype, n), tasks(n * n // 16)
    for piece in parallel_range(pieces):
        own = part(n, pieces, piece)
        for i in range(own.start, own.stop):
            u[i] = z[i, h - 1 if i < h else h]
            fill(z[i, h:] if i < h else z[i, :h], 0)
    merge(Pairs(w, rows), u, e[h - 1], z, h, True)


@tridiagonal_ends.rule(where=lambda n: n > 1)
def divide_and_conquer_ends(d: View, e: View, w: View, z: View, rows: View) -> None:
    in_halves_by_ends(d, e, w, z, rows, tridiagonal_ends)


@tridiagonal_values.rule(where=lambda n: n >= FEWEST_TO_DIVIDE, default=True)
def divide_and_conquer_values(d: View, e: View, w: View) -> None:
    in_halves_by_ends(d, e, w, w.reshape(len(w), 0), scratch(int, len(w)), tridiagonal_ends)


@inline
def in_halves_by_ends(
    d: View, e: View, w: View, z: View, rows: View, solve: Callable[..., None]
) -> None:
    n, h = len(d), len(d) // 2
    d, ends, u = torn(d, e, h), scratch(d.dtype, n, 2), scratch(d.dtype, n)
    with parallel(2 * n * n):
        solve(d[:h], e[: h - 1], w[:h], ends[:h], rows[:h])
        solve(d[h:], e[h:], w[h:], ends[h:], rows[h:])
    for i in range(n):
        u[i], ends[i, int(i < h)] = ends[i, int(i < h)], 0
    merge(Pairs(w, rows), u, e[h - 1], ends[:, : z.shape[1]], h, False)
    copy(ends[:, : z.shape[1]], z)
