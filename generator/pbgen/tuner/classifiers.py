"""Classifiers that pick a landmark from an input's features (Ding and others, 2015).

All are trees, and all are judged by time: the chosen landmark's, plus that of the features that
were extracted on the way to it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from pbgen.compiler.cases import Condition

MAX_DEPTH = 5


@dataclass(frozen=True)
class Examples:
    """A row for each input. Costs are relative to the best that is known for that input."""

    names: tuple[str, ...]  # of the features
    values: np.ndarray  # [input, feature]
    extraction: np.ndarray  # [input, feature]
    costs: np.ndarray  # [input, landmark]
    worth_a_split: float = 1.0  # a smaller saving may be noise

    def __len__(self) -> int:
        return len(self.costs)

    def __getitem__(self, rows: np.ndarray) -> "Examples":
        values, extraction, costs = self.values[rows], self.extraction[rows], self.costs[rows]
        return replace(self, values=values, extraction=extraction, costs=costs)

    def having_extracted(self, feature: int) -> "Examples":
        return replace(self, extraction=self.extraction * (np.arange(len(self.names)) != feature))


@dataclass(frozen=True)
class Split:
    feature: int
    threshold: float
    below: "Tree"
    above: "Tree"


Tree = Split | int  # a leaf is a landmark's number


def total_cost(tree: Tree, examples: Examples) -> float:
    if not isinstance(tree, Split):
        return float(examples.costs[:, tree].sum())
    paid, rest = examples.extraction[:, tree.feature].sum(), examples.having_extracted(tree.feature)
    below = examples.values[:, tree.feature] < tree.threshold
    return float(paid) + total_cost(tree.below, rest[below]) + total_cost(tree.above, rest[~below])


def leaves(tree: Tree, names: tuple[str, ...]) -> Iterator[tuple[int, list[Condition]]]:
    if not isinstance(tree, Split):
        yield tree, []
        return
    name = names[tree.feature]
    sides = (
        (tree.below, Condition(name, high=tree.threshold)),
        (tree.above, Condition(name, tree.threshold)),
    )
    for side, condition in sides:
        yield from ((landmark, [condition, *rest]) for landmark, rest in leaves(side, names))


def best_single(examples: Examples) -> Tree:
    """The one landmark that is best overall."""
    return int(examples.costs.sum(axis=0).argmin())


def most_likely(examples: Examples) -> Tree:
    """The landmark that wins most often. It needs no features."""
    return int(np.bincount(examples.costs.argmin(axis=1)).argmax())


def _short(low: float, high: float) -> float:
    """A number with few digits near the middle of (low, high]."""
    rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 18))
    return next((x for x in rounded if abs(x - (low + high) / 2) <= (high - low) / 4), float(high))


def _splits(
    examples: Examples, weights: np.ndarray, loss: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[float, int, float]]:
    """For each feature its best threshold, by the `loss` of each side's summed weights."""
    for feature, column in enumerate(examples.values.T):
        order = np.argsort(column)
        values, sums = column[order], np.cumsum(weights[order], axis=0)
        gaps = np.flatnonzero(values[:-1] < values[1:])
        gaps = gaps[(gaps >= 2) & (gaps < len(values) - 3)]  # three examples make a rule
        if len(gaps):
            losses = loss(sums[gaps]) + loss(sums[-1] - sums[gaps])
            best = gaps[losses.argmin()]
            yield float(losses.min()), feature, _short(values[best], values[best + 1])


def _branch(
    examples: Examples, feature: int, threshold: float, grow: Callable[[Examples], Tree]
) -> Tree:
    """The split, if it pays for its feature and for the risk of having learnt noise."""
    below, rest = examples.values[:, feature] < threshold, examples.having_extracted(feature)
    split, leaf = (
        Split(feature, threshold, grow(rest[below]), grow(rest[~below])),
        best_single(examples),
    )
    return (
        split
        if total_cost(split, examples) + examples.worth_a_split < total_cost(leaf, examples)
        else leaf
    )


def decision_tree(examples: Examples, depth: int = MAX_DEPTH) -> Tree:
    """Splits to make the winners' classes pure, by Gini impurity; then prunes by cost."""

    def impurity(counts: np.ndarray) -> np.ndarray:
        return counts.sum(axis=1) - (counts**2).sum(axis=1) / counts.sum(axis=1)

    winners = np.eye(examples.costs.shape[1])[examples.costs.argmin(axis=1)]
    for _, feature, threshold in sorted(_splits(examples, winners, impurity))[: bool(depth)]:
        return _branch(examples, feature, threshold, lambda side: decision_tree(side, depth - 1))
    return best_single(examples)


def adaptive_tree(examples: Examples, depth: int = MAX_DEPTH) -> Tree:
    """Extracts a further feature only where the time that it saves exceeds its own. A first split
    may save nothing by itself, so the few most promising are each grown out."""
    found = _splits(examples, examples.costs, lambda sums: sums.min(axis=1)) if depth else ()
    ranked = sorted(
        (loss + examples.extraction[:, f].sum(), f, threshold) for loss, f, threshold in found
    )
    trees = [
        _branch(examples, feature, threshold, lambda side: adaptive_tree(side, depth - 1))
        for _, feature, threshold in ranked[: max(depth - 2, 1)]
    ]
    return min(trees, key=lambda tree: total_cost(tree, examples), default=best_single(examples))


Learner = Callable[[Examples], Tree]
LEARNERS: tuple[Learner, ...] = (most_likely, decision_tree, adaptive_tree)


def cross_validated(learner: Learner, examples: Examples, folds: int = 3) -> float:
    """The mean cost on examples that the learner did not see."""
    fold = np.random.default_rng(0).permutation(len(examples)) % folds
    held_out = (total_cost(learner(examples[fold != k]), examples[fold == k]) for k in range(folds))
    return sum(held_out) / len(examples)


def clusters(points: np.ndarray, count: int) -> np.ndarray:
    """Lloyd's k-means on standardised columns, from far-apart seeds. Gives each point's cluster."""
    points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-12)

    def distances(centres: list[np.ndarray]) -> np.ndarray:
        return ((points[:, None] - np.array(centres)) ** 2).sum(axis=2)

    centres = [points[0]]
    while len(centres) < count:
        centres.append(points[distances(centres).min(axis=1).argmax()])
    for _ in range(20):
        labels = distances(centres).argmin(axis=1)
        centres = [points[labels == label].mean(axis=0) for label in np.unique(labels)]
    return labels
