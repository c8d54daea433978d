"""Rules for input that already rises or falls, all the way or in a few long runs."""

from collections.abc import Callable
from typing import Any

from pbgen.lang import (
    LogInteger,
    View,
    copy,
    first_lane,
    inline,
    knob,
    parallel_range,
    part,
    scratch,
    tasks,
)

from .keys import is_wide, key_lanes, key_of, load_keys
from .merge import merge_runs
from .public.orders import Order
from .transforms import argsort, sort

MOST_RUNS = knob("most_runs", LogInteger(2, 256), 16)
BLOCK = 2048  # is tested and then copied while it is in the first-level cache


@inline
def run_length(src: View, order: Order, falling: bool, ties: bool = False) -> int:
    """For how many elements the keys do not fall; or, if `falling`, do not rise."""
    width, length = key_lanes(src), len(src)
    before, after = (1, 0) if falling else (0, 1)
    i = 0
    while i + width < length:
        breaks = load_keys(src, i + after, order, ties) < load_keys(src, i + before, order, ties)
        if any(breaks):
            return i + first_lane(breaks) + 1
        i += width
    for j in range(i, length - 1):
        if key_of(src[j + after], order, ties) < key_of(src[j + before], order, ties):
            return j + 1
    return length


@inline
def continues_run(src: View, own: slice, order: Order, falling: bool, ties: bool = False) -> bool:
    """Whether a stretch is one run together with the element after it."""
    tested = src[own.start : min(own.stop + 1, len(src))]
    return run_length(tested, order, falling, ties) == len(tested)


@inline
def holds_in_blocks(length: int, test: Callable[[slice], bool]) -> bool:
    """Tests block after block, in parallel. Each task stops at its first failure."""
    pieces = tasks(length // 8)
    holds, in_all = scratch(bool, pieces), True
    for piece in parallel_range(pieces):
        own, holds[piece] = part(length, pieces, piece), True
        for start in range(own.start, own.stop, BLOCK):
            if not test(slice(start, min(start + BLOCK, own.stop))):
                holds[piece] = False
                break
    for piece in range(pieces):
        in_all &= holds[piece]
    return in_all


@inline
def reverse(src: View, dst: View, pairs: slice) -> None:
    """Mirrors some of the pairs of elements that face each other, so `dst` may be `src`."""
    last = len(src) - 1
    for i in range(pairs.start, pairs.stop):
        dst[i], dst[last - i] = src[last - i], src[i]


@sort.rule(where=lambda n: n > 1)
def presorted(src: View, dst: View, order: Order) -> Any:
    length = len(src)
    falling = order.encode(src[-1]) < order.encode(src[0])
    end = slice(max(length - 32, 0), length)  # where new elements are most often out of order
    if not continues_run(src, end, order, falling):
        return NotImplemented
    if not holds_in_blocks(length, lambda own: copy_if_run(src, dst, own, order, falling)):
        return NotImplemented
    if falling and src.starts_at(dst):
        pieces = tasks(length // 8)
        for piece in parallel_range(pieces):
            reverse(dst, dst, part(length // 2, pieces, piece))
    return None


@inline
def copy_if_run(src: View, dst: View, own: slice, order: Order, falling: bool) -> bool:
    if not continues_run(src, own, order, falling):
        return False
    if not src.starts_at(dst):
        if falling:
            copy(src[own], dst[::-1][own])
        else:
            copy(src[own], dst[own])
    return True


@argsort.rule
def in_order(src: View, index: View, order: Order) -> Any:
    is_sorted = holds_in_blocks(len(src), lambda own: number_if_run(src, index, own, order))
    if not is_sorted:
        return NotImplemented
    return None


@inline
def number_if_run(src: View, index: View, own: slice, order: Order) -> bool:
    for i in range(own.start, own.stop):
        index[i] = i
    return continues_run(src, own, order, False, ties=True)


@sort.rule(where=lambda dtype: is_wide(dtype))
def runs(src: View, dst: View, order: Order) -> Any:
    """Natural merge sort (Knuth, volume 3, 5.2.4)."""
    most = MOST_RUNS
    borders, found = scratch(int, most + 1), 0
    borders[0] = 0
    while borders[found] < len(src):
        if found == most:
            return NotImplemented
        rest = src[borders[found] :]
        longest = max(run_length(rest, order, False), run_length(rest, order, True))
        borders[found + 1] = borders[found] + longest
        found += 1
    for run in parallel_range(found):
        own = slice(borders[run], borders[run + 1])
        if order.encode(src[own][-1]) < order.encode(src[own][0]):
            reverse(src[own], dst[own], slice(0, (len(src[own]) + 1) // 2))
        else:
            copy(src[own], dst[own])
    merge_runs(dst, borders[: found + 1], order, src.starts_at(dst))
    return None
