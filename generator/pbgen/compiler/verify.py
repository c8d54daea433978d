"""Checks that a function is well formed. A failure here is a fault in pbgen, not in a library."""

from collections.abc import Iterable

from pbgen.compiler import ir, operations
from pbgen.compiler.types import BOOL, INDEX, Type
from pbgen.errors import CompileError


class MalformedIR(Exception):
    pass


def verify(function: ir.Function, vector_bytes: int) -> None:
    _Verifier(function, vector_bytes).body(function.body, set(function.parameters), {})
    if function.results and ir.falls_through(function.body):
        raise MalformedIR(f"{function.name} can end without a result")


class _Verifier:
    def __init__(self, function: ir.Function, vector_bytes: int) -> None:
        self.function = function
        self.vector_bytes = vector_bytes
        self.bound = set(function.parameters)
        self.assignable: set[ir.Var] = set()

    def body(self, body: list[ir.Stmt], scope: set[ir.Var], labels: dict[ir.Label, bool]) -> None:
        own: list[ir.Var] = []
        for statement in body:
            try:
                self.statement(statement, scope, labels)
            except CompileError as problem:
                where = f"{self.function.name}, {type(statement).__name__} of {statement.position}"
                raise MalformedIR(f"{where}: {problem}") from None
            scope.update(statement.binds)
            inner = labels
            if isinstance(statement, ir.Block):
                inner = labels | {statement.label: isinstance(statement, ir.Loop)}
            for nested in statement.bodies:
                self.body(nested, scope, inner)
            if isinstance(statement, ir.For):
                scope.difference_update(statement.binds)
            else:
                own += statement.binds
        scope.difference_update(own)

    def statement(self, node: ir.Stmt, scope: set[ir.Var], labels: dict[ir.Label, bool]) -> None:
        for expression in ir.subexpressions(*node.inputs):
            if isinstance(expression, ir.Var):
                if expression not in scope:
                    raise CompileError(f"{expression} is out of scope")
            elif isinstance(expression, ir.Op):
                operands = tuple(_types(expression.operands))
                operations.check(expression.name, expression.subject, operands, self.vector_bytes)
        _require(self.bound.isdisjoint(node.binds), "a variable is bound twice")
        self.bound.update(node.binds)
        given = _types(node.inputs)
        expected: list[Type] = given
        match node:
            case ir.Let():
                expected = _types(node.binds)
            case ir.Declare():
                expected = _types(node.binds)[: len(given)]
                self.assignable.update(node.binds)
            case ir.Assign():
                _require(node.variable in scope and node.variable in self.assignable, "no variable")
                expected = [node.variable.type]
            case ir.Call():
                _require(_types(node.binds) == list(node.callee.results), "the results differ")
                expected = _types(node.callee.parameters)
            case ir.Spawn():
                expected = [INDEX, BOOL, *_types(node.task.parameters[1:])]
            case ir.If():
                expected = [BOOL]
            case ir.For():
                expected = [INDEX] * 3
            case ir.Return():
                expected = list(self.function.results)
            case ir.Jump():
                _require(node.label in labels and labels[node.label] >= node.again, "no such label")
        if given != expected:
            raise CompileError(f"expected {expected}, not {given}")


def _types(expressions: Iterable[ir.Expr]) -> list[Type]:
    return [expression.type for expression in expressions]


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise CompileError(complaint)
