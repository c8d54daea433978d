"""What NumPy computes for us: complex, long double, text, objects, records and masked arrays."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index


def is_plain(kind: type[np.ndarray]) -> bool:
    """Whether a subclass sorts as an ndarray does."""
    methods = ("sort", "argsort", "__array_function__")
    return kind is np.ndarray or all(
        getattr(kind, name) is getattr(np.ndarray, name) for name in methods
    )


def sort(a: np.ndarray, axis: int, order: Any, stable: bool, descending: bool) -> np.ndarray:
    if descending or np.ma.isMaskedArray(a):
        return np.take_along_axis(a, argsort(a, axis, order, descending), axis)
    return np.sort(a, axis, "stable" if stable else None, order)


def argsort(a: np.ndarray, axis: int, order: Any, descending: bool) -> np.ndarray:
    axis = normalize_axis_index(axis, a.ndim)
    indices = np.argsort(np.flip(a, axis) if descending else a, axis, "stable", order)
    if descending:  # mirroring input and result reverses the values but not the ties
        indices = a.shape[axis] - 1 - np.flip(indices, axis)
    elif not np.ma.isMaskedArray(a):
        return indices
    lateness = np.take_along_axis(_lateness(a, order), indices, axis)
    return np.take_along_axis(indices, np.argsort(lateness, axis, "stable"), axis)


def _lateness(a: np.ndarray, order: Any) -> np.ndarray:
    """0 for a value, 1 for NaN or NaT (of a record, in the field that leads), and 2 if masked."""
    if a.dtype.names:
        field = _lateness(a[np.atleast_1d(order or a.dtype.names)[0]], None)
        return field.max(tuple(range(a.ndim, field.ndim)), initial=0)
    is_nan = np.isnan(np.asarray(a)) if a.dtype.kind in "fcmMT" else np.zeros(a.shape, bool)
    return np.where(np.ma.getmask(a), 2, is_nan)
