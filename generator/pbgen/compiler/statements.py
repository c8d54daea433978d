"""Runs statements. Each method says whether control can go on past the statement."""

import ast
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NoReturn

from pbgen.compiler import ir, source
from pbgen.compiler.builder import current
from pbgen.compiler.builtins import Range, Tasks, truth
from pbgen.compiler.expressions import OPERATORS, assign, evaluate, subscript, unsupported
from pbgen.compiler.frames import Frame
from pbgen.compiler.joins import Join
from pbgen.compiler.types import BOOL, INDEX
from pbgen.compiler.values import Value, fail, lower, require, stage
from pbgen.errors import CompileError

Exit = Callable[[Any], None]


def run_function(body: Callable[..., Any], arguments: dict[str, Any], on_return: Exit) -> None:
    """Stages a function's body, and hands `on_return` what each `return` gives."""
    frame, node = Frame.of(body, arguments), source.syntax(body)
    with frame.at(node):
        if isinstance(node, ast.Lambda):
            on_return(evaluate(frame, node.body))
        elif _Runner(frame, on_return).run(node.body):
            on_return(None)


def run_inline(body: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    """Stages a function's body in place, and returns its result."""
    join = Join(Frame.of(body, arguments), [source.syntax(body)], has_names=False)
    return _block(join, partial(run_function, body, arguments))


def _block(join: Join, run: Callable[[Exit], Any]) -> Any:
    """Stages code that can be left early. It needs a block only if that is decided at run time."""
    builder, label = current(), ir.Label()
    with builder.nested() as body:
        run(lambda result: join.arrive(result, ir.Jump(label)))
    for result in join.straight(body):
        builder.adopt(body)
        return result
    return join.merge(ir.Block(label, bodies=(body,)))


@lru_cache(maxsize=4096)
def _contain(kind: type, *nodes: ast.stmt) -> bool:
    return any(isinstance(inner, kind) for node in nodes for inner in ast.walk(node))


def _refuse(message: str) -> Exit:
    def refuse(_: Any) -> NoReturn:
        raise CompileError(message)

    return refuse


_NO_LOOP = _refuse("a task cannot leave the loop around it")


@dataclass(frozen=True)
class _Runner:
    frame: Frame
    on_return: Exit
    on_break: Exit = _NO_LOOP
    on_continue: Exit = _NO_LOOP

    def run(self, body: Sequence[ast.stmt]) -> bool:
        for node in body:
            with self.frame.at(node):
                if not self.statement(node):
                    return False
        return True

    def statement(self, node: ast.stmt) -> bool:
        value_of = partial(evaluate, self.frame)
        match node:
            case ast.Pass():
                pass
            case ast.Expr():
                value_of(node.value)
            case ast.Assign():
                value = value_of(node.value)
                for target in node.targets:
                    assign(self.frame, target, value)
            case ast.AnnAssign(value=ast.expr() as initial):
                assign(self.frame, node.target, value_of(initial))
            case ast.AugAssign():
                self.update(node)
            case ast.Assert():
                self.assertion(node)
            case ast.If():
                return self.branch(node)
            case ast.While(orelse=[]):
                return self.repeat(node)
            case ast.For(orelse=[]):
                return self.traverse(node, value_of(node.iter))
            case ast.While() | ast.For():
                raise CompileError("the language has no `else` on loops")
            case ast.With(items=[ast.withitem(optional_vars=None) as item]):
                self.block_of_tasks(node, value_of(item.context_expr))
            case ast.Raise(exc=ast.expr() as exception):
                _raise(value_of(exception))
                return False
            case ast.Return():
                self.on_return(node.value and value_of(node.value))
                return False
            case ast.Break() | ast.Continue():
                (self.on_break if isinstance(node, ast.Break) else self.on_continue)(None)
                return False
            case _:
                raise unsupported(node)
        return True

    def update(self, node: ast.AugAssign) -> None:
        value_of = partial(evaluate, self.frame)

        def updated(old: Any) -> Any:
            new = OPERATORS[type(node.op)](old, value_of(node.value))
            if not isinstance(old, list):
                return new
            old[:] = new
            return old

        if isinstance(node.target, ast.Subscript):
            holder, key = subscript(self.frame, node.target)
            holder[key] = updated(holder[key])
        else:
            assign(self.frame, node.target, updated(value_of(node.target)))

    def assertion(self, node: ast.Assert) -> None:
        """A run-time assertion is tested in checked builds only."""
        with current().nested() as body:
            holds = truth(evaluate(self.frame, node.test))
            message = evaluate(self.frame, node.msg) if node.msg else ast.unparse(node)
            require(holds, "AssertionError", str(message))
        if current().host.checked:
            current().adopt(body)

    def branch(self, node: ast.If) -> bool:
        condition = truth(evaluate(self.frame, node.test))
        if not isinstance(condition, Value):
            return self.run(node.body if condition else node.orelse)
        builder, join = current(), Join(self.frame, [*node.body, *node.orelse])
        bodies: list[list[ir.Stmt]] = []
        for statements in (node.body, node.orelse):
            if bodies and not join.reached:
                builder.emit(ir.If(inputs=(condition.node,), bodies=(bodies[0], [])))
                return self.run(statements)
            with builder.nested() as body:
                if self.run(statements):
                    join.arrive()
            bodies.append(body)
            join.rewind()
        join.merge(ir.If(inputs=(condition.node,), bodies=tuple(bodies)))
        return True

    def loop(self, node: ast.For | ast.While, loop: ir.Loop, start: Callable[[Exit], bool]) -> bool:
        """Stages one turn of a run-time loop: `start`, which may leave it, and then the body."""
        builder = current()
        join = Join(
            self.frame, [node] if isinstance(node, ast.While) else [node.target, *node.body]
        )
        join.open_loop()

        def leave(_: Any, again: bool = False) -> None:
            join.arrive(jump=ir.Jump(loop.label, again))

        with builder.nested(repeats=True) as body:
            builder.bind(*loop.binds)
            join.resume()
            inner = replace(self, on_break=leave, on_continue=partial(leave, again=True))
            if start(leave) and inner.run(node.body):
                join.arrive()
        join.close_loop()
        builder.emit(replace(loop, bodies=(body,)))
        goes_on = ir.falls_through(builder.region.statements)
        if goes_on:
            join.resume()
        return goes_on

    def repeat(self, node: ast.While) -> bool:
        def test(leave: Exit) -> bool:
            condition = truth(evaluate(self.frame, node.test))
            if isinstance(condition, Value):
                with current().when(condition.node, holds=False):
                    leave(None)
            elif not condition:
                leave(None)
            return condition is not False

        return self.loop(node, ir.Loop(ir.Label()), test)

    def traverse(self, node: ast.For, items: Any) -> bool:
        if isinstance(items, Tasks) and items.count is not None:
            self.loop_of_tasks(node, items)
            return True
        if isinstance(items, range):
            items = Range(items.start, items.stop, items.step)
        if not isinstance(items, Range):
            return self.unroll(node, items)
        if isinstance(items.step, Value):
            require(items.step > 0, "ValueError", "a run-time step must be positive")
        elif items.step == 0:
            raise CompileError("the step of a range cannot be zero")
        counter = ir.Var(INDEX)
        bounds = tuple(lower(bound, INDEX) for bound in (items.start, items.stop, items.step))

        def count(_: Exit) -> bool:
            assign(self.frame, node.target, Value(counter))
            return True

        for name in ast.walk(node.target):
            self.frame.variables.pop(getattr(name, "id", ""), None)
        return self.loop(
            node, ir.For(ir.Label(), not items.falls, binds=(counter,), inputs=bounds), count
        )

    def unroll(self, node: ast.For, items: Iterable[Any]) -> bool:
        def turn(runner: "_Runner") -> bool:
            return runner.leavable(node.body, ast.Continue, lambda inner: inner.run(node.body))

        def turns(runner: "_Runner") -> bool:
            for item in items:
                current().step()
                assign(self.frame, node.target, item)
                if not turn(runner):
                    return False
            return True

        return self.leavable([node], ast.Break, turns)

    def leavable(
        self, nodes: Sequence[ast.stmt], by: type, run: Callable[["_Runner"], bool]
    ) -> bool:
        """Runs straight-line code that a `break`, or a `continue`, goes to the end of."""
        if not _contain(by, *nodes):
            return run(self)
        join = Join(self.frame, nodes)

        def with_exit(leave: Exit) -> None:
            if run(
                replace(self, on_break=leave)
                if by is ast.Break
                else replace(self, on_continue=leave)
            ):
                join.arrive()

        _block(join, with_exit)
        return join.reached

    def task(self, nodes: Sequence[ast.stmt], target: ast.expr | None, index: Value) -> None:
        join = Join(self.frame, [*nodes, *([target] if target else [])])
        runner = _Runner(self.frame, _refuse("a task cannot return from the function around it"))
        if target:
            assign(self.frame, target, index)
            runner.leavable(nodes, ast.Continue, lambda inner: inner.run(nodes))
        else:
            runner.run(nodes)
        join.end_task()

    def loop_of_tasks(self, node: ast.For, tasks: Tasks) -> None:
        if not isinstance(node.target, ast.Name):
            raise CompileError("a parallel loop counts in one name")
        self.frame.variables.pop(node.target.id, None)
        if type(tasks.count) is int and tasks.count == 1:
            self.task(node.body, node.target, stage(0))
        else:
            _spawn(tasks, tasks.count, partial(self.task, node.body, node.target))

    def block_of_tasks(self, node: ast.With, tasks: Any) -> None:
        def each_statement(index: Value) -> None:
            for k, statement in enumerate(node.body):
                with current().when((index == k).node):
                    self.task([statement], None, index)

        if not isinstance(tasks, Tasks) or tasks.count is not None:
            raise CompileError("`with` takes parallel() or uninterrupted()")
        if tasks.parallel:
            _spawn(tasks, len(node.body), each_statement)
        else:
            _spawn(tasks, 1, partial(self.task, node.body, None))


def _spawn(tasks: Tasks, count: Any, run: Callable[[Value], None]) -> None:
    builder, index = current(), ir.Var(INDEX)
    with builder.nested(task=True) as body:
        builder.bind(index)
        run(Value(index))
    task = builder.host.outline(index, body)
    inputs = (lower(count, INDEX), lower(tasks.enabled, BOOL), *task.parameters[1:])
    builder.emit(ir.Spawn(task, tasks.parallel, inputs=inputs))
    builder.emit(ir.Unwind())


def _raise(exception: Any) -> None:
    kind = exception if isinstance(exception, type) else type(exception)
    if not issubclass(kind, Exception) or kind.__module__.partition(".")[0] not in (
        "builtins",
        "numpy",
    ):
        raise CompileError("only the exceptions of Python and NumPy can be raised")
    if not all(isinstance(part, str) for part in (exception.args if kind is not exception else ())):
        raise CompileError("an exception's message is a compile-time string")
    name = kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}:{kind.__name__}"
    fail(name, "" if kind is exception else "".join(exception.args))
