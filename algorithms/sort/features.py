"""Cheap measures of the input, from samples whose size is tuned. They only ever steer speed."""

import numpy as np

from pbgen.lang import LogInteger, View, count, fill, inline, knob, scratch

from .cached import draw_sorted
from .keys import distance, draw, key_dtype, key_lanes, load_keys, sample_position
from .public.orders import Order
from .radix import clamped_digit, digits
from .transforms import argsort, sort

WINDOWS = knob("windows", LogInteger(2, 128), lambda: {0: 8, 1 << 15: 32}, by_size=True)
SAMPLES = knob("samples", LogInteger(8, 256), lambda: {0: 16, 1 << 15: 64}, by_size=True)
REPEAT_SAMPLES = knob(
    "repeat_samples", LogInteger(8, 2048), lambda: {0: 32, 1 << 14: 128, 1 << 18: 512}, by_size=True
)


@inline
def sample_space(src: View, wanted: int) -> View:
    return scratch(key_dtype(src.dtype), min(wanted, len(src)))


@sort.feature
@argsort.feature
def roughness(src: View, order: Order) -> float:
    """How often unequal neighbours go against the trend around them: 0 in runs, 0.4 at random."""
    width, against, changes = key_lanes(src), 0, 0
    windows = min(WINDOWS, len(src) // (2 * width))
    for window in range(windows):
        at = sample_position(len(src) - width, windows, window)
        keys, following = load_keys(src, at, order), load_keys(src, at + 1, order)
        rises, falls = count(keys < following), count(following < keys)
        against, changes = against + min(rises, falls), changes + rises + falls
    return against / max(changes, 1)


@sort.feature
@argsort.feature
def sortedness(src: View, order: Order) -> float:
    """How often a change from one sampled key to the next is a rise: 1 if sorted, 0 if reversed."""
    sample, falls, changes = sample_space(src, SAMPLES), 0, 0
    draw(src, sample, order)
    for i in range(1, len(sample)):
        falls, changes = falls + (sample[i] < sample[i - 1]), changes + (sample[i] != sample[i - 1])
    return 1 - falls / max(changes, 1)


@sort.feature
@argsort.feature
def duplication(src: View, order: Order) -> float:
    """The share of a sample that repeats an earlier key."""
    sample, repeats = sample_space(src, REPEAT_SAMPLES), 0
    draw_sorted(src, sample, order)
    for i in range(1, len(sample)):
        repeats += sample[i] == sample[i - 1]
    return repeats / max(len(sample), 1)


@sort.feature
@argsort.feature
def range_bits(src: View, order: Order) -> int:
    """The bits that it takes to tell a sample's keys apart from its least."""
    low, high = draw(src, sample_space(src, SAMPLES), order)
    return distance(low, high).bit_length()


@sort.feature
def entropy(src: View, order: Order) -> float:
    """The collision entropy of the leading digit of a sample's range, from 0 to 4 bits."""
    sample, counts, collisions = sample_space(src, SAMPLES), scratch(int, 16), 1
    low, high = draw(src, sample, order)
    shift, _ = digits(low, high, 4)
    fill(counts, 0)
    for i in range(len(sample)):
        digit = clamped_digit(sample[i], low, high, shift)
        collisions += 2 * counts[digit] + 1
        counts[digit] += 1
    # A double's bits, read as an integer, are its logarithm to within 0.09.
    return np.float64((len(sample) * len(sample) + 1) / collisions).view(np.int64) / 2**52 - 1023
