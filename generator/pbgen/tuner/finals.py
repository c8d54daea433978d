"""Retimes what the search found on fresh inputs, so that it is no slower than where it began."""

import math
from collections.abc import Iterator

from pbgen.compiler.cases import Config
from pbgen.tuner.session import Session

TOLERANCE = 1.04  # a smaller loss at one size is not pursued


def final(session: Session, seed: Config, finalists: list[Config]) -> tuple[Config, float]:
    """The best finalist, or else the seed; and its speed relative to the seed's."""
    finalists = [f for k, f in enumerate(finalists) if f not in finalists[:k]]
    workload = session.workload(session.spaced(5)).afresh(2)
    standings = session.race(seed, finalists, workload, margin=0.0)
    for standing in sorted((s for s in standings if s.ratio < 1), key=lambda s: s.ratio):
        config, gain = standing.config, 1 / standing.ratio
        for size, _ in list(losses(session, config, seed)):
            mended = _with_choices_of(session, config, seed, size)
            config = mended if session.allows(mended) else config
        # What is still lost at some size is down to a knob, and must be less than the whole gains.
        if all(loss < gain for _, loss in losses(session, config, seed)):
            return config, round(gain, 2)
    return seed, 1.0


def losses(session: Session, config: Config, rival: Config) -> Iterator[tuple[int, float]]:
    """The sizes at which the rival is measurably quicker, on one thread or on all; and how much."""
    for threads in {1, session.threads}:
        for size in session.spaced(5):
            workload = session.workload([size], threads).afresh(2)
            for standing in session.race(config, [rival], workload, math.log(TOLERANCE)):
                if standing.wins:
                    yield size, 1 / standing.ratio


def _with_choices_of(session: Session, config: Config, seed: Config, size: int) -> Config:
    """The seed's selector for the rung of the ladder that ends at `size`."""
    keys = map(session.options.instance.key, ("serial", "parallel"))
    return {
        **config,
        **{k: config[k].between(size // 2 + 1, size + 1, seed[k].at(size)) for k in keys},
    }
