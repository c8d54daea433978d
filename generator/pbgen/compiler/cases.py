"""How a configuration says "it depends": on the size alone, or on sizes and features."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

MAX_STEPS = 8
MAX_CASES = 96

# A configuration maps keys such as "sort[int64].grain" to a value, to Steps, or to Cases.
Config = Mapping[str, Any]


@dataclass(frozen=True)
class Condition:
    """low <= test < high"""

    test: str
    low: float = -math.inf
    high: float = math.inf

    def __str__(self) -> str:
        low, high = (f"{int(x) if x % 1 == 0 else x}" for x in (self.low, self.high))
        if self.high == math.inf:
            return f"{self.test} >= {low}"
        return (
            f"{self.test} < {high}" if self.low == -math.inf else f"{low} <= {self.test} < {high}"
        )

    @classmethod
    def parse(cls, text: str) -> "Condition":
        number = r"\s*(-?\d[\d_.]*(?:e[-+]?\d+)?)\s*"
        if found := re.fullmatch(rf"\s*(\w+)\s*>={number}", text):
            return cls(found[1], low=float(found[2]))
        if found := re.fullmatch(rf"(?:{number}<=)?\s*(\w+)\s*<{number}", text):
            return cls(found[2], float(found[1] or "-inf"), float(found[3]))
        raise ValueError(f"'{text}' is none of 'x < 1', 'x >= 1' and '1 <= x < 2'")


@dataclass(frozen=True)
class Case:
    value: Any
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def parse(cls, value: Any, when: str) -> "Case":
        return cls(value).given(*(Condition.parse(part) for part in when.split(" and ") if when))

    @property
    def when(self) -> str:
        return " and ".join(map(str, self.conditions))

    def given(self, *more: Condition) -> "Case":
        """This case under further conditions, with one range for each test."""
        merged: dict[str, Condition] = {}
        for new in (*self.conditions, *more):
            old = merged.get(new.test, new)
            merged[new.test] = Condition(new.test, max(old.low, new.low), min(old.high, new.high))
        return Case(self.value, tuple(c for c in merged.values() if c != Condition(c.test)))


Cases = tuple[Case, ...]


@dataclass(frozen=True)
class Steps:
    """values[0] below cutoffs[0], values[1] from there to below cutoffs[1], and so on."""

    values: tuple[Any, ...]
    cutoffs: tuple[int, ...] = ()

    @classmethod
    def of(cls, starts: Mapping[int, Any]) -> "Steps":
        """From the size at which each value starts. Repeats are merged."""
        values: list[Any] = []
        cutoffs = []
        for start, value in sorted(starts.items()):
            if not values or values[-1] != value:
                values.append(value)
                cutoffs.append(start)
        return cls(tuple(values), tuple(cutoffs[1:]))

    @property
    def starts(self) -> dict[int, Any]:
        return dict(zip((0, *self.cutoffs), self.values, strict=True))

    def at(self, size: float) -> Any:
        return self.values[bisect_right(self.cutoffs, size)]

    def between(self, start: int, stop: float, value: Any) -> "Steps":
        """These steps, but with `value` from `start` to below `stop`."""
        outside = {size: old for size, old in self.starts.items() if not start <= size <= stop}
        after = {int(stop): self.at(int(stop))} if stop < math.inf else {}
        return Steps.of(outside | after | ({start: value} if start < stop else {}))

    def cases(self, test: str) -> Iterator[Case]:
        bounds = (-math.inf, *self.cutoffs, math.inf)
        for value, low, high in zip(self.values, bounds, bounds[1:], strict=False):
            yield Case(value).given(Condition(test, low, high))
