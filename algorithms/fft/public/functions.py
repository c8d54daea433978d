"""Fourier transforms as in numpy.fft, and cosine and sine transforms as in scipy.fft.

Any length is quick, in single and double precision, and there is no planning step to take.
"""

from collections.abc import Sequence
from math import sqrt
from typing import Any, Literal

import cython
import numpy as np
from numpy import ndarray
from numpy.fft import fftfreq, fftshift, ifftshift, rfftfreq
from numpy.typing import ArrayLike

from pbgen.binding import Kernel, Overloads, empty_along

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

# The forms of transform. Each has a kernel for one axis, and one for the last two.
_COMPLEX = cython.declare(cython.int, 0)
_REAL = cython.declare(cython.int, 1)
_HERMITIAN = cython.declare(cython.int, 2)
_TRIGONOMETRIC = cython.declare(cython.int, 3)
_LAST_TWO = (-2, -1)
_NAMES = ("dft", "real_dft", "hermitian_dft", "trigonometric")


def _precision(dtype: np.dtype) -> tuple[Any, ...]:
    real = np.dtype(dtype.char.lower())
    kernels = [[Kernel(f"{name}{end}[{real}]") for name in _NAMES] for end in ("", "_2d")]
    return kernels[0], kernels[1], real, np.dtype(dtype.char.upper()), dtype == real


_PRECISIONS = {np.dtype(char).__class__: _precision(np.dtype(char)) for char in "fdFD"}


def _overloads(forms: dict[str, int], axes: int = 1) -> Any:
    kernels = {char: _precision(np.dtype(char))[axes - 1][form] for char, form in forms.items()}
    return Overloads(kernels).along


# The quickest ways in, for a call with no options: along one axis, and along the last two.
_FORMS = (
    {"f": _REAL, "d": _REAL, "F": _COMPLEX, "D": _COMPLEX},
    {"f": _REAL, "d": _REAL},
    {"F": _HERMITIAN, "D": _HERMITIAN},
    {"f": _TRIGONOMETRIC, "d": _TRIGONOMETRIC},
)
_LINES = cython.declare(list, [_overloads(forms) for forms in _FORMS])
_PLANES = cython.declare(list, [_overloads(forms, 2) for forms in _FORMS])
_FORWARD = -1, 1.0
_UNSCALED = cython.declare(list, [(kind, False, 1.0) for kind in range(8)])


@cython.cfunc
def _scale(n: Any, norm: Any, is_inverse: bool) -> float:
    if norm is None or norm == "backward":
        return 1 / n if is_inverse else 1.0
    if norm == "ortho":
        return 1 / sqrt(n)
    if norm == "forward":
        return 1.0 if is_inverse else 1 / n
    raise ValueError(f'Invalid norm value {norm!r}; should be "backward", "ortho" or "forward".')


@cython.cfunc
def _plain(a: Any) -> Any:
    """As an array that kernels take; None if it is NumPy's to compute."""
    if type(a) is ndarray and type(a.dtype) in _PRECISIONS:
        return a
    return conventions.floating(a) if conventions.is_ours(a) else None


@cython.cfunc
def _points(n: Any) -> int:
    return n if type(n) is int and n > 0 else conventions.points(n)


@cython.cfunc
@cython.locals(form=cython.int, sign=cython.int, rows=cython.Py_ssize_t)
def _step(
    a: Any, form: int, sign: int, n: Any, axis: Any, rows: int, norm: Any, out: Any, is_spare: bool
) -> Any:
    """One axis; or with `rows`, the last two. If `a` is spare, the result may take its place."""
    along, planar, real, complex_, is_real = _PRECISIONS[type(a.dtype)]
    given = a.shape[axis]
    n = _points(n if n is not None else 2 * (given - 1) if form == _HERMITIAN else given)
    scale = _scale(n * rows if rows else n, norm, sign > 0)
    taken, length, dtype = n, n, complex_
    if form == _HERMITIAN:
        a, taken, dtype = a.astype(complex_) if is_real else a, n // 2 + 1, real
    elif form == _REAL:
        if not is_real:
            raise TypeError(f"this transform takes real numbers, not {a.dtype}")
        length = n // 2 + 1
    elif is_real:
        form = _REAL
    if taken != given:
        a, is_spare = conventions.resized(a, axis, taken), taken > given
    if out is not None:
        conventions.require_out(out, a.shape, axis, length, dtype)
    if out is not None and out.dtype == dtype:
        result = out
    elif is_spare and a.dtype == dtype and form == _COMPLEX:
        result = a
    else:
        result = empty_along(a, axis, length, dtype)
    if rows:
        planar[form].stacked((a, result, sign, scale))
    else:
        along[form].along(axis, (a, result, sign, scale))
    if out is None or out is result:
        return result
    np.copyto(out, result)
    return out


