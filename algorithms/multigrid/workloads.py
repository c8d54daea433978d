"""The cases of `pbgen bench`. Their generators and sizes are not the tuner's."""

import math
import os
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from pbgen.report.bench import Benchmark
from pbgen.report.memory import Footprint

RTOL = 1e-8
GRIDS = (1000, 1000), (127, 127, 127)
OTHER_GRIDS = (1023, 1023), (700, 1500), (90, 110, 200), (63, 63)
Case = tuple[np.ndarray, dict[str, Any]]  # f, and the options of `poisson`


def problem(kind: str, shape: tuple[int, ...]) -> Case:
    rng = np.random.default_rng(2718)
    places = np.ix_(*((np.arange(n) + 1) / (n + 1) for n in shape))
    smooth = 1 + math.prod(np.sin(2 * np.pi * x) for x in places) / 2
    options: dict[str, dict[str, Any]] = {
        "constant": {},
        "smooth": {"beta": smooth},
        "a disc of 1e4": {"beta": np.where(sum((x - 0.45) ** 2 for x in places) < 0.07, 1e4, 1.0)},
        "stretched 100:1": {"beta": smooth, "spacing": [100, *[1] * (len(shape) - 1)]},
        "log-normal": {"beta": rng.lognormal(0, 2, shape)},
    }
    return rng.standard_normal(shape), options[kind]


def _by_sines(sines: Any, case: Case) -> np.ndarray:
    modes = sines(case[0], False)
    values = (4 * np.sin(np.pi / 2 * np.arange(1, n + 1) / (n + 1)) ** 2 for n in modes.shape)
    modes /= sum(np.ix_(*values))
    return sines(modes, True)


def _sine_solvers() -> dict[str, Any]:
    def scipy(x: np.ndarray, is_back: bool) -> Any:
        fft = import_module("scipy.fft")
        return (fft.idstn if is_back else fft.dstn)(x, 1, overwrite_x=is_back, workers=-1)

    def ducc0(x: np.ndarray, is_back: bool) -> Any:
        out, fft = x if is_back else None, import_module("ducc0").fft
        return fft.dst(x, 1, inorm=2 * is_back, out=out, nthreads=os.cpu_count())

    return {f.__name__: partial(_by_sines, f) for f in (scipy, ducc0) if find_spec(f.__name__)}


def _by_pyamg(case: Any) -> np.ndarray:
    """Classical AMG inside CG. Assembling the matrix is not counted."""
    f, _, matrix = case
    return import_module("pyamg").ruge_stuben_solver(matrix).solve(f.ravel(), tol=RTOL, accel="cg")


def benchmarks(lib: Any) -> Iterator[Benchmark]:
    def ours(case: Any) -> Any:
        return lib.poisson(case[0], **case[1])

    def is_right(case: Any, u: np.ndarray) -> bool:
        image = lib.Poisson(u.shape, **case[1]).apply(u)
        return bool(np.linalg.norm(case[0] - image) <= RTOL * np.linalg.norm(case[0]))

    def inputs(kind: str, shape: tuple[int, ...]) -> list[Any]:
        f, options = problem(kind, shape)
        return [(f, options, None if kind == "constant" else lib.Poisson(shape, **options).tocsr())]

    def case(row: str, kind: str, shape: tuple[int, ...], target: float, peers: Any) -> Benchmark:
        name = f"{kind}, {' x '.join(map(str, shape))}"
        return Benchmark(row, name, target, partial(inputs, kind, shape), ours, peers, is_right)

    for shape in (*GRIDS, *OTHER_GRIDS) if _sine_solvers() else ():
        yield case("constant coefficients", "constant", shape, 2, _sine_solvers())
    for shape in GRIDS if find_spec("pyamg") else ():
        peers = {"pyamg": _by_pyamg}
        yield case("smooth coefficients", "smooth", shape, 25 if len(shape) == 2 else 40, peers)
        for kind in ("a disc of 1e4", "stretched 100:1", "log-normal"):
            yield case("hard coefficients", kind, shape, 10, peers)


def footprints(lib: Any) -> Iterator[Footprint]:
    def prepare(kind: str, shape: tuple[int, ...], alpha: float) -> Any:
        f, options = problem(kind, shape)
        return lambda: lib.poisson(f, alpha=alpha, **options)

    for shape in ((3000, 3000), (200, 200, 200)):
        for kind, alpha in (("constant", 0), ("smooth", 0), ("stretched 100:1", 0.001)):
            name, size = f"poisson, {kind}, {' x '.join(map(str, shape))}", 8 * math.prod(shape)
            yield Footprint(name, partial(prepare, kind, shape, alpha), size, 20 * size)
