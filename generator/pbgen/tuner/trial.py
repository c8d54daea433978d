"""Training inputs made ready to run: a batch of calls, with what each must produce."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from pbgen.build.harness import Harness, words_for
from pbgen.compiler.signature import Mark
from pbgen.compiler.space import Instance

# Small calls come in batches of different inputs, which the branch predictor cannot learn.
BATCH_BYTES = 1 << 19
LARGEST_BATCH = 96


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


class Batch:
    def __init__(self, instance: Instance, spec: Input) -> None:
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
            self.expected.append(training.reference(*arguments))
            call = dict(zip(instance.transform.signature.names, arguments, strict=True))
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
        """Seconds a call; infinity if the batch takes longer than `limit` a call."""
        for array, original in self._originals:
            np.copyto(array, original)
        count = len(self.calls)
        return harness.time(self.instance.name, self.words, limit * count, trace) / count

    def check(self, harness: Harness, limit: float = 1e6, trace: np.ndarray | None = None) -> float:
        """Like run, but from spoilt outputs, and raises WrongResult unless they come out right."""
        for array in self._outputs:
            array[...] = np.nan if array.dtype.kind in "fc" else 0x5A
        seconds = self.run(harness, limit, trace)
        agree = self.instance.transform.training.agree
        for call, expected in (
            zip(self.calls, self.expected, strict=True) if seconds < np.inf else ()
        ):
            for name, value in expected.items():
                if not agree(call[name], value):
                    raise WrongResult(f"'{name}' differs from the reference")
        if not all(
            np.array_equal(*pair, equal_nan=pair[0].dtype.kind in "fc") for pair in self._inputs
        ):
            raise WrongResult("an input was changed")
        return seconds

    def feature(self, harness: Harness, name: str) -> tuple[float, float]:
        """A feature's value for the first call, and the seconds that it takes a call."""
        for array, original in self._originals:
            np.copyto(array, original)
        seconds = min(harness.time(self.instance.key(name), self.words) for _ in range(2))
        return float(self.words[:1, -1].view(float)[0]), seconds / len(self.calls)
