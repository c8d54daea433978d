"""The choice grid: an array cut wherever a rule begins or ceases to apply.

Which cut comes first may depend on the sizes, so a grid is for sizes of some order, all large. The
generated code does not rely on it, and is right for every size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, permutations, product

import sympy

from pbgen.compiler import source
from pbgen.compiler.cells.affine import Conditions, Expr, is_covered, is_possible, text
from pbgen.compiler.cells.arrays import Array, Frame
from pbgen.compiler.cells.regions import Writer, stray_read
from pbgen.errors import CompileError

Sample = dict[Expr, Expr]  # a number for each size
MOST_SAMPLES = 24


@dataclass(frozen=True)
class Region:
    array: Array
    spans: tuple[tuple[Expr, Expr], ...]
    throughout: tuple[Writer, ...]
    in_part: tuple[Writer, ...]
    is_covered: bool

    @property
    def conditions(self) -> Conditions:
        return _inside(self.array, self.spans)

    def __str__(self) -> str:
        return f"{self.array.name}[{', '.join(f'{text(a)}:{text(b)}' for a, b in self.spans)}]"


def _inside(array: Array, spans: Sequence[tuple[Expr, Expr]]) -> Conditions:
    pairs = zip(array.cell, spans, strict=True)
    return tuple(c for x, (start, stop) in pairs for c in (x - start, stop - 1 - x))


def _at(sample: Sample, conditions: Conditions) -> Conditions:
    return tuple(condition.xreplace(sample) for condition in conditions)


def _samples(frame: Frame) -> Iterator[Sample]:
    symbols = list(frame.symbols.values())
    rising = [sympy.Integer(720 * 8**k) for k in range(len(symbols))]
    extents = [e for array in frame.arrays for e in array.extents if e.free_symbols]
    for numbers in (*islice(permutations(rising[::-1]), MOST_SAMPLES), rising[:1] * len(symbols)):
        sample = dict(zip(symbols, numbers, strict=True))
        if all(extent.xreplace(sample) >= 8 for extent in extents):
            yield sample


def _certain(writers: Sequence[Writer], sample: Sample) -> list[Conditions]:
    return [_at(sample, r) for w in writers if not w.trace.is_guarded for r in w.regions]


def _cuts(array: Array, axis: int, writers: Sequence[Writer], sample: Sample) -> list[Expr]:
    x, extent = array.cell[axis], array.extents[axis]
    cuts = {0: sympy.S.Zero, int(extent.xreplace(sample)): extent}
    for condition in (c for writer in writers for region in writer.regions for c in region):
        step, rest = condition.coeff(x), condition.subs(x, 0)
        if step and not (condition - step * x).has(*array.cell):
            cut = -(rest // step) if step > 0 else rest // -step + 1
            if 0 < cut.xreplace(sample) < extent.xreplace(sample):
                cuts.setdefault(int(cut.xreplace(sample)), cut)
    return [cuts[number] for number in sorted(cuts)]


def regions(array: Array, writers: Sequence[Writer], sample: Sample) -> Iterator[Region]:
    cuts = (_cuts(array, axis, writers, sample) for axis in range(len(array.extents)))
    for spans in product(*map(pairwise, cuts)):
        inside = _at(sample, _inside(array, spans))
        some = [w for w in writers if any(is_possible(inside + _at(sample, r)) for r in w.regions)]
        full = tuple(w for w in some if is_covered(inside, _certain([w], sample)))
        covered = bool(full) or is_covered(inside, _certain(some, sample))
        yield Region(array, spans, full, tuple(w for w in some if w not in full), covered)


def covering_sample(frame: Frame, writers: dict[Array, list[Writer]]) -> Sample | None:
    """Sizes at which every cell has a rule. If there is a gap at all sizes, that is an error; one
    that opens only at some is left for the call to refuse."""
    samples = list(_samples(frame))
    for sample in samples:
        if all(
            is_covered(_at(sample, a.bounds), _certain(own, sample)) for a, own in writers.items()
        ):
            return sample
    for sample, (array, own) in product(samples[:1], writers.items()):
        for region in regions(array, own, sample):
            if not region.is_covered:
                raise _gap(frame, region, own)
    return None


def _gap(frame: Frame, region: Region, writers: Sequence[Writer]) -> CompileError:
    message = f"no rule computes {'all of ' * bool(region.in_part)}{region}"
    for writer in writers:
        if read := stray_read(writer, region.conditions):
            reason = f"there {writer.name} would read {read}, outside {read.array}"
            return CompileError(f"{message}: {reason}", read.position)
    if region.in_part:
        names = " and ".join(dict.fromkeys(writer.name for writer in region.in_part))
        hint = f"{names} may not apply throughout; add a rule of lower priority for the rest"
        return CompileError(f"{message}: {hint}", region.in_part[0].target.position)
    declaration = source.position_of(frame.instance.transform.declaration)
    return CompileError(message, writers[0].target.position if writers else declaration)
