"""The choice space: everything about a library that a configuration has to settle."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pbgen.compiler.cases import Case, Condition, Config
from pbgen.compiler.declarations import Knob, Rule, Transform

SELECTOR_PARTS = ("inputs", "parallel", "serial")  # in the order in which they are tried
AS_SERIAL = "as serial"


@dataclass(frozen=True)
class Instance:
    """A transform at one dtype, and at one of its accuracy levels if it has any."""

    transform: Transform
    dtype: np.dtype
    level: float | None = None

    @cached_property
    def name(self) -> str:
        level = "" if self.level is None else f",{self.level:.12g}"
        return f"{self.transform.name}[{self.dtype}{level}]"

    @property
    def must_be_measured(self) -> bool:
        """No model knows what it takes to keep a promise of accuracy."""
        return bool(self.transform.accuracy and not self.transform.accuracy.advisory)

    def key(self, part: str) -> str:
        """Where a configuration holds a knob, or a part of the selector."""
        return f"{self.name}.{part}"


def instances_of(transform: Transform, dtype: np.dtype) -> list[Instance]:
    levels = transform.accuracy.levels if transform.accuracy else [None]
    return [Instance(transform, dtype, level) for level in levels]


@dataclass(frozen=True)
class Choice:
    """A rule, with a value for each static knob that it reads."""

    rule: Rule
    statics: tuple[tuple[Knob, Any], ...] = ()

    @property
    def name(self) -> str:
        settings = ", ".join(f"{knob.name}={value}" for knob, value in self.statics)
        return f"{self.rule.name}({settings})" if settings else self.rule.name


@dataclass(frozen=True)
class Reach:
    """What a choice or a feature depends on."""

    knobs: frozenset[str]
    callees: frozenset[str]
    forks: bool


@dataclass(frozen=True)
class Options:
    """One instance's part of the space."""

    instance: Instance
    choices: Mapping[str, Choice]
    knobs: Mapping[str, Knob]  # all but those that make variants of rules
    reach: Mapping[str, Reach]  # by choice and by feature
    cells: Any = None  # the analysis of its cell rules

    def keys(self) -> list[str]:
        return [self.instance.key(part) for part in (*SELECTOR_PARTS, *self.knobs)]

    @property
    def static_knobs(self) -> list[Knob]:
        return [*{knob: None for choice in self.choices.values() for knob, _ in choice.statics}]

    @property
    def accuracy_variables(self) -> list[Knob]:
        return [knob for knob in self.knobs.values() if knob.sets_accuracy]

    @property
    def last_resorts(self) -> list[str]:
        """The default rules, and then the fallback."""
        firsts: dict[Rule, str] = {}
        for name, choice in self.choices.items():
            firsts.setdefault(choice.rule, name)
        defaults = [name for rule, name in firsts.items() if rule.default and not rule.is_fallback]
        return [*defaults, *(name for rule, name in firsts.items() if rule.is_fallback)]

    def cases(self, config: Config) -> Iterator[Case]:
        """The selector, as a list in which the first case that applies is taken."""
        key, size = self.instance.key, self.instance.transform.main_size
        for case in config[key("inputs")]:
            yield case.given(Condition("recursive", high=1))
        for case in config[key("parallel")].cases(size):
            if case.value != AS_SERIAL:
                yield case.given(Condition("workers", low=2))
        yield from config[key("serial")].cases(size)
        yield from map(Case, self.last_resorts)


# By instance name, callees before their callers.
Space = Mapping[str, Options]


def forks(space: Space, name: str) -> bool:
    """Whether an instance, or anything that it calls, has parallel tasks."""
    names = [name]
    for caller in names:
        names += {c for reach in space[caller].reach.values() for c in reach.callees} - {*names}
    return any(reach.forks for callee in names for reach in space[callee].reach.values())
