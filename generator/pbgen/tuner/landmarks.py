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
SMALLEST = 1024  # below this, features cost too much, and timings teach the branch predictor
EFFORTS = (-0.3, 0.0, 0.25)  # moves of the features' knobs, as shares of their ranges
MOST_ROUNDS = 12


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
    observations = list(_observe(session.share(0.7), plain, efforts))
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
        Case(choice).given(Condition(size, _sizes(session)[0] // 2), *conditions)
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
    single = classifiers.cross_validated(classifiers.best_single, tables[effort])
    return config, {
        "classifier": learner.__name__,
        "over_best_single": round(single / scores[effort, learner], 2),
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
        Input(session.name, pattern, size * 6 // 5, session.seed + 1000 + k, single=True)
        for size in _sizes(session)[-4::2]
        for k, pattern in enumerate(patterns)
    )
    return Workload(tuple(inputs), session.threads)


def _sizes(session: Session) -> list[int]:
    ladder = session.ladder[:-2] or session.ladder
    return [size for size in ladder if size > SMALLEST][::-2][::-1] or ladder[-1:]


def _with_effort(session: Session, config: Config, move: float) -> Config:
    options, moved = session.options, config
    features = options.reach.keys() - options.choices.keys()
    shared = set(knob_axes(options, config, options.choices))
    for axis in knob_axes(options, config, features):
        if axis not in shared and axis.domain.ordered and move:
            moved = axis.put(moved, axis.domain.at(axis.domain.place(axis.get(config)) + move))
    return moved if session.allows(moved) else config


def _observe(session: Session, config: Config, efforts: list[Config]) -> Iterator[Observation]:
    """Rounds of every pattern at every size. Later rounds drop the rules that never came close,
    and most of them leave out the costliest size."""
    training, choices = session.options.instance.transform.training, list(session.options.choices)
    rng, close = np.random.default_rng(session.seed), set()
    for round_ in range(MOST_ROUNDS):
        sizes = _sizes(session)
        for index, size in enumerate(sizes[:-1] if round_ % 3 and sizes[1:] else sizes):
            for pattern in training.typical + training.special:
                if not session.has_time:
                    return
                length = int(size * rng.uniform(0.5, 1))
                spec = Input(
                    session.name, pattern, length, 100 * session.seed + 10 + round_, single=True
                )
                seen, failures = session.referee.store.remember(
                    (config, spec, choices),
                    lambda: _observation(session, config, efforts, spec, choices),  # noqa: B023
                )
                session.referee.failures += failures
                choices = [c for c in choices if c in seen.taken or c in seen.wasted]
                close |= {
                    c
                    for c, cost in seen.taken.items()
                    if cost < min(1.5 * seen.best, 1.3 * seen.base)
                }
                yield seen
            if round_ or index >= 2:
                choices = [choice for choice in choices if choice in close]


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
            for _ in range(2 if cost < 1.5 * base else 0):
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
    base = min([base, *wasted.values()])
    taken |= {first.outermost: base} if first.outermost in choices else {}
    wasted = {choice: max(cost - base, 0.01 * base) for choice, cost in wasted.items()}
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
    choices, chain = sorted({choice for o in group for choice in o.taken}), ()

    def cost(chain: Chain) -> float:
        return sum(o.weight * o.cost(chain) for o in group)

    for _ in range(LONGEST_CHAIN):
        places = range(len(chain) + 1)
        longer = [(*chain[:k], c, *chain[k:]) for c in choices if c not in chain for k in places]
        best = min(longer, key=cost, default=chain)
        if cost(best) < 0.97 * cost(chain):
            chain = best
    return chain


def _examples(observations: list[Observation], chains: list[Chain], effort: int) -> Examples:
    measured = np.array([list(o.features[effort].values()) for o in observations])
    weights = np.array([[o.weight] for o in observations])
    weights = weights / weights.mean()
    extraction = measured[..., 1] / np.array([[o.best] for o in observations])
    costs = np.array([[o.cost(chain) for chain in chains] for o in observations])
    names = tuple(observations[0].features[effort])
    return Examples(names, measured[..., 0], weights * extraction, weights * costs)
