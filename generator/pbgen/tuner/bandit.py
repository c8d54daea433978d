"""The area-under-curve bandit of Fialho and others (2010), as OpenTuner uses it."""

import math
from collections import deque
from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

Arm = TypeVar("Arm", bound=Hashable)


class Bandit(Generic[Arm]):
    """Prefers the arms that paid most recently, and those that it has tried least."""

    def __init__(self, window: int = 100, curiosity: float = 0.1) -> None:
        self._history: deque[tuple[Arm, bool]] = deque(maxlen=window)
        self._curiosity = curiosity

    def choose(self, arms: Iterable[Arm]) -> Arm:
        return max(arms, key=self._score)

    def record(self, arm: Arm, paid: bool) -> None:
        self._history.append((arm, paid))

    def _score(self, arm: Arm) -> float:
        outcomes = [paid for played, paid in self._history if played == arm]
        if not outcomes:
            return math.inf
        area = sum(age for age, paid in enumerate(outcomes, 1) if paid)
        credit = 2 * area / (len(outcomes) * (len(outcomes) + 1))
        return credit + self._curiosity * math.sqrt(
            2 * math.log(len(self._history)) / len(outcomes)
        )
