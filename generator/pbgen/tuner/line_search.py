"""Searches along one axis at a time."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from pbgen.compiler.cases import Case, Config, Steps
from pbgen.tuner.axes import Axis, cutoff_axes, knob_axes
from pbgen.tuner.objective import Workload
from pbgen.tuner.race import MARGIN, IncumbentFailed, winner
from pbgen.tuner.session import Session, spread

ARITY = 5
FINEST = 0.02  # of a range


def n_ary(
    session: Session, config: Config, axis: Axis, workload: Workload, margin: float = MARGIN
) -> Config:
    """Races a few values across the range, then narrows it round the winner until it is flat."""
    domain, reach = axis.domain, 1 / (ARITY - 1)
    values, tried = domain.spread(ARITY), {axis.get(config)}
    while values and reach > FINEST:
        tried.update(values)
        standings = session.race(config, [axis.put(config, v) for v in values], workload, margin)
        config, reach = winner(config, standings), reach / 2
        is_flat = all(abs(standing.ratio - 1) < 3 * margin for standing in standings)
        if is_flat or not (domain.ordered and session.has_time):
            break
        values = [v for v in domain.neighbours(axis.get(config), reach) if v not in tried]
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
    for name, knob in session.options.knobs.items():
        if knob.sets_accuracy:
            continue
        key = session.options.instance.key(name)
        read_at = [size for size in session.affordable if session.reads(config, key, size)]
        sizes = spread(read_at, 4)
        if sizes and not knob.by_size:
            config = orthogonal(session, config, [Axis(key, knob.domain)], session.workload(sizes))
        # What suits a middling size does not reach the largest, which keeps the model or its own.
        sizes = sorted({*sizes, session.ladder[-1]})
        for size in sizes if knob.by_size else ():
            if not (session.has_time and session.reads(config, key, size)):
                continue
            below = max((other for other in sizes if other < size), default=0)
            above = min((other for other in sizes if other > size), default=math.inf)
            span = partial(config[key].between, math.isqrt(below * size), math.sqrt(above * size))
            challengers = [{**config, key: span(value)} for value in knob.domain.spread(ARITY)]
            config = session.best(config, challengers, session.workload([size]), 2 * MARGIN)
    return config


def rehearse(session: Session, config: Config) -> Config:
    """Tries each rule's knobs while that rule is forced, at a middling size. Otherwise one bad
    setting would lose a rule its place, and then nothing would ever tune it."""
    options, key = session.options, session.options.instance.key("inputs")
    workload = session.workload([session.ladder[2 * len(session.ladder) // 3]], 1)
    axes = set(knob_axes(options, config, session.own_choices(config, workload)))
    tried = {axis for axis in axes if axis.domain.ordered}  # tune_knobs will reach those
    for choice in options.choices:
        own = [axis for axis in knob_axes(options, config, [choice]) if axis not in tried]
        forced: Config = {**config, key: (Case(choice),)}
        try:
            applies = own and session.has_time and choice in session.own_choices(forced, workload)
        except IncumbentFailed as error:
            session.referee.failures.append(replace(error.failure, incumbent=config))
            continue
        for axis in own if applies else ():
            tried.add(axis)
            values = axis.domain.spread(ARITY)
            forced = session.best(forced, [axis.put(forced, v) for v in values], workload, 0.05)
        config = {**forced, key: config[key]}
    return config


def tune_cutoffs(session: Session, config: Config) -> Config:
    """Those of the selector, and of the knobs that vary by size."""
    for key in filter(lambda key: isinstance(config[key], Steps), session.options.keys()):
        for axis in cutoff_axes(key, config):
            size, threads = axis.get(config) - 1, 1 if key.endswith(".serial") else None
            if 4 * size <= session.ladder[-1] and session.reads(config, key, 2 * size):
                workload = session.workload([size, 3 * size // 2, 2 * size, 3 * size], threads)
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
