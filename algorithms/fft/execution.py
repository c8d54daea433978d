"""Runs a plan, on the columns of a panel or on one line. In each function `y` may be `x`."""

from typing import Any

from pbgen.lang import In, Scalar, View, fill, function, inline, lanes, parallel_range, scratch
from pbgen.lang.formulas import Permute, multiply

from ..matmul.elements import Matrix, ceiling, has_dense_rows, reals, span
from ..matmul.microkernel import in_tiles
from .panels import fold, move, padded, twiddle_and_transpose, unfold, weigh
from .passes import first_pass, later_pass, turning_pass
from .plans import (
    ALONE,
    CODELET,
    DECIMATION,
    FOUR_STEP,
    PAIRS,
    RADER,
    TURNING,
    Plan,
    four_step_roots,
    places_of,
    table_of,
    whole_vectors,
)

FAR = 1 << 40


@function
def columns(plan: Plan, at: int, x: In, work: View, y: View, scale: Scalar) -> None:
    """Decimation in time, depth first, so that each part is finished while it is in a cache. The
    first pass gathers `x` into `work`, and the last goes from there to `y`, which may be `work`."""
    step = plan.step(at)
    if step.kind == CODELET:
        first_pass(step.length, x, y, plan.sign, scale)
    elif step.kind == DECIMATION:
        r, inner = step.factor, plan.step(at + 1)
        m = inner.length
        if inner.kind == CODELET:
            first_pass(m, x, work, plan.sign, scale)
        else:
            for q in range(r):
                own = work.split(r, m)[q]
                columns(plan, at + 1, x.split(m, r)[:, q], own, own, scale)
        later_pass(r, plan.numbers[step.numbers :], work, y, plan.sign)
    elif step.kind == PAIRS:
        conjugate_pairs(table_of(plan, step), x, y, scale)
    else:
        convolution(plan, at, x, y, scale, False)


@function
def conjugate_pairs(roots: In, x: In, y: View, scale: Scalar) -> None:
    half, one, zero = len(roots), scale.dtype.type(1), scale.dtype.type(0)
    folded, products = scratch(x.dtype, *x.shape), scratch(x.dtype, *x.shape)
    fold(x, folded, scale)
    in_tiles(roots.real, reals(folded[:half]), reals(products[:half]), one, zero)
    in_tiles(roots.imag[1:, 1:], reals(folded[half:]), reals(products[half:]), one, zero)
    unfold(products, y)


@inline
def is_a_panel(x: View) -> bool:
    """Whether passes can work on it where it lies."""
    return has_dense_rows(x) and x.shape[1] % lanes(x.dtype) == 0


@inline
def as_panel(x: View, copies: bool) -> View:
    copies = copies or not is_a_panel(x)
    panel = scratch(x.dtype, len(x) * copies, whole_vectors(x.shape[1], x.dtype))
    if copies:
        padded(x, panel)
    return panel if copies else x.dense()


@function
def any_columns(plan: Plan, at: int, x: Matrix, y: View, scale: Scalar, copies: bool) -> None:
    """In any layout. With `copies`, memory is read and written a row at a time, and not by passes."""
    panel = as_panel(x, copies)
    work, is_direct = scratch(x.dtype, *panel.shape), is_a_panel(y) and not copies
    columns(plan, at, panel, work, y.dense() if is_direct else work, scale)
    if not is_direct:
        move(work[:, : y.shape[1]], y)


@inline
def alone(plan: Plan, at: int, x: View, y: View, scale: Scalar) -> None:
    any_columns(plan, at, x.reshape(len(x), 1), y.reshape(len(y), 1).strided(), scale, False)


@function
def line(plan: Plan, at: int, x: In, y: View, scale: Scalar, threads: bool) -> None:
    step = plan.step(at)
    if step.kind == TURNING:
        r, m, work = step.factor, plan.step(at + 1).length, scratch(x.dtype, len(x))
        columns(plan, at + 1, x.reshape(m, r), work.reshape(m, r), work.reshape(m, r), scale)
        turning_pass(r, table_of(plan, step), work, y, plan.sign)
    elif step.kind == FOUR_STEP:
        four_step(plan, at, x, y, scale, threads)
    elif step.kind == ALONE:
        alone(plan, at + 1, x, y, scale)
    else:
        convolution(plan, at, x, y, scale, threads)


@function
def four_step(plan: Plan, at: int, x: In, y: View, scale: Scalar, threads: bool) -> None:
    """Transforms the columns of a matrix, multiplies by twiddles, transposes, and transforms the
    columns again: two passes over memory, a panel at a time (Bailey, 1990)."""
    step, (within, firsts) = plan.step(at), four_step_roots(plan, plan.step(at))
    r, m, width = step.factor, len(within), step.width
    spare = scratch(x.dtype, len(x) * x.starts_at(y))
    middle = (spare if x.starts_at(y) else y).reshape(r, m)
    copies = len(x) * x.dtype.itemsize > FAR
    for panel in parallel_range(len(firsts), threads):
        own = span(panel * width, width, r)
        source = as_panel(x.reshape(m, r)[:, own], copies)
        work = scratch(x.dtype, *source.shape)
        columns(plan, at + 1, source, work, work, scale)
        twiddle_and_transpose(work, within, firsts[panel], middle[own], panel == 0)
    for panel in parallel_range(ceiling(m, width), threads):
        own, one = span(panel * width, width, m), scale.dtype.type(1)
        any_columns(plan, step.second, middle[:, own], y.reshape(r, m)[:, own].strided(), one, copies)


@inline
def child(plan: Plan, at: int, x: View, y: View, scale: Any, threads: bool) -> None:
    scale = x.real.dtype.type(scale)
    if x.ndim == 1:
        line(plan, at + 1, x, y, scale, threads)
    else:
        columns(plan, at + 1, x, y, y, scale)


@function
def convolution(plan: Plan, at: int, x: In, y: View, scale: Scalar, threads: bool) -> None:
    """The rules `rader` and `bluestein`, on a line or on a panel.

    Bluestein's transforms are twice the child's length, and half of their input and of their output
    is padding. So the even frequencies and the odd ones are taken in turn, by the child itself.
    """
    step = plan.step(at)
    n, m, table = step.length, step.factor, table_of(plan, step)
    a, b = [scratch(x.dtype, m, *x.shape[1:]) for _ in range(2)]
    if step.kind == RADER:
        places, (first, result, zero) = places_of(plan, step), [first_row(z) for z in (x, y, b)]
        multiply(Permute(places[0]), x[1:], a, threads=False, whole=x.ndim > 1)
        child(plan, at, a, b, scale, threads)
        for j in range(len(first)):
            added, total = first[j] * scale, zero[j]
            result[j], zero[j] = added + total, total * table[0, 0] + added
        weigh(b[1:], table[0, 1:], b[1:], False, threads)
        child(plan, at, b, a, 1, threads)
        multiply(Permute(places[1]), a, y[1:], threads=False, whole=x.ndim > 1)
        return
    weigh(x, table[0], a[:n], False, threads)
    for half in range(2):
        fill(reals(a[n:]), 0)
        child(plan, at, a, b, scale, threads)
        weigh(b, table[2 * half + 1], b, False, threads)
        child(plan, at, b, a, 1, threads)
        if half == 0:
            weigh(x, table[2], b[:n], False, threads)
            weigh(a[:n], table[0], y, False, threads)
            a, b = b, a
    weigh(a[:n], table[2], y, True, threads)


def first_row(x: View) -> View:
    return x[0] if x.ndim > 1 else x[:1]
