"""A transform's parameters, as its annotations declare them."""

import inspect
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import Annotated, Any, TypeVar

import numpy as np

from pbgen.compiler import forms, ir, source
from pbgen.compiler.complexes import Complex, real_dtype
from pbgen.compiler.sizes import Ghost, Size
from pbgen.compiler.types import INDEX, scalar
from pbgen.compiler.values import Value, apply
from pbgen.compiler.views import View
from pbgen.errors import CompileError

T = TypeVar("T")
ComplexT = TypeVar("ComplexT")  # the complex numbers whose parts are T
RealT = TypeVar("RealT")  # the parts of T


class Mark(Enum):
    IN = "in"
    OUT = "out"
    INOUT = "inout"
    STRIDED = "strided"  # otherwise the last axis is dense
    STATIC = "static"


@dataclass(frozen=True)
class MayBe:
    """Declares that an output may be the very same array as this input."""

    input: str


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: Any  # of an array's elements, or of the scalar or record
    access: Mark | None = None  # None unless it is an array
    shape: tuple[Size, ...] = ()
    strided: bool = False
    may_be: str | None = None
    ghost: Ghost = field(default_factory=Ghost)

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(size.name for size in self.shape)

    @property
    def is_generic(self) -> bool:
        return self.annotation is T or self.annotation is ComplexT

    def dtype(self, generic: np.dtype) -> np.dtype:
        return _dtype(self.annotation, generic)

    def form(self, dtype: np.dtype) -> forms.Form:
        form = scalar_form(self.annotation, dtype)
        if self.access is None:
            return form
        if hasattr(self.annotation, "_fields"):
            raise CompileError("an array holds numbers, not records")
        unit = (False,) * (len(self.sizes) - 1) + (not self.strided,)
        return forms.Array(scalar(_dtype(self.annotation, dtype)), unit, self.access is not Mark.IN)


def _dtype(annotation: Any, dtype: np.dtype) -> np.dtype:
    if annotation is T or annotation is Any:
        return dtype
    if annotation is RealT:
        return real_dtype(dtype)
    if annotation is ComplexT:
        return np.promote_types(dtype, np.complex64)
    kinds = int | float | complex | np.number | np.bool_
    if isinstance(annotation, type) and issubclass(annotation, kinds):
        return np.dtype(annotation)
    raise CompileError("a parameter is an Annotated array, a number or a NamedTuple of numbers")


def scalar_form(annotation: Any, dtype: np.dtype) -> forms.Form:
    if hasattr(annotation, "_fields"):
        fields = typing.get_type_hints(annotation).values()
        return forms.Group(annotation, tuple(scalar_form(own, dtype) for own in fields))
    own = _dtype(annotation, dtype)
    part = forms.Number(scalar(real_dtype(own)))
    return forms.Group(Complex, (part, part)) if own.kind == "c" else part


def _parameter(name: str, annotation: Any) -> Parameter:
    if typing.get_origin(annotation) is not Annotated:
        return Parameter(name, annotation)
    view, *notes = typing.get_args(annotation)
    sizes = tuple(Size.of(note) for note in notes if isinstance(note, Size | int))
    if typing.get_origin(view) is not View or not sizes:
        raise CompileError("an array is declared with its sizes, as in Annotated[In[T], n]")
    may_be = next((note.input for note in notes if isinstance(note, MayBe)), None)
    ghost = next((note for note in notes if isinstance(note, Ghost)), Ghost())
    ghost.for_axes(len(sizes))
    element, strided = typing.get_args(view)[0], Mark.STRIDED in notes
    return Parameter(name, element, notes[0], sizes, strided, may_be, ghost)


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]

    @classmethod
    def of(cls, function: Callable[..., Any]) -> "Signature":
        annotations = inspect.get_annotations(function, eval_str=True)
        parameters: list[Parameter] = []
        for node in source.syntax(function).args.args:
            try:
                parameter = _parameter(node.arg, annotations.get(node.arg))
                parameter.form(np.dtype(int))
                if parameter.may_be not in (None, *(p.name for p in parameters if p.access)):
                    raise CompileError(f"'{parameter.may_be}' is not an earlier array")
            except CompileError as error:
                error.positions.append(source.position(function.__code__.co_filename, node))
                raise
            parameters.append(parameter)
        if not any(p.access and p.is_generic for p in parameters):
            raise CompileError("a transform needs an array of T", source.position_of(function))
        signature = cls(tuple(parameters))
        for size in signature.formulas.values():
            for name in set(size.names) - set(signature.size_names):
                message = f"'{size.formula}' needs {name}, which is not itself the size of an array"
                raise CompileError(message, source.position_of(function))
        return signature

    @property
    def formulas(self) -> dict[str, Size]:
        """The sizes that follow from others."""
        return {s.name: s for p in self.parameters for s in p.shape if s.formula != s.name}

    @property
    def last_size(self) -> str:
        """The first array's, unless that is a constant."""
        sizes = [size for p in self.parameters for size in p.shape[::-1]]
        return next((size for size in sizes if size.names), sizes[0]).name

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def size_names(self) -> list[str]:
        return list(dict.fromkeys(size for p in self.parameters for size in p.sizes))

    def dtype_of(self, arguments: dict[str, Any]) -> np.dtype:
        first = next(p for p in self.parameters if p.access and p.is_generic)
        if not isinstance(view := arguments[first.name], View):
            raise CompileError(f"'{first.name}' must be a view")
        return view.dtype if first.annotation is T else real_dtype(view.dtype)

    def extents(self, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        """Each size's name and value, once for every array that has it."""
        for parameter in self.parameters:
            if parameter.sizes:
                yield from zip(parameter.sizes, arguments[parameter.name].shape, strict=True)

    def sizes(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return dict(reversed(list(self.extents(arguments))))

    def variables(self, dtype: np.dtype) -> tuple[list[ir.Var], dict[str, Any]]:
        """The C parameters, each size among them once, and the arguments that they make up."""
        sizes: dict[str, ir.Var] = {}
        variables: list[ir.Var] = []
        arguments = {}
        for parameter in self.parameters:
            form = parameter.form(dtype)
            own = form.variables(parameter.name)
            for axis, size in enumerate(parameter.sizes, 1):
                own[axis] = sizes.setdefault(size, ir.Var(own[axis].type, size))
            variables += own
            arguments[parameter.name] = form.rebuild(iter(own))
        return list(dict.fromkeys(variables)), arguments

    def flatten(self, dtype: np.dtype, arguments: dict[str, Any]) -> list[ir.Expr]:
        """The values for `variables`."""
        nodes: dict[object, ir.Expr] = {}
        for parameter in self.parameters:
            try:
                flat = parameter.form(dtype).flatten(arguments[parameter.name])
            except CompileError as error:
                raise CompileError(f"argument '{parameter.name}': {error.message}") from None
            sizes = dict(enumerate(parameter.sizes, 1))
            for index, node in enumerate(flat):
                nodes.setdefault(sizes.get(index, (parameter.name, index)), node)
        return list(nodes.values())

    def agreement(self, arguments: dict[str, Any]) -> Iterator[tuple[Value | bool, str]]:
        """The conditions under which the arrays' shapes fit each other."""
        sizes = self.sizes(arguments)
        for name, extent in self.extents(arguments):
            if extent is not sizes[name]:
                yield extent == sizes[name], f"the arrays disagree on the size {name}"
        for name, size in self.formulas.items():
            wanted = apply("max", INDEX, size.given(sizes), 0)
            yield wanted == sizes[name], f"an array's size is not {size.formula}, as declared"
