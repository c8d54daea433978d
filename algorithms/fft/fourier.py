"""The discrete Fourier transform and its factorizations, as in Van Loan (1992).

No butterfly is written anywhere: DFT(2) has no rule, so its code comes from the definition.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from sympy import isprime, primitive_root

from pbgen.lang.formulas import (
    Diagonal,
    Formula,
    I,
    Matrix,
    Permute,
    Stride,
    Twiddle,
    direct_sum,
    factor_pairs,
    kron,
    linear,
    root,
)

Formulas = Iterator[Formula]


@linear
def DFT(k: Any, j: Any, n: int) -> Any:
    return root(k * j, n)


@DFT.rule
def decimation_in_time(n: int) -> Formulas:
    """Cooley and Tukey (1965)."""
    for r, s in factor_pairs(n):
        yield kron(DFT(r), I(s)) @ Twiddle(r, s) @ kron(I(r), DFT(s)) @ Stride(s, r)


@DFT.rule
def decimation_in_frequency(n: int) -> Formulas:
    for r, s in factor_pairs(n):
        yield Stride(r, s) @ kron(I(r), DFT(s)) @ Twiddle(r, s) @ kron(DFT(r), I(s))


@DFT.rule
def four_step(n: int) -> Formulas:
    """Both transforms run down columns, with a transposition between them."""
    for r, s in factor_pairs(n):
        yield kron(DFT(r), I(s)) @ Twiddle(r, s) @ Stride(s, r) @ kron(DFT(s), I(r))


@DFT.rule
def stockham(n: int) -> Formulas:
    """Every pass runs down columns and sorts as it goes, so none is left to reverse digits."""
    for r in (r for r in (2, 3, 4, 5, 8) if r < n == r ** round(math.log(n, r))):
        formula: Formula = kron(DFT(r), I(n // r))
        for done in (r**k for k in range(1, round(math.log(n, r)))):
            step = kron(DFT(r), I(done)) @ Twiddle(r, done) @ Stride(done, r)
            formula = kron(step, I(n // (r * done))) @ formula
        yield formula


@DFT.rule
def split_radix(n: int) -> Formulas:
    """Radix 2 for the even elements and radix 4 for the odd ones (Duhamel and Hollmann, 1984)."""
    if n % 4 == 0 and n > 4:
        half, quarter, k = n // 2, n // 4, np.arange(n // 4)
        odd = (
            kron(Diagonal([1, -1j]) @ DFT(2), I(quarter))
            @ Diagonal([*root(k, n), *root(3 * k, n)])
            @ kron(I(2), DFT(quarter))
            @ Stride(quarter, 2)
        )
        yield kron(DFT(2), I(half)) @ direct_sum(DFT(half), odd) @ Stride(half, 2)


@DFT.rule
def prime_factor(n: int) -> Formulas:
    """Coprime factors need no twiddles, by the Chinese remainder theorem (Good, 1958)."""
    for r, s in factor_pairs(n):
        if math.gcd(r, s) == 1:
            ruritanian = Permute((a * s + b * r) % n for a in range(r) for b in range(s))
            yield Permute(k % r * s + k % s for k in range(n)) @ kron(DFT(r), DFT(s)) @ ruritanian


@DFT.rule
def conjugate_pairs(n: int) -> Formulas:
    """The sum of x[j] and x[-j] meets only cosines, and their difference only sines."""
    if n > 2 and isprime(n):
        half = range(n // 2 + 1)
        roots = root(np.outer(half, half), n)
        paired = Permute([*half, *(n - j for j in half[1:])])
        fold = direct_sum(I(1), kron(DFT(2), I(n // 2)))
        products = direct_sum(Matrix(roots.real), Matrix(1j * roots.imag[1:, 1:]))
        yield paired.T @ fold @ products @ fold @ paired


def hankel(entries: Any) -> Formula:
    """The matrix of entries[(k + j) % m]. Two forward transforms diagonalize it."""
    m = len(entries)
    return DFT(m) @ Diagonal(DFT(m).dense().conj() @ entries / m) @ DFT(m)


@DFT.rule
def rader(n: int) -> Formulas:
    """Ordered by the powers of a generator, all but one row and column are a Hankel matrix
    (Rader, 1968). The first element joins in at the zero frequency."""
    if n > 2 and isprime(n):
        powers = [pow(primitive_root(n), j, n) for j in range(n - 1)]
        _, kernel, _ = hankel(root(powers, n)).parts
        zero = Matrix([[1, 1], [1, kernel.dense()[0, 0]]])
        middle = direct_sum(zero, Diagonal(kernel.dense().diagonal()[1:]))
        order, rest = Permute([0, *powers]), direct_sum(I(1), DFT(n - 1))
        yield order.T @ rest @ middle @ rest @ order


@DFT.rule
def bluestein(n: int) -> Formulas:
    """2 j k = (j + k)^2 - j^2 - k^2, so between two chirps lies a Hankel matrix, which may be
    padded to any length (Bluestein, 1970)."""
    if n > 2 and isprime(n):
        m = 1 << (2 * n - 2).bit_length()
        chirp, pad = Diagonal(root(-(np.arange(n) ** 2), 2 * n)), np.eye(m, n)
        yield chirp @ Matrix(pad.T) @ hankel(root(np.arange(m) ** 2, 2 * n)) @ Matrix(pad) @ chirp


@linear
def MDFT(k: Any, j: Any, *shape: int) -> Any:
    """In several dimensions, on an array in row-major order."""
    axes = zip(np.unravel_index(k, shape), np.unravel_index(j, shape), shape, strict=True)
    return math.prod(root(k * j, n) for k, j, n in axes)


@MDFT.rule
def row_column(*shape: int) -> Formulas:
    yield kron(*map(DFT, shape))
