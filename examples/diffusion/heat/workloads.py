"""The cases of `pbgen bench`, beside the same loops in Numba."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numba
import numpy as np

from pbgen.report.bench import Benchmark


@numba.njit(parallel=True)
def in_numba(start: np.ndarray, steps: int, rate: Any, keep: Any) -> np.ndarray:
    (planes, rows, n), u, new = start.shape, np.empty_like(start), np.empty_like(start)
    for i in numba.prange(planes):
        for j in range(rows):
            for k in range(n):
                u[i, j, k] = new[i, j, k] = start[i, j, k]
    for _ in range(steps):
        for i in numba.prange(1, planes - 1):
            for j in range(1, rows - 1):
                for k in range(1, n - 1):
                    around = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k]
                    around += u[i, j + 1, k] + u[i, j, k - 1] + u[i, j, k + 1]
                    new[i, j, k] = keep * u[i, j, k] + rate * around
        u, new = new, u
    return u


def _inputs(dtype: Any, side: int, steps: int) -> list[Any]:
    start = np.random.default_rng(1618).random((side,) * 3, dtype)
    return [(start, steps, start.dtype.type(0.1))]


def benchmarks(lib: Any) -> Iterator[Benchmark]:
    def peer(x: Any) -> np.ndarray:
        return in_numba(*x, 1 - 6 * x[2])

    for dtype, side, steps in product(("float32", "float64"), (60, 150, 300), (1, 4, 20)):
        yield Benchmark(
            "stencil", f"{dtype}, {side}^3, {steps} steps", 2, partial(_inputs, dtype, side, steps),
            lambda x: lib.diffuse(*x), {"numba": peer},
            lambda x, result: np.allclose(result, peer(x), rtol=1e-4),
        )  # fmt: skip
