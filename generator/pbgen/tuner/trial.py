"""Training inputs made ready to run: a batch of calls, with what each must produce."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbgen.build.harness import Harness, words_for
from pbgen.compiler.declarations import Transform
from pbgen.compiler.signature import Mark, T
from pbgen.compiler.space import Instance

# Small calls come in batches of different inputs, which the branch predictor cannot learn.
BATCH_BYTES = 1 << 19
LARGEST_BATCH = 96
COLD_RUNS = 3
SHOWN_ELEMENTS = 80


@dataclass(frozen=True)
class Input:
    """Enough to make the same arguments again."""

    instance: str
    pattern: str
    size: int
    seed: int = 0
    in_place: bool = False  # outputs are the inputs that they may be
    single: bool = False  # one call of just this size, not a batch of about this size

    def __str__(self) -> str:
        flags = ["in-place"] * self.in_place + ["single"] * self.single
        return " ".join([self.instance, self.pattern, str(self.size), str(self.seed), *flags])

    @classmethod
    def parse(cls, text: str) -> "Input":
        if len(text.split()) < 4:
            raise ValueError("an input is 'INSTANCE PATTERN SIZE SEED [in-place] [single]'")
        instance, pattern, size, seed, *flags = text.split()
        return cls(instance, pattern, int(size), int(seed), "in-place" in flags, "single" in flags)


class WrongResult(Exception):
    pass


def _require_fit(instance: Instance, arguments: Any) -> None:
    names = instance.transform.signature.names
    if not isinstance(arguments, tuple | list) or len(arguments) != len(names):
        raise TypeError(f"Training's function must return ({', '.join(names)}), outputs included")


def _prepare(harness: Harness, transform: Transform, call: dict[str, Any]) -> None:
    parameters = transform.signature.parameters
    dtype = next(call[p.name].dtype for p in parameters if p.access and p.annotation is T)
    harness.call(Instance(transform, dtype), *(call[p.name] for p in parameters))


def _difference(call: dict[str, Any], name: str, expected: Any) -> str:
    """Where they differ most; with all the arguments, if those are short."""
    result, expected = call[name], np.asarray(expected)
    if result.shape != expected.shape:
        return f": its shape is {result.shape}, not {expected.shape}"
    with np.errstate(all="ignore"):
        gaps = np.nan_to_num(np.abs(result - expected.astype(complex)), nan=np.inf)
    same = (result == expected) | ((result != result) & (expected != expected))
    at = np.unravel_index(np.argmax(np.where(same, -1, gaps)), result.shape)
    text = f" at {list(map(int, at))}: {result[at]}, not {expected[at]}"
    if sum(map(np.size, call.values())) <= SHOWN_ELEMENTS:
        shown = call | {f"expected {name}": expected}
        text += "".join(f"\n    {key} = {np.asarray(x).tolist()}" for key, x in shown.items())
    return text


class Batch:
    def __init__(self, instance: Instance, spec: Input, harness: Harness) -> None:
        self.instance, training = instance, instance.transform.training
        parameters = instance.transform.signature.parameters
        rng = np.random.default_rng([spec.seed, spec.size, zlib.crc32(spec.pattern.encode())])
        self.calls: list[dict[str, Any]] = []
        self.expected: list[Any] = []
        self._originals: list[tuple[np.ndarray, np.ndarray]] = []  # what a call may change
        self._inputs: list[tuple[np.ndarray, np.ndarray]] = []  # and what it may not
        self._outputs: list[np.ndarray] = []
        self.nbytes = 0
        while not self.calls or not (
            spec.single or self.nbytes >= BATCH_BYTES or len(self.calls) == LARGEST_BATCH
        ):
            size = round(spec.size * rng.uniform(0.7, 1.3)) if self.calls else spec.size
            arguments = training.make(spec.pattern, rng, size, instance.dtype)
            _require_fit(instance, arguments)
            call = dict(zip(instance.transform.signature.names, arguments, strict=True))
            if training.prepare:
                _prepare(harness, training.prepare, call)
            self.expected.append(training.reference(*arguments) if training.reference else {})
            shared = {p.may_be: p.name for p in parameters if p.may_be and spec.in_place}
            call |= {output: call[name] for name, output in shared.items()}
            for parameter in (p for p in parameters if p.access and p.name not in shared.values()):
                array = call[parameter.name]
                self.nbytes += array.nbytes
                if parameter.access is Mark.OUT:
                    self._outputs.append(array)
                else:
                    changes = parameter.access is Mark.INOUT or parameter.name in shared
                    (self._originals if changes else self._inputs).append((array, array.copy()))
            self.calls.append(call)
        self.words = words_for(instance, [tuple(call.values()) for call in self.calls])

    def run(self, harness: Harness, limit: float = 1e6, trace: np.ndarray | None = None) -> float:
        """Seconds a call; infinity if the batch takes longer than `limit` a call. A run that had to
        fill the cache is repeated, as later calls will find it filled."""
        for _ in range(COLD_RUNS + 1):
            for array, original in self._originals:
                np.copyto(array, original)
            count, misses = len(self.calls), harness.cache_misses()
            seconds = harness.time(self.instance.name, self.words, limit * count, trace) / count
            if harness.cache_misses() == misses:
                break
        return seconds

    def expect_as_now(self, harness: Harness, limit: float) -> None:
        """Takes what the present configuration computes as the reference."""
        if self.check(harness, limit, poison=0x33) == np.inf:
            raise WrongResult("the rule that others are compared with did not finish")
        parameters = self.instance.transform.signature.parameters
        written = [p.name for p in parameters if p.access in (Mark.OUT, Mark.INOUT)]
        self.expected = [{name: call[name].copy() for name in written} for call in self.calls]

    def check(
        self, harness: Harness, limit: float = 1e6, trace: np.ndarray | None = None, poison: int = 0
    ) -> float:
        """Like run, but from spoilt outputs, and raises WrongResult unless they come out right."""
        for array in self._outputs:
            array[...] = poison or (np.nan if array.dtype.kind in "fc" else 0x5A)
        seconds = self.run(harness, limit, trace)
        training = self.instance.transform.training
        against = "the reference" if training.reference else "another rule's"
        for call, expected in (
            zip(self.calls, self.expected, strict=True) if seconds < np.inf else ()
        ):
            for name, value in expected.items():
                if not training.agree(call[name], value):
                    raise WrongResult(
                        f"'{name}' differs from {against}{_difference(call, name, value)}"
                    )
            if training.is_valid and not training.is_valid(*call.values()):
                raise WrongResult("is_valid refuses the result")
        if not all(
            np.array_equal(*pair, equal_nan=pair[0].dtype.kind in "fc") for pair in self._inputs
        ):
            raise WrongResult("an input was changed")
        return seconds

    def feature(self, harness: Harness, name: str) -> tuple[float, float]:
        for array, original in self._originals:
            np.copyto(array, original)
        return min((self.result(harness, name) for _ in range(2)), key=lambda pair: pair[1])

    def result(self, harness: Harness, name: str) -> tuple[float, float]:
        """A feature or the metric, for the first call; and the seconds that it takes a call."""
        seconds = harness.time(self.instance.key(name), self.words)
        return float(self.words[:1, -1].view(float)[0]), seconds / len(self.calls)
