"""NumPy-style functions for a family that has no public/functions.py."""

import inspect
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, Template

from pbgen.build.files import resource
from pbgen.compiler import source
from pbgen.compiler.declarations import Transform
from pbgen.compiler.signature import ComplexT, Mark, Parameter, RealT, T
from pbgen.compiler.space import instances_of
from pbgen.errors import CompileError

_HINTS = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex"}
_OWN_KEYWORDS = ("out", "accuracy", "verify")


@dataclass(frozen=True)
class Wrapper:
    """What the template needs to know of a transform."""

    transform: Transform

    def __post_init__(self) -> None:
        names = [p.name for p in self.inputs] + self.transform.signature.size_names
        for name in (n for n in names if n in _OWN_KEYWORDS or n[0] == "_" or names.count(n) > 1):
            message = f"the function that users call cannot have an input or a size named '{name}'"
            raise CompileError(message, source.position_of(self.transform.declaration))

    @property
    def docstring(self) -> str:
        return repr(
            inspect.getdoc(self.transform.declaration) or f"Computes {self.transform.name}."
        )

    @property
    def inputs(self) -> list[Parameter]:
        return [p for p in self.transform.signature.parameters if p.access is not Mark.OUT]

    @property
    def outputs(self) -> list[Parameter]:
        return [p for p in self.transform.signature.parameters if p.access is Mark.OUT]

    @property
    def results(self) -> list[Parameter]:
        return [
            p for p in self.transform.signature.parameters if p.access in (Mark.OUT, Mark.INOUT)
        ]

    @property
    def generic(self) -> list[str]:
        """The inputs that decide the dtype."""
        return [
            f"_calls.real_part({p.name})" if p.annotation is ComplexT else p.name
            for p in self.inputs
            if p.is_generic or p.annotation is Any
        ]

    @property
    def sources(self) -> dict[str, str]:
        """Where each size comes from. The caller gives those that no input has."""
        found: dict[str, str] = {}
        for p in self.inputs:
            for axis, size in enumerate(p.shape):
                found.setdefault(size.name, f"{p.name}.shape[{axis}]")
        return {k: v for k, v in found.items() if k not in self.transform.signature.formulas}

    @property
    def asked(self) -> list[str]:
        signature = self.transform.signature
        return [n for n in signature.size_names if n not in {*self.sources, *signature.formulas}]

    @property
    def kernels(self) -> dict[str, dict[float | None, str]]:
        return {
            dtype.name: {own.level: own.name for own in instances_of(self.transform, dtype)}
            for dtype in self.transform.dtypes
        }

    def hint(self, p: Parameter) -> str:
        if p.access:
            return "ArrayLike" if p.access is Mark.IN else "NDArray[Any]"
        if hasattr(p.annotation, "_fields"):
            return "tuple[Any, ...]"
        return _HINTS[max((p.dtype(own).kind for own in self.transform.dtypes), key="biufc".index)]

    def dtype(self, p: Parameter) -> str:
        if p.annotation is ComplexT:
            return "_calls.complex_of(_dtype)"
        if p.annotation is RealT:
            return "_dtype.type().real.dtype"
        is_generic = p.annotation is T or not isinstance(p.annotation, type)
        return "_dtype" if is_generic else repr(p.dtype(self.transform.dtypes[0]).name)


def functions_for(transforms: list[Transform]) -> str:
    text = (resource("dist_templates") / "package" / "functions.py.j2").read_text()
    template = Template(text, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return template.render(wrappers=list(map(Wrapper, transforms)), IN=Mark.IN) + "\n"
