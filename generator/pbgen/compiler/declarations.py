"""What a library declares: transforms with their rules and features, helpers, and knobs."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pbgen.compiler import source
from pbgen.compiler.builder import current
from pbgen.compiler.domains import Domain
from pbgen.compiler.signature import Signature
from pbgen.errors import CompileError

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


class Staged:
    """Something that rules call."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return current().host.call(self, arguments, keywords)


@dataclass(frozen=True, eq=False)
class Helper(Staged):
    body: Body
    inline: bool


@dataclass(frozen=True, eq=False)
class Rule:
    body: Body
    guard: Body | None = None
    default: bool = False

    @property
    def name(self) -> str:
        return self.body.__name__


@dataclass(frozen=True)
class Seed:
    """A model's selector. `serial` and `parallel` map sizes to the rule that starts there (None:
    as in serial), and `inputs` lists rules with their conditions, to be tried first."""

    serial: Mapping[int, Rule]
    parallel: Mapping[int, Rule | None] = field(default_factory=dict)
    inputs: Sequence[tuple[Rule, str]] = ()


@dataclass(frozen=True)
class Training:
    """How to exercise a transform. `make(pattern, rng, size, dtype)` gives a call's arguments as
    NumPy arrays and numbers, and `reference(*arguments)` the right outputs, by name."""

    make: Callable[[str, np.random.Generator, int, np.dtype], tuple[Any, ...]]
    reference: Callable[..., Mapping[str, np.ndarray]]
    sizes: tuple[int, int]  # the range that is tuned
    typical: tuple[str, ...] = ("typical",)  # the patterns that sizes and knobs are tuned on
    special: tuple[str, ...] = ()  # those that a classifier should also learn
    hostile: tuple[str, ...] = ()  # those that are only checked
    agree: Callable[[np.ndarray, np.ndarray], bool] = np.array_equal
    weight: float = 1.0  # its share of the tuning time
    checked_up_to: int = 20_000  # the largest size that `pbgen check` runs

    def __post_init__(self) -> None:
        match self.sizes:
            case (int(low), int(high)) if 0 < low <= high:
                pass
            case _:
                raise CompileError("sizes is the smallest and the largest size, such as (8, 4096)")
        if any(
            not isinstance(group, tuple) for group in (self.typical, self.special, self.hostile)
        ):
            raise CompileError("typical, special and hostile are tuples of names")

    @property
    def patterns(self) -> tuple[str, ...]:
        return self.typical + self.special + self.hostile


# For a transform that is only ever run as modelled: it has no input to be tuned or checked on.
UNTRAINED = Training(lambda *_: (), dict, (1, 1), typical=(), weight=0)


class Transform(Staged):
    """What is computed. Its rules are the ways, and a call takes the one that tuning chose."""

    def __init__(
        self,
        declaration: Body,
        dtypes: Sequence[np.dtype],
        training: Training,
        size: Body | None = None,
    ) -> None:
        self.declaration = declaration
        self.name = declaration.__name__
        self.signature = Signature.of(declaration)
        self.dtypes = tuple(dtypes)
        self.training = training
        self.size = size
        self.rules: list[Rule] = []
        self.features: list[Body] = []
        self.last_resort: Rule | None = None
        self.seed: Callable[..., Seed] | None = None

    def rule(self, body: Any = None, *, where: Body | None = None, default: bool = False) -> Any:
        """Adds a rule, which applies `where` its guard holds, and may still give up by returning
        NotImplemented. The default rules are tried in turn when the tuned choice does not apply."""
        if not (where is None or inspect.isfunction(where)):
            raise CompileError("a guard is a function, such as `lambda n: n > 1`")
        if body is None:
            return lambda body: self.rule(body, where=where, default=default)
        if list(inspect.signature(body).parameters) != self.signature.names:
            expected = f"a rule of {self.name} takes ({', '.join(self.signature.names)})"
            raise CompileError(expected, source.position_of(body))
        self._require_new(body, [rule.name for rule in self.rules])
        self.rules.append(Rule(body, where, default))
        return self.rules[-1]

    def fallback(self, body: Body) -> Rule:
        """Adds the rule of last resort, which always applies and never leads back here."""
        if self.last_resort:
            raise CompileError(f"{self.name} already has a fallback", source.position_of(body))
        rule = self.last_resort = self.rule(body)
        return rule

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
        if self.size:
            return self.size.__name__
        return next(p.sizes[-1] for p in self.signature.parameters if p.sizes)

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


def by_name(function: Body, available: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for a guard, feature or formula, which names those that it wants."""
    wanted = inspect.signature(function).parameters
    for name in wanted:
        if name not in available:
            message = f"'{name}' is not available here; these are: {', '.join(available)}"
            raise CompileError(message, source.position_of(function))
    return {name: available[name] for name in wanted}
