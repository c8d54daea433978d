"""The rules for one dense matrix. They differ in how they reach tridiagonal form."""

from typing import Any

from pbgen.lang import (
    Enum,
    LogInteger,
    PowerOfTwo,
    View,
    function,
    inline,
    knob,
    lanes,
    scratch,
    sqrt,
)

from ..matmul.elements import parts
from .back import Reflectors, in_blocks, reflect, to_columns, turn_rows
from .bands import chase, new_band, reflectors_in, to_band, undo_chase
from .hermitian import working_copy
from .public.requests import TUNED, Wanted
from .reduction import blocked, unblocked
from .rows import squared
from .scaling import tiny
from .subsets import solve
from .transforms import eigenpairs, eigenvalues

BLOCK = knob("block", Enum(2, 12, 16, 24, 32, 48), 24, of=eigenvalues)
# The rows that are left to the unblocked steps: a triangle that stays in the second cache.
UNBLOCKED = knob(
    "unblocked",
    LogInteger(1, 2048),
    lambda machine, dtype: (2 * machine.l2_bytes / dtype.itemsize) ** 0.5,
    of=eigenvalues,
)
BAND_VECTORS = knob(
    "band_vectors",
    PowerOfTwo(1, 8),
    lambda machine, dtype: 32 // parts(dtype) / machine.lanes(dtype),
    of=eigenvalues,
)
REFLECTED = knob(
    "reflected", Enum(6, 12, 24, 48), lambda: {0: 6, 48: 12, 200: 24, 800: 48}, by_size=True
)

IN_ONE_GO, IN_BLOCKS, IN_TWO_STAGES = range(3)


@inline
def decompose(
    a: View, w: View, v: Any, found: View, wanted: Wanted, conjugate: bool, how: int
) -> None:
    """Without `v`, the eigenvalues alone."""
    n, real = len(a), w.dtype
    work, scale = working_copy(a, conjugate)
    d, e, b = scratch(real, n), scratch(a.dtype, max(n - 1, 0)), 1
    if how == IN_TWO_STAGES:
        b = BAND_VECTORS * lanes(a.dtype)
        band, kept = (
            new_band(n, b, a.dtype),
            scratch(a.dtype, 0 if v is None else reflectors_in(n, b), b),
        )
        to_band(work, n, band, b)
        chase(band, n, b, d, e, kept)
    elif how == IN_BLOCKS:
        blocked(work, n, d, e, BLOCK, UNBLOCKED)
    else:
        unblocked(work, n, d, e)
    beside, phases = e, e[:0]
    if a.dtype.kind == "c":
        beside, phases = scratch(real, len(e)), scratch(a.dtype, n)
        make_real(e, beside, phases)
    z, rows = solve(d, beside, scale, w, v is not None, wanted, TUNED)
    found[0] = len(rows)
    if v is not None:
        reflectors = in_blocks(work[:n, :n], b, REFLECTED)
        chased = kept if how == IN_TWO_STAGES else None
        to_columns(z, rows, v, lambda panel: transform_back(panel, phases, chased, reflectors))


def transform_back(panel: View, phases: View, chased: Any, reflectors: Reflectors) -> None:
    if panel.dtype.kind == "c":
        turn_rows(panel, phases)
    if chased is not None:
        undo_chase(chased, panel)
    reflect(reflectors, panel)


@function
def make_real(e: View, sizes: View, phases: View) -> None:
    """The tridiagonal matrix is diag(phases) times a real one times diag(phases)*."""
    for i in range(len(phases)):
        phases[i] = 1
        if i > 0:
            square = squared(e[i - 1])
            sizes[i - 1] = sqrt(square) if square > tiny(sizes.dtype) else 0
            if sizes[i - 1] > 0:
                phase = phases[i - 1] * e[i - 1].conjugate()
                phases[i] = phase * (1 / sqrt(squared(phase)))


@eigenpairs.fallback
def fused_pairs(a: View, w: View, v: View, found: View, wanted: Wanted, conjugate: bool) -> None:
    decompose(a, w, v, found, wanted, conjugate, IN_ONE_GO)


@eigenpairs.rule
def blocked_pairs(a: View, w: View, v: View, found: View, wanted: Wanted, conjugate: bool) -> None:
    decompose(a, w, v, found, wanted, conjugate, IN_BLOCKS)


@eigenpairs.rule
def banded_pairs(a: View, w: View, v: View, found: View, wanted: Wanted, conjugate: bool) -> None:
    decompose(a, w, v, found, wanted, conjugate, IN_TWO_STAGES)


@eigenvalues.fallback
def fused_values(a: View, w: View, found: View, wanted: Wanted) -> None:
    decompose(a, w, None, found, wanted, False, IN_ONE_GO)


@eigenvalues.rule
def blocked_values(a: View, w: View, found: View, wanted: Wanted) -> None:
    decompose(a, w, None, found, wanted, False, IN_BLOCKS)


@eigenvalues.rule
def banded_values(a: View, w: View, found: View, wanted: Wanted) -> None:
    decompose(a, w, None, found, wanted, False, IN_TWO_STAGES)
