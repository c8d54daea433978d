"""Evaluates expressions: in Python what is known now, and into IR what is not."""

import ast
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from pbgen.compiler import builtins, ir, reductions
from pbgen.compiler.builder import current
from pbgen.compiler.builtins import truth
from pbgen.compiler.complexes import is_complex
from pbgen.compiler.declarations import Knob
from pbgen.compiler.forms import is_staged
from pbgen.compiler.frames import Closure, Frame, Unset
from pbgen.compiler.joins import Join
from pbgen.compiler.operations import OPERATIONS
from pbgen.compiler.sizes import Size
from pbgen.compiler.source import position
from pbgen.compiler.types import BOOL
from pbgen.compiler.values import NUMBERS, Value, common_type, either
from pbgen.compiler.views import View
from pbgen.errors import CompileError


def _is(first: Any, second: Any) -> bool:
    if first is not None and second is not None and Value in (type(first), type(second)):
        raise CompileError("`is` cannot compare run-time values; use ==")
    return first is second


def _is_in(x: Any, items: Any) -> Any:
    if isinstance(items, tuple | list) and is_staged([x, items]):
        return builtins.call(any, [[x == item for item in items]], {})
    return x in items


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul,
    ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv, ast.Mod: operator.mod,
    ast.Pow: operator.pow, ast.MatMult: operator.matmul,
    ast.LShift: operator.lshift, ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.USub: operator.neg, ast.UAdd: lambda x: x, ast.Invert: operator.invert,
    ast.Not: lambda x: truth(x) ^ True if not isinstance(x, Value) else ~truth(x),
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Is: _is, ast.IsNot: lambda a, b: not _is(a, b),
    ast.In: _is_in, ast.NotIn: lambda x, items: _is_in(x, items) ^ True,
}  # fmt: skip

_HINTS = {
    "Try TryStar": "test the condition with `if`; an exception ends the whole call",
    "Import ImportFrom ClassDef": "put it at the top of the module",
    "FunctionDef": "define it in the module, with @inline or @function, or use a lambda",
    "Global Nonlocal": "pass the value in, and return the new one",
    "Set SetComp DictComp": "use a list, or build it in a plain Python helper",
    "Match": "use `if` and `elif`",
    "NamedExpr": "assign on a line of its own",
    "Yield YieldFrom": "a generator can be a plain Python helper",
    "With": "`with` takes one of parallel() and uninterrupted(), and no `as`",
}


def unsupported(node: ast.AST) -> CompileError:
    kind = type(node).__name__
    hint = next((f"; {hint}" for kinds, hint in _HINTS.items() if kind in kinds.split()), "")
    return CompileError(f"the language has no {kind} construct{hint}")


def evaluate(frame: Frame, node: ast.expr) -> Any:
    with frame.at(node):
        return _evaluate(frame, node)


