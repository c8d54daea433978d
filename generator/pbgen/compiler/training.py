"""How a transform is exercised and judged, when it is tuned and when it is checked."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pbgen.compiler.signature import Mark, Signature
from pbgen.errors import CompileError

MOST_ELEMENTS = 1 << 20  # in an array of the automatic inputs
MOST_LEVELS = 16


def are_close(result: np.ndarray, expected: Any) -> bool:
    """Floats may differ in the lower half of the largest one's digits. Anything else must not."""
    if np.shape(expected) != result.shape or result.dtype.kind not in "fc":
        return np.array_equal(result, expected)
    scale = np.abs(expected).max(initial=0, where=np.isfinite(expected))
    tolerance = math.sqrt(np.finfo(result.dtype).eps) * scale
    return np.allclose(result, expected, rtol=0, atol=tolerance, equal_nan=True)


@dataclass(frozen=True)
class Training:
    """`make(pattern, rng, size, dtype)` gives a call's arguments as NumPy arrays and numbers; by
    default they are random. `reference(*arguments)` gives the right outputs, by name; by default
    the rules are checked against each other."""

    make: Any = None
    reference: Callable[..., Mapping[str, Any]] | None = None
    sizes: Any = None  # the smallest and the largest that are tuned
    typical: tuple[str, ...] = ("typical",)  # the patterns that sizes and knobs are tuned on
    special: tuple[str, ...] = ()  # those that a classifier should also learn
    hostile: tuple[str, ...] = ()  # those that are only checked
    agree: Callable[[np.ndarray, Any], bool] = are_close
    weight: float = 1.0  # its share of the tuning time
    checked_up_to: int = 20_000  # the largest size that `pbgen check` runs
    is_valid: Callable[..., Any] | None = None  # given the arguments after a call
    prepare: Any = None  # a transform that is run first, on the arguments that it names

    def __post_init__(self) -> None:
        match self.sizes:
            case (int(low), int(high)) if 0 < low <= high:
                pass
            case None:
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

    def completed(self, signature: Signature) -> "Training":
        rank = max(sum(bool(size.names) for size in p.shape) for p in signature.parameters) or 1
        sizes = self.sizes or (8, max(round(MOST_ELEMENTS ** (1 / rank)), 8))
        checked = (
            self.checked_up_to if self.sizes else min(self.checked_up_to, sizes[1], 1000 // rank**2)
        )
        make = self.make or partial(_random_call, signature)
        return replace(self, make=make, sizes=sizes, checked_up_to=checked)


# For a transform that is only ever run as modelled: it has no input to be tuned or checked on.
UNTRAINED = Training(typical=(), weight=0)


def _random_call(
    signature: Signature, pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype
) -> tuple[Any, ...]:
    """Sizes differ a little, so that a rule cannot mistake one for another."""

    def random(own: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
        if own.kind in "biu":
            return rng.integers(-9 * (own.kind == "i"), 2 if own.kind == "b" else 10, shape).astype(
                own
            )
        real, imag = rng.uniform(-1, 1, (2, *shape))
        return np.array(real + 1j * imag if own.kind == "c" else real, own)

    names = [name for name in signature.size_names if name not in signature.formulas]
    sizes = {name: size + int(rng.integers(3)) * (name != signature.last_size) for name in names}
    arguments: list[Any] = []
    for p in signature.parameters:
        if hasattr(p.annotation, "_fields"):
            raise CompileError(f"'{p.name}' is a record, so Training needs a function to make it")
        own, shape = p.dtype(dtype), tuple(max(size.given(sizes), 0) for size in p.shape)
        if p.access:
            arguments.append(np.empty(shape, own) if p.access is Mark.OUT else random(own, shape))
        else:
            arguments.append(3 if own.kind in "iu" else random(own, ())[()])
    return tuple(arguments)


@dataclass(frozen=True)
class Accuracy:
    """`levels` are values of the transform's metric, from the least accurate to the most. The tuned
    configuration for a level reaches it on at least the share `confidence` of inputs. Levels are
    `advisory` if their callers check results themselves; a model may then stand in for timing."""

    levels: tuple[float, ...]
    confidence: float = 0.9
    advisory: bool = False

    def __post_init__(self) -> None:
        is_tuple = isinstance(self.levels, tuple) and 1 < len(self.levels) <= MOST_LEVELS
        if not is_tuple or not all(
            type(x) in (int, float) and 0 < x < math.inf for x in self.levels
        ):
            raise CompileError(f"levels is a tuple of 2 to {MOST_LEVELS} positive numbers")
        if len({a < b for a, b in pairwise(self.levels)}) > 1 or len({*self.levels}) < len(
            self.levels
        ):
            raise CompileError("levels go from the least accurate to the most: rising, or falling")
        if not 0.5 <= self.confidence <= 0.999:
            raise CompileError("confidence is from 0.5 to 0.999")

    @property
    def rises(self) -> bool:
        return self.levels[0] < self.levels[-1]

    def meets(self, value: Any, level: float) -> Any:
        return value >= level if self.rises else value <= level

    def levels_from(self, wanted: float) -> list[float]:
        return [level for level in self.levels if self.meets(level, wanted)]
