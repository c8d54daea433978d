"""The results store: what a tuning run has measured, kept in SQLite until the run is complete.

The techniques share it, so none measures what another has. A run that was interrupted finds it
again, and replays what it holds instead of measuring.
"""

import pickle
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pbgen.build.files import digest

Result = TypeVar("Result")


class Store:
    def __init__(self, path: Path | None = None) -> None:
        self._db = sqlite3.connect(path or ":memory:", isolation_level=None)
        self._db.executescript(
            """
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = NORMAL;
            CREATE TABLE IF NOT EXISTS outcomes (question TEXT PRIMARY KEY, answer BLOB);
            CREATE TABLE IF NOT EXISTS results (
                search TEXT, point TEXT, cost REAL, technique TEXT, pickled BLOB,
                PRIMARY KEY (search, point));
            """
        )

    def remember(self, question: object, answer: Callable[[], Result]) -> Result:
        """The answer that was stored for this question; it is worked out the first time."""
        key = digest(question)
        for (stored,) in self._db.execute("SELECT answer FROM outcomes WHERE question = ?", [key]):
            return pickle.loads(stored)
        result = answer()
        self._db.execute(
            "INSERT OR REPLACE INTO outcomes VALUES (?, ?)", [key, pickle.dumps(result)]
        )
        return result

    def add(self, search: str, point: tuple[Any, ...], cost: float, technique: str) -> None:
        row = [search, repr(point), cost, technique, pickle.dumps(point)]
        self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?)", row)

    def cost(self, search: str, point: tuple[Any, ...]) -> float | None:
        query = "SELECT cost FROM results WHERE search = ? AND point = ?"
        return next((cost for (cost,) in self._db.execute(query, [search, repr(point)])), None)

    def best(self, search: str, count: int) -> list[tuple[Any, ...]]:
        query = "SELECT pickled FROM results WHERE search = ? ORDER BY cost LIMIT ?"
        return [pickle.loads(point) for (point,) in self._db.execute(query, [search, count])]

    def clear(self) -> None:
        self._db.executescript("DELETE FROM outcomes; DELETE FROM results; VACUUM;")

    def close(self) -> None:
        self._db.close()