def _evaluate(frame: Frame, node: ast.expr) -> Any:
    value_of = partial(evaluate, frame)
    match node:
        case ast.Constant():
            return node.value
        case ast.Name():
            value = frame.find(node.id)
            if isinstance(value, Unset):
                raise CompileError(f"'{node.id}' {value.reason}{frame.hint(node.id)}")
            return _resolve(value)
        case ast.Attribute():
            return _resolve(getattr(value_of(node.value), node.attr))
        case ast.Subscript():
            holder, key = subscript(frame, node)
            return holder[key]
        case ast.Slice():
            return slice(*(part and value_of(part) for part in (node.lower, node.upper, node.step)))
        case ast.Tuple():
            return tuple(_items(frame, node.elts))
        case ast.List():
            return _items(frame, node.elts)
        case ast.Dict() if None not in node.keys:
            return {
                value_of(k): value_of(v) for k, v in zip(node.keys, node.values, strict=True) if k
            }
        case ast.JoinedStr():
            return "".join(map(value_of, node.values))
        case ast.FormattedValue(conversion=-1):
            return format(
                value_of(node.value), value_of(node.format_spec) if node.format_spec else ""
            )
        case ast.UnaryOp():
            return OPERATORS[type(node.op)](value_of(node.operand))
        case ast.BinOp():
            return OPERATORS[type(node.op)](value_of(node.left), value_of(node.right))
        case ast.BoolOp():
            return _short_circuit(frame, node, node.values)
        case ast.Compare():
            return _compare(frame, node, value_of(node.left), 0)
        case ast.IfExp():
            branches = partial(value_of, node.body), partial(value_of, node.orelse)
            return _choose(frame, node, truth(value_of(node.test)), *branches)
        case ast.Call(func=ast.Name(), args=[ast.GeneratorExp() as each], keywords=[]) if any(
            value_of(node.func) is own for own in (sum, min, max)
        ):
            return _reduced(frame.inner({}), value_of(node.func), each.elt, each.generators)
        case ast.Call():
            function, arguments = value_of(node.func), _items(frame, node.args)
            keywords: dict[str, Any] = {}
            for keyword in node.keywords:
                value = value_of(keyword.value)
                keywords |= {keyword.arg: value} if keyword.arg else value
            if (function is any or function is all) and isinstance(arguments[0], Iterator):
                return _until(frame, node, arguments[0], function is any)
            return builtins.call(function, arguments, keywords)
        case ast.ListComp() | ast.GeneratorExp():
            inner = frame.inner({})
            items = (evaluate(inner, node.elt) for _ in _turns(inner, node.generators))
            return list(items) if isinstance(node, ast.ListComp) else items
        case ast.Lambda() if not (node.args.defaults or node.args.vararg or node.args.kwarg):
            return Closure(frame, node, evaluate)
    raise unsupported(node)


def subscript(frame: Frame, node: ast.Subscript) -> tuple[Any, Any]:
    """What is indexed, and by what. Of a view, a[i][j] is a[i, j], which a cell rule can follow."""
    before: tuple[Any, ...] = ()
    if isinstance(node.value, ast.Subscript):
        with frame.at(node.value):
            holder, key = subscript(frame, node.value)
            keys = key if isinstance(key, tuple) else (key,)
            is_row = isinstance(holder, View) and len(keys) < holder.ndim
            is_row = is_row and not any(isinstance(part, slice) for part in keys)
            holder, before = (holder, keys) if is_row else (holder[key], ())
    else:
        holder = evaluate(frame, node.value)
    key = evaluate(frame, node.slice)
    if isinstance(holder, np.ndarray) and is_staged(key):
        raise CompileError("a NumPy array takes compile-time indices only; pass it as an argument")
    return holder, (*before, *(key if isinstance(key, tuple) else (key,))) if before else key


def assign(frame: Frame, target: ast.expr, value: Any) -> None:
    with frame.at(target):
        match target:
            case ast.Name():
                _suggest_name(value, target.id)
                frame.variables[target.id] = value
                frame.assigned_at[target.id] = position(frame.file, target)
            case ast.Subscript():
                holder, key = subscript(frame, target)
                holder[key] = value
            case ast.Tuple() | ast.List():
                items = list(value)
                if len(items) != len(target.elts):
                    raise CompileError(f"{len(items)} values for {len(target.elts)} targets")
                for inner, item in zip(target.elts, items, strict=True):
                    assign(frame, inner, item)
            case _:
                raise CompileError("only a name or an element can be assigned")


def _suggest_name(value: Any, name: str) -> None:
    """So that the C keeps the author's names."""
    if isinstance(value, View):
        _suggest_name(value.address, name)
    elif isinstance(value, Value) and isinstance(value.node, ir.Var):
        value.node.name = value.node.name or name


def _resolve(value: Any) -> Any:
    if isinstance(value, Knob):
        return current().host.read_knob(value)
    return current().host.size(value.name) if isinstance(value, Size) else value


def _items(frame: Frame, nodes: list[ast.expr]) -> list[Any]:
    items: list[Any] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            items.extend(evaluate(frame, node.value))
        else:
            items.append(evaluate(frame, node))
    return items


