"""Compiled formulas against their dense matrices."""

import random
from typing import Annotated

import numpy as np
import pytest

from pbgen.build.library import load_library
from pbgen.build.toolchain import Toolchain
from pbgen.compiler.driver import compile_tunable
from pbgen.compiler.formulas.forest import Tuned
from pbgen.compiler.formulas.stages import stages
from pbgen.compiler.space import Instance
from pbgen.errors import CompileError
from pbgen.lang import STRIDED, In, Out, Size, T, transform
from pbgen.lang.formulas import (
    Codelet,
    Computed,
    Diagonal,
    I,
    Matrix,
    Permute,
    Stride,
    Through,
    Twiddle,
    direct_sum,
    kron,
    linear,
    multiply,
    nanoseconds,
    random_tree,
)
from pbgen.machine.targets import runnable_targets
from pbgen.tuner.trees import time_trees
from support import MACHINE, TARGET, as_transform, compiled, harness_for

DFT = load_library(only=["fft"]).families[0].module("fourier").DFT
m, n, w = Size("m"), Size("n"), Size("w")


def on_lines(x: Annotated[In[T], n], y: Annotated[Out[T], m], which: int): ...
def on_columns(x: Annotated[In[T], n, w], y: Annotated[Out[T], m, w], which: int): ...
def on_any(x: Annotated[In[T], n, STRIDED], y: Annotated[Out[T], m, STRIDED], which: int): ...


def assert_compiled_right(formulas, declaration, dtype, rng, target=TARGET):
    def rule(x, y, which):
        for number, formula in enumerate(formulas):
            if which == number:
                multiply(formula, x, y)

    kernel = transform(dtypes=[dtype])(declaration)
    kernel.fallback(rule)
    harness = harness_for([kernel], target)
    harness.set_threads(3)
    for which, formula in enumerate(formulas):
        for more in [(1,), (19,), (700,)] if declaration is on_columns else [()]:
            real, imag = rng.integers(-9, 10, (2, 2 * formula.shape[1], *more))
            x = (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)
            x = x[::-2] if declaration is on_any else x[: formula.shape[1]]
            y, expected = np.empty((formula.shape[0], *more), dtype), formula.dense() @ x
            harness.call(Instance(kernel, x.dtype), x, y, which)
            assert np.abs(y - expected).max() <= 1e-5 * np.abs(expected).max(), formula


def random_formula(rng, size, depth=3):
    """Square, and of whole numbers."""
    pairs = [(r, size // r) for r in range(2, size) if size % r == 0]
    r, s = rng.choice(pairs or [(1, size)])
    leaves = [
        lambda: Diagonal([rng.randint(-2, 2) for _ in range(size)]),
        lambda: Permute(rng.sample(range(size), size)),
        lambda: Stride(r, s),
        lambda: I(size),
    ]
    if size <= 9:
        leaves += [
            lambda: Matrix([[rng.randint(-2, 2) for _ in range(size)] for _ in range(size)])
        ] * 6
    inner, cut = (
        (lambda size: random_formula(rng, size, depth - 1)),
        rng.randint(1, max(size - 1, 1)),
    )
    joins = [lambda: inner(size) @ inner(size)] * 2 + [lambda: kron(inner(r), inner(s))] * 3
    joins += [lambda: direct_sum(inner(cut), inner(size - cut))] * (size > 1)
    return rng.choice(joins if depth and size > 4 else leaves)()


@pytest.mark.parametrize(
    ("declaration", "dtype"),
    [(on_lines, "i4"), (on_lines, "c16"), (on_columns, "f4"), (on_any, "f8")],
)
def test_random_formulas(declaration, dtype, rng):
    drawn = random.Random(dtype)
    formulas = [random_formula(drawn, drawn.choice([6, 24, 48, 72, 96, 160])) for _ in range(25)]
    assert_compiled_right(formulas, declaration, dtype, rng)


@pytest.mark.parametrize("target", runnable_targets(), ids=lambda target: target.name)
def test_random_rule_trees_as_codelets_and_as_loops(target, rng):
    drawn = random.Random(target.name)
    formulas = [Codelet(random_tree(DFT(size), drawn)) for size in (1, 5, 12, 16)]
    formulas += [drawn.choice([*DFT(size).breakdowns().values()]) for size in (72, 90, 128)]
    formulas += [next(DFT.rules["stockham"](64)), next(DFT.rules["rader"](13))]
    assert_compiled_right(formulas, on_lines, "c8", rng, target)


def test_squares_are_transposed_where_only_the_kernel_is_dense(rng):
    tall, wide = (Matrix(rng.integers(-2, 3, shape)) for shape in ((19, 9), (9, 17)))
    formulas = [
        kron(I(21), tall),
        Stride(21, 9) @ kron(I(21), wide),
        kron(tall, I(21)) @ Stride(21, 9),
    ]
    assert_compiled_right(formulas, on_lines, "f8", rng)


def test_permutations_and_twiddles_cost_no_pass():
    def count(formula):
        return len(stages(formula, None))

    assert count(kron(DFT(8), I(16)) @ Twiddle(8, 16) @ kron(I(8), DFT(16)) @ Stride(16, 8)) == 2
    assert count(kron(I(3), DFT(4)) @ Permute(range(12)[::-1])) == 1
    assert count(Stride(2, 3) @ Stride(2, 3)) == 2  # whose digits cut across each other


def test_sizes_of_run_time_a_sign_and_recursion(rng):
    @transform(dtypes=[complex])
    def kernel(x: Annotated[In[T], n], y: Annotated[Out[T], n], sign: int): ...

    @kernel.fallback
    def rule(x, y, sign):
        rest = n // 3
        reverse = Through(lambda x, y: multiply(I(rest), x[::-1], y), rest)
        multiply(x[0].real * kron(DFT(3), reverse) @ Stride(rest, 3), x, y, sign=sign)

    harness = harness_for([kernel])
    for rest, sign in ((1, 1), (7, -1), (30_001, 1)):
        x, y = rng.random(6 * rest).view(complex), np.empty(3 * rest, complex)
        harness.call(Instance(kernel, x.dtype), x, y, sign)
        matrix = np.fft.fft(np.eye(3)) if sign > 0 else np.fft.fft(np.eye(3)).conj()
        assert np.allclose(y, x[0].real * (matrix @ x.reshape(rest, 3).T[:, ::-1]).ravel())
    with pytest.raises(ValueError, match="formula's shape"):
        harness.call(Instance(kernel, x.dtype), x[:4], y[:4], 1)


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        (lambda a: multiply(DFT(4), a, a), "complex entries"),
        (lambda a: multiply(Matrix([[0.5]]), a, a), "fractions"),
        (lambda a: multiply(Diagonal([0.5, 1]), a, a), "not int64"),
        (lambda a: multiply(I(3), a[:2], a[:2]), "formula's shape"),
        (lambda a: multiply(DFT(n), a, a), "use Through"),
        (lambda a: multiply(Twiddle(2, n), a, a), "needs a 2-D view"),
        (lambda a: multiply(I(n + 1) @ I(n + 1), a, a), "the same variable"),
    ],
)
def test_mistakes_are_located(rule, complaint):
    with pytest.raises(CompileError, match=rf"test_loops.py:\d+: .*{complaint}"):
        compile_tunable([as_transform(rule)], TARGET)


