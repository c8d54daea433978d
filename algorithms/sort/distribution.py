"""One pass of a distribution sort: count each bucket, add the counts up, and move (Seward, 1954)."""

from collections.abc import Callable
from typing import Any

from pbgen.lang import View, fill, inline, parallel_range, part, scratch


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
    next_free = scratch(int, pieces, buckets + 8)  # a cache line apart
    for piece in parallel_range(pieces):
        own, counts = part(length, pieces, piece), next_free[piece]
        fill(counts, 0)
        for i in range(own.start, own.stop):
            counts[bucket_of(i)] += 1
    borders, total = scratch(int, buckets + 1), 0
    for bucket in range(buckets):
        borders[bucket] = total
        for piece in range(pieces):
            next_free[piece, bucket], total = total, total + next_free[piece, bucket]
    borders[buckets] = total
    for piece in parallel_range(pieces):
        own, places = part(length, pieces, piece), next_free[piece]
        for i in range(own.start, own.stop):
            bucket, moved = bucket_of(i), item(i)
            place = places[bucket]
            dst[place], places[bucket] = moved, place + 1
    return borders
