"""What `pbgen bench` measured. Its JSON is this record, field for field."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, TypeVar

from pbgen.errors import PbgenError
from pbgen.report.bench import ALLOWANCE, Result
from pbgen.report.memory import Usage

Row = TypeVar("Row", Result, Usage)


@dataclass(frozen=True)
class Scores:
    speed: Sequence[Result]
    memory: Sequence[Usage]

    @property
    def against_peers(self) -> list[Result]:
        """A first call is compared with an allowance, so it belongs in no mean and no chart."""
        return [result for result in self.speed if result.peer != ALLOWANCE]


def grouped(results: Iterable[Result], by_row: bool) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        name = f"{result.family}: {result.row}" if by_row else result.family
        groups.setdefault(name, []).append(result)
    return groups


def read_scores(paths: Iterable[Path]) -> Scores:
    """A case in a later file replaces the same case in an earlier one."""
    speed: list[Result] = []
    memory: list[Usage] = []
    for path in paths:
        try:
            table = json.loads(path.read_bytes())
            speed += (_row(Result, row) for row in table["speed"])
            memory += (_row(Usage, row) for row in table["memory"])
        except (KeyError, TypeError, ValueError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            message = f"{path} is not the output of `pbgen bench --json`: {problem}"
            raise PbgenError(message) from None
    return Scores(
        [*{(result.family, result.row, result.name): result for result in speed}.values()],
        [*{usage.name: usage for usage in memory}.values()],
    )


def _row(kind: type[Row], row: dict[str, Any]) -> Row:
    for name in (field.name for field in fields(kind) if field.type in (int, float)):
        is_number = type(row[name]) in (int, float) and 0 <= row[name] < math.inf
        if not is_number or (name == "ratio" and not row[name]):
            raise ValueError(f"'{name}' cannot be {row[name]!r}")
    return kind(**row)
