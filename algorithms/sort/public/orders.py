"""Every dtype and direction as signed integers of its width, so that they all share kernels."""

from typing import Any, NamedTuple

import numpy as np


class Order(NamedTuple):
    """A one-to-one map from an element's bits to a key that sorts as the element should.

    The methods work on NumPy arrays, and in rules on scalars and vectors.
    """

    flip: Any  # bits to invert: turns unsigned into signed, and rising into falling
    fold: Any  # bits to invert in a negative float, whose magnitude runs the wrong way
    shift: Any  # how many of the lowest keys wrap round to the top: NaT, and NaNs with a sign

    def encode(self, bits: Any) -> Any:
        return self._folded(bits ^ self.flip) - self.shift

    def decode(self, key: Any) -> Any:
        return self._folded(key + self.shift) ^ self.flip

    def _folded(self, x: Any) -> Any:
        return x ^ (self.fold & (x >> (8 * x.dtype.itemsize - 1)))


def order_of(dtype: np.dtype, descending: bool) -> Order:
    sign = -(1 << (8 * dtype.itemsize - 1))
    if dtype.kind == "f":
        return Order(sign if descending else 0, ~sign, (1 << np.finfo(dtype).nmant) - 1)
    flip = sign if dtype.kind in "bu" else 0
    # NaT is the lowest integer, so inverting already puts it last.
    return Order(~flip, 0, 0) if descending else Order(flip, 0, int(dtype.kind in "mM"))
