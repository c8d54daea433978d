"""The objective of run time, measured in a child process, where a crash or a hang does no harm."""

import faulthandler
import math
import multiprocessing
import signal
import time
from collections import OrderedDict
from collections.abc import Mapping
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from threadpoolctl import threadpool_limits

from pbgen.build.guest import Guest
from pbgen.build.harness import Harness
from pbgen.compiler.cases import Config
from pbgen.compiler.program import Program
from pbgen.tuner.objective import Measurement, TrialFailed
from pbgen.tuner.trial import Batch, Input

KEPT_INPUT_BYTES = 600 << 20
BRIEF = 150e-6  # a batch quicker than this is repeated, as its first run mostly warms caches


class Lab:
    def __init__(
        self,
        program: Program,
        library: Path | Guest,
        patience: float = 20.0,
        trusted: Config | None = None,
    ) -> None:
        """A run is a hang if it goes on for `patience` seconds after being told to stop. An exact
        transform with no reference has to agree with the `trusted` configuration."""
        self._bench = _Bench(program, library, patience, trusted)
        self._child: Any = None
        self._sent: dict[str, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.kill()
            self._child.join()
            self._pipe.close()
        self._child, self._sent = None, {}

    def now(self) -> float:
        return time.monotonic()

    def check(self, config: Config, spec: Input, threads: int, limit: float) -> Measurement:
        return self._ask("check", config, spec, threads, limit)

    def cost(self, config: Config, spec: Input, threads: int, limit: float) -> float:
        return self._ask("cost", config, spec, threads, limit)

    def accuracy(
        self, config: Config, spec: Input, threads: int, limit: float
    ) -> tuple[float, float]:
        return self._ask("accuracy", config, spec, threads, limit)

    def features(self, config: Config, spec: Input) -> Mapping[str, tuple[float, float]]:
        return self._ask("features", config, spec, 1, math.inf)

    def _ask(self, what: str, config: Config, *request: Any) -> Any:
        if not self._child:
            # A fork inherits the compiled program, which would take seconds to make again.
            context = multiprocessing.get_context("fork")
            self._pipe, theirs = context.Pipe()
            self._child = context.Process(
                target=self._bench.serve, args=(theirs, self._pipe), daemon=True
            )
            self._child.start()
            theirs.close()
        changes = {key: value for key, value in config.items() if self._sent.get(key) is not value}
        self._sent |= changes
        try:
            self._pipe.send((what, changes, request))
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._child.join()
            code = self._child.exitcode
            self.__exit__()
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            raise TrialFailed("hung" if cause == "SIGALRM" else f"crashed with {cause}") from None
        if isinstance(answer, TrialFailed):
            self.__exit__()  # it may have spoilt its inputs, or anything else
            raise answer
        return answer


class _Bench:
    """The child's side."""

    def __init__(
        self, program: Program, library: Path | Guest, patience: float, trusted: Config | None
    ) -> None:
        self.trusted, self.config = trusted, dict[str, Any]()
        self.program, self.library, self.patience = program, library, patience
        self.batches: OrderedDict[Input, Batch] = OrderedDict()
        self.threads = 0

    def serve(self, pipe: Connection, parents_end: Connection) -> None:
        parents_end.close()
        faulthandler.disable()  # the parent reports a crash
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)  # ends a hang, even with the parent gone
        threadpool_limits(1)  # a reference's BLAS would leave its workers spinning beside a trial
        program, library = self.program, self.library
        self.harness = Harness(program, library) if isinstance(library, Path) else library(program)
        while True:
            try:
                what, changes, (spec, threads, limit) = pipe.recv()
                self.config |= changes
                if changes and self.program.tunable:
                    self.harness.configure(self.config)
                pipe.send(self.answer(what, spec, threads, limit))
            except (EOFError, ConnectionError):
                return

    def answer(self, what: str, spec: Input, threads: int, limit: float) -> Any:
        try:
            batch = self.batch(spec)
            if threads != self.threads:
                self.harness.set_threads(threads)
                self.threads = threads
            limit = min(limit, 3 * self.patience / len(batch.calls))
            signal.setitimer(signal.ITIMER_REAL, limit * len(batch.calls) + self.patience)
            return getattr(self, what)(batch, limit)
        except Exception as error:
            return TrialFailed(f"{type(error).__name__}: {error}")
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def batch(self, spec: Input) -> Batch:
        if spec not in self.batches:
            while sum(3 * batch.nbytes for batch in self.batches.values()) > KEPT_INPUT_BYTES:
                self.batches.popitem(last=False)
            instance = self.program.space[spec.instance].instance
            batch = self.batches[spec] = Batch(instance, spec, self.harness)
            if self.trusted and not (instance.transform.training.reference or instance.level):
                self.harness.configure(self.trusted)
                batch.expect_as_now(self.harness, 3 * self.patience / len(batch.calls))
                self.harness.configure(self.config)
        self.batches.move_to_end(spec)
        return self.batches[spec]

    def check(self, batch: Batch, limit: float) -> Measurement:
        trace = self.harness.new_trace()
        seconds = batch.check(self.harness, limit, trace)
        rows = zip(self.program.traces, trace.tolist(), strict=True)
        depths = {(instance.name, case.value): row[3] for (instance, case), row in rows if row[0]}
        outermost = next((choice for (_, choice), depth in depths.items() if depth == 1), None)
        if seconds * len(batch.calls) < BRIEF:
            seconds = self.cost(batch, limit)
        return Measurement(seconds, frozenset(depths), outermost)

    def cost(self, batch: Batch, limit: float) -> float:
        runs = [batch.run(self.harness, limit)]
        while sum(runs) * len(batch.calls) < BRIEF and len(runs) < 4:
            runs.append(batch.run(self.harness, limit))
        return min(runs)

    def accuracy(self, batch: Batch, limit: float) -> tuple[float, float]:
        seconds = batch.check(self.harness, limit)
        return batch.result(self.harness, "metric")[0] if seconds < math.inf else math.nan, seconds

    def features(self, batch: Batch, limit: float) -> dict[str, tuple[float, float]]:
        transform = batch.instance.transform
        sizes = transform.signature.sizes(batch.calls[0])
        sizes = transform.with_main_size(sizes, lambda formula, given: formula(**given))
        names = (body.__name__ for body in transform.features)
        return {k: (v, 0.0) for k, v in sizes.items()} | {
            k: batch.feature(self.harness, k) for k in names
        }
