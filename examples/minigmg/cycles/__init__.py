"""miniGMG's V-cycle (Williams and others, 2012) for shift u + A u = f on a periodic cube of cells.

Each level wants its own schedule of the smoother: fusion, a wavefront, partial sums, and a team of
threads (Rusira, Hall and Basu, 2017). Those are pbgen's choices by size; levels.py reports them.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

import numpy as np

from pbgen.lang import Ghost, In, Out, Size, T, Training, View, fill, function, scratch, transform

from .weights import WEIGHTS

SWEEPS, BOTTOM_SWEEPS, BOTTOM = 4, 24, 4
SCHEDULES = "by_rows", "by_rows_with_partial_sums", "fused", "fused_with_partial_sums"
n = Size("n")
Cube: TypeAlias = Annotated[In[T], n, n, n, Ghost("wrap")]
NewCube: TypeAlias = Annotated[Out[T], n, n, n]
CORNERS = list(np.ndindex(2, 2, 2))


def smoother_arguments(pattern: str, rng: np.random.Generator, size: int, dtype: Any) -> tuple:
    side = max(4 * size // 3, 1)  # the tuner asks for three quarters of each level's side
    return *rng.random((2, side, side, side)), 0.1, 0.1, SWEEPS, np.empty((side,) * 3)


@transform(dtypes=[np.float64], schedules=("by_rows",))
def _restrict(
    u: Cube, v: Cube, scale: float, coarse: Annotated[Out[T], n // 2, n // 2, n // 2]
) -> None:
    """The mean of scale (v - u) over each eight cells."""


@_restrict.cell
def mean(u: View, v: View, scale: float, coarse: View, i: int, j: int, k: int) -> None:
    cells = [(2 * i + a, 2 * j + b, 2 * k + c) for a, b, c in CORNERS]
    coarse[i, j, k] = scale / 8 * sum(v[cell] - u[cell] for cell in cells)


@transform(dtypes=[np.float64], schedules=("by_rows",))
def _correct(
    coarse: Cube,
    u: Annotated[In[T], 2 * n, 2 * n, 2 * n],
    v: Annotated[Out[T], 2 * n, 2 * n, 2 * n],
) -> None: ...


@_correct.cell
def piecewise_constant(coarse: View, u: View, v: View, i: int, j: int, k: int) -> None:
    v[i, j, k] = u[i, j, k] + coarse[i // 2, j // 2, k // 2]


def with_points(count: int) -> Any:
    weights = WEIGHTS[count]
    taps = [
        (float(weights[place]), *(x - len(weights) // 2 for x in place))
        for place in np.ndindex(weights.shape)
        if weights[place]
    ]
    largest = float(abs(np.fft.fftn(weights, (8, 8, 8), range(3))).max())  # eigenvalue

    def declare(**options: Any) -> Callable[[Any], Any]:
        def named(declaration: Any) -> Any:
            declaration.__name__ += f"_{count}"
            return transform(dtypes=[np.float64], **options)(declaration)

        return named

    training = Training(smoother_arguments, sizes=(4, 128), checked_up_to=16, weight=6)

    @declare(training=training, schedules=SCHEDULES)
    def smooth(u: Cube, f: Cube, shift: float, rate: float, sweeps: int, v: NewCube) -> None: ...

    smooth.intermediate("x", n, n, n, versions=Size("sweeps") + 1, ghost="wrap")

    @smooth.cell
    def first(u: View, x: View, i: int, j: int, k: int) -> None:
        x[0, i, j, k] = u[i, j, k]

    @smooth.cell(reassociate=True)
    def jacobi(f: View, x: View, shift: float, rate: float, t: int, i: int, j: int, k: int) -> None:
        image = sum(weight * x[t - 1, i + a, j + b, k + c] for weight, a, b, c in taps)
        x[t, i, j, k] = (1 - rate * shift) * x[t - 1, i, j, k] + rate * (f[i, j, k] - image)

    @smooth.cell
    def last(x: View, v: View, i: int, j: int, k: int) -> None:
        v[i, j, k] = x[-1, i, j, k]

    @function
    def improve(u: In[T], f: In[T], shift: float, v: View) -> None:
        side, rate = len(u), 1.6 / (largest + shift)
        if side <= BOTTOM or side % 2 == 1:
            smooth(u, f, shift, rate, BOTTOM_SWEEPS, v)
            return
        fine = scratch(u.dtype, side, side, side)
        coarse = scratch(u.dtype, 3, side // 2, side // 2, side // 2)
        smooth(u, f, shift, rate, SWEEPS, v)
        smooth(v, f, shift, rate, 1, fine)  # a sweep adds rate times the residual
        _restrict(v, fine, 4 / rate, coarse[0])
        fill(coarse[1], 0)
        improve(coarse[1], coarse[0], 4 * shift, coarse[2])
        _correct(coarse[2], v, fine)
        smooth(fine, f, shift, rate, SWEEPS, v)

    @declare()
    def v_cycle(u: Cube, f: Cube, shift: float, v: NewCube) -> None:
        """Improves `u`. The grid is halved while its side is even and over 4."""

    @v_cycle.fallback
    def recursively(u: View, f: View, shift: float, v: View) -> None:
        improve(u, f, shift, v)

    return v_cycle


v_cycle_7, v_cycle_13, v_cycle_27, v_cycle_125 = map(with_points, WEIGHTS)
