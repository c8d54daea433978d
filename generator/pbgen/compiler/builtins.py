"""Python's built-in functions, as they act on staged values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from pbgen.compiler import maths, reductions
from pbgen.compiler.complexes import Complex
from pbgen.compiler.forms import is_staged
from pbgen.compiler.types import BOOL
from pbgen.compiler.values import Value, apply
from pbgen.compiler.views import View, as_index
from pbgen.errors import CompileError


@dataclass(frozen=True)
class Range:
    """A range whose bounds are known only at run time."""

    start: Any
    stop: Any
    step: Any = 1

    def __iter__(self) -> Any:
        raise CompileError(
            "a range with run-time bounds takes `for`, sum(), or min() and max() with no `if`"
        )

    def __reversed__(self) -> Any:
        steps = (self.stop - self.start + (1 if self.falls else -1)) // self.step
        return Range(self.start + steps * self.step, self.start - self.step, -self.step)

    @property
    def falls(self) -> bool:
        return not isinstance(self.step, Value) and self.step < 0


@dataclass(frozen=True)
class Tasks:
    """What a `for` or `with` statement hands to the runtime. See parallel() and uninterrupted()."""

    count: Any  # None for a `with` block
    enabled: Any
    parallel: bool = True


def truth(value: Any) -> Any:
    """A run-time bool, or a Python one."""
    if isinstance(value, View) or (isinstance(value, Value) and value.type.kind != "scalar"):
        raise CompileError("only a scalar can be a condition; reduce a mask with any() or all()")
    if isinstance(value, Value | Complex):
        return value if isinstance(value, Value) and value.type == BOOL else value != 0
    return bool(value)


def _range(*bounds: Any) -> Range:
    bounds = tuple(map(as_index, bounds))
    return Range(0, *bounds) if len(bounds) == 1 else Range(*bounds)


def _reversed(items: Any) -> Any:
    if isinstance(items, Range) and isinstance(items.step, Value):
        raise CompileError("a range can be reversed only if its step is known at compile time")
    return items[::-1] if isinstance(items, range) else reversed(items)


def _extreme(function: Any) -> Callable[..., Any]:
    pair = reductions.combiner(function)
    return lambda *values: reduce(pair, values[0] if len(values) == 1 else values)


def _any(flags: Any) -> Any:
    if isinstance(flags, Value):
        return apply("bits", flags.type, flags) != 0
    return reduce(lambda a, b: a | b, map(truth, flags))


def _all(flags: Any) -> Any:
    if isinstance(flags, Value):
        return apply("bits", flags.type, flags) == 2 ** len(flags) - 1
    return reduce(lambda a, b: a & b, map(truth, flags))


_STAGED: dict[Any, Callable[..., Any]] = {
    len: lambda items: items.shape[0] if isinstance(items, View) else len(items),
    range: _range,
    min: _extreme(min),
    max: _extreme(max),
    any: _any,
    all: _all,
    bool: truth,
    complex: Complex,
    divmod: lambda a, b: (a // b, a % b),
}


def call(function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
    if function is reversed:
        return _reversed(*arguments)
    if (
        any(function is own for own in (sum, min, max))
        and len(arguments) == 1
        and isinstance(arguments[0], View)
    ):
        return reductions.over_view(function, *arguments)
    if function is min or function is max:
        arguments = [list(x) if isinstance(x, Iterator) else x for x in arguments]
    if is_staged(arguments) and not keywords:
        if function in _STAGED:
            return _STAGED[function](*arguments)
        if function in (int, float) or (
            isinstance(function, type) and issubclass(function, np.generic)
        ):
            return Value.astype(*arguments, function)  # type: ignore[call-arg]
    if any(isinstance(x, Value | View) for x in arguments) and maths.is_maths(function):
        if keywords:
            raise CompileError(f"{function.__name__}() takes no keywords here")
        return maths.call(function, arguments)
    if function is print:
        raise CompileError("print() would run once, while compiling")
    return function(*arguments, **keywords)
