"""The Walsh-Hadamard transform, from its definition and one identity (Johnson and Püschel, 2000).

The tuner times rule trees for the sizes that are written out, and a radix for each size above them.
"""

from collections.abc import Iterator
from typing import Annotated, Any

import numpy as np

from pbgen.lang import In, Out, PowerOfTwo, Seed, Size, T, Training, View, copy, knob, transform
from pbgen.lang.formulas import Formula, I, Through, factor_pairs, kron, linear, multiply

n = Size("n")
RADIX = knob("radix", PowerOfTwo(2, 16), 8, static=True)
WRITTEN_OUT = [1 << bits for bits in range(7, 11)]


@linear
def WHT(k: Any, j: Any, n: int) -> Any:
    return 1 - 2 * (np.bitwise_count(k & j) & 1).astype(int)


@WHT.rule
def split(n: int) -> Iterator[Formula]:
    for r, s in factor_pairs(n):
        yield kron(WHT(r), WHT(s))


def arguments(pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype) -> Any:
    length = 1 << max(size - 1, 0).bit_length()
    return rng.integers(-9, 10, length).astype(dtype), np.empty(length, dtype)


@transform(dtypes=[np.float64, np.int32], training=Training(arguments, sizes=(64, 1 << 20)))
def wht(x: Annotated[In[T], n], y: Annotated[Out[T], n]) -> None:
    """Returns H x, where H is Sylvester's Hadamard matrix. The length is a power of two."""


@wht.fallback
def bit_by_bit(x: View, y: View) -> None:
    if n.bit_count() != 1:
        raise ValueError("the length must be a power of two")
    copy(x, y)
    for bit in range(n.bit_length() - 1):
        multiply(kron(I(n >> bit + 1), WHT(2), I(1 << bit)), y, y)


@wht.rule(default=True)
def written_out(x: View, y: View) -> Any:
    for size in WRITTEN_OUT:
        if n == size:
            multiply(WHT(size), x, y, threads=False)
            return None
    return NotImplemented


@wht.rule(where=lambda n: n.bit_count() == 1 and n >= RADIX * WRITTEN_OUT[0])
def recursive(x: View, y: View) -> None:
    multiply(kron(WHT(RADIX), Through(wht, n // RADIX)), x, y)


@wht.model
def recursive_above_the_written_out() -> Seed:
    return Seed({0: written_out, WRITTEN_OUT[-1] + 1: recursive})
