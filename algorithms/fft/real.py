"""The real transforms by their reductions. A block of lines takes all its steps in a cache."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pbgen.lang import (
    In,
    Scalar,
    Static,
    View,
    cached,
    copy,
    function,
    inline,
    lanes,
    lasting,
    parallel_range,
    workers,
)

from ..matmul.elements import Matrix, ceiling, reals
from ..matmul.padding import odd_vectors, padded_rows
from .batches import LONGEST_ACROSS, are_columns
from .blocks import block_height, each_block, with_dense_rows
from .kinds import HERMITIAN, REAL, TRIGONOMETRIC, Kinds
from .reductions import Progression, Sweep
from .roots import circle_of, root_on
from .sequences import Reals, Roots, Share
from .transforms import dft, hermitian_dft, m, n, real_dft, trigonometric


class Job(NamedTuple):
    kind: int
    n: int
    length: int  # of the complex transform
    sign: int
    scale: Scalar
    edge: Scalar
    copies_in: bool  # whether the first sweep would only copy
    copies_out: bool
    roots: tuple[Roots, Roots]


@cached
def roots_of(progression: Progression, sign: int, dtype: Static[Any]) -> Roots:
    length, first, step, period = progression
    circle, table = circle_of(period, sign), lasting(dtype, 2, odd_vectors(length, dtype))
    for k in range(length):
        z = root_on(circle, first + k * step)
        table[0, k], table[1, k] = dtype.type(z.real), dtype.type(z.imag)
    return Roots(table[0, :length], table[1, :length])


@inline
def by_reduction(
    kinds: Kinds, kind: int, n: int, x: View, y: View, sign: int, scale: Scalar, orthogonal: bool
) -> None:
    if n == 0:
        return
    real = scale.dtype.type
    length, gain, copies, progressions = 0, real(0), (False, False), (Progression(),) * 2
    for number, own in variants(kinds):
        if 2 * kind + n % 2 == number:
            length, gain, sign, progressions = (
                own.length(n),
                real(own.gain),
                sign * own.sign,
                own.roots(n),
            )
            copies = own.before is None, own.after is None
    first = roots_of(progressions[0], sign, scale.dtype)
    second = roots_of(progressions[1], sign, scale.dtype) if progressions[1].length else first
    edge = real(math.sqrt(2)) if orthogonal else real(1)
    job = Job(kind, n, length, sign, scale * gain, edge, *copies, (first, second))
    # A short complex transform may want a line for each lane.
    unit = lanes(x.real.dtype) // 2 if length <= LONGEST_ACROSS else 1
    each_block(
        x,
        y,
        ceiling(block_height(x, y), unit) * unit,
        unit,
        lambda x, y: reduce_block(kinds, job, x, y),
    )


def variants(kinds: Kinds) -> list[tuple[int, Any]]:
    return list(enumerate(kind.reduction(is_even) for kind in kinds for is_even in (True, False)))


@function
def reduce_block(kinds: Static[Kinds], job: Job, x: Matrix, y: View) -> None:
    with_dense_rows(x, y, False, lambda x, y: reduce_rows(kinds, job, reals(x), reals(y)))


@inline
def reduce_rows(kinds: Kinds, job: Job, x: View, y: View) -> None:
    dtype = np.promote_types(x.dtype, np.complex64)
    z = padded_rows(dtype, len(x), job.length)
    bits = workers(job.n).bit_length() - 1
    if not job.copies_in:
        for number in parallel_range(1 << bits):
            sweep_rows(kinds, "before", job, Share(number, bits, x.dtype), x, reals(z))
    source, target = x.view(dtype) if job.copies_in else z, y.view(dtype) if job.copies_out else z
    dft(source.split(1, len(x)), target.split(1, len(x)), job.sign, job.scale)
    if not job.copies_out:
        for number in parallel_range(1 << bits):
            sweep_rows(kinds, "after", job, Share(number, bits, x.dtype), reals(z), y)


@function
def sweep_rows(
    kinds: Static[Kinds], which: Static[str], job: Job, share: Share, x: In, y: View
) -> None:
    for number, own in variants(kinds):
        sweep: Callable[..., None] | None = getattr(own, which)
        if sweep is not None and 2 * job.kind + job.n % 2 == number:
            for i in range(len(x)):
                context = Sweep(job.n, number % 2 == 0, share, job.roots, job.edge, 0)
                sweep(context, Reals(x[i]), Reals(y[i]))


@inline
def real_kind(n: int, m: int) -> int:
    if m != n and m != n // 2 + 1:
        raise ValueError("a real transform gives half of its spectrum, or all")
    return int(m != n // 2 + 1)


@real_dft.fallback
def real_reduced(x: View, y: View, sign: int, scale: Scalar) -> None:
    by_reduction(REAL, real_kind(n, m), n, x, y, sign, scale, False)


@real_dft.rule(
    where=lambda x, y, n, dtype: (
        are_columns(x) and are_columns(y) and n % lanes(dtype) != 0 and n <= 2 * LONGEST_ACROSS
    )
)
def real_widened(x: View, y: View, sign: int, scale: Scalar) -> None:
    """As complex columns: twice the arithmetic, where a reduction would transpose four times."""
    real_kind(n, m)
    each_block(
        x, y, 2 * lanes(x.dtype), lanes(x.dtype), lambda x, y: widened(x.T, y.T, sign, scale)
    )


@function
def widened(x: Matrix, y: View, sign: int, scale: Scalar) -> None:
    z = padded_rows(y.dtype, *x.shape)
    for i in range(len(x)):
        row = x[i].dense()
        for j in range(len(row)):
            z[i, j] = row[j]
    dft(z.T.split(1, z.shape[1]), z.T.split(1, z.shape[1]), sign, scale)
    copy(reals(z[: len(y)]), reals(y.dense()))


@hermitian_dft.fallback
def hermitian_reduced(x: View, y: View, sign: int, scale: Scalar) -> None:
    by_reduction(HERMITIAN, 0, n, x, y, sign, scale, False)


@trigonometric.fallback
def reduced(x: View, y: View, kind: int, orthogonal: bool, scale: Scalar) -> None:
    if kind == 0 and n == 1:
        raise ValueError("a cosine transform of type 1 needs at least 2 points")
    by_reduction(TRIGONOMETRIC, kind, n, x, y, -1, scale, orthogonal)
