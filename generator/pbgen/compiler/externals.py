"""Calls of an author's own C functions."""

import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from pbgen.compiler import ir, source
from pbgen.compiler.builder import current
from pbgen.compiler.declarations import Body, Staged
from pbgen.compiler.signature import Mark
from pbgen.compiler.types import Type, pointer, scalar
from pbgen.compiler.values import Value, lower
from pbgen.compiler.views import View, is_unit
from pbgen.errors import CompileError


def _type(annotation: Any) -> Type:
    is_array = get_origin(annotation) is Annotated
    element = get_args(get_args(annotation)[0])[0] if is_array else annotation
    if not isinstance(element, type) or (not is_array and scalar(element).dtype.kind == "c"):
        raise CompileError("a C function takes real numbers, and arrays such as In[np.float32]")
    return pointer(element) if is_array else scalar(element)


@dataclass(frozen=True, eq=False)
class External(Staged):
    body: Body  # whose name and annotations are the C function's
    file: Path | None
    libraries: tuple[str, ...]

    def __post_init__(self) -> None:
        try:
            if not self.body.__name__.isascii():
                raise CompileError("a C function's name is ASCII")
            if self.file and not self.file.is_file():
                raise CompileError(f"there is no file {self.file}")
            self.prototype()
        except CompileError as error:
            raise CompileError(error.message, source.position_of(self.body)) from None

    @property
    def annotations(self) -> dict[str, Any]:
        return inspect.get_annotations(self.body, eval_str=True)

    @property
    def read_only(self) -> list[bool]:
        notes = (self.annotations[name] for name in inspect.signature(self.body).parameters)
        return [Mark.IN in getattr(note, "__metadata__", ()) for note in notes]

    def prototype(self) -> ir.Function:
        names, returned = inspect.signature(self.body).parameters, self.annotations.get("return")
        parameters = tuple(ir.Var(_type(self.annotations.get(name)), name) for name in names)
        results = () if returned is None else (_type(returned),)
        if any(type_.kind == "pointer" for type_ in results):
            raise CompileError("a C function returns a number, or nothing")
        name = self.body.__name__
        return ir.Function(name, "", parameters, results, role="external", can_stop=False)

    def call(self, arguments: dict[str, Any]) -> Any:
        function, inputs = self.prototype(), []
        for parameter in function.parameters:
            value, annotation = arguments[parameter.name], self.annotations[parameter.name]
            if parameter.type.kind == "pointer":
                if not (isinstance(value, View) and is_unit(value.strides[-1])):
                    raise CompileError(
                        f"'{parameter.name}' must be a view whose last axis is dense"
                    )
                if Mark.IN not in annotation.__metadata__:
                    value.require_writable()
                value = value.address
            inputs.append(lower(value, parameter.type))
        results = tuple(map(ir.Var, function.results))
        current().emit(ir.Call(function, inputs=tuple(inputs), binds=results))
        return Value(*results) if results else None
