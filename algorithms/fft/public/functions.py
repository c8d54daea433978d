"""Fourier transforms as in numpy.fft, and cosine and sine transforms as in scipy.fft.

Any length is quick, in single and double precision, and there is no planning step to take.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy import ndarray
from numpy.fft import fftfreq, fftshift, ifftshift, rfftfreq
from numpy.typing import ArrayLike

from pbgen.binding import Kernel, empty_along

from . import conventions
from .backend import ScipyBackend
from .conventions import next_fast_len

SUBMODULE = True
__all__ = [
    "dct", "dctn", "dst", "dstn", "fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "idct",
    "idctn", "idst", "idstn", "ifft", "ifft2", "ifftn", "ifftshift", "ihfft", "irfft", "irfft2",
    "irfftn", "next_fast_len", "rfft", "rfft2", "rfftfreq", "rfftn", "scipy_backend",
]  # fmt: skip

Norm = Literal["backward", "ortho", "forward"] | None
Numbers = Sequence[int] | None

_COMPLEX, _REAL, _HERMITIAN, _TRIGONOMETRIC = range(4)
_NAMES = ("dft", "real_dft", "hermitian_dft", "trigonometric")
# For each dtype that kernels take: those kernels, and the real and the complex dtype.
_PRECISIONS = {
    np.dtype(char): (
        tuple([Kernel(f"{name}[{np.dtype(char.lower())}]") for name in _NAMES]),
        np.dtype(char.lower()),
        np.dtype(char.upper()),
    )
    for char in "fdFD"
}


def _scale(n: Any, norm: Any, is_inverse: bool) -> float:
    if norm is None or norm == "backward":
        return 1 / n if is_inverse else 1.0
    if norm == "ortho":
        return 1 / sqrt(n)
    if norm == "forward":
        return 1.0 if is_inverse else 1 / n
    raise ValueError(f'Invalid norm value {norm!r}; should be "backward", "ortho" or "forward".')


def _plain(a: Any) -> Any:
    """As an array that kernels take; None if it is NumPy's to compute."""
    if type(a) is ndarray and a.dtype in _PRECISIONS:
        return a
    if not conventions.is_ours(a):
        return None
    a = conventions.floating(a)
    return a.astype(a.dtype.newbyteorder("="), copy=False)


def _along(a: Any, form: int, sign: int, n: Any, axis: Any, norm: Any, out: Any, is_spare: bool) -> Any:
    """One axis. If `a` is spare, the result may take its place."""
    kernels, real, complex_ = _PRECISIONS[a.dtype]
    given, is_real = a.shape[axis], a.dtype == real
    if n is None:
        n = 2 * (given - 1) if form == _HERMITIAN else given
    if type(n) is not int or n < 1:
        n = conventions.points(n)
    scale = _scale(n, norm, sign > 0)
    if form == _REAL and not is_real:
        raise TypeError(f"this transform takes real numbers, not {a.dtype}")
    taken = n // 2 + 1 if form == _HERMITIAN else n
    if form == _HERMITIAN and is_real:
        a = a.astype(complex_)
    if taken != given:
        a, is_spare = conventions.resized(a, axis, taken), taken > given
    dtype, length = real if form == _HERMITIAN else complex_, n // 2 + 1 if form == _REAL else n
    form = _REAL if form == _COMPLEX and is_real else form
    if out is None:
        out = a if is_spare and form == _COMPLEX else empty_along(a, axis, length, dtype)
        kernels[form].along(axis, (a, out, sign, scale))
        return out
    shape = list(a.shape)
    shape[axis] = length
    conventions.require_out(out, tuple(shape), dtype)
    result = out if out.dtype == dtype else empty_along(a, axis, length, dtype)
    kernels[form].along(axis, (a, result, sign, scale))
    if result is not out:
        np.copyto(out, result)
    return out


def _one(name: str, form: int, sign: int, a: Any, n: Any, axis: Any, norm: Any, out: Any, hints: Any) -> Any:
    if hints:
        conventions.accept_hints(hints)
    plain = _plain(a)
    if plain is None:
        return getattr(np.fft, name)(a, n, axis, norm, out)
    result = _along(plain, form, sign, n, axis, norm, out, False)
    return _narrowed(result, a) if form == _HERMITIAN and out is None and plain is not a else result


def _narrowed(result: ndarray, a: Any) -> ndarray:
    """NumPy's real results keep half precision."""
    return result.astype("e") if getattr(a, "dtype", None) == "e" else result


