"""Jacobi sweeps of the 7-point stencil. pbgen may run several at once, as a wavefront."""

from typing import Annotated

import numpy as np

from pbgen.lang import In, Out, Size, T, Training, View, transform

planes, rows, n = Size("planes"), Size("rows"), Size("n")


def arguments(pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype) -> tuple:
    start = rng.random((size // 2 + 1, size + 1, size), dtype)
    return start, int(rng.integers(4, 25)), 0.125, np.empty_like(start)


@transform(
    dtypes=[np.float32, np.float64],
    training=Training(arguments, sizes=(16, 256), checked_up_to=40, weight=8),
)
def diffuse(
    start: Annotated[In[T], planes, rows, n],
    steps: int,
    rate: T,
    end: Annotated[Out[T], planes, rows, n],
) -> None:
    """Explicit steps of the heat equation. The faces keep their temperatures."""


diffuse.intermediate("u", planes, rows, n, versions=Size("steps") + 1)


@diffuse.cell
def first(start: View, u: View, i: int, j: int, k: int) -> None:
    u[0, i, j, k] = start[i, j, k]


@diffuse.cell(priority=1)
def inside(u: View, rate: float, t: int, i: int, j: int, k: int) -> None:
    around = u[t - 1, i - 1, j, k] + u[t - 1, i + 1, j, k] + u[t - 1, i, j - 1, k]
    around += u[t - 1, i, j + 1, k] + u[t - 1, i, j, k - 1] + u[t - 1, i, j, k + 1]
    u[t, i, j, k] = (1 - 6 * rate) * u[t - 1, i, j, k] + rate * around


@diffuse.cell
def faces(u: View, t: int, i: int, j: int, k: int) -> None:
    u[t, i, j, k] = u[t - 1, i, j, k]


@diffuse.cell
def last(u: View, end: View, i: int, j: int, k: int) -> None:
    end[i, j, k] = u[-1, i, j, k]
