"""The backend for scipy.fft."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import conventions

_LAST = ("norm", "overwrite_x", "workers", "orthogonalize")


class ScipyBackend:
    """Makes scipy.fft compute with this module. What it lacks is left to SciPy's other backends.

    >>> import scipy.fft
    >>> with scipy.fft.set_backend(scipy_backend):
    ...     scipy.fft.rfft([1, 2, 3, 4])
    array([10.+0.j, -2.+2.j, -2.+0.j])
    """

    __ua_domain__ = "numpy.scipy.fft"

    def __init__(self, functions: Mapping[str, Callable[..., Any]]) -> None:
        self._functions = functions

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cache that set_backend leaves here, which does not pickle."""
        return ScipyBackend, (self._functions,)

    def __ua_function__(self, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = method.__name__
        if name not in self._functions:
            return NotImplemented
        is_fourier, is_many = "fft" in name, name[-1] in "2n"
        rest = ("s", "axes", *_LAST) if is_many else ("n", "axis", *_LAST)
        given = (
            dict(zip(("x", *rest) if is_fourier else ("x", "type", *rest), args, strict=False))
            | kwargs
        )
        x = given.pop("x")
        if given.pop("plan", None) or not conventions.is_ours(x):
            return NotImplemented
        x = conventions.floating(x)
        if is_fourier and is_many:
            axes = given.get("axes", (-2, -1) if name[-1] == "2" else None)
            given["s"], given["axes"] = conventions.scipy_axes(x.ndim, given.get("s"), axes)
            if "r" in name and not given["axes"]:
                raise ValueError("at least 1 axis must be transformed")
            # From one element on the real axis SciPy makes one point, where NumPy raises.
            if name[:2] == "ir" and given["s"] is None and x.shape[given["axes"][-1]] == 1:
                given["s"] = [x.shape[axis] for axis in given["axes"]]
        return self._functions[name](np.asarray(x), **given)
