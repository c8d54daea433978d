"""Compiled code does what Python does. A kernel that is plain Python is its own reference."""

import itertools
import operator
from typing import Annotated, NamedTuple

import numpy as np
import pytest

from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.space import Instance
from pbgen.lang import (
    In,
    Out,
    Size,
    Static,
    T,
    copy,
    function,
    inline,
    parallel,
    parallel_range,
    part,
    scratch,
    transform,
    uninterrupted,
    unroll,
)
from support import TARGET, as_transform, compiled, harness_for


def branches(a):
    x, y = a[0], 5
    if x > 3:
        y = x * 2
    elif x < -3:
        x, y = y, x
    else:
        z = x + 1
        y -= z
    a[0], a[1], a[2] = x, y, x if x > y else -y


def loops(a):
    total, previous = 0, 1
    for i in range(len(a)):
        if a[i] % 3 == 0:
            continue
        if a[i] > 7:
            break
        total, previous = total + previous * a[i], total
    a[0], a[1] = total, previous


def nested_loops(a):
    steps = 0
    for i in reversed(range(1, len(a), 2)):
        x = abs(a[i]) + 1
        while x != 1:
            x = x // 2 if x % 2 == 0 else 3 * x + 1
            steps += 1
            if steps > 40:
                a[0] = -1
                return
        a[i] = steps


def swaps_in_a_loop(a):
    x, y, z = a[0], a[1], a[2]
    for _ in range(a[3] % 5):
        x, y, z = y, z, x
        old = x
        x += 1
        z -= old
    a[0], a[1], a[2] = x, y, z


def leaves_an_unrolled_loop(a):
    found = -1
    for k in (0, 1, 2, 3):
        if a[k] < 0:
            continue
        if a[k] > 4:
            found = k
            break
        a[k] += 100
    a[5] = found


def rotate_in_place(items):
    items[:] = items[1:] + items[:1]


def list_elements(a):
    registers = [a[0], a[1], a[2]]
    alias, counts = registers, [0, 0]
    for i in range(len(a)):
        if a[i] > 0:
            rotate_in_place(alias)
            counts[0] += 1
        registers[1] += i
    a[0], a[1], a[2], a[3] = *registers, counts[0] + counts[1]


def short_circuits(a):
    i = 0
    while i < len(a) and a[i] < 6:
        i += 1
    a[0] = a[1] != 0 and 100 // a[1] > 20
    a[1] = i
    a[2] = (-2 < a[2] <= a[3] < 8) or not a[4]
    a[3] = a[3] or 42


def loads_before_stores(a):
    first = a[0]
    a[0] = a[1]
    a[1] = first + a[0]
    a[a[2] % 2 + 2], a[2] = 7, a[3]


def moving_views(a):
    rest = a[1:]
    while len(rest) > 1:
        rest[0] += rest[-1]
        rest = rest[1:-1]
    backwards, evens = a[::-1], a[::2]
    for i in range(len(evens)):
        backwards[i] += evens[i]


