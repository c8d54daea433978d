"""Declares transforms, helpers and knobs."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from pbgen.compiler.declarations import UNTRAINED, Body, Helper, Knob, Training, Transform
from pbgen.compiler.domains import Domain
from pbgen.compiler.space import SELECTOR_PARTS
from pbgen.compiler.types import as_dtype
from pbgen.errors import CompileError

F = TypeVar("F", bound=Body)


def transform(
    *, dtypes: Iterable[Any], training: Training = UNTRAINED, size: Body | None = None
) -> Callable[[Body], Transform]:
    """Declares what is computed, once for each of the dtypes that T stands for. `size` is a
    function of the arrays' sizes, by name, that selectors are to step by."""
    if not isinstance(training, Training):
        raise CompileError("training must be a Training")
    if size is not None and not (inspect.isfunction(size) and size.__name__.isidentifier()):
        raise CompileError("size must be a function with a name, which profiles will use")
    resolved = [as_dtype(dtype) for dtype in dtypes]
    return lambda declaration: Transform(declaration, resolved, training, size)


def inline(body: F) -> F:
    """A helper with run-time control flow, staged anew where it is called."""
    return cast(F, Helper(body, inline=True))


def function(body: F) -> F:
    """A helper that becomes one C function for each list of argument types. It may recurse."""
    return cast(F, Helper(body, inline=False))


def knob(
    name: str,
    domain: Domain,
    model: Any,
    *,
    static: bool = False,
    by_size: bool = False,
    constraint: Callable[..., bool] | None = None,
    of: Transform | None = None,
) -> Any:
    """A value for the tuner to choose, separately for each transform and dtype that reads it; or
    for each dtype `of` one transform, whichever reads it.

    `model` is the starting value, or a formula for it over `machine` and `dtype`. A static knob is
    a Python value, and each of its values makes a variant of the rule or @function that reads it.
    """
    if not (name.isascii() and name.isidentifier()) or name in (*SELECTOR_PARTS, "selector"):
        raise CompileError(f"'{name}' cannot be the name of a knob")
    if not isinstance(domain, Domain):
        raise CompileError("a knob's domain is such as Integer(1, 8) or Enum(1, 2)")
    if not callable(model) and model not in domain:
        raise CompileError(f"the knob '{name}' starts at {model!r}, which is outside {domain}")
    if static and by_size:
        raise CompileError("a static knob needs no by_size: selectors choose among its variants")
    if of is not None and (by_size or not isinstance(of, Transform)):
        raise CompileError("`of` is a transform, and a knob that it shares cannot vary by size")
    return Knob(name, domain, model, static, by_size, constraint, of)
