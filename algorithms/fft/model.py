"""Where the search starts."""

import numpy as np

from pbgen.lang import Machine, Seed

from .batches import across, in_cache, in_panels
from .real import (
    hermitian_multiplied,
    hermitian_reduced,
    multiplied,
    real_multiplied,
    real_reduced,
    reduced,
)
from .transforms import dft, hermitian_dft, real_dft, trigonometric


@dft.model
def panels_once_a_line_outgrows_the_cache(machine: Machine, dtype: np.dtype) -> Seed:
    """A line has vectors of its own once it is two squares of them. It is in the second cache four
    times over: as input, work, twiddles and output."""
    side, cached = machine.lanes(dtype) // 2, machine.l2_bytes // (8 * dtype.itemsize)
    return Seed(
        serial={0: across, max(2 * side * side, 32) + 1: in_cache, 4 * cached: in_panels},
        parallel={0: None, cached + 1: in_panels},
    )


def _shortest_reduced(machine: Machine, dtype: np.dtype) -> int:
    """A product takes n / lanes instructions an element; the sweeps and passes, about three."""
    return 3 * machine.lanes(dtype) + 1


@real_dft.model
def real_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    return Seed({0: real_multiplied, _shortest_reduced(machine, dtype): real_reduced})


@hermitian_dft.model
def hermitian_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    return Seed({0: hermitian_multiplied, _shortest_reduced(machine, dtype): hermitian_reduced})


@trigonometric.model
def trigonometric_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    return Seed({0: multiplied, _shortest_reduced(machine, dtype): reduced})
