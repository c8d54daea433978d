"""Inputs for tuning and checking. Eigenvalues are compared with LAPACK's, and eigenvectors are
judged by their residuals and their orthogonality."""

from functools import partial
from typing import Any

import numpy as np

from pbgen.lang import Training

from .public.requests import ALL, Wanted

Rng = np.random.Generator
HARD = ("random", "glued", "graded", "clustered", "split", "constant")
SIDE_FOR_SUBSETS = 200


def hard_tridiagonal(pattern: str, rng: Rng, n: int) -> tuple[np.ndarray, np.ndarray]:
    """No entry is above 1."""
    d, e, i = rng.uniform(-1, 1, n), rng.uniform(-1, 1, n), np.arange(n)
    small = 10 ** -rng.uniform(0, 17)
    if pattern == "typical":  # as a random dense matrix leaves it, with little to deflate
        d, e = d / (n + 1) ** 0.5, np.sqrt((i + 1) / (n + 1))
    elif pattern == "glued":  # copies of Wilkinson's matrix, whose eigenvalues come in close pairs
        d, e = np.abs(i % 21 - 10) / 10, np.where(i % 21 == 20, small, 0.1)
    elif pattern == "graded":
        sizes = (small**3) ** (i / max(n, 1))[:: rng.choice([1, -1])]
        d, e = d * sizes, e * sizes
    elif pattern == "clustered":
        d, e = rng.choice([-1, 0, 1], n) * (1 - small * rng.random(n)), e * small
    elif pattern == "split":
        d, e = np.round(d), np.round(0.7 * e)
    elif pattern == "constant":
        d, e = np.full(n, rng.choice([0, 1.0])), np.full(n, rng.choice([0, -0.5, small]))
    largest = max(np.abs(d).max(initial=0), np.abs(e[:-1]).max(initial=0)) or 1
    return d / largest, e[:-1] / largest


def _dense(d: np.ndarray, e: np.ndarray) -> np.ndarray:
    a, i = np.diag(d), np.arange(len(e))
    a[i + 1, i] = e
    return a


def _hermitian(a: np.ndarray) -> np.ndarray:
    below = np.tril(a, -1).astype(np.result_type(a, float))
    return below + below.conj().mT + np.tril(np.triu(a.real))


def _tolerance(result: np.ndarray, n: int) -> float:
    return 10 * max(n, 10) * float(np.finfo(result.dtype).eps)


def _are_eigenpairs(a: np.ndarray, w: np.ndarray, v: np.ndarray) -> bool:
    """On a random mixture of the columns, which takes quadratic time."""
    a, x = _hermitian(a), np.random.default_rng(0).uniform(-1, 1, (v.shape[-1], 1))
    tolerance, mixed = _tolerance(w, a.shape[-1]), v @ x
    sizes = np.abs(a).sum(-1, keepdims=True).max(-2, keepdims=True, initial=0)
    residual = a @ mixed - v @ (w[..., None] * x)
    return bool(
        (abs(residual) <= tolerance * sizes).all()
        and (abs(v.conj().mT @ mixed - x) <= tolerance).all()
    )


def _values(a: np.ndarray, w: np.ndarray, first: int = 0) -> dict[str, Any]:
    """With the size of what they may be wrong by, as their imaginary part."""
    exact = np.linalg.eigvalsh(_hermitian(a))
    error = _tolerance(w, a.shape[-1]) * abs(exact).max(-1, keepdims=True, initial=0)
    return {"w": exact[..., first : first + w.shape[-1]] + 1j * error}


def _agree(w: np.ndarray, expected: np.ndarray) -> bool:
    return bool((abs(w - expected.real) <= expected.imag).all() and (np.diff(w) >= 0).all())


