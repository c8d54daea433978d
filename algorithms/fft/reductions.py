"""Every real transform is a sweep, a complex DFT, and another sweep.

A real sequence of even length is a complex one of half the length, whose transform has only to be
untangled. Cosine transforms reorder their input and rotate the result (Makhoul, 1980), and sine
transforms are cosine transforms with one side reversed and the other alternating.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pbgen.lang import Complex

from .sequences import Alternating, Reals, Reversed, Roots, Widened

Each = Callable[..., Any]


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
    """For lengths of one parity. A sweep that is None would only copy. The DFT is scaled by `gain`,
    and its sign, which the roots share, is `sign` times the one that is asked for."""

    length: Callable[[Any], Any]
    roots: Callable[[Any], tuple[Progression, Progression]]
    before: Each | None
    after: Each | None
    gain: float
    sign: int = 1


def tangling(n: Any, is_even: bool = True) -> Progression:
    return Progression(n // 4 + 1, 0, 1, n) if is_even else Progression()


def tangled(a: Complex, b: Complex, root: Complex, back: bool = False) -> tuple[Complex, Complex]:
    """From elements k and -k of the half-length transform to those of the real one, doubled."""
    even, odd = a + b.conjugate(), (a - b.conjugate()) * root
    odd = Complex(-odd.imag, odd.real) if back else Complex(odd.imag, -odd.real)
    return even + odd, (even - odd).conjugate()


def signal(s: Sweep, z: Reals) -> Any:
    """The real sequence that the DFT's input or output holds."""
    return z if s.is_even else Widened(z, s.zero)


