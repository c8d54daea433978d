"""Random cell programs, under every schedule with random knobs, agree with a plain evaluation."""

import os
import random
import sys

import numpy as np
import pytest

from pbgen.machine.targets import runnable_targets
from plain import Schedules, evaluate
from support import family_from

GHOSTS = ["edge", "wrap", "reflect", "symmetric", 5]
SEEDS = int(os.environ.get("PBGEN_TEST_SEEDS", 4))


class Program:
    def __init__(self, rng, rank):
        self.rng, self.rank, self.lines = rng, rank, []
        self.sizes, self.indices = ["m", "n", "p"][-rank:], ["i", "j", "k"][-rank:]
        self.dtype = np.dtype(rng.choice(["int64", "int32", "float32"]))
        self.cell = ", ".join(self.indices)

    def declare(self, ghost=None, scale=""):
        sizes = ", ".join(self.sizes)
        a = f"a: Annotated[In[T], {sizes}, Ghost({ghost!r})]"
        b = f"b: Annotated[Out[T], {sizes}{scale}]"
        self.lines += [f"@transform(dtypes=[np.{self.dtype}])", f"def f({a}, steps: int, {b}): ..."]

    def intermediate(self, name, ghost, versions=None):
        sizes = ", ".join(self.sizes)
        self.lines.append(
            f"f.intermediate({name!r}, {sizes}, ghost={ghost!r}, versions={versions})"
        )

    def near(self, name, offsets=None, version=""):
        offsets = offsets or [self.rng.choice([-2, -1, 0, 0, 1, 1]) for _ in self.indices]
        indices = (f"{index} + {d}" for index, d in zip(self.indices, offsets, strict=True))
        return f"{name}[{version}{', '.join(indices)}]"

    def mix(self, *terms):
        """Floats take only what is exact however it is grouped."""
        forms = ["max({}, {})", "min({}, {})", "({} - {})", "({0} if {0} > 2 else -{0}) + {1}"]
        forms += ["(3 * {} + {})", "({} ^ {})"] * (self.dtype.kind == "i")
        total, *others = terms
        for term in others:
            total = self.rng.choice(forms).format(term, f"({total})")
        return total

    def where(self, data=None):
        first, last, size = self.indices[0], self.indices[-1], self.sizes[-1]
        conditions = [
            f"({first} + {last} + {last}) % 2 == 0", f"{last} % 3 != 1",
            f"2 * {first} < {last} + 3",
            f"{last} < {size} // 2", f"{first} == 1 or {last} >= {size} - 2",
            f"not 2 < {last} < 30", *[f"{data} > 0"] * bool(data),
        ]  # fmt: skip
        return self.rng.choice(conditions)

    def rule(self, names, *statements, where=None, priority=0, indices=None):
        names = f"{names}, {indices or self.cell}"
        guard = where and f"lambda {names}, {', '.join(self.sizes)}: {where}"
        self.lines.append(f"@f.cell(where={guard}, priority={priority})")
        self.lines += [f"def rule{len(self.lines)}({names}):", *(f"    {s}" for s in statements)]


def recurrence(rng):
    """Each cell needs earlier ones, in an order that the compiler has to find."""
    p = Program(rng, rng.choice([1, 2, 2, 3]))
    axes, signs = rng.sample(range(p.rank), p.rank), rng.choices([1, 1, -1], k=p.rank)

    def earlier():
        steps = [0] * p.rank
        while steps >= [0] * p.rank:
            steps = rng.choices([-2, -1, -1, 0, 0, 0, 1], k=p.rank)
        return [steps[axes.index(axis)] * signs[axis] for axis in range(p.rank)]

    p.declare(rng.choice([None, *GHOSTS]))
    p.intermediate("c", None)
    here, pair = f"a[{p.cell}]", rng.random() < 0.5
    p.rule("a, c", f"c[{p.cell}] = {here}")
    if pair:
        p.rule("a, b, c", f"c[{p.cell}] = {p.mix(here, p.near('b', earlier()))}", priority=1)
    p.rule("b, c", f"b[{p.cell}] = c[{p.cell}] + 1")
    for priority, where in enumerate([None, p.where(here)], 1):
        terms = [p.near("b", earlier()) for _ in range(rng.randint(1, 2))]
        value = p.mix(p.near("a"), *terms, f"c[{p.cell}]")
        p.rule(
            "a, b, c", f"b[{p.cell}] = min(max({value}, -999), 999)", where=where, priority=priority
        )
    return p


