"""Writes a formula's stages as loops, with vectors and tasks."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

from pbgen.compiler.builder import current
from pbgen.compiler.complexes import real_dtype
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import Formula, Through, Twiddle, direct_sum
from pbgen.compiler.formulas.bodies import Body, Place
from pbgen.compiler.formulas.elements import Elements
from pbgen.compiler.formulas.extents import extent, product, value_of
from pbgen.compiler.formulas.stages import Digit, Stage, leaves, stages
from pbgen.compiler.values import Value, apply, require, stage
from pbgen.compiler.views import View, is_unit
from pbgen.errors import CompileError
from pbgen.lang.control import parallel_range, part, tasks
from pbgen.lang.decorators import inline
from pbgen.lang.memory import copy, scratch
from pbgen.lang.vectors import lanes


@dataclass(frozen=True)
class Manner(Settled):
    threads: bool
    whole: bool
    sign: Any


def multiply(
    formula: Formula, x: View, y: View, *, threads: bool = True, whole: bool = False, sign: Any = 1
) -> None:
    """y = formula @ x, for vectors or for each column of two matrices.

    With `sign` -1, which may be decided at run time, its constants are conjugated. `whole` leaves
    out the code for the last few elements, and in a wheel the tests of the views: the loop that
    vectors run along then must fill one, and unless it fills whole ones, `y` must not be `x`.
    """
    if not (isinstance(formula, Formula) and isinstance(x, View) and isinstance(y, View)):
        raise CompileError(
            "multiply() takes a formula and two views; a multiple of run time is real"
        )
    if x.dtype != y.dtype or x.ndim != y.ndim or x.ndim > 2:
        raise CompileError("multiply() takes two vectors or two matrices, of one dtype")
    if not isinstance(sign, Value) and sign not in (1, -1):
        raise CompileError("the sign is 1 or -1")
    y.require_writable()
    if current().host.checked or not whole:
        _require_shapes(formula, x, y)
    steps = stages(formula, partial(current().host.forest.choose, x.dtype))
    targets = [y]
    for before, after in reversed(list(pairwise(steps))):
        is_apart = after.moves or whole
        targets.insert(
            0, scratch(x.dtype, value_of(before.size), *x.shape[1:]) if is_apart else targets[0]
        )
    if steps[0].moves and targets[0] is y and not whole:
        x = _apart_from(x, y)
    for step, source, target in zip(steps, [x, *targets], targets, strict=False):
        (_on_views if step.is_opaque else _on_elements)(
            step, source, target, Manner(threads, whole, sign)
        )


def _require_shapes(formula: Formula, x: View, y: View) -> None:
    pairs = [*zip((y.shape[0], x.shape[0]), map(value_of, formula.shape), strict=True)]
    pairs += zip(x.shape[1:], y.shape[1:], strict=True)
    for given, wanted in pairs:
        require(given == wanted, "ValueError", "the views do not have the formula's shape")
    for own in formula.walk():
        if isinstance(own, Twiddle) and isinstance(own.entries, View):
            for given, size in zip(own.entries.shape, own.axes, strict=True):
                require(given >= value_of(size), "ValueError", f"the view of {own} is too small")


def _apart_from(x: View, y: View) -> View:
    """A view that is plainly `y` is copied. One that turns out to be is refused."""
    if x.address.node is y.address.node:
        spare = scratch(x.dtype, *x.shape)
        copy(x, spare)
        return spare
    is_apart = (x.address != y.address) | (stage(math.prod(x.shape)) == 0)
    require(is_apart, "ValueError", "this formula moves elements, so `y` cannot be `x`")
    return x


@inline
def _repeat(start: Any, stop: Any, step: int, body: Callable[[Any], None]) -> None:
    for i in range(start, stop, step):
        body(i)


@inline
def _share(count: Any, unit: int, work: Any, body: Callable[[slice], None]) -> None:
    pieces = min(tasks(work), count // unit + 1)
    for piece in parallel_range(pieces):
        body(part(count, pieces, piece, unit))


@inline
def _apart(count: Any, work: Any, threads: bool, body: Callable[[Any], None]) -> None:
    """Each turn is a C function, so it may take scratch."""
    for i in parallel_range(count, threads and tasks(work) > 1):
        body(i)


def _on_views(step: Stage, x: View, y: View, manner: Manner) -> None:
    at = step.target.index(step.outputs[0])
    before, after = (
        value_of(product(*(digit.size for digit in side)))
        for side in (step.target[:at], step.target[at + 1 :])
    )
    kernel = step.kernel
    assert kernel

    def line(array: View, size: Any, index: Any) -> View:
        start = index * size if is_unit(after) else index // after * size * after + index % after
        strides = array.strides[0] * after, *array.strides[1:]
        return replace(array[start:], shape=(size, *array.shape[1:]), strides=strides)

    def one(index: Any) -> None:
        source, target = (line(a, value_of(kernel.shape[k]), index) for a, k in ((x, 1), (y, 0)))
        if isinstance(kernel, Through):
            kernel.call(replace(source, writable=False), target)
        if isinstance(kernel, direct_sum):
            for block, *own in zip(kernel.parts, *map(kernel.stretches, (1, 0)), strict=True):
                multiply(
                    block, source[own[0]], target[own[1]], threads=manner.threads, sign=manner.sign
                )

    _apart(stage(before * after), y.shape[0], manner.threads, one)


def _on_elements(step: Stage, x: View, y: View, manner: Manner) -> None:
    columns = leaves([Digit(extent(size)) for size in x.shape[1:]])
    body, loops = Body(step, x, y, columns, manner.sign), [*step.loops, *columns]
    dense = [d for d in loops for w in (body.source, body.target) if is_unit(w.strides.get(d))]
    vectors = [digit for digit in [*loops[-1:], *dense] if body.has_vectors(digit)]
    along = (vectors or loops or [Digit(1)])[-1]
    width = lanes(x.dtype) if vectors and not _is_less(along, lanes(x.dtype)) else 1
    sign = (
        manner.sign.astype(real_dtype(x.dtype)) if isinstance(manner.sign, Value) else manner.sign
    )
    is_exact = isinstance(along.size, int) and along.size % width == 0
    counts = {width} if manner.whole or is_exact else {width, 1}
    turns = {}
    for elements in (Elements(x.dtype, count, sign) for count in sorted(counts)):
        constants = elements.constants(body.listing.steps)
        turns[elements.count] = partial(body.run, elements, constants, along)

    def innermost(place: Place, own: slice) -> None:
        def turn(count: int, index: Any) -> None:
            turns[count]({**place, along: index})

        if len(turns) > 1:
            middle = own.stop - (own.stop - own.start) % width
            _repeat(own.start, middle, width, partial(turn, width))
            _repeat(middle, own.stop, 1, partial(turn, 1))
        elif is_exact or width == 1:
            _repeat(own.start, own.stop, width, partial(turn, width))
        else:
            last = value_of(along.size) - width
            if current().host.checked:
                require(last >= 0, "ValueError", "`whole` needs a whole vector")
            _repeat(
                own.start, own.stop, width, lambda i: turn(width, apply("min", i.type, i, last))
            )

    def nest(digits: list[Digit], place: Place, own: slice) -> None:
        digit, *inner = digits
        if not inner:
            return innermost(place, own)
        rest = slice(0, value_of(inner[0].size))
        return _repeat(own.start, own.stop, 1, lambda i: nest(inner, {**place, digit: i}, rest))

    order = [*(digit for digit in loops if digit is not along), along]
    count = value_of(order[0].size)
    if manner.threads and loops and not (manner.whole and order[0] is along):
        work = value_of(product(step.size, *(digit.size for digit in columns)))
        _share(count, 1 if order[1:] else width, work, partial(nest, order, {}))
    else:
        nest(order, {}, slice(0, count))


def _is_less(digit: Digit, count: int) -> bool:
    return isinstance(digit.size, int) and digit.size < count
