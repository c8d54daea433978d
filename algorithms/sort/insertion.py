"""Insertion sort: each key moves left past the greater ones before it."""

from pbgen.lang import Scalar, View

from .transforms import sort_keys


@sort_keys.rule(where=lambda n: n <= 64, default=True)
def insertion(keys: View, spare: View, low: Scalar, high: Scalar, to_spare: bool) -> None:
    out = spare if to_spare else keys
    for i in range(len(keys)):
        key, hole = keys[i], i
        while hole > 0 and out[hole - 1] > key:
            out[hole] = out[hole - 1]
            hole -= 1
        out[hole] = key
