"""Runs the techniques together on what the structured searches leave: knobs that interact."""

import math
import random
from collections.abc import Sequence

from pbgen.build.files import digest
from pbgen.compiler.cases import Config
from pbgen.tuner.axes import Axis, Point, place
from pbgen.tuner.bandit import Bandit
from pbgen.tuner.objective import Workload
from pbgen.tuner.session import Session
from pbgen.tuner.techniques import TECHNIQUES, Board, Technique

REPEATS = 20  # proposals of known points, before a technique loses its turn


class Ensemble:
    def __init__(
        self,
        session: Session,
        config: Config,
        axes: Sequence[Axis],
        workload: Workload,
        techniques: Sequence[type[Technique]] = TECHNIQUES,
    ) -> None:
        self.session, self.axes, self.workload = session, axes, workload
        start, search = tuple(axis.get(config) for axis in axes), digest(config, axes, workload)
        domains, store = [axis.domain for axis in axes], session.referee.store
        self.board = Board(domains, start, store, search, random.Random(search))
        self.sources = {kind.__name__: kind(self.board).points() for kind in techniques}
        self.bandit: Bandit[str] = Bandit()
        self.idle = 0  # trials since the last gain
        self.raced: set[Point] = {start}
        store.add(search, start, 1.0, "start")

    def step(self, config: Config) -> Config:
        """One trial. Returns `config` itself, unless a point beat it on fresh inputs as well."""
        board, name = self.board, self.bandit.choose(self.sources)
        proposals = (next(self.sources[name]) for _ in range(REPEATS))
        point = next((point for point in proposals if point not in self.raced), None)
        winner = config if point is None else self._try(config, point, name)
        self.bandit.record(name, winner is not config)
        self.idle = self.idle + 1 if winner is config else 0
        if point is not None and winner is not config:
            board.best = point
        return winner

    def _try(self, config: Config, point: Point, technique: str) -> Config:
        board, referee = self.board, self.session.referee
        candidate, ratio, wins = place(config, self.axes, point), math.inf, False
        self.raced.add(point)
        if self.session.allows(candidate):
            (standing,) = referee.race(config, [candidate], self.workload)
            if standing.wins:
                (standing,) = referee.race(config, [candidate], self.workload.afresh(1))
            ratio, wins = standing.ratio, standing.wins
        board.store.add(board.search, point, board.cost(board.best) * ratio, technique)
        return candidate if wins else config
