"""A configuration as a point: one axis for each knob, each step of a selector, and each cutoff."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pbgen.compiler.cases import Config, Steps
from pbgen.compiler.domains import Domain, Enum, LogInteger
from pbgen.compiler.space import Options

Point = tuple[Any, ...]


@dataclass(frozen=True)
class Axis:
    key: str
    domain: Domain
    step: int | None = None  # which value or cutoff, if the key holds Steps
    is_cutoff: bool = False

    def get(self, config: Config) -> Any:
        held = config[self.key]
        return (
            held
            if self.step is None
            else (held.cutoffs if self.is_cutoff else held.values)[self.step]
        )

    def put(self, config: Config, value: Any) -> Config:
        if self.step is not None:
            values, cutoffs = list(config[self.key].values), list(config[self.key].cutoffs)
            (cutoffs if self.is_cutoff else values)[self.step] = value
            value = Steps(tuple(values), tuple(cutoffs))
        return {**config, self.key: value}


def place(config: Config, axes: Sequence[Axis], point: Point) -> Config:
    for axis, value in zip(axes, point, strict=True):
        config = axis.put(config, value)
    return config


def cutoff_axes(key: str, config: Config) -> Iterator[Axis]:
    """Each may halve or double, but stops halfway to the next, so they keep their order."""
    cutoffs = config[key].cutoffs
    for step, cutoff in enumerate(cutoffs):
        low = max(cutoff // 2, (cutoffs[step - 1] + cutoff) // 2 + 1 if step else 1)
        high = min([2 * cutoff, *((cutoff + later) // 2 for later in cutoffs[step + 1 :])])
        if low < high:
            yield Axis(key, LogInteger(low, high), step, is_cutoff=True)


def step_axes(key: str, config: Config, choices: Iterable[str]) -> Iterator[Axis]:
    for step, chosen in enumerate(config[key].values):
        options = dict.fromkeys([*choices, chosen])
        if len(options) > 1:
            yield Axis(key, Enum(*options), step)


def knob_axes(options: Options, config: Config, choices: Iterable[str]) -> Iterator[Axis]:
    """Only the knobs that these choices can reach."""
    reached = {knob for choice in choices for knob in options.reach[choice].knobs}
    for name, knob in options.knobs.items():
        key = options.instance.key(name)
        if name in reached:
            steps = range(len(config[key].values)) if knob.by_size else [None]
            yield from (Axis(key, knob.domain, step) for step in steps)
