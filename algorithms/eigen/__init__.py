"""Eigensolvers. transforms.py says what is computed; importing a module adds its rules."""

from . import bisection, dense, divide, model, qr, stacks, subsets
from .transforms import (
    any_tridiagonal,
    eigenpairs,
    eigenvalues,
    some_pairs,
    some_values,
    stacked_pairs,
    stacked_values,
    tridiagonal,
    tridiagonal_ends,
    tridiagonal_values,
)

__all__ = [
    "any_tridiagonal", "bisection", "dense", "divide", "eigenpairs", "eigenvalues", "model", "qr",
    "some_pairs", "some_values", "stacked_pairs", "stacked_values", "stacks", "subsets",
    "tridiagonal", "tridiagonal_ends", "tridiagonal_values",
]  # fmt: skip
