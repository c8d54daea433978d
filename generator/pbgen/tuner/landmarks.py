"""Input sensitivity: clusters the training inputs, finds a landmark for each cluster, and trains
a classifier to choose among the landmarks.

A landmark is a short chain of rules that are tried before the selector's own. Since a rule that
gives up costs only the time that it took, every chain's cost follows from timing each rule once.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbgen.compiler.cases import Case, Cases, Condition, Config
from pbgen.tuner import classifiers
from pbgen.tuner.axes import knob_axes
from pbgen.tuner.classifiers import LEARNERS, Examples
from pbgen.tuner.line_search import tune_knobs_of
from pbgen.tuner.objective import TrialFailed, Workload
from pbgen.tuner.race import Failure
from pbgen.tuner.session import Session
from pbgen.tuner.trial import Input

Chain = tuple[str, ...]
LONGEST_CHAIN = 3
CLUSTERS = 16
SENSITIVE = 0.7
BLUR = 0.1
SMALLEST = 2048  # below this, features cost too much, and timings teach the branch predictor
EFFORTS = (-0.3, 0.0, 0.25)  # moves of the features' knobs, as shares of their ranges
MOST_ROUNDS = 10


@dataclass(frozen=True)
class Observation:
    spec: Input
    weight: float
    base: float  # the cost under the selector alone
    taken: Mapping[str, float]  # the cost of each rule that applied
    wasted: Mapping[str, float]  # and what each that gave up added
    features: tuple[Mapping[str, tuple[float, float]], ...]  # at each effort

    @property
    def best(self) -> float:
        return min([self.base, *self.taken.values()])

    def loss(self, chain: Chain) -> float:
        """A logarithm, as in a geometric mean, so one disturbed timing does not earn a split."""
        return math.log(self.cost(chain))

    def cost(self, chain: Chain) -> float:
        """Relative to the best."""
        if not chain:
            return self.base / self.best
        if chain[0] in self.wasted:
            return self.wasted[chain[0]] / self.best + self.cost(chain[1:])
        return self.taken.get(chain[0], 3 * self.base) / self.best


def adapt(session: Session, config: Config) -> tuple[Config, dict[str, Any]]:
    """Returns the configuration with a trained classifier, and how much that gained."""
    key = session.options.instance.key("inputs")
    plain = {**config, key: ()}
    efforts = [_with_effort(session, plain, move) for move in EFFORTS]
    observations = list(_observe(session.share(0.8), plain, efforts))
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
    size = session.options.instance.transform.signature.main_size
    cases: Cases = tuple(
        Case(choice).given(Condition(size, _sizes(session)[0] // 4), *conditions)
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


def _weight(session: Session, pattern: str) -> int:
    """Typical inputs count for about a third of all, so that others do not gain at their cost."""
    training = session.options.instance.transform.training
    is_typical = pattern in training.typical
    return max(len(training.special) // (2 * len(training.typical)), 1) if is_typical else 1


def fresh_inputs(session: Session) -> Workload:
    """Every pattern by its weight, at sizes and seeds that training did not see."""
    training = session.options.instance.transform.training
    patterns = [p for p in training.typical + training.special for _ in range(_weight(session, p))]
    inputs = (
        Input(session.name, pattern, size // 3, session.seed + 1000 + k, single=True)
        for size in _sizes(session)[-3::2]
        for k, pattern in enumerate(patterns)
    )
    return Workload(tuple(inputs), session.threads)


def _sizes(session: Session) -> list[int]:
    ladder = session.ladder[:-2] or session.ladder
    return [size for size in ladder if size >= 4 * SMALLEST][::-2][::-1] or ladder[-1:]


def _with_effort(session: Session, config: Config, move: float) -> Config:
    options, moved = session.options, config
    features = options.reach.keys() - options.choices.keys()
    shared = set(knob_axes(options, config, options.choices))
    for axis in knob_axes(options, config, features):
        if axis not in shared and axis.domain.ordered and move:
            moved = axis.put(moved, axis.domain.at(axis.domain.place(axis.get(config)) + move))
    return moved if session.allows(moved) else config


def _look(
    session: Session, config: Config, efforts: list[Config], spec: Input, choices: list[str]
) -> Observation:
    observation, failures = session.referee.store.remember(
        (config, spec, choices), lambda: _observation(session, config, efforts, spec, choices)
    )
    session.referee.failures += failures
    return observation


def _sensitive_choices(session: Session, config: Config) -> list[str]:
    """Those that do far better on some special input than on typical ones. Whatever else a rule
    has to offer is for the selector's sizes to find, and here it would only be noise to learn."""
    training, choices = session.options.instance.transform.training, list(session.options.choices)
    ratios: dict[str, list[float]] = {choice: [] for choice in choices}
    for pattern in training.typical + training.special:
        spec = Input(
            session.name, pattern, _sizes(session)[-2:][0] * 3 // 5, session.seed, single=True
        )
        seen = _look(session, config, [], spec, choices)
        for choice in choices:
            ratios[choice].append(seen.taken.get(choice, seen.base) / seen.base)
        choices = [c for c in choices if c in seen.taken or c in seen.wasted]  # the others failed
    typical = len(training.typical)
    return [
        c for c in choices if min(ratios[c][typical:]) < SENSITIVE * min(1, *ratios[c][:typical])
    ]


def _observe(session: Session, config: Config, efforts: list[Config]) -> Iterator[Observation]:
    """Rounds of every pattern at every size, most of which leave out the costliest size."""
    training, rng = session.options.instance.transform.training, np.random.default_rng(session.seed)
    choices, sizes = _sensitive_choices(session, config), _sizes(session)
    for round_ in range(MOST_ROUNDS if choices else 0):
        for size in sizes[:-1] if round_ % 4 != 1 and sizes[1:] else sizes:
            for pattern in training.typical + training.special:
                if session.has_time:
                    length, seed = int(size * 4 ** -rng.random()), session.seed + 10 + round_
                    spec = Input(session.name, pattern, length, seed, single=True)
                    yield _look(session, config, efforts, spec, choices)


def _observation(
    session: Session, config: Config, efforts: list[Config], spec: Input, choices: list[str]
) -> tuple[Observation, list[Failure]]:
    referee, threads, key = session.referee, session.threads, session.options.instance.key("inputs")
    (first,) = referee.baseline(config, Workload((spec,), threads))
    base = min(first.cost, referee.cost(config, spec, threads))
    taken, wasted, failures = {}, {}, []
    for choice in choices:
        forced = {**config, key: (Case(choice),)}
        try:
            run = referee.check(forced, spec, threads, 3 * base)
            cost = min(run.cost, 3 * base)
            if cost < 1.5 * base:
                cost = min(cost, referee.cost(forced, spec, threads, 3 * base))
        except TrialFailed as problem:
            failures.append(Failure(forced, config, spec, threads, str(problem)))
            continue
        if choice == first.outermost:
            base = min(base, cost)
        elif run.outermost == choice or run.cost == math.inf:
            taken[choice] = cost
        else:
            wasted[choice] = cost
    base = min(base, referee.cost(config, spec, threads), *wasted.values())
    taken |= {first.outermost: base} if first.outermost in choices else {}
    # Single timings cannot tell small differences, and ties go to the selector's own choice.
    taken = {c: cost if cost < (1 - BLUR) * base else max(cost, base) for c, cost in taken.items()}
    wasted = {choice: max(cost - base, 0.02 * base) for choice, cost in wasted.items()}
    features = tuple(referee.objective.features(effort, spec) for effort in efforts)
    return Observation(
        spec, _weight(session, spec.pattern), base, taken, wasted, features
    ), failures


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
