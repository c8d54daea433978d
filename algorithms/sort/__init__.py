"""Sorting. transforms.py says what is computed; importing a module adds its rules."""

from . import (
    cached,
    counting,
    features,
    heap,
    insertion,
    lines,
    merge,
    misplaced,
    model,
    multiway,
    network,
    packed,
    quick,
    radix,
    runs,
    selection,
)
from .transforms import argsort, argsort_lines, sort, sort_keys, sort_lines, top_k, top_k_lines

__all__ = [
    "argsort", "argsort_lines", "cached", "counting", "features", "heap", "insertion", "lines",
    "merge", "misplaced", "model", "multiway", "network", "packed", "quick", "radix", "runs",
    "selection", "sort", "sort_keys", "sort_lines", "top_k", "top_k_lines",
]  # fmt: skip
