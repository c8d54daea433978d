import numpy as np
import pytest

from pbgen.tuner import classifiers
from pbgen.tuner.classifiers import (
    Examples,
    adaptive_tree,
    best_single,
    cross_validated,
    decision_tree,
    most_likely,
)


def examples(price):
    """Landmark 1 is right in one quadrant of x and y, and landmark 0 elsewhere; z is noise."""
    values = np.random.default_rng(0).random((300, 3))
    inside = (values[:, 0] > 0.4) & (values[:, 1] < 0.5)
    costs = np.stack([1 + 4 * inside, 2 - inside], axis=1).astype(float)
    return Examples(("x", "y", "z"), values, np.full((300, 3), price), costs)


@pytest.mark.parametrize("learner", [decision_tree, adaptive_tree])
def test_trees_find_the_region(learner):
    table = examples(0.01)
    ((_, conditions),) = (
        leaf for leaf in classifiers.leaves(learner(table), table.names) if leaf[0] == 1
    )
    bounds = {c.test: (c.low, c.high) for c in conditions}
    assert bounds == {
        "x": (pytest.approx(0.4, abs=0.02), np.inf),
        "y": (-np.inf, pytest.approx(0.5, abs=0.02)),
    }
    assert cross_validated(learner, table) < 1.1


@pytest.mark.parametrize("learner", [decision_tree, adaptive_tree])
def test_features_that_cost_more_than_they_save_are_not_extracted(learner):
    assert learner(examples(5.0)) == 1


def test_the_most_likely_class_need_not_be_the_cheapest():
    assert (most_likely(examples(0)), best_single(examples(0))) == (0, 1)


def test_clusters_are_found_whatever_the_units():
    rng = np.random.default_rng(0)
    truth = rng.integers(4, size=200)
    points = (np.stack([truth % 2, truth // 2], axis=1) + rng.normal(0, 0.05, (200, 2))) * [
        1e6,
        1e-3,
    ]
    assert len(set(zip(truth, classifiers.clusters(points, 4), strict=True))) == 4
    assert len(set(classifiers.clusters(points, 4))) == 4
