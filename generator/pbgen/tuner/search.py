"""The whole search: callees before their callers, and then wherever gains remain."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from pbgen.compiler.cases import Config
from pbgen.compiler.space import AS_SERIAL, Options, Space, forks
from pbgen.lang.control import GRAIN
from pbgen.machine.record import Machine
from pbgen.tuner.axes import cutoff_axes, knob_axes, step_axes
from pbgen.tuner.bandit import Bandit
from pbgen.tuner.bottom_up import grow
from pbgen.tuner.ensemble import Ensemble
from pbgen.tuner.finals import final, losses
from pbgen.tuner.landmarks import adapt
from pbgen.tuner.line_search import tune_cutoffs, tune_knobs
from pbgen.tuner.observations import fresh_inputs
from pbgen.tuner.race import Failure, OutOfTime, Referee
from pbgen.tuner.session import Session

STRUCTURED_SHARE = 0.92  # of the budget, at most; the ensemble has the rest
MOST_SWEEPS = 4
FINE_GRAIN = 2048
Gains = dict[str, Any]


def weight(options: Options) -> float:
    """An instance's claim on the budget. Trials of wider elements take longer."""
    return options.instance.transform.training.weight * (options.instance.dtype.itemsize + 1) / 5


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
    cut_short: bool = False

    def run(self, config: Config, budget: float) -> Config:
        """Improves on `config` for about `budget` seconds, never past the referee's deadline."""
        now = self.referee.objective.now
        end = min(now() + budget, self.referee.deadline)
        structured_end = now() + STRUCTURED_SHARE * (end - now())
        weights = {name: weight(options) for name, options in self.space.items()}
        sessions = [self.session(name) for name in self.space if weights[name]]
        self.best = config
        try:
            for session in sessions:
                self.announce(session.name)
                share = weights[session.name] / sum(weights.values())
                del weights[session.name]  # time that it does not use passes to the others
                self.tune(replace(session, until=structured_end).share(share))
            self.announce("remaining gains")
            self.polish([replace(session, until=end) for session in sessions])
        except OutOfTime:
            self.cut_short = True
        return self.best

    def session(self, name: str) -> Session:
        threads = self.machine.cores if forks(self.space, name) else 1
        return Session(self.referee, self.space[name], self.machine, threads, self.seed)

    def tune(self, session: Session) -> None:
        """One instance. The outcome is stored whole, so that a resumed run goes straight past."""
        known = len(self.referee.failures)

        def work() -> tuple[dict[str, Any], Gains, list[Failure]]:
            config, gains = _tune_instance(session, self.best)
            own = {key: config[key] for key in session.options.keys()}  # noqa: SIM118
            return own, gains, self.referee.failures[known:]

        own, self.gains[session.name], failures = self.referee.store.remember(session.name, work)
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
    adapts = bool(transform.features and transform.training.special)
    early = session.share(0.4) if adapts else session.share(0.9)
    plain = config = {**seed, key("inputs"): ()} if adapts else seed
    if len(session.options.choices) > 1:
        config = grow(early.share(0.45 if session.threads > 1 else 0.7), config, "serial")
        config = _grow_parallel(early.share(0.6), config) if session.threads > 1 else config
    finalists = [config]
    for _ in range(MOST_SWEEPS):  # knobs and cutoffs depend on each other
        before, config = config, tune_knobs(early.share(0.7), config)
        config = tune_cutoffs(early, config)
        if config == before:
            break
    config, gain = final(session, plain, [config, *finalists])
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