def pipeline(rng):
    p, names = Program(rng, rng.choice([2, 2, 3])), ["a"]
    p.declare(rng.choice([None, *GHOSTS]))
    for name in [*"cd"[: rng.randint(1, 2)], "b"]:
        if name != "b":
            p.intermediate(name, rng.choice([None, "wrap", *GHOSTS]))
        used, terms = ", ".join([*names, name]), [names[-1], *rng.choices(names, k=2)]
        p.rule(used, f"{name}[{p.cell}] = {names[-1]}[{p.cell}] * 2")
        where = rng.choice([None, p.where(f"a[{p.cell}]")])
        p.rule(used, f"{name}[{p.cell}] = {p.mix(*map(p.near, terms))}", where=where, priority=1)
        names.append(name)
    return p


def iteration(rng):
    p = Program(rng, rng.choice([1, 2, 3, 3]))
    old, now, timed = "t - 1, ", "t, ", f"t, {p.cell}"
    p.declare()
    p.intermediate("u", rng.choice([None, "wrap", *GHOSTS]), 'Size("steps") + 1')
    p.rule("a, u", f"u[0, {p.cell}] = a[{p.cell}]")
    p.rule("u", f"u[{timed}] = -u[{old}{p.cell}]", indices=timed)
    terms, names = [p.near("u", version=old), p.near("u", version=old), f"a[{p.cell}]"], "a, u"
    if rng.random() < 0.5:
        p.intermediate("v", rng.choice(GHOSTS), 'Size("steps") + 1')
        p.rule("v", f"v[{timed}] = 1", indices=timed)
        p.rule("u, v", f"v[{timed}] = {p.near('u', version=old)}", priority=1, indices=timed)
        terms, names = [*terms, p.near("v", version=now), p.near("v", version=now)], "a, u, v"
    value = f"min(max({p.mix(*terms)}, -999), 999)"
    where = rng.choice([None, None, p.where(), f"(t + {p.indices[-1]}) % 2 == 0"])
    p.rule(names, f"u[{timed}] = {value}", where=where, priority=1, indices=timed)
    p.rule("u, b, steps", f"b[{p.cell}] = u[steps, {p.cell}]")
    p.rule("u, b, steps", f"b[{p.cell}] = {p.near('u', version='steps, ')}", priority=1)
    return p


def resampling(rng):
    p, step = Program(rng, rng.choice([1, 2])), rng.choice([2, 2, 3])
    outer, last = "".join(f"{i}, " for i in p.indices[:-1]), p.indices[-1]
    if rng.random() < 0.5:
        p.declare(rng.choice(GHOSTS), f" // {step}")
        terms = (f"a[{outer}{step} * {last} + {d}]" for d in (-1, 0, 1))
        p.rule("a, b, p", f"b[{p.cell}] = {p.mix(*terms, f'a[{outer}p - 1 - {last}]')}")
    else:
        p.declare(rng.choice(GHOSTS), f" * {step}")
        cells = (f"b[{outer}{step} * {last} + {r}]" for r in range(step))
        p.rule("a, b", *(f"{cell} = {p.mix(p.near('a'), p.near('a'))}" for cell in cells))
    return p


@pytest.fixture(autouse=True)
def deep_recursion():
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(5000)
    yield
    sys.setrecursionlimit(limit)


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("kind", [recurrence, pipeline, iteration, resampling])
def test_every_schedule_agrees_with_a_plain_evaluation(tmp_path, kind, seed):
    rng, values = random.Random(seed), np.random.default_rng(seed)
    program = kind(rng)
    text = "\n".join(program.lines)
    print(text)
    transform = family_from(tmp_path, text).f
    targets = runnable_targets()
    schedules = Schedules(transform, target=targets[seed % len(targets)], checked=seed % 4 != 3)
    shapes = [(1, 1, 1), (2, 0, 3), (3, 2, 2), (5, 7, 19), (2, 3, 140 if program.rank < 3 else 70)]
    for shape, steps in zip(shapes, (2, 1, 0, 5, 3), strict=True):
        a = values.integers(-9, 10, shape[-program.rank :]).astype(program.dtype)
        numbers = dict(zip(program.sizes, a.shape, strict=True)) | {"steps": steps}
        expected = evaluate(transform, a.dtype, numbers, {"a": a})["b"]
        schedules.assert_give(expected, a, steps, rounds=3)
