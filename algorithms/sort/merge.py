"""Merge sort: divide by position, and merge the parts by pairs, each merge on all threads."""

from pbgen.lang import (
    Integer,
    Vector,
    View,
    checkpoint,
    copy,
    function,
    inline,
    knob,
    lanes,
    largest,
    load,
    load_first,
    parallel,
    parallel_range,
    part,
    scratch,
    store,
    store_first,
    tasks,
    uninterrupted,
)

from .bitonic import merge_vectors
from .keys import first_where, is_wide
from .public.orders import Order
from .transforms import sort

FAN_OUT = knob("fan_out", Integer(2, 16), lambda machine: machine.cores)
ROWS = 4  # the vectors merged at a step


@sort.rule(where=lambda n, dtype: is_wide(dtype) and n >= FAN_OUT)
def merge(src: View, dst: View, order: Order) -> None:
    parts = FAN_OUT
    borders = scratch(int, parts + 1)
    borders[0] = 0
    for k in parallel_range(parts):
        own = part(len(src), parts, k)
        borders[k + 1] = own.stop
        sort(src[own], dst[own], order)
    merge_runs(dst, borders, order, src.starts_at(dst))


@function
def merge_runs(data: View, borders: View, order: Order, is_only_copy: bool) -> None:
    """Merges the sorted runs between `borders`, in a balanced tree."""
    if len(borders) > 2:
        half = len(borders) // 2
        both = data[borders[0] : borders[-1]]
        with parallel(len(both)):
            merge_runs(data, borders[: half + 1], order, is_only_copy)
            merge_runs(data, borders[half:], order, is_only_copy)
        merge_neighbours(both, borders[half] - borders[0], order, is_only_copy)


@function
def merge_neighbours(data: View, border: int, order: Order, is_only_copy: bool) -> None:
    """Only the first run is moved aside. That opens a gap which threads can fill together, while
    what they take from the second run opens the next."""
    start = first_where(0, border, lambda i: order.encode(data[i]) > order.encode(data[border]))
    stop = first_where(
        border, len(data), lambda i: order.encode(data[i]) >= order.encode(data[border - 1])
    )
    aside = scratch(data.dtype, border - start)
    with uninterrupted(is_only_copy):
        copy_in_parallel(data[start:border], aside)
        a, out = aside, data[start:stop]
        while tasks(len(a)) > 1:
            gap = len(a)
            taken = taken_from_first(a, out[gap:], gap, order)
            merge_pair(a[:taken], out[gap:][: gap - taken], out[:gap], order)
            a, out = a[taken:], out[gap:]
        merge_serially(a, out[len(a) :], out, order)


@function
def copy_in_parallel(src: View, dst: View) -> None:
    pieces = tasks(len(src) // 8)
    for piece in parallel_range(pieces):
        own = part(len(src), pieces, piece)
        copy(src[own], dst[own])


@function
def merge_pair(a: View, b: View, out: View, order: Order) -> None:
    """Each task finds, by binary search, what its part of `out` takes from either side."""
    pieces = tasks(len(out))
    for piece in parallel_range(pieces):
        own = part(len(out), pieces, piece)
        start, stop = [taken_from_first(a, b, rank, order) for rank in (own.start, own.stop)]
        merge_serially(a[start:stop], b[own.start - start : own.stop - stop], out[own], order)


@inline
def taken_from_first(a: View, b: View, rank: int, order: Order) -> int:
    return first_where(
        max(rank - len(b), 0),
        min(rank, len(a)),
        lambda i: order.encode(a[i]) > order.encode(b[rank - i - 1]),
    )


@inline
def next_keys(run: View, order: Order) -> list[Vector]:
    width = lanes(run.dtype)
    if len(run) >= ROWS * width:
        block = [load(run, row * width) for row in range(ROWS)]
    else:
        padding = order.decode(largest(run.dtype))
        block = [load_first(run, row * width, padding) for row in range(ROWS)]
    return [order.encode(vector) for vector in block]


@function
def merge_serially(a: View, b: View, out: View, order: Order) -> None:
    """Holds the greater half of each merge back, and meets it with the next block of whichever
    run goes on with the lesser key (Inoue and others, 2007). It reads ahead of its writing, so
    `b` may be the end of `out`."""
    width = lanes(out.dtype)
    block = ROWS * width
    held, a = next_keys(a, order), a[min(block, len(a)) :]
    for start in range(0, len(out), block):
        if start % 2**22 == 2**22 - block:
            checkpoint()
        if len(a) == 0 or (len(b) > 0 and order.encode(b[0]) < order.encode(a[0])):
            a, b = b, a
        both, a = merge_vectors(held, next_keys(a, order)), a[min(block, len(a)) :]
        held = both[ROWS:]
        for row, keys in enumerate(both[:ROWS]):
            if start + block <= len(out):
                store(out, start + row * width, order.decode(keys))
            else:
                store_first(out, start + row * width, order.decode(keys))
