"""Makes a plan: lays out the planner's tree, and fills its tables."""

from typing import Any

import numpy as np

from pbgen.lang import Static, View, cached, copy, function, inline, lasting, scratch

from ..matmul.padding import whole_vectors
from .execution import alone, batch_of, lines
from .panels import panel_width
from .planner import MOST_PAIRS, Memo, for_columns, for_line, new_memo
from .plans import (
    BLUESTEIN,
    CODELET,
    DECIMATION,
    FOUR_STEP,
    PAIRS,
    RADER,
    TURNING,
    Plan,
    Step,
    four_step_roots,
    is_apart,
    places_of,
    table_of,
    table_shape,
)
from .primes import generator_of, rough_part
from .roots import Circle, Wide, circle_of, fill_roots, root_on, rounded

MOST_STEPS = 256  # a chain of passes has under 64, and a tree at most four chains
FIELDS = len(Step._fields)


@cached
def plan_for(
    n: int,
    sign: int,
    is_line: bool,
    largest: int,
    in_panels: bool,
    panel_bytes: int,
    dtype: Static[Any],
) -> Plan:
    """For one line of length n, or else for columns."""
    draft = scratch(int, MOST_STEPS, FIELDS)
    count = lay_out(new_memo(n, largest, dtype), draft, 0, n, is_line, in_panels, panel_bytes)
    steps, numbers, places = lasting(int, count, FIELDS), 0, 0
    copy(draft[:count], steps)
    for at in range(count):
        step = Step(*[steps[at, field] for field in range(FIELDS)])
        steps[at, FIELDS - 2], steps[at, FIELDS - 1] = numbers, places
        rows, length = table_shape(step, dtype)
        numbers += whole_vectors(rows * length, dtype)
        places += 2 * step.factor * (step.kind == RADER)
    plan = Plan(steps, lasting(dtype, numbers), lasting(np.int32, places), sign)
    for at in reversed(range(count)):  # a convolution's kernel is transformed by its child
        fill_tables(plan, at)
    return plan


