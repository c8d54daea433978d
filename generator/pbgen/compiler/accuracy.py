"""Calls of variable-accuracy transforms. Each level is an instance, with its own selector."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pbgen.compiler import ir
from pbgen.compiler.builder import current
from pbgen.compiler.declarations import Knob, Transform, by_name
from pbgen.compiler.domains import Integer
from pbgen.compiler.types import REAL
from pbgen.compiler.values import Value, fail, stage
from pbgen.errors import CompileError


@cache
def _level_knob(callee: Transform) -> Knob:
    assert callee.accuracy
    top = len(callee.accuracy.levels) - 1
    model = 0 if callee.accuracy.advisory else top
    return Knob(f"{callee.name}_level", Integer(0, top), model, by_size=True, sets_accuracy=True)


def measured(transform: Transform, arguments: dict[str, Any]) -> Value:
    assert transform.metric_helper
    available = transform.signature.sizes(arguments) | arguments
    value = transform.metric_helper(**by_name(transform.metric_helper.body, available))
    if not isinstance(value, Value) or value.type.kind != "scalar":
        raise CompileError(f"the metric of {transform.name} must return one number")
    return stage(value.astype(float), REAL)


def call_at_level(
    callee: Transform,
    arguments: dict[str, Any],
    call: Callable[[float], None],
    accuracy: Any = None,
    verify: Any = False,
) -> None:
    """Without an accuracy, the level is the tuner's to choose: only the outermost target counts."""
    assert callee.accuracy
    builder, levels = current(), callee.accuracy.levels
    if not (accuracy is None or isinstance(accuracy, int | float)) or not isinstance(verify, bool):
        raise CompileError("accuracy and verify are compile-time values")
    if accuracy is None and verify:
        raise CompileError("verify needs an accuracy")
    if accuracy is None:
        chosen = builder.host.read_knob(_level_knob(callee))
        for number, level in enumerate(levels):
            with builder.when((chosen == number).node):
                call(level)
        return
    enough = callee.accuracy.levels_from(accuracy)
    if not enough:
        raise CompileError(f"{callee.name} reaches {levels[-1]:g} at best")
    if not verify:
        call(enough[0])
        return
    done = ir.Label()
    with builder.nested() as body:
        for level in enough:
            call(level)
            with builder.when(callee.accuracy.meets(measured(callee, arguments), accuracy).node):
                builder.emit(ir.Jump(done))
        fail("ArithmeticError", f"no level of {callee.name} reaches {accuracy:g} on this input")
    builder.emit(ir.Block(done, bodies=(body,)))
