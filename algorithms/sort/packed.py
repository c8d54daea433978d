"""argsort. A key's leading bits and its index share one 64-bit word, so sorting the words orders
the indices and breaks ties by position. Words that agree in all the bits that fitted are packed
again from their own, narrower, range."""

from typing import Any

import numpy as np

from pbgen.lang import (
    Scalar,
    View,
    function,
    inline,
    lanes,
    load,
    parallel_range,
    part,
    scratch,
    store,
    tasks,
)

from .distribution import distribute
from .keys import as_is, bounds, distance, first_where, key_of
from .public.orders import Order
from .runs import run_length
from .transforms import argsort, sort

WORD_BITS = 62  # few enough for networks to compare the words as doubles
WIDEST_RANGE = 1 << 16


@inline
def index_bits(src: View) -> int:
    return (len(src) - 1).bit_length()


@inline
def pack(src: View, words: View, order: Order, low: Scalar, high: Scalar, position: Any) -> bool:
    """Packs and sorts the elements at position(0), position(1)... True if no bit was dropped."""
    bits = index_bits(src)
    dropped = max(distance(low, high).bit_length() + bits - WORD_BITS, 0)
    pieces = tasks(len(words) // 4)
    for piece in parallel_range(pieces):
        own = part(len(words), pieces, piece)
        for i in range(own.start, own.stop):
            leading = distance(low, key_of(src[position(i)], order, True)) >> dropped
            words[i] = int(leading) << bits | position(i)
    sort(words, words, as_is(words.dtype))
    return dropped == 0


@argsort.fallback
def packed(src: View, index: View, order: Order) -> None:
    low, high = bounds(src, order, True)
    unpack(src, index, order, pack(src, index, order, low, high, lambda i: i))


@function
def unpack(src: View, words: View, order: Order, exact: bool) -> None:
    """Leaves the indices of sorted words, with each group of look-alikes put in order."""
    length, bits = len(words), index_bits(src)
    pieces = tasks(length // 4, per_worker=1)
    borders = scratch(int, pieces + 1)
    borders[0] = 0
    for piece in range(pieces):  # no group may straddle two tasks
        stop = part(length, pieces, piece).stop
        borders[piece + 1] = first_where(
            stop,
            length,
            lambda i: exact or words[i] >> bits != words[stop - 1] >> bits,  # noqa: B023
        )
    for piece in parallel_range(pieces):
        own, i = words[borders[piece] : borders[piece + 1]], 0
        mask, width = (1 << bits) - 1, lanes(np.int64)
        while i < len(own):
            if i + width < len(own) and (exact or all(load(own, i) ^ load(own, i + 1) > mask)):
                store(own, i, load(own, i) & mask)
                i += width
                continue
            start, leading = i, own[i] >> bits
            while i < len(own) and own[i] >> bits == leading:
                own[i] &= mask
                i += 1
            if i - start > 1 and not exact:
                refine(src, own[start:i], order)


@function
def refine(src: View, index: View, order: Order) -> None:
    """Sorts rising indices by their whole keys."""
    low = high = key_of(src[index[0]], order, True)
    for i in range(1, len(index)):
        key = key_of(src[index[i]], order, True)
        low, high = min(low, key), max(high, key)
    if low < high:
        unpack(src, index, order, pack(src, index, order, low, high, lambda i: index[i]))


@argsort.rule(where=lambda n: n > 0)
def by_counting(src: View, index: View, order: Order) -> Any:
    """One stable distribution pass, for keys in a narrow range."""
    low, high = bounds(src, order, True)
    if distance(low, high) >= WIDEST_RANGE:
        return NotImplemented
    distribute(
        len(src), int(distance(low, high)) + 1, tasks(len(src)),
        lambda i: int(distance(low, key_of(src[i], order, True))), lambda i: i, index,
    )  # fmt: skip
    return None


@argsort.rule
def in_order(src: View, index: View, order: Order) -> Any:
    length, pieces = len(src), tasks(len(src) // 8)
    holds = scratch(bool, pieces)
    for piece in parallel_range(pieces):
        own = part(length, pieces, piece)
        tested = src[own.start : min(own.stop + 1, length)]
        holds[piece] = run_length(tested, order, False, True) == len(tested)
        for i in range(own.start, own.stop if holds[piece] else 0):
            index[i] = i
    for piece in range(pieces):
        if not holds[piece]:
            return NotImplemented
    return None
