"""Input sensitivity: clusters the training inputs, finds a landmark for each cluster, and trains
a classifier to choose among them. A landmark is a short chain of rules, which are tried before the
selector's own.
"""

import math
from typing import Any

import numpy as np

from pbgen.compiler.cases import Case, Cases, Condition, Config
from pbgen.tuner import classifiers
from pbgen.tuner.axes import knob_axes
from pbgen.tuner.classifiers import LEARNERS, Examples
from pbgen.tuner.line_search import tune_knobs_of
from pbgen.tuner.objective import Workload
from pbgen.tuner.observations import Chain, Observation, observe, training_sizes
from pbgen.tuner.session import Session

LONGEST_CHAIN = 3
CLUSTERS = 16
EFFORTS = (-0.3, 0.0, 0.25)  # moves of the features' knobs, as shares of their ranges


def adapt(session: Session, config: Config) -> tuple[Config, dict[str, Any]]:
    """Returns the configuration with a trained classifier, and how much that gained."""
    key = session.options.instance.key("inputs")
    plain = {**config, key: ()}
    efforts = [_with_effort(session, plain, move) for move in EFFORTS]
    observations = list(observe(session.share(0.8), plain, efforts))
    if len(observations) < 12:
        return config, {}
    chains = _landmarks(observations)
    tables = [_examples(observations, chains, effort) for effort in range(len(efforts))]
    scores = {
        (effort, learner): classifiers.cross_validated(learner, table)
        for effort, table in enumerate(tables)
        for learner in LEARNERS
    }
    effort, learner = min(scores, key=scores.__getitem__)
    size = session.options.instance.transform.main_size
    cases: Cases = tuple(
        Case(choice).given(Condition(size, training_sizes(session)[0] // 4), *conditions)
        for landmark, conditions in classifiers.leaves(
            learner(tables[effort]), tables[effort].names
        )
        for choice in chains[landmark]
    )
    config = {**efforts[effort], key: cases}
    for choice in dict.fromkeys(case.value for case in cases):
        suited = [
            o.spec
            for o in observations
            if o.taken.get(choice, math.inf) < min(1.1 * o.best, 0.9 * o.base)
        ]
        if len(suited) >= 4:
            # A few inputs cannot vouch for a small gain on all others.
            workload = Workload(tuple(suited[:: len(suited) // 4]), session.threads)
            config = tune_knobs_of(session, config, choice, workload, margin=0.08)
    table, score = tables[effort], scores[effort, learner]
    single = classifiers.cross_validated(classifiers.best_single, table)
    return config, {
        "classifier": learner.__name__,
        "over_best_single": round(math.exp(single - score), 2),
        "over_sizes_alone": round(math.exp(table.costs[:, 0].mean() - score), 2),
    }


def _with_effort(session: Session, config: Config, move: float) -> Config:
    options, moved = session.options, config
    features = options.reach.keys() - options.choices.keys()
    shared = set(knob_axes(options, config, options.choices))
    for axis in knob_axes(options, config, features):
        if axis not in shared and axis.domain.ordered and move:
            moved = axis.put(moved, axis.domain.at(axis.domain.place(axis.get(config)) + move))
    return moved if session.allows(moved) else config


def _landmarks(observations: list[Observation]) -> list[Chain]:
    """No chain, the best chain for all inputs, and the best for each cluster."""
    points = np.array([[value for value, _ in o.features[-1].values()] for o in observations])
    labels = classifiers.clusters(np.arcsinh(points), CLUSTERS)
    groups = [
        [o for o, own in zip(observations, labels, strict=True) if own == k] for k in set(labels)
    ]
    return list(dict.fromkeys([(), *map(_best_chain, [observations, *groups])]))


def _best_chain(group: list[Observation]) -> Chain:
    """Inserts one rule at a time, where it helps most, while that gains a few percent."""
    choices = sorted({choice for o in group for choice in o.taken})
    chain: Chain = ()

    def cost(chain: Chain) -> float:
        return sum(o.weight * o.loss(chain) for o in group)

    for _ in range(LONGEST_CHAIN):
        places = range(len(chain) + 1)
        longer = [(*chain[:k], c, *chain[k:]) for c in choices if c not in chain for k in places]
        best = min(longer, key=cost, default=chain)
        if cost(best) < cost(chain) - 0.02 * len(group):
            chain = best
    return chain


def _examples(observations: list[Observation], chains: list[Chain], effort: int) -> Examples:
    measured = np.array([list(o.features[effort].values()) for o in observations])
    weights = np.array([[o.weight] for o in observations])
    weights = weights / weights.mean()
    extraction = measured[..., 1] / np.array([[o.best] for o in observations])
    costs = np.array([[o.loss(chain) for chain in chains] for o in observations])
    names = tuple(observations[0].features[effort])
    return Examples(
        names, measured[..., 0], weights * extraction, weights * costs, 1 + len(costs) / 400
    )
