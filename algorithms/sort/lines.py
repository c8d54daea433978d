"""Sorting along an axis: many lines, of any length and stride."""

import numpy as np

from pbgen.lang import (
    PowerOfTwo,
    View,
    fill,
    function,
    inline,
    knob,
    load,
    scratch,
    store,
    unroll,
)
from pbgen.lang import order as ordered

from .cached import decode
from .keys import key_dtype, key_lanes, load_keys
from .layout import copy_lines, dense_copy, dense_stand_in, in_blocks_of, is_dense, move
from .public.orders import Order
from .stable import sort_floats_stably
from .transforms import argsort, argsort_lines, sort, sort_lines, top_k, top_k_lines

# Strided lines are moved a block at a time, so that whole cache lines are used.
BLOCK = knob(
    "block", PowerOfTwo(2, 128), lambda machine, dtype: 2 * machine.line_bytes // dtype.itemsize
)
ABREAST = 4  # vectors that each comparator is applied to
LONGEST_NETWORK = 256


@function
def sort_block(src: View, dst: View, order: Order, stable: bool) -> None:
    out = dense_stand_in(dst)
    if not is_dense(src):
        move(src, out)
    lines = src.dense() if is_dense(src) else out
    for line in range(len(lines)):
        if src.dtype != np.int8 and stable and order.fold != 0:
            sort_floats_stably(lines[line], out[line], order)
        else:
            sort(lines[line], out[line], order)
    move(out, dst)


@sort_lines.fallback
def blocks(src: View, dst: View, order: Order, stable: bool) -> None:
    """Line by line, through blocked transposes if the axis is strided."""
    in_blocks_of(
        BLOCK, src, lambda plane, own: sort_block(src[plane, own], dst[plane, own], order, stable)
    )


@inline
def merge_exchange(length: int) -> View:
    """Batcher's comparators for any number of wires (Knuth, volume 3, algorithm 5.2.2M)."""
    stages = (length - 1).bit_length()
    pairs, found = scratch(np.uint8, length * stages * (stages + 1) // 4 + 1, 2), 0
    for p in reversed(range(stages)):
        for q in reversed(range(p, stages)):
            first = q == stages - 1
            gap, wanted = (1 << p, 0) if first else ((2 << q) - (1 << p), 1 << p)
            for i in range(length - gap):
                if i & (1 << p) == wanted:
                    pairs[found, 0], pairs[found, 1] = np.uint8(i), np.uint8(i + gap)
                    found += 1
    return pairs[:found]


@function
def sort_abreast(src: View, dst: View, pairs: View, order: Order) -> None:
    """Each line gets a lane, so a comparator is one min and one max for a whole vector of lines."""
    (height, length), width = src.shape, key_lanes(src)
    wide = ABREAST * width
    bits, keys = scratch(src.dtype, length * wide), scratch(key_dtype(src.dtype), length * wide)
    if height < wide:
        fill(bits, 0)
    columns = bits.reshape(length, wide)[:, :height].T.strided()
    copy_lines(src, columns)
    for i in range(0, len(bits), width):
        store(keys, i, load_keys(bits, i, order))
    for pair in range(len(pairs)):
        upper, lower = [keys[int(pairs[pair, end]) * wide :] for end in (0, 1)]
        for at in unroll(0, wide, width):
            lesser, greater = ordered(load(upper, at), load(lower, at))
            store(upper, at, lesser)
            store(lower, at, greater)
    decode(keys, bits, order)
    copy_lines(columns, dst)


@sort_lines.rule(
    where=lambda n, lines, src, order, stable: (
        1 < n <= LONGEST_NETWORK
        and lines >= 2 * key_lanes(src)
        and not (stable and order.fold != 0)
    )
)
def across(src: View, dst: View, order: Order, stable: bool) -> None:
    """One sorting network, run on many short lines side by side."""
    pairs = merge_exchange(src.shape[2])
    in_blocks_of(
        ABREAST * key_lanes(src),
        src,
        lambda plane, own: sort_abreast(src[plane, own], dst[plane, own], pairs, order),
    )


@function
def argsort_block(src: View, index: View, order: Order) -> None:
    lines, out = dense_copy(src), dense_stand_in(index)
    for line in range(len(lines)):
        argsort(lines[line], out[line], order)
    move(out, index)


@argsort_lines.fallback
def argsort_blocks(src: View, index: View, order: Order) -> None:
    in_blocks_of(
        BLOCK, src, lambda plane, own: argsort_block(src[plane, own], index[plane, own], order)
    )


@function
def top_k_block(src: View, values: View, index: View, order: Order) -> None:
    lines, picks = dense_copy(src), scratch(int, index.shape[1])
    for line in range(len(lines)):
        top_k(lines[line], picks, order)
        for k in range(len(picks)):
            values[line, k], index[line, k] = lines[line, picks[k]], picks[k]


@top_k_lines.fallback
def top_k_blocks(src: View, values: View, index: View, order: Order) -> None:
    in_blocks_of(
        BLOCK,
        src,
        lambda plane, own: top_k_block(
            src[plane, own], values[plane, own], index[plane, own], order
        ),
    )
