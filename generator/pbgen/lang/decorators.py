"""Declares transforms, helpers and knobs."""

import inspect
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from pbgen.compiler.declarations import Body, Helper, Knob, Transform
from pbgen.compiler.domains import Domain
from pbgen.compiler.externals import External
from pbgen.compiler.space import SELECTOR_PARTS
from pbgen.compiler.training import UNTRAINED, Accuracy, Training
from pbgen.compiler.types import as_dtype
from pbgen.errors import CompileError

F = TypeVar("F", bound=Body)
_MODEL_NAMES = ("machine", "dtype", "level")
_RESERVED = ("selector", "metric", "verified")


def transform(
    *,
    dtypes: Iterable[Any],
    training: Training = UNTRAINED,
    size: Body | None = None,
    accuracy: Accuracy | None = None,
    schedules: tuple[str, ...] = (),
) -> Callable[[Body], Transform]:
    """Declares what is computed, once for each of the dtypes that T stands for. `size` is a
    function of the arrays' sizes, by name, that selectors are to step by. `schedules` names those
    that its cell rules are offered under, if not all."""
    if not isinstance(training, Training):
        raise CompileError("training must be a Training")
    if size is not None and not (inspect.isfunction(size) and size.__name__.isidentifier()):
        raise CompileError("size must be a function with a name, which profiles will use")
    if accuracy is not None and not (isinstance(accuracy, Accuracy) and training.typical):
        raise CompileError("accuracy must be an Accuracy, and needs a Training to be tuned on")
    resolved = [as_dtype(dtype) for dtype in dtypes]
    return lambda declaration: Transform(declaration, resolved, training, size, accuracy, schedules)


def inline(body: F) -> F:
    """A helper with run-time control flow, staged anew where it is called."""
    return cast(F, Helper(body, inline=True))


def function(body: F) -> F:
    """A helper that becomes one C function for each list of argument types. It may recurse."""
    return cast(F, Helper(body, inline=False))


def cached(body: F) -> F:
    """A @function of integers whose results are kept for later calls, from any thread. They are
    numbers, and views of `lasting` arrays, which must not be changed afterwards."""
    return cast(F, Helper(body, inline=False, cached=True))


def external(file: str | None = None, *, libraries: Iterable[str] = ()) -> Callable[[F], F]:
    """Declares a C function by its name and annotations. It is defined in `file`, beside
    this module, or in one of the libraries. An array is passed as its first element's address."""
    names = tuple(libraries)
    if not (file is None or isinstance(file, str)) or isinstance(libraries, str):
        raise CompileError('write @external("file.c"), or @external(libraries=["m"])')
    if not all(isinstance(name, str) and re.fullmatch(r"\w[\w.+-]*", name) for name in names):
        raise CompileError('a library is named as for the linker: "m" for libm')

    def declare(body: F) -> F:
        path = Path(body.__code__.co_filename).parent / file if file else None
        return cast(F, External(body, path, names))

    return declare


def accuracy_variable(name: str, domain: Domain, model: Any = None) -> Any:
    """A knob of which more is slower and more accurate. It is tuned for each level and size, and
    until then is at its greatest, or else at a `model`, whose formula may name the `level`."""
    if not (isinstance(domain, Domain) and domain.ordered):
        raise CompileError("an accuracy variable has a range, such as Integer(1, 8)")
    model = domain.at(1) if model is None else model
    return replace(knob(name, domain, model, by_size=True), sets_accuracy=True)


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
    if not (name.isascii() and name.isidentifier()) or name in (*SELECTOR_PARTS, *_RESERVED):
        raise CompileError(f"'{name}' cannot be the name of a knob")
    if not isinstance(domain, Domain):
        raise CompileError("a knob's domain is such as Integer(1, 8) or Enum(1, 2)")
    if not callable(model) and model not in domain:
        raise CompileError(f"the knob '{name}' starts at {model!r}, which is outside {domain}")
    if callable(model) and inspect.signature(model).parameters.keys() - {*_MODEL_NAMES}:
        raise CompileError(f"only these are available to a model: {', '.join(_MODEL_NAMES)}")
    if static and by_size:
        raise CompileError("a static knob needs no by_size: selectors choose among its variants")
    if of is not None and (by_size or not isinstance(of, Transform) or of.accuracy):
        raise CompileError("`of` is an exact transform, and its shared knobs cannot vary by size")
    return Knob(name, domain, model, static, by_size, constraint, of)
