"""Lloyd's algorithm, from either of two starts, for as many rounds as the accuracy needs."""

from typing import Annotated

import numpy as np

from pbgen.lang import (
    Accuracy,
    Float,
    In,
    Out,
    Size,
    T,
    Training,
    View,
    accuracy_variable,
    copy,
    fill,
    for_enough,
    function,
    inline,
    scratch,
    transform,
)  # fmt: skip

n, d, k = Size("n"), Size("d"), Size("k")
SAMPLED = accuracy_variable("sampled", Float(0.02, 1))  # the share of the points that rounds use


def points_in_all(n: int) -> int:
    return n


def scattered(pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype) -> tuple:
    points = rng.random((size + 16, 2), dtype)
    return points, np.empty((16, 2), dtype), np.empty(len(points), np.int64)


def is_valid(points: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> bool:
    squares = ((points[:, None] - centres) ** 2).sum(-1)
    return np.allclose(squares[np.arange(len(points)), labels], squares.min(1))


@transform(
    dtypes=[np.float64],
    training=Training(scattered, sizes=(512, 2048), is_valid=is_valid, checked_up_to=300),
    size=points_in_all,
    accuracy=Accuracy((0.8, 0.9, 0.92, 0.93)),
)
def kmeans(
    points: Annotated[In[T], n, d],
    centres: Annotated[Out[T], k, d],
    labels: Annotated[Out[np.int64], n],
) -> None:
    """Finds k centres, and the nearest to each point. Accuracy is the variance explained."""


@kmeans.metric
def explained(points: View, centres: View, labels: View, n: int, d: int) -> float:
    total = 0.0
    for axis in range(d):
        mean = sum(points[:, axis]) / float(n)
        total += sum((points[i, axis] - mean) * (points[i, axis] - mean) for i in range(n))
    left = sum(distance(points[i], centres[labels[i]]) for i in range(n))
    return 1 - left / total if total > 0 else 1.0


@inline
def distance(a: View, b: View) -> float:
    return sum((a[axis] - b[axis]) * (a[axis] - b[axis]) for axis in range(len(a)))


@function
def nearest(point: In, centres: In) -> tuple[int, float]:
    best, least = 0, np.inf
    for c in range(len(centres)):
        own = distance(point, centres[c])
        if own < least:
            best, least = c, own
    return best, least


@inline
def lloyd(points: View, sample: View, centres: View, labels: View) -> None:
    sums, counts = scratch(float, k, d), scratch(float, k)
    for _ in for_enough("rounds", most=40):
        fill(counts, 0)
        for c in range(k):
            fill(sums[c], 0)
        for i in range(len(sample)):
            c, _least = nearest(sample[i], centres)
            counts[c] += 1
            for axis in range(d):
                sums[c, axis] += sample[i, axis]
        for c in range(k):
            for axis in range(d if counts[c] > 0 else 0):
                centres[c, axis] = sums[c, axis] / counts[c]
    for i in range(n):
        labels[i] = nearest(points[i], centres)[0]


@inline
def sampled(points: View) -> View:
    """Evenly from all of them, in case they are in order."""
    if not 0 < k <= n:
        raise ValueError("k must be from 1 to the number of points")
    sample = scratch(float, max(int(SAMPLED * float(n)), k), d)
    for i in range(len(sample)):
        copy(points[i * n // len(sample)], sample[i])
    return sample


@kmeans.fallback
def from_any_points(points: View, centres: View, labels: View) -> None:
    sample = sampled(points)
    for c in range(k):
        copy(sample[c * len(sample) // k], centres[c])
    lloyd(points, sample, centres, labels)


@kmeans.rule
def from_farthest_points(points: View, centres: View, labels: View) -> None:
    """Each centre starts as far from the earlier ones as it can (Gonzalez, 1985)."""
    sample = sampled(points)
    gaps, farthest = scratch(float, len(sample)), 0
    fill(gaps, np.inf)
    for c in range(k):
        copy(sample[farthest], centres[c])
        farthest = 0
        for i in range(len(sample)):
            gaps[i] = min(gaps[i], distance(sample[i], centres[c]))
            farthest = i if gaps[i] > gaps[farthest] else farthest
    lloyd(points, sample, centres, labels)