def spectrum(s: Sweep, n: Any, z: Reals, first: Each, last: Each, inner: Each) -> None:
    """Hands on the half spectrum of n reals; doubled, if n is even. Its ends are real."""
    if not s.is_even:
        s.loops.once(lambda: first(z[0]))
        s.loops.each(1, n // 2 + 1, lambda k: inner(k, z.pair(k)))
        return

    def both(k: Any) -> None:
        low, high = tangled(z.pair(k), z.pair(n // 2 - k), s.roots[0].at(k))
        inner(k, low)
        inner(n // 2 - k, high)

    s.loops.once(lambda: (first((z[0] + z[1]) * 2), last((z[0] - z[1]) * 2)))
    s.loops.each(1, n // 4 + 1, both)


def from_spectrum(s: Sweep, z: Reals, first: Each, last: Each, inner: Each) -> None:
    n = s.n

    def both(k: Any) -> None:
        if s.is_even:
            low, high = tangled(inner(k), inner(n // 2 - k), s.roots[0].at(k), back=True)
        else:
            low = inner(k)
            high = low.conjugate()
        z.put_pair(k, low)
        z.put_pair((n // 2 if s.is_even else n) - k, high)

    def ends() -> Complex:
        return (
            Complex(first() + last(), first() - last()) if s.is_even else Complex(first(), s.zero)
        )

    s.loops.once(lambda: z.put_pair(0, ends()))
    s.loops.each(1, n // (4 if s.is_even else 2) + 1, both)


def _real_length(is_even: bool) -> Callable[[Any], Any]:
    return lambda n: n // 2 if is_even else n


def real(is_even: bool, is_full: bool = False) -> Reduction:
    """To half the spectrum; or, with its conjugate, to all of it."""

    def before(s: Sweep, x: Reals, z: Reals) -> None:
        s.loops.each(0, s.n, lambda j: z.put_pair(j, Complex(x[j], s.zero)))

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        def inner(k: Any, value: Complex) -> None:
            y.put_pair(k, value)
            if is_full:
                y.put_pair(s.n - k, value.conjugate())

        first, last = (lambda x, k=k: y.put_pair(k, Complex(x, s.zero)) for k in (0, s.n // 2))
        spectrum(s, s.n, z, first, last, inner)

    def roots(n: Any) -> tuple[Progression, Progression]:
        return tangling(n, is_even), Progression()

    gain = 0.5 if is_even else 1.0
    return Reduction(_real_length(is_even), roots, None if is_even else before, after, gain)


def hermitian(is_even: bool) -> Reduction:
    def before(s: Sweep, x: Reals, z: Reals) -> None:
        from_spectrum(s, z, lambda: x[0], lambda: x[s.n], x.pair)

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        s.loops.each(0, s.n, lambda j: y.__setitem__(j, z.pair(j).real))

    return replace(real(is_even), before=before, after=None if is_even else after, gain=1.0)


def cosine_1(_: bool) -> Reduction:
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
        s = replace(s, is_even=True)
        spectrum(s, 2 * (s.n - 1), z, first, last, lambda k, v: y.__setitem__(k, v.real))

    return Reduction(
        lambda n: n - 1, lambda n: (tangling(2 * (n - 1)), Progression()), before, after, 0.5
    )


def sine_1(_: bool) -> Reduction:
    """The real transform of the odd extension."""

    def before(s: Sweep, x: Reals, z: Reals) -> None:
        def mirror(j: Any) -> None:
            z[j + 1], z[2 * s.n + 1 - j] = -x[j], x[j]

        def ends() -> None:
            z[0] = z[s.n + 1] = s.zero

        s.loops.once(ends)
        s.loops.each(0, s.n, mirror)

    def after(s: Sweep, z: Reals, y: Reals) -> None:
        s, unwanted = replace(s, is_even=True), lambda _: None
        spectrum(s, 2 * (s.n + 1), z, unwanted, unwanted, lambda k, v: y.__setitem__(k - 1, v.imag))

    return Reduction(
        lambda n: n + 1, lambda n: (tangling(2 * (n + 1)), Progression()), before, after, 0.5
    )


def reorder(s: Sweep, x: Any, put: Each) -> None:
    """Makhoul's order: the even elements, and then the odd ones backwards."""

    def both(j: Any) -> None:
        even, odd = x.pair(j)
        put(j, even)
        put(s.n - 1 - j, odd)

    s.loops.each(0, s.n // 2, both)
    if not s.is_even:
        s.loops.once(lambda: put(s.n // 2, x[s.n - 1]))


def cosine_2(is_even: bool) -> Reduction:
    def before(s: Sweep, x: Any, z: Reals) -> None:
        reorder(s, x, signal(s, z).__setitem__)

    def after(s: Sweep, z: Reals, y: Any) -> None:
        def first(x: Any) -> None:
            y[0] = x * (1 / s.edge)

        def last(x: Any) -> None:
            y[s.n // 2] = x * s.roots[1].at(s.n // 2).real

        def inner(k: Any, value: Complex) -> None:
            y[k], y[s.n - k] = (value * s.roots[1].at(k)).conjugate()

        spectrum(s, s.n, z, first, last, inner)

    def roots(n: Any) -> tuple[Progression, Progression]:
        return tangling(n, is_even), Progression(n // 2 + 1, 0, 1, 4 * n)

    return Reduction(_real_length(is_even), roots, before, after, 1.0 if is_even else 2.0)


def cosine_3(is_even: bool) -> Reduction:
    """The transpose of type 2."""

    def before(s: Sweep, x: Any, z: Reals) -> None:
        def inner(k: Any) -> Complex:
            return Complex(x[k], -x[s.n - k]) * s.roots[1].at(k)

        from_spectrum(s, z, lambda: x[0] * s.edge, lambda: inner(s.n // 2).real, inner)

    def after(s: Sweep, z: Reals, y: Any) -> None:
        v = signal(s, z)
        s.loops.each(0, s.n // 2, lambda j: y.put_pair(j, Complex(v[j], v[s.n - 1 - j])))
        if not s.is_even:
            s.loops.once(lambda: y.__setitem__(s.n - 1, v[s.n // 2]))

    return replace(cosine_2(is_even), before=before, after=after, gain=1.0, sign=-1)


def cosine_4(is_even: bool) -> Reduction:
    """Elements 2 j and n - 1 - 2 j make one complex number, which is rotated on both sides of a DFT
    of half the length. An odd length takes Makhoul's order and a DFT of the whole."""

    def exchange(s: Sweep, take: Each, put: Each) -> None:
        def both(j: Any) -> None:
            a, b = take(j), take(s.n // 2 - 1 - j)
            put(j, Complex(a.real, b.imag))
            put(s.n // 2 - 1 - j, Complex(b.real, a.imag))

        s.loops.each(0, (s.n // 2 + 1) // 2, both)

    def before(s: Sweep, x: Any, z: Reals) -> None:
        root = s.roots[0].at
        if is_even:
            exchange(s, x.pair, lambda j, value: z.put_pair(j, value * root(j)))
        else:
            reorder(s, Alternating(x), lambda j, value: z.put_pair(j, root(j) * value))

    def after(s: Sweep, z: Reals, y: Any) -> None:
        if is_even:
            exchange(s, lambda k: (z.pair(k) * s.roots[0].at(k)).conjugate(), y.put_pair)
        else:
            s.loops.each(0, s.n, lambda k: y.__setitem__(k, (z.pair(k) * s.roots[1].at(k)).real))

    def roots(n: Any) -> tuple[Progression, Progression]:
        if is_even:
            return Progression(n // 2, 1, 8, 16 * n), Progression()
        return Progression(n, 0, 1, 2 * n), Progression(n, 1, 2, 8 * n)

    return Reduction(_real_length(is_even), roots, before, after, 2.0)


def sine(cosine: Callable[[bool], Reduction], is_even: bool) -> Reduction:
    own: Any = cosine(is_even)
    sides: list[Each] = [lambda s, x: Alternating(x), lambda s, x: Reversed(x, s.n)]
    read, written = sides[:: -1 if cosine is cosine_3 else 1]
    return replace(
        own,
        before=lambda s, x, z: own.before(s, read(s, x), z),
        after=lambda s, z, y: own.after(s, z, written(s, y)),
    )
