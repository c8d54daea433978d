"""NumPy's conventions, for the functions that pbgen writes: promotion, `out`, and new results."""

import operator
from typing import Any

import numpy as np

from ._core import Kernel

_KINDS = "buifc"


class Kernels:
    """Those of one transform, by dtype and by accuracy level."""

    def __init__(self, name: str, names: dict[str, dict[Any, str]]) -> None:
        self._name = name
        self._kernels = {
            np.dtype(dtype): {
                level: [Kernel(own + end) for end in (["", ".verified"] if level else [""])]
                for level, own in levels.items()
            }
            for dtype, levels in names.items()
        }

    def dtype_for(self, *values: Any) -> np.dtype:
        """The narrowest that they can all be cast to safely; of their own kind if any is. Lists and
        Python's numbers have a kind, but no width."""
        typed = [np.asarray(value).dtype for value in values if hasattr(value, "dtype")]
        plain = [np.asarray(value) for value in values if not hasattr(value, "dtype")]
        weak = [x.dtype.type(0).item() if x.dtype.kind in _KINDS else x for x in plain if x.size]
        common = np.result_type(*typed, *weak) if typed or weak else next(iter(self._kernels))
        if common in self._kernels:
            return common
        if safe := [dtype for dtype in self._kernels if np.can_cast(common, dtype)]:
            return min(safe, key=lambda dtype: (_KINDS.index(dtype.kind), dtype.itemsize))
        if not typed and (alike := [dtype for dtype in self._kernels if _is_like(common, dtype)]):
            return max(alike, key=lambda dtype: dtype.itemsize)
        listed = ", ".join(map(str, self._kernels))
        raise TypeError(f"{self._name} takes {listed}, and {common} cannot be cast safely")

    def choose(self, dtype: np.dtype, accuracy: Any = None, verify: bool = False) -> Kernel:
        """For the least accurate level that is enough."""
        by_level = self._kernels[dtype]
        if None in by_level:
            return by_level[None][0]
        levels = list(by_level)
        meets = operator.ge if levels[0] <= levels[-1] else operator.le
        for level in levels:
            if meets(level, accuracy):
                return by_level[level][bool(verify)]
        raise ValueError(f"{self._name} has the accuracy levels {levels}; none reaches {accuracy}")


def _is_like(given: np.dtype, wanted: Any) -> bool:
    return np.can_cast(given, wanted, "same_kind") or given.kind + np.dtype(wanted).kind == "iu"


def real_part(value: Any) -> Any:
    return np.real(value) if hasattr(value, "dtype") else np.real(value).tolist()


def complex_of(dtype: np.dtype) -> np.dtype:
    return np.promote_types(dtype, np.complex64)


def read(name: str, value: Any, dtype: Any, ndim: int) -> np.ndarray:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError(f"{name} is a masked array, and its mask would be ignored")
    array = np.asarray(value)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension{'s' * (ndim > 1)}, not {array.ndim}")
    if array.size and not _is_like(array.dtype, dtype):
        raise TypeError(f"{name} holds {array.dtype}, which cannot be cast to {np.dtype(dtype)}")
    converted = array.astype(dtype, copy=False)
    if converted is not array and converted.dtype.kind in "iu" and (converted != array).any():
        raise OverflowError(f"{name} has values that do not fit in {converted.dtype}")
    return converted


def updated(name: str, value: Any, dtype: Any, ndim: int) -> np.ndarray:
    if not isinstance(value, np.ndarray) or not np.can_cast(value.dtype, dtype, "equiv"):
        raise TypeError(f"{name} is changed in place, so it must be an array of {np.dtype(dtype)}")
    read(name, value, value.dtype, ndim)
    return value


def number(value: Any, dtype: Any) -> Any:
    kind = np.dtype(dtype).kind
    if kind == "c":
        return complex(value).real, complex(value).imag
    return operator.index(value) if kind in "iu" else value


def size(name: str, value: Any) -> int:
    if operator.index(value) < 0:
        raise ValueError(f"{name} is a size, and cannot be {value}")
    return operator.index(value)


def outputs(out: Any, count: int) -> tuple[Any, ...]:
    given = out if isinstance(out, tuple) else (out,) * (count if out is None else 1)
    if len(given) != count:
        raise ValueError(f"out must have {count} entries, one for each result")
    return given


def output(given: Any, dtype: Any, *sizes: int) -> np.ndarray:
    shape = tuple([max(length, 0) for length in sizes])
    if given is None:
        return np.empty(shape, dtype)
    if updated("out", given, dtype, len(shape)).shape != shape:
        raise ValueError(f"out must have the shape {shape}, not {given.shape}")
    return given
