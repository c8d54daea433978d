"""Sorting along an axis: many lines, of any length and stride."""

import numpy as np

from pbgen.lang import (
    PowerOfTwo,
    Static,
    View,
    fill,
    function,
    inline,
    knob,
    largest,
    load,
    scratch,
    splat,
    store,
    uninterrupted,
    unroll,
)
from pbgen.lang import order as ordered

from .bitonic import merge_exchange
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
GROUP = 16  # wires that are sorted in registers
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
    if not is_dense(dst):
        with uninterrupted(src.starts_at(dst)):
            move(out, dst)


@sort_lines.fallback
def blocks(src: View, dst: View, order: Order, stable: bool) -> None:
    """Line by line, through blocked transposes if the axis is strided."""
    in_blocks_of(
        BLOCK, src, lambda plane, own: sort_block(src[plane, own], dst[plane, own], order, stable)
    )


@inline
def merging_pairs(length: int) -> View:
    """The comparators with which Batcher's odd-even merges join sorted groups of wires."""
    stages = (length - 1).bit_length()
    pairs, found = scratch(np.uint8, length * stages * stages // 2 + 1, 2), 0
    for half in range(GROUP.bit_length() - 1, stages):
        for level in reversed(range(half + 1)):
            gap = 1 << level
            for i in range(length - gap):
                if (i >> level & 1) == int(level < half) and (i ^ (i + gap)) >> half < 2:
                    pairs[found, 0], pairs[found, 1] = np.uint8(i), np.uint8(i + gap)
                    found += 1
    return pairs[:found]


@function
def sort_group(bits: View, keys: View, order: Order, size: Static[int]) -> None:
    """Encodes up to `size` wires, and sorts them in registers."""
    last = len(bits) - 1
    for at in range(0, keys.shape[1], key_lanes(keys)):
        wires = [
            load_keys(bits[k], at, order) if k <= last else splat(largest(keys.dtype))
            for k in range(size)
        ]
        for i, j in merge_exchange(size):
            wires[i], wires[j] = ordered(wires[i], wires[j])
        for k in unroll(size - 1, -1, -1):  # padding goes where the last wire is stored next
            store(keys[min(k, last)], at, wires[k])


@function
def sort_abreast(src: View, dst: View, pairs: View, order: Order) -> None:
    """Each line gets a lane, so a comparator is one min and one max for a whole vector of lines."""
    (height, length), width = src.shape, key_lanes(src)
    wide = ABREAST * width
    bits, keys = scratch(src.dtype, length * wide), scratch(key_dtype(src.dtype), length * wide)
    if height < wide:
        fill(bits, 0)
    bit_wires, key_wires = bits.reshape(length, wide), keys.reshape(length, wide)
    copy_lines(src, bit_wires[:, :height].T.strided())
    for start in range(0, length, GROUP):
        own = slice(start, min(start + GROUP, length))
        for size in (GROUP // 4, GROUP // 2, GROUP):
            if own.stop - start <= size:
                sort_group(bit_wires[own], key_wires[own], order, size)
                break
    for pair in range(len(pairs)):
        upper, lower = [key_wires[int(pairs[pair, end])] for end in (0, 1)]
        results = [ordered(load(upper, at), load(lower, at)) for at in range(0, wide, width)]
        for k, (lesser, greater) in enumerate(results):
            store(upper, k * width, lesser)
            store(lower, k * width, greater)
    decode(keys, bits, order)
    copy_lines(bit_wires[:, :height].T.strided(), dst)


@sort_lines.rule(
    where=lambda n, lines, src, order, stable: (
        1 < n <= LONGEST_NETWORK
        and lines >= 2 * key_lanes(src)
        and not (stable and order.fold != 0)
    )
)
def across(src: View, dst: View, order: Order, stable: bool) -> None:
    """One sorting network, run on many short lines side by side."""
    pairs = merging_pairs(src.shape[2])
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
