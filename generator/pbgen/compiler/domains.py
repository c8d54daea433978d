"""The values that a knob can take. Search techniques know knobs only through this interface."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from pbgen.errors import CompileError


class Domain(ABC):
    ordered = True  # whether near places in the unit interval hold similar values

    @abstractmethod
    def __contains__(self, value: Any) -> bool: ...

    @abstractmethod
    def at(self, place: float) -> Any:
        """The value at a place from 0 to 1."""

    @abstractmethod
    def place(self, value: Any) -> float:
        """The inverse of `at`."""

    def values(self) -> Sequence[Any] | None:
        """All of them, if they can be counted."""
        return None

    def nearest(self, value: Any) -> Any:
        """Brings a model's answer into the domain."""
        return self.at(self.place(value))

    def random(self, rng: random.Random) -> Any:
        return self.at(rng.random())

    def spread(self, count: int) -> list[Any]:
        """At most `count` values from end to end; all of them where order means nothing."""
        values = self.values()
        if values is not None and (len(values) <= count or not self.ordered):
            return list(values)
        return list(dict.fromkeys(self.at(k / (count - 1)) for k in range(count)))

    def neighbours(self, value: Any, step: float) -> list[Any]:
        """The values about `step` of the whole range away, or else the adjacent ones."""
        found = []
        for direction in (-1, 1):
            distances = (step * 1.5**k for k in range(40))
            moved = (self.at(self.place(value) + direction * d) for d in distances)
            found.append(next((other for other in moved if other != value), value))
        return [other for other in found if other != value]


def _clamp(place: float) -> float:
    return min(max(place, 0.0), 1.0)


@dataclass(frozen=True)
class Float(Domain):
    low: float
    high: float

    def __post_init__(self) -> None:
        if not (self.low in self and self.high in self and self.low < self.high):
            raise CompileError(f"{self} is not a range of such values")

    def __contains__(self, value: Any) -> bool:
        return type(value) in (int, float) and self.low <= value <= self.high

    def at(self, place: float) -> Any:
        return min(self.low + _clamp(place) * (self.high - self.low), self.high)

    def place(self, value: Any) -> float:
        return _clamp((value - self.low) / (self.high - self.low))

    def nearest(self, value: Any) -> Any:
        return value if value in self else super().nearest(value)


class Integer(Float):
    def __contains__(self, value: Any) -> bool:
        return type(value) is int and self.low <= value <= self.high

    def at(self, place: float) -> Any:
        return round(super().at(place))

    def values(self) -> Sequence[Any]:
        return range(int(self.low), int(self.high) + 1)


class LogInteger(Integer):
    """Searched by ratios rather than differences."""

    def __contains__(self, value: Any) -> bool:
        return super().__contains__(value) and value > 0

    def at(self, place: float) -> Any:
        return round(self.low * (self.high / self.low) ** _clamp(place))

    def place(self, value: Any) -> float:
        return _clamp(math.log(max(value, self.low) / self.low, self.high / self.low))


class PowerOfTwo(LogInteger):
    def __contains__(self, value: Any) -> bool:
        return super().__contains__(value) and value.bit_count() == 1

    def at(self, place: float) -> Any:
        return 1 << round(math.log2(self.low) + _clamp(place) * math.log2(self.high / self.low))

    def values(self) -> Sequence[Any]:
        return [1 << k for k in range(int(self.high).bit_length()) if 1 << k >= self.low]


@dataclass(frozen=True, init=False)
class Enum(Domain):
    options: tuple[Any, ...]
    ordered = False

    def __init__(self, *options: Any) -> None:
        if not options or len(set(options)) < len(options):
            raise CompileError("an Enum needs options, each of them once")
        object.__setattr__(self, "options", options)

    def __contains__(self, value: Any) -> bool:
        return any(type(value) is type(option) and value == option for option in self.options)

    def at(self, place: float) -> Any:
        return self.options[min(int(_clamp(place) * len(self.options)), len(self.options) - 1)]

    def place(self, value: Any) -> float:
        return (self.options.index(value) + 0.5) / len(self.options)

    def values(self) -> Sequence[Any]:
        return self.options

    def neighbours(self, value: Any, step: float) -> list[Any]:
        return [option for option in self.options if option != value]


class Switch(Enum):
    def __init__(self) -> None:
        super().__init__(False, True)


@dataclass(frozen=True)
class Permutation(Domain):
    """An order of 0 to length - 1, as a tuple. Places are lexicographic ranks."""

    length: int

    def __contains__(self, value: Any) -> bool:
        whole = isinstance(value, tuple) and all(type(item) is int for item in value)
        return whole and sorted(value) == list(range(self.length))

    def at(self, place: float) -> Any:
        orders = math.factorial(self.length)
        rank, unused, order = (
            min(int(_clamp(place) * orders), orders - 1),
            [*range(self.length)],
            [],
        )
        while unused:
            index, rank = divmod(rank, math.factorial(len(unused) - 1))
            order.append(unused.pop(index))
        return tuple(order)

    def place(self, value: Any) -> float:
        rank = sum(
            sum(later < item for later in value[k:]) * math.factorial(self.length - 1 - k)
            for k, item in enumerate(value)
        )
        return (rank + 0.5) / math.factorial(self.length)

    def values(self) -> Sequence[Any] | None:
        orders = math.factorial(self.length)
        return [self.at((rank + 0.5) / orders) for rank in range(orders)] if orders <= 120 else None

    def neighbours(self, value: Any, step: float) -> list[Any]:
        swaps = ({i: j, j: i} for i, j in combinations(range(self.length), 2))
        return [tuple(value[swap.get(k, k)] for k in range(self.length)) for swap in swaps]
