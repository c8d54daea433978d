"""Every vector operation against its scalar definition, on every target that this machine runs."""

import platform
from fractions import Fraction
from typing import Annotated

import numpy as np
import pytest

from pbgen import lang as v
from pbgen.build.toolchain import Toolchain, units_of
from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.space import Instance
from pbgen.lang import In, Out, Size, T, inline, transform
from pbgen.machine.targets import TARGETS, runnable_targets
from support import between_guard_pages, harness_for

DTYPES = [np.dtype(code) for code in ("i4", "u4", "f4", "i8", "u8", "f8")]


def flag(mask, x):
    return v.select(mask, v.splat(1, x.dtype), v.splat(0, x.dtype))


def number(value, x):
    return v.splat(value.astype(x.dtype))


def exact_fma(x, y, z):
    """On small dyadic numbers a product and sum is exact as a fraction; round it once."""
    exact = (
        Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
        for a, b, c in zip(x, y, z, strict=True)
    )
    return np.array([float(value) for value in exact])


def scrambled(width):
    return [(5 * lane + 3) % (2 * width) for lane in range(width)]


def other_width(x):
    return np.dtype(f"{x.dtype.kind}{12 - x.dtype.itemsize}")


@inline
def any_and_all(x, y, k):
    return number(2 * any(x < y) + all(x <= y), x)