@cython.cfunc
@cython.locals(form=cython.int, sign=cython.int, n=cython.Py_ssize_t)
def _as_it_is(ways: list, form: int, sign: int, a: Any, axis: Any, rows: Any, norm: Any) -> Any:
    """NotImplemented if the array needs more care."""
    if form == _COMPLEX and sign < 0 and norm is None:
        return ways[form](axis, a, None, _FORWARD)
    n = a.shape[axis]
    if n < 2 or not rows:
        return NotImplemented
    n = 2 * (n - 1) if form == _HERMITIAN else n
    numbers = _FORWARD if sign < 0 and norm is None else (sign, _scale(n * rows, norm, sign > 0))
    return ways[form](axis, a, n // 2 + 1 if form == _REAL else n, numbers)


@cython.cfunc
@cython.locals(form=cython.int, sign=cython.int)
def _one(
    name: str, form: int, sign: int, a: Any, n: Any, axis: Any, norm: Any, out: Any, hints: Any
) -> Any:
    if hints:
        conventions.accept_hints(hints)
    if n is None and out is None and type(a) is ndarray:
        result = _as_it_is(_LINES, form, sign, a, axis, 1, norm)
        if result is not NotImplemented:
            return result
    plain = _plain(a)
    if plain is None:
        return getattr(np.fft, name)(a, n, axis, norm, out)
    result = _step(plain, form, sign, n, axis, 0, norm, out, False)
    is_half = plain is not a and form == _HERMITIAN and out is None and np.asarray(a).dtype == "e"
    return result.astype("e") if is_half else result


@cython.cfunc
def _rows(a: Any, steps: Any) -> int:
    """If the last two steps are the last two axes, the length of the first of them, which must stay
    as it is. Otherwise 0."""
    if len(steps) < 2:
        return 0
    (down, rows), (across, _), ndim = steps[-2], steps[-1], a.ndim
    if ndim < 2 or down not in (-2, ndim - 2) or across not in (-1, ndim - 1):
        return 0
    given = a.shape[-2]
    is_alone = len(steps) == 2 or all([axis % ndim < ndim - 2 for axis, _ in steps[:-2]])  # noqa: C419
    return given if is_alone and (rows is None or rows == given) else 0


@cython.cfunc
@cython.locals(form=cython.int, sign=cython.int)
def _many(
    name: str, form: int, sign: int, a: Any, s: Any, axes: Any, norm: Any, out: Any, hints: Any
) -> Any:
    """The last axis is the real one. All steps but the first work in place where they can."""
    if hints:
        conventions.accept_hints(hints)
    is_whole = s is None and out is None and (axes is None or axes is _LAST_TWO)
    if is_whole and type(a) is ndarray and a.ndim == 2:
        result = _as_it_is(_PLANES, form, sign, a, -1, len(a), norm)
        if result is not NotImplemented:
            return result
    result = _plain(a)
    if result is None:
        return getattr(np.fft, name)(a, s, axes, norm, out)
    if s is None and axes is None:
        steps: Any = [(axis, None) for axis in range(result.ndim)]
    else:
        steps = conventions.numpy_axes(result.shape, s, axes)
    if not steps:
        if form != _COMPLEX:
            raise IndexError("a real transform needs at least one axis")
        return np.array(a) if out is None else np.positive(a, out=out)
    rows = _rows(result, steps)
    if rows:
        del steps[-2]
    last = len(steps) - 1
    for turn in range(last + 1):
        k = turn if form == _HERMITIAN else last - turn
        axis, n = steps[k]
        own, into = form if k == last else _COMPLEX, out if turn == last else None
        result = _step(result, own, sign, n, axis, rows if k == last else 0, norm, into, turn > 0)
    is_half = (
        form == _HERMITIAN and not (last or rows) and out is None and np.asarray(a).dtype == "e"
    )
    return result.astype("e") if is_half else result


@cython.cfunc
@cython.locals(is_sine=cython.bint, is_inverse=cython.bint, kind=cython.int, beyond=cython.int)
def _trigonometric(
    is_sine: bool, is_inverse: bool, x: Any, type_: Any, steps: Any, norm: Any, workers: Any,
    orthogonalize: Any,
) -> Any:  # fmt: skip
    if workers is not None:
        conventions.accept_hints({"workers": workers})
    if type_ not in (1, 2, 3, 4):
        raise ValueError(f"the type must be 1, 2, 3 or 4, not {type_!r}")
    kind = 4 * is_sine + int(5 - type_ if is_inverse and type_ in (2, 3) else type_) - 1
    orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    beyond = 0 if type_ != 1 else 1 if is_sine else -1
    if len(steps) == 1 and steps[0][1] is None and (n := x.shape[steps[0][0]]) > 1:
        numbers = kind, orthogonal, _scale(2 * (n + beyond), norm, is_inverse)
        if (y := _LINES[_TRIGONOMETRIC](steps[0][0], x, n, numbers)) is not NotImplemented:
            return y
    along, planar, real, complex_, is_real = _PRECISIONS[type(x.dtype)]
    rows, is_spare = _rows(x, steps), False
    if rows:
        del steps[-2]
    for axis, n in reversed(steps):
        given = x.shape[axis]
        n = _points(given if n is None else n)
        if kind == 0 and (n == 1 or rows == 1):
            raise ValueError("a cosine transform of type 1 needs at least 2 points")
        scale = _scale(2 * (n + beyond) * (2 * (rows + beyond) if rows else 1), norm, is_inverse)
        if n != given:
            x, is_spare = conventions.resized(x, axis, n), n > given
        y = x if is_spare else empty_along(x, axis, n, real if is_real else complex_)
        for source, target in ((x, y),) if is_real else ((x.real, y.real), (x.imag, y.imag)):
            if rows:
                planar[_TRIGONOMETRIC].stacked((source, target, kind, orthogonal, scale))
            else:
                along[_TRIGONOMETRIC].along(axis, (source, target, kind, orthogonal, scale))
        x, rows, is_spare = y, 0, True
    return x if is_spare else x.copy()


@cython.cfunc
@cython.locals(is_sine=cython.bint)
def _forward(
    is_sine: bool,
    x: Any,
    type_: Any,
    n: Any,
    axis: Any,
    norm: Any,
    workers: Any,
    orthogonalize: Any,
) -> Any:
    is_bare = n is None and norm is None and workers is None and orthogonalize is None
    if is_bare and type(type_) is int and 1 <= type_ <= 4:
        y = _LINES[_TRIGONOMETRIC](axis, x, None, _UNSCALED[4 * is_sine + type_ - 1])
        if y is not NotImplemented:
            return y
    steps = [(axis, n)]
    return _trigonometric(is_sine, False, _numbers(x), type_, steps, norm, workers, orthogonalize)


@cython.cfunc
def _numbers(x: Any) -> ndarray:
    plain = _plain(x)
    if plain is None:
        what = "masked arrays" if isinstance(x, np.ma.MaskedArray) else np.asarray(x).dtype
        raise TypeError(f"cosine and sine transforms do not take {what}")
    return plain


@cython.cfunc
def _steps(x: ndarray, s: Any, axes: Any) -> Any:
    if s is None and axes is None:
        return [(axis, None) for axis in range(x.ndim)]
    return conventions.numpy_axes(x.shape, *conventions.scipy_axes(x.ndim, s, axes))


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
    a: ArrayLike, s: Numbers = None, axes: Numbers = _LAST_TWO, norm: Norm = None,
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
    a: ArrayLike, s: Numbers = None, axes: Numbers = _LAST_TWO, norm: Norm = None,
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
    a: ArrayLike, s: Numbers = None, axes: Numbers = _LAST_TWO, norm: Norm = None,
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
    a: ArrayLike, s: Numbers = None, axes: Numbers = _LAST_TWO, norm: Norm = None,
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
    return _forward(False, x, type, n, axis, norm, workers, orthogonalize)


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
    return _forward(True, x, type, n, axis, norm, workers, orthogonalize)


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