def _matrix(pattern: str, rng: Rng, n: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    return tuple(x.astype(dtype) for x in hard_tridiagonal(pattern, rng, n))


def _window(pattern: str, rng: Rng, n: int) -> tuple[int, int]:
    """The number of the first, and how many."""
    first, stop = sorted(rng.integers(n + 1, size=2).tolist())
    return (0, n) if pattern == "typical" or rng.random() < 0.5 else (first, stop - first)


def _whole_call(kept: str, pattern: str, rng: Rng, n: int, dtype: np.dtype) -> tuple[Any, ...]:
    """`kept` is how much of each eigenvector."""
    vectors = np.empty((n, n if kept == "all" else 2), dtype), np.empty(n, int)
    return *_matrix(pattern, rng, n, dtype), np.empty(n, dtype), *vectors * (kept != "none")


def _subset_call(
    has_vectors: bool, pattern: str, rng: Rng, share: int, dtype: np.dtype
) -> tuple[Any, ...]:
    n = SIDE_FOR_SUBSETS if pattern == "typical" else int(rng.integers(1, 120))
    k = min(max(n * share // 256, 1), n)
    outputs = [np.empty(k, dtype), np.empty((k, n), dtype)][: 1 + has_vectors]
    return *_matrix(pattern, rng, n, dtype), *outputs, int(rng.integers(n - k + 1))


def _scale(pattern: str, rng: Rng, dtype: np.dtype, *shape: int) -> Any:
    reach = 0.8 * np.log10(np.finfo(dtype).max) * (pattern != "typical")
    return 10 ** rng.uniform(-reach, reach, shape)


def _any_call(pattern: str, rng: Rng, n: int, dtype: np.dtype) -> tuple[Any, ...]:
    (first, k), scale = _window(pattern, rng, n), _scale(pattern, rng, dtype)
    d, e = ((x * scale).astype(dtype) for x in hard_tridiagonal(pattern, rng, n))
    v = np.empty((n, k * int(rng.integers(2))), dtype)
    return (
        d,
        e,
        np.empty(k, dtype),
        v,
        np.empty(1, int),
        ALL._replace(first=first),
        int(rng.integers(4)),
    )


def _stack(pattern: str, rng: Rng, dtype: np.dtype, n: int, *stack: int) -> np.ndarray:
    """Most hard ones are turned by a random unitary matrix. All have NaN above the diagonal."""
    real, imag = rng.standard_normal((2, *stack, n, n), np.float32)
    a = real + 1j * imag if dtype.kind == "c" else real
    if pattern != "typical":
        hard, q = (
            _hermitian(_dense(*hard_tridiagonal(pattern, rng, n))),
            np.linalg.qr(a.astype(np.result_type(a, float)))[0],
        )
        a = (q @ hard @ q.conj().mT if rng.random() < 0.7 else hard + 0 * q) * _scale(
            pattern, rng, dtype, *stack, 1, 1
        )
        a = np.where(np.tri(n, dtype=bool), a, np.nan)
    return a.astype(dtype, order="F" if pattern != "typical" and rng.random() < 0.4 else "C")


def _dense_call(
    has_vectors: bool, pattern: str, rng: Rng, n: int, dtype: np.dtype
) -> tuple[Any, ...]:
    n = n * 2 // 3 if dtype.kind == "c" and pattern == "typical" else n
    (first, k), a = _window(pattern, rng, n), _stack(pattern, rng, dtype, n)
    w, rest = np.empty(k, a.real.dtype), (np.empty(1, int), ALL._replace(first=first))
    return (
        (a, w, np.empty((n, k), dtype), *rest, rng.random() < 0.5) if has_vectors else (a, w, *rest)
    )


def _stack_call(
    has_vectors: bool, pattern: str, rng: Rng, n: int, dtype: np.dtype
) -> tuple[Any, ...]:
    stack = (1, 32) if pattern == "typical" else (int(rng.integers(1, 3)), int(rng.integers(1, 40)))
    a = _stack(pattern, rng, dtype, n, *stack)
    w = np.empty((*stack, n), a.real.dtype)
    return (a, w, np.empty(a.shape, dtype), rng.random() < 0.5) if has_vectors else (a, w)


def _first(*rest: Any) -> int:
    return next((x.first for x in rest if isinstance(x, Wanted)), 0)


def _of_tridiagonal(d: np.ndarray, e: np.ndarray, w: np.ndarray, *rest: Any) -> Any:
    return _values(_dense(d, e), w, _first(*rest))


def _of_subset(d: np.ndarray, e: np.ndarray, w: np.ndarray, *rest: Any) -> Any:
    return _values(_dense(d, e), w, rest[-1])


def _of_dense(a: np.ndarray, w: np.ndarray, *rest: Any) -> Any:
    return _values(a, w, _first(*rest))


def _has_dense_pairs(a: np.ndarray, w: np.ndarray, v: np.ndarray, *rest: Any) -> bool:
    return _are_eigenpairs(a.conj() if rest[-1] else a, w, v)


def _has_ends(d: np.ndarray, e: np.ndarray, w: np.ndarray, z: np.ndarray, rows: np.ndarray) -> bool:
    """They give the corners of any function of the matrix, such as this inverse."""
    if not len(d):
        return True
    corners = np.linalg.inv(_hermitian(_dense(d, e)) + 4 * np.eye(len(d)))[[0, -1]][:, [0, -1]]
    return bool(abs(z[rows].T / (w + 4) @ z[rows] - corners).max() <= _tolerance(w, len(d)))


Judged = partial(Training, hostile=HARD, agree=_agree, checked_up_to=150)

TRIDIAGONAL = Judged(
    partial(_whole_call, "all"), _of_tridiagonal, (4, 256), weight=0.3,
    is_valid=lambda d, e, w, z, rows: _are_eigenpairs(_dense(d, e), w, z[rows].T),
)  # fmt: skip
TRIDIAGONAL_ENDS = Judged(
    partial(_whole_call, "ends"), _of_tridiagonal, (4, 128), weight=0.1, is_valid=_has_ends
)
TRIDIAGONAL_VALUES = Judged(partial(_whole_call, "none"), _of_tridiagonal, (4, 512), weight=0.15)
SOME_PAIRS = Judged(
    partial(_subset_call, True), _of_subset, (16, 256), weight=0.15, checked_up_to=256,
    is_valid=lambda d, e, w, z, *_: _are_eigenpairs(_dense(d, e), w, z.T),
)  # fmt: skip
SOME_VALUES = Judged(
    partial(_subset_call, False), _of_subset, (16, 256), weight=0.1, checked_up_to=256
)
ANY_TRIDIAGONAL = Judged(
    _any_call, _of_tridiagonal, (4, 256), (), weight=0,
    is_valid=lambda d, e, w, v, *_: not v.size or _are_eigenpairs(_dense(d, e), w, v),
)  # fmt: skip
EIGENPAIRS = Judged(
    partial(_dense_call, True), _of_dense, (32, 512), weight=0.3, is_valid=_has_dense_pairs
)
EIGENVALUES = Judged(partial(_dense_call, False), _of_dense, (32, 1024), weight=0.4)
STACKED_PAIRS = Judged(
    partial(_stack_call, True),
    _of_dense,
    (8, 64),
    weight=0.08,
    checked_up_to=20,
    is_valid=_has_dense_pairs,
)
STACKED_VALUES = Judged(
    partial(_stack_call, False), _of_dense, (8, 64), weight=0.08, checked_up_to=20
)
