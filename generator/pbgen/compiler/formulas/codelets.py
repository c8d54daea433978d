"""Straight-line code for a small formula, in the manner of FFTW's genfft (Frigo, 1999).

The formula acts on terms: nodes of a graph, each with a constant factor that is still to be
applied. Factors fold as they meet, so zeros, signs and powers of i cost nothing, and equal nodes
are made once. With a fused multiply-add, c x + d y is c (x + d/c y): the factor moves on towards
the outputs, and nearly every multiplication ends up inside an addition (Linzer and Feig, 1993).
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pbgen.compiler.declarations import Settled
from pbgen.compiler.formulas.algebra import Formula
from pbgen.errors import CompileError

NOISE = 64 * np.finfo(np.longdouble).eps  # in a constant, relative to what it was computed from
ONE = np.clongdouble(1)


@dataclass(frozen=True, eq=False)
class Node(Settled):
    """first + factor * second, where the factor is real or imaginary. An input has neither
    operand, and a product has no first."""

    number: int  # inputs come first
    first: "Node | None" = None
    factor: complex = 0
    second: "Node | None" = None

    @property
    def operands(self) -> list["Node"]:
        return [node for node in dict.fromkeys((self.first, self.second)) if node]


class Operations(NamedTuple):
    """On elements. A complex element takes two real operations for each."""

    additions: int
    multiplications: int
    fused: int


class _Graph:
    def __init__(self, inputs: int, fuses: bool) -> None:
        self.inputs, self.fuses = [Node(k) for k in range(inputs)], fuses
        self._nodes: dict[tuple[Any, ...], Node] = {}

    def node(self, first: Node | None, factor: Any, second: Node) -> Node:
        key = first, complex(factor), second
        if key[:2] == (None, 1):
            return second
        return self._nodes.setdefault(key, Node(len(self.inputs) + len(self._nodes), *key))


class _Term:
    """factor * node, where the factor is real or imaginary; or zero."""

    __array_ufunc__ = None

    def __init__(self, graph: _Graph, factor: Any, node: Node) -> None:
        self.graph, self.factor, self.node = graph, factor, node

    def __mul__(self, constant: Any) -> "_Term":
        if isinstance(constant, _Term) or not np.isfinite(constant):
            raise CompileError("an element can be multiplied only by a finite constant")
        factor = self.factor * constant
        real, imag = (
            _Term(self.graph, part if abs(part) > NOISE * abs(factor) else 0 * ONE, self.node)
            for part in (factor.real * ONE, factor.imag * 1j)
        )
        return real + imag

    __rmul__ = __mul__

    def __truediv__(self, constant: Any) -> "_Term":
        return self * (ONE / constant)

    def __neg__(self) -> "_Term":
        return _Term(self.graph, -self.factor, self.node)

    def __sub__(self, other: "_Term") -> "_Term":
        return self + -other

    def __radd__(self, other: Any) -> "_Term":
        return self + other

    def __add__(self, other: Any) -> "_Term":
        if not isinstance(other, _Term):
            if other != 0:
                raise CompileError("adding a constant to an element is not linear")
            return self
        if not (self.factor and other.factor):
            return self if self.factor else other
        ratio = other.factor / self.factor
        if self.node is other.node and not ratio.imag:
            factor = self.factor + other.factor if abs(1 + ratio) > NOISE else 0 * ONE
            return _Term(self.graph, factor, self.node)
        if not self.graph.fuses and abs(abs(ratio) - 1) > NOISE:
            return self.scaled() + other.scaled()
        lead, rest = sorted((self, other), key=_Term.rank)
        node = self.graph.node(lead.node, rest.factor / lead.factor, rest.node)
        return _Term(self.graph, lead.factor, node)

    def scaled(self) -> "_Term":
        """With the factor's size applied, and only its direction left."""
        size = abs(self.factor)
        return _Term(self.graph, self.factor / size, self.graph.node(None, size, self.node))

    def rank(self) -> tuple[Any, ...]:
        """The better factor to keep is one that costs nothing, or else the larger: a ratio above 1
        could overflow."""
        factor = complex(self.factor)
        return abs(factor) != 1, -abs(factor), factor != 1, bool(factor.imag), self.node.number


class Listing(Settled):
    """The nodes that compute a formula whose transforms are all unfolded."""

    def __init__(self, formula: Formula, fuses: bool) -> None:
        graph = _Graph(formula.sides[1], fuses)
        terms = formula.times([_Term(graph, ONE, node) for node in graph.inputs])
        self.outputs = [graph.node(None, term.factor, term.node) for term in terms]
        needed = [*dict.fromkeys(self.outputs)]
        seen = set(needed)
        for node in needed:
            needed += (operand for operand in node.operands if operand not in seen)
            seen.update(node.operands)
        self.inputs = [node for node in graph.inputs if node in seen]
        self.steps = sorted(seen.difference(graph.inputs), key=lambda node: node.number)

    @cached_property
    def operations(self) -> Operations:
        kinds = Counter((bool(node.first), abs(node.factor) not in (0, 1)) for node in self.steps)
        return Operations(kinds[True, False], kinds[False, True], kinds[True, True])

    @cached_property
    def instructions(self) -> int:
        """A complex number's parts change places when it is multiplied by i."""
        return len(self.steps) + len({node.second for node in self.steps if node.factor.imag})

    @property
    def fingerprint(self) -> frozenset[int]:
        """Equal for listings that differ only in the order of their steps."""
        marks: dict[Node | None, int] = {node: node.number for node in self.inputs} | {None: -1}
        for node in self.steps:
            marks[node] = hash((marks[node.first], str(node.factor), marks[node.second]))
        return frozenset(marks.values())

    @cached_property
    def order(self) -> list[Node]:
        """Each time, the step that leaves the fewest values in registers; of equals, the first.
        An input is loaded when it is wanted, but before any output is stored over it."""
        users: dict[Node, set[Node]] = defaultdict(set)
        for node in self.steps:
            for operand in node.operands:
                users[operand].add(node)
        done: dict[Node, None] = {}

        def is_ready(node: Node) -> bool:
            return all(operand in done or not operand.second for operand in node.operands)

        def growth(node: Node) -> tuple[int, int]:
            changes = ((x not in done) - (len(users[x]) == 1) for x in node.operands)
            return bool(users[node]) + sum(changes), node.number

        def loaded_before(node: Node) -> list[Node]:
            return self.inputs if node in self.outputs else []

        ready = set(filter(is_ready, self.steps))
        done |= dict.fromkeys(x for node in self.inputs for x in loaded_before(node))
        while ready:
            node = min(ready, key=growth)
            done |= dict.fromkeys([*node.operands, *loaded_before(node), node])
            ready.remove(node)
            ready.update(filter(is_ready, users[node]))
            for operand in node.operands:
                users[operand].remove(node)
        return list(done)
