"""The whole search: callees before their callers, and then wherever gains remain."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from pbgen.compiler.cases import Config
from pbgen.compiler.space import AS_SERIAL, Options, Space, forks
from pbgen.lang.control import GRAIN
from pbgen.machine.record import Machine
from pbgen.tuner.axes import cutoff_axes, knob_axes, step_axes
from pbgen.tuner.bandit import Bandit
from pbgen.tuner.bottom_up import grow
from pbgen.tuner.calibration import calibrate
from pbgen.tuner.ensemble import Ensemble
from pbgen.tuner.finals import final, losses
from pbgen.tuner.landmarks import adapt
from pbgen.tuner.line_search import rehearse, tune_cutoffs, tune_knobs
from pbgen.tuner.observations import fresh_inputs
from pbgen.tuner.race import Failure, OutOfTime, Referee
from pbgen.tuner.session import Session

STRUCTURED_SHARE = 0.92  # of the budget, at most; the ensemble has the rest
MOST_LAPS, MOST_SWEEPS = 3, 4
FINE_GRAIN = 2048
Gains = dict[str, Any]


def weight(options: Options) -> float:
    """An instance's claim on the budget. Trials of wider elements take longer."""
    return options.instance.transform.training.weight * (options.instance.dtype.itemsize + 1) / 5


class Milestone(NamedTuple):
    """The end of one lap's work on an instance."""

    seconds: float  # when, on the objective's clock
    instance: str
    over_model: float


@dataclass
class Search:
    space: Space
    machine: Machine
    referee: Referee
    seed: int = 0
    patience: int = 12  # trials without a gain, after which the ensemble leaves an instance
    announce: Callable[[str], None] = lambda stage: None
    improved: Callable[[Config], None] = lambda config: None
    gains: dict[str, Gains] = field(default_factory=dict)
    milestones: list[Milestone] = field(default_factory=list)
    cut_short: bool = False

    def run(self, config: Config, budget: float) -> Config:
        """Improves on `config` for about `budget` seconds, never past the referee's deadline."""
        now = self.referee.objective.now
        end = min(now() + budget, self.referee.deadline)
        structured_end = now() + STRUCTURED_SHARE * (end - now())
        sessions = [self.session(name) for name in self.space if weight(self.space[name])]
        self.best = config
        try:
            for lap in range(MOST_LAPS):
                start, before = now(), self.best
                self.lap([replace(s, until=structured_end) for s in sessions], lap)
                is_worth_it = self.best != before and structured_end - now() > (now() - start) / 2
                if not self.referee.store.remember(("again", lap), partial(bool, is_worth_it)):
                    break
            self.announce("remaining gains")
            self.polish(
                [
                    replace(session, until=end)
                    for session in sessions
                    if not session.options.instance.level
                ]
            )
        except OutOfTime:
            self.cut_short = True
        return self.best

    def calibrate(self, config: Config) -> Config:
        """Settles the accuracy levels, callees first, however long that takes. Advisory ones keep
        their model if the time runs out."""
        groups: dict[Any, list[Session]] = {}
        for name, options in self.space.items():
            instance, own = options.instance, self.session(name)
            if instance.must_be_measured:
                own = replace(own, referee=replace(self.referee, deadline=math.inf))
            if instance.level:
                groups.setdefault((instance.transform, instance.dtype), []).append(own)
        for (transform, _), levels in groups.items():
            self.announce(f"the accuracy levels of {transform.name}")
            levels.sort(key=lambda s: transform.accuracy.levels.index(s.options.instance.level))
            try:
                config = calibrate(levels, config)
            except OutOfTime:
                self.cut_short = True
        return config

    def session(self, name: str) -> Session:
        threads = self.machine.cores if forks(self.space, name) else 1
        return Session(self.referee, self.space[name], self.machine, threads, self.seed)

    def lap(self, sessions: list[Session], number: int) -> None:
        """Time that an instance does not use passes to the others. Each lap has its own inputs."""
        weights = [weight(session.options) for session in sessions]
        for k, session in enumerate(sessions):
            self.announce(session.name)
            own = replace(session, seed=session.seed + 10 * number)
            self.tune(own.share(weights[k] / sum(weights[k:])))

    def tune(self, session: Session) -> None:
        """One instance. The outcome is stored whole, so that a resumed run goes straight past."""
        known = len(self.referee.failures)

        def work() -> tuple[dict[str, Any], Gains, list[Failure]]:
            config, gains = _tune_instance(session, self.best)
            own = {key: config[key] for key in session.options.keys()}  # noqa: SIM118
            return own, gains, self.referee.failures[known:]

        own, gains, failures = self.referee.store.remember((session.name, session.seed), work)
        earlier = self.gains.get(session.name, {})
        over_model = round(gains["over_model"] * earlier.get("over_model", 1), 2)
        self.gains[session.name] = gains | earlier | {"over_model": over_model}
        self.milestones.append(Milestone(self.referee.objective.now(), session.name, over_model))
        self.referee.failures[known:] = failures
        self.best = {**self.best, **own}
        self.improved(self.best)

    def polish(self, sessions: list[Session]) -> None:
        """A bandit gives the time to the instances where the ensemble has lately found gains."""
        ensembles = {s.name: e for s in sessions if s.has_time and (e := _ensemble(s, self.best))}
        bandit: Bandit[str] = Bandit()
        while playing := [
            n for n, e in ensembles.items() if e.idle < self.patience and e.session.has_time
        ]:
            name = bandit.choose(playing)
            found = ensembles[name].step(self.best)
            session = ensembles[name].session
            gained = found is not self.best and not any(losses(session, found, self.best))
            bandit.record(name, gained)
            if gained:
                self.best = found
                self.improved(found)


