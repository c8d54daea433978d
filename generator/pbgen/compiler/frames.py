"""The interpreter's state for one call of an author's function."""

import ast
import builtins
import difflib
import traceback
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pbgen.compiler import source
from pbgen.compiler.builder import current
from pbgen.errors import CompileError, Position

_OURS = (str(Path(__file__).parents[1]), str(Path(ast.__file__).parent), "<")


@dataclass(frozen=True)
class Unset:
    """Stands for a variable that cannot be read, and says why."""

    reason: str


@dataclass
class Frame:
    file: str
    variables: MutableMapping[str, Any]
    outer: MutableMapping[str, Any]
    arguments: tuple[Any, ...] = ()  # which the caller may still hold
    assigned_at: dict[str, Position] = field(default_factory=dict)

    @classmethod
    def of(cls, function: Callable[..., Any], arguments: dict[str, Any]) -> "Frame":
        code, cells = function.__code__, function.__closure__ or ()
        closure = {
            name: cell.cell_contents for name, cell in zip(code.co_freevars, cells, strict=True)
        }
        outer = ChainMap(closure, function.__globals__, vars(builtins))
        return cls(code.co_filename, dict(arguments), outer, tuple(arguments.values()))

    def inner(self, variables: dict[str, Any]) -> "Frame":
        """For a lambda or a comprehension."""
        return replace(self, variables=variables, outer=ChainMap(self.variables, self.outer))

    def find(self, name: str) -> Any:
        if name in self.variables:
            return self.variables[name]
        return self.outer.get(name, Unset("is not defined"))

    def hint(self, name: str) -> str:
        """For a name that is not defined."""
        known = {*self.variables, *self.outer}
        near = [] if name in known else difflib.get_close_matches(name, known, 1)
        return f"; did you mean '{near[0]}'?" if near else ""

    def at(self, node: ast.AST) -> "_Located":
        """Gives the node's position to what is emitted, and to whatever goes wrong, inside."""
        return _Located(source.position(self.file, node), isinstance(node, ast.Call))


@dataclass(frozen=True, eq=False)
class Closure:
    """A lambda of staged code."""

    frame: Frame
    node: ast.Lambda
    evaluate: Callable[[Frame, ast.expr], Any]

    def __call__(self, *values: Any) -> Any:
        names = [argument.arg for argument in self.node.args.args]
        if len(values) != len(names):
            raise CompileError(f"this lambda takes ({', '.join(names)})")
        return self.evaluate(
            self.frame.inner(dict(zip(names, values, strict=True))), self.node.body
        )

    def captured(self) -> list[Any]:
        names = {node.id for node in ast.walk(self.node) if isinstance(node, ast.Name)}
        return [self.frame.find(n) for n in sorted(names - {a.arg for a in self.node.args.args})]


class _Located:
    """Entered for every node that is evaluated, so it is a class: a generator costs more."""

    def __init__(self, here: Position, is_call: bool) -> None:
        self.here, self.is_call, self.builder = here, is_call, current()

    def __enter__(self) -> None:
        self.before, self.builder.position = self.builder.position, self.here

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.builder.position = self.before
        if isinstance(error, CompileError):
            if not error.positions or self.is_call:
                _locate(error, error, self.here)
        elif isinstance(error, RecursionError):
            message = "this nests too deeply; only a @function can recurse"
            raise CompileError(message, self.here) from None
        elif isinstance(error, Exception):
            wrapped = CompileError(f"{type(error).__name__}: {error}")
            raise _locate(wrapped, error, self.here) from error


def authors_positions(error: BaseException) -> list[Position]:
    """The lines of plain Python that an exception came through, the innermost first."""
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return [Position.of_frame(frame) for frame in frames if not is_ours(frame.filename)]


def is_ours(file: str) -> bool:
    return file.startswith(_OURS) or "site-packages" in file


def _locate(error: CompileError, cause: Exception, here: Position) -> CompileError:
    for position in (*authors_positions(cause), here):
        if not any(
            (old.file, old.line) == (position.file, position.line) for old in error.positions
        ):
            error.positions.append(position)
    return error