@function
def lay_out(
    memo: Memo, steps: View, at: int, n: int, is_line: bool, in_panels: bool, panel_bytes: int
) -> int:
    """Writes a tree from row `at` on, and returns the row after its last."""
    _, kind, factor = for_line(memo, n, in_panels) if is_line else for_columns(memo, n)
    width = panel_width(n // factor, factor, panel_bytes, memo.dtype) if kind == FOUR_STEP else 0
    for field, value in enumerate(Step(kind, n, factor, width, int(rough_part(n) == 1), 0, 0, 0)):
        steps[at, field] = value
    if kind in (CODELET, PAIRS):
        return at + 1
    first = n // factor if kind in (DECIMATION, TURNING, FOUR_STEP) else factor
    in_panels = in_panels and not (kind == BLUESTEIN and is_apart(factor, memo.dtype))
    is_line = is_line and kind in (RADER, BLUESTEIN)
    second = lay_out(memo, steps, at + 1, first, is_line, in_panels, panel_bytes)
    if kind != FOUR_STEP:
        return second
    steps[at, Step._fields.index("second")] = second
    return lay_out(memo, steps, second, factor, False, in_panels, panel_bytes)


@function
def fill_tables(plan: Plan, at: int) -> None:
    step = plan.step(at)
    n, table = step.length, table_of(plan, step)
    if step.kind == RADER:
        fill_rader(plan, at)
    elif step.kind == BLUESTEIN:
        fill_bluestein(plan, at)
    elif len(table) > 0:
        fill_twiddles(plan, step, table, circle_of(n, plan.sign))


@inline
def fill_twiddles(plan: Plan, step: Step, table: View, circle: Circle) -> None:
    n, r, rows = step.length, step.factor, step.length // step.factor
    if step.kind == DECIMATION:
        for j in range(rows):
            fill_roots(table[0].reshape(rows, r)[j], circle, 0, j)
    elif step.kind == TURNING:
        for q in range(r):
            fill_roots(table[q, :rows], circle, 0, q)
    elif step.kind == FOUR_STEP:
        within, firsts = four_step_roots(plan, step)
        for j in range(len(within)):
            for k in range(rows):
                fill_roots(within[j, k], circle, k * j * within.shape[2] % n, k)
        for panel in range(len(firsts)):
            fill_roots(firsts[panel], circle, 0, panel * step.width)
    else:
        for k in range(len(table)):
            fill_roots(table[k], circle, 0, k)


@inline
def diagonalize(plan: Plan, at: int, conjugates: View, length: int) -> None:
    """From the conjugates of a Hankel matrix's entries to its eigenvalues, in place."""
    plan = plan.finished()
    one, alike = conjugates.real.dtype.type(1), batch_of(conjugates)
    if plan.step(at + 1).kind <= PAIRS:
        alone(plan, at + 1, conjugates, conjugates, one)
    else:
        lines(plan, at + 1, alike, alike, one, True)
    for k in range(len(conjugates)):
        z = conjugates[k]
        conjugates[k] = complex(z.real / length, -z.imag / length)


@function
def fill_rader(plan: Plan, at: int) -> None:
    step = plan.step(at)
    p, kernel, places = step.length, table_of(plan, step)[0], places_of(plan, step)
    circle, g, power = circle_of(p, -plan.sign), generator_of(p), 1
    for j in range(p - 1):
        places[0, j], places[1, power - 1] = np.int32(power - 1), np.int32(j)
        kernel[j] = rounded(root_on(circle, power), kernel.dtype)
        power = power * g % p
    if p <= MOST_PAIRS:
        gauss_sums(kernel, places[0], plan.sign)
        return
    diagonalize(plan, at, kernel, p - 1)
    # All but the first have a known size, which takes half the rounding error out of them.
    size = float(p) / float(p - 1) / float(p - 1)
    for k in range(1, p - 1):
        z = rounded(kernel[k], np.dtype(complex))
        excess = (z.real * z.real + z.imag * z.imag - size) / (2 * size)
        kernel[k] = rounded(z - z * excess, kernel.dtype)
    kernel[0] = rounded(complex(-1 / (p - 1), 0 * size), kernel.dtype)


@inline
def gauss_sums(kernel: View, places: View, sign: int) -> None:
    """Rader's kernel by its definition, with no rounding error to speak of."""
    m = len(kernel)
    circle = circle_of(m * (m + 1), sign)
    for k in range(m):
        real, imag = Wide(0.0, 0.0), Wide(0.0, 0.0)
        for j in range(m):
            z = root_on(circle, ((int(places[j]) + 1) * m - j * k * (m + 1)) % circle.period)
            real, imag = real + Wide(z.real, 0.0), imag + Wide(z.imag, 0.0)
        kernel[k] = rounded(complex(real.high / m, imag.high / m), kernel.dtype)


@function
def fill_bluestein(plan: Plan, at: int) -> None:
    """The rows are a chirp and a kernel for the even frequencies, and the same for the odd."""
    step = plan.step(at)
    n, m, table = step.length, step.factor, table_of(plan, step)
    squares, shifts = circle_of(2 * n, -plan.sign), circle_of(2 * m, plan.sign)
    near, far, dtype = 0, m % (2 * n), table.dtype  # j^2 and (m + j)^2, modulo 2 n
    far = square_modulo(far, 2 * n)
    for j in range(m):
        chirp, shift = root_on(squares, near), root_on(shifts, j)
        beyond = root_on(squares, far) * float(m + j < 2 * n - 1)
        table[0, j], table[1, j] = rounded(chirp, dtype), rounded(chirp + beyond, dtype)
        table[2, j] = rounded(chirp * shift, dtype)
        table[3, j] = rounded((chirp - beyond) * shift, dtype)
        near, far = below(near + 2 * j + 1, 2 * n), below(far + 2 * (m + j) + 1, 2 * n)
    for row in range(1, 4, 2):
        diagonalize(plan, at, table[row, :m], 2 * m)


@inline
def below(number: int, modulus: int) -> int:
    """The remainder, for a number that is only a few times too large."""
    while number >= modulus:
        number -= modulus
    return number


@inline
def square_modulo(number: int, modulus: int) -> int:
    """By doubling, since the square itself may not fit."""
    square = 0
    for bit in reversed(range(number.bit_length())):
        square = below(2 * square + number * (number >> bit & 1), modulus)
    return square
