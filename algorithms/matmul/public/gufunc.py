"""The rest of numpy.matmul's conventions: promotion, casting, subclasses, `axes` and `order`."""

from typing import Any

import numpy as np

_UNSET: Any = object()


def is_ours(*operands: Any) -> bool:
    """False for array subclasses with a meaning of their own, such as masked arrays."""
    arrays = (x for own in operands for x in (own if isinstance(own, tuple) else (own,)))
    return not any(
        isinstance(x, np.ma.MaskedArray)
        or (isinstance(x, np.ndarray) and type(x).__array_ufunc__ is not np.ndarray.__array_ufunc__)
        for x in arrays
    )


class Call:
    """Holds `a`, `b` and `out` as plain arrays of the one dtype that the product is taken in."""

    def __init__(
        self,
        a: Any,
        b: Any,
        out: Any,
        *,
        casting: Any = "same_kind",
        order: Any = "K",
        dtype: Any = None,
        subok: bool = True,
        signature: Any = None,
        axes: Any = _UNSET,
    ) -> None:
        (self._given,) = out if isinstance(out, tuple) else (out,)
        if not (self._given is None or isinstance(self._given, np.ndarray)):
            raise TypeError(f"out must be an array, not {type(self._given).__name__}")
        if dtype is not None and signature is not None:
            raise TypeError("cannot specify both 'signature' and 'dtype'")
        subclasses = [x for x in (a, b) if isinstance(x, np.ndarray) and type(x) is not np.ndarray]
        self._wrapper = max(subclasses * subok, key=lambda x: x.__array_priority__, default=None)
        a, b = np.asarray(a), np.asarray(b)
        target = None if self._given is None else np.asarray(self._given)
        self.dtype = np.matmul.resolve_dtypes(
            (a.dtype, b.dtype, None if target is None else target.dtype),
            signature=signature or (None, None, None if dtype is None else np.dtype(dtype)),
            casting=casting,
        )[2]
        np.empty_like(a, order=order, shape=0)  # raises as NumPy does
        self._is_fortran = order in ("F", "f") or (
            order in ("A", "a") and a.flags.f_contiguous and b.flags.f_contiguous
        )
        self._last = range(-(a.ndim > 1) - (b.ndim > 1), 0)
        self._axes = self._last
        if axes is not _UNSET:
            if not isinstance(axes, list):
                raise TypeError("axes should be a list")
            if len(axes) != 3:
                raise ValueError("axes should have an entry for each operand, and for the result")
            a, b = _axes_last(a, axes[0], min(a.ndim, 2)), _axes_last(b, axes[1], min(b.ndim, 2))
            self._axes = axes[2]
            target = target if target is None else _axes_last(target, axes[2], len(self._last))
        self._operands, self._target = (a, b), target

    @property
    def a(self) -> np.ndarray:
        return self._operands[0].astype(self.dtype, copy=False)

    @property
    def b(self) -> np.ndarray:
        return self._operands[1].astype(self.dtype, copy=False)

    @property
    def out(self) -> np.ndarray | None:
        if self._target is None or self._target.dtype == self.dtype:
            return self._target
        return np.empty(self._target.shape, self.dtype)

    def finish(self, result: Any) -> Any:
        if self._target is not None:
            if result is not self._target:
                np.copyto(self._target, result, casting="unsafe")
            return self._given
        if result.ndim:
            result = (
                np.moveaxis(result, self._last, self._axes) if self._axes != self._last else result
            )
            result = np.asfortranarray(result) if self._is_fortran else result
        if self._wrapper is None:
            return result
        return self._wrapper.__array_wrap__(np.asarray(result), None, result.ndim == 0)


def _axes_last(array: np.ndarray, axes: Any, count: int) -> np.ndarray:
    return np.moveaxis(array, axes, range(-count, 0))
