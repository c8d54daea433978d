"""Complex numbers. They exist only while staging: the IR sees their two parts."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

COMPLEX = (complex, np.complexfloating)


class _Parts(NamedTuple):
    real: Any
    imag: Any


class Complex(_Parts):
    """Each part is a scalar, or a vector that holds that part of several numbers."""

    __array_ufunc__ = None  # NumPy scalars leave mixed arithmetic to us

    @classmethod
    def of(cls, number: Any) -> "Complex":
        return cls(number.real, number.imag)

    @property
    def dtype(self) -> np.dtype:
        return np.promote_types(self.real.dtype, np.complex64)

    def conjugate(self) -> "Complex":
        return Complex(self.real, -self.imag)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __eq__(self, other: Any) -> Any:
        return (self.real == other.real) & (self.imag == other.imag)

    def __ne__(self, other: Any) -> Any:
        return (self.real != other.real) | (self.imag != other.imag)

    def __neg__(self) -> "Complex":
        return Complex(-self.real, -self.imag)

    def __add__(self, other: Any) -> "Complex":
        return Complex(
            self.real + other.real, self.imag + other.imag if is_complex(other) else self.imag
        )

    def __sub__(self, other: Any) -> "Complex":
        return self + -other

    def __rsub__(self, other: Any) -> "Complex":
        return -self + other

    def __mul__(self, other: Any) -> "Complex":
        """A real factor scales each part, so an infinite part does not make the other NaN."""
        if not is_complex(other):
            return Complex(self.real * other, self.imag * other)
        return Complex(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def __radd__(self, other: Any) -> "Complex":
        return self + other

    def __rmul__(self, other: Any) -> "Complex":
        return self * other

    def _has_no_order(self, other: Any) -> Any:
        raise TypeError("complex numbers have no order")

    __lt__ = __le__ = __gt__ = __ge__ = _has_no_order


def is_complex(number: Any) -> bool:
    return isinstance(number, (Complex, *COMPLEX))


@cache
def real_dtype(dtype: Any) -> np.dtype:
    """That of a complex dtype's parts. Any other dtype is its own."""
    return np.dtype(dtype).type().real.dtype
