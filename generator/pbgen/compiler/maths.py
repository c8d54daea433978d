"""The functions of NumPy and of `math`, as they act on run-time values."""

import math
from typing import Any

import numpy as np

from pbgen.compiler import ir, reductions
from pbgen.compiler.builder import current
from pbgen.compiler.types import REAL
from pbgen.compiler.values import Value, apply, common_type, lower, stage
from pbgen.compiler.views import View
from pbgen.errors import CompileError

_SAME_NAME = (
    "cbrt ceil cos cosh erf exp exp2 expm1 floor hypot log log10 log1p log2 sin sinh tan tanh"
)
_OTHER_NAME = {
    "power": "pow",
    "arccos": "acos",
    "arcsin": "asin",
    "arctan": "atan",
    "arctan2": "atan2",
}
_IN_LIBM = {name: name for name in (*_SAME_NAME.split(), *_OTHER_NAME.values())} | _OTHER_NAME
_REDUCTIONS = {"sum": sum, "min": min, "max": max}


def is_maths(function: Any) -> bool:
    name = getattr(function, "__name__", "")
    is_theirs = function is vars(np).get(name) or function is vars(math).get(name)
    return is_theirs and not isinstance(function, type)


def call(function: Any, arguments: list[Any]) -> Any:
    name, first = function.__name__, arguments[0]
    if isinstance(first, View) and name in _REDUCTIONS and len(arguments) == 1:
        return reductions.over_view(_REDUCTIONS[name], first)
    if any(isinstance(argument, View) for argument in arguments):
        raise CompileError(f"{name}() takes numbers here; index the view, in a loop or a cell rule")
    if name in ("absolute", "fabs"):
        return abs(*arguments)
    if name in ("minimum", "maximum"):
        return reductions.over_items(_REDUCTIONS[name[:3]], arguments)
    if name != "sqrt" and name not in _IN_LIBM:
        raise CompileError(f"the language has no {name}(); if C has, declare it with @external")
    type_ = common_type(*arguments)
    if type_.kind == "scalar" and type_.dtype.kind != "f":
        type_, arguments = REAL, [stage(argument).astype(float) for argument in arguments]
    if name == "sqrt":
        return apply("sqrt", type_, *arguments)
    if type_.kind != "scalar" or len(arguments) != 1 + (
        _IN_LIBM[name] in ("atan2", "hypot", "pow")
    ):
        raise CompileError(f"{name}() takes single numbers, as it does in C")
    symbol, result = _IN_LIBM[name] + "f" * (type_.bits == 32), ir.Var(type_)
    parameters = tuple(ir.Var(type_) for _ in arguments)
    callee = ir.Function(symbol, "", parameters, (type_,), role="external", can_stop=False)
    current().emit(
        ir.Call(callee, inputs=tuple(lower(x, type_) for x in arguments), binds=(result,))
    )
    return Value(result)
