"""Staged scalars, vectors and masks: Python objects whose operators emit IR."""

from collections.abc import Callable
from operator import add, eq, mul, ne, sub
from pathlib import Path
from typing import Any

import numpy as np

from pbgen.compiler import ir
from pbgen.compiler.builder import current
from pbgen.compiler.complexes import COMPLEX, Complex, is_complex, real_dtype
from pbgen.compiler.operations import OPERATIONS, type_of
from pbgen.compiler.types import BOOL, INDEX, REAL, Type, as_dtype, scalar, widens
from pbgen.errors import CompileError

NUMBERS = (bool, int, float, np.number, np.bool_)


def own_type(value: Any) -> Type | None:
    """None for a Python number, which takes the type of what it meets."""
    if isinstance(value, Value):
        return None if isinstance(value, _Either) else value.type
    if is_complex(value):
        raise CompileError("expected a real number, not a complex one")
    if isinstance(value, np.number | np.bool_):
        return scalar(value.dtype)
    if isinstance(value, NUMBERS):
        return None
    raise CompileError(f"expected a number, not {type(value).__name__}")


def common_type(*values: Any) -> Type:
    types = [type_ for type_ in map(own_type, values) if type_]
    if not types or all(type_ == BOOL for type_ in types):
        literals = [getattr(value, "example", value) for value in values if not own_type(value)]
        if any(isinstance(value, float) for value in literals):
            return REAL
        return BOOL if all(isinstance(value, bool) for value in literals) else INDEX
    for candidate in sorted(types, key=lambda type_: type_.kind == "scalar"):
        if all(_converts(type_, candidate) for type_ in types):
            return candidate
    listed = " and ".join(dict.fromkeys(map(str, types)))
    raise CompileError(f"cannot mix {listed}; convert one with astype()")


def _converts(source: Type, target: Type) -> bool:
    broadens = source.kind == "scalar" and target.kind in ("scalar", "vector")
    return source == target or (broadens and widens(source.dtype, target.dtype))


def constant(value: Any, type_: Type) -> ir.Const:
    kind = type_.dtype.kind
    if kind == "f" and type_.kind == "scalar":
        with np.errstate(over="ignore"):
            return ir.Const(type_, float(type_.dtype.type(value)))
    if (
        type_.kind != "scalar"
        or isinstance(value, float)
        or (kind == "b" and value is not bool(value))
    ):
        raise CompileError(f"expected {type_}, not {value!r}")
    if kind != "b" and not np.iinfo(type_.dtype).min <= value <= np.iinfo(type_.dtype).max:
        raise CompileError(f"{value} does not fit in {type_}")
    return ir.Const(type_, value if kind == "b" else int(value))


def lower(value: Any, type_: Type) -> ir.Expr:
    """The IR for `value` as a `type_`, by the conversions that need no spelling out."""
    given = own_type(value)
    if given and not _converts(given, type_):
        raise CompileError(f"expected {type_}, not {given}")
    if type_.kind == "vector" and given != type_:
        return apply("splat", type_, value).node
    if isinstance(value, _Either) and value.type != type_:
        return apply("select", type_, *value.operands).node
    if not isinstance(value, Value):
        return constant(value.item() if given else value, type_)
    return value.node if value.type == type_ else value.astype(type_.dtype).node


def stage(value: Any, type_: Type | None = None) -> "Value":
    return Value(lower(value, type_ or common_type(value)))


def apply(name: str, subject: Type, *operands: Any, **options: Any) -> Any:
    """Emits one operation, after bringing each operand to the type that its signature asks for."""
    letters = OPERATIONS[name].operands
    nodes = [
        lower(x, type_of(k, subject) or subject) for k, x in zip(letters, operands, strict=True)
    ]
    result = current().apply(name, subject, *nodes, **options)
    return result and Value(result)


def either(condition: Any, then: Any, otherwise: Any) -> "Value":
    type_ = common_type(then, otherwise)
    chosen = apply("select", type_, condition, then, otherwise)
    if own_type(then) or own_type(otherwise) or type_ == BOOL:
        return chosen
    return _Either(chosen.node, (condition, then, otherwise))


