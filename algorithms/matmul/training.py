"""Inputs for tuning and checking. Entries are small whole numbers, so every rule is exact."""

from functools import partial
from typing import Any

import numpy as np

from pbgen.lang import Training

Rng = np.random.Generator
SKINNY = 1 << 17  # the elements in a skinny product's large operand
ODD = ("ragged", "strided", "scaled", "wrapping", "gram")


def _entries(rng: Rng, dtype: np.dtype, *shape: int, wrapping: bool = False) -> np.ndarray:
    if wrapping and dtype.kind == "i":
        greatest = np.iinfo(dtype).max >> int(rng.integers(8 * dtype.itemsize - 1))
        return rng.integers(-greatest - 1, greatest, shape, dtype, endpoint=True)
    real, imag = rng.integers(-4, 5, (2, *shape), np.int8)
    return (real + np.complex64(1j) * imag if dtype.kind == "c" else real).astype(dtype)


def _in_any_layout(rng: Rng, array: np.ndarray, dense: bool = False) -> np.ndarray:
    """By rows or by columns, with gaps, and backwards."""
    if not dense and rng.random() < 0.5:
        return _in_any_layout(rng, array.mT, rng.random() < 0.8).mT
    *stack, rows, columns = array.shape
    down, across = rng.choice([1, 1, 2, -1]), 1 if dense else rng.choice([1, 1, 1, 2, -1])
    room = np.zeros((*stack, 2 * rows, 2 * columns + int(rng.integers(2))), array.dtype)
    view = room[..., ::down, ::across][..., :rows, :columns]
    view[...] = array
    return view


def _shape(pattern: str, rng: Rng, size: int) -> tuple[int, int, int]:
    long = max(SKINNY // max(size, 32), size)
    if pattern == "vector":
        return 1, size, 260 + 3 * size
    if pattern in ODD:
        m, k, n = (size + int(4 * size**0.5 * rng.random() ** 2) for _ in range(3))
        return m, int(rng.choice([k, k, 5 * k, size // 9])), n
    shapes = {"tall": (long, max(size, 32), size), "wide": (size, max(size, 32), long)}
    return (shapes | {"deep": (size, long, size)}).get(pattern, (size,) * 3)


def _gemm_call(
    pattern: str, rng: Rng, size: int, dtype: np.dtype, prepared: bool = False
) -> tuple[Any, ...]:
    m, k, n = _shape(pattern, rng, size)
    a, b = (_entries(rng, dtype, *s, wrapping=pattern == "wrapping") for s in ((m, k), (k, n)))
    b = a.T if pattern == "gram" else np.asfortranarray(b) if pattern == "transposed" else b
    c, alpha, beta = _entries(rng, dtype, m, b.shape[1]), 1, 0
    if pattern in ("scaled", "strided"):
        factors = _entries(rng, dtype, 2)
        alpha, beta = factors.real if prepared else factors
        a, b, c = _in_any_layout(rng, a), _in_any_layout(rng, b), _in_any_layout(rng, c, prepared)
    if beta == 0 and dtype.kind in "fc":
        c[...] = np.nan
    return a, b, c, alpha, beta


def _product_call(pattern: str, rng: Rng, size: int, dtype: np.dtype) -> tuple[Any, ...]:
    return _gemm_call(pattern, rng, size, dtype, prepared=True)


def _packed_call(pattern: str, rng: Rng, size: int, dtype: np.dtype) -> tuple[Any, ...]:
    """A complex product takes four times as long as a real one of its size."""
    size = size * 2 // 3 if dtype.kind == "c" else size
    return *_product_call(pattern, rng, size, dtype), pattern not in ODD or rng.random() < 0.5


def _stack_call(pattern: str, rng: Rng, size: int, dtype: np.dtype) -> tuple[Any, ...]:
    m, k, n = (size, size, 1) if pattern == "vectors" else (size,) * 3
    stack = (1, 1 if pattern == "single" else 1 + SKINNY // 4 // max(size, 2) ** 2)
    if pattern in ODD:
        stack = (int(rng.integers(1, 4)), int(rng.integers(1, 3 + 600 // max(size, 2) ** 2)))
        m, k, n = rng.integers(size // 2, size + 1, 3) if rng.random() < 0.6 else (m, k, n)
    a, b, c = (
        _entries(rng, dtype, *stack, *shape, wrapping=pattern == "wrapping")
        for shape in ((m, k), (k, n), (m, n))
    )
    if pattern == "strided":
        a, b, c = (_in_any_layout(rng, x) for x in (a, b, c))
    return a, b, c, pattern in ODD and rng.random() < 0.5


def _exact(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """NumPy multiplies floats a hundred times faster than integers, so use those if they do."""
    if a.dtype.kind == "i" and all(np.abs(x.astype(float)).max(initial=0) < 2**10 for x in (a, b)):
        return (a.astype(float) @ b.astype(float)).astype(np.int64).astype(a.dtype)
    return a @ b


def _updated(a: np.ndarray, b: np.ndarray, c: np.ndarray, alpha: Any, beta: Any, *_: Any) -> Any:
    return {"c": alpha * _exact(a, b) + (beta * c if beta else 0)}


def _multiplied(a: np.ndarray, b: np.ndarray, *_: Any) -> Any:
    return {"c": _exact(a, b)}


Exactly = partial(Training, agree=np.array_equal)
STACKS = Exactly(
    _stack_call, _multiplied, (3, 192), ("single", "stack"), (), ("vectors", *ODD[:4]),
    weight=0.25, checked_up_to=70,
)  # fmt: skip
GEMM = Exactly(
    _gemm_call, _updated, (8, 256), ("square", "gram"), (), ("tall", *ODD),
    weight=0.2, checked_up_to=130,
)  # fmt: skip
PRODUCT = Exactly(
    _product_call, _updated, (1, 512), ("square", "transposed", "tall", "wide", "deep"), (),
    ("vector", *ODD), weight=1.2, checked_up_to=130,
)  # fmt: skip
PACKED = Exactly(
    _packed_call, _updated, (1400, 1400), ("square",), (), ODD, weight=1.0, checked_up_to=200
)
NORMWISE = Exactly(
    lambda *request: _gemm_call(*request)[:3], _multiplied, (512, 2048), ("square",), (), ODD,
    weight=0.3, checked_up_to=200,
)  # fmt: skip
