"""Random calls of every family, each with a test of its result that uses none of our kernels."""

from functools import partial

import numpy as np
import scipy.fft
import tunedlib


def _size(rng, largest):
    """Mostly small, so that calls are many; now and then large enough for the workers."""
    return int(largest ** (rng.random() ** 3)) + 1


def _numbers(rng, shape, dtypes):
    dtype = np.dtype(dtypes[rng.integers(len(dtypes))])
    parts = rng.integers(-99, 99, (1 + (dtype.kind == "c"), *shape), np.int8)
    return (parts[0] + 1j * parts[1] if dtype.kind == "c" else parts[0]).astype(dtype)


def _is_near(found, expected, scale=None):
    scale = np.linalg.norm(expected) if scale is None else scale
    return np.linalg.norm(found - expected) <= 300 * np.finfo(found.dtype).eps * scale


def sort(rng):
    a = rng.integers(-(10 ** rng.integers(1, 10)), 999, _size(rng, 200_000))
    a, which = a.astype("bhiqfd"[rng.integers(6)]), rng.integers(3)
    if which == 0:
        return partial(tunedlib.sort, a), lambda found: np.array_equal(found, np.sort(a))
    if which == 1:
        return partial(tunedlib.argsort, a), lambda found: np.array_equal(
            found, np.argsort(a, stable=True)
        )
    k = rng.integers(len(a))
    return partial(tunedlib.top_k, a, k), lambda found: np.array_equal(
        [found.values, a[found.indices]], [np.sort(a)[::-1][:k]] * 2
    )


def matmul(rng):
    """Of whole numbers, so every dtype is exact."""
    m = _size(rng, 300)
    k, n = rng.integers(1, 2 * m, 2)
    a = _numbers(rng, (m, k), "iqfdD")
    b, x = _numbers(rng, (k, n), [a.dtype]), rng.integers(1, 99, n)
    return partial(tunedlib.matmul, a, b), lambda c: np.array_equal(c @ x, a @ (b @ x))


def fft(rng):
    name = ("fft", "rfft", "dct", "fft2")[rng.integers(4)]
    shape = (_size(rng, 200), _size(rng, 200)) if name == "fft2" else (_size(rng, 50_000),)
    x = _numbers(rng, shape, "fdFD" if name[0] == "f" else "fd")
    theirs = getattr(scipy.fft, name)
    return partial(getattr(tunedlib.fft, name), x), lambda y: _is_near(y, theirs(x))


def eigen(rng):
    n = _size(rng, 160)
    a = _numbers(rng, (_size(rng, 1 + 200 // n**2), n, n), "fdFD")
    a += a.conj().mT

    def is_right(result):
        w, v = result
        return (
            (np.diff(w) >= 0).all()
            and _is_near(a @ v, v * w[:, None])
            and _is_near(v.conj().mT @ v, np.eye(n), np.linalg.norm(v))
        )

    return partial(tunedlib.eigh, a), is_right


def multigrid(rng):
    """With a beta that is constant, or a chessboard, whose faces all have one harmonic mean."""
    rank, other = rng.integers(2, 4), rng.choice([1.0, 3.0])
    shape = tuple(2 * _size(rng, 100 if rank == 2 else 16) for _ in range(rank))
    f, beta = rng.random(shape), np.where(np.indices(shape).sum(0) % 2, other, 1)

    def is_right(u):
        flow = sum(np.roll(u, step, axis) - u for axis in range(rank) for step in (-1, 1))
        residual = f - 0.1 * u + 2 * other / (1 + other) * flow
        return np.linalg.norm(residual) <= 1.01e-8 * np.linalg.norm(f)

    return partial(tunedlib.poisson, f, beta=beta, alpha=0.1, bc="periodic"), is_right


FAMILIES = (sort, matmul, fft, eigen, multigrid)


def is_right(seed):
    """Makes the one call that this number stands for."""
    call, check = FAMILIES[seed % len(FAMILIES)](np.random.default_rng(seed))
    return bool(check(call()))


def long_calls():
    """One for each family that outlasts the 50 ms between two looks for a signal."""
    rng = np.random.default_rng(0)
    a = rng.random((2000, 2000)) + 1
    return [
        partial(tunedlib.argsort, a, None),
        partial(tunedlib.matmul, a, a),
        partial(tunedlib.fft.dctn, a[1:, 1:], 1),
        partial(tunedlib.eigh, a),
        partial(tunedlib.poisson, a, beta=a),
    ]
