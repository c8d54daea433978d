"""The reduction in two stages (Bischof, Lang and Sun, 2000): by matrix products to a band, and then
by short reflectors that chase each bulge up the band. The matrix goes through memory once for each
block of rows, and not once for each row; but eigenvectors have two transformations to undo."""

from typing import Any

from pbgen.lang import (
    In,
    View,
    checkpoint,
    copy,
    fill,
    function,
    inline,
    lanes,
    load,
    multiply_add,
    parallel_range,
    scratch,
    splat,
    store,
    workers,
)

from ..matmul.copies import add_scaled
from ..matmul.elements import ceiling, parts, reals, span
from ..matmul.microkernel import in_tiles
from .hermitian import mirror_squares, times_vector, weighted
from .reduction import correct, new_rows, take_pairs
from .rows import add_multiple, conjugate_into, dot, make_reflector, parts_of, turned

TILE = 96  # the side of a piece of the matrix that is multiplied at a time


@inline
def new_band(n: int, b: int, dtype: Any) -> View:
    """A matrix whose rows overlap, so that only what is within 2 b of the diagonal has a place of
    its own. It starts with 2 b rows and columns of zeros, so that every window is whole."""
    memory = scratch(dtype, (n + 2 * b + 1) * (3 * b + 1))
    fill(reals(memory), 0)
    rows = memory.reshape(n + 2 * b, 3 * b)
    return View(rows.address, (n + 2 * b, n + 3 * b), rows.strides)


@function
def to_band(a: View, n: int, band: View, b: int) -> None:
    """Leaves in row m of `a` the reflector of its first m + 1 - b places."""
    pairs, swapped = new_rows(2 * b, a), new_rows(2 * b, a)
    columns, products = scratch(a.dtype, n, b), scratch(a.dtype, n, b)
    inside = band[2 * b :, 2 * b :]
    while True:
        rest = max(n - b, 0)
        count = min(b, rest)
        for m in reversed(range(rest, n)):
            length = max(m + 1 - b, 0)
            copy(reals(a[m, length : m + 1]), reals(inside[m, length : m + 1]))
            if length > 0:
                inside[m, length - 1] = clear_row(a[rest : m + 1, :length])
                fill(reals(pairs[2 * (n - 1 - m), :rest]), 0)
                copy(reals(a[m, :length]), reals(pairs[2 * (n - 1 - m), :length]))
        if rest == 0:
            return
        add_scaled(columns[:rest, :count], pairs[: 2 * count : 2, :rest].T)
        times_columns(a[:rest, :rest], columns[:rest, :count], products[:rest, :count])
        partners(pairs[: 2 * count, :rest], products[:rest, :count])
        take_pairs(a[:rest, :rest], pairs[: 2 * count], swapped)
        n = rest


@function
def clear_row(rows: View) -> Any:
    """Turns the last row into the reflector that clears it, applies that to the others from the
    right, and returns the entry that is left."""
    v, conjugate = rows[-1], scratch(rows.dtype, rows.shape[1])
    conjugate_into(v, v)
    left = make_reflector(v).conjugate()
    conjugate_into(conjugate, v)
    for i in range(len(rows) - 1):
        add_multiple(rows[i], -dot(conjugate, rows[i]), conjugate)
    return left


@function
def times_columns(a: View, columns: View, products: View) -> None:
    """Above the diagonal, a is the conjugate transpose of what is stored."""
    n, one = len(a), a.real.dtype.type(1)
    is_complex = a.dtype.kind == "c"
    conjugates = scratch(a.dtype, *columns.shape) if is_complex else columns
    for i in range(n if is_complex else 0):
        conjugate_into(conjugates[i], columns[i])
    for task in parallel_range(ceiling(n, TILE), workers(n * n) > 1):
        own = span(task * TILE, TILE, n)
        result = products[own]
        mirror_squares(a[own, own], TILE)
        fill(reals(result), 0)
        for j in range(own.stop, n, TILE):
            below = span(j, TILE, n)
            in_tiles(a[below, own].T, reals(conjugates[below]), reals(result), one, one)
        for i in range(len(result) if is_complex else 0):
            conjugate_into(result[i], result[i])
        in_tiles(a[own, : own.stop], reals(columns[: own.stop]), reals(result), one, one)


