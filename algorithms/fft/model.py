"""Where the search starts."""

import numpy as np

from pbgen.lang import Machine, Seed

from .batches import across, in_cache, in_panels
from .halves import reduced
from .real import hermitian_reduced, real_reduced
from .short import LONGEST_SUM, hermitian_codelet, multiplied, real_codelet
from .transforms import dft, hermitian_dft, real_dft, trigonometric


@dft.model
def panels_once_a_line_outgrows_the_cache(machine: Machine, dtype: np.dtype) -> Seed:
    """A line has vectors of its own once it is a square of them. It is in the second cache four
    times over: as input, work, twiddles and output."""
    side, cached = machine.lanes(dtype) // 2, machine.l2_bytes // (8 * dtype.itemsize)
    return Seed(
        serial={0: across, max(side * side, 17): in_cache, 4 * cached: in_panels},
        parallel={0: None, cached // 2 + 1: in_panels},
    )


def beyond_matrices(machine: Machine, dtype: np.dtype) -> int:
    return max(LONGEST_SUM + 1, 4 * machine.lanes(dtype))


@real_dft.model
def real_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    return Seed({0: real_codelet, beyond_matrices(machine, dtype): real_reduced})


@hermitian_dft.model
def hermitian_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    return Seed({0: hermitian_codelet, beyond_matrices(machine, dtype): hermitian_reduced})


@trigonometric.model
def trigonometric_by_length(machine: Machine, dtype: np.dtype) -> Seed:
    """A product takes n / lanes instructions an element; the sweeps and passes, about four."""
    return Seed({0: multiplied, 4 * machine.lanes(dtype) + 1: reduced})
