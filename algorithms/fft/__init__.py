"""Fourier, cosine and sine transforms. fourier.py and kinds.py hold the mathematics, transforms.py
says what is computed, and importing a module adds its rules."""

from . import batches, dimensions, halves, model, real, short
from .transforms import (
    dft,
    dft_2d,
    hermitian_dft,
    hermitian_dft_2d,
    real_dft,
    real_dft_2d,
    trigonometric,
    trigonometric_2d,
)

__all__ = [
    "batches", "dft", "dft_2d", "dimensions", "halves", "hermitian_dft", "hermitian_dft_2d",
    "model", "real", "real_dft", "real_dft_2d", "short", "trigonometric", "trigonometric_2d",
]  # fmt: skip
