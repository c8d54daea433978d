"""Counting sort: with few different keys, count each and write it out that many times."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pbgen.lang import (
    PowerOfTwo,
    Scalar,
    View,
    fill,
    function,
    inline,
    knob,
    lanes,
    largest,
    parallel_range,
    part,
    scratch,
    smallest,
    splat,
    store,
    tasks,
    uninterrupted,
    unroll,
)

from .keys import bounds, distance, first_where, is_wide, key_dtype, key_of
from .public.orders import Order
from .transforms import sort

WIDEST_RANGE = 1 << 18
COPIES = 4  # of a small table, used in turn, so that equal neighbours do not wait for each other
SLOTS = knob(
    "slots",
    PowerOfTwo(256, 1 << 17),
    lambda: {0: 512, 1 << 14: 4096, 1 << 17: 1 << 15},
    by_size=True,
)


@inline
def write_out(dst: View, ends: View, element: Callable[[int], Scalar], is_only_copy: bool) -> None:
    """Fills `dst` with element(0) up to ends[0], element(1) from there to ends[1], and so on."""
    pieces, width = tasks(len(dst) // 4), lanes(dst.dtype)
    with uninterrupted(is_only_copy):
        for piece in parallel_range(pieces):
            own = part(len(dst), pieces, piece)
            at = own.start
            k = first_where(0, len(ends), lambda k: ends[k] > own.start)
            while at < own.stop:
                stop = min(ends[k], own.stop)
                if stop - at <= width <= own.stop - at:  # the next element overwrites the excess
                    store(dst, at, splat(element(k)))
                else:
                    fill(dst[at:stop], element(k))
                at, k = stop, k + 1


@inline
def key_range(src: View, order: Order) -> tuple[Scalar, Scalar]:
    if is_wide(src.dtype) or len(src) < 2 ** (8 * src.dtype.itemsize + 2):
        return bounds(src, order)
    return smallest(src.dtype).astype(np.int32), largest(src.dtype).astype(np.int32)


@sort.rule(where=lambda n, dtype: n > (1 if is_wide(dtype) else 4096), default=False)
def counting(src: View, dst: View, order: Order) -> Any:
    """For keys in a narrow range, which index the counts directly."""
    length = len(src)
    low, high = key_range(src, order)
    if distance(low, high) >= WIDEST_RANGE:
        return NotImplemented
    span = int(distance(low, high)) + 1
    apart = span if span <= 1024 else 0
    pieces = tasks(length // 2)
    counts = scratch(np.uint32, pieces, span + (COPIES - 1) * apart + 16)
    for piece in parallel_range(pieces):
        own = src[part(length, pieces, piece)]
        fill(counts[piece], 0)
        tables = [counts[piece, copy * apart :] for copy in unroll(COPIES)]
        whole = len(own) - len(own) % COPIES
        for i in range(0, whole, COPIES):
            for copy, table in enumerate(tables):
                table[int(key_of(own[i + copy], order)) - low] += 1
        for i in range(whole, len(own)):
            tables[0][int(key_of(own[i], order)) - low] += 1
        for k in range(apart):
            tables[0][k] = sum(table[k] for table in tables)
    ends, total = scratch(int, span), 0
    for k in range(span):
        for piece in range(pieces):
            total += counts[piece, k]
        ends[k] = total
    write_out(dst, ends, lambda k: order.decode((low + k).astype(dst.dtype)), src.starts_at(dst))
    return None


@inline
def find(table: View, counts: View, element: Scalar) -> int:
    """The element's slot or else a free one, by Fibonacci hashing and linear probing."""
    bits = (len(table) - 1).bit_length()
    slot = int(element.astype(np.uint64) * 0x9E3779B97F4A7C15 >> (64 - bits))
    while table[slot] != element and counts[slot] != 0:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@function
def tally_piece(src: View, table: View, counts: View) -> bool:
    """False once a quarter of the table is in use."""
    fill(table, 0)
    fill(counts, 0)
    room = len(table) // 4
    for i in range(len(src)):
        slot = find(table, counts, src[i])
        if counts[slot] == 0:
            table[slot], room = src[i], room - 1
            if room == 0:
                return False
        counts[slot] += 1
    return True


@sort.rule(where=lambda n, dtype: is_wide(dtype) and n > 1)
def tally(src: View, dst: View, order: Order) -> Any:
    """For few different keys anywhere in the range, counted in a hash table for each task."""
    slots, pieces = SLOTS, tasks(len(src) // 2)
    tables, counts = scratch(src.dtype, pieces, slots), scratch(np.uint32, pieces, slots)
    fits = scratch(bool, pieces)
    for piece in parallel_range(pieces):
        fits[piece] = tally_piece(src[part(len(src), pieces, piece)], tables[piece], counts[piece])
    seen, found = scratch(key_dtype(src.dtype), pieces * slots // 4 + 1), 0
    for piece in range(pieces):
        if not fits[piece]:
            return NotImplemented
        for slot in range(slots):
            seen[found] = tables[piece, slot]
            found += counts[piece, slot] != 0
    sort(seen[:found], seen[:found], order)
    ends, total = scratch(int, found), 0
    for k in range(found):
        for piece in range(pieces if k == 0 or seen[k] != seen[k - 1] else 0):
            total += counts[piece, find(tables[piece], counts[piece], seen[k])]
        ends[k] = total
    write_out(dst, ends, lambda k: seen[k], src.starts_at(dst))
    return None