def generators_are_lazy(a):
    later = (a[i] for i in (0, 1))
    a[0] = 50
    a[2] = sum(later)
    a[3] = any(d == 0 or 10 // d > 4 for d in (a[3], a[4])) + 2 * all(x > 0 for x in (a[5], a[6]))
    a[4] = any(10 // d > 0 for d in (abs(a[4]) + 1, a[4] - a[4])) + max(x for x in (a[5], a[6]))


def lists_are_rebound_and_changed(a):
    pair, rows = [a[0], a[1]], [[1], [2]]
    first = rows[0]
    rows[0] += [5]
    for i in reversed(range(np.int8(a[0] - 100), np.int8(a[1] + 100), 37)):
        pair[0] += i
        pair = [pair[1], pair[0]]
    a[0], a[1], a[2] = *pair, len(first)


def c_words_as_names(a):
    double, ctx, int64_t, t, _, größe = a[0], a[1], a[2], a[3], a[4], a[5]
    NULL = pb_run = double + ctx
    a[0], a[1] = NULL * int64_t + pb_run * t - größe * größe, _ * _ + t + int64_t


PROGRAMS = [
    branches, loops, nested_loops, swaps_in_a_loop, leaves_an_unrolled_loop, list_elements,
    short_circuits, loads_before_stores, moving_views, c_words_as_names, generators_are_lazy,
    lists_are_rebound_and_changed,
]  # fmt: skip


@pytest.mark.parametrize("program", PROGRAMS)
def test_agrees_with_python(program):
    run = compiled(program)
    for values in np.random.default_rng(0).integers(-9, 10, (300, 7)):
        expected = values.copy()
        program(expected)
        assert run(values).tolist() == expected.tolist(), values


def random_block(rng, depth, in_loop):
    def value():
        name, other = rng.choice(["x", "y", "z", "r[0]", "r[1]", "a[x % 4]", "3"], 2)
        return rng.choice(
            [name, f"({name} + {other}) % 17", f"{name} - {other}", f"min({name}, {other})"]
        )

    for _ in range(rng.integers(1, 4)):
        kind = rng.integers(9 if depth else 4)
        if kind < 3:
            targets = rng.choice(["x", "y", "z", "r[0]", "r[1]", "a[y % 4]"], 2, replace=False)
            yield f"{targets[0]}, {targets[1]} = {value()}, {value()}"
        elif kind == 3:
            jump = rng.choice(["break", "continue"]) if in_loop else "pass"
            yield f"if {value()} > {value()}: {jump}"
        else:
            head = [f"if {value()} < {value()}:"] * 3 + [
                f"for _{depth} in range(z % 3):",
                f"for _{depth} in (1, 2):",
            ]
            yield head[kind - 4]
            yield from ("    " + line for line in random_block(rng, depth - 1, in_loop or kind > 6))
            if kind == 4:
                yield "else:"
                yield from ("    " + line for line in random_block(rng, depth - 1, in_loop))


def test_random_programs_agree_with_python(tmp_path):
    rng, lines = np.random.default_rng(1), ["def program(a):"]
    for case in range(150):
        body = ["x, y, z, r = a[0], a[1], 2, [a[2], a[3]]", *random_block(rng, 3, False)]
        body.append("a[0], a[1], a[2] = a[0] + x, y - z, r[0] + 2 * r[1]")
        lines += [f"    if a[4] == {case}:", *("        " + line for line in body)]
    path, scope = tmp_path / "random_programs.py", {}
    path.write_text("\n".join(lines))
    exec(compile(path.read_text(), str(path), "exec"), scope)
    run = compiled(scope["program"], checked=False)
    for case, _ in itertools.product(range(150), range(10)):
        expected = np.append(rng.integers(-9, 10, 4), case)
        result = run(expected)
        scope["program"](expected)
        assert result.tolist() == expected.tolist(), case


OPERATORS = [
    operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod, operator.and_,
    operator.xor, operator.lt, operator.ge, lambda x, y: x // 4 + x % 8 - x // 3 + x % 5,
    lambda x, y: (x << 3) + (y >> 2), lambda x, y: -x + ~y, lambda x, y: (x + y) >> 1,
]  # fmt: skip


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
def test_integers_wrap_and_divide_as_in_python(dtype):
    def everything(a):
        for k, combine in enumerate(OPERATORS, 2):
            a[k] = combine(a[0], a[1])

    run, limits = compiled(everything, dtype), np.iinfo(dtype)
    edges = [limits.min, limits.max, 1, 7, limits.max - 6]
    edges += [-1, -7] * (limits.min < 0)
    for x, y in itertools.product([0, *edges], filter(None, edges)):
        with np.errstate(all="ignore"):
            expected = [combine(np.array(x, dtype), np.array(y, dtype)) for combine in OPERATORS]
        assert run([x, y] + [0] * len(OPERATORS))[2:].tolist() == [int(e) for e in expected]


def test_division_by_zero_raises():
    def divide(a):
        a[0] = a[0] % a[1]

    with pytest.raises(ZeroDivisionError, match=r"test_semantics\.py:\d+"):
        compiled(divide, checked=False)([1, 0])


def test_a_literal_takes_the_other_operands_type():
    def scale(a):
        a[0] = a[0] * 0.1 + 1
        a[1] = -0.0
        a[2] = float("-inf")

    result = compiled(scale, np.float32)([3, 0, 0])
    assert result[0] == np.float32(3) * np.float32(0.1) + np.float32(1)
    assert np.signbit(result[1]) and result[2] == -np.inf


def test_multiply_and_add_are_never_fused_unasked():
    def residual(a):
        a[0] = a[0] * a[0] - a[1]

    x = 1 + 2.0**-30
    assert compiled(residual, float, checked=False)([x, x * x])[0] == 0


class Span(NamedTuple):
    low: int
    high: int


@function
def fibonacci(k):
    if k < 2:
        return k, 1
    (a, calls), (b, more) = fibonacci(k - 1), fibonacci(k - 2)
    return a + b, calls + more + 1


@function
def widened(span, by: Static[int]):
    return Span(span.low - sum(unroll(by)), span.high + by)


@inline
def first_negative(a):
    for i in range(len(a)):
        if a[i] < 0:
            return i
    return -1


def test_helpers_recurse_return_tuples_and_leave_early():
    def use(a):
        a[2] = first_negative(a)
        a[0], a[1] = fibonacci(a[0])
        a[3], a[4] = widened(widened(Span(a[3], a[4]), 3), 4)

    run = compiled(use)
    assert run([10, 0, 0, -5, 5]).tolist() == [55, 177, 3, -14, 12]
    assert run([1, 0, 0, 5, 5])[2] == -1


def test_tasks_capture_by_value_and_share_scratch():
    def squares_reversed(a):
        shared = scratch(a.dtype, len(a))
        for piece in parallel_range(7):
            own = part(len(a), 7, piece)
            for i in range(own.start, own.stop):
                shared[i] = a[i] * a[i]
        half = len(a) // 2
        with parallel(1 << 30):
            copy(shared[::-1][:half], a[:half])
            copy(shared[::-1][half:], a[half:])

    run = compiled(squares_reversed)
    for size in (0, 3, 1000, 3_000_000):
        assert np.array_equal(run(np.arange(size)), np.arange(size)[::-1] ** 2)


def test_an_error_in_a_task_ends_the_call_and_keeps_its_text():
    def fail_in_one(a):
        for piece in parallel_range(len(a)):
            if a[piece] == 1:
                raise np.linalg.LinAlgError('"%s" */ \\ ??/\n größe')

    run = compiled(fail_in_one)
    with pytest.raises(np.linalg.LinAlgError) as caught:
        run([0] * 50 + [1] + [0] * 50)
    assert str(caught.value) == '"%s" */ \\ ??/\n größe'
    assert run([0, 0]).tolist() == [0, 0]


def test_an_uninterrupted_block_finishes_when_a_sibling_fails():
    def sibling_fails(a):
        with uninterrupted():
            for piece in parallel_range(4):
                a[piece] = 1
        with uninterrupted():
            raise ValueError("inside")

    kernel = as_transform(sibling_fails)
    a = np.zeros(4, np.int64)
    with pytest.raises(ValueError, match="inside"):
        harness_for([kernel]).call(Instance(kernel, a.dtype), a)
    assert a.tolist() == [1] * 4


@pytest.mark.parametrize("length", [2**50, 2**62, -1])
def test_scratch_that_cannot_be_had_is_a_memory_error(length):
    def hungry(a):
        a[0] = len(scratch(np.int64, a[0], 4))

    run = compiled(hungry, checked=False)
    with pytest.raises(MemoryError):
        run([length])
    assert run([5])[0] == 5


def test_a_checked_build_catches_bounds_and_poisons_scratch():
    def careless(a):
        assert a[0] != 1, "not one"
        a[1] = scratch(np.int64, len(a))[0]
        a[a[0] :][0] = 0

    run = compiled(careless)
    assert run([0, 0])[1] != 0
    for index in (2, 3, -1):
        with pytest.raises(IndexError, match=r"test_semantics\.py:\d+: out of bounds"):
            run([index, 0])
    with pytest.raises(AssertionError, match="not one"):
        run([1, 0])


def test_endless_recursion_ends_in_the_fallback():
    @transform(dtypes=[np.int64])
    def clone(a: Annotated[In[T], Size("n")], b: Annotated[Out[T], Size("n")]): ...

    @clone.rule(default=True)
    def procrastinate(a, b):
        clone(a, b)

    @clone.fallback
    def do_it(a, b):
        copy(a, b)

    harness, a, b = harness_for([clone]), np.arange(5), np.zeros(5, np.int64)
    harness.call(Instance(clone, a.dtype), a, b)
    assert b.tolist() == a.tolist()
    with pytest.raises(ValueError, match="disagree on the size n"):
        harness.call(Instance(clone, a.dtype), a, b[1:])


def test_the_c_keeps_the_authors_names():
    def running_total(a):
        total = 0
        for index in range(len(a)):
            total += a[index]
            a[index] = total

    (text,) = compile_tunable([as_transform(running_total)], TARGET).sources().values()
    assert (
        """bool Fn_kernel_int64_running_total(pb_ctx *ctx, int64_t *a, int64_t n) {
    int64_t total = 0L;
    for (int64_t index = 0L; index < n; index += 1L) {
        int64_t total__2 = total + a[index];
        a[index] = total__2;
        total = total__2;
    }
    return false;
}"""
        in text
    )


def test_a_named_lambda_sees_variables_as_a_loop_changes_them():
    def kernel(a):
        total = 0
        scaled = lambda i: a[i] * total  # noqa: E731
        for i in range(len(a)):
            total += 1
            a[i] = scaled(i)

    assert compiled(kernel)([5, 5, 5]).tolist() == [5, 10, 15]


def test_sums_and_extremes_loop_at_run_time():
    def kernel(a):
        n = len(a)
        rising = sum(a[j] < a[i] for i in range(n) for j in range(i))
        paired = max(a[i] * k for k in (1, -2) for i in range(n - 1, 0, -2))
        a[0], a[1], a[2], a[3] = rising, paired, sum(a[1:]) + sum(a[:0]), min(a[::2])

    values = np.array([3, -7, 4, 9, -1, 2])
    got = compiled(kernel)(values)
    kernel(values)
    assert np.array_equal(got, values)


def test_reductions_keep_a_nan_wherever_it_is():
    def kernel(a):
        rest = a[3:]
        a[0], a[1] = max(rest), min(rest[i] for i in range(len(rest)))
        a[2] = max(rest[i] for i in (0, 1, 2))

    run = compiled(kernel, float)
    assert all(np.isnan(run([0, 0, 0, *np.roll([np.nan, 1, 2], k)])[:3]).all() for k in range(3))


def test_everyday_arithmetic_means_what_it_does_in_numpy():
    def kernel(a):
        n, x = len(a), a[0]
        a[1] = (1 if x > 2 else 0.5 if x > 1 else -1) * x**3 + np.sum(a[4:]) / n
        a[2] = np.exp(-x) + np.abs(np.arctan2(x, -1)) + np.sqrt(np.maximum(x, 2))
        a[3] = sum(a[k] for k in range(4, n) if k not in (5, n - 1))

    run = compiled(kernel, np.float32)
    for x in (0.5, 1.5, 2.5):
        a = np.float32([x, 0, 0, 0, 1, 2, 4, 8])
        got = run(a)
        kernel(a)
        assert np.allclose(got, a, rtol=1e-6)
