"""The cases of `pbgen bench`, beside the same two loops in Numba."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numba
import numpy as np

from pbgen.report.bench import Benchmark


@numba.njit(parallel=True)
def in_numba(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    (m, n), k = image.shape, len(weights)
    tall, result = (
        np.empty((m - k + 1, n), image.dtype),
        np.empty((m - k + 1, n - k + 1), image.dtype),
    )
    for i in numba.prange(m - k + 1):
        for j in range(n):
            total = image.dtype.type(0)
            for p in range(k):
                total += weights[k - 1 - p] * image[i + p, j]
            tall[i, j] = total
    for i in numba.prange(m - k + 1):
        for j in range(n - k + 1):
            total = image.dtype.type(0)
            for p in range(k):
                total += weights[k - 1 - p] * tall[i, j + p]
            result[i, j] = total
    return result


@numba.njit(parallel=True)
def in_numba_by_rows(image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """With the loops exchanged, so that LLVM vectorizes them."""
    (m, n), k = image.shape, len(weights)
    tall, result = (
        np.empty((m - k + 1, n), image.dtype),
        np.empty((m - k + 1, n - k + 1), image.dtype),
    )
    for i in numba.prange(m - k + 1):
        tall[i] = 0
        for p in range(k):
            for j in range(n):
                tall[i, j] += weights[k - 1 - p] * image[i + p, j]
    for i in numba.prange(m - k + 1):
        result[i] = 0
        for p in range(k):
            shifted = tall[i, p:]
            for j in range(n - k + 1):
                result[i, j] += weights[k - 1 - p] * shifted[j]
    return result


def _inputs(dtype: Any, shape: tuple[int, int], taps: int) -> list[Any]:
    rng = np.random.default_rng(1618)
    return [(rng.random(shape, dtype), rng.random(taps, dtype))]


def benchmarks(lib: Any) -> Iterator[Benchmark]:
    peers = {"numba": lambda x: in_numba(*x), "numba by rows": lambda x: in_numba_by_rows(*x)}
    for dtype, shape, taps in product(
        ("float32", "float64"), ((200, 300), (1080, 1920), (4000, 3000)), (3, 9, 25)
    ):
        yield Benchmark(
            "convolution", f"{dtype}, {shape[0]} x {shape[1]}, {taps} taps", 2,
            partial(_inputs, dtype, shape, taps), lambda x: lib.convolve(*x), peers,
            lambda x, result: all(np.allclose(result, own(x), 1e-4) for own in peers.values()),
        )  # fmt: skip
