"""Fourier, cosine and sine transforms. fourier.py and kinds.py hold the mathematics, transforms.py
says what is computed, and importing a module adds its rules."""

from . import batches, model, real
from .transforms import dft, hermitian_dft, real_dft, trigonometric

__all__ = ["batches", "dft", "hermitian_dft", "model", "real", "real_dft", "trigonometric"]