def fail(kind: str, message: str) -> None:
    current().emit(ir.Fail(kind, message))


def require(condition: Any, kind: str, message: str) -> None:
    """Stops the call with an exception that names the author's line, unless `condition`."""
    builder = current()
    where = builder.position and f"{Path(builder.position.file).name}:{builder.position.line}: "
    if isinstance(condition, Value):
        with builder.when(condition.node, holds=False):
            fail(kind, f"{where or ''}{message}")
    elif not condition:
        raise CompileError(message)


def _with_complex(name: str, left: Any, right: Any) -> Any:
    operators = {"add": add, "subtract": sub, "multiply": mul, "equal": eq, "unequal": ne}
    return operators[name](left, right) if name in operators else NotImplemented


def _binary(name: str, swapped: bool = False, identity: int | None = None) -> Callable[..., Any]:
    def method(self: "Value", other: Any) -> Any:
        if isinstance(other, COMPLEX):
            return _with_complex(name, *((Complex.of(other), self)[:: 1 if swapped else -1]))
        if not isinstance(other, (Value, *NUMBERS)):
            return NotImplemented
        if type(other) is int and other == identity and self.type.dtype.kind in "iu":
            return self
        type_ = common_type(self, other)
        if type_ == BOOL and name in ("add", "subtract", "multiply"):
            type_ = INDEX
        return apply(name, type_, *((other, self) if swapped else (self, other)))

    return method


def _true_divide(left: Any, right: Any) -> Any:
    floats = [type_ for type_ in map(own_type, (left, right)) if type_ and type_.dtype.kind == "f"]
    if len(floats) == 1:
        left, right = (
            stage(x).astype(floats[0].dtype) if own_type(x) else x for x in (left, right)
        )
    type_ = common_type(left, right)
    if type_.kind == "scalar" and type_.dtype.kind != "f":
        left, right, type_ = stage(left).astype(float), stage(right).astype(float), REAL
    return apply("divide", type_, left, right)


def _floor_divide(name: str, left: Any, right: Any) -> Any:
    type_ = common_type(left, right)
    if isinstance(right, int) and right > 0 and right.bit_count() == 1 and type_.dtype.kind != "f":
        return left >> (right.bit_length() - 1) if name == "floordiv" else left & (right - 1)
    require(right != 0, "ZeroDivisionError", "integer division by zero")
    return apply(name, type_, left, right)


def _shift(name: str, value: Any, count: Any) -> Any:
    """The result has the shifted value's type. A run-time count is taken modulo the width."""
    type_ = own_type(value) or common_type(count)
    if isinstance(count, Value) and count.type.kind == "scalar" and count.dtype.kind in "iu":
        count = count.astype(type_.dtype) & (type_.bits - 1)
    elif not isinstance(count, int) or not 0 <= count < type_.bits:
        raise CompileError(f"a shift of {type_} takes one integer from 0 to {type_.bits - 1}")
    return apply(name, type_, value, count)


