"""Decides between configurations on a noisy machine.

Challengers are timed in turn with the incumbent, and only ratios within a round are compared, so
drift cancels. Medians shrug off spikes. Each challenger runs until it clearly differs or ties.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, median
from typing import NamedTuple

from pbgen.compiler.cases import Config
from pbgen.tuner.objective import Measurement, Objective, TrialFailed, Workload
from pbgen.tuner.store import Store
from pbgen.tuner.trial import Input

HOPELESS = 4.0  # a run is cut short at this many times the incumbent's cost
MARGIN = 0.01  # a smaller gain is a tie, which goes to the incumbent
FEWEST_ROUNDS, MOST_ROUNDS = 4, 15


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Failure:
    config: Config
    incumbent: Config | None  # None if this was the incumbent itself
    spec: Input
    threads: int
    problem: str


class IncumbentFailed(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


@dataclass(frozen=True)
class Standing:
    """How a challenger did."""

    config: Config
    ratio: float  # its cost over the incumbent's
    wins: bool = False
    outermost: frozenset[str | None] = frozenset()
    failure: Failure | None = None


class Finish(NamedTuple):
    """How a race ended."""

    seconds: float  # when, on the objective's clock
    challengers: int
    speed: float  # the best challenger's over the incumbent's; zero if all were cut short
    is_won: bool


@dataclass
class Referee:
    objective: Objective
    store: Store
    deadline: float = math.inf
    failures: list[Failure] = field(default_factory=list)
    finishes: list[Finish] = field(default_factory=list)  # without those that the store replayed
    _checked: dict[tuple[object, Input, int], Measurement] = field(default_factory=dict)

    def check(
        self, config: Config, spec: Input, threads: int, limit: float = math.inf
    ) -> Measurement:
        """Checks each configuration once on each input. Raises TrialFailed."""
        key = (tuple(config.values()), spec, threads)
        if key not in self._checked:
            measurement = self.objective.check(config, spec, threads, self._within_time(limit))
            self._within_time(limit)
            if measurement.cost == math.inf:
                return measurement
            self._checked[key] = measurement
        return self._checked[key]

    def cost(self, config: Config, spec: Input, threads: int, limit: float = math.inf) -> float:
        return self.objective.cost(config, spec, threads, self._within_time(limit))

    def _within_time(self, limit: float) -> float:
        left = self.deadline - self.objective.now()
        if left <= 0:
            raise OutOfTime
        return min(limit, left)

    def baseline(self, incumbent: Config, workload: Workload) -> list[Measurement]:
        measurements = []
        for spec in workload.inputs:
            try:
                measurements.append(self.check(incumbent, spec, workload.threads))
                if measurements[-1].cost == math.inf:
                    raise TrialFailed("did not finish")
            except TrialFailed as problem:
                raise IncumbentFailed(
                    Failure(incumbent, None, spec, workload.threads, str(problem))
                ) from None
        return measurements

    def used(self, config: Config, workload: Workload) -> set[tuple[str, str]]:
        return {
            pair for measurement in self.baseline(config, workload) for pair in measurement.used
        }

    def race(
        self,
        incumbent: Config,
        challengers: Sequence[Config],
        workload: Workload,
        margin: float = MARGIN,
        counts: Callable[[Config, frozenset[str | None]], bool] = lambda config, outermost: True,
    ) -> list[Standing]:
        """A standing for each challenger, in their order. One is timed only if it `counts`, given
        the choices that it took when it was checked."""
        if not challengers:
            return []
        standings = self.store.remember(
            (incumbent, [_changes(c, incumbent) for c in challengers], workload, margin),
            lambda: _Race(self, incumbent, workload, margin).run(challengers, counts),
        )
        self.failures += [standing.failure for standing in standings if standing.failure]
        return [replace(s, config=config) for s, config in zip(standings, challengers, strict=True)]


def winner(incumbent: Config, standings: Sequence[Standing]) -> Config:
    winners = [standing for standing in standings if standing.wins]
    return min(winners, key=lambda standing: standing.ratio).config if winners else incumbent


def _changes(config: Config, old: Config) -> Config:
    return {
        key: value for key, value in config.items() if value is not old[key] and value != old[key]
    }


@dataclass
class _Entrant:
    config: Config
    logs: list[float] = field(default_factory=list)  # of its ratio in each round
    checks: list[Measurement] = field(default_factory=list)
    failure: Failure | None = None

    @property
    def outermost(self) -> frozenset[str | None]:
        return frozenset(check.outermost for check in self.checks)

    def interval(self) -> tuple[float, float]:
        """Where the log of its true ratio probably lies."""
        centre, rounds = median(self.logs), len(self.logs)
        if centre == math.inf:
            return centre, centre
        if rounds < 3:  # only a rout is believed this early
            return min(self.logs) - (0.4 if rounds == 1 else 0.1), math.inf
        deviation = 1.48 * median(abs(log - centre) for log in self.logs)
        # About two standard errors of a median, and more while the deviation is a guess itself.
        error = (2.5 + 10 / rounds) * max(deviation, 0.008) / math.sqrt(rounds)
        return centre - error, centre + error


class _Race:
    def __init__(
        self, referee: Referee, incumbent: Config, workload: Workload, margin: float
    ) -> None:
        self.referee, self.workload, self.margin = referee, workload, margin
        self.incumbent = _Entrant(incumbent)
        self.limits = [HOPELESS * m.cost for m in referee.baseline(incumbent, workload)]

    def run(self, challengers: Sequence[Config], counts: Callable[..., bool]) -> list[Standing]:
        entrants = [_Entrant(config) for config in challengers]
        for entrant in entrants:
            self.admit(entrant)
        running = [entrant for entrant in entrants if entrant.interval()[0] < 0]
        running = [e for e in running if counts(e.config, e.outermost)]
        for entrant in running:
            entrant.logs.clear()  # that ratio was not of neighbouring runs
        for round_ in range(MOST_ROUNDS):
            for start in range(0, len(running), 3):  # the incumbent is never far away in time
                heat = [self.incumbent, *running[start : start + 3]][:: -1 if round_ % 2 else 1]
                logs = {id(entrant): self.log_cost(entrant) for entrant in heat}
                for entrant in running[start : start + 3]:
                    entrant.logs.append(logs[id(entrant)] - logs[id(self.incumbent)])
            to_beat = min([-self.margin, *(e.interval()[1] for e in running)])
            running = [e for e in running if e.interval()[0] < to_beat and not e.failure]
            if not running or (round_ + 1 >= FEWEST_ROUNDS and self.is_settled(running)):
                break
        standings = [self.standing(entrant) for entrant in entrants]
        speed, is_won = 1 / min(s.ratio for s in standings), any(s.wins for s in standings)
        now = self.referee.objective.now()
        self.referee.finishes.append(Finish(now, len(standings), speed, is_won))
        return standings

    def is_settled(self, running: list[_Entrant]) -> bool:
        """All that are left have won, and there is little to choose between them."""
        lows, highs = zip(*(entrant.interval() for entrant in running), strict=True)
        return max(highs) < 0 and (len(running) == 1 or max(highs) - min(lows) < 0.04)

    def admit(self, entrant: _Entrant) -> None:
        """No time counts until the result has been checked."""
        logs = []
        for spec, limit in zip(self.workload.inputs, self.limits, strict=True):
            try:
                entrant.checks.append(
                    self.referee.check(entrant.config, spec, self.workload.threads, limit)
                )
            except TrialFailed as problem:
                self.disqualify(entrant, spec, problem)
            logs.append(
                math.inf
                if entrant.failure
                else math.log(entrant.checks[-1].cost * HOPELESS / limit)
            )
            if logs[-1] == math.inf:
                break
        entrant.logs.append(fmean(logs))

    def log_cost(self, entrant: _Entrant) -> float:
        logs = []
        for spec, limit in zip(self.workload.inputs, self.limits, strict=True):
            try:
                cost = self.referee.cost(entrant.config, spec, self.workload.threads, limit)
            except TrialFailed as problem:
                self.disqualify(entrant, spec, problem)
                return math.inf
            logs.append(math.log(min(cost, limit)))
        return fmean(logs)

    def disqualify(self, entrant: _Entrant, spec: Input, problem: TrialFailed) -> None:
        rival = None if entrant is self.incumbent else self.incumbent.config
        entrant.failure = Failure(entrant.config, rival, spec, self.workload.threads, str(problem))
        if rival is None:
            raise IncumbentFailed(entrant.failure)

    def standing(self, entrant: _Entrant) -> Standing:
        log = math.inf if entrant.failure else median(entrant.logs)
        wins = (
            len(entrant.logs) >= FEWEST_ROUNDS and log < -self.margin and entrant.interval()[1] < 0
        )
        return Standing({}, math.exp(log), wins, entrant.outermost, entrant.failure)
