"""What the search minimises. By default that is run time; the search sees only this interface."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from pbgen.compiler.cases import Config
from pbgen.tuner.trial import Input


@dataclass(frozen=True)
class Measurement:
    cost: float  # positive; infinite if the run was cut short at its limit
    used: frozenset[tuple[str, str]] = frozenset()  # the (instance, choice) pairs that ran
    outermost: str | None = None  # the choice that the call itself took


@dataclass(frozen=True)
class Workload:
    """Its cost is the geometric mean of its inputs' costs, so that small inputs count too."""

    inputs: tuple[Input, ...]
    threads: int

    def afresh(self, offset: int) -> "Workload":
        """The same kinds and sizes of input, with other data."""
        return replace(self, inputs=tuple(replace(i, seed=i.seed + offset) for i in self.inputs))


class TrialFailed(Exception):
    """A run crashed, hung, raised or gave a wrong result."""


class Objective(Protocol):
    def now(self) -> float:
        """In seconds, on the clock that budgets are measured by."""

    def check(self, config: Config, spec: Input, threads: int, limit: float) -> Measurement:
        """Runs once, makes sure of the result, and notes which choices ran."""

    def cost(self, config: Config, spec: Input, threads: int, limit: float) -> float:
        """Runs a configuration that has passed `check` on this input."""

    def accuracy(
        self, config: Config, spec: Input, threads: int, limit: float
    ) -> tuple[float, float]:
        """Runs once and checks the result. Gives the metric, NaN if cut short, and the cost."""

    def features(self, config: Config, spec: Input) -> Mapping[str, tuple[float, float]]:
        """The value and the cost of everything that a selector could test about an input."""
