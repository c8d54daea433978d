"""Householder's reduction and implicit QL on a matrix in each lane. All lanes take the same steps.
One that has nothing to do gets the identity, so that no matrix affects another."""

from typing import Any, NamedTuple

import numpy as np

from pbgen.lang import Mask, Vector, View, inline, load, multiply_add, select, splat, store, unroll

from .qr import MOST_SWEEPS, NOT_CONVERGED, is_negligible, rotate, rotation, shift_of
from .reflectors import polar, reflection
from .rows import number_from, parts_of, squared

CHAINS = 2  # vectors of matrices, whose rotations wait for their roots and quotients together


def get(entry: View) -> Any:
    return number_from([load(entry[part], 0) for part in range(entry.shape[0])])


def put(entry: View, number: Any) -> None:
    for part, vector in enumerate(parts_of(number)):
        store(entry[part], 0, vector)


def constant(value: int, like: View) -> Any:
    return number_from([splat(value * (part == 0), like.dtype) for part in range(like.shape[-2])])


def plus_product(total: Any, x: Any, y: Any) -> Any:
    if x.dtype.kind != "c":
        return multiply_add(x, y, total)
    real = multiply_add(x.real, y.real, multiply_add(-x.imag, y.imag, total.real))
    imag = multiply_add(x.real, y.imag, multiply_add(x.imag, y.real, total.imag))
    return number_from([real, imag])


@inline
def tridiagonalize(a: View, d: View, e: View, phases: View, spare: View) -> None:
    """Row m keeps its reflector. What is left is diag(phases) times the real matrix of `d` and `e`
    times diag(phases)*."""
    phase = constant(1, a)
    for m in reversed(range(len(a))):
        store(d[m], 0, load(a[m, m, 0], 0))
        put(phases[m], phase)
        if m > 0:
            size, turn = polar(clear_row(a[:m], a[m], spare) if m > 1 else get(a[1, 0]).conjugate())
            store(e[m - 1], 0, size)
            phase = polar(phase * turn)[1] if a.shape[2] > 1 else phase * turn


@inline
def clear_row(a: View, v: View, w: View) -> Any:
    """Turns the row below `a` into its reflector, applies that, and returns the entry left."""
    m, rest = len(a), splat(0, a.dtype)
    for j in range(m - 1):
        rest += squared(get(v[j]))
    factor, last, left = reflection(rest, get(v[m - 1]).conjugate())
    for j in range(m - 1):
        put(v[j], get(v[j]).conjugate() * factor)
    put(v[m - 1], last)
    along = splat(0, a.dtype)
    for i in range(m):
        own = get(v[i])
        total = own * load(a[i, i, 0], 0)
        for j in range(i):
            total = plus_product(total, get(a[i, j]), get(v[j]))
        for j in range(i + 1, m):
            total = plus_product(total, get(a[j, i]).conjugate(), get(v[j]))
        put(w[i], total)
        along += parts_of(own.conjugate() * total)[0]
    for i in range(m):
        own = get(v[i])
        partner = get(w[i]) - own * (along / 2)
        put(w[i], partner)
        for j in range(i + 1):
            entry = plus_product(get(a[i, j]), -own, get(w[j]).conjugate())
            put(a[i, j], plus_product(entry, -partner, get(v[j]).conjugate()))
    return left


@inline
def diagonalize(d: View, e: View, z: View) -> None:
    """Up to CHAINS vectors of matrices. The rows of `z`, if it has any, become the eigenvectors."""
    (chains, n, _), top, zero = d.shape, 0, splat(0, d.dtype)
    for c in range(chains):
        for i in range(z.shape[1]):
            for j in range(n):
                store(z[c, i, j], 0, splat(d.dtype.type(i == j)))
    for _ in range(MOST_SWEEPS * n + 1):
        settled, top = top, n
        shifts, are_exact = [zero] * CHAINS, [zero == zero] * CHAINS
        for c in unroll(CHAINS):
            if c < chains:
                first, shifts[c], are_exact[c] = choose_shifts(d[c], e[c], settled)
                top = min(top, first)
        if top == n:
            return
        sweep(d, e, z, top, shifts)
        for c in unroll(CHAINS):
            if c < chains:
                store(e[c, n - 2], 0, select(are_exact[c], 0, load(e[c, n - 2], 0)))
    raise np.linalg.LinAlgError(NOT_CONVERGED)


