"""What a library declares: transforms with their rules and features, helpers, and knobs."""

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pbgen.compiler import source
from pbgen.compiler.builder import current
from pbgen.compiler.domains import Domain
from pbgen.compiler.signature import Signature, T
from pbgen.compiler.sizes import Ghost, Size
from pbgen.compiler.training import Accuracy, Training
from pbgen.compiler.types import as_dtype
from pbgen.errors import CompileError, Position

Body = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Knob:
    name: str
    domain: Domain
    model: Any  # a value, or a formula over `machine` and `dtype`
    static: bool = False
    by_size: bool = False
    constraint: Callable[..., bool] | None = None  # over knobs by name, `machine` and `dtype`
    owner: "Transform | None" = None  # which it is tuned with; else with each that reads it
    sets_accuracy: bool = False  # more of it is slower, and more accurate


class Settled:
    """Something of the compiler's own, which no staged code changes."""


class Staged:
    """Something that rules call."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return current().host.call(self, arguments, keywords)


@dataclass(frozen=True, eq=False)
class Helper(Staged):
    body: Body
    inline: bool
    cached: bool = False


@dataclass(frozen=True, eq=False)
class Rule:
    body: Body
    name: str
    guard: Body | None = None
    default: bool = False
    is_fallback: bool = False
    synthesized: Callable[[dict[str, Any]], None] | None = None  # stages it, instead of the body
    pays_from: Callable[[Any], int] | None = None  # the size on a machine, if there is no model


@dataclass(frozen=True, eq=False)
class CellRule:
    body: Body
    guard: Body | None
    priority: float
    reassociate: bool

    @property
    def name(self) -> str:
        return self.body.__name__


@dataclass(frozen=True)
class Intermediate:
    name: str
    shape: tuple[Size, ...]
    dtype: np.dtype | None
    versions: Size | None
    ghost: Ghost
    position: Position


@dataclass(frozen=True)
class Seed:
    """A model's selector. `serial` and `parallel` map sizes to the rule that starts there (None:
    as in serial), and `inputs` lists rules with their conditions, to be tried first. A schedule of
    cell rules is given by its name."""

    serial: Mapping[int, Rule | str]
    parallel: Mapping[int, Rule | None] = field(default_factory=dict)
    inputs: Sequence[tuple[Rule, str]] = ()


class Transform(Staged):
    """What is computed. Its rules are the ways, and a call takes the one that tuning chose."""

    def __init__(
        self,
        declaration: Body,
        dtypes: Sequence[np.dtype],
        training: Training,
        size: Body | None = None,
        accuracy: Accuracy | None = None,
        schedules: tuple[str, ...] = (),
    ) -> None:
        self.declaration = declaration
        self.name = declaration.__name__
        self.signature = Signature.of(declaration)
        self.dtypes = tuple(dtypes)
        self.training = training.completed(self.signature)
        self.accuracy = accuracy
        self.size = size
        self.schedules = schedules
        self.rules: list[Rule] = []
        self.features: list[Body] = []
        self.cell_rules: list[CellRule] = []
        self.intermediates: list[Intermediate] = []
        self.metric_helper: Helper | None = None
        self.seed: Callable[..., Seed] | None = None

    def rule(self, body: Any = None, *, where: Body | None = None, default: bool = False) -> Any:
        """Adds a rule, which applies `where` its guard holds, and may still give up by returning
        NotImplemented. The default rules are tried in turn when the tuned choice does not apply."""
        _require_guard(where)
        if body is None:
            return lambda body: self.rule(body, where=where, default=default)
        return self._add(Rule(body, body.__name__, where, default))

    def fallback(self, body: Body) -> Rule:
        """Adds the rule of last resort, which always applies and never leads back here."""
        if self.has_fallback:
            raise CompileError(f"{self.name} already has a fallback", source.position_of(body))
        return self._add(Rule(body, body.__name__, is_fallback=True))

    def _add(self, rule: Rule) -> Rule:
        if list(inspect.signature(rule.body).parameters) != self.signature.names:
            expected = f"a rule of {self.name} takes ({', '.join(self.signature.names)})"
            raise CompileError(expected, source.position_of(rule.body))
        self._require_new(rule.body, [own.name for own in self.rules])
        self.rules.append(rule)
        return rule

    @property
    def has_fallback(self) -> bool:
        return any(rule.is_fallback for rule in self.rules)

    def cell(
        self,
        body: Any = None,
        *,
        where: Body | None = None,
        priority: float = 0,
        reassociate: bool = False,
    ) -> Any:
        """Adds a rule for single cells. It names the arrays and numbers that it wants, and its
        other parameters are its indices. It applies `where` its guard holds and all that it reads
        exists, unless a rule of higher priority does. `reassociate` lets its sums be regrouped."""
        _require_guard(where)
        if body is not None and getattr(body, "__name__", "<lambda>") == "<lambda>":
            raise CompileError("a guard is given by name: @t.cell(where=lambda i: i > 0)")
        if type(priority) not in (int, float):
            raise CompileError("a priority is a number; the higher is taken first")
        if body is None:
            return lambda body: self.cell(
                body, where=where, priority=priority, reassociate=reassociate
            )
        self._require_new(body, [rule.name for rule in self.cell_rules])
        self.cell_rules.append(CellRule(body, where, priority, reassociate))
        return self.cell_rules[-1]

    def intermediate(
        self, name: str, *shape: Any, dtype: Any = None, versions: Any = None, ghost: Any = None
    ) -> None:
        """Adds an array for cell rules to write and read. With `versions` it has a first axis of
        that length, for the steps of an iteration, of which only the latest are kept."""
        taken = {*self.signature.names, *self.tests, *(own.name for own in self.intermediates)}
        if not (isinstance(name, str) and name.isidentifier()) or name in taken:
            raise CompileError(f"{name!r} cannot be the name of a new array in {self.name}")
        if not shape:
            raise CompileError("an intermediate array has a name, and then its sizes")
        if not isinstance(ghost, Ghost):
            ghost = Ghost(*ghost) if isinstance(ghost, tuple) else Ghost(ghost)
        ghost.for_axes(len(shape))
        self.intermediates.append(
            Intermediate(
                name,
                tuple(map(Size.of, shape)),
                None if dtype is None or dtype is T else as_dtype(dtype),
                None if versions is None else Size.of(versions),
                ghost,
                Position.of_frame(traceback.extract_stack(limit=2)[0]),
            )
        )

    def metric(self, body: Body) -> Body:
        """Sets how accurate a call was: a number, from some of its arguments and sizes by name."""
        if not self.accuracy or self.metric_helper:
            message = "a transform has one metric, and only if it is declared with an Accuracy"
            raise CompileError(message, source.position_of(body))
        self.metric_helper = Helper(body, inline=False)
        return body

    def feature(self, body: Body) -> Body:
        """Adds a cheap measure of the input, which takes some of the arguments by name."""
        self._require_new(body, self.tests)
        self.features.append(body)
        return body

    def model(self, formula: Callable[..., Seed]) -> Callable[..., Seed]:
        """Sets the formula, over `machine` and `dtype`, that seeds the selector."""
        self.seed = formula
        return formula

    @property
    def main_size(self) -> str:
        """What selectors step by: its own formula, or else the last size of the first array."""
        return self.size.__name__ if self.size else self.signature.last_size

    def with_main_size(self, sizes: Mapping[str, Any], run: Body) -> dict[str, Any]:
        """The arrays' sizes, and the main one, for which `run(formula, arguments)` is called."""
        own = {self.main_size: run(self.size, by_name(self.size, sizes))} if self.size else {}
        return {**sizes, **own}

    @property
    def tests(self) -> list[str]:
        """What a selector can branch on, the cheapest first."""
        features = (feature.__name__ for feature in self.features)
        sizes = dict.fromkeys([*self.signature.size_names, self.main_size])
        return [*sizes, "workers", "recursive", *features]

    def _require_new(self, body: Body, taken: list[str]) -> None:
        if body.__name__ in taken:
            message = f"the name '{body.__name__}' is already in use in {self.name}"
            raise CompileError(message, source.position_of(body))


def _require_guard(guard: Any) -> None:
    if not (guard is None or inspect.isfunction(guard)):
        raise CompileError("a guard is a function, such as `lambda n: n > 1`")


def by_name(function: Body, available: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for a guard, feature or formula, which names those that it wants."""
    wanted = inspect.signature(function).parameters
    for name in wanted:
        if name not in available:
            message = f"'{name}' is not available here; these are: {', '.join(available)}"
            raise CompileError(message, source.position_of(function))
    return {name: available[name] for name in wanted}