class Value:
    """A number, vector or mask that is known only at run time."""

    __array_ufunc__ = None  # NumPy scalars leave mixed arithmetic to us

    def __init__(self, node: ir.Expr) -> None:
        self.node = node
        self.type: Type = node.type
        self.dtype = self.type.dtype

    def __repr__(self) -> str:
        return f"<run-time {self.type}>"

    def __bool__(self) -> bool:
        raise CompileError(
            "plain Python cannot branch on a run-time value; "
            "mark this helper @inline or @function, or use select()"
        )

    def __str__(self) -> str:
        raise CompileError("only compile-time values can be made into text")

    def __index__(self) -> int:
        raise CompileError(f"a compile-time integer is needed here, not a run-time {self.type}")

    __add__, __radd__ = _binary("add", identity=0), _binary("add", True, identity=0)
    __sub__, __rsub__ = _binary("subtract", identity=0), _binary("subtract", True)
    __mul__, __rmul__ = _binary("multiply", identity=1), _binary("multiply", True, identity=1)
    __and__, __rand__ = _binary("and"), _binary("and", True)
    __or__, __ror__ = _binary("or"), _binary("or", True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", True)
    __lt__, __gt__ = _binary("less"), _binary("less", True)
    __le__, __ge__ = _binary("at_most"), _binary("at_most", True)
    __eq__, __ne__ = _binary("equal"), _binary("unequal")

    def __truediv__(self, other: Any) -> Any:
        return _true_divide(self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _true_divide(other, self)

    def __pow__(self, power: Any) -> Any:
        if type(power) is not int or power < 1:
            raise CompileError("a power is a positive whole literal; else use sqrt() or np.power()")
        half = self ** (power // 2) if power > 1 else None
        return self if half is None else half * half * self if power % 2 else half * half

    def __floordiv__(self, other: Any) -> Any:
        return _floor_divide("floordiv", self, other)

    def __rfloordiv__(self, other: Any) -> Any:
        return _floor_divide("floordiv", other, self)

    def __mod__(self, other: Any) -> Any:
        return _floor_divide("mod", self, other)

    def __rmod__(self, other: Any) -> Any:
        return _floor_divide("mod", other, self)

    def __lshift__(self, other: Any) -> Any:
        return _shift("shift_left", self, other)

    def __rlshift__(self, other: Any) -> Any:
        return _shift("shift_left", other, self)

    def __rshift__(self, other: Any) -> Any:
        return _shift("shift_right", self, other)

    def __rrshift__(self, other: Any) -> Any:
        return _shift("shift_right", other, self)

    def __neg__(self) -> Any:
        return apply("negate", self.type, self)

    def __invert__(self) -> Any:
        return apply("not" if self.type == BOOL else "invert", self.type, self)

    def __abs__(self) -> Any:
        if self.dtype.kind == "f":
            bits = np.dtype(f"i{self.dtype.itemsize}")
            return (self.view(bits) & np.iinfo(bits).max).view(self.dtype)
        return self if self.dtype.kind == "u" else apply("max", self.type, self, -self)

    def __len__(self) -> int:
        if self.type.kind == "scalar":
            raise CompileError(f"{self.type} has no lanes")
        return self.type.lanes

    def __getitem__(self, lane: int) -> Any:
        return apply("lane", self.type, self, range(len(self))[lane])

    @property
    def real(self) -> "Value":
        return self

    @property
    def imag(self) -> Any:
        return self.dtype.type(0)

    def conjugate(self) -> "Value":
        return self

    def astype(self, dtype: Any) -> Any:
        """Converts each lane. Integers wrap; floats are truncated, and must fit."""
        if as_dtype(dtype).kind == "c" and self.type.kind != "pointer":
            real = self.astype(real_dtype(dtype))
            return Complex(real, stage(0, real.type))
        result = Type(self.type.kind, as_dtype(dtype), self.type.lanes)
        if result.kind == "vector" and result.dtype.kind == "b":
            raise CompileError("there are no vectors of bool; a comparison gives a mask")
        return self if result == self.type else apply("convert", self.type, self, result=result)

    def view(self, dtype: Any) -> Any:
        """The same bits as another dtype. A vector's lanes may split or fuse."""
        dtype = as_dtype(dtype)
        lanes, rest = divmod(self.type.lanes * self.dtype.itemsize, dtype.itemsize)
        if rest or dtype.kind in "bc" or (self.type.kind == "scalar" and lanes != 1):
            raise CompileError(f"cannot view {self.type} as {dtype}")
        if dtype.kind in "iu" and self.dtype.kind in "iu" and self.type.kind == "scalar":
            return self.astype(dtype)
        result = Type(self.type.kind, dtype, lanes)
        return self if result == self.type else apply("reinterpret", self.type, self, result=result)

    def bit_length(self) -> Any:
        magnitude = abs(self).view(f"u{self.dtype.itemsize}")
        return apply("bit_length", magnitude.type, magnitude)

    def bit_count(self) -> Any:
        magnitude = abs(self).view(f"u{self.dtype.itemsize}")
        return apply("bit_count", magnitude.type, magnitude)


class _Either(Value):
    """One of two literals. Like them, it takes the type of what it meets."""

    def __init__(self, node: ir.Expr, operands: tuple[Any, Any, Any]) -> None:
        super().__init__(node)
        self.operands, self.example = operands, 0.0 if self.type == REAL else 0
