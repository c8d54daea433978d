"""Columns of the kinds that people sort, and of kinds that break sorts, at any element width."""

from collections.abc import Callable

import numpy as np

Rng = np.random.Generator
Column = Callable[[Rng, int, int], np.ndarray]  # from a length and the bytes of an element


def _between(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(max(low, high)))))


def _integers(values: np.ndarray, size: int) -> np.ndarray:
    return values.astype(np.int64).astype(f"i{size}")


def _floats(values: np.ndarray, size: int) -> np.ndarray:
    """There is no 8-bit float, so those become small integers."""
    with np.errstate(over="ignore"):
        return values.astype(f"f{size}") if size > 1 else _integers(np.nan_to_num(values * 8), 1)


def uniform(rng: Rng, n: int, size: int) -> np.ndarray:
    return np.frombuffer(rng.bytes(n * size), f"{rng.choice(['i', 'u'])}{size}").copy()


def normal(rng: Rng, n: int, size: int) -> np.ndarray:
    return _floats(rng.standard_normal(n), size)


def skewed(rng: Rng, n: int, size: int) -> np.ndarray:
    return _floats(rng.lognormal(0, rng.uniform(0.5, 3), n), size)


def clustered(rng: Rng, n: int, size: int) -> np.ndarray:
    centres = rng.uniform(-100, 100, int(_between(rng, 2, 100)))
    return _floats(rng.choice(centres, n) + rng.normal(0, 0.01, n), size)


def heavy_tailed(rng: Rng, n: int, size: int) -> np.ndarray:
    return _integers(np.minimum(rng.pareto(rng.uniform(0.3, 1), n), 2.0**60), size)


def few_distinct(rng: Rng, n: int, size: int) -> np.ndarray:
    return rng.choice(normal(rng, int(_between(rng, 2, 64)), size), n)


def flags(rng: Rng, n: int, size: int) -> np.ndarray:
    return _integers(rng.random(n) < rng.uniform(0.05, 0.95), size)


def categories(rng: Rng, n: int, size: int) -> np.ndarray:
    return rng.choice(uniform(rng, int(_between(rng, 64, 4000)), size), n)


def small_range(rng: Rng, n: int, size: int) -> np.ndarray:
    return _integers(rng.random(n) * _between(rng, 2, 1000), size)


def wide_range(rng: Rng, n: int, size: int) -> np.ndarray:
    return _integers(rng.random(n) * _between(rng, 1000, 4 * n), size)


def whole_floats(rng: Rng, n: int, size: int) -> np.ndarray:
    return _floats(np.round(rng.normal(0, _between(rng, 3, n), n)), size)


def with_nans(rng: Rng, n: int, size: int) -> np.ndarray:
    return _floats(np.where(rng.random(n) < _between(rng, 0.01, 0.5), np.nan, rng.random(n)), size)


def mostly_zero(rng: Rng, n: int, size: int) -> np.ndarray:
    return _floats(np.where(rng.random(n) < rng.uniform(0.5, 0.95), 0, rng.random(n)), size)


def rising(rng: Rng, n: int, size: int) -> np.ndarray:
    return np.sort((uniform, normal, wide_range)[rng.integers(3)](rng, n, size))


def timestamps(rng: Rng, n: int, size: int) -> np.ndarray:
    return np.sort(_integers(np.cumsum(rng.poisson(_between(rng, 0.1, 1000), n)), size))


def falling(rng: Rng, n: int, size: int) -> np.ndarray:
    return rising(rng, n, size)[::-1].copy()


def _disturbed(rng: Rng, n: int, size: int, share: float) -> np.ndarray:
    column = rising(rng, n, size)
    moved = rng.integers(0, max(n, 1), min(n, 2 + int(n * share)))
    column[moved] = column[moved[::-1]]
    return column


def nearly_sorted(rng: Rng, n: int, size: int) -> np.ndarray:
    return _disturbed(rng, n, size, _between(rng, 0.002, 0.05))


def sorted_but_one(rng: Rng, n: int, size: int) -> np.ndarray:
    return _disturbed(rng, n, size, 0)


def appended(rng: Rng, n: int, size: int) -> np.ndarray:
    column = normal(rng, n, size)
    column[: n - int(n * _between(rng, 0.001, 0.05))].sort()
    return column


def jittered(rng: Rng, n: int, size: int) -> np.ndarray:
    return _integers(np.arange(n) * 100 + rng.normal(0, _between(rng, 50, 5000), n), size)


def sawtooth(rng: Rng, n: int, size: int) -> np.ndarray:
    teeth = np.array_split(normal(rng, n, size), int(_between(rng, 2, 40)))
    return np.concatenate([np.sort(tooth) for tooth in teeth])


def organ_pipe(rng: Rng, n: int, size: int) -> np.ndarray:
    column = rising(rng, n, size)
    return np.concatenate([column[::2], column[1::2][::-1]])


def constant(rng: Rng, n: int, size: int) -> np.ndarray:
    return np.repeat(uniform(rng, 1, size), n)


def any_bits(rng: Rng, n: int, size: int) -> np.ndarray:
    return uniform(rng, n, size).view(
        rng.choice({1: ["i1"], 8: ["f8", "m8[s]"]}.get(size, [f"f{size}"]))
    )


def extremes(rng: Rng, n: int, size: int) -> np.ndarray:
    """Both zeros, subnormals, infinities, NaNs of either sign, and the ends of the integers."""
    infinity = (
        _floats(np.array([np.inf]), max(size, 2)).view(f"i{max(size, 2)}").astype(np.int64)[0]
    )
    magnitudes = np.array([0, 1, infinity, infinity + 1, 2 ** (8 * size - 1) - 1])
    pool = _integers(np.concatenate([magnitudes, magnitudes | -(2 ** (8 * size - 1))]), size)
    column = rng.choice(rng.choice(pool, rng.integers(1, 12)), n)
    return column.view(rng.choice([column.dtype.str, any_bits(rng, 0, size).dtype.str]))


def low_bits(rng: Rng, n: int, size: int) -> np.ndarray:
    """A few far-apart values, each smeared in its last bits."""
    column = rng.choice(uniform(rng, 3, size), n)
    return column ^ rng.integers(0, 2 ** rng.integers(1, 8), n).astype(column.dtype)


TYPICAL: tuple[Column, ...] = (uniform, normal)
SPECIAL: tuple[Column, ...] = (
    skewed, clustered, heavy_tailed, flags, few_distinct, categories, small_range, wide_range,
    whole_floats, with_nans, mostly_zero, rising, timestamps, falling, nearly_sorted,
    sorted_but_one, appended, jittered, sawtooth, organ_pipe,
)  # fmt: skip
HOSTILE: tuple[Column, ...] = (constant, any_bits, extremes, low_bits)
COLUMNS = {column.__name__: column for column in TYPICAL + SPECIAL + HOSTILE}