# name: (dtype kinds, in the language, on NumPy arrays of lanes). k is a run-time integer.
OPERATIONS = {
    "arithmetic": ("iuf", lambda x, y, k: x * y + x - (-y), lambda x, y, k: x * y + x - (-y)),
    "divide": ("f", lambda x, y, k: x / y, lambda x, y, k: x / y),
    "sqrt": ("f", lambda x, y, k: v.sqrt(abs(x)), lambda x, y, k: np.sqrt(abs(x))),
    "abs": ("iuf", lambda x, y, k: abs(x), lambda x, y, k: abs(x)),
    "logic": ("iu", lambda x, y, k: x & y | ~x ^ 5, lambda x, y, k: x & y | ~x ^ 5),
    "shifts": ("iu", lambda x, y, k: (x >> k) ^ (y << k), lambda x, y, k: (x >> k) ^ (y << k)),
    "lt": ("iuf", lambda x, y, k: flag(x < y, x), lambda x, y, k: x < y),
    "ge": ("iuf", lambda x, y, k: flag(x >= y, x), lambda x, y, k: x >= y),
    "eq": ("iuf", lambda x, y, k: flag(x == y, x), lambda x, y, k: x == y),
    "ne": ("iuf", lambda x, y, k: flag(x != y, x), lambda x, y, k: x != y),
    "masks": (
        "iuf",
        lambda x, y, k: flag(~(x < y) & (x > 0) | (x == 1) ^ (y < 2), x),
        lambda x, y, k: ~(x < y) & (x > 0) | (x == 1) ^ (y < 2),
    ),
    "count": (
        "iuf",
        lambda x, y, k: number(v.count(~(x < y)), x),
        lambda x, y, k: (~(x < y)).sum(),
    ),
    "first": (
        "iuf",
        lambda x, y, k: number(v.first_lane(x < y) + 1, x),
        lambda x, y, k: (x < y).argmax() + (x < y).any(),
    ),
    "any": ("iuf", any_and_all, lambda x, y, k: 2 * (x < y).any() + (x <= y).all()),
    "min": ("iuf", lambda x, y, k: v.minimum(x, y), lambda x, y, k: np.where(y < x, y, x)),
    "max": ("iuf", lambda x, y, k: v.maximum(x, y), lambda x, y, k: np.where(y > x, y, x)),
    "order": ("iuf", lambda x, y, k: v.order(x, y)[1], lambda x, y, k: np.where(y < x, x, y)),
    "splat": ("iuf", lambda x, y, k: v.splat(x[-1]), lambda x, y, k: x[-1]),
    "numbers": ("iuf", lambda x, y, k: v.lane_numbers(x.dtype), lambda x, y, k: np.arange(len(x))),
    "shuffle": (
        "iuf",
        lambda x, y, k: v.shuffle(x, y, scrambled(len(x))),
        lambda x, y, k: np.append(x, y)[scrambled(len(x))],
    ),
    "transpose": (
        "iuf",
        lambda x, y, k: v.transpose([x, y] * (len(x) // 2))[-1],
        lambda x, y, k: np.resize([x[-1], y[-1]], len(x)),
    ),
    "rotate": ("iuf", lambda x, y, k: v.rotate(x, k - 9), lambda x, y, k: np.roll(x, k - 9)),
    "partition": ("iuf", lambda x, y, k: v.partition(x, x < y), None),
    "reduce": (
        "iu",
        lambda x, y, k: v.splat(v.reduce_lanes(v.maximum, x)),
        lambda x, y, k: x.max(),
    ),
    "convert": (
        "iuf",
        lambda x, y, k: x.astype(other_width(x)).astype(x.dtype),
        lambda x, y, k: x.astype(other_width(x)).astype(x.dtype),
    ),
    "to float": (
        "i",
        lambda x, y, k: (x >> 9).astype(float).astype(x.dtype),
        lambda x, y, k: (x >> 9).astype(float).astype(x.dtype),
    ),
    "view": (
        "iuf",
        lambda x, y, k: (x.view(np.uint8) & 63).view(x.dtype),
        lambda x, y, k: (x.view(np.uint8) & 63).view(x.dtype),
    ),
}
n, m = Size("n"), Size("m")


@transform(dtypes=DTYPES)
def lanewise(a: Annotated[In[T], n], out: Annotated[Out[T], Size("operations"), m], k: int): ...


@lanewise.fallback
def every_operation(a, out, k):
    x, y = v.load(a, 0), v.load(a, v.lanes(a.dtype))
    for row, (kinds, operation, _) in enumerate(OPERATIONS.values()):
        if a.dtype.kind in kinds:
            v.store(out[row], 0, operation(x, y, k))
    if a.dtype.kind == "f":
        v.store(out[-1], 0, v.fma(x, x, y))
        v.store(out[-2], 0, v.fma_lane(x, y, 1, x))


@transform(dtypes=DTYPES)
def memory(a: Annotated[In[T], n], out: Annotated[Out[T], m], what: int, k: int): ...


@memory.fallback
def one_access(a, out, what, k):
    v.prefetch(a, 10**6)
    if what == 0:
        v.store(out, 0, v.load_first(a, k, 9))
    elif what == 1:
        v.store_first(out, k, v.load(a, 0))
    elif what == 2:
        v.store_where(out, 0, v.load(a, 0), v.load(a, 0) > 5)
    else:
        v.store(out, 0, v.gather(a, (v.lane_numbers(f"i{a.dtype.itemsize}") * 5 + 2) & 15))


@pytest.fixture(scope="module", params=runnable_targets(), ids=lambda target: target.name)
def harness(request):
    return harness_for([lanewise, memory], request.param, checked=False)


def awkward(rng, dtype, count):
    if dtype.kind == "f":
        pool = [
            0.0,
            -0.0,
            np.nan,
            np.inf,
            -np.inf,
            1.0,
            np.finfo(dtype).smallest_subnormal,
            *rng.normal(size=9),
        ]
    else:
        limits = np.iinfo(dtype)
        pool = [
            0,
            1,
            2,
            limits.min,
            limits.max,
            *rng.integers(limits.min, limits.max, 6, dtype).tolist(),
        ]
    return rng.choice(np.array(pool, dtype), count)


def run_lanewise(harness, a, k=0):
    out = np.zeros((len(OPERATIONS) + 2, len(a) // 2), a.dtype)
    harness.call(Instance(lanewise, a.dtype), a, out, k)
    return out


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_lanewise_operations(harness, dtype):
    rng, width = np.random.default_rng(0), harness.program.target.vector_bytes // dtype.itemsize
    for _ in range(400):
        a, k = awkward(rng, dtype, 2 * width), int(rng.integers(32))
        for got, (name, (kinds, _, definition)) in zip(
            run_lanewise(harness, a, k), OPERATIONS.items(), strict=False
        ):
            if dtype.kind in kinds and definition:
                with np.errstate(all="ignore"):
                    expected = np.broadcast_to(definition(a[:width], a[width:], k), width).astype(
                        dtype
                    )
                assert np.array_equal(got, expected, equal_nan=True), (name, a, k)
                assert (np.signbit(got) == np.signbit(expected))[got == 0].all(), (name, a)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_partition_keeps_the_chosen_lanes_in_order_and_loses_none(harness, dtype):
    rng, width = np.random.default_rng(0), harness.program.target.vector_bytes // dtype.itemsize
    for _ in range(400):
        x, y = np.split(a := awkward(rng, dtype, 2 * width), 2)
        got = run_lanewise(harness, a)[list(OPERATIONS).index("partition")]
        assert got[: np.sum(x < y)].tobytes() == x[x < y].tobytes()
        assert sorted(got.view(f"u{dtype.itemsize}")) == sorted(x.view(f"u{dtype.itemsize}"))


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f8")], ids=str)
def test_fma_rounds_once(harness, dtype):
    width = harness.program.target.vector_bytes // dtype.itemsize
    x = (1 + np.arange(1, width + 1) * np.finfo(dtype).eps).astype(dtype)
    out = run_lanewise(harness, np.append(x, -(x * x)))
    assert out[-1].all() and np.array_equal(out[-1], exact_fma(x, x, -(x * x)).astype(dtype))
    assert np.array_equal(out[-2], exact_fma(x, [-(x * x)[1]] * width, x).astype(dtype))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_partial_accesses_stay_inside_their_array(harness, dtype):
    rng, width = np.random.default_rng(0), harness.program.target.vector_bytes // dtype.itemsize

    def run(what, a, length, k=0):
        out = between_guard_pages(np.zeros(length, dtype), at_end=True)
        harness.call(Instance(memory, dtype), between_guard_pages(a, at_end=True), out, what, k)
        return out.tolist()

    for length, start in np.ndindex(width + 3, 3):
        a = rng.integers(1, 12, 16).astype(dtype)
        assert run(0, a[:length], width, start) == [*a[start:length], *[9] * width][:width]
        assert run(1, a, length, start) == [*[0] * start, *a[:width], 0, 0][:length]
        chosen = a[:width][a[:width] > 5].tolist()
        assert run(2, a, len(chosen) + start) == chosen + [0] * start
        assert run(3, a, width) == a[(np.arange(width) * 5 + 2) & 15].tolist()


@pytest.mark.parametrize(
    "target",
    [t for t in TARGETS.values() if platform.machine() in t.architectures],
    ids=lambda t: t.name,
)
def test_every_target_of_this_architecture_compiles_without_warnings(target):
    units = units_of(compile_tunable([lanewise, memory], target), "THREADS", stopwatch=True)
    strict = ["-Werror", "-Wall", "-Wno-unused", "-Wno-psabi"]
    assert all(path.stat().st_size for path in Toolchain(extra_flags=strict).compile(units))
