"""Failures that a user can mend. Any other exception is a fault in pbgen."""

import linecache
from dataclasses import dataclass
from pathlib import Path
from traceback import FrameSummary

NO_RULE = "at these sizes, no rule computes all of"  # how cell rules refuse a call
_OUR_CODE = tuple(str(Path(__file__).with_name(folder)) for folder in ("compiler", "lang"))


class PbgenError(Exception):
    """A failure whose message says all there is to say: no traceback is shown."""


@dataclass(frozen=True)
class Position:
    """A stretch of one source line. Columns count UTF-8 bytes, as Python's parser does."""

    file: str
    line: int
    start: int = 0
    stop: int | None = None

    @classmethod
    def of_frame(cls, frame: FrameSummary) -> "Position":
        stop = frame.end_colno if frame.end_lineno == frame.lineno else None
        return cls(frame.filename, frame.lineno or 1, frame.colno or 0, stop)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def excerpt(self) -> str:
        text = linecache.getline(self.file, self.line).rstrip().encode()
        indent = len(text) - len(text.lstrip())
        start = max(self.start, indent)
        before = text[indent:start].decode(errors="ignore")
        marked = text[start : self.stop].decode(errors="ignore")
        return f"    {text[indent:].decode()}\n    {' ' * len(before)}{'^' * max(len(marked), 1)}"


class CompileError(PbgenError):
    """An author's mistake. It gathers positions, innermost first, as it leaves each call."""

    def __init__(self, message: str, *positions: Position) -> None:
        super().__init__(message)
        self.message = message
        self.positions = list(positions)

    def __str__(self) -> str:
        if not self.positions:
            return self.message
        authors = [own for own in self.positions if not own.file.startswith(_OUR_CODE)]
        first, *callers = authors or self.positions
        lines = [f"{first}: {self.message}", first.excerpt()]
        for caller in list(dict.fromkeys(callers))[:5]:
            lines += [f"{caller}: called from here", caller.excerpt()]
        return "\n".join(lines)
