"""NumPy's and SciPy's conventions for matrices and subsets, and errors that name their cause."""

import operator
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError

from .requests import ALL, Wanted

_SELECTIONS = {"a": 0, "all": 0, 0: 0, "v": 1, "value": 1, 1: 1, "i": 2, "index": 2, 2: 2}


def floating(name: str, a: Any) -> np.ndarray:
    if isinstance(a, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, and its mask would be ignored")
    a = np.asarray(a)
    if a.dtype.kind in "biu":
        return a.astype(float)
    if a.dtype.char not in "fdFD":
        raise TypeError(f"array type {a.dtype} is unsupported in linalg")
    return a.astype(a.dtype.char, copy=False)


def require_square(a: np.ndarray) -> None:
    if a.ndim < 2:
        raise LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    if a.shape[-1] != a.shape[-2]:
        raise LinAlgError(f"Last 2 dimensions of the array must be square, not {a.shape[-2:]}")


def is_upper(uplo: Any, lower: Any = None, **hints: Any) -> bool:
    """SciPy's `lower` says the same. Its hints change nothing here."""
    for name in hints.keys() - {"overwrite_a", "check_finite", "driver"}:
        raise TypeError(f"got an unexpected keyword argument '{name}'")
    if not isinstance(uplo, str) or uplo.upper() not in ("L", "U"):
        raise ValueError(f"UPLO argument must be 'L' or 'U', not {uplo!r}")
    if lower and uplo.upper() == "U":
        raise ValueError("UPLO='U' and lower=True contradict each other")
    return uplo.upper() == "U" or not (lower is None or lower)


def subset(n: int, by_index: Any, by_value: Any) -> tuple[Wanted, int]:
    """What is wanted, and the most eigenvalues that it can be."""
    if by_index is not None and by_value is not None:
        raise ValueError("a subset is given by index or by value, not both")
    ends = by_value if by_index is None else by_index
    if np.shape(ends) != (2,):
        raise ValueError(f"a subset is given by its two ends, not by {ends!r}")
    if by_index is None:
        low, high = map(float, ends)
        if not low < high:
            raise ValueError(f"the values of a subset must rise, and ({low}, {high}) do not")
        return Wanted(0, low, high), n
    if not all(hasattr(end, "__index__") for end in ends):
        raise ValueError(f"the indices of a subset must be integers, not {ends!r}")
    first, last = map(operator.index, ends)
    if not 0 <= first <= last < n:
        raise ValueError(
            f"the indices of a subset must rise from 0 to at most {n - 1}, not {ends!r}"
        )
    return ALL._replace(first=first), last + 1 - first


def selection(n: int, select: Any, select_range: Any) -> tuple[Wanted, int]:
    kind = _SELECTIONS.get(select.lower() if isinstance(select, str) else select)
    if kind is None:
        raise ValueError(f"select must be 'a', 'v' or 'i', not {select!r}")
    if kind == 0:
        return ALL, n
    return subset(n, None, select_range) if kind == 1 else subset(n, select_range, None)


def diagonals(d: Any, e: Any) -> tuple[np.ndarray, np.ndarray]:
    d, e = floating("d", d), floating("e", e)
    if "c" in (d.dtype.kind, e.dtype.kind):
        raise TypeError("a tridiagonal matrix must be real")
    if d.ndim != 1 or e.ndim != 1:
        raise ValueError(f"d and e must be 1-D, not of the shapes {d.shape} and {e.shape}")
    if len(d) != len(e) + 1:
        raise ValueError(f"d ({len(d)}) must have one more element than e ({len(e)})")
    return (d, e) if d.dtype == e.dtype else (d.astype(float), e.astype(float))


def explained(error: LinAlgError, lower: np.ndarray, is_upper: bool) -> LinAlgError:
    """With the place of the first entry that is not finite, if that was the cause."""
    is_bad = np.tril(~np.isfinite(lower), -1) | np.tril(np.triu(~np.isfinite(lower.real)))
    if not is_bad.any():
        return error
    *stack, row, column = map(int, np.unravel_index(is_bad.argmax(), is_bad.shape))
    which = (
        f"matrix {stack[0] if len(stack) == 1 else tuple(stack)} of the stack"
        if stack
        else "the matrix"
    )
    place = (column, row) if is_upper else (row, column)
    return LinAlgError(f"{which} has an entry that is not finite, at {place}")
