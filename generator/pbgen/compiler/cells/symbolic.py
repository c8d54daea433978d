"""Reads staged code back as SymPy expressions. What is not affine comes out as None."""

from itertools import product
from typing import Any

import sympy

from pbgen.compiler import ir
from pbgen.compiler.cells.affine import Conditions, Expr, equal, negated
from pbgen.compiler.types import BOOL, INDEX
from pbgen.compiler.values import Value

MOST_ALTERNATIVES = 32
Alternatives = list[Conditions]  # of which one must hold


class Reader:
    def __init__(self, body: list[ir.Stmt], known: dict[ir.Expr, Expr]) -> None:
        self.known = dict(known)
        self.definitions: dict[ir.Expr, ir.Expr] = {}
        self.counters: dict[Expr, tuple[Expr, Expr]] = {}  # least and greatest; outermost first
        self.is_exact = True  # until a condition has a part that cannot be read
        for statement in ir.walk(body):
            if isinstance(statement, ir.Let):
                self.definitions[statement.binds[0]] = statement.inputs[0]
            elif isinstance(statement, ir.For):
                self._count(statement)

    def _count(self, loop: ir.For) -> None:
        start, stop, step = map(self.number, loop.inputs)
        if None not in (start, stop, step) and step.is_Integer:
            last = start + step * ((stop - start - sympy.sign(step)) // step)
            counter = self.known[loop.binds[0]] = sympy.Dummy(integer=True)
            self.counters[counter] = (start, last) if loop.rising else (last, start)

    def number(self, value: Any) -> Expr:
        node = value.node if isinstance(value, Value) else value
        if isinstance(node, int):
            return sympy.Integer(node)
        if node not in self.known:
            self.known[node] = self._number(node) if node.type == INDEX else None
        return self.known[node]

    def _number(self, node: ir.Expr) -> Expr:
        if isinstance(node, ir.Const):
            return sympy.Integer(node.value)
        if isinstance(node, ir.Var):
            return self.number(self.definitions[node]) if node in self.definitions else None
        operands = [self.number(operand) for operand in node.operands]
        if not operands or None in operands:
            return None
        a, b = operands[0], operands[-1]
        constant = int(b) if b.is_Integer else -1
        match node.name:
            case "add" | "subtract":
                return a + b if node.name == "add" else a - b
            case "negate":
                return -a
            case "multiply" if a.is_Integer or b.is_Integer:
                return sympy.expand(a * b)
            case "shift_left" | "shift_right" if constant >= 0:
                return a * 2**b if node.name == "shift_left" else a // 2**b
            case "floordiv" | "mod" if constant > 0:
                return a // b if node.name == "floordiv" else a % b
            case "and" if constant >= 0 and (constant + 1).bit_count() == 1:
                return a % (b + 1)
        return None

    def extreme(self, value: Any, sign: int) -> Expr:
        """The least (-1) or the greatest (+1) that a value is in the loops around it."""
        bound = self.number(value)
        for counter, ends in reversed(self.counters.items()):
            if bound is not None and bound.has(counter):
                slope = bound.replace(sympy.floor, lambda x: x).diff(counter)
                is_monotonic = slope.is_Rational and bound.count(counter) == 1
                bound = bound.subs(counter, ends[bool(slope * sign > 0)]) if is_monotonic else None
        return bound if bound is None else sympy.expand(bound)

    def alternatives(self, value: Any, holds: bool = True) -> Alternatives:
        """Where a condition may have the given outcome."""
        node = value.node if isinstance(value, Value) else value
        while node in self.definitions:
            node = self.definitions[node]
        if isinstance(node, bool | ir.Const):
            return [()] if bool(getattr(node, "value", node)) == holds else []
        found = self._alternatives(node, holds) if isinstance(node, ir.Op) else None
        if found is None or len(found) > MOST_ALTERNATIVES:
            self.is_exact = False
            return [()]
        return found

    def _alternatives(self, node: ir.Op, holds: bool) -> Alternatives | None:
        if node.name == "not":
            return self.alternatives(node.operands[0], not holds)
        if node.name in ("and", "or") and node.subject == BOOL:
            left, right = (self.alternatives(operand, holds) for operand in node.operands)
            needs_both = (node.name == "and") == holds
            return [a + b for a, b in product(left, right)] if needs_both else left + right
        if node.name not in ("less", "at_most", "equal", "unequal"):
            return None
        a, b = map(self.number, node.operands)
        if a is None or b is None:
            return None
        met = {"less": (b - a - 1,), "at_most": (b - a,)}.get(node.name, equal(a, b))
        return [met] if holds != (node.name == "unequal") else [(negated(c),) for c in met]
