"""The functions that no author writes: each instance's selector, and the entry points."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

from pbgen.compiler import forms, ir, tables
from pbgen.compiler.builder import current
from pbgen.compiler.cases import Case
from pbgen.compiler.space import Instance
from pbgen.compiler.types import BOOL, INDEX, REAL
from pbgen.compiler.values import Value, apply, fail, lower, stage
from pbgen.compiler.views import dense_view

MAX_DEPTH = 64  # of transform calls inside each other; deeper ones take the fallback
CHECKPOINT_SIZE = 4096  # calls from this size on can be interrupted

Functions = Callable[[str], Any]


def call(callee: ir.Function, inputs: list[ir.Expr], unwind: bool = True) -> list[ir.Var]:
    results = [ir.Var(type_) for type_ in callee.results]
    current().emit(ir.Call(callee, inputs=tuple(inputs), binds=tuple(results)))
    if unwind and callee.can_stop:
        current().emit(ir.Unwind())
    return results


def stage_selector(
    instance: Instance,
    parameters: list[ir.Var],
    sizes: dict[str, Value],
    functions: Functions,
    choices: list[str],
    cases: list[Case] | None,
    fallback: str,
    trace: Callable[[Case], int],
) -> None:
    """Takes the first case that applies. Without `cases`, they are read from a table.

    `functions` gives a choice's or a feature's function, and a choice's says whether it declined.
    """
    builder, transform, done = current(), instance.transform, ir.Label()
    *inputs, recursive = parameters
    size = sizes[transform.main_size]
    with builder.when((size >= CHECKPOINT_SIZE).node):
        apply("checkpoint", INDEX)
        builder.emit(ir.Unwind())
    features = {body.__name__: ir.Var(REAL, body.__name__) for body in transform.features}
    for variable in features.values():
        builder.emit(ir.Declare(binds=(variable,), inputs=(lower(math.nan, REAL),)))

    def measure(test: str) -> Value:
        if test not in features:
            known = sizes | {"recursive": Value(recursive)}
            return known[test] if test in known else apply("workers", INDEX)
        cached = Value(builder.let(features[test]))
        with builder.when((cached != cached).node):
            measured = call(functions(test), [*inputs], unwind=False)
            builder.emit(ir.Assign(features[test], inputs=tuple(measured)))
        return Value(builder.let(features[test]))

    def attempt(case: Case) -> None:
        (declined,) = call(functions(case.value), [*inputs], unwind=False)
        with builder.when(declined, holds=False):
            apply("trace", INDEX, trace(case), size)
            builder.emit(ir.Jump(done))

    apply("descend", INDEX, 1)
    with builder.nested() as body:
        with builder.when((apply("depth", INDEX) <= MAX_DEPTH).node):
            if cases is None:
                tables.select_by_table(instance, choices, measure, lambda name: attempt(Case(name)))
            for case in cases or ():
                tables.select_by_case(case, features, measure, partial(attempt, case))
        attempt(Case(fallback))
    builder.emit(ir.Block(done, bodies=(body,)))
    apply("descend", INDEX, -1)


def read_words(instance: Instance, address: ir.Var) -> tuple[dict[str, Any], Any]:
    """An entry's arguments, and a view of the double that follows them, for a result.

    Every value is one 64-bit word, in the order of `forms`: an array is its address, its shape and
    the strides that its type does not fix; a float of any width is a double.
    """
    signature, words = instance.transform.signature, dense_view(Value(address), (2**20,))
    arguments, at = {}, 0
    for parameter in signature.parameters:
        form: forms.Form = parameter.form(instance.dtype)
        nodes = []
        for type_ in (variable.type for variable in form.variables("")):
            is_float = type_.kind == "scalar" and type_.dtype.kind == "f"
            word = words[at].view(float) if is_float else words[at]
            nodes.append(apply("convert", word.type, word, result=type_).node)
            at += 1
        arguments[parameter.name] = form.rebuild(iter(nodes))
    for agrees, complaint in signature.agreement(arguments):
        with current().when(stage(agrees, BOOL).node, holds=False):
            fail("ValueError", f"{instance.name}: {complaint}")
    return arguments, words[at:].view(float)
