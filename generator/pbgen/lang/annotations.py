"""Annotations. Those of a transform's parameters, and Static, are read by the compiler."""

from typing import Annotated, Any, TypeAlias

from pbgen.compiler.signature import Mark, T
from pbgen.compiler.views import View

In: TypeAlias = Annotated[View[T], Mark.IN]
Out: TypeAlias = Annotated[View[T], Mark.OUT]
InOut: TypeAlias = Annotated[View[T], Mark.INOUT]
STRIDED = Mark.STRIDED

# A number that a @function is compiled for, instead of being passed.
Static: TypeAlias = Annotated[T, Mark.STATIC]

# Any of these may be known at compile time or at run time, so pbgen checks them and mypy does not.
Scalar: TypeAlias = Any
Vector: TypeAlias = Any
Mask: TypeAlias = Any
