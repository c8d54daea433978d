"""The outer iterations. The solution and its true residual are always in double precision; the
corrections are in the precision of the hierarchy."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from pbgen.lang import View, checkpoint, fill, function, inline, maximum, scratch, select, sqrt

from .levels import Level, take
from .points import SUM, convert, dot, each_point
from .public.layout import ITERATIONS, LARGEST, RESIDUAL, TOLERANCE, Request, extent
from .stencils import residual_on

TRUSTED_FALL = 1e-3  # of a residual that is updated, before the true one replaces it
LONGEST_TRUST = 32  # iterations
SLOW = 16  # iterations, after which the best iterate is worth keeping
EXCESS, LEAST = range(2)  # the residual beyond each point's rounding, and that of the best iterate


class Problem(NamedTuple):
    exact: Level
    level: Level  # the same operator, at the top of a hierarchy
    f: View
    u: View
    true_residual: View
    request: Request
    report: View
    kept: View  # the user's array, for the best iterate
    norms: View  # EXCESS and LEAST

    @property
    def is_solved(self) -> Any:
        """Rounding where the coefficients are large excuses no residual elsewhere."""
        is_small = self.report[RESIDUAL] <= self.report[TOLERANCE]
        return is_small & (self.norms[EXCESS] <= self.request.goal)

    @property
    def may_go_on(self) -> Any:
        return ~self.is_solved & (self.report[ITERATIONS].astype(int) < self.request.most)

    def inside(self, *grids: View) -> tuple[View, ...]:
        return tuple(map(self.level.unknowns, grids))


@function
def clear_walls(level: Level, grid: View) -> None:
    planes, rows, _ = level.shape
    for i in range(planes):
        for j in range(rows):
            is_wall = i < level.walls[0] or j < level.walls[1]
            fill(grid[i, j, : level.shape[2] if is_wall else level.walls[2]], 0)


def _itself(x: Any) -> tuple[Any]:
    return (x,)


def _unscaled(unit: Any, x: Any) -> tuple[Any, Any]:
    return x * unit, abs(x * unit)


@function
def keep(problem: Problem) -> None:
    own, unit = problem.inside(problem.u), problem.request.u_unit
    (largest,) = each_point(_unscaled, (problem.kept,), own, (unit,), ((maximum, 0.0),))
    problem.report[LARGEST], problem.norms[LEAST] = largest, problem.report[RESIDUAL]


def _measured(rounding: Any, r: Any, u: Any, inverse: Any) -> tuple[Any, ...]:
    floor = select(inverse == 0, 0, rounding * abs(u / inverse))
    excess = maximum(abs(r) - floor, 0)
    return r, r * r, floor * floor, excess * excess


@function
def measure(problem: Problem, r: View, is_zero: bool) -> None:
    """Puts the true residual in `r`, and its norm in the report."""
    exact, request, source = problem.exact, problem.request, problem.f
    if not is_zero:
        if request.is_singular:
            (u,) = problem.inside(problem.u)
            (total,) = each_point(_itself, (), (u,), (), (SUM,))
            convert(u, u, 1.0, -total / float(u.shape[0] * u.shape[1] * u.shape[2]))
        residual_on(exact, problem.f, problem.u, problem.true_residual)
        source = problem.true_residual
    ins = problem.inside(source, problem.u, problem.level.inverse)
    squares = each_point(_measured, problem.inside(r), ins, (request.rounding,), (SUM,) * 3)
    norm, floor, problem.norms[EXCESS] = map(sqrt, squares)
    problem.report[RESIDUAL] = norm
    problem.report[TOLERANCE] = floor if request.goal < floor < inf else request.goal
    if problem.report[ITERATIONS] >= SLOW and norm < problem.norms[LEAST] and problem.may_go_on:
        keep(problem)


def _added(u: Any, z: Any) -> tuple[Any]:
    return (u + z,)


@inline
def refine(problem: Problem, is_zero: bool, approximate: Callable[..., Any]) -> None:
    """Iterative refinement. `approximate(r, z, work)` returns how many iterations it counts for,
    and by how much the error's energy must then have fallen. It ends when that promise fails."""
    level = problem.level
    room = scratch(level.numbers.dtype, 2 * extent(level.shape) + level.field("work"))
    r, z, work = take(room, level.shape, 2)
    clear_walls(level, r)
    measure(problem, r, is_zero)
    expected = inf
    while problem.may_go_on:
        count, fall = approximate(r, z, work)
        energy = dot(r, z)
        if not 0 < energy < expected:
            return
        expected = energy / fall
        each_point(_added, (problem.u,), (problem.u, z))
        problem.report[ITERATIONS] += float(count)
        measure(problem, r, False)
        checkpoint()


def _turned(weight: Any, z: Any, p: Any, r: Any) -> tuple[Any, ...]:
    direction = z + weight * p
    return direction, direction * r


def _advanced(length: Any, u: Any, r: Any, p: Any, q: Any) -> tuple[Any, ...]:
    rest = r + length * q
    return u + length * p, rest, rest * rest


@inline
def conjugate_gradients(
    problem: Problem, is_zero: bool, approximate: Callable[..., Any], most: int
) -> None:
    """Flexible CG (Notay, 2000), so a cycle need not be symmetric. The true residual replaces the
    updated one before their difference matters (van der Vorst and Ye, 2000), which lets single
    precision reach a double's tolerance. It ends when the true residual stops following."""
    level, report = problem.level, problem.report
    room = scratch(level.numbers.dtype, 4 * extent(level.shape) + level.field("work"))
    r, z, p, q, work = take(room, level.shape, 4)  # q is -A p
    clear_walls(level, r)
    measure(problem, r, is_zero)
    peak, curvature = report[RESIDUAL], 0.0
    for count in range(most):
        if not problem.may_go_on:
            break
        approximate(r, z, work)
        previous, weight = (p, dot(z, q) / curvature) if curvature > 0 else (z, 0.0)
        (slope,) = each_point(_turned, (p,), (z, previous, r), (weight,), (SUM,))
        residual_on(level, level.zeros, p, q)
        curvature = -dot(p, q)
        if not (0 < curvature < inf and abs(slope) < inf):
            break
        outs = problem.inside(problem.u, r)
        ins = *outs, *problem.inside(p, q)
        norm = sqrt(each_point(_advanced, outs, ins, (slope / curvature,), (SUM,))[0])
        report[ITERATIONS] += 1
        peak, before = max(peak, norm), problem.norms[EXCESS]
        is_due = count % LONGEST_TRUST == LONGEST_TRUST - 1
        if norm <= max(TRUSTED_FALL * peak, problem.request.goal) or is_due:
            measure(problem, r, False)
            peak = report[RESIDUAL]
            if peak > 2 * norm and problem.norms[EXCESS] > before / 2:
                return
    if not problem.is_solved:
        measure(problem, r, False)
