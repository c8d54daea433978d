"""The backend for scipy.fft."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import conventions

_AFTER_THE_LENGTH = ("axis", "norm", "overwrite_x", "workers")
_AFTER_THE_SHAPE = ("axes", "norm", "overwrite_x", "workers")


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

    def __ua_function__(self, method: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        name = method.__name__
        is_fourier, is_many = "fft" in name, name[-1] in "2n"
        rest = ("s", *_AFTER_THE_SHAPE) if is_many else ("n", *_AFTER_THE_LENGTH)
        given = dict(zip(("x", *["type"] * (not is_fourier), *rest), args, strict=False)) | kwargs
        x = given.pop("x")
        if name not in self._functions or given.pop("plan", None) or not conventions.is_ours(x):
            return NotImplemented
        x = conventions.floating(x)
        if is_fourier and is_many:
            axes = given.get("axes", (-2, -1) if name[-1] == "2" else None)
            given["s"], given["axes"] = conventions.scipy_axes(x.ndim, given.get("s"), axes)
            if not given["axes"]:
                return NotImplemented
        return self._functions[name](np.asarray(x), **given)
