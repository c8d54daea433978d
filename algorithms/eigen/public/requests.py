"""What a caller asks of a solver."""

from typing import NamedTuple

TUNED, QR, BISECTION, DIVIDE_AND_CONQUER = range(4)


class Wanted(NamedTuple):
    """The eigenvalues above `low` and up to `high`. Of those, the ones from number `first` on, for
    as long as there is room."""

    first: int
    low: float
    high: float


ALL = Wanted(0, -float("inf"), float("inf"))
