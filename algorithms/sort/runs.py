"""Rules for input that already rises or falls, all the way or in a few long runs."""

from typing import Any

from pbgen.lang import (
    LogInteger,
    View,
    copy,
    fill,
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
from .transforms import sort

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
def reverse(src: View, dst: View, pairs: slice) -> None:
    """Mirrors some of the pairs of elements that face each other, so `dst` may be `src`."""
    last = len(src) - 1
    for i in range(pairs.start, pairs.stop):
        dst[i], dst[last - i] = src[last - i], src[i]


@sort.rule(where=lambda n: n > 1)
def presorted(src: View, dst: View, order: Order) -> Any:
    length, in_place = len(src), src.starts_at(dst)
    falling = order.encode(src[-1]) < order.encode(src[0])
    end = src[max(length - 32, 0) :]  # where new elements are most often out of order
    if run_length(end, order, falling) < len(end):
        return NotImplemented
    pieces = tasks(length // 8)
    holds = scratch(bool, pieces)
    fill(holds, True)
    for piece in parallel_range(pieces):
        own = part(length, pieces, piece)
        for start in range(own.start, own.stop, BLOCK):
            stop = min(start + BLOCK, own.stop)
            tested = src[start : min(stop + 1, length)]
            if run_length(tested, order, falling) < len(tested):
                holds[piece] = False
                break
            if falling and not in_place:
                copy(src[start:stop], dst[::-1][start:stop])
            elif not in_place:
                copy(src[start:stop], dst[start:stop])
    for piece in range(pieces):
        if not holds[piece]:
            return NotImplemented
    if falling and in_place:
        for piece in parallel_range(pieces):
            reverse(dst, dst, part(length // 2, pieces, piece))
    return None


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
