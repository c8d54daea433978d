"""Formulas against NumPy's matrices, and the stock rules against the transforms' definitions."""

import random

import numpy as np
import pytest
import scipy.fft
from scipy.linalg import block_diag

from pbgen.build.library import load_library
from pbgen.compiler.formulas.codelets import Listing
from pbgen.compiler.formulas.forest import Forest
from pbgen.compiler.formulas.rules import unfolded
from pbgen.errors import CompileError
from pbgen.lang.formulas import (
    Diagonal,
    I,
    Matrix,
    OnPairs,
    Permute,
    Stride,
    Twiddle,
    direct_sum,
    kron,
    linear,
    random_tree,
    root,
)

(FAMILY,) = load_library(only=["fft"]).families
DFT, MDFT = FAMILY.module("fourier").DFT, FAMILY.module("fourier").MDFT
KINDS = FAMILY.module("kinds")


def assert_is(formula, matrix):
    assert formula.shape == np.shape(matrix)
    assert np.allclose(formula.dense(), matrix, rtol=0, atol=1e-12), formula


def test_operators_agree_with_numpy(rng):
    a, b, c = (rng.random(shape) + 1j * rng.random(shape) for shape in ((2, 3), (3, 4), (5, 2)))
    assert_is(Matrix(a) @ Matrix(b), a @ b)
    assert_is(kron(Matrix(a), I(2), Matrix(c)), np.kron(np.kron(a, np.eye(2)), c))
    assert_is(direct_sum(Matrix(b), I(1), Matrix(c)), block_diag(b, 1, c))
    assert_is(np.float64(3) * Diagonal([1, 2j]), np.diag([3, 6j]))
    assert_is(OnPairs(Matrix(a)), np.kron(a.real, np.eye(2)) + np.kron(a.imag, [[0, -1], [1, 0]]))


def test_permutations_and_twiddles():
    assert (Stride(2, 3).dense() @ np.arange(6)).tolist() == [0, 3, 1, 4, 2, 5]
    assert (Permute([2, 0, 1]).dense() @ [7, 8, 9]).tolist() == [9, 7, 8]
    assert_is(Permute([2, 0, 1]).T @ Permute([2, 0, 1]), np.eye(3))
    assert Twiddle(2, 2).dense().diagonal().tolist() == [1, 1, 1, -1j]
    assert root(np.arange(-4, 5), 4).tolist() == [1, -1j, -1, 1j, 1, -1j, -1, 1j, 1]


def test_a_formula_prints_as_it_is_written():
    (formula,) = DFT.rules["decimation_in_time"](4)
    assert str(formula) == "kron(DFT(2), I(2)) @ Twiddle(2, 2) @ kron(I(2), DFT(2)) @ Stride(2, 2)"
    other = direct_sum(Permute([1, 0]), Diagonal([0.5, -1j]) @ Matrix([[1], [2]]))
    assert_is(eval(str(other)), other.dense())


@pytest.mark.parametrize("name", DFT.rules)
def test_every_rule_of_the_dft_equals_the_definition(name):
    formulas = [(n, formula) for n in range(1, 50) for formula in DFT.rules[name](n)]
    assert len(formulas) > 5
    for n, formula in formulas:
        assert_is(formula, np.fft.fft(np.eye(n)))


def test_random_rule_trees_equal_the_definition():
    rng = random.Random(0)
    for n in [*range(1, 25), 30, 32, 45, 64]:
        assert_is(random_tree(DFT(n), rng), np.fft.fft(np.eye(n)))
    basis = np.eye(24).reshape(24, 2, 3, 4)
    expected = np.fft.fftn(basis, axes=(1, 2, 3)).reshape(24, 24)
    assert_is(MDFT(2, 3, 4), expected)
    assert_is(random_tree(MDFT(2, 3, 4), rng), expected)


def _as_scipy_has_it(name, n, sign):
    if name[:3] in ("DCT", "DST"):
        return getattr(scipy.fft, name[:3].lower())(np.eye(n), int(name[3]), axis=0)
    if name == "HDFT":
        basis = np.eye(n // 2 * 2 + 2).view(complex)
        return np.fft.hfft(basis if sign < 0 else basis.conj(), n).T
    spectra = (np.fft.rfft if name == "RDFT" else np.fft.fft)(np.eye(n))
    return (spectra if sign < 0 else spectra.conj()).view(float).T


@pytest.mark.parametrize(
    "kind", [*KINDS.REAL, *KINDS.HERMITIAN, *KINDS.TRIGONOMETRIC], ids=lambda kind: kind.name
)
def test_real_transforms_and_their_random_trees_equal_scipys(kind):
    rng = random.Random(1)
    for sign in (-1,) if kind in KINDS.TRIGONOMETRIC else (-1, 1):
        transform = KINDS.as_linear(kind, sign)
        for n in range(1 + (kind.name == "DCT1"), 19):
            assert_is(transform(n), _as_scipy_has_it(kind.name, n, sign))
            assert_is(random_tree(transform(n), rng), _as_scipy_has_it(kind.name, n, sign))


@pytest.mark.parametrize("bits", range(2, 7))
def test_split_radix_has_the_published_operation_counts(bits):
    def split_radix(member):
        ways = member.breakdowns()
        return ways.get("split_radix") or next(iter(ways.values()))

    n, tree = 2**bits, unfolded(DFT(2**bits), split_radix)
    additions, multiplications, fused = Listing(tree, fuses=False).operations
    assert (2 * (additions + multiplications), fused) == (4 * n * bits - 6 * n + 8, 0)
    # With fused operations, no multiplication is left on its own.
    assert sum(Listing(tree, fuses=True).operations) == additions


def test_a_listing_folds_constants_and_shares_subexpressions():
    twice = Matrix([[1, 1], [1, 1], [-1, -1], [2, 0], [1, 0]])
    assert len(Listing(twice, fuses=True).steps) == 3  # a sum, its negative, and a double
    assert not Listing(Diagonal([1j, 2]) @ Diagonal([-1j, 0.5]), fuses=True).steps


def test_the_order_spares_registers():
    def most_live(listing, order):
        last_use = {x: k for k, node in enumerate(order) for x in node.operands}
        born = {node: k for k, node in enumerate(order)}
        return max(sum(born[x] <= k < last_use[x] for x in last_use) for k in range(len(order)))

    listing = Listing(unfolded(DFT(16), lambda m: next(iter(m.breakdowns().values()))), fuses=True)
    assert set(listing.order) == {*listing.inputs, *listing.steps}
    assert most_live(listing, listing.order) <= 18


@linear
def Endless(k, j, n):
    return k == j


@Endless.rule
def again(n):
    yield Endless(n) @ I(n)


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        (lambda: I(2) @ I(3), "takes 2 elements, and I.3. gives 3"),
        (lambda: kron(I(2), 3), "only to formulas"),
        (lambda: I(1.5), "whole number"),
        (lambda: Permute([0, 0]), "each of its places once"),
        (lambda: Matrix([1, 2]), "rows of numbers"),
        (lambda: DFT(0), "positive compile-time sizes"),
        (lambda: DFT(10**5).dense(), "too large"),
        (lambda: random_tree(Endless(2), random.Random()), "do not end"),
        (lambda: Forest(True, {}).modelled(Endless(2)), "do not end"),
    ],
)
def test_mistakes_are_named(mistake, complaint):
    with pytest.raises(CompileError, match=complaint):
        mistake()
