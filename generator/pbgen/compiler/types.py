"""The types of the IR. Elements are NumPy dtypes, so authors have no new names to learn."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from pbgen.errors import CompileError

DTYPES = tuple(map(np.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8 c8 c16".split()))  # noqa: SIM905


@dataclass(frozen=True)
class Type:
    """A mask's dtype is the signed integer as wide as the lanes that it selects. Only memory is
    complex: a complex number is staged as two reals."""

    kind: Literal["scalar", "vector", "mask", "pointer"]
    dtype: np.dtype
    lanes: int = 1

    def __str__(self) -> str:
        return {
            "scalar": f"{self.dtype}",
            "vector": f"vector of {self.lanes} {self.dtype}",
            "mask": f"mask of {self.lanes} lanes",
            "pointer": f"view of {self.dtype}",
        }[self.kind]

    @property
    def bits(self) -> int:
        return 8 * self.dtype.itemsize

    @property
    def element(self) -> "Type":
        return scalar(self.dtype)

    @property
    def condition(self) -> "Type":
        """The type of a comparison between two of these."""
        if self.kind != "vector":
            return BOOL
        return Type("mask", np.dtype(f"i{self.dtype.itemsize}"), self.lanes)


def as_dtype(spelling: Any) -> np.dtype:
    dtype = np.dtype(spelling)
    if dtype not in DTYPES:
        raise CompileError(f"the language has no {dtype}; it has {', '.join(map(str, DTYPES))}")
    return dtype


@cache
def scalar(dtype: Any) -> Type:
    return Type("scalar", as_dtype(dtype))


@cache
def pointer(dtype: Any) -> Type:
    return Type("pointer", as_dtype(dtype))


@cache
def widens(source: np.dtype, target: np.dtype) -> bool:
    """Whether a conversion needs no spelling out: it is exact, and integers stay integers."""
    same_family = source.kind == "b" or (source.kind == "f") == (target.kind == "f")
    return same_family and bool(np.can_cast(source, target))


BOOL = scalar(bool)
INDEX = scalar(np.int64)
REAL = scalar(np.float64)
