"""Eigenvalues and eigenvectors of symmetric and Hermitian matrices."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import ndarray
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from pbgen.binding import Kernel

from . import arguments
from .requests import ALL, BISECTION, DIVIDE_AND_CONQUER, QR, TUNED

__all__ = ["eigh", "eigh_tridiagonal", "eigvalsh", "eigvalsh_tridiagonal"]

Method = Literal["qr", "bisection", "divide_and_conquer"] | None
_METHODS = {None: TUNED, "qr": QR, "bisection": BISECTION, "divide_and_conquer": DIVIDE_AND_CONQUER}


class EighResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


def _kernels(name: str, chars: str = "fdFD") -> dict[np.dtype, Kernel]:
    return {np.dtype(char): Kernel(f"{name}[{np.dtype(char)}]") for char in chars}


_STACKED_PAIRS, _STACKED_VALUES = _kernels("stacked_pairs"), _kernels("stacked_values")
_PAIRS, _VALUES = _kernels("eigenpairs"), _kernels("eigenvalues")
_TRIDIAGONAL = _kernels("any_tridiagonal", "fd")
_REAL = {dtype: np.finfo(dtype).dtype for dtype in _PAIRS}
_SLICED_UP_TO = 32  # a side at which a whole stack is solved sooner than its subsets one by one


def _dense(a: Any, uplo: Any, by_index: Any, by_value: Any, has_vectors: bool, hints: Any) -> Any:
    is_plain = not hints and type(uplo) is str and uplo == "L"
    is_upper = False if is_plain else arguments.is_upper(uplo, hints)
    if type(a) is not ndarray or a.dtype not in _PAIRS:
        a = arguments.floating("a", a)
    arguments.require_square(a)
    lower = a.mT if is_upper else a
    try:
        if by_index is not None or by_value is not None:
            return _subsets(
                lower, *arguments.subset(a.shape[-1], by_index, by_value), has_vectors, is_upper
            )
        if has_vectors:
            return _STACKED_PAIRS[a.dtype].stacked((lower, None, None, is_upper))
        return _STACKED_VALUES[a.dtype].stacked((lower, None))
    except LinAlgError as error:
        raise arguments.explained(error, lower, is_upper) from None


def _subsets(lower: ndarray, wanted: Any, most: int, has_vectors: bool, is_upper: bool) -> Any:
    stack, n, dtype = lower.shape[:-2], lower.shape[-1], lower.dtype
    if stack and n <= _SLICED_UP_TO and not arguments.is_by_value(wanted):
        own = slice(wanted.first, wanted.first + most)
        if not has_vectors:
            return _STACKED_VALUES[dtype].stacked((lower, None))[..., own].copy()
        return [
            x[..., own].copy() for x in _STACKED_PAIRS[dtype].stacked((lower, None, None, is_upper))
        ]
    w, found = np.empty((*stack, most), _REAL[dtype]), np.empty((*stack, 1), np.int64)
    if not has_vectors:
        _each(_VALUES[dtype], stack, (lower, w, found), (wanted,))
        return _found(w, None, found, wanted)
    v = np.empty((*stack, n, most), dtype)
    _each(_PAIRS[dtype], stack, (lower, w, v, found), (wanted, is_upper))
    return _found(w, v, found, wanted)


def _each(kernel: Kernel, stack: Any, arrays: Any, numbers: Any) -> None:
    if not stack:
        kernel(*arrays, *numbers)
        return
    for at in np.ndindex(stack):
        kernel(*[x[at] for x in arrays], *numbers)


def _found(w: ndarray, v: Any, found: ndarray, wanted: Any) -> Any:
    if wanted is not ALL and arguments.is_by_value(wanted):
        w, v = arguments.trimmed(w, v, found, wanted)
    return w if v is None else (w, v)


def eigh(
    a: ArrayLike,
    UPLO: str = "L",
    *,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    eigvals_only: bool = False,
    **hints: Any,
) -> Any:
    """Returns the rising eigenvalues of a Hermitian matrix, or of each in a stack, and the
    eigenvectors as columns. Only one triangle is read.

    As numpy.linalg.eigh. A subset is as in scipy.linalg.eigh: the first and the last index, or the
    values in (low, high].

    >>> w, v = eigh([[2, 0], [1, 2]])
    >>> w, abs(v).round(3).tolist()
    (array([1., 3.]), [[0.707, 0.707], [0.707, 0.707]])
    """
    result = _dense(a, UPLO, subset_by_index, subset_by_value, not eigvals_only, hints)
    return result if eigvals_only else EighResult(*result)


def eigvalsh(
    a: ArrayLike,
    UPLO: str = "L",
    *,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    **hints: Any,
) -> ndarray:
    """As `eigh`, for the eigenvalues alone.

    >>> eigvalsh([[2, 0], [1, 2]], subset_by_value=(2, np.inf)).round(9)
    array([3.])
    """
    return _dense(a, UPLO, subset_by_index, subset_by_value, False, hints)


def _are_plain(d: Any, e: Any) -> bool:
    if type(d) is not ndarray or type(e) is not ndarray or d.ndim != 1 or e.ndim != 1:
        return False
    return len(d) == len(e) + 1 and d.dtype is e.dtype and d.dtype in _TRIDIAGONAL


def _tridiagonal(
    d: Any, e: Any, eigvals_only: Any, select: Any, select_range: Any, method: int
) -> Any:
    if not _are_plain(d, e):
        d, e = arguments.diagonals(d, e)
    stack, n = d.shape[:-1], d.shape[-1]
    is_all = type(select) is str and select == "a"
    wanted, most = (ALL, n) if is_all else arguments.selection(n, select, select_range)
    w, v = (
        np.empty((*stack, most), d.dtype),
        np.empty((*stack, n, 0 if eigvals_only else most), d.dtype),
    )
    found = np.empty((*stack, 1), np.int64)
    _each(_TRIDIAGONAL[d.dtype], stack, (d, e, w, v, found), (wanted, method))
    return _found(w, None if eigvals_only else v, found, wanted)


def eigh_tridiagonal(
    d: ArrayLike,
    e: ArrayLike,
    eigvals_only: bool = False,
    select: str = "a",
    select_range: Sequence[float] | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    method: Method = None,
) -> Any:
    """Returns the rising eigenvalues, and the eigenvectors as columns, of the symmetric matrix with
    the diagonal `d` and `e` beside it.

    As scipy.linalg.eigh_tridiagonal. `method` names one algorithm, instead of the tuned hybrid.

    >>> eigh_tridiagonal([2, 2], [1], select="i", select_range=(0, 0))[0].round(9)
    array([1.])
    """
    if lapack_driver != "auto":
        arguments.require_driver(lapack_driver, eigvals_only, select)
    if not (method is None or isinstance(method, str)) or method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, not {method!r}")
    return _tridiagonal(d, e, eigvals_only, select, select_range, _METHODS[method])


def eigvalsh_tridiagonal(
    d: ArrayLike,
    e: ArrayLike,
    select: str = "a",
    select_range: Sequence[float] | None = None,
    check_finite: bool = True,
    tol: float = 0.0,
    lapack_driver: str = "auto",
    *,
    method: Method = None,
) -> ndarray:
    """As `eigh_tridiagonal`, for the eigenvalues alone.

    >>> eigvalsh_tridiagonal([2, 2], [1]).round(9)
    array([1., 3.])
    """
    return eigh_tridiagonal(
        d, e, True, select, select_range, check_finite, tol, lapack_driver, method=method
    )
