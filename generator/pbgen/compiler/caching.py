"""Calls of @cached functions: the runtime keeps a record of the results, as words."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

from pbgen.compiler import dispatch, forms, ir
from pbgen.compiler.builder import current
from pbgen.compiler.types import INDEX, Type, pointer
from pbgen.compiler.values import Value, apply
from pbgen.compiler.views import dense_view
from pbgen.errors import CompileError

RECORD = pointer(int)  # the first parameter of a @cached function


def require_keys(parameters: Sequence[ir.Var]) -> None:
    for parameter in parameters:
        if parameter.type.kind != "scalar" or parameter.type.dtype.kind == "f":
            raise CompileError(
                f"a @cached function takes integers and compile-time values; '{parameter.name}' is "
                f"a {parameter.type}"
            )


def read_only(form: forms.Form) -> forms.Form:
    if isinstance(form, forms.Group):
        return replace(form, parts=tuple(map(read_only, form.parts)))
    return replace(form, writable=False) if isinstance(form, forms.Array) else form


def recall(function: ir.Function, inputs: list[ir.Expr]) -> list[ir.Expr]:
    """The results, which last until the calling function returns."""
    builder = current()
    if any(region.repeats for region in builder.region.lineage()):
        raise CompileError("cached results would pile up in this loop; call it from a @function")
    if any(type_.kind not in ("scalar", "pointer") for type_ in function.results):
        raise CompileError("a @cached function returns numbers and views, not vectors")
    name = int.from_bytes(hashlib.sha256(function.name.encode()).digest()[:7])
    words = [name, *(Value(node).astype(int) for node in inputs)]
    address = builder.hoist(ir.Op("stack", INDEX, (), RECORD, 8 * len(words)))
    key = dense_view(Value(address), (len(words),))
    for k, word in enumerate(words):
        key[k] = word
    record = apply("recall", INDEX, key.address, len(words), len(function.results))
    builder.emit(ir.Unwind())
    with builder.when((apply("load", INDEX, record, 0) == 0).node):
        for k, result in enumerate(dispatch.call(function, [record.node, *inputs]), 1):
            _put(record, k, Value(result))
        apply("publish", INDEX, record)
    return [_get(record, k, type_).node for k, type_ in enumerate(function.results, 1)]


def _put(record: Value, index: int, value: Value) -> None:
    if value.type.kind == "pointer":
        apply("store", INDEX, record, index, apply("convert", value.type, value, result=INDEX))
    else:
        apply(
            "store", value.type, apply("offset", INDEX, record, index).astype(value.dtype), 0, value
        )


def _get(record: Value, index: int, type_: Type) -> Value:
    if type_.kind == "pointer":
        return apply("recalled", INDEX, record, index, result=type_)
    return apply("load", type_, apply("offset", INDEX, record, index).astype(type_.dtype), 0)
