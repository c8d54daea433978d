"""Builds a selector from the small sizes up, as PetaBricks does (Ansel and others, 2009).

The population starts as the model and the pure algorithms. At each doubling of the size, its
members get a new top level, and the best few survive: dynamic programming, in which a rule's
recursive calls meet sizes that are already tuned.
"""

import math
from collections.abc import Iterator

from pbgen.compiler.cases import Config, Steps
from pbgen.compiler.space import AS_SERIAL
from pbgen.tuner.objective import Workload
from pbgen.tuner.race import Standing
from pbgen.tuner.session import Session

SURVIVORS = 3
LOST_CAUSE = 1.4  # a choice this far behind, and not catching up, is not tried on costly sizes
LEVEL_MARGIN = 0.025  # a new level has to earn the branch that it costs
TOO_BRIEF_TO_FORK = 30e-6  # a briefer call gains only while a worker happens to be near and awake


def grow(session: Session, config: Config, part: str) -> Config:
    """Tunes the "serial" or the "parallel" part of the selector."""
    key, is_parallel = session.options.instance.key(part), part == "parallel"
    seed: Steps = config[key]
    gaps = dict.fromkeys([*session.options.choices, *[AS_SERIAL] * is_parallel], math.inf)
    population, start = [seed], 0
    for rung, size in enumerate(session.ladder):
        if not session.has_time:
            break
        workload = session.workload([size], None if is_parallel else 1)
        leader = {**config, key: population[0]}
        choices = sorted(gaps, key=gaps.__getitem__)
        if is_parallel:
            usual = session.referee.baseline(leader, workload)
            choices = [
                c for c in choices if c != config[session.options.instance.key("serial")].at(size)
            ]
            choices = choices if usual[0].cost > TOO_BRIEF_TO_FORK else []
        standings = _generation(
            session, leader, key, _offspring(population, seed, choices, start), workload, size
        )
        first = _new_leader(session, leader, key, standings, workload)
        ranked = sorted((s for s in standings if s.ratio < LOST_CAUSE), key=lambda s: s.ratio)
        population = [*dict.fromkeys([first, population[0], *(s.config[key] for s in ranked)])]
        del population[SURVIVORS:]
        before, gaps = gaps, gaps | _gaps(standings, key, size) | {first.at(size): 1.0}
        if 2 * rung >= len(session.ladder):
            lost = {s.config[key].at(size) for s in standings} - {AS_SERIAL}
            lost = {
                c
                for c in lost & gaps.keys()
                if gaps[c] > max(LOST_CAUSE, 0.9 * before.get(c, 0)) or gaps[c] == math.inf
            }
            gaps = {choice: gap for choice, gap in gaps.items() if choice not in lost}
        start = size + 1
    # The sizes that were not reached keep the model's choices, or past the ladder its later steps.
    reached = population[0]
    if start <= session.ladder[-1]:
        reached = reached.between(start, math.inf, seed.at(start))
    above = {size: choice for size, choice in seed.starts.items() if size > start}
    grown = {**config, key: Steps.of(_up_to(reached, start).starts | above)}
    return grown if session.allows(grown) else config


def _up_to(steps: Steps, size: int) -> Steps:
    return Steps.of({start: choice for start, choice in steps.starts.items() if start <= size})


def _offspring(
    population: list[Steps], seed: Steps, choices: list[str], start: int
) -> Iterator[Steps]:
    """The leader with each choice as a new level; the others with only the most promising."""
    for rank, parent in enumerate(population):
        yield from (parent.between(start, math.inf, c) for c in choices[: 1 if rank else None])
    yield from (*population, seed)


def _generation(
    session: Session,
    leader: Config,
    key: str,
    offspring: Iterator[Steps],
    workload: Workload,
    size: int,
) -> list[Standing]:
    """Races those that differ at this size or below. One whose new rule did not apply was only
    timing the rule that stood in for it, and does not count."""
    rivals = {_up_to(steps, size): steps for steps in offspring}
    rivals.pop(_up_to(leader[key], size), None)
    challengers = [c for steps in rivals.values() if session.allows(c := {**leader, key: steps})]

    def applied(config: Config, outermost: frozenset[str | None]) -> bool:
        return config[key].at(size) in {*outermost, AS_SERIAL}

    standings = session.referee.race(leader, challengers, workload, LEVEL_MARGIN, applied)
    return [s for s in standings if applied(s.config, s.outermost) or s.ratio == math.inf]


def _new_leader(
    session: Session, leader: Config, key: str, standings: list[Standing], workload: Workload
) -> Steps:
    """Of winners that are as good as each other, the simplest; if it wins on fresh inputs too."""
    winners = sorted((s for s in standings if s.wins), key=lambda s: s.ratio)
    level = [s.config for s in winners if s.ratio < winners[0].ratio * (1 + LEVEL_MARGIN)]
    simplest = sorted(level, key=lambda config: len(config[key].values))[:1]
    if simplest and winners[0].ratio < 1 / LOST_CAUSE:
        return simplest[0][key]
    return session.best(leader, simplest, workload.afresh(1), LEVEL_MARGIN)[key]


def _gaps(standings: list[Standing], key: str, size: int) -> dict[str, float]:
    """How far the best candidate with each choice on top is behind the best of all."""
    ranked = sorted(standings, key=lambda standing: -standing.ratio)
    best = min([1.0, *(standing.ratio for standing in standings)])
    return {standing.config[key].at(size): standing.ratio / best for standing in ranked}
