"""Every real transform is a sweep, a DFT, and another sweep.

A real sequence of even length is a complex one of half the length, whose transform has only to be
untangled. For an odd length the DFT takes reals and gives half their spectrum, and the way back is
the same DFT, as a Hartley transform. Cosine transforms reorder their input and rotate the result
(Makhoul, 1980), and sine transforms are cosine transforms with one side reversed and the other
alternating.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from operator import add, sub
from typing import Any, NamedTuple

from pbgen.lang import Complex

from .sequences import Alternating, Reals, Reversed, Roots

Each = Callable[..., Any]
BEFORE, AFTER = 0, 1


class Progression(NamedTuple):
    """The roots first + k step of the period, for k below the length."""

    length: Any = 0
    first: Any = 0
    step: Any = 0
    period: Any = 1


@dataclass(frozen=True)
class Sweep:
    """What a sweep knows. `edge` is the square root of 2 for an orthogonal matrix, or else 1."""

    n: Any
    is_even: bool
    loops: Any
    roots: tuple[Roots, Roots]
    edge: Any
    zero: Any


@dataclass(frozen=True)
class Reduction:
    """For lengths of one parity. The DFT is scaled by `gain`, and its sign, which the roots share,
    is `sign` times the one that is asked for."""

    is_even: bool  # or else the DFT is of reals
    length: Callable[[Any], Any]
    roots: Callable[[Any], tuple[Progression, Progression]]
    before: Each
    after: Each
    gain: float
    sign: int = 1
    copies: tuple[bool, bool] = (False, False)  # whether each sweep does no more than that

    @property
    def sweeps(self) -> tuple[Each, Each]:
        return self.before, self.after


def tangling(n: Any, is_even: bool = True) -> Progression:
    return Progression(n // 4 + 1, 0, 1, n) if is_even else Progression()


def times_i(z: Complex) -> Complex:
    return Complex(-z.imag, z.real)


def tangled(
    a: Complex, b: Complex, roots: Roots, k: Any, back: bool = False
) -> tuple[Complex, Complex]:
    """From elements k and -k of the half-length transform to those of the real one, doubled."""
    even, odd = a + b.conjugate(), times_i(roots.turn(a - b.conjugate(), k))
    odd = odd if back else -odd
    return even + odd, (even - odd).conjugate()


def spectrum(s: Sweep, n: Any, z: Reals, first: Each, last: Each, inner: Each) -> None:
    """Hands on the half spectrum of n reals; doubled, if n is even. Its ends are real."""
    if not s.is_even:
        s.loops.once(lambda: first(z[0]))
        s.loops.each(1, n // 2 + 1, lambda k: inner(k, z.pair(k)))
        return

    def both(k: Any) -> None:
        low, high = tangled(z.pair(k), z.pair(n // 2 - k), s.roots[0], k)
        inner(k, low)
        inner(n // 2 - k, high)

    s.loops.once(lambda: (first((z[0] + z[1]) * 2), last((z[0] - z[1]) * 2)))
    s.loops.each(1, n // 4 + 1, both)


def from_spectrum(s: Sweep, z: Reals, first: Each, last: Each, inner: Each) -> None:
    """Prepares the DFT that `sample` and `sample_back` read."""

    def fold(k: Any) -> None:
        real, imag = inner(k)
        z[k], z[s.n - k] = real + imag, real - imag

    def both(k: Any) -> None:
        low, high = tangled(inner(k), inner(s.n // 2 - k), s.roots[0], k, back=True)
        z.put_pair(k, low)
        z.put_pair(s.n // 2 - k, high)

    if s.is_even:
        s.loops.once(lambda: z.put_pair(0, Complex(first() + last(), first() - last())))
        s.loops.each(1, s.n // 4 + 1, both)
    else:
        s.loops.once(lambda: z.__setitem__(0, first()))
        s.loops.each(1, s.n // 2 + 1, fold)


def sample(s: Sweep, z: Reals, j: Any) -> Any:
    """Element j of the real sequence, up to the middle."""
    return z[j] if s.is_even else sub(*z.pair(j))


def sample_back(s: Sweep, z: Reals, j: Any) -> Any:
    """Element n - j."""
    return z[s.n - j] if s.is_even else add(*z.pair(j))


def _real_length(is_even: bool) -> Callable[[Any], Any]:
    return lambda n: n // 2 if is_even else n


def real(is_even: bool, is_full: bool = False) -> Reduction:
    """To half the spectrum; or, with its conjugate, to all of it."""

    def before(s: Sweep, x: Reals, z: Reals) -> None:
        if is_even:
            s.loops.each(0, s.n // 2, lambda j: z.put_pair(j, x.pair(j)))
        else:
            s.loops.each(0, s.n, lambda j: z.__setitem__(j, x[j]))

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        def inner(k: Any, value: Complex) -> None:
            y.put_pair(k, value)
            if is_full:
                y.put_pair(s.n - k, value.conjugate())

        first, last = (lambda x, k=k: y.put_pair(k, Complex(x, s.zero)) for k in (0, s.n // 2))
        spectrum(s, s.n, z, first, last, inner)

    def roots(n: Any) -> tuple[Progression, Progression]:
        return tangling(n, is_even), Progression()

    gain, copies = 0.5 if is_even else 1.0, (True, not (is_even or is_full))
    return Reduction(is_even, _real_length(is_even), roots, before, after, gain, copies=copies)


def hermitian(is_even: bool) -> Reduction:
    def before(s: Sweep, x: Reals, z: Reals) -> None:
        from_spectrum(s, z, lambda: x[0], lambda: x[s.n], x.pair)

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        def unfold(j: Any) -> None:
            y[j], y[s.n - j] = sample(s, z, j), sample_back(s, z, j)

        if is_even:
            s.loops.each(0, s.n // 2, lambda j: y.put_pair(j, z.pair(j)))
        else:
            s.loops.once(lambda: y.__setitem__(0, z[0]))
            s.loops.each(1, s.n // 2 + 1, unfold)

    return replace(real(is_even), before=before, after=after, gain=1.0, copies=(False, is_even))


@cache
def cosine_1() -> Reduction:
    """The real transform of the even extension."""

    def before(s: Sweep, x: Reals, z: Reals) -> None:
        def mirror(j: Any) -> None:
            z[j] = z[2 * (s.n - 1) - j] = x[j]

        def ends() -> None:
            z[0], z[s.n - 1] = x[0] * s.edge, x[s.n - 1] * s.edge

        s.loops.once(ends)
        s.loops.each(1, s.n - 1, mirror)

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        first, last = (lambda x, k=k: y.__setitem__(k, x * (1 / s.edge)) for k in (0, s.n - 1))
        spectrum(s, 2 * (s.n - 1), z, first, last, lambda k, v: y.__setitem__(k, v.real))

    return Reduction(
        True, lambda n: n - 1, lambda n: (tangling(2 * (n - 1)), Progression()), before, after, 0.5
    )


@cache
def sine_1() -> Reduction:
    """The real transform of the odd extension."""

    def before(s: Sweep, x: Reals, z: Reals) -> None:
        def mirror(j: Any) -> None:
            z[j + 1], z[2 * s.n + 1 - j] = -x[j], x[j]

        def ends() -> None:
            z[0] = z[s.n + 1] = s.zero

        s.loops.once(ends)
        s.loops.each(0, s.n, mirror)

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        def unwanted(_: Any) -> None: ...

        spectrum(s, 2 * (s.n + 1), z, unwanted, unwanted, lambda k, v: y.__setitem__(k - 1, v.imag))

    return Reduction(
        True, lambda n: n + 1, lambda n: (tangling(2 * (n + 1)), Progression()), before, after, 0.5
    )


def reorder(s: Sweep, pair: Each, last: Each, z: Reals) -> None:
    """Makhoul's order: the even elements, and then the odd ones backwards."""

    def both(j: Any) -> None:
        z[j], z[s.n - 1 - j] = pair(j)

    s.loops.each(0, s.n // 2, both)
    if not s.is_even:
        s.loops.once(lambda: z.__setitem__(s.n // 2, last()))


def cosine_2(is_even: bool) -> Reduction:
    def before(s: Sweep, x: Any, z: Reals) -> None:
        reorder(s, x.pair, lambda: x[s.n - 1], z)

    def after(s: Sweep, z: Reals, y: Any) -> None:
        def first(x: Any) -> None:
            y[0] = x * (1 / s.edge)

        def last(x: Any) -> None:
            y[s.n // 2] = x * s.roots[1].at(s.n // 2).real

        def inner(k: Any, value: Complex) -> None:
            y[k], y[s.n - k] = s.roots[1].turn(value, k).conjugate()

        spectrum(s, s.n, z, first, last, inner)

    def roots(n: Any) -> tuple[Progression, Progression]:
        return tangling(n, is_even), Progression(n // 2 + 1, 0, 1, 4 * n)

    return Reduction(is_even, _real_length(is_even), roots, before, after, 1.0 if is_even else 2.0)


def cosine_3(is_even: bool) -> Reduction:
    """The transpose of type 2."""

    def before(s: Sweep, x: Any, z: Reals) -> None:
        def inner(k: Any) -> Complex:
            return s.roots[1].turn(Complex(x[k], -x[s.n - k]), k)

        from_spectrum(s, z, lambda: x[0] * s.edge, lambda: inner(s.n // 2).real, inner)

    def after(s: Sweep, z: Reals, y: Any) -> None:
        def both(j: Any) -> None:
            y.put_pair(j, Complex(sample(s, z, j), sample_back(s, z, j + 1)))

        s.loops.each(0, s.n // 2, both)
        if not s.is_even:
            s.loops.once(lambda: y.__setitem__(s.n - 1, sample(s, z, s.n // 2)))

    return replace(cosine_2(is_even), before=before, after=after, gain=1.0, sign=-1)


def cosine_4(is_even: bool) -> Reduction:
    """Elements 2 j and n - 1 - 2 j make one complex number, which is rotated on both sides of a DFT
    of half the length. An odd length takes Makhoul's order, and alternating signs bring its
    frequencies, which are halves, to whole numbers."""

    def exchange(s: Sweep, take: Each, put: Each) -> None:
        def both(j: Any) -> None:
            a, b = take(j), take(s.n // 2 - 1 - j)
            put(j, Complex(a.real, b.imag))
            put(s.n // 2 - 1 - j, Complex(b.real, a.imag))

        s.loops.each(0, (s.n // 2 + 1) // 2, both)

    def before(s: Sweep, x: Any, z: Reals) -> None:
        root = s.roots[0].at
        if is_even:
            exchange(s, x.pair, lambda j, value: z.put_pair(j, s.roots[0].turn(value, j)))
        else:
            reorder(
                s,
                lambda j: x.pair(j).conjugate() * root(j).real,
                lambda: x[s.n - 1] * root(s.n // 2).real,
                z,
            )

    def after(s: Sweep, z: Reals, y: Any) -> None:
        def both(k: Any) -> None:
            y[k + s.n // 2], y[s.n // 2 - k] = s.roots[1].turn(z.pair(k), k).conjugate()

        if is_even:
            exchange(s, lambda k: s.roots[0].turn(z.pair(k), k).conjugate(), y.put_pair)
        else:
            s.loops.each(0, s.n // 2 + 1, both)

    def roots(n: Any) -> tuple[Progression, Progression]:
        if is_even:
            return Progression(n // 2, 1, 8, 16 * n), Progression()
        return Progression(n // 2 + 1, 0, 1, 2), Progression(n // 2 + 1, n, 2, 8 * n)

    return Reduction(is_even, _real_length(is_even), roots, before, after, 2.0)


def sine(cosine: Callable[[bool], Reduction], is_even: bool) -> Reduction:
    own: Any = cosine(is_even)
    sides: list[Each] = [lambda s, x: Alternating(x), lambda s, x: Reversed(x, s.n)]
    read, written = sides[:: -1 if cosine is cosine_3 else 1]
    return replace(
        own,
        before=lambda s, x, z: own.before(s, read(s, x), z),
        after=lambda s, z, y: own.after(s, z, written(s, y)),
    )