@function
def partners(pairs: View, products: In) -> None:
    """Makes each w from a v, less what the pairs before it would have taken from the matrix."""
    add_scaled(pairs[1::2], products.T)
    for j in range(0, len(pairs), 2):
        v, w = pairs[j], pairs[j + 1]
        correct(w, v, pairs[:j])
        add_multiple(w, -dot(v, w).real / 2, v)


@function
def chase(band: View, n: int, b: int, d: View, e: View, kept: View) -> None:
    """Row m's reflector fills the square to the left of its window. The next clears only the last
    row of that; the rest is left to the rows after m. They are `kept` if there is room."""
    v, p, at = scratch(band.dtype, b), scratch(band.dtype, b), 0
    for m in reversed(range(2 * b, n + 2 * b)):
        d[m - 2 * b], stop, height = band[m, m].real, m, 1
        while stop > 2 * b:
            window = slice(stop - b, stop)
            square = band[stop : stop + height, window]
            left = clear_row(square)
            copy(reals(square[-1]), reals(v))
            fill(reals(square[-1]), 0)
            square[-1, -1] = left
            if len(kept) > 0:
                copy(reals(v), reals(kept[at]))
            from_both_sides(band[window, window], v, p)
            reflect_rows(band[window, stop - 2 * b : stop - b], v)
            stop, height, at = stop - b, b, at + 1
        if m > 2 * b:
            e[m - 2 * b - 1] = band[m, m - 1].conjugate()
        checkpoint()


@function
def from_both_sides(square: View, v: In, p: View) -> None:
    """What lies above its diagonal is never used, and may be spoilt."""
    b = len(v)
    mirror_squares(square, lanes(v.dtype))
    fill(reals(p), 0)
    times_vector(square, 0, b, v, p, (), False, True)
    add_multiple(p, -dot(v, p).real / 2, v)
    for i in range(b):
        row = reals(square[i])
        for j in range(0, (i + 1) * parts(v.dtype), lanes(row.dtype)):
            pushes = [x for z in (p, v) for x in turned(load(reals(z), j), v.dtype)]
            store(row, j, load(row, j) - weighted(pushes, [*parts_of(v[i]), *parts_of(p[i])]))


@function
def reflect_rows(rows: View, v: In) -> None:
    """From the left. The rows are whole vectors."""
    lines = reals(rows)
    for j in range(0, lines.shape[1], lanes(lines.dtype)):
        sums = [splat(0, lines.dtype) for _ in range(parts(v.dtype))]
        for i in range(len(v)):
            for part, weight in enumerate(parts_of(v[i])):
                sums[part] = multiply_add(load(lines[i], j), weight, sums[part])
        # The conjugate of v* times the rows, and from that its multiples by 1 and by i.
        conjugate = sum(turned(total, v.dtype)[part] for part, total in enumerate(sums))
        forms = turned(conjugate, v.dtype)
        for i in range(len(v)):
            store(lines[i], j, load(lines[i], j) - weighted(forms, parts_of(v[i])))


def reflectors_in(n: int, b: int) -> int:
    """No fewer than the chase makes."""
    return n * (n // b + 2) // 2


@function
def undo_chase(kept: In, panel: View) -> None:
    """Applies the chase's reflectors, the last first."""
    n, b = len(panel), kept.shape[1]
    at = sum(ceiling(m, b) for m in range(n))
    for m in range(n):
        for stop in range(m - (ceiling(m, b) - 1) * b, m + 1, b):
            at, start = at - 1, max(stop - b, 0)
            reflect_rows(panel[start:stop], kept[at, start - stop + b :])
        checkpoint()
