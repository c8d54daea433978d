"""Searches along one axis at a time."""

import math
from collections.abc import Iterable
from functools import partial

from pbgen.compiler.cases import Config
from pbgen.tuner.axes import Axis, cutoff_axes, knob_axes
from pbgen.tuner.objective import Workload
from pbgen.tuner.race import MARGIN
from pbgen.tuner.session import Session

ARITY = 5


def n_ary(
    session: Session, config: Config, axis: Axis, workload: Workload, margin: float = MARGIN
) -> Config:
    """Races a few values across the range, then narrows the range round the winner, while that pays."""
    domain, reach = axis.domain, 1 / (ARITY - 1)
    values, tried = domain.spread(ARITY), [axis.get(config)]
    for round_ in range(4):
        values = [value for value in dict.fromkeys(values) if value not in tried]
        tried += values
        before, config = (
            config,
            session.best(config, [axis.put(config, v) for v in values], workload, margin),
        )
        if not (session.has_time and domain.ordered) or (round_ and config is before):
            break
        reach /= 2
        values = domain.neighbours(axis.get(config), reach)
    return config


def orthogonal(
    session: Session,
    config: Config,
    axes: Iterable[Axis],
    workload: Workload,
    margin: float = MARGIN,
) -> Config:
    """ATLAS's search (Whaley and Dongarra, 1998): each knob in turn, with the others held."""
    for axis in axes:
        if session.has_time:
            config = n_ary(session, config, axis, workload, margin)
    return config


def tune_knobs(session: Session, config: Config) -> Config:
    """Tunes each knob at the sizes where a rule that reads it runs."""
    sizes = session.spaced(4)
    used = {size: session.own_choices(config, session.workload([size])) for size in sizes}
    for name, knob in session.options.knobs.items():
        key = session.options.instance.key(name)
        relevant = [
            s for s in sizes if any(name in session.options.reach[c].knobs for c in used[s])
        ]
        if relevant and not knob.by_size:
            config = orthogonal(
                session, config, [Axis(key, knob.domain)], session.workload(relevant)
            )
        for size in relevant if knob.by_size and session.has_time else ():
            below = max((other for other in sizes if other < size), default=0)
            above = min((other for other in sizes if other > size), default=math.inf)
            span = partial(config[key].between, math.isqrt(below * size), math.sqrt(above * size))
            challengers = [{**config, key: span(value)} for value in knob.domain.spread(ARITY)]
            config = session.best(config, challengers, session.workload([size]), 2 * MARGIN)
    return config


def tune_cutoffs(session: Session, config: Config, part: str) -> Config:
    threads = 1 if part == "serial" else session.threads
    for axis in cutoff_axes(session.options.instance.key(part), config):
        cutoff = axis.get(config) - 1
        if 4 * cutoff <= session.ladder[-1]:
            workload = session.workload([cutoff, 3 * cutoff // 2, 2 * cutoff, 4 * cutoff], threads)
            config = orthogonal(session, config, [axis], workload)
    return config


def tune_knobs_of(
    session: Session, config: Config, choice: str, workload: Workload, margin: float
) -> Config:
    """Tunes the knobs that belong to one choice alone, on inputs that take it."""
    options = session.options
    others = set(knob_axes(options, config, options.reach.keys() - {choice}))
    own = [axis for axis in knob_axes(options, config, [choice]) if axis not in others]
    return orthogonal(session, config, own, workload, margin)
