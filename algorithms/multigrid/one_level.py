"""The methods that work on the finest grid alone, for users who ask for them by name."""

from functools import partial

import numpy as np

from pbgen.lang import (
    View,
    function,
    inline,
    transform,
)

from .banded import solve_banded
from .cycles import (
    JACOBI_WEIGHT,
    over_relaxation,
)
from .iteration import Problem, refine
from .levels import Grid, Table
from .public.layout import (
    ITERATIONS,
    JACOBI,
    SOR,
    Request,
)
from .rings import Exact, Iterate, Numbers, Report, in_double
from .stencils import BOTH, RED, smooth_on

BETWEEN_RESIDUALS = 32  # sweeps


@transform(dtypes=[np.float64])
def solve_by(
    levels: Table,
    exact: Exact,
    numbers: Numbers,
    f: Grid,
    request: Request,
    u: Iterate,
    report: Report,
    method: int,
) -> None:
    """As `solve`, by JACOBI, SOR or DIRECT."""


@inline
def one_level(problem: Problem, method: int, r: View, z: View, work: View) -> tuple[int, float]:
    level = problem.level
    if method != JACOBI and method != SOR:
        solve_banded(level, r, z)
        return 1, 4.0
    wanted = BETWEEN_RESIDUALS if method == JACOBI else 2 * max(*level.shape)
    count = min(wanted, problem.request.most - int(problem.report[ITERATIONS]))
    if method == JACOBI:
        smooth_on(level, r, level.zeros, count, BOTH, JACOBI_WEIGHT, z)
    else:
        smooth_on(level, r, level.zeros, 2 * count, RED, over_relaxation(level), z)
    return count, 0.0


@function
def by_one_level(problem: Problem, is_zero: bool, method: int) -> None:
    refine(problem, is_zero, partial(one_level, problem, method))


@solve_by.fallback
def as_asked(
    levels: View,
    exact: View,
    numbers: View,
    f: View,
    request: Request,
    u: View,
    report: View,
    method: int,
) -> None:
    in_double(by_one_level, levels, exact, numbers, f, request, u, report, (method,))
