"""Collects the statements of the function being staged."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from pbgen.compiler import ir, operations
from pbgen.compiler.types import Type
from pbgen.errors import CompileError, Position
from pbgen.machine.targets import Target

MAX_STATEMENTS = 200_000


class Host(Protocol):
    """What staged code needs from the compilation that it is part of."""

    target: Target
    checked: bool
    forest: Any  # the rule trees of formulas
    record: Any  # in a @cached function, the one that it is filling

    def call(self, callee: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any: ...

    def read_knob(self, knob: Any) -> Any: ...

    def size(self, name: str | None = None) -> Any: ...

    def know_sizes(self, sizes: dict[str, Any]) -> None: ...

    def outline(self, index: ir.Var, body: list[ir.Stmt]) -> ir.Function: ...


@dataclass(eq=False)
class Region:
    """A body under construction. What is bound in it can be used for as long as it is open."""

    statements: list[ir.Stmt]
    outer: "Region | None" = None  # None for the body of a C function
    repeats: bool = False
    is_task: bool = False
    open: bool = True

    def lineage(self) -> list["Region"]:
        return [self, *(self.outer.lineage() if self.outer else [])]


_active: ContextVar["Builder"] = ContextVar("builder")


def current() -> "Builder":
    builder = _active.get(None)
    if builder is None:
        raise CompileError("this belongs to the pbgen language, and works only inside a rule")
    return builder


class Builder:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.region = Region([])
        self.position: Position | None = None
        self._regions: dict[ir.Var, Region] = {}
        self._steps = 0

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @contextmanager
    def nested(self, repeats: bool = False, task: bool = False) -> Iterator[list[ir.Stmt]]:
        outer = self.region
        inner = self.region = Region([], None if task else outer, repeats, task)
        try:
            yield inner.statements
        finally:
            inner.open = False
            self.region = outer

    @contextmanager
    def reopened(self, region: Region) -> Iterator[None]:
        """Goes back to add to the end of a finished region."""
        here, closed = self.region, [outer for outer in region.lineage() if not outer.open]
        self.region = region
        for outer in closed:
            outer.open = True
        yield
        for outer in closed:
            outer.open = False
        self.region = here

    @contextmanager
    def when(self, condition: ir.Expr, holds: bool = True) -> Iterator[None]:
        with self.nested() as body:
            yield
        self.emit(ir.If(inputs=(condition,), bodies=(body, []) if holds else ([], body)))

    def adopt(self, statements: list[ir.Stmt]) -> None:
        """Moves here what was staged in a region that turned out not to be needed."""
        for statement in statements:
            if not isinstance(statement, ir.For):
                self.bind(*statement.binds)
        self.region.statements += statements

    def hoist(self, value: ir.Expr) -> ir.Var:
        """Evaluates `value` once, as the C function starts."""
        variable, top = ir.Var(value.type), self.region.lineage()[-1]
        top.statements.insert(0, ir.Let(binds=(variable,), inputs=(value,)))
        self._regions[variable] = top
        return variable

    def step(self) -> None:
        self._steps += 1
        if self._steps > MAX_STATEMENTS:
            raise CompileError(
                f"this unrolls to more than {MAX_STATEMENTS:,} steps in one function; "
                "loop over range(), which runs at run time"
            )

    def bind(self, *variables: ir.Var) -> None:
        self._regions.update(dict.fromkeys(variables, self.region))

    def require_in_scope(self, *values: ir.Expr) -> None:
        for variable in ir.reads(*values):
            if variable not in self._regions or not self._regions[variable].open:
                raise CompileError(
                    "this uses a value outside the function, branch or loop that computed it; "
                    "pass it on in a variable, an argument or an element of a list"
                )

    def emit(self, statement: ir.Stmt) -> None:
        self.step()
        self.require_in_scope(*statement.inputs)
        if not isinstance(statement, ir.For):
            self.bind(*statement.binds)
        object.__setattr__(statement, "position", self.position)  # it is new, and copying is slow
        self.region.statements.append(statement)

    def let(self, value: ir.Expr, name: str = "") -> ir.Var:
        variable = ir.Var(value.type, name)
        self.emit(ir.Let(binds=(variable,), inputs=(value,)))
        return variable

    def apply(
        self,
        name: str,
        subject: Type,
        *operands: ir.Expr,
        result: Type | None = None,
        attribute: Any = None,
    ) -> ir.Var | None:
        operations.check(
            name, subject, tuple(x.type for x in operands), self.host.target.vector_bytes
        )
        result = result or operations.type_of(operations.OPERATIONS[name].result, subject)
        operation = ir.Op(name, subject, operands, result, attribute)
        if result:
            return self.let(operation)
        self.emit(ir.Do(inputs=(operation,)))
        return None