def _many(name: str, form: int, sign: int, a: Any, s: Any, axes: Any, norm: Any, out: Any, hints: Any) -> Any:
    """The last axis is the real one. All steps but the first work in place where they can."""
    if hints:
        conventions.accept_hints(hints)
    result = plain = _plain(a)
    if plain is None:
        return getattr(np.fft, name)(a, s, axes, norm, out)
    if s is None and axes is None:
        steps = [(axis, None) for axis in range(plain.ndim)]
    elif s is None and type(axes) is tuple:
        steps = [(axis, None) for axis in axes]
    else:
        steps = [
            (axis, plain.shape[axis] if n == -1 else n)
            for axis, n in conventions.numpy_axes(plain.ndim, s, axes)
        ]
    if not steps:
        if form != _COMPLEX:
            raise IndexError("a real transform needs at least one axis")
        return np.array(a) if out is None else np.positive(a, out=out)
    last = len(steps) - 1
    for turn in range(len(steps)):
        k = turn if form == _HERMITIAN else last - turn
        axis, n = steps[k]
        own, into = form if k == last else _COMPLEX, out if turn == last else None
        result = _along(result, own, sign, n, axis, norm, into, turn > 0)
    return _narrowed(result, a) if form == _HERMITIAN and out is None and last == 0 else result


def _trigonometric(
    is_sine: bool, is_inverse: bool, x: Any, type_: Any, steps: Any, norm: Any, workers: Any, orthogonalize: Any
) -> Any:
    if workers is not None:
        conventions.accept_hints({"workers": workers})
    if type_ not in (1, 2, 3, 4):
        raise ValueError(f"the type must be 1, 2, 3 or 4, not {type_!r}")
    kind = 4 * is_sine + (5 - type_ if is_inverse and type_ in (2, 3) else type_) - 1
    kernels, real, _ = _PRECISIONS[x.dtype]
    orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    is_spare = False
    for axis, n in steps:
        given = x.shape[axis]
        n = given if n is None else n
        if type(n) is not int or n < 1:
            n = conventions.points(n)
        if kind == 0 and n < 2:
            raise ValueError("a cosine transform of type 1 needs at least 2 points")
        scale = _scale(2 * (n + (type_ == 1) * (2 * is_sine - 1)), norm, is_inverse)
        if n != given:
            x, is_spare = conventions.resized(x, axis, n), n > given
        y = x if is_spare else empty_along(x, axis, n, x.dtype)
        for pair in [(x, y)] if x.dtype == real else [(x.real, y.real), (x.imag, y.imag)]:
            kernels[_TRIGONOMETRIC].along(axis, (*pair, kind, orthogonal, scale))
        x, is_spare = y, True
    return x if is_spare else x.copy()


def _numbers(x: Any) -> ndarray:
    plain = _plain(x)
    if plain is None:
        what = "masked arrays" if isinstance(x, np.ma.MaskedArray) else np.asarray(x).dtype
        raise TypeError(f"cosine and sine transforms do not take {what}")
    return plain


def _steps(x: ndarray, s: Any, axes: Any) -> Any:
    if s is None and axes is None:
        return [(axis, None) for axis in range(x.ndim - 1, -1, -1)]
    steps = conventions.numpy_axes(x.ndim, *conventions.scipy_axes(x.ndim, s, axes))
    return [(axis, None if n == -1 else n) for axis, n in reversed(steps)]


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the discrete Fourier transform along one axis, cut or padded to `n` points.

    >>> fft([1, 2, 3, 4])
    array([10.+0.j, -2.+2.j, -2.+0.j, -2.-2.j])
    """
    return _one("fft", _COMPLEX, -1, a, n, axis, norm, out, hints)


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `fft`.

    >>> ifft([10, -2 + 2j, -2, -2 - 2j]).real
    array([1., 2., 3., 4.])
    """
    return _one("ifft", _COMPLEX, 1, a, n, axis, norm, out, hints)


def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the first n // 2 + 1 elements of the `fft` of real numbers.

    >>> rfft([1, 2, 3, 4, 5, 6], n=4)
    array([10.+0.j, -2.+2.j, -2.+0.j])
    """
    return _one("rfft", _REAL, -1, a, n, axis, norm, out, hints)


def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `rfft`: `n` reals, by default an even number of them.

    >>> irfft([10, -2 + 2j, -2])
    array([1., 2., 3., 4.])
    """
    return _one("irfft", _HERMITIAN, 1, a, n, axis, norm, out, hints)


def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the `fft`, which is real, of a Hermitian sequence that is given by its first half.

    >>> hfft([1, 2, 3])
    array([ 8., -2.,  0., -2.])
    """
    return _one("hfft", _HERMITIAN, -1, a, n, axis, norm, out, hints)


def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `hfft`.

    >>> ihfft([8, -2, 0, -2]).real
    array([1., 2., 3.])
    """
    return _one("ihfft", _REAL, 1, a, n, axis, norm, out, hints)


