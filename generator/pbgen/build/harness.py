"""Calls a compiled program directly, for probes, trials and checks."""

import ctypes
import pkgutil
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pbgen.build.toolchain import Advance, Toolchain, units_of
from pbgen.compiler import forms, source, tables
from pbgen.compiler.cases import Config
from pbgen.compiler.complexes import Complex
from pbgen.compiler.program import Program
from pbgen.compiler.space import Instance
from pbgen.errors import CompileError, PbgenError

Arguments = tuple[Any, ...]
Outcome = tuple[int, str, str]  # the nanoseconds taken, and the kind and message of any error


class _Error(ctypes.Structure):
    _fields_ = (("kind", ctypes.c_char_p), ("message", ctypes.c_char_p))


def link_harness(program: Program, toolchain: Toolchain, advance: Advance | None = None) -> Path:
    units = units_of(program, "PBGEN_NUM_THREADS", stopwatch=True)
    objects = toolchain.compile(units, advance)
    try:
        return toolchain.link(objects, libraries=program.libraries)
    except PbgenError as error:
        complaints = str(error).partition("\n")[2]
        for external in program.externals:
            missing = [name for name in external.libraries if f"-l{name}" in complaints]
            if missing or re.search(rf"undefined.*\W{external.body.__name__}\b", complaints):
                what = f"library {missing[0]}" if missing else "definition of this function"
                message = f"the linker finds no {what}; @external names a file, or libraries"
                raise CompileError(message, source.position_of(external.body)) from None
        raise


def _words(form: forms.Form, value: Any) -> Iterator[int]:
    if isinstance(form, forms.Group):
        items = Complex.of(value) if form.container is Complex else value
        for part, item in zip(form.parts, items, strict=True):
            yield from _words(part, item)
    elif isinstance(form, forms.Array):
        steps = [stride // value.itemsize for stride in value.strides]
        axes = list(zip(steps, value.shape, form.unit, strict=False))
        sparse = value.size and any(
            unit and step != 1 and length > 1 for step, length, unit in axes
        )
        if value.dtype != form.element.dtype or value.ndim != len(form.unit) or sparse:
            raise TypeError(f"expected a {form}, not {value.dtype} with strides {value.strides}")
        yield from (value.ctypes.data, *value.shape, *(step for step, _, unit in axes if not unit))
    elif isinstance(form, forms.Number) and form.type.dtype.kind == "f":
        yield struct.unpack("q", struct.pack("d", value))[0]
    else:
        yield (int(value) + 2**63) % 2**64 - 2**63


def words_for(instance: Instance, calls: Sequence[Arguments]) -> np.ndarray:
    """A row for each call, whose last word is for a feature's result. Keep the arrays alive."""
    parameters = instance.transform.signature.parameters
    form = forms.Group(tuple, tuple(parameter.form(instance.dtype) for parameter in parameters))
    return np.array([[*_words(form, arguments), 0] for arguments in calls], dtype=np.int64)


class Harness:
    def __init__(self, program: Program, path: Path) -> None:
        self.program = program
        self.library = ctypes.CDLL(str(path))
        self.library.pb_time.restype = ctypes.POINTER(_Error)
        self.library.pb_time.argtypes = [ctypes.c_void_p] * 6
        entries = (ctypes.c_void_p * len(program.entries)).in_dll(self.library, "pb_entries")
        self._entries = dict(zip(program.entries, entries, strict=True))
        self._loaded: dict[str, Any] = {}

    def configure(self, config: Config) -> None:
        for name, options in self.program.space.items():
            own = [config[key] for key in options.keys()]  # noqa: SIM118
            if self._loaded.get(name) != own:
                self._loaded[name] = own
                for symbol, numbers in tables.contents(options, config).items():
                    self._fill(symbol, numbers)

    def _fill(self, symbol: str, numbers: np.ndarray) -> None:
        table = ctypes.c_double.in_dll(self.library, symbol)
        ctypes.memmove(ctypes.byref(table), numbers.ctypes.data, numbers.nbytes)

    def set_threads(self, count: int) -> None:
        self.library.pb_set_num_threads(count)

    def default_threads(self) -> int:
        return self.library.pb_default_threads(b"")

    def cache_misses(self) -> int:
        return self.library.pb_cache_misses()

    def new_trace(self) -> np.ndarray:
        """For each of the program's traces: calls, smallest size, largest size, least depth."""
        return np.tile([0, 2**62, 0, 2**62], (len(self.program.traces), 1))

    def time(
        self, entry: str, words: np.ndarray, limit: float = 1e6, trace: np.ndarray | None = None
    ) -> float:
        """Makes the calls, and returns the seconds taken: infinity if cut short at `limit`."""
        nanoseconds, kind, message = self._run(entry, words, int(limit * 1e9), trace)
        if not kind:
            return nanoseconds / 1e9
        if kind == "KeyboardInterrupt":
            return np.inf
        raise pkgutil.resolve_name(kind if ":" in kind else f"builtins:{kind}")(message)

    def _run(
        self, entry: str, words: np.ndarray, nanoseconds: int, trace: np.ndarray | None
    ) -> Outcome:
        clock, tallies = ctypes.c_int64(nanoseconds), None if trace is None else trace.ctypes.data
        error = self.library.pb_time(
            self._entries[entry], words.ctypes.data, *words.shape, tallies, ctypes.byref(clock)
        )
        kind, message = (error.contents.kind, error.contents.message) if error else (b"", b"")
        return clock.value, kind.decode(), message.decode()

    def call(self, instance: Instance, *arguments: Any, trace: np.ndarray | None = None) -> float:
        return self.time(instance.name, words_for(instance, [arguments]), trace=trace)
