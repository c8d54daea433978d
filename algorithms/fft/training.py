"""Inputs for tuning and checking. The references are NumPy's FFT, in double precision."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from pbgen.lang import Training

Rng = np.random.Generator
BATCH = 1 << 14  # elements
ODD = ("any length", "strided", "few columns")


def _smooth(size: int) -> int:
    """Few lengths, so that their plans are made once: a power of two, or 15/16 of one."""
    power = 1 << max(size - 1, 0).bit_length()
    return power * 15 // 16 if power > 32 and 10 * size < 7 * power else power


def _shape(pattern: str, rng: Rng, size: int) -> tuple[int, int, int]:
    if pattern in ODD:
        return int(rng.integers(1, 3)), int(rng.integers(1, 3 + 2000 // (size + 50))), size
    n = _smooth(size)
    lines = {"line": 1, "rows": BATCH // n, "columns": min(8 * BATCH // n, n)}[pattern]
    return 1, max(lines, 1), n


def _array(pattern: str, rng: Rng, shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Of random numbers, in the pattern's layout."""
    order, steps = [0, 2, 1] if "columns" in pattern else [0, 1, 2], [1, 1, 1]
    if pattern == "strided":
        order, steps = list(rng.permutation(3)), list(rng.choice([1, 1, 2, -1], 3))
    sides = [
        shape[axis] * abs(step) + (pattern == "strided")
        for axis, step in zip(order, steps, strict=True)
    ]
    room = np.empty(sides, dtype)
    rng.random(dtype=room.real.dtype, out=room.view(room.real.dtype))
    view = room[tuple(slice(None, None, step) for step in steps)].transpose(np.argsort(order))
    return view[: shape[0], : shape[1], : shape[2]]


def _fourier_call(
    sides: str, pattern: str, rng: Rng, size: int, dtype: np.dtype
) -> tuple[Any, ...]:
    """`sides` says of the input and the output whether each is Complex, Half of that, or Real."""
    *batch, n = _shape(pattern, rng, size)
    sides = "RC" if sides == "RH" and pattern in ODD and rng.random() < 0.3 else sides
    dtypes = (dtype if side == "R" else np.promote_types(dtype, np.complex64) for side in sides)
    lengths = (n // 2 + 1 if side == "H" else n for side in sides)
    x, y = (_array(pattern, rng, (*batch, m), own) for m, own in zip(lengths, dtypes, strict=True))
    if pattern in ODD and n > 0:
        return x, y, int(rng.choice([-1, 1])), rng.choice([1, 0.375])
    return (x, y, 1 if sides == "HR" else -1, 1.0) if n > 0 else (x[:0], y[:0], -1, 1.0)


def _trigonometric_call(pattern: str, rng: Rng, size: int, dtype: np.dtype) -> tuple[Any, ...]:
    shape = _shape(pattern, rng, size)
    x, y = (_array(pattern, rng, shape, dtype) for _ in range(2))
    if pattern in ODD:
        return x, y, int(rng.integers(size < 2, 8)), rng.random() < 0.5, rng.choice([1, 0.375])
    return x, y, 1, False, 1.0


def _fourier(x: np.ndarray, y: np.ndarray, sign: int, scale: float) -> dict[str, Any]:
    if not y.size:
        return {}
    x = x.astype(complex) if sign < 0 else x.astype(complex).conj()
    result = np.fft.fft(x) if y.dtype.kind == "c" else np.fft.hfft(x, y.shape[-1])
    return {"y": scale * (result if sign < 0 else result.conj())[..., : y.shape[-1]]}


def _trigonometric(x: np.ndarray, _: Any, kind: int, orthogonal: bool, scale: float) -> Any:
    """Each is a part of the spectrum of the input, spread out with zeros."""
    n, is_sine, type_ = x.shape[-1], kind > 3, kind % 4 + 1
    if not x.size:
        return {}
    x, edge = x.astype(float), 2**0.5 if orthogonal else 1
    columns = {(False, 1): [0, -1], (False, 3): [0], (True, 3): [-1]}.get((is_sine, type_), [])
    rows = {(False, 1): [0, -1], (False, 2): [0], (True, 2): [-1]}.get((is_sine, type_), [])
    x[..., columns] *= edge / 2
    half = n + (1 if is_sine else -1) if type_ == 1 else n
    shift_in, shift_out = type_ in (2, 4), type_ in (3, 4)
    j, k = (2 * np.arange(n) + (1 if shift else 2 * is_sine) for shift in (shift_in, shift_out))
    spread = np.zeros((*x.shape[:-1], 8 * half))
    spread[..., j] = x
    spectrum = np.fft.rfft(spread)[..., k]
    y = 2 * scale * (-spectrum.imag if is_sine else spectrum.real)
    y[..., rows] /= edge
    return {"y": y}


def _agree(result: np.ndarray, expected: np.ndarray) -> bool:
    error, size = (np.linalg.norm(z.ravel()) for z in (result - expected, expected))
    return bool(error <= 12 * np.finfo(result.dtype).eps * max(size, result.size**0.5))


Closely = partial(Training, hostile=ODD, agree=_agree, checked_up_to=3000)
Short = partial(Closely, sizes=(4, 64), typical=("line", "rows"), weight=0.05)

DFT = Closely(
    partial(_fourier_call, "CC"), _fourier, (8, 1 << 19), ("line", "rows", "columns"), weight=3.0
)
REAL = Short(partial(_fourier_call, "RH"), _fourier)
HERMITIAN = Short(partial(_fourier_call, "HR"), _fourier)
TRIGONOMETRIC = Short(_trigonometric_call, _trigonometric)


def _in_two_dimensions(training: Training) -> Training:
    """Checked only, as there is nothing to choose."""

    def make(pattern: str, rng: Rng, size: int, dtype: np.dtype) -> tuple[Any, ...]:
        x, y, *rest = training.make(pattern, rng, max(size, 2), dtype)
        stack = (int(rng.integers(1, 3)), int(rng.integers(1, 9)), int(rng.integers(2, 3 + size)))
        x, y = (
            _array(pattern, rng, (stack[0] * stack[1], stack[2], z.shape[2]), z.dtype)
            for z in (x, y)
        )
        return *(z.reshape(*stack, -1) for z in (x, y)), *rest

    def reference(x: np.ndarray, y: np.ndarray, *rest: Any) -> dict[str, Any]:
        one: Any = training.reference
        down = one(x.mT, x.mT.astype(np.promote_types(x.dtype, y.dtype)), *rest[:-1], 1)["y"]
        return one(down.mT, y, *rest)

    return replace(training, make=make, reference=reference, typical=(), weight=0, checked_up_to=50)


DFT_2D, REAL_2D, HERMITIAN_2D, TRIGONOMETRIC_2D = map(
    _in_two_dimensions, (DFT, REAL, HERMITIAN, TRIGONOMETRIC)
)
