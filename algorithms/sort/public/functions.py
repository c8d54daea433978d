"""sort, argsort and top_k."""

import operator
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy import asanyarray, ndarray
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from pbgen.binding import Kernel, empty_like

from . import foreign
from .orders import Order, order_of

__all__ = ["argsort", "sort", "top_k"]

Fields = str | list[str] | tuple[str, ...] | None


class TopK(NamedTuple):
    values: ndarray
    indices: ndarray


class _Kernels(NamedTuple):
    sort: Kernel
    argsort: Kernel
    top_k: Kernel
    rising: Order
    falling: Order


def _kernels(dtype: np.dtype) -> _Kernels:
    bits = 8 * dtype.itemsize
    sort, argsort, top_k = (
        Kernel(f"{name}_lines[int{bits}]", bits=True) for name in _Kernels._fields[:3]
    )
    return _Kernels(sort, argsort, top_k, order_of(dtype, False), order_of(dtype, True))


_INDEX = np.dtype(np.int64)
_KERNELS = {type(dtype): _kernels(dtype) for dtype in map(np.dtype, "?bBhHiIlLqQefdmM")}


def _kernels_for(a: ndarray, order: Fields) -> _Kernels | None:
    native = order is None and (type(a) is ndarray or foreign.is_plain(type(a)))
    return _KERNELS.get(type(a.dtype)) if native else None


@lru_cache(typed=True)
def _wants_stable(kind: Any, stable: Any) -> bool:
    np.empty(0).sort(kind=kind, stable=stable)  # raises as NumPy does
    return bool(stable) if kind is None else kind[:1].lower() in ("s", "m", b"s", b"m")


def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Fields = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
    out: ndarray | None = None,
) -> ndarray:
    """Returns the array sorted along an axis, or flattened and sorted if `axis` is None.

    As numpy.sort, with two additions: `descending`, and `out` for the result (`out=a` sorts in
    place). NaN and NaT go last in both directions.

    >>> sort([3.0, float("nan"), 1.0, 2.0], descending=True)
    array([ 3.,  2.,  1., nan])
    """
    a = asanyarray(a)
    is_stable = (kind is not None or stable is not None) and _wants_stable(kind, stable)
    if axis is None:
        a, axis = a.ravel(), -1
    axis = normalize_axis_index(axis, a.ndim)
    if out is not None:
        _check_out(out, a)
    kernels = _kernels_for(a, order)
    if kernels is None:
        result = foreign.sort(a, axis, order, is_stable, descending)
    else:
        direct = out is not None and out.dtype == a.dtype and foreign.is_plain(type(out))
        result = out if direct and out is not None else empty_like(a)
        kernels.sort.along(
            axis, a, result, kernels.falling if descending else kernels.rising, is_stable
        )
    if out is None or out is result:
        return result
    out[...] = result
    return out


def _check_out(out: Any, a: ndarray) -> None:
    if not isinstance(out, ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    if out.shape != a.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {a.shape}")
    if out.dtype != a.dtype and not np.can_cast(a.dtype, out.dtype):
        raise TypeError(f"out has dtype {out.dtype}, which cannot hold every {a.dtype}")


def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: Fields = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> ndarray:
    """Returns the indices that sort the array along an axis.

    As numpy.argsort, but ties always keep their order, with `descending` too. NaN and NaT go last.

    >>> argsort([2, 1, 2, 3], descending=True)
    array([3, 0, 2, 1])
    """
    a = asanyarray(a)
    if kind is not None or stable is not None:
        _wants_stable(kind, stable)
    if axis is None or a.ndim == 0:
        a, axis = a.ravel(), -1 if axis is None else axis
    axis = normalize_axis_index(axis, a.ndim)
    kernels = _kernels_for(a, order)
    if kernels is None:
        return foreign.argsort(a, axis, order, descending)
    indices = empty_like(a, _INDEX)
    kernels.argsort.along(axis, a, indices, kernels.falling if descending else kernels.rising)
    return indices


def top_k(
    a: ArrayLike,
    k: int,
    /,
    *,
    axis: int | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> TopK:
    """Returns the k largest or smallest elements along an axis, and their indices.

    Ties go to the lowest index, and NaN and NaT are picked only when numbers run out. The best
    comes first, even with `sorted=False`.

    >>> top_k([4, 9, 1, 9], 3)
    TopK(values=array([9, 9, 4]), indices=array([1, 3, 0]))
    """
    a, k = asanyarray(a), operator.index(k)
    if mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', not {mode!r}")
    if axis is None:
        a, axis = a.ravel(), -1
    axis = normalize_axis_index(axis, a.ndim)
    shape = list(a.shape)
    if not 0 <= k <= shape[axis]:
        raise ValueError(f"k must be from 0 to {shape[axis]}, the length of the axis, not {k}")
    kernels = _kernels_for(a, None)
    if kernels is None:
        indices = foreign.argsort(a, axis, None, mode == "largest").take(range(k), axis)
        return TopK(np.take_along_axis(a, indices, axis), indices)
    shape[axis] = k
    values, indices = np.empty_like(a, shape=shape), np.empty_like(a, _INDEX, shape=shape)
    kernels.top_k.along(
        axis, a, values, indices, kernels.falling if mode == "largest" else kernels.rising
    )
    return TopK(values, indices)
