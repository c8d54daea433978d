"""Finds the syntax tree of an author's function."""

import ast
import inspect
import linecache
from functools import lru_cache, partial
from types import CodeType
from typing import Any

from pbgen.errors import CompileError, Position


@lru_cache(maxsize=1 << 16)
def position(file: str, node: Any) -> Position:
    stop = node.end_col_offset if node.end_lineno == node.lineno else None
    return Position(file, node.lineno, node.col_offset, stop)


def position_of(function: Any) -> Position:
    return position(function.__code__.co_filename, syntax(function))


def syntax(function: Any) -> ast.FunctionDef | ast.Lambda:
    return _syntax(function.__code__.co_filename, function.__code__)


@lru_cache(maxsize=4096)
def _syntax(file: str, code: CodeType) -> ast.FunctionDef | ast.Lambda:
    found = _functions("".join(linecache.getlines(file))).get(code.co_firstlineno, [])
    # Several lambdas can start on one line: ours is the innermost that holds all of our code.
    spans = [(line, column) for line, _, column, end in code.co_positions() if line and end]
    lambdas = [
        node
        for node in found
        if isinstance(node, ast.Lambda)
        and all(_start(node.body) <= span <= _end(node) for span in spans)
    ]
    named = [node for node in found if getattr(node, "name", None) == code.co_name]
    if not (named or lambdas):
        raise CompileError(f"the source of {code.co_qualname} is not in a file")
    return (named or lambdas)[-1]


def formula(function: Any) -> str:
    """A lambda's expression, or the name of a longer function."""
    node = syntax(function)
    return ast.unparse(node.body) if isinstance(node, ast.Lambda) else f"{node.name}()"


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: Any) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset


@lru_cache(maxsize=256)
def _functions(text: str) -> dict[int, list[ast.FunctionDef | ast.Lambda]]:
    """By first line, which for a decorated function is that of its first decorator."""
    found: dict[int, list[ast.FunctionDef | ast.Lambda]] = {}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            found.setdefault(first, []).append(node)
    return found


signature = lru_cache(maxsize=4096)(inspect.signature)
annotations = lru_cache(maxsize=4096)(partial(inspect.get_annotations, eval_str=True))
