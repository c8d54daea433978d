"""Moves the elements that satisfy a condition to the front, a vector at a time.

Each vector is permuted so that its chosen lanes come first, and then stored whole at both ends of
the gap between the two sides. The lanes that do not belong are overwritten later. (Bramas, 2017;
Blacher, Giesen and Kuehne, 2021.)
"""

from collections.abc import Callable

from pbgen.lang import (
    LogInteger,
    Mask,
    PowerOfTwo,
    Scalar,
    Switch,
    Vector,
    View,
    copy,
    count,
    function,
    has_compress_store,
    inline,
    knob,
    lane_numbers,
    lanes,
    load,
    parallel_range,
    part,
    partition,
    prefetch,
    scratch,
    store,
    store_where,
    tasks,
    unroll,
)

from .public.orders import Order

Chooser = Callable[[Vector], Mask]

COMPRESS = knob("compress", Switch(), False)
BLOCK = knob(
    "block", PowerOfTwo(8, 256), lambda machine: machine.l1d_bytes // (32 * machine.vector_bytes)
)
# In vectors. A hardware prefetcher loses track of two ends that are read by turns.
AHEAD = knob(
    "ahead", LogInteger(4, 512), lambda machine: machine.l1d_bytes // (12 * machine.vector_bytes)
)
UNROLL = 4


@inline
def deal(
    vector: Vector, chosen: Mask, dst: View, left: int, right: int, compress: bool
) -> tuple[int, int]:
    """Adds a vector's lanes to the two sides of the gap from `left` to `right`."""
    taken = count(chosen)
    if compress:
        store_where(dst, left, vector, chosen)
        store_where(dst, right - len(vector) + taken, vector, ~chosen)
    else:
        arranged = partition(vector, chosen)
        store(dst, left, arranged)
        store(dst, right - len(vector), arranged)
    return left + taken, right - len(vector) + taken


@inline
def partition_apart(src: View, dst: View, goes_left: Chooser) -> int:
    """From at least two vectors of `src` into `dst`. Returns how many went left."""
    width, compress = lanes(src.dtype), has_compress_store() and COMPRESS
    # The odd lanes go first, so the gap is whole vectors and the two stores never half overlap.
    odd, first = len(src) % width, load(src, 0)
    is_odd = lane_numbers(src.dtype) < src.dtype.type(odd)
    store(dst, 0, partition(first, goes_left(first) & is_odd))
    store(dst, len(dst) - width, partition(first, goes_left(first) | ~is_odd))
    left = count(goes_left(first) & is_odd)
    right = len(dst) - odd + left
    for i in range(odd, len(src), width):
        vector = load(src, i)
        left, right = deal(vector, goes_left(vector), dst, left, right, compress)
    return left


@inline
def partition_within(data: View, goes_left: Chooser) -> int:
    """In place. Setting a block from each end aside opens the gaps, and reading next from the end
    with the smaller gap leaves a block of room at the other."""
    width, compress = lanes(data.dtype), has_compress_store() and COMPRESS
    block = BLOCK * width
    head = block + len(data) % block if len(data) >= 2 * block else len(data)
    tail = min(block, len(data) - head)
    aside = scratch(data.dtype, head + tail)
    copy(data[:head], aside[:head])
    copy(data[len(data) - tail :], aside[head:])
    left, right = 0, len(data)
    start, stop = head, right - tail  # what is still unread
    while start < stop:
        if start - left <= right - stop:
            at, step = start, UNROLL * width
            start += block
        else:
            at, step = stop - UNROLL * width, -UNROLL * width
            stop -= block
        for _ in range(0, block, UNROLL * width):
            for k in unroll(UNROLL):
                prefetch(data, at + k * width + AHEAD // UNROLL * step)
            for vector in [load(data, at + k * width) for k in unroll(UNROLL)]:
                left, right = deal(vector, goes_left(vector), data, left, right, compress)
            at += step
    return left + partition_apart(aside, data[left:right], goes_left)


@function
def partition_piece(src: View, dst: View, order: Order, pivot: Scalar) -> int:
    if len(src) < 2 * lanes(src.dtype):
        copy(src, dst)
        left = 0
        for i in range(len(dst)):
            dst[left], dst[i] = dst[i], dst[left]
            left += order.encode(dst[left]) < pivot
        return left
    if src.starts_at(dst):
        return partition_within(dst, lambda vector: order.encode(vector) < pivot)
    return partition_apart(src, dst, lambda vector: order.encode(vector) < pivot)


@function
def partition_below(src: View, dst: View, order: Order, pivot: Scalar) -> int:
    """Puts the elements with keys below `pivot` first, and counts them. Threads partition a piece
    each, and then exchange what lies on the wrong side of the overall border."""
    length, pieces = len(src), tasks(len(src) // 2)
    borders = scratch(int, pieces)
    for piece in parallel_range(pieces):
        own = part(length, pieces, piece)
        borders[piece] = own.start + partition_piece(src[own], dst[own], order, pivot)
    border = 0
    for piece in range(pieces):
        border += borders[piece] - part(length, pieces, piece).start
    # Each stretch of misplaced highs is matched, in order, with stretches of misplaced lows.
    swaps, found = scratch(int, 2 * pieces, 3), 0
    giver, low, low_stop = -1, 0, 0
    for piece in range(pieces):
        high, high_stop = borders[piece], min(part(length, pieces, piece).stop, border)
        while high < high_stop:
            while low >= low_stop:
                giver += 1
                low, low_stop = max(part(length, pieces, giver).start, border), borders[giver]
            size = min(high_stop - high, low_stop - low)
            swaps[found, 0], swaps[found, 1], swaps[found, 2] = high, low, size
            found, high, low = found + 1, high + size, low + size
    for piece in parallel_range(pieces):
        for swap in range(found):
            own = part(swaps[swap, 2], pieces, piece)
            exchange(dst[swaps[swap, 0] :][own], dst[swaps[swap, 1] :][own])
    return border


@inline
def exchange(a: View, b: View) -> None:
    width = lanes(a.dtype)
    whole = len(a) - len(a) % width
    for i in range(0, whole, width):
        from_a, from_b = load(a, i), load(b, i)
        store(a, i, from_b)
        store(b, i, from_a)
    for i in range(whole, len(a)):
        a[i], b[i] = b[i], a[i]
