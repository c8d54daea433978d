"""Reading keys from elements, and the searches and scans that several rules need."""

from collections.abc import Callable
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from pbgen.lang import (
    Scalar,
    Static,
    Vector,
    View,
    function,
    inline,
    lanes,
    largest,
    load,
    maximum,
    minimum,
    parallel_range,
    part,
    reduce_lanes,
    scratch,
    select,
    smallest,
    splat,
    store,
    tasks,
)

from .public.orders import Order


def key_dtype(dtype: np.dtype) -> np.dtype:
    """Vectors compare 32- and 64-bit lanes, so narrower keys are widened."""
    return np.promote_types(dtype, np.int32)


def key_lanes(view: View) -> int:
    return lanes(key_dtype(view.dtype))


def is_wide(dtype: np.dtype) -> bool:
    return dtype == key_dtype(dtype)


def as_is(dtype: np.dtype) -> Order:
    """The order in which keys are their own keys."""
    return Order(*[dtype.type(0)] * 3)


def distance(low: Scalar, key: Scalar) -> Scalar:
    """key - low, which may be too large for a signed integer."""
    return (key - low).view(f"u{key.dtype.itemsize}")


def zero_key(order: Order) -> Scalar:
    """Of floats, the later of the two zeros' keys."""
    return -order.shift


def nan_key(order: Order) -> Scalar:
    """Of floats, the first of the NaNs' keys. Otherwise the last key."""
    return largest(order.shift.dtype) - select(order.fold != 0, 2 * order.shift - 1, 0)


def key_of(bits: Any, order: Order, ties: bool = False) -> Any:
    """With `ties`, both zeros get one key and so do all NaNs, as stable results need."""
    dtype = key_dtype(bits.dtype)
    key = order.encode(bits).astype(dtype)
    if not ties:
        return key
    zero = zero_key(order).astype(dtype)
    twin = zero - (order.fold != 0).astype(dtype)
    return minimum(select(key == twin, zero, key), nan_key(order))


def load_keys(src: View, start: int, order: Order, ties: bool = False) -> Vector:
    return key_of(load(src, start, key_lanes(src)), order, ties)


@inline
def sweep(
    keys: View, order: Order, ties: bool, also: Callable[[int, Any], Any]
) -> tuple[Scalar, Scalar]:
    """The least and greatest key of a view. Each key, or vector of them, is `also` passed on."""
    length, width, dtype = len(keys), key_lanes(keys), key_dtype(keys.dtype)
    low, high = largest(dtype), smallest(dtype)
    if length < width:
        for i in range(length):
            key = key_of(keys[i], order, ties)
            low, high = min(low, key), max(high, key)
            also(i, key)
        return low, high
    # Two chains, from either end, hide the latency of 64-bit min and max.
    lows, highs = [splat(low)] * 2, [splat(high)] * 2
    last = length - width
    for i in range(0, (length + 1) // 2, width):
        for end, start in enumerate((i, last - i)):
            vector = load_keys(keys, start, order, ties)
            lows[end], highs[end] = min(lows[end], vector), max(highs[end], vector)
            also(start, vector)
    return reduce_lanes(minimum, min(lows)), reduce_lanes(maximum, max(highs))


@function
def bounds(src: View, order: Order, ties: Static[bool] = False) -> tuple[Scalar, Scalar]:
    """The least and greatest key."""
    pieces = tasks(len(src) // 8)
    found = scratch(key_dtype(src.dtype), pieces, 2)
    for piece in parallel_range(pieces):
        own = src[part(len(src), pieces, piece)]
        found[piece, 0], found[piece, 1] = sweep(own, order, ties, lambda i, key: None)
    low, high = found[0, 0], found[0, 1]
    for piece in range(1, pieces):
        low, high = min(low, found[piece, 0]), max(high, found[piece, 1])
    return low, high


@inline
def put(dst: View, start: int, value: Any) -> None:
    """Stores a scalar or a vector."""
    if value.type.kind == "vector":
        store(dst, start, value)
    else:
        dst[start] = value


@inline
def first_where(start: int, stop: int, holds: Callable[[int], Any]) -> int:
    """Binary search for the index from which a condition holds; `stop` if it never does."""
    while start < stop:
        middle = (start + stop) // 2
        if holds(middle):
            stop = middle
        else:
            start = middle + 1
    return start


@inline
def is_crowded(keys: View, low: Scalar, high: Scalar) -> bool:
    """Whether eight probes land in only a few of the 32 to 64 equal parts of the keys' range, in
    which case their leading bits say little."""
    shift = max(distance(low, high).bit_length() - 6, 0)
    parts = [distance(low, keys[len(keys) * eighths // 8]) >> shift for eighths in range(8)]
    return reduce(or_, [np.uint64(1) << part for part in parts]).bit_count() < 5


def sample_position(length: int, samples: int, i: int) -> int:
    """A position in the i-th of `samples` stretches, scattered so that no period lines up."""
    stretch = length // samples
    mixed = (i + length) * 0x2545F4914F6CDD1D
    fraction = ((mixed ^ mixed >> 29) * 0x5851F42D4C957F2D >> 40) & 0xFFFFFF
    return i * stretch + (stretch * fraction >> 24)


@function
def draw(
    src: View, sample: View, order: Order, ties: Static[bool] = False
) -> tuple[Scalar, Scalar]:
    """Fills `sample`, which is no longer than `src`, with keys. Returns their bounds."""
    low, high = largest(sample.dtype), smallest(sample.dtype)
    for i in range(len(sample)):
        key = sample[i] = key_of(src[sample_position(len(src), len(sample), i)], order, ties)
        low, high = min(low, key), max(high, key)
    return low, high