def _turns(frame: Frame, generators: list[ast.comprehension]) -> Iterator[None]:
    if not generators:
        yield
        return
    first, *rest = generators
    for item in evaluate(frame, first.iter):
        current().step()
        assign(frame, first.target, item)
        if all(evaluate(frame, condition) for condition in first.ifs):
            yield from _turns(frame, rest)


def _reduced(
    frame: Frame, function: Any, item: ast.expr, generators: list[ast.comprehension]
) -> Any:
    """Unrolled like any comprehension, but for the loops whose bounds only run time knows."""
    first, *others = generators
    if function is not sum and any(generator.ifs for generator in generators):
        values = [evaluate(frame, item) for _ in _turns(frame, generators)]
        return reductions.over_items(function, values)

    def term(conditions: list[ast.expr]) -> Any:
        if conditions:
            holds = truth(evaluate(frame, conditions[0]))
            return _choose(frame, item, holds, partial(term, conditions[1:]), lambda: 0)
        return _reduced(frame, function, item, others) if others else evaluate(frame, item)

    def turn(value: Any) -> Any:
        current().step()
        assign(frame, first.target, value)
        return term(first.ifs)

    items = evaluate(frame, first.iter)
    if isinstance(items, builtins.Range):
        return reductions.over_range(function, (items.start, items.stop, items.step), turn)
    return reductions.over_items(function, list(map(turn, items)))


def _short_circuit(frame: Frame, node: ast.BoolOp, operands: list[ast.expr]) -> Any:
    first = evaluate(frame, operands[0])
    if len(operands) == 1:
        return first
    branches = partial(_short_circuit, frame, node, operands[1:]), lambda: first
    return _choose(
        frame, node, truth(first), *branches[:: 1 if isinstance(node.op, ast.And) else -1]
    )


def _until(frame: Frame, node: ast.Call, items: Iterator[Any], decisive: bool) -> Any:
    """any() or all(), which evaluate no item after the one that decides."""
    for item in map(truth, items):
        if isinstance(item, Value):
            branches = (lambda: decisive), partial(_until, frame, node, items, decisive)
            return _choose(frame, node, item, *branches[:: 1 if decisive else -1])
        if item is decisive:
            return decisive
    return not decisive


def _compare(frame: Frame, node: ast.Compare, left: Any, index: int) -> Any:
    right = evaluate(frame, node.comparators[index])
    holds = OPERATORS[type(node.ops[index])](left, right)
    if index + 1 == len(node.ops):
        return holds
    rest = partial(_compare, frame, node, right, index + 1)
    return _choose(frame, node, truth(holds), rest, lambda: holds)


def _choose(frame: Frame, node: ast.expr, condition: Any, *branches: Callable[[], Any]) -> Any:
    """Evaluates only the branch that is taken, unless both are harmless."""
    if not isinstance(condition, Value):
        return branches[0 if condition else 1]()
    builder, join = current(), Join(frame, [node])
    bodies, results = [], []
    for branch in branches:
        with builder.nested() as body:
            results.append(branch())
            join.arrive(results[-1])
        bodies.append(body)
        join.rewind()
    if (
        not (all(map(_is_scalar, results)) and all(map(_is_pure, bodies[0] + bodies[1])))
        or join.differs
    ):
        return join.merge(ir.If(inputs=(condition.node,), bodies=tuple(bodies)))
    builder.adopt(bodies[0] + bodies[1])
    type_, (then, otherwise) = common_type(*results), results
    if type_ == BOOL and (condition is then or condition is otherwise):
        return condition | otherwise if condition is then else condition & then
    return either(condition, then, otherwise)


def _is_scalar(value: Any) -> bool:
    if isinstance(value, Value):
        return value.type.kind == "scalar"
    return isinstance(value, NUMBERS) and not is_complex(value)


def _is_pure(statement: ir.Stmt) -> bool:
    nodes = (node for node in ir.subexpressions(*statement.inputs) if isinstance(node, ir.Op))
    return isinstance(statement, ir.Let) and all(OPERATIONS[n.name].effect == "pure" for n in nodes)
