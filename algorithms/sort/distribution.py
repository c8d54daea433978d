"""One pass of a distribution sort: count the buckets, add the counts up, move (Seward, 1954)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pbgen.lang import View, fill, inline, parallel_range, part, scratch

MOST_BUCKETS = 1 << 16
BLOCK = 1024


@inline
def distribute(
    length: int,
    buckets: int,
    pieces: int,
    bucket_of: Callable[[int], Any],
    item: Callable[[int], Any],
    dst: View,
) -> View:
    """Stores each item(i) in its bucket's part of `dst`, stably. Returns the buckets' borders."""
    labels = scratch(np.uint16, length)
    next_free = scratch(int, pieces, buckets + 8)  # a cache line apart
    for piece in parallel_range(pieces):
        own, counts = part(length, pieces, piece), next_free[piece]
        fill(counts, 0)
        for start in range(own.start, own.stop, BLOCK):
            block = range(start, min(start + BLOCK, own.stop))
            for i in block:  # apart from the counting, so that the C compiler can vectorise it
                labels[i] = np.uint16(bucket_of(i))
            for i in block:
                counts[labels[i]] += 1
    borders, total = scratch(int, buckets + 1), 0
    for bucket in range(buckets):
        borders[bucket] = total
        for piece in range(pieces):
            next_free[piece, bucket], total = total, total + next_free[piece, bucket]
    borders[buckets] = total
    for piece in parallel_range(pieces):
        own, places = part(length, pieces, piece), next_free[piece]
        for i in range(own.start, own.stop):
            bucket, moved = labels[i], item(i)
            place = places[bucket]
            dst[place], places[bucket] = moved, place + 1
    return borders
