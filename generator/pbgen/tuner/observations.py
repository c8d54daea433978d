"""Times each rule, and extracts each feature, on training inputs of every pattern.

A rule that gives up costs only the time that it took, so the cost of any chain of rules on an
input follows from timing each rule on it once.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pbgen.compiler.cases import Case, Config
from pbgen.tuner.objective import TrialFailed, Workload
from pbgen.tuner.race import Failure
from pbgen.tuner.session import Session
from pbgen.tuner.trial import Input

Chain = tuple[str, ...]
SENSITIVE = 0.7  # a rule is of interest if some pattern brings its relative cost below this
BLUR = 0.1  # the least gain that single timings can show
SMALLEST = 2048  # below this, features cost too much, and timings teach the branch predictor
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
        for size in training_sizes(session)[-3::2]
        for k, pattern in enumerate(patterns)
    )
    return Workload(tuple(inputs), session.threads)


def training_sizes(session: Session) -> list[int]:
    ladder = session.affordable
    return [size for size in ladder if size >= 4 * SMALLEST][::-2][::-1] or ladder[-1:]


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
    size = training_sizes(session)[-2:][0] * 3 // 5
    for pattern in training.typical + training.special:
        if not session.has_time:
            return []
        spec = Input(session.name, pattern, size, session.seed, single=True)
        seen = _look(session, config, [], spec, choices)
        for choice in choices:
            ratios[choice].append(seen.taken.get(choice, seen.base) / seen.base)
        choices = [c for c in choices if c in seen.taken or c in seen.wasted]  # the others failed
    typical = len(training.typical)
    return [
        c for c in choices if min(ratios[c][typical:]) < SENSITIVE * min(1, *ratios[c][:typical])
    ]


def observe(session: Session, config: Config, efforts: list[Config]) -> Iterator[Observation]:
    """Rounds of every pattern at every size, most of which leave out the costliest size."""
    training, rng = session.options.instance.transform.training, np.random.default_rng(session.seed)
    choices, sizes = _sensitive_choices(session, config), training_sizes(session)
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
    taken = {c: cost if cost < (1 - BLUR) * base else max(cost, base) for c, cost in taken.items()}
    wasted = {choice: max(cost - base, 0.02 * base) for choice, cost in wasted.items()}
    features = tuple(referee.objective.features(effort, spec) for effort in efforts)
    weight = _weight(session, spec.pattern)
    return Observation(spec, weight, base, taken, wasted, features), failures
