"""Sorts as many keys as fit in the vector registers, without a branch on any of them."""

import numpy as np

from pbgen.lang import (
    PowerOfTwo,
    Scalar,
    Static,
    Switch,
    View,
    function,
    knob,
    lanes,
    largest,
    load,
    load_first,
    rotate,
    store,
    store_first,
    unroll,
)

from .bitonic import sort_vectors
from .keys import distance
from .transforms import sort_keys

ROWS = knob("rows", PowerOfTwo(8, 32), lambda machine: machine.vector_registers, static=True)

# Positive doubles order as their bits do, and few CPUs have as quick a min for 64-bit integers.
AS_DOUBLES = knob("as_doubles", Switch(), lambda machine: machine.vector_bytes >= 32)
LEAST_NORMAL, INFINITY = 0x001 << 52, 0x7FF << 52


@sort_keys.rule(where=lambda n, dtype: n <= ROWS * lanes(dtype))
def network(keys: View, spare: View, low: Scalar, high: Scalar, to_spare: bool) -> None:
    out = spare if to_spare else keys
    for rows in [2**k for k in range(1, ROWS.bit_length())]:
        if len(keys) <= rows * lanes(keys.dtype):
            if (
                keys.dtype == np.int64
                and AS_DOUBLES
                and distance(low, high) < INFINITY - LEAST_NORMAL
            ):
                sort_in_registers(keys, out, rows, np.float64, low - LEAST_NORMAL)
            else:
                sort_in_registers(keys, out, rows, keys.dtype, None)
            return


@function
def sort_in_registers(
    keys: View, out: View, rows: Static[int], dtype: object, bias: Scalar
) -> None:
    """Pads with the largest value. With more than two rows, over half of them are full."""
    length, width = len(keys), lanes(dtype)
    full = rows // 2 if rows > 2 else 0
    offset = 0 if bias is None else bias
    padding = largest(dtype).view(keys.dtype) + offset
    vectors = [load(keys, row * width) for row in range(full)]
    vectors += [load_first(keys, row * width, padding) for row in range(full, rows)]
    vectors = sort_vectors([(vector - offset).view(dtype) for vector in vectors])
    vectors = [vector.view(keys.dtype) + offset for vector in vectors]
    if not full and length < width:
        store_first(out, 0, vectors[0])
        return
    # Masked stores are slow on some CPUs. A row that would overhang is moved back to end with
    # `out`, which puts its padding where an earlier row is stored next.
    for row in unroll(rows - 1, -1, -1):
        overhang = max((row + 1) * width - length, 0) if row >= full else 0
        store(
            out,
            row * width - overhang,
            rotate(vectors[row], overhang) if row >= full else vectors[row],
        )
