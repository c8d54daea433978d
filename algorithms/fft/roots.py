"""Roots of unity that are accurate to rounding, at a few nanoseconds each.

Symmetry brings the angle into the first octant, where it is a coarse step and a fine one. Both
are looked up in tables of about the square root of the period, worked out in twice the precision.
"""

import math
from typing import Any, NamedTuple

from pbgen.lang import View, fma, function, inline, scratch

QUARTER_PI = math.pi / 4, 3.061616997868383e-17  # and what rounding took from it
HALVINGS = 32  # after which a sine is its angle


class Wide(NamedTuple):
    """A number as the sum of two doubles (Dekker, 1971)."""

    high: Any
    low: Any

    def __add__(self, other: Any) -> "Wide":
        high = self.high + other.high
        taken = high - self.high
        lost = (self.high - (high - taken)) + (other.high - taken)
        return _normal(high, lost + self.low + other.low)

    def __mul__(self, other: Any) -> "Wide":
        high = self.high * other.high
        lost = fma(self.high, other.high, -high)
        return _normal(high, lost + self.high * other.low + self.low * other.high)

    def __neg__(self) -> "Wide":
        return Wide(-self.high, -self.low)


def _normal(large: Any, small: Any) -> Wide:
    return Wide(large + small, small - ((large + small) - large))


class Turn(NamedTuple):
    """exp(i angle) - 1, which keeps its digits however small the angle."""

    real: Wide
    imag: Wide


@function
def then(a: Turn, b: Turn) -> Turn:
    return Turn(
        a.real + b.real + (a.real * b.real + -(a.imag * b.imag)),
        a.imag + b.imag + (a.real * b.imag + a.imag * b.real),
    )


class Circle(NamedTuple):
    """Steps are an eighth of 2 pi / period. `sign` is that of the exponent."""

    period: int
    sign: float
    shift: int
    coarse: View  # rows of cosine and sine, and then of what rounding took from them
    fine: View  # rows of cosine - 1 and sine


@inline
def circle_of(period: int, sign: int) -> Circle:
    shift = max(period.bit_length() // 2 - 1, 0)
    coarse, fine = scratch(float, (period >> shift) + 1, 4), scratch(float, 1 << shift, 2)
    tabulate(period, coarse, fine)
    return Circle(period, float(sign), shift, coarse, fine)


@function
def tabulate(period: int, coarse: View, fine: View) -> None:
    high = QUARTER_PI[0] / period
    low = (fma(-high, float(period), QUARTER_PI[0]) + QUARTER_PI[1]) / period
    angle = Wide(high * 0.5**HALVINGS, low * 0.5**HALVINGS)
    step = Turn(angle * angle * Wide(-0.5, 0.0), angle)
    for _ in range(HALVINGS):
        step = then(step, step)
    turn = Turn(Wide(0.0, 0.0), Wide(0.0, 0.0))
    for k in range(len(fine)):
        fine[k, 0], fine[k, 1] = turn.real.high, turn.imag.high
        turn = then(turn, step)
    step, turn = turn, Turn(Wide(0.0, 0.0), Wide(0.0, 0.0))
    for k in range(len(coarse)):
        coarse[k, 0], coarse[k, 2] = turn.real + Wide(1.0, 0.0)
        coarse[k, 1], coarse[k, 3] = turn.imag
        turn = then(turn, step)


@inline
def root_on(circle: Circle, k: int) -> complex:
    """exp(sign 2 pi i k / period), for k from 0 to the period."""
    period, steps = circle.period, 8 * k
    is_below = steps > 4 * period
    steps = 8 * period - steps if is_below else steps
    is_left = steps > 2 * period
    steps = 4 * period - steps if is_left else steps
    is_steep = steps > period
    steps = 2 * period - steps if is_steep else steps
    coarse, fine = circle.coarse[steps >> circle.shift], circle.fine[steps & len(circle.fine) - 1]
    near = complex(coarse[0], coarse[1])
    z = near + (complex(coarse[2], coarse[3]) + near * complex(fine[0], fine[1]))
    real, imag = z.imag if is_steep else z.real, z.real if is_steep else z.imag
    return complex(-real if is_left else real, circle.sign * (-imag if is_below else imag))


def rounded(z: Any, dtype: Any) -> Any:
    """To a complex dtype."""
    real = dtype.type(0).real.dtype
    return type(z)(z.real.astype(real), z.imag.astype(real))


@function
def fill_roots(table: View, circle: Circle, first: int, step: int) -> None:
    """table[k] = root number first + k step, where neither number passes the period."""
    for k in range(len(table)):
        table[k] = rounded(root_on(circle, first), table.dtype)
        first += step - (circle.period if first + step > circle.period else 0)
