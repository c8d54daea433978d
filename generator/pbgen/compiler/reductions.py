"""sum(), min() and max() over what only run time can count: a view, or a range."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np

from pbgen.compiler import forms, ir
from pbgen.compiler.builder import current
from pbgen.compiler.types import BOOL, INDEX
from pbgen.compiler.values import Value, apply, common_type, lower, require, stage
from pbgen.compiler.views import View
from pbgen.errors import CompileError


def combiner(function: Any) -> Callable[[Any, Any], Any]:
    name = function.__name__
    return add if function is sum else lambda a, b: apply(name, common_type(a, b), a, b)


def _joined(function: Any, total: Any, item: Any) -> Any:
    """Unlike min(a, b), a reduction keeps every NaN, as NumPy's do."""
    joined = combiner(function)(total, item)
    if function is sum or joined.dtype.kind != "f" or joined.type.kind != "scalar":
        return joined
    return apply("select", joined.type, item != item, item, joined)


def over_items(function: Any, items: list[Any]) -> Any:
    if function is sum or not any(isinstance(item, Value) for item in items):
        return function(items)
    return reduce(partial(_joined, function), items)


def over_range(function: Any, bounds: tuple[Any, Any, Any], item: Callable[[Value], Any]) -> Any:
    """From the first item to the last. As in Python, an empty sum is zero, and min() raises."""
    builder, counter, (start, stop, step) = current(), ir.Var(INDEX), bounds
    if type(step) is not int or step == 0:
        raise CompileError(f"the range under {function.__name__}() needs a compile-time step")
    if function is not sum:
        is_filled = stage(start) < stop if step > 0 else stage(start) > stop
        require(is_filled, "ValueError", f"{function.__name__}() of nothing")
    with builder.nested(repeats=True) as body:
        builder.bind(counter)
        value = item(Value(counter))
        value = value.astype(int) if isinstance(value, Value) and value.type == BOOL else value
        form, region = forms.form_of(value), builder.region
    if not isinstance(form, forms.Number | forms.Group):
        raise CompileError(f"{function.__name__}() takes numbers")
    variables = form.variables(function.__name__)
    for variable in variables:
        first = lower(_neutral(function, variable.type.dtype), variable.type)
        builder.emit(ir.Declare(binds=(variable,), inputs=(first,)))
    with builder.reopened(region):
        total = _joined(function, form.rebuild(map(builder.let, variables)), value)
        for variable, node in zip(variables, form.flatten(total), strict=True):
            builder.emit(ir.Assign(variable, inputs=(node,)))
    inputs = tuple(lower(bound, INDEX) for bound in bounds)
    builder.emit(ir.For(ir.Label(), step > 0, binds=(counter,), inputs=inputs, bodies=(body,)))
    return form.rebuild(map(builder.let, variables))


def _neutral(function: Any, dtype: np.dtype) -> Any:
    ends = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return dtype.type(0 if function is sum else ends[function is min])


def over_view(function: Any, view: Any) -> Any:
    if not isinstance(view, View):
        return view
    view = replace(view, checks_bounds=False)
    return over_range(function, (0, view.shape[0], 1), lambda i: over_view(function, view[i]))
