"""The compiled binding, as a family's public functions see it. In a wheel it is `._core`."""

from collections.abc import Callable
from typing import Any

import numpy as np

class Kernel:
    """One instance of a transform, such as "sort[int64]".

    Arrays may have any layout, byte order and alignment, and outputs may overlap anything.
    With `bits`, an array of any dtype of the right width is passed as it is.
    """

    def __init__(self, name: str, bits: bool = False) -> None: ...
    def __call__(self, *arguments: Any) -> None: ...
    def along(self, axis: int, arguments: tuple[Any, ...], /) -> None:
        """Calls a transform of (planes, lines, n) arrays on arrays of any number of dimensions."""

def empty_like(prototype: np.ndarray, dtype: np.dtype | None = None) -> np.ndarray: ...
def get_num_threads() -> int: ...
def set_num_threads(count: int, /) -> None: ...
def traced(call: Callable[[], Any], tallies: np.ndarray) -> None: ...