def test_timing_chooses_trees_and_prices_codelets():
    def rule(a):
        multiply(DFT(12), a, a)
        a[0], a[1] = nanoseconds(DFT(2), a.dtype), nanoseconds(DFT(12), a.dtype)

    program = compile_tunable([as_transform(rule, [complex])], TARGET)
    trees = time_trees(program, Toolchain(), MACHINE)
    assert trees["DFT(12)[complex128]"].use in DFT(12).breakdowns()
    assert trees["DFT(2)[complex128]"].nanoseconds > 0

    def text(trees):
        return compile_tunable([as_transform(rule, [complex])], TARGET, trees=trees).sources()

    chosen = [
        text({"DFT(12)[complex128]": Tuned(name, 123.25)})
        for name in ("prime_factor 1", "four_step 1")
    ]
    assert chosen[0] != chosen[1] and all("123.25" in str(own) for own in chosen)


@linear
def Sums(k, j, n):
    return j <= k


@Sums.rule
def wrong(n):
    yield Matrix(np.triu(np.ones((n, n))))


@linear
def Forgotten(k, j, n): ...


def twins():
    first, second = (linear(lambda k, j, n: k + j) for _ in range(2))
    return first(2) @ second(2)


def computed(function):
    return Computed("f", (2, 2), function)


@pytest.mark.parametrize(
    ("make", "complaint"),
    [
        (lambda a: Sums(4), r"this rule is wrong for Sums\(4\)"),
        (lambda a: Forgotten(2), "must be finite"),
        (lambda a: Matrix([[np.nan]]), "must be finite"),
        (lambda a: Matrix([[2**60]]), "too large for int64"),
        (lambda a: Matrix(np.ones((200, 200))), "too large"),
        (lambda a: twins(), "two linear transforms"),
        (lambda a: Permute(a.view(float)), "list of integers"),
        (lambda a: Codelet(I(2), I(2)), "one formula"),
        (lambda a: Twiddle(2, 2, a[:1].reshape(1, 1)), "too small"),
        (lambda a: computed(lambda v: v[:1]), "gives 1 elements"),
        (lambda a: computed(lambda v: [v[0] * v[1], 0]), "only by a finite constant"),
        (lambda a: computed(lambda v: [v[0] + 1, 0]), "not linear"),
    ],
)
def test_wrong_formulas_are_refused(make, complaint):
    with pytest.raises(CompileError, match=rf"test_loops.py:\d+: .*{complaint}"):
        compile_tunable([as_transform(lambda a: multiply(make(a), a, a))], TARGET)


def test_narrow_integers_and_computed_matrices(rng):
    formulas = [
        kron(Matrix([[1, 1], [1, -1]]), I(70)),
        kron(I(70), computed(lambda v: [sum(v), 0])),
    ]
    assert_compiled_right(formulas, on_lines, "i2", rng)
    assert_compiled_right([computed(lambda v: [v[1] / 4, 0 + v[0]])], on_lines, "f8", rng)


def test_a_large_transform_in_place_with_either_sign(rng):
    run = compiled(
        lambda a: multiply(DFT(128), a, a, sign=-1 if a[0].real > 0 else 1), complex, checked=False
    )
    x = rng.random(256).view(complex)
    assert np.allclose(run(x), 128 * np.fft.ifft(x)) and np.allclose(run(-x), np.fft.fft(-x))
    with pytest.raises(ValueError, match="formula's shape"):
        run(x[:64])
    with pytest.raises(ValueError, match="cannot be `x`"):
        compiled(lambda a: multiply(Stride(2, 2), a[len(a) - 4 :], a))([1, 2, 3, 4])
