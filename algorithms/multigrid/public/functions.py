"""Poisson's and Helmholtz's equations on boxes."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .solver import ConvergenceError, Poisson, SolveInfo

__all__ = ["ConvergenceError", "Poisson", "SolveInfo", "poisson"]

_OF_THE_PROBLEM = inspect.getfullargspec(Poisson).kwonlyargs


def poisson(f: ArrayLike, **options: Any) -> Any:
    """Builds a `Poisson` of the shape of `f`, and solves. The options are those of both steps.

    >>> poisson([[2.0, 2.0], [2.0, 2.0]]).round(6)
    array([[1., 1.],
           [1., 1.]])
    """
    f, problem = np.asanyarray(f), {k: options.pop(k) for k in _OF_THE_PROBLEM if k in options}
    return Poisson(f.shape, **problem).solve(f, **options)
