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
    if descending:
        return np.take_along_axis(a, argsort(a, axis, order, descending), axis)
    return np.sort(a, axis, "stable" if stable else None, order)


def argsort(a: np.ndarray, axis: int, order: Any, descending: bool) -> np.ndarray:
    if not descending:
        return np.argsort(a, axis, "stable", order)
    axis = normalize_axis_index(axis, a.ndim)
    # Sorting the mirror image and mirroring the result reverses the values but not the ties.
    indices = a.shape[axis] - 1 - np.flip(np.argsort(np.flip(a, axis), axis, "stable", order), axis)
    is_nan = np.isnan(np.asarray(a)) if a.dtype.kind in "fcmMT" else np.zeros(a.shape, bool)
    lateness = np.take_along_axis(np.where(np.ma.getmask(a), 2, is_nan), indices, axis)
    return np.take_along_axis(indices, np.argsort(lateness, axis, "stable"), axis)
