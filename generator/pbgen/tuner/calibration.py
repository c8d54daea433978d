"""Finds the quickest configuration that reaches each accuracy level (Ansel and others, 2011).

Sizes rise, and at each all levels are settled, so a recursive call chooses among levels that are
already tuned. A winner has to reach its level on a run of fresh inputs. The input that defeats one
joins those that the next is chosen on, and after a few defeats the effort gets a growing margin.
"""

import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice
from typing import Any

from pbgen.compiler.cases import MAX_STEPS, Config
from pbgen.errors import PbgenError
from pbgen.tuner.objective import TrialFailed
from pbgen.tuner.race import HOPELESS, Failure, IncumbentFailed, OutOfTime
from pbgen.tuner.session import Session, spread
from pbgen.tuner.trial import Input

RISK = 0.05  # that a confidence which is stated does not hold
FIRST_INPUTS = 6
MOST_ATTEMPTS = 24
FREE_DEFEATS, MARGIN_STEP = 2, 0.07  # then each adds this share of the way to the greatest effort
CLIMBS, BISECTIONS = 8, 6
LONGEST_RUN = 10.0  # seconds
Places = tuple[float, ...]  # of each accuracy variable in its range


def calibrate(levels: Sequence[Session], config: Config) -> Config:
    """Of the levels of one transform and dtype."""
    start = 0
    for size in spread(levels[0].ladder, MAX_STEPS):
        for session in levels:
            if session.referee.objective.now() > session.referee.deadline:
                raise OutOfTime
            rung = _Rung(session, config, start, size)
            question = "accuracy", session.name, size
            config = {**config, **session.referee.store.remember(question, rung.settled)}
        start = size + 1
    return config


def run_length(confidence: float, attempt: int) -> int:
    """How many successes in a row show the confidence. Each attempt takes half of the risk left."""
    return math.ceil(math.log(RISK / 2 ** (attempt + 1), confidence))


