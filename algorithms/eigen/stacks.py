"""Stacks of matrices. Threads share the stack, unless its matrices are few and large."""

from collections.abc import Callable
from typing import Any

from pbgen.lang import View, function, inline, lanes, parallel_range, part, scratch, tasks, workers

from ..matmul.elements import Matrix, ceiling
from .jacobi import in_lanes
from .public.requests import ALL
from .transforms import eigenpairs, eigenvalues, stacked_pairs, stacked_values

LARGEST_IN_LANES = 32


@inline
def each_stretch(a: View, unit: int, solve: Callable[[int, slice], Any]) -> None:
    """Hands `solve` a plane, and lines of it."""
    planes, lines, n, _ = a.shape
    each = 4 * n * n + n * n * n // 4
    pieces = min(ceiling(tasks(planes * lines * each, 4), max(planes, 1)), ceiling(lines, unit))
    for task in parallel_range(planes * pieces, workers(planes * lines * each) > 1):
        solve(task // pieces, part(lines, pieces, task % pieces, unit))


def suits_lanes(n: int, lines: int) -> Any:
    """The sweeps cost as much for one matrix as for a vector of them."""
    return (n <= LARGEST_IN_LANES) & (n <= 3 * lines)


@stacked_pairs.rule(where=suits_lanes)
def pairs_in_lanes(a: View, w: View, v: View, conjugate: bool) -> None:
    each_stretch(
        a, lanes(w.dtype), lambda i, own: in_lanes(a[i, own], w[i, own], v[i, own], conjugate)
    )


@stacked_values.rule(where=suits_lanes)
def values_in_lanes(a: View, w: View) -> None:
    each_stretch(a, lanes(w.dtype), lambda i, own: in_lanes(a[i, own], w[i, own], None, False))


@stacked_pairs.fallback
def pairs_one_by_one(a: View, w: View, v: View, conjugate: bool) -> None:
    each_stretch(a, 1, lambda i, own: one_by_one(a[i, own], w[i, own], v[i, own], conjugate))


@stacked_values.fallback
def values_one_by_one(a: View, w: View) -> None:
    each_stretch(a, 1, lambda i, own: one_by_one(a[i, own], w[i, own], None, False))


@function
def one_by_one(a: Matrix, w: View, v: Any, conjugate: bool) -> None:
    found = scratch(int, 1)
    for i in range(len(a)):
        if v is None:
            eigenvalues(a[i], w[i], found, ALL)
        else:
            eigenpairs(a[i], w[i], v[i], found, ALL, conjugate)