def _tune_instance(session: Session, seed: Config) -> tuple[Config, Gains]:
    transform, key = session.options.instance.transform, session.options.instance.key
    if transform.accuracy:  # its rules and its effort are settled
        config, gain = final(session, seed, [tune_knobs(session, seed)])
        return config, {"over_model": gain}
    adapts = bool(transform.features and transform.training.special)
    early = session.share(0.4) if adapts else session.share(0.9)
    plain = config = {**seed, key("inputs"): ()} if adapts else seed
    has_choices, finalists = len(session.options.choices) > 1, list[Config]()
    config = rehearse(early.share(0.15), config) if has_choices else config
    for _ in range(MOST_SWEEPS):  # selectors, knobs and cutoffs all depend on each other
        if has_choices:
            config = grow(early.share(0.45 if session.threads > 1 else 0.7), config, "serial")
            config = _grow_parallel(early.share(0.6), config) if session.threads > 1 else config
        grown, config = config, tune_knobs(early.share(0.7), config)
        is_settled, config = config == grown, tune_cutoffs(early, config)
        finalists = [config, grown, *finalists[:1]]
        if is_settled or not early.has_time:
            break
    config, gain = final(session, plain, finalists)
    gains: Gains = {"over_model": gain}
    if adapts:
        modelled = {**config, key("inputs"): seed[key("inputs")]}
        trained, report = adapt(session.share(0.9), modelled)
        config = session.best(modelled, [trained], fresh_inputs(session))
        gains |= report | ({} if config is trained or not report else {"classifier": "the model"})
    return config, gains


def _grow_parallel(session: Session, config: Config) -> Config:
    """With a fine grain, or a coarse one would hide the sizes at which forking already pays."""
    key = session.options.instance.key(GRAIN.name)
    fine = {**config, key: min(config[key], FINE_GRAIN)} if key in config else config
    return grow(session, fine if session.allows(fine) else config, "parallel")


def _ensemble(session: Session, config: Config) -> Ensemble | None:
    """Over the choices that some size uses, their knobs, and the cutoffs between them."""
    workload, key = session.workload(session.spaced(4)), session.options.instance.key
    used = sorted(session.own_choices(config, workload))
    axes = list(knob_axes(session.options, config, used))
    for part in ("serial", "parallel"):
        if len(config[key(part)].values) > 1:
            choices = [*used, *[AS_SERIAL] * (part == "parallel")]
            axes += [*step_axes(key(part), config, choices), *cutoff_axes(key(part), config)]
    return Ensemble(session, config, axes, workload) if len(axes) > 1 else None