def fft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the `fft` along two axes, by default the last, cut or padded to the lengths `s`.

    >>> fft2([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _many("fft2", _COMPLEX, -1, a, s, axes, norm, out, hints)


def fftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the `fft` along several axes, by default all, cut or padded to the lengths `s`.

    >>> fftn([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _many("fftn", _COMPLEX, -1, a, s, axes, norm, out, hints)


def ifft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `fft2`.

    >>> ifft2([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _many("ifft2", _COMPLEX, 1, a, s, axes, norm, out, hints)


def ifftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `fftn`.

    >>> ifftn([[10, -2], [-4, 0]]).real.tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _many("ifftn", _COMPLEX, 1, a, s, axes, norm, out, hints)


def rfft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """As `fft2` for real numbers, with half of the last axis.

    >>> rfft2([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _many("rfft2", _REAL, -1, a, s, axes, norm, out, hints)


def rfftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """As `fftn` for real numbers, with half of the last axis.

    >>> rfftn([[1, 2], [3, 4]]).real.tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    return _many("rfftn", _REAL, -1, a, s, axes, norm, out, hints)


def irfft2(
    a: ArrayLike, s: Numbers = None, axes: Numbers = (-2, -1), norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `rfft2`. `s` has the lengths of the result.

    >>> irfft2([[10, -2], [-4, 0]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _many("irfft2", _HERMITIAN, 1, a, s, axes, norm, out, hints)


def irfftn(
    a: ArrayLike, s: Numbers = None, axes: Numbers = None, norm: Norm = None,
    out: ndarray | None = None, **hints: Any,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `rfftn`. `s` has the lengths of the result.

    >>> irfftn([[10, -2], [-4, 0]]).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    return _many("irfftn", _HERMITIAN, 1, a, s, axes, norm, out, hints)


def dct(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the discrete cosine transform of type 1 to 4 along one axis.

    >>> dct([1, 2, 3], type=1)
    array([ 8., -2.,  0.])
    """
    x = _numbers(x)
    return _trigonometric(False, False, x, type, [(axis, n)], norm, workers, orthogonalize)


def dctn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the `dct` along several axes, by default all.

    >>> dctn([[1, 2], [3, 4]], type=1).tolist()
    [[10.0, -2.0], [-4.0, 0.0]]
    """
    x = _numbers(x)
    return _trigonometric(False, False, x, type, _steps(x, s, axes), norm, workers, orthogonalize)


def idct(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `dct`.

    >>> idct([8, -2, 0], type=1)
    array([1., 2., 3.])
    """
    x = _numbers(x)
    return _trigonometric(False, True, x, type, [(axis, n)], norm, workers, orthogonalize)


def idctn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `dctn`.

    >>> idctn([[10, -2], [-4, 0]], type=1).tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    x = _numbers(x)
    return _trigonometric(False, True, x, type, _steps(x, s, axes), norm, workers, orthogonalize)


def dst(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the discrete sine transform of type 1 to 4 along one axis.

    >>> dst([1, 1], type=2).round(3)
    array([2.828, 0.   ])
    """
    x = _numbers(x)
    return _trigonometric(True, False, x, type, [(axis, n)], norm, workers, orthogonalize)


def dstn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the `dst` along several axes, by default all.

    >>> dstn([[1, -1], [-1, 1]]).round(3).tolist()[1][1]
    16.0
    """
    x = _numbers(x)
    return _trigonometric(True, False, x, type, _steps(x, s, axes), norm, workers, orthogonalize)


def idst(
    x: ArrayLike, type: int = 2, n: int | None = None, axis: int = -1, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `dst`.

    >>> idst([0, 4]).round(3)
    array([ 1., -1.])
    """
    x = _numbers(x)
    return _trigonometric(True, True, x, type, [(axis, n)], norm, workers, orthogonalize)


def idstn(
    x: ArrayLike, type: int = 2, s: Any = None, axes: Any = None, norm: Norm = None,
    overwrite_x: bool = False, workers: int | None = None, orthogonalize: bool | None = None,
) -> ndarray:  # fmt: skip
    """Returns the inverse of `dstn`.

    >>> idstn([[0, 0], [0, 16]]).round(3).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    x = _numbers(x)
    return _trigonometric(True, True, x, type, _steps(x, s, axes), norm, workers, orthogonalize)


scipy_backend = ScipyBackend({name: globals()[name] for name in __all__[:-1]})
