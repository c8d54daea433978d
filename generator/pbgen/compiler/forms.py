"""Takes views, tuples and records apart into the flat values that C variables hold, and back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pbgen.compiler import ir
from pbgen.compiler.complexes import COMPLEX, Complex, is_complex
from pbgen.compiler.types import INDEX, Type, pointer
from pbgen.compiler.values import NUMBERS, Value, common_type, lower
from pbgen.compiler.views import View, is_unit
from pbgen.errors import CompileError


@dataclass(frozen=True)
class Number:
    type: Type

    def __str__(self) -> str:
        return str(self.type)

    def variables(self, name: str) -> list[ir.Var]:
        return [ir.Var(self.type, name)]

    def flatten(self, value: Any) -> list[ir.Expr]:
        return [lower(value, self.type)]

    def rebuild(self, nodes: Iterator[ir.Expr]) -> Any:
        return Value(next(nodes))


@dataclass(frozen=True)
class Array:
    element: Type
    unit: tuple[bool, ...]  # for each axis, whether its stride is known to be 1
    writable: bool

    def __str__(self) -> str:
        words = ["writable"] * self.writable + ["dense"] * any(self.unit)
        return " ".join([*words, f"{len(self.unit)}-D view of {self.element}"])

    def variables(self, name: str) -> list[ir.Var]:
        axes = range(len(self.unit))
        suffixes = [f"len{k or ''}" for k in axes] + [f"step{k}" for k in axes if not self.unit[k]]
        address = ir.Var(pointer(self.element.dtype), name)
        return [address, *(ir.Var(INDEX, f"{name}_{suffix}") for suffix in suffixes)]

    def flatten(self, value: Any) -> list[ir.Expr]:
        given = form_of(value)
        if not isinstance(given, Array) or self.meet(given) != self:
            raise CompileError(f"expected a {self}, not a {given}")
        if self.writable:
            value.require_writable()  # which is how a cell rule's slice learns that it is written
        strides = [step for step, unit in zip(value.strides, self.unit, strict=True) if not unit]
        return [value.address.node, *(lower(x, INDEX) for x in (*value.shape, *strides))]

    def rebuild(self, nodes: Iterator[ir.Expr]) -> Any:
        address, *shape = (Value(next(nodes)) for _ in range(1 + len(self.unit)))
        strides = tuple(1 if unit else Value(next(nodes)) for unit in self.unit)
        return View(address, tuple(shape), strides, self.writable)

    def meet(self, other: "Array") -> "Array | None":
        """The most that is known of a view that may be either."""
        if (self.element, len(self.unit)) != (other.element, len(other.unit)):
            return None
        unit = tuple(a and b for a, b in zip(self.unit, other.unit, strict=True))
        return replace(self, unit=unit, writable=self.writable and other.writable)


@dataclass(frozen=True)
class Group:
    """A tuple, a named tuple or a list."""

    container: Any
    parts: tuple["Form", ...]

    def __str__(self) -> str:
        return f"{self.container.__name__} of ({', '.join(map(str, self.parts))})"

    def variables(self, name: str) -> list[ir.Var]:
        fields = getattr(self.container, "_fields", range(len(self.parts)))
        pairs = zip(fields, self.parts, strict=True)
        return [variable for field, part in pairs for variable in part.variables(f"{name}_{field}")]

    def flatten(self, value: Any) -> list[ir.Expr]:
        if self.container is Complex and isinstance(value, (Value, *NUMBERS, *COMPLEX)):
            value = Complex.of(value)
        if type(value) is not self.container or len(value) != len(self.parts):
            raise CompileError(f"expected a {self}, not {form_of(value)}")
        pairs = zip(self.parts, value, strict=True)
        return [node for part, item in pairs for node in part.flatten(item)]

    def rebuild(self, nodes: Iterator[ir.Expr]) -> Any:
        items = [part.rebuild(nodes) for part in self.parts]
        return getattr(self.container, "_make", self.container)(items)


@dataclass(frozen=True, eq=False)
class Fixed:
    """An object that exists only at compile time."""

    value: Any

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Fixed) and type(other.value) is type(self.value)
        return alike and (other.value is self.value or bool(other.value == self.value))  # type: ignore[attr-defined]

    def __str__(self) -> str:
        return f"the compile-time value {self.value!r}"

    def variables(self, name: str) -> list[ir.Var]:
        return []

    def flatten(self, value: Any) -> list[ir.Expr]:
        if Fixed(value) != self:
            raise CompileError(f"expected {self}, not {form_of(value)}")
        return []

    def rebuild(self, nodes: Iterator[ir.Expr]) -> Any:
        return self.value


Form = Number | Array | Group | Fixed


def form_of(value: Any) -> Form:
    if isinstance(value, COMPLEX):
        return Group(Complex, (Number(common_type(value.real)),) * 2)
    if isinstance(value, (Value, *NUMBERS)):
        return Number(common_type(value))
    if isinstance(value, View):
        return Array(value.address.type.element, tuple(map(is_unit, value.strides)), value.writable)
    if isinstance(value, tuple | list):
        return Group(type(value), tuple(map(form_of, value)))
    return Fixed(value)


def common_form(values: Sequence[Any]) -> Form:
    """A form for all of the values if there is one, and otherwise the first value's."""
    if any(map(is_complex, values)):
        numbers = (Value, *NUMBERS, *COMPLEX)
        values = [Complex.of(value) if isinstance(value, numbers) else value for value in values]
    first, *others = forms = [form_of(value) for value in values]
    if any(type(other) is not type(first) for other in others):
        return first
    if isinstance(first, Number):
        return Number(common_type(*values))
    if isinstance(first, Group) and len({len(value) for value in values}) == 1:
        return Group(first.container, tuple(map(common_form, zip(*values, strict=True))))
    for other in forms:
        if isinstance(first, Array) and isinstance(other, Array):
            first = first.meet(other) or first
    return first


def is_staged(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return any(map(is_staged, value))
    return isinstance(value, Value | View)
