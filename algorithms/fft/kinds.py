"""The real transforms: their definitions, and their reductions as formula rules.

Each is a matrix on reals, in which a complex number is two. Its entries are all cosines.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pbgen.lang.formulas import Computed, Formula, Linear, OnPairs, Permute, linear, root

from . import reductions
from .fourier import DFT
from .reductions import Reduction, Sweep
from .sequences import Reals, Roots, Unrolled, Widened


class Entry(NamedTuple):
    """sqrt(2)^power cos(2 pi phase / period)"""

    power: Any
    phase: Any
    period: Any


@dataclass(frozen=True)
class Kind:
    name: str
    entry: Callable[..., Entry]  # of (k, j, n), and whether orthogonal, or else the sign
    reduction: Callable[[bool], Reduction]  # given whether n is even
    shape: Callable[[Any], tuple[Any, Any]] = lambda n: (n, n)


Kinds = tuple[Kind, ...]


def _wave(k: Any, j: Any, n: Any, sign: Any) -> Entry:
    """Part k % 2 of exp(sign 2 pi i j (k // 2) / n)."""
    return Entry(0, 4 * j * (k // 2) - sign * n * (k % 2), 4 * n)


def _hermitian(k: Any, j: Any, n: Any, sign: Any) -> Entry:
    return _wave(j, k, n, -sign)._replace(power=2 * ((j > 1) & (j // 2 * 2 < n)))


def _cosine_1(k: Any, j: Any, n: Any, orthogonal: Any) -> Entry:
    column, row = (1 * ((i == 0) | (i == n - 1)) for i in (j, k))
    return Entry(2 - 2 * column + orthogonal * (column - row), j * k, 2 * (n - 1))


def _cosine_2(k: Any, j: Any, n: Any, orthogonal: Any) -> Entry:
    return Entry(2 - orthogonal * (k == 0), (2 * j + 1) * k, 4 * n)


def _cosine_3(k: Any, j: Any, n: Any, orthogonal: Any) -> Entry:
    return Entry(2 - (2 - orthogonal) * (j == 0), j * (2 * k + 1), 4 * n)


def _cosine_4(k: Any, j: Any, n: Any, _: Any) -> Entry:
    return Entry(2, (2 * j + 1) * (2 * k + 1), 8 * n)


def _sine_1(k: Any, j: Any, n: Any, _: Any) -> Entry:
    return Entry(2, 2 * (j + 1) * (k + 1) - (n + 1), 4 * (n + 1))


def _sine_2(k: Any, j: Any, n: Any, orthogonal: Any) -> Entry:
    return Entry(2 - orthogonal * (k == n - 1), (2 * j + 1) * (k + 1) - n, 4 * n)


def _sine_3(k: Any, j: Any, n: Any, orthogonal: Any) -> Entry:
    return Entry(2 - (2 - orthogonal) * (j == n - 1), (j + 1) * (2 * k + 1) - n, 4 * n)


def _sine_4(k: Any, j: Any, n: Any, _: Any) -> Entry:
    return Entry(2, (2 * j + 1) * (2 * k + 1) - 2 * n, 8 * n)


REAL = (
    Kind("RDFT", _wave, reductions.real, lambda n: (n // 2 * 2 + 2, n)),
    Kind("FULL_RDFT", _wave, partial(reductions.real, is_full=True), lambda n: (2 * n, n)),
)
HERMITIAN = (Kind("HDFT", _hermitian, reductions.hermitian, lambda n: (n, n // 2 * 2 + 2)),)
TRIGONOMETRIC = (
    Kind("DCT1", _cosine_1, lambda _: reductions.cosine_1()),
    Kind("DCT2", _cosine_2, reductions.cosine_2),
    Kind("DCT3", _cosine_3, reductions.cosine_3),
    Kind("DCT4", _cosine_4, reductions.cosine_4),
    Kind("DST1", _sine_1, lambda _: reductions.sine_1()),
    Kind("DST2", _sine_2, partial(reductions.sine, reductions.cosine_2)),
    Kind("DST3", _sine_3, partial(reductions.sine, reductions.cosine_3)),
    Kind("DST4", _sine_4, partial(reductions.sine, reductions.cosine_4)),
)


def as_linear(kind: Kind, sign: int = -1) -> Linear:
    """The transform, not made orthogonal, with its reduction as its rule."""

    def definition(k: Any, j: Any, n: int) -> Any:
        power, phase, period = kind.entry(k, j, n, 0 if kind in TRIGONOMETRIC else sign)
        return np.sqrt(np.longdouble(2) ** power) * root(phase, period).real

    definition.__name__ = kind.name
    transform = linear(definition, shape=kind.shape)

    @transform.rule
    def through_complex(n: int) -> Iterator[Formula]:
        own, (rows, columns) = kind.reduction(n % 2 == 0), kind.shape(n)
        m, turn = own.length(n), -sign * own.sign
        tables = [
            root(turn * (p.first + p.step * np.arange(p.length)), p.period) for p in own.roots(n)
        ]
        roots: Any = tuple(Roots(table.real, table.imag) for table in tables)

        def swept(name: str, sweep: Any, shape: tuple[int, int], widens: bool) -> Formula:
            def function(items: list[Any]) -> list[Any]:
                results, zero = [None] * shape[0], items[0] * 0
                target = Widened(Reals(results), zero) if widens else Reals(results)
                sweep(Sweep(n, own.is_even, Unrolled(), roots, 1, zero), Reals(items), target)
                return results

            return Computed(f"{kind.name}.{name}({n})", shape, function)

        dft = DFT(m) if turn > 0 else Permute(-k % m for k in range(m)) @ DFT(m)
        before = swept("before", own.before, (2 * m, columns), not own.is_even)
        after = swept("after", own.after, (rows, 2 * m), False)
        yield after @ OnPairs(own.gain * dft) @ before

    return transform
