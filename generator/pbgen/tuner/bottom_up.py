"""Builds a selector from the small sizes up, as PetaBricks does (Ansel and others, 2009).

The population starts as the model and the pure algorithms. At each doubling of the size, its
members get a new top level, and the best few survive: dynamic programming, in which a rule's
recursive calls meet sizes that are already tuned.
"""

import math
from collections.abc import Iterator

from pbgen.compiler.cases import Config, Steps
from pbgen.compiler.space import AS_SERIAL
from pbgen.tuner.race import Standing
from pbgen.tuner.session import Session

SURVIVORS = 3
LOST_CAUSE = 1.6  # a choice this far behind, and not catching up, is not tried on larger sizes
LEVEL_MARGIN = 0.02  # a new level has to earn the branch that it costs


def grow(session: Session, config: Config, part: str) -> Config:
    """Tunes the "serial" or the "parallel" part of the selector."""
    key, threads = session.options.instance.key(part), 1 if part == "serial" else session.threads
    seed: Steps = config[key]
    gaps = dict.fromkeys([*session.options.choices, *[AS_SERIAL] * (part == "parallel")], math.inf)
    population, start = [seed], 0
    for size in session.ladder:
        if not session.has_time:  # the sizes that were not reached keep the model's choices
            above = {s: choice for s, choice in seed.starts.items() if s > start}
            spliced = Steps.of(
                population[0].between(start, math.inf, seed.at(start)).starts | above
            )
            return {**config, key: spliced} if session.allows({**config, key: spliced}) else config
        leader = population[0]
        rivals = {_up_to(steps, size): steps for steps in _offspring(population, seed, gaps, start)}
        rivals.pop(_up_to(leader, size), None)
        challengers = [
            c for steps in rivals.values() if session.allows(c := {**config, key: steps})
        ]
        workload = session.workload([size], threads)
        standings = session.referee.race(
            {**config, key: leader}, challengers, workload, LEVEL_MARGIN
        )
        # A rule that did not apply was only timing whichever rule stood in for it.
        ran = [
            s
            for s in standings
            if s.config[key].at(size) in {*s.outermost, AS_SERIAL} or s.ratio == math.inf
        ]
        population = _survivors(leader, ran, key)
        gaps = _still_in_play(gaps, ran, key, size, population[0].at(size))
        start = size + 1
    return {**config, key: _up_to(population[0], start - 1)}


def _up_to(steps: Steps, size: int) -> Steps:
    return Steps.of({start: choice for start, choice in steps.starts.items() if start <= size})


def _offspring(
    population: list[Steps], seed: Steps, gaps: dict[str, float], start: int
) -> Iterator[Steps]:
    """The leader with each choice as a new level; the others with only the two most promising."""
    for rank, parent in enumerate(population):
        choices = sorted(gaps, key=gaps.__getitem__)[: 2 if rank else None]
        yield from (parent.between(start, math.inf, choice) for choice in choices)
    yield from (*population, seed)


def _survivors(leader: Steps, standings: list[Standing], key: str) -> list[Steps]:
    """Of winners that are as good as each other, the one with the fewest levels leads."""
    ranked = sorted((s for s in standings if s.ratio < LOST_CAUSE), key=lambda s: s.ratio)
    winners = [s for s in ranked if s.wins]
    level = [s.config[key] for s in winners if s.ratio < winners[0].ratio * (1 + LEVEL_MARGIN)]
    first = min(level, key=lambda steps: len(steps.values), default=leader)
    others = [s.config[key] for s in ranked]
    return list(dict.fromkeys([first, *others]))[:SURVIVORS]


def _still_in_play(
    gaps: dict[str, float], standings: list[Standing], key: str, size: int, chosen: str
) -> dict[str, float]:
    best = min([1.0, *(standing.ratio for standing in standings)])
    now: dict[str, float] = {chosen: 1.0}
    for standing in standings:
        choice = standing.config[key].at(size)
        now[choice] = min(now.get(choice, math.inf), standing.ratio / best)
    failed = {s.config[key].at(size) for s in standings if s.failure} - {chosen}
    lost = {
        choice
        for choice, gap in now.items()
        if gap > LOST_CAUSE and gap >= gaps.get(choice, 0) * 1.05
    }
    # A choice may lose badly on tiny inputs to its own overhead, until its gap starts to shrink.
    lost |= {choice for choice, gap in now.items() if gap == math.inf}
    return {
        choice: now.get(choice, gap) for choice, gap in gaps.items() if choice not in lost | failed
    }