@inline
def choose_shifts(d: View, e: View, settled: int) -> tuple[int, Vector, Mask]:
    """Clears what is negligible. Each lane takes its shift from the first of its blocks that is not
    yet diagonal. Returns the first row of any such block, the shifts, and the lanes that have only
    the last two rows left, so that their shift is an eigenvalue."""
    one = splat(1, d.dtype)
    corner, top, is_exact = [one] * 3, len(d), one == one
    for i in reversed(range(settled, len(d) - 1)):
        block = load(d[i], 0), load(d[i + 1], 0), load(e[i], 0) ** 2
        is_split = is_negligible(block[2], *block[:2])
        store(e[i], 0, select(is_split, 0, load(e[i], 0)))
        corner = [select(is_split, old, new) for old, new in zip(corner, block, strict=True)]
        top = select(all(is_split), top, i)
        if i < len(d) - 2:
            is_exact &= is_split
    return top, shift_of(*corner), is_exact


class Bulge(NamedTuple):
    """What a sweep carries from one row to the next."""

    g: Vector
    sine: Vector
    cosine: Vector
    moved: Vector
    is_fresh: Mask


@inline
def sweep(d: View, e: View, z: View, top: int, shifts: list[Vector]) -> None:
    """As in qr.py, but the bulge starts afresh above each zero of `e`."""
    (chains, n, _), one = d.shape, splat(1, d.dtype)
    bulges = [
        Bulge(load(d[min(c, chains - 1), n - 1], 0) - shift, one, one, 0 * one, one == one)
        for c, shift in enumerate(shifts)
    ]
    for i in reversed(range(top, n - 1)):
        for c, shift in enumerate(shifts):
            if c < chains:
                bulges[c] = step(d[c], e[c], z[c], i, shift, bulges[c])
    for c, bulge in enumerate(bulges):
        if c < chains:
            store(d[c, top], 0, load(d[c, top], 0) - bulge.moved)
            store(e[c, top], 0, select(bulge.is_fresh, 0, bulge.g))


@inline
def step(d: View, e: View, z: View, i: int, shift: Vector, bulge: Bulge) -> Bulge:
    above, below, beside = load(d[i], 0), load(d[i + 1], 0) - bulge.moved, load(e[i], 0)
    kept, is_split = bulge.cosine * beside, beside == 0
    length, sine, cosine = rotation(bulge.sine * beside, bulge.g)
    sine, cosine = select(is_split, 0, sine), select(is_split, 1, cosine)
    mixed = multiply_add(above - below, sine, 2 * kept * cosine)
    store(d[i + 1], 0, below + sine * mixed)
    store(e[i + 1], 0, select(bulge.is_fresh, 0, select(is_split, bulge.g, length)))
    for k in range(len(z)):
        rotate(z[i, k], z[i + 1, k], 0, cosine, sine)
    g = select(is_split, above - shift, multiply_add(cosine, mixed, -kept))
    return Bulge(g, select(is_split, 1, sine), cosine, sine * mixed, is_split)


@inline
def transform_back(a: View, phases: View, z: View) -> None:
    n = len(a)
    for k in range(n):
        for j in range(n):
            put(z[k, j], get(phases[j]) * load(z[k, j, 0], 0))
    for m in range(2, n):
        for k in range(n):
            along = constant(0, a)
            for j in range(m):
                along = plus_product(along, get(a[m, j]).conjugate(), get(z[k, j]))
            for j in range(m):
                put(z[k, j], plus_product(get(z[k, j]), -along, get(a[m, j])))
