"""Carries a user's problem onto grids with walls, in either precision, and its solution back."""

from collections.abc import Callable
from math import inf
from typing import Annotated, Any, TypeAlias

import numpy as np

from pbgen.lang import (
    In,
    InOut,
    Out,
    Size,
    T,
    View,
    copy,
    function,
    inline,
    scratch,
)

from .hierarchy import coarsen
from .iteration import LEAST, Problem, clear_walls, keep
from .levels import Level, columns, planes, rows, take
from .points import convert
from .public.layout import (
    ITERATIONS,
    RESIDUAL,
    TOLERANCE,
    Request,
    extent,
)

Exact: TypeAlias = Annotated[In[T], Size("finest")]
Numbers: TypeAlias = Annotated[In[np.float32], Size("whole")]
Iterate: TypeAlias = Annotated[InOut[T], planes, rows, columns]
Result: TypeAlias = Annotated[Out[T], planes, rows, columns]
Report: TypeAlias = Annotated[InOut[T], 4]
Method: TypeAlias = Callable[..., None]  # of a Problem, and whether its iterate is zero


@function
def on_rings(
    method: Method,
    exact: Level,
    level: Level,
    f: View,
    request: Request,
    u: View,
    report: View,
    more: Any = (),
) -> bool:
    """Runs a method on copies that are scaled, and have walls. Returns whether that is the end."""
    b, x, r, _ = take(scratch(np.float64, 3 * extent(exact.shape)), exact.shape, 3)
    is_zero = not request.has_start and report[ITERATIONS] == 0
    for grid in (b, x):
        clear_walls(exact, grid)
    convert(f, exact.unknowns(b), 1 / request.f_unit, -request.mean / request.f_unit)
    convert(exact.unknowns(exact.zeros) if is_zero else u, exact.unknowns(x), 1 / request.u_unit)
    problem = Problem(exact, level, b, x, r, request, report, u, scratch(np.float64, 2))
    problem.norms[LEAST] = inf
    method(problem, is_zero, *more)
    is_passable = report[RESIDUAL] <= max(report[TOLERANCE], problem.norms[LEAST])
    if is_passable or problem.norms[LEAST] == inf:
        keep(problem)
    report[RESIDUAL] = problem.norms[LEAST]
    return not problem.may_go_on


@inline
def in_single(method: Method, levels: View, exact: View, numbers: View, *rest: Any) -> bool:
    return on_rings(method, Level(levels, exact, 0), Level(levels, numbers, 0), *rest)


@inline
def in_double(method: Method, levels: View, exact: View, numbers: View, *rest: Any) -> bool:
    doubles = scratch(np.float64, len(numbers))
    copy(exact, doubles[: len(exact)])
    coarsen(levels, doubles)
    return on_rings(method, Level(levels, exact, 0), Level(levels, doubles, 0), *rest)
