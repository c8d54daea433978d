"""The cases of `pbgen bench`. Their generators and most of their sizes are not the tuner's."""

import contextlib
import importlib
import math
import os
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from pbgen.report.bench import Benchmark, FirstCall
from pbgen.report.memory import Footprint

Call = Callable[[np.ndarray], Any]
PLANNING_SECONDS = 2.0  # for each of FFTW's measured plans
FFTW_KINDS = {1: "00", 2: "10", 3: "01", 4: "11"}


@cache
def _peers() -> dict[str, Any]:
    """FFTW is loaded before MKL, which exports FFTW's names and would otherwise answer for it."""
    os.environ.setdefault("KMP_BLOCKTIME", "10")
    found = {}
    for name in ("pyfftw", "ducc0.fft", "scipy.fft", "mkl_fft"):
        with contextlib.suppress(ImportError):
            found[name.partition(".")[0]] = importlib.import_module(name)
    return found


def random(dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    real = np.dtype(dtype).type().real.dtype
    parts = np.random.default_rng(1729).standard_normal((*shape, 1 + (real != dtype)), real)
    return parts.view(dtype).reshape(shape)


class Case:
    """One function on one array, along one axis or along all."""

    def __init__(self, name: str, dtype: str, shape: tuple[int, ...], axis: int | None, type_: int):
        self.name, self.dtype, self.shape = name + "n" * (axis is None), dtype, shape
        self.axes = tuple(range(len(shape))) if axis is None else (axis % len(shape),)
        self.type = type_
        self.keywords = ({"axis": axis} if axis not in (None, -1) else {}) | (
            {"type": type_} if type_ not in (0, 2) else {}
        )
        self.plans: dict[int, Call] = {}

    def __str__(self) -> str:
        options = "".join(f", {key} {value}" for key, value in self.keywords.items())
        return f"{self.name}, {self.dtype}, {' x '.join(map(str, self.shape))}{options}"

    def of(self, module: Any, **more: Any) -> Call:
        function, keywords = getattr(module, self.name), self.keywords | more
        return partial(function, **keywords) if keywords else function

    def ducc(self, module: Any, threads: int) -> Call:
        base = self.name.removesuffix("n")
        function = {"fft": "c2c", "ifft": "c2c", "rfft": "r2c", "irfft": "c2r"}.get(base, base)
        keywords: dict[str, Any] = {"type": self.type} if self.type else {}
        keywords |= {"forward": False, "inorm": 2} if base[0] == "i" else {}
        keywords |= {"lastsize": 2 * self.shape[-1] - 2} if base == "irfft" else {}
        return partial(getattr(module, function), axes=self.axes, nthreads=threads, **keywords)

    def fftw(self, module: Any, x: np.ndarray, y: np.ndarray, threads: int) -> Call:
        """Planned for NumPy's alignment, so that each call can have a new result."""
        direction: Any = "FFTW_BACKWARD" if self.name[0] == "i" else "FFTW_FORWARD"
        if self.type:
            kind = f"FFTW_R{'E' if 'dct' in self.name else 'O'}DFT{FFTW_KINDS[self.type]}"
            direction = [kind] * len(self.axes)
        rooms = (module.empty_aligned(z.nbytes + 16, np.uint8, n=64)[16:] for z in (x, y))
        source, target = (
            r.view(z.dtype).reshape(z.shape) for r, z in zip(rooms, (x, y), strict=True)
        )
        plan = module.FFTW(
            source, target, self.axes, direction, ["FFTW_MEASURE"], threads, PLANNING_SECONDS
        )
        shape, dtype, empty = y.shape, y.dtype, np.empty
        if self.name.startswith("irfft"):  # which overwrites its input
            return lambda x: plan(x.copy(), empty(shape, dtype))
        return lambda x: plan(x, empty(shape, dtype))

    def benchmark(self, lib: Any, row: str, target: float) -> Benchmark:
        modules, threads, ours = _peers(), lib.get_num_threads(), self.of(lib.fft)
        peers = {} if self.type else {"numpy": self.of(np.fft)}
        if "scipy" in modules:
            peers["scipy"] = self.of(modules["scipy"], workers=threads)
        if "ducc0" in modules:
            peers["ducc0"] = self.ducc(modules["ducc0"], threads)
        if "mkl_fft" in modules and not self.type:
            peers["mkl"] = self.of(modules["mkl_fft"])

        def inputs() -> list[np.ndarray]:
            """Every plan is made here, before any timing."""
            x = random(self.dtype, self.shape)
            counts = {1} if x.size < 4096 else {1, threads} if x.size < 1 << 17 else {threads}
            for count in counts if "pyfftw" in modules else ():
                peers[f"fftw/{count}"] = self.fftw(modules["pyfftw"], x, ours(x), count)
            for peer in peers.values():
                peer(x)
            return [x]

        def is_right(x: np.ndarray, y: np.ndarray) -> bool:
            expected = next(iter(peers.values()))(x)
            return bool(
                np.linalg.norm(y - expected) < 20 * np.finfo(y.dtype).eps * np.linalg.norm(y)
            )

        return Benchmark(row, str(self), target, inputs, ours, peers, is_right, also="scipy")


def benchmarks(lib: Any) -> Iterator[Benchmark | FirstCall]:
    def case(
        row: str, name: str, dtype: str, *shape: int, axis: Any = -1, type_: int = 0
    ) -> Benchmark:
        target = {"smooth": 1, "large factors": 1.5, "cosine and sine": 2}[row]
        return Case(name, dtype, shape, axis, type_).benchmark(lib, row, target)

    smooth = partial(case, "smooth")
    lengths: tuple[int, ...] = (
        16,
        60,
        256,
        1000,
        1024,
        4096,
        6561,
        16384,
        44100,
        65536,
        2**18,
        10**6,
        2**20,
        2**23,
    )
    yield from (smooth("fft", "complex128", n) for n in lengths)
    yield from (smooth("fft", "complex64", n) for n in (64, 900, 4096, 32768, 2**20))
    yield from (smooth("rfft", "float64", n) for n in (16, 1000, 3375, 4096, 65536, 2**20, 2**23))
    yield from (smooth("rfft", "float32", n) for n in (512, 48000, 2**21))
    yield smooth("ifft", "complex128", 2048)
    yield from (smooth("irfft", "complex128", n // 2 + 1) for n in (4096, 2**20))
    for name, dtype in (("fft", "complex128"), ("fft", "complex64"), ("rfft", "float64")):
        yield from (smooth(name, dtype, *shape) for shape in ((20000, 16), (4096, 64), (500, 1024)))
        yield smooth(name, dtype, 512, 1000, axis=0)
        for shape in ((32, 32), (256, 256), (1024, 1024), (1080, 1920), (128, 128, 128)):
            yield smooth(name, dtype, *shape, axis=None)
    yield smooth("irfft", "complex64", 100, 100, 51, axis=None)

    rough = partial(case, "large factors")
    lengths = (127, 1009, 17 * 256, 10007, 65537, 6 * 10007, 1000003)
    yield from (rough("fft", "complex128", n) for n in lengths)
    yield from (rough("rfft", "float64", n) for n in (10007, 2 * 10007))
    yield rough("fft", "complex64", 10007)
    yield from (rough("fft", "complex128", *shape) for shape in ((2000, 37), (200, 1031)))
    yield rough("fft", "complex128", 251, 263, axis=None)

    real = partial(case, "cosine and sine")
    yield from (real("dct", "float64", n, type_=2) for n in (64, 1000, 3375, 4096, 2**20))
    yield from (real("dct", "float64", 4096 + (t == 1), type_=t) for t in (1, 3, 4))
    yield from (real("dst", "float64", 4096 - (t == 1), type_=t) for t in (1, 2, 3, 4))
    for dtype in ("float64", "float32"):
        yield from (real("dct", dtype, *shape, type_=2) for shape in ((50000, 8), (1000, 512)))
        yield real("dct", dtype, 512, 512, axis=None, type_=2)
    yield real("dst", "float64", 127, 127, 127, axis=None, type_=1)

    def fresh(dtype: str, lengths: tuple[int, ...]) -> list[np.ndarray]:
        return [random(dtype, (n,)) for n in lengths]

    for kind, lengths in (
        ("short", (90, 330, 754, 1331, 2520)),
        ("smooth", (20160, 110880, 331776, 720720, 2**20 - 2**16)),
        ("prime", (1013, 10009, 100003, 786433, 1048573)),
    ):
        for name, dtype in (("fft", "complex128"), ("rfft", "float32"), ("dct", "float64")):
            made = partial(fresh, dtype, lengths)
            yield FirstCall(
                "first call", f"{name}, {dtype}, {kind}", made, getattr(lib.fft, name),
                lambda later: 5 * later + 1e-3,
            )  # fmt: skip


def footprints(lib: Any) -> Iterator[Footprint]:
    """Two results, and the plan's tables, whose size is given here in results too."""
    for name, dtype, shape, tables in (
        ("fft", "complex128", (2**23,), 0.1),
        ("rfft", "float64", (2**23,), 0.6),
        ("rfft", "float64", (3**15,), 0.1),
        ("fft", "complex128", (3000017,), 2.5),
        ("rfft", "float64", (3000017,), 3.4),
        ("fftn", "complex128", (2048, 2048), 0.1),
        ("dct", "float64", (2**23,), 1.6),
        ("dct", "float64", (3**15,), 1.2),
    ):
        result = math.prod(shape) * np.dtype(dtype).itemsize

        def prepare(name: str = name, dtype: str = dtype, shape: Any = shape) -> Callable[[], Any]:
            return partial(getattr(lib.fft, name), random(dtype, shape))

        yield Footprint(f"{name}, {dtype}, {shape}", prepare, result, int((2 + tables) * result))
