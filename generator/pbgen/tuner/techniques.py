"""Search techniques for spaces without structure. Each proposes points, and is told their costs."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pbgen.compiler.domains import Domain
from pbgen.tuner.axes import Point
from pbgen.tuner.store import Store


@dataclass
class Board:
    """What the techniques share. Costs are relative to the starting point's."""

    domains: Sequence[Domain]
    best: Point  # the incumbent, which has won a race
    store: Store
    search: str
    rng: random.Random

    def cost(self, point: Point) -> float:
        cost = self.store.cost(self.search, point)
        return math.inf if cost is None else cost

    def elite(self, count: int) -> list[Point]:
        return self.store.best(self.search, count)

    def at(self, places: Sequence[float]) -> Point:
        return tuple(domain.at(place) for domain, place in zip(self.domains, places, strict=True))

    def places(self, point: Point) -> list[float]:
        return [domain.place(value) for domain, value in zip(self.domains, point, strict=True)]

    def random(self) -> Point:
        return tuple(domain.random(self.rng) for domain in self.domains)


class Technique(ABC):
    """`points` never ends. When it resumes, the board knows the cost of the point it last gave."""

    def __init__(self, board: Board) -> None:
        self.board = board

    @abstractmethod
    def points(self) -> Iterator[Point]: ...


def _with(point: Point, axis: int, value: object) -> Point:
    return (*point[:axis], value, *point[axis + 1 :])


class GreedyMutation(Technique):
    """Draws one of the best point's values anew, and now and then others too."""

    def points(self) -> Iterator[Point]:
        board = self.board
        while True:
            chosen, fresh = board.rng.randrange(len(board.domains)), board.random()
            yield tuple(
                new if axis == chosen or board.rng.random() < 0.1 else old
                for axis, (new, old) in enumerate(zip(fresh, board.best, strict=True))
            )


class HillClimber(Technique):
    """Pattern search: a step each way along each axis, with smaller steps once none helps."""

    def points(self) -> Iterator[Point]:
        board, step = self.board, 0.25
        while True:
            start = board.best
            for axis in board.rng.sample(range(len(start)), len(start)):
                for value in board.domains[axis].neighbours(board.best[axis], step):
                    yield _with(board.best, axis, value)
            yield board.best
            if board.best == start:
                step = step / 2 if step > 0.02 else board.rng.uniform(0.2, 0.7)


class DifferentialEvolution(Technique):
    """Moves the best point by the difference between two good ones (Storn and Price, 1997)."""

    SIZE = 12

    def points(self) -> Iterator[Point]:
        board, rng = self.board, self.board.rng
        while True:
            elite = board.elite(self.SIZE)
            a, b, parent = (
                board.places(rng.choice(elite) if rng.random() < 0.85 else board.random())
                for _ in range(3)
            )
            scale, forced = rng.uniform(0.3, 1.0), rng.randrange(len(parent))
            yield board.at([
                best + scale * (a[k] - b[k]) if k == forced or rng.random() < 0.5 else parent[k]
                for k, best in enumerate(board.places(board.best))
            ])  # fmt: skip


class ParticleSwarm(Technique):
    """Particles are pulled to their own best and the swarm's (Kennedy and Eberhart, 1995)."""

    SIZE, INERTIA, PULL, JITTER = 6, 0.6, 1.5, 0.04

    def points(self) -> Iterator[Point]:
        particles = [self._particle() for _ in range(self.SIZE)]
        while True:
            yield from map(next, particles)

    def _particle(self) -> Iterator[Point]:
        board, rng = self.board, self.board.rng
        own = board.random()
        position, velocity = board.places(own), [0.0] * len(own)
        while True:
            for k, goals in enumerate(
                zip(board.places(own), board.places(board.best), strict=True)
            ):
                pull = sum(self.PULL * rng.random() * (goal - position[k]) for goal in goals)
                velocity[k] = self.INERTIA * velocity[k] + pull + rng.gauss(0, self.JITTER)
                position[k] = min(max(position[k] + velocity[k], 0.0), 1.0)
                if (
                    not board.domains[k].ordered and rng.random() < 0.1
                ):  # nothing pulls it past a bad option
                    position[k] = rng.random()
            point = board.at(position)
            yield point
            own = min(own, point, key=board.cost)


TECHNIQUES = (HillClimber, GreedyMutation, DifferentialEvolution, ParticleSwarm)
