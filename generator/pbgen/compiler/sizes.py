"""The shapes of declared arrays: their sizes, and what lies beyond their ends."""

import keyword
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pbgen.errors import CompileError

if TYPE_CHECKING:
    _Extent = int
else:
    _Extent = object

GHOST_MODES = ("edge", "reflect", "symmetric", "wrap")
_WORDS = {"+": "plus", "-": "minus", "*": "times", "//": "over", "(": "of", ")": "end"}


def _operator(symbol: str, swapped: bool = False) -> Callable[["Size", Any], "Size"]:
    def method(self: "Size", other: Any) -> "Size":
        is_scaled = type(other) is int and (symbol == "*" or (other > 0 and not swapped))
        if symbol in ("*", "//") and not is_scaled:
            raise CompileError("a size is multiplied or divided only by a whole number")
        left, right = (self, Size.of(other))[:: -1 if swapped else 1]
        operands = (
            f"({size.formula})" if " " in size.formula and is_tight else size.formula
            for size, is_tight in ((left, symbol in ("*", "//")), (right, symbol != "+"))
        )
        return Size.derived(f" {symbol} ".join(operands))

    return method


@dataclass(frozen=True)
class Size(_Extent):
    """A named extent, or one derived from others, as `n // 2 + 1` is. Inside a rule it stands for
    this call's, so type checkers see an int."""

    name: str
    formula: str = ""  # in Python; by default, the name

    def __post_init__(self) -> None:
        is_name = isinstance(self.name, str) and self.name.isascii() and self.name.isidentifier()
        if not is_name or keyword.iskeyword(self.name):
            raise CompileError(f"{self.name!r} cannot be the name of a size")
        object.__setattr__(self, "formula", self.formula or self.name)

    @classmethod
    def derived(cls, formula: str) -> "Size":
        words = (_WORDS.get(token, token) for token in re.findall(r"\w+|//|\S", formula))
        return cls("_".join(["size", *words]), formula)

    @classmethod
    def of(cls, size: Any) -> "Size":
        if not (isinstance(size, Size) or type(size) is int):
            raise CompileError(f"a size is a Size or a whole number, not {size!r}")
        if type(size) is int and abs(size) >= 2**62:
            raise CompileError(f"{size} is too large for a size")
        return size if isinstance(size, Size) else cls.derived(str(size))

    @property
    def names(self) -> list[str]:
        return re.findall(r"[A-Za-z_]\w*", self.formula)

    def given(self, values: Mapping[str, Any]) -> Any:
        """For numbers of any kind: Python's, SymPy's or those of run time."""
        return eval(self.formula, {"__builtins__": {}}, dict(values))

    if not TYPE_CHECKING:
        __add__, __radd__ = _operator("+"), _operator("+", True)
        __sub__, __rsub__ = _operator("-"), _operator("-", True)
        __mul__, __rmul__ = _operator("*"), _operator("*", True)
        __floordiv__ = _operator("//")


@dataclass(frozen=True, init=False)
class Ghost:
    """Lets cell rules read beyond an array's ends. Each mode is one of numpy.pad's, a number, or
    None for no ghost cells; there is one for all axes, or one for each."""

    modes: tuple[Any, ...]

    def __init__(self, *modes: Any) -> None:
        for mode in modes:
            if not (mode is None or isinstance(mode, int | float | complex) or mode in GHOST_MODES):
                listed = ", ".join(map(repr, GHOST_MODES))
                raise CompileError(f"ghost cells are {listed} or a number, not {mode!r}")
        object.__setattr__(self, "modes", modes or (None,))

    def for_axes(self, count: int) -> tuple[Any, ...]:
        if len(self.modes) not in (1, count):
            raise CompileError(f"{len(self.modes)} kinds of ghost cell for {count} axes")
        return self.modes * (count // len(self.modes))
