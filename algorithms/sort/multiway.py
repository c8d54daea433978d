"""Sample sort (Frazer and McKellar, 1970): divide by value, around many pivots at once.

The pivots are a sample's quantiles, rounded to a fine grid over their range. A key's bucket is
then one look in a table, instead of a search.
"""

from typing import Any

import numpy as np

from pbgen.lang import PowerOfTwo, View, knob, scratch, tasks

from .cached import draw_sorted
from .distribution import distribute
from .keys import key_dtype, key_of
from .public.orders import Order
from .radix import clamped_digit, digits, sort_buckets
from .transforms import sort

WAYS = knob(
    "ways",
    PowerOfTwo(4, 256),
    lambda machine: machine.l1d_bytes // (2 * machine.line_bytes),
    by_size=True,
)
OVERSAMPLING, GRID_BITS = 8, 15


@sort.rule(where=lambda n, src, dst: n >= OVERSAMPLING * WAYS and not src.starts_at(dst))
def multiway(src: View, dst: View, order: Order) -> Any:
    ways = WAYS
    sample = scratch(key_dtype(src.dtype), OVERSAMPLING * ways)
    draw_sorted(src, sample, order)
    pivots = sample[OVERSAMPLING // 2 :: OVERSAMPLING]
    low, high = pivots[0], pivots[-1]
    if low == high:
        return NotImplemented
    shift, cells = digits(low, high, min(GRID_BITS, len(src).bit_length() - 2))
    bucket_of_cell, bucket = scratch(np.uint8, cells), 0
    for cell in range(cells):
        while bucket + 1 < ways and clamped_digit(pivots[bucket + 1], low, high, shift) <= cell:
            bucket += 1
        bucket_of_cell[cell] = np.uint8(bucket)
    borders = distribute(
        len(src), ways, tasks(len(src)),
        lambda i: bucket_of_cell[clamped_digit(key_of(src[i], order), low, high, shift)],
        lambda i: src[i], dst,
    )  # fmt: skip
    sort_buckets(dst, borders, order)
    return None
