"""The rule tree of every linear transform in a program.

A tree is stored as one choice at each size, so the best tree of a size is part of all larger ones.
Where tuning has not chosen, dynamic programming over instruction counts does.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from pbgen.compiler import source
from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import Formula, direct_sum
from pbgen.compiler.formulas.codelets import Listing
from pbgen.compiler.formulas.extents import product, value_of
from pbgen.compiler.formulas.rules import DEEPEST_TREE, Linear, Member, members, unfolded
from pbgen.compiler.formulas.stages import is_small, stages
from pbgen.errors import CompileError

NANOSECONDS_AN_INSTRUCTION = 0.15  # only ratios between modelled times matter
ACCESS = 3  # the instructions that loading and storing an element are worth


class Use(NamedTuple):
    member: Member
    dtype: np.dtype

    @classmethod
    def of(cls, member: Member, dtype: np.dtype) -> "Use":
        """In a real formula, a complex transform acts on pairs, and takes the complex tree."""
        is_complex = np.iscomplexobj(member.rows([0]))
        return cls(member, np.promote_types(dtype, np.complex64) if is_complex else dtype)

    def __str__(self) -> str:
        return f"{self.member}[{self.dtype}]"


@dataclass(frozen=True)
class Tuned:
    """What timing found for one use."""

    use: str  # the name of a breakdown
    nanoseconds: float | None = None


Trees = Mapping[str, Tuned]
NO_TREES: Trees = MappingProxyType({})


class Forest(Settled):
    def __init__(self, fuses: bool, trees: Trees) -> None:
        self.fuses, self.trees = fuses, dict(trees)
        self.uses: dict[Use, None] = {}  # those that code was made for
        self.priced: dict[Use, None] = {}  # those whose time the code depends on
        self.misfits: dict[str, list[str]] = {}  # what there is, where `trees` names something else
        self.breakdowns = cache(Member.breakdowns)
        self.counts = cache(self._counts)
        self.listing = cache(self._listing)
        self.draft = cache(self._draft)  # a listing on the model's trees
        self._depth, self._families = 0, dict[str, Linear]()

    def choice(self, use: Use) -> str:
        if tuned := self.trees.get(str(use)):
            if tuned.use in self.breakdowns(use.member):
                return tuned.use
            self.misfits[str(use)] = [*self.breakdowns(use.member)]
        counts = self.counts(use.member)
        return min(counts, key=counts.__getitem__)

    def choose(self, dtype: np.dtype, member: Member) -> Formula:
        use = Use.of(member, dtype)
        if self._families.setdefault(member.family.name, member.family) is not member.family:
            message = f"two linear transforms are named '{member.family.name}'"
            raise CompileError(message, source.position_of(member.family.entry))
        name = self.choice(use)
        if use not in self.uses:
            member.require_equal(name, self.breakdowns(member)[name])
        self.uses[use] = None
        return self.breakdowns(member)[name]

    def _listing(self, formula: Formula, dtype: np.dtype) -> Listing:
        return Listing(
            unfolded(formula, partial(self.choose, dtype)), self.fuses and dtype.kind in "fc"
        )

    def nanoseconds(self, use: Use) -> float:
        self.priced[use] = None
        measured = self.trees[str(use)].nanoseconds if str(use) in self.trees else None
        return measured or NANOSECONDS_AN_INSTRUCTION * min(self.counts(use.member).values())

    def modelled(self, member: Member) -> Formula:
        counts = self.counts(member)
        return self.breakdowns(member)[min(counts, key=counts.__getitem__)]

    def _counts(self, member: Member) -> dict[str, int]:
        """The instructions of each breakdown, over the model's best trees for its parts."""
        if self._depth > DEEPEST_TREE:
            raise CompileError(f"the rules of {member.family.name} do not end: they reach {member}")
        self._depth += 1
        count = self._as_codelet if is_small(member) else self._as_loops
        counts = {name: count(formula) for name, formula in self._contenders(member).items()}
        self._depth -= 1
        return counts

    def _contenders(self, member: Member) -> dict[str, Formula]:
        """A codelet that is padded to twice its size is no match for one that is not."""
        every, most = self.breakdowns(member), 2 * max(member.shape)
        lean = {
            name: formula
            for name, formula in every.items()
            if all(max(part.shape) < most for part in members(formula))
        }
        return lean if lean and is_small(member) else every

    def _draft(self, formula: Formula) -> Listing:
        return Listing(unfolded(formula, self.modelled), self.fuses)

    def _as_codelet(self, formula: Formula) -> int:
        return self.draft(formula).instructions + ACCESS * formula.sides[0]

    def _as_loops(self, formula: Formula) -> int:
        total = 0
        for stage in stages(formula, self.modelled):
            if isinstance(stage.kernel, Member):
                each = min(self.counts(stage.kernel).values())
            elif isinstance(stage.kernel, direct_sum) and stage.is_opaque:
                each = sum(map(self._as_loops, stage.kernel.parts))
            else:
                each = self._as_codelet(stage.kernel) if stage.kernel else ACCESS
            total += each * value_of(product(*(digit.size for digit in stage.loops)))
            total += ACCESS * len(stage.on_load + stage.on_store) * value_of(stage.size)
        return total