@dataclass
class _Rung:
    session: Session
    config: Config
    start: int
    size: int
    inputs: list[Input] = field(default_factory=list)  # the hardest first
    results: dict[tuple[Any, Input], tuple[float, float]] = field(default_factory=dict)
    quickest: float = math.inf  # the slowest input's seconds, under the best candidate so far
    defeats: int = 0

    def __post_init__(self) -> None:
        self.instance = self.session.options.instance
        assert self.instance.transform.accuracy and self.instance.level
        self.accuracy, self.level = self.instance.transform.accuracy, self.instance.level
        self.fresh = self._fresh()

    def _fresh(self) -> Iterator[Input]:
        training, rng = (
            self.instance.transform.training,
            random.Random(self.session.seed + self.size),
        )
        patterns, least = training.typical + training.special, self.start or self.size // 2 + 1
        for seed in count(self.session.seed):
            size = rng.randint(least, self.size)
            yield Input(self.instance.name, rng.choice(patterns), size, seed, single=True)

    def settled(self) -> dict[str, Any]:
        self.inputs = [next(self.fresh) for _ in range(FIRST_INPUTS)]
        choices = list(self.session.options.choices)
        for _ in range(MOST_ATTEMPTS):
            self.quickest = math.inf
            found = sorted((own for c in choices for own in self.candidates(c)), key=self.seconds)
            if not found:  # an input out of every reach is one of the misses that are allowed
                reached = {
                    s
                    for (_, s), (x, _) in self.results.items()
                    if self.accuracy.meets(x, self.level)
                }
                hardest = next(
                    (spec for spec in self.inputs if spec not in reached), self.inputs[0]
                )
                self.inputs = [*(spec for spec in self.inputs if spec != hardest), next(self.fresh)]
                continue
            choices.sort(key=lambda c: c != found[0][self.instance.key("serial")].at(self.size))
            winner, length = (
                self.fastest(found),
                run_length(self.accuracy.confidence, self.defeats),
            )
            misses = (
                s for s in islice(self.fresh, length) if not self.reaches(winner, s, LONGEST_RUN)
            )
            if (defeat := next(misses, None)) is None:
                return winner
            self.inputs.insert(0, hardest := defeat)
            self.defeats += 1
        values = [value for (_, spec), (value, _) in self.results.items() if spec == hardest]
        best = (max if self.accuracy.rises else min)(
            filter(math.isfinite, values), default=math.nan
        )
        raise PbgenError(
            f"no configuration of {self.instance.name} reaches its level reliably at sizes up to "
            f"{self.size}; on the input '{hardest}', the best gave {best:.4g}"
        )

    def fastest(self, found: list[dict[str, Any]]) -> dict[str, Any]:
        near = [
            changes for changes in found if self.seconds(changes) < 1.5 * self.seconds(found[0])
        ]
        configs: list[Config] = [{**self.config, **changes} for changes in near]
        first, *others = configs
        return near[
            configs.index(self.session.best(first, others, self.session.workload([self.size])))
        ]

    def candidates(self, choice: str) -> Iterator[dict[str, Any]]:
        """With the least effort that will do. Each variable in turn takes the greatest share."""
        options = self.session.options
        knobs = [k for k in options.accuracy_variables if k.name in options.reach[choice].knobs]

        def changes(places: Places) -> dict[str, Any]:
            values = {k.name: k.domain.at(place) for k, place in zip(knobs, places, strict=True)}
            keyed = {
                self.instance.key(part): x for part, x in (values | {"serial": choice}).items()
            }
            return {
                key: self.config[key].between(self.start, math.inf, x) for key, x in keyed.items()
            }

        def is_enough(places: Places) -> bool:
            limit, own = min(HOPELESS * self.quickest + 1e-3, LONGEST_RUN), changes(places)
            is_allowed = self.session.allows({**self.config, **own})
            return is_allowed and all(self.reaches(own, spec, limit) for spec in self.inputs)

        for lavish in [None, *range(len(knobs))] if len(knobs) > 1 else [None]:
            climb = (
                tuple(1.0 if k == lavish else step / CLIMBS for k in range(len(knobs)))
                for step in range(CLIMBS + 1)
            )
            places = next(filter(is_enough, dict.fromkeys(climb)), None)
            for k in sorted(range(len(knobs)), key=lambda k: k == lavish) if places else ():
                assert places
                low = -1 / 2**BISECTIONS
                for _ in range(BISECTIONS + 1):
                    lower = (*places[:k], (low + places[k]) / 2, *places[k + 1 :])
                    places, low = (lower, low) if is_enough(lower) else (places, lower[k])
            if places is not None and self.applies(choice, changes(places)):
                margin = min(max(self.defeats - FREE_DEFEATS, 0) * MARGIN_STEP, 1)
                own = changes(tuple(place + margin * (1 - place) for place in places))
                self.quickest = min(self.quickest, max(self.result(own, s)[1] for s in self.inputs))
                yield own

    def applies(self, choice: str, changes: dict[str, Any]) -> bool:
        """Otherwise it was another rule that reached the level, in its place."""
        session, config = self.session, {**self.config, **changes}
        check = partial(session.referee.objective.check, config)
        runs = (check(spec, session.threads, LONGEST_RUN) for spec in self.inputs)
        is_guarded = session.options.choices[choice].rule.guard is not None
        return not is_guarded or any(run.outermost == choice for run in runs)

    def seconds(self, changes: dict[str, Any]) -> float:
        return sum(self.result(changes, spec)[1] for spec in self.inputs)

    def reaches(self, changes: dict[str, Any], spec: Input, limit: float) -> bool:
        return bool(self.accuracy.meets(self.result(changes, spec, limit)[0], self.level))

    def result(
        self, changes: dict[str, Any], spec: Input, limit: float = LONGEST_RUN
    ) -> tuple[float, float]:
        """The metric, and the seconds. A run that was cut short is made again if given longer."""
        key, config = (tuple(changes.items()), spec), {**self.config, **changes}
        value, seconds = self.results.get(key, (math.nan, 0.0))
        if math.isnan(value) and 2 * seconds < limit:
            threads = self.session.threads
            try:
                value, seconds = self.session.referee.objective.accuracy(
                    config, spec, threads, limit
                )
            except TrialFailed as problem:
                raise IncumbentFailed(Failure(config, None, spec, threads, str(problem))) from None
            self.results[key] = value, min(seconds, limit)
        return self.results[key]
