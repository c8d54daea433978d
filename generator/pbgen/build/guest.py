"""Runs a program in a process of its own, under a sanitizer or an emulator, for `pbgen check`."""

import ctypes
import platform
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pbgen.build.files import resource
from pbgen.build.harness import Harness, Outcome
from pbgen.build.toolchain import Advance, Toolchain, Unit, units_of
from pbgen.compiler import forms
from pbgen.compiler.program import Program
from pbgen.errors import PbgenError

SANITIZERS = ("address", "undefined", "thread")
_TABLE, _THREADS, _CALL = range(3)


@dataclass(frozen=True)
class Guest:
    """A command that starts templates/guest/guest.c, linked with a program."""

    command: tuple[str | Path, ...]

    @classmethod
    def link(cls, program: Program, sanitizers: Sequence[str], advance: Advance) -> "Guest":
        flags = [f"-fsanitize={name}" for name in sanitizers] + ["-fno-sanitize-recover=all"]
        compiler, launcher = None, list[str]()
        if not program.target.runs_here():
            machine = program.target.architectures[0]
            launcher = [f"qemu-{machine}", "-cpu", "max"]
            if not program.target.fits_architecture():
                compiler = f"{machine}-linux-gnu-gcc"
                launcher += ["-L", f"/usr/{machine}-linux-gnu"]
            if not shutil.which(launcher[0]):
                raise PbgenError(
                    f"this CPU cannot run {program.target.name} code; install qemu-user"
                )
        elif sanitizers:  # older ones cannot start under the address randomisation of newer kernels
            launcher = ["setarch", platform.machine(), "-R", "env", "TSAN_OPTIONS=halt_on_error=1"]
        toolchain = Toolchain(compiler, flags)
        main = Unit("guest.c", (resource("templates") / "guest" / "guest.c").read_text())
        objects = toolchain.compile([main, *units_of(program, "", stopwatch=True)], advance)
        return cls((*launcher, toolchain.link(objects, False, ["dl", *program.libraries])))

    def __call__(self, program: Program) -> "_GuestHarness":
        return _GuestHarness(program, self)


class _GuestHarness(Harness):
    """Sends each call's arrays there and back."""

    def __init__(self, program: Program, guest: Guest) -> None:
        self.program, self._loaded = program, {}
        process = subprocess.Popen(guest.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout
        self._process, self._requests, self._replies = process, process.stdin, process.stdout

    def _send(self, *items: int | bytes) -> None:
        for item in items:
            head, body = (len(item), item) if isinstance(item, bytes) else (item, b"")
            self._requests.write(np.int64(head).tobytes() + body)

    def _read(self, count: int) -> bytes:
        if len(data := self._replies.read(count)) < count:
            raise ChildProcessError(
                f"the call ended its process with status {self._process.wait()}"
            )
        return data

    def _number(self) -> int:
        return int.from_bytes(self._read(8), "little")

    def _fill(self, symbol: str, numbers: np.ndarray) -> None:
        self._send(_TABLE, symbol.encode(), numbers.tobytes())

    def set_threads(self, count: int) -> None:
        self._send(_THREADS, count)

    def cache_misses(self) -> int:
        """Only a timing has to be taken again after one."""
        return 0

    def _run(
        self, entry: str, words: np.ndarray, nanoseconds: int, trace: np.ndarray | None
    ) -> Outcome:
        instance = self.program.space[entry.partition("]")[0] + "]"].instance
        parameters = [p.form(instance.dtype) for p in instance.transform.signature.parameters]
        sent, pointers = words.copy(), []
        spans = {(sent.ctypes.data, sent.nbytes): 0}
        spans[(0, 0) if trace is None else (trace.ctypes.data, trace.nbytes)] = 1
        for number, row in enumerate(sent):
            for word, start, size in _arrays(parameters, row.tolist()):
                pointers += [number * len(row) + word, spans.setdefault((start, size), len(spans))]
                row[word] -= start
        place = list(self.program.entries).index(entry)
        self._send(_CALL, place, *words.shape, nanoseconds, len(spans), len(pointers) // 2)
        self._send(*(ctypes.string_at(*span) for span in spans), *pointers)
        self._requests.flush()
        taken, kind, message = self._number(), *(self._read(self._number()) for _ in range(2))
        for start, size in spans:
            ctypes.memmove(start, self._read(self._number()), size)
        words[:, -1] = sent[:, -1]
        return taken, kind.decode(), message.decode()


def _arrays(parameters: list[forms.Form], words: list[int]) -> Iterator[tuple[int, int, int]]:
    """Which word holds each array's address, its lowest byte, and how many it spans."""
    at = 0
    for form in parameters:
        if isinstance(form, forms.Array):
            shape, given = words[at + 1 :][: len(form.unit)], iter(words[at + 1 + len(form.unit) :])
            size = form.element.dtype.itemsize
            reaches = [
                (n - 1) * size * (1 if unit else next(given))
                for n, unit in zip(shape, form.unit, strict=True)
            ]
            low = words[at] + sum(min(reach, 0) for reach in reaches)
            yield at, low, (sum(map(abs, reaches)) + size) * all(shape)
        at += len(form.variables(""))
