"""The step from elements to keys, for a piece that fits in a cache."""

from pbgen.lang import Static, View, function, inline, load, scratch, store

from .keys import draw, key_dtype, key_lanes, put, sweep
from .public.orders import Order
from .transforms import sort, sort_keys

LARGEST_PIECE = 1 << 18  # bounds the workspace


@sort.rule(where=lambda n: n <= LARGEST_PIECE, default=True)
def by_keys(src: View, dst: View, order: Order) -> None:
    """`dst` is not touched until the keys are sorted, so an interrupt loses nothing."""
    keys = scratch(key_dtype(src.dtype), len(src))
    spare = scratch(keys.dtype, len(src))
    low, high = sweep(src, order, False, lambda i, key: put(keys, i, key))
    sort_keys(keys, spare, low, high, False)
    decode(keys, dst, order)


@inline
def decode(keys: View, dst: View, order: Order) -> None:
    width = key_lanes(keys)
    whole = len(keys) - len(keys) % width
    for i in range(0, whole, width):
        store(dst, i, order.decode(load(keys, i).astype(dst.dtype)))
    for i in range(whole, len(keys)):
        dst[i] = order.decode(keys[i].astype(dst.dtype))


@function
def draw_sorted(src: View, sample: View, order: Order, ties: Static[bool] = False) -> None:
    low, high = draw(src, sample, order, ties)
    sort_keys(sample, scratch(sample.dtype, len(sample)), low, high, False)
