"""Knobs and selectors at run time: constants in a wheel, and tables of doubles while tuning.

Each layout is written here once, as the code that reads it beside the code that fills it.
"""

import math
from collections.abc import Callable, Container, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any

import numpy as np

from pbgen.compiler import ir
from pbgen.compiler.builder import current
from pbgen.compiler.cases import MAX_CASES, MAX_STEPS, Case, Config, Steps
from pbgen.compiler.declarations import Knob
from pbgen.compiler.domains import Enum, Float, Integer, Permutation
from pbgen.compiler.printer import identifier
from pbgen.compiler.space import Instance, Options, Space
from pbgen.compiler.types import BOOL, INDEX, REAL, Type
from pbgen.compiler.values import Value, apply, common_type, stage
from pbgen.compiler.views import View, dense_view
from pbgen.errors import CompileError

SIZE_CLASSES = 64

Measure = Callable[[str], Value]  # the value of one of the selector's tests
Attempt = Callable[[str], None]  # tries a choice, and leaves the selector if it applied


def symbol(key: str) -> str:
    return f"table_{identifier(key)}"


def _table(key: str, length: int) -> View:
    return dense_view(apply("table", REAL, attribute=symbol(key)), (length,))


def _width(knob: Knob) -> int:
    return knob.domain.length if isinstance(knob.domain, Permutation) and not knob.static else 1


def _knob_length(knob: Knob) -> int:
    return MAX_STEPS * (1 + _width(knob)) if knob.by_size else _width(knob)


def _type(knob: Knob) -> Type:
    if isinstance(knob.domain, Enum):
        if any(isinstance(option, str) for option in knob.domain.options):
            raise CompileError(f"the knob '{knob.name}' has words for values, so it must be static")
        return common_type(*knob.domain.options)
    return (
        REAL if isinstance(knob.domain, Float) and not isinstance(knob.domain, Integer) else INDEX
    )


def _knob_row(knob: Knob, value: Any) -> list[Any]:
    """One value; or for each step the size where it starts, and then its value. A static knob may
    hold anything, so its table has the value's number."""
    if knob.static:
        return [list(knob.domain.values() or ()).index(value)]
    if not isinstance(value, Steps):
        return list(np.atleast_1d(value))
    return [x for start, step in value.starts.items() for x in (start, *_knob_row(knob, step))]


def holds(knob: Knob, key: str, value: Any) -> Value:
    """Whether a static knob is set to `value`."""
    return _table(key, 1)[0] == _knob_row(knob, value)[0]


def read_knob(knob: Knob, key: str, config: Config | None, size: Callable[[], Value]) -> Any:
    width, type_ = _width(knob), _type(knob)
    if config is None:
        table = _table(key, _knob_length(knob))
        row = [table[k] for k in range(len(table))]
    else:
        row = [np.asarray(number).item() for number in _knob_row(knob, config[key])]

    def typed(numbers: Sequence[Any]) -> list[Any]:
        return [x.astype(type_.dtype) if isinstance(x, Value) else stage(x, type_) for x in numbers]

    values = typed(row[knob.by_size :][:width])
    for at in range(1 + width, len(row), 1 + width) if knob.by_size else ():
        reached = (size() if config else size().astype(float)) >= row[at]
        later = typed(row[at + 1 : at + 1 + width])
        values = [
            apply("select", type_, reached, *pair) for pair in zip(later, values, strict=True)
        ]
    return tuple(values) if isinstance(knob.domain, Permutation) else values[0]


def _selector_length(instance: Instance) -> int:
    return MAX_CASES * (SIZE_CLASSES + 1 + 2 * len(instance.transform.tests))


def _selector_table(options: Options, config: Config) -> np.ndarray:
    """First, for each bit length of the size, where the rows that may apply start; so a long
    selector is timed almost as it will run when frozen. Then a row for each case: the number of
    its choice, and the range of every test."""
    transform, names, rows = options.instance.transform, list(options.choices), []
    for case in options.cases(config):
        given = {c.test: (c.low, c.high) for c in case.conditions}
        ranges = (given.get(test, (-math.inf, math.inf)) for test in transform.tests)
        rows.append([names.index(case.value), *chain.from_iterable(ranges)])
    table, column = np.array(rows), 1 + 2 * transform.tests.index(transform.main_size)
    ends = 2.0 ** np.arange(SIZE_CLASSES)[:, None]
    excluded = (table[:, column] >= ends) | (table[:, column + 1] <= ends // 2)
    index = np.zeros((SIZE_CLASSES, MAX_CASES))
    index[:, : len(rows)] = index.size + np.argsort(excluded, kind="stable") * table.shape[1]
    return np.concatenate([index.ravel(), table.ravel()])


def select_by_table(
    instance: Instance, choices: Sequence[str], measure: Measure, attempt: Attempt
) -> None:
    builder, transform, label = current(), instance.transform, ir.Label()
    table, turn = _table(instance.key("selector"), _selector_length(instance)), ir.Var(INDEX, "k")
    starts = table[measure(transform.main_size).bit_length() * MAX_CASES :]
    with builder.nested(repeats=True) as body:
        builder.bind(turn)
        row = table[starts[Value(turn)].astype(int) :]
        for k, test in enumerate(transform.tests):
            low, high = row[1 + 2 * k], row[2 + 2 * k]
            with builder.when(((low > -math.inf) | (high < math.inf)).node):
                value = measure(test).astype(float)
                with builder.when(((value >= low) & (value < high)).node, holds=False):
                    builder.emit(ir.Jump(label, again=True))
        chosen = row[0].astype(int)
        for number, name in enumerate(choices):
            with builder.when((chosen == number).node):
                attempt(name)
    bounds = tuple(stage(bound).node for bound in (0, MAX_CASES, 1))
    builder.emit(ir.For(label, True, binds=(turn,), inputs=bounds, bodies=(body,)))


def select_by_case(
    case: Case, features: Container[str], measure: Measure, attempt: Callable[[], None]
) -> None:
    with ExitStack() as conditions:
        for condition in sorted(case.conditions, key=lambda c: c.test in features):
            value = measure(condition.test)
            exact: Callable[[float], float] = float if value.type == REAL else math.ceil
            value = value.astype(int) if value.type == BOOL else value
            if condition.low > -math.inf:
                conditions.enter_context(current().when((value >= exact(condition.low)).node))
            if condition.high < math.inf:
                conditions.enter_context(current().when((value < exact(condition.high)).node))
        attempt()


def lengths(space: Space) -> dict[str, int]:
    found = {}
    for options in space.values():
        key = options.instance.key
        found[symbol(key("selector"))] = _selector_length(options.instance)
        found |= {symbol(key(name)): _knob_length(knob) for name, knob in options.knobs.items()}
    return found


def contents(options: Options, config: Config) -> dict[str, np.ndarray]:
    """One instance's tables. A step that is not in use starts at infinity."""
    key = options.instance.key
    found = {symbol(key("selector")): _selector_table(options, config)}
    for name, knob in options.knobs.items():
        row = [float(number) for number in _knob_row(knob, config[key(name)])]
        unused = [math.inf, *[0.0] * _width(knob)] * MAX_STEPS
        found[symbol(key(name))] = np.array(row + unused)[: _knob_length(knob)]
    return found
