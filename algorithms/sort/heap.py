"""Heapsort (Williams, 1964): O(n log n) on any input, in place, and so the fallback."""

from collections.abc import Callable

from pbgen.lang import Scalar, View, checkpoint, copy, inline

from .public.orders import Order
from .transforms import sort, sort_keys


@inline
def heapsort(src: View, dst: View, key: Callable[[Scalar], Scalar]) -> None:
    """Builds a max-heap in `dst`, then moves its root behind it again and again."""
    copy(src, dst)
    length = len(dst)
    for step in reversed(range(1, length + length // 2)):
        size, hole = min(step, length), max(step - length, 0)
        if step < length:
            dst[0], dst[size] = dst[size], dst[0]
        sinking = dst[hole]
        while 2 * hole + 1 < size:
            child = 2 * hole + 1
            child += key(dst[min(child + 1, size - 1)]) > key(dst[child])
            if key(dst[child]) <= key(sinking):
                break
            dst[hole], hole = dst[child], child
        dst[hole] = sinking
        if step % 4096 == 0:
            checkpoint()


@sort.fallback
def heap(src: View, dst: View, order: Order) -> None:
    heapsort(src, dst, order.encode)


@sort_keys.fallback
def heap_keys(keys: View, spare: View, low: Scalar, high: Scalar, to_spare: bool) -> None:
    heapsort(keys, spare if to_spare else keys, lambda key: key)
