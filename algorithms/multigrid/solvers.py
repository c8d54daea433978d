"""Solves to a tolerance. A rule that falls short gives up, and a stronger one goes on from its
iterate."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeAlias

import numpy as np

from pbgen.lang import (
    In,
    InOut,
    Integer,
    Out,
    Seed,
    Size,
    T,
    View,
    copy,
    function,
    inline,
    knob,
    maximum,
    scratch,
    transform,
    unroll,
)

from . import training
from .banded import solve_banded
from .cycles import (
    JACOBI_WEIGHT,
    LEVELS,
    MOST_STEPS,
    cycle,
    has_coarser,
    over_relaxation,
    step,
    symmetric_cycle,
)
from .hierarchy import coarsen
from .iteration import Problem, clear_walls, conjugate_gradients, refine
from .levels import Grid, Level, Table, columns, planes, points, rows, take
from .points import convert, each_point
from .public.layout import (
    ITERATIONS,
    JACOBI,
    LARGEST,
    RESIDUAL,
    SOR,
    TOLERANCE,
    Request,
    extent,
)
from .stencils import BOTH, RED, residual_on, smooth_on

Exact: TypeAlias = Annotated[In[T], Size("finest")]
Numbers: TypeAlias = Annotated[In[np.float32], Size("whole")]
Iterate: TypeAlias = Annotated[InOut[T], planes, rows, columns]
Result: TypeAlias = Annotated[Out[T], planes, rows, columns]
Report: TypeAlias = Annotated[InOut[T], 4]
Method: TypeAlias = Callable[..., None]  # of a Problem, and whether its iterate is zero

SINGLE_LEVEL = knob("single_level", Integer(0, 2), 1)  # the highest that is asked of floats
CG_SWEEPS = knob("cg_sweeps", Integer(1, 4), 2)
CG_LEVEL = knob("cg_level", Integer(0, 1), 0)  # that is asked of the coarser grid
COARSE_STEPS = 2
PATIENCE = 24  # iterations of CG, after which a tuned shape has fallen short
BETWEEN_RESIDUALS = 32  # sweeps


@transform(dtypes=[np.float64], training=training.SOLVE, size=points)
def solve(
    levels: Table,
    exact: Exact,
    numbers: Numbers,
    f: Grid,
    request: Request,
    u: Iterate,
    report: Report,
) -> None:
    """By multigrid. `f` and `u` hold the unknowns alone. The report counts iterations from where it
    stood, and tells whether the residual came within the tolerance."""


@solve.feature
def contrast(request: Request) -> float:
    return request.contrast


@solve.model
def symmetric_where_coefficients_jump() -> Seed:
    return Seed({0: single_cg}, inputs=[(single_symmetric_cg, "contrast >= 100")])


def _unscaled(unit: Any, x: Any) -> tuple[Any, Any]:
    return x * unit, abs(x * unit)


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
    problem = Problem(exact, level, b, x, r, request, report)
    method(problem, is_zero, *more)
    stored = each_point(_unscaled, (u,), (exact.unknowns(x),), (request.u_unit,), ((maximum, 0.0),))
    report[LARGEST] = stored[0]
    return not problem.may_go_on


@inline
def tuned_shape(problem: Problem, highest: int, r: View, z: View, work: View) -> tuple[int, float]:
    """At the highest level of accuracy that is not more than is needed."""
    level, needed = problem.level, problem.report[RESIDUAL] / problem.report[TOLERANCE]
    for number in unroll(len(LEVELS) - 1, 0, -1):
        if number <= highest and needed >= LEVELS[number]:
            shaped(level, LEVELS[number], MOST_STEPS, r, z, work)
            return 2 * number + 1, LEVELS[number]
    shaped(level, LEVELS[0], MOST_STEPS, r, z, work)
    return 1, LEVELS[0]


def shaped(level: Level, accuracy: float, allowance: int, r: View, z: View, work: View) -> None:
    cycle(
        level.levels, level.numbers, level.at, allowance, r, level.zeros, z, work, accuracy=accuracy
    )


@function
def by_cycles(problem: Problem, is_zero: bool) -> None:
    highest = SINGLE_LEVEL if problem.level.numbers.dtype == np.float32 else len(LEVELS)
    refine(problem, is_zero, partial(tuned_shape, problem, highest))


@inline
def on_coarser(wanted: int, level: Level, r: View, z: View, work: View) -> None:
    for number in unroll(2):
        if number == wanted:
            shaped(level, LEVELS[number], COARSE_STEPS, r, z, work)


@inline
def strong_step(level: Level, sweeps: int, coarse_level: int, r: View, z: View, work: View) -> None:
    """An iteration of CG costs as much as several sweeps, so it pays for more than 1e1."""
    if has_coarser(level.at, len(level.levels)):
        step(level, r, level.zeros, z, work, sweeps, RED, partial(on_coarser, coarse_level))
    else:
        solve_banded(level, r, z)


@function
def by_cg(problem: Problem, is_zero: bool) -> None:
    shape = partial(strong_step, problem.level, CG_SWEEPS, CG_LEVEL)
    conjugate_gradients(problem, is_zero, shape, PATIENCE)


@function
def by_symmetric_cg(problem: Problem, is_zero: bool) -> None:
    """Only a symmetric cycle gives CG its guarantees."""
    shape = partial(symmetric_cycle, problem.level)
    conjugate_gradients(problem, is_zero, shape, problem.request.most)


@inline
def in_single(method: Method, levels: View, exact: View, numbers: View, *rest: Any) -> bool:
    return on_rings(method, Level(levels, exact, 0), Level(levels, numbers, 0), *rest)


@inline
def in_double(method: Method, levels: View, exact: View, numbers: View, *rest: Any) -> bool:
    doubles = scratch(np.float64, len(numbers))
    copy(exact, doubles[: len(exact)])
    coarsen(levels, doubles)
    return on_rings(method, Level(levels, exact, 0), Level(levels, doubles, 0), *rest)


@solve.rule
def single_cycles(
    levels: View, exact: View, numbers: View, f: View, request: Request, u: View, report: View
) -> Any:
    if not in_single(by_cycles, levels, exact, numbers, f, request, u, report):
        return NotImplemented
    return None


@solve.rule
def single_cg(
    levels: View, exact: View, numbers: View, f: View, request: Request, u: View, report: View
) -> Any:
    if not in_single(by_cg, levels, exact, numbers, f, request, u, report):
        return NotImplemented
    return None


@solve.rule(default=True)
def single_symmetric_cg(
    levels: View, exact: View, numbers: View, f: View, request: Request, u: View, report: View
) -> Any:
    if not in_single(by_symmetric_cg, levels, exact, numbers, f, request, u, report):
        return NotImplemented
    return None


@solve.rule
def double_cycles(
    levels: View, exact: View, numbers: View, f: View, request: Request, u: View, report: View
) -> Any:
    if not in_double(by_cycles, levels, exact, numbers, f, request, u, report):
        return NotImplemented
    return None


@solve.fallback
def double_symmetric_cg(
    levels: View, exact: View, numbers: View, f: View, request: Request, u: View, report: View
) -> None:
    in_double(by_symmetric_cg, levels, exact, numbers, f, request, u, report)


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
    """As `solve`, by one of the methods that work on the finest grid alone."""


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


@transform(dtypes=[np.float64])
def apply(levels: Table, exact: Exact, u: Grid, unit: float, result: Result) -> None:
    """result = unit A u"""


@apply.fallback
def as_a_residual(levels: View, exact: View, u: View, unit: float, result: View) -> None:
    level = Level(levels, exact, 0)
    x, r, _ = take(scratch(np.float64, 2 * extent(level.shape)), level.shape, 2)
    clear_walls(level, x)
    convert(u, level.unknowns(x))
    residual_on(level, level.zeros, x, r)
    convert(level.unknowns(r), result, -unit)


@transform(dtypes=[np.float64])
def precondition(levels: Table, numbers: Exact, f: Grid, unit: float, result: Result) -> None:
    """result = B f / unit, for a fixed, symmetric B that is near the inverse of A."""


@precondition.fallback
def by_one_cycle(levels: View, numbers: View, f: View, unit: float, result: View) -> None:
    level = Level(levels, numbers, 0)
    room = scratch(np.float64, 2 * extent(level.shape) + level.field("work"))
    r, z, work = take(room, level.shape, 2)
    clear_walls(level, r)
    convert(f, level.unknowns(r))
    symmetric_cycle(level, r, z, work)
    convert(level.unknowns(z), result, 1 / unit)
