"""Tile and block sizes from the machine's figures. The capacity models are those made for ATLAS
(Yotov and others, 2005), and the nesting of blocks is BLIS's (Low and others, 2016).

Sizes count real elements, as a complex product runs on the real kernel.
"""

import math
from collections.abc import Callable

import numpy as np

from pbgen.lang import Machine, real_dtype

Tile = tuple[int, int]  # MU rows by NU vectors
TILES = ((6, 4), (8, 3), (12, 2), (4, 3), (6, 2))

# The lines that an NB x NB product needs, given the elements in a line.
Footprint = Callable[[int, int], int]


def all_three_tiles(nb: int, line: int) -> int:
    """No miss but the first of each line, whatever the order of the loops."""
    return math.ceil(3 * nb**2 / line)


def one_tile_under_lru(nb: int, line: int) -> int:
    """One operand stays, and a row of each other passes by. Ideally that is NB^2 + NB + 1 elements;
    but lines come whole, and LRU evicts a row only once the next has come in beside it."""
    return math.ceil(nb**2 / line) + 3 * math.ceil(nb / line) + 1


def largest_square(footprint: Footprint, capacity: int, machine: Machine, dtype: np.dtype) -> int:
    line, lines = max(machine.line_bytes // dtype.itemsize, 1), capacity // machine.line_bytes
    sides = range(math.isqrt(lines * line), 0, -1)
    return next((nb for nb in sides if footprint(nb, line) <= lines), 1)


def fits_registers(tile: Tile, machine: Machine) -> bool:
    """ATLAS asks for MU NU + MU + NU + latency <= NR. With fused multiply-adds and renaming, no
    product waits in a register, and the elements of `a` can take turns in one."""
    mu, nu = tile
    return mu * nu + nu + 1 <= machine.vector_registers


def register_tile(machine: Machine) -> Tile:
    """Enough independent sums to hide the latency, and then the most work for each load."""
    in_flight = machine.fma_latency_cycles * machine.fma_per_cycle
    return max(
        (tile for tile in TILES if fits_registers(tile, machine)),
        key=lambda tile: (min(math.prod(tile), in_flight), math.prod(tile) / sum(tile)),
    )


def block_depth(machine: Machine, dtype: np.dtype) -> int:
    """KC: a tile's rows of `a` must leave room in the first cache for `b` to stream by. Within
    that, a block that is twice as deep as wide moves least: `c` is read and written, `a` only read.
    """
    (rows, _), itemsize = register_tile(machine), real_dtype(dtype).itemsize
    return min(
        3 * machine.l1d_bytes // (4 * rows * itemsize), math.isqrt(machine.l2_bytes // itemsize)
    )


def block_width(machine: Machine, dtype: np.dtype) -> int:
    """NC: the packed block of `b` keeps half of the second cache, while `a` and `c` stream by."""
    return machine.l2_bytes // (2 * block_depth(machine, dtype) * real_dtype(dtype).itemsize)


def slab_height(machine: Machine, dtype: np.dtype) -> int:
    """MC: the slab of `a`, which all threads share, fills the last cache."""
    return machine.last_level_bytes // (block_depth(machine, dtype) * real_dtype(dtype).itemsize)


def strassen_cutoff(machine: Machine, dtype: np.dtype) -> int:
    """The side at which a level begins to pay. It saves an eighth of 2 n^3 operations, and moves
    about twenty more matrices of that side through memory."""
    bytes_per_flop = machine.bandwidth_gbs / max(machine.peak_gflops * machine.cores, 1e-3)
    return round(20 * 8 * 4 / max(bytes_per_flop, 1e-3) / (2 if dtype.kind == "c" else 1))
