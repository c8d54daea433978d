"""Solves to a tolerance. A rule that falls short gives up, and a stronger one goes on from its
iterate."""

from functools import partial
from typing import Any

import numpy as np

from pbgen.lang import (
    Integer,
    Seed,
    View,
    function,
    inline,
    knob,
    transform,
    unroll,
)

from . import training
from .banded import solve_banded
from .cycles import (
    LEVELS,
    MOST_STEPS,
    cycle,
    has_coarser,
    step,
    v_cycle,
)
from .iteration import EXCESS, Problem, conjugate_gradients, refine
from .levels import Grid, Level, Table, points
from .public.layout import (
    Request,
)
from .rings import Exact, Iterate, Numbers, Report, in_double, in_single
from .stencils import BLACK, RED

SINGLE_LEVEL = knob("single_level", Integer(0, 2), 1)  # the highest that is asked of floats
CG_SWEEPS = knob("cg_sweeps", Integer(1, 4), 2)
CG_LEVEL = knob("cg_level", Integer(0, 2), 2)  # asked of the coarser grid; 2 is a plain V-cycle
COARSE_STEPS = 2
PATIENCE = 24  # iterations of CG, after which a tuned shape has fallen short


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


@inline
def tuned_shape(problem: Problem, highest: int, r: View, z: View, work: View) -> tuple[int, float]:
    """At the highest level of accuracy that is not more than is needed."""
    level, needed = problem.level, problem.norms[EXCESS] / problem.request.goal
    for number in unroll(len(LEVELS) - 1, 0, -1):
        if number <= highest and needed >= LEVELS[number]:
            shaped(level, LEVELS[number], MOST_STEPS, r, z, work)
            return 1, LEVELS[number]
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
    if wanted == 2:
        v_cycle(RED, level, r, z, work)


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
    shape = partial(v_cycle, BLACK, problem.level)
    conjugate_gradients(problem, is_zero, shape, problem.request.most)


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
