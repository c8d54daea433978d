"""Heuristics from the quickest to the tightest. A lower metric is better, so the levels fall."""

from typing import Annotated

import numpy as np

from pbgen.lang import (
    Accuracy,
    In,
    LogInteger,
    Out,
    Size,
    T,
    Training,
    View,
    accuracy_variable,
    checkpoint,
    fill,
    inline,
    scratch,
    transform,
)  # fmt: skip

n = Size("n")
OPEN = accuracy_variable("open", LogInteger(1, 1 << 14))  # how many of the latest bins are tried
CLASSES = 256  # of weight, for sorting


def items(pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype) -> tuple:
    return rng.uniform(0.05, 0.7, size).astype(dtype), np.empty(size, np.int64)


@transform(
    dtypes=[np.float64],
    training=Training(
        items,
        sizes=(1024, 8192),
        is_valid=lambda weights, bins: (np.bincount(bins, weights) <= 1 + 1e-9).all(),
        checked_up_to=1000,
    ),
    accuracy=Accuracy((1.4, 1.2, 1.1, 1.03)),
)
def pack(weights: Annotated[In[T], n], bins: Annotated[Out[np.int64], n]) -> None:
    """Puts weights from 0 to 1 into bins that hold 1. Accuracy is the bins used over the weight."""


@pack.metric
def excess(weights: View, bins: View, n: int) -> float:
    return float(max(bins) + 1) / max(sum(weights), 1.0) if n else 1.0


@inline
def checked(weight: float) -> float:
    if not 0 <= weight <= 1:
        raise ValueError("weights must be from 0 to 1")
    return weight


@inline
def first_fit(weights: View, bins: View, order: View | None, most_open: int) -> None:
    room, used = scratch(float, n), 0
    for turn in range(n):
        item = turn if order is None else order[turn]
        weight, chosen = checked(weights[item]), max(used - most_open, 0)
        while chosen < used and room[chosen] < weight:
            chosen += 1
        if chosen == used:
            room[used], used = 1, used + 1
        room[chosen] -= weight
        bins[item] = chosen
        if turn % 1024 == 1023:
            checkpoint()


@pack.fallback
def next_fit(weights: View, bins: View) -> None:
    first_fit(weights, bins, None, 1)


@pack.rule
def as_they_come(weights: View, bins: View) -> None:
    first_fit(weights, bins, None, OPEN)


@pack.rule
def heaviest_first(weights: View, bins: View) -> None:
    """A counting sort by class of weight is near enough."""
    starts, order = scratch(int, CLASSES + 2), scratch(int, n)
    class_of = lambda item: int(CLASSES * (1 - checked(weights[item])))  # noqa: E731
    fill(starts, 0)
    for item in range(n):
        starts[class_of(item) + 1] += 1
    for own in range(CLASSES):
        starts[own + 1] += starts[own]
    for item in range(n):
        order[starts[class_of(item)]] = item
        starts[class_of(item)] += 1
    first_fit(weights, bins, order, OPEN)
