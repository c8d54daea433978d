"""Checks the description of a problem, and puts it in the kernels' terms."""

import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pbgen.binding import Kernel

from .layout import PERIODIC, Axis

CONDITIONS = ("dirichlet", "neumann", "periodic")
DIRICHLET_FACE = {"vertex": 1.0, "cell": 2.0}  # one over its distance from the value, in spacings
SHORT_ROW = 48
_SURVEYS = {np.dtype(name): Kernel(f"survey[{name}]") for name in ("float32", "float64")}


class Survey(NamedTuple):
    least: float
    greatest: float
    total: float
    squares: float


def surveyed(name: str, values: np.ndarray) -> Survey:
    if values.ndim:
        _SURVEYS[values.dtype](values if values.ndim == 3 else values[None], found := np.empty(4))
        survey = Survey(*found.tolist())
    else:
        survey = Survey(number := float(values), number, number, number * number)
    if math.isnan(survey.squares) or math.isinf(survey.least) or math.isinf(survey.greatest):
        raise ValueError(f"{name} holds a NaN or an infinity")
    return survey


def power_of_two(magnitude: float) -> float:
    return math.ldexp(0.5, math.frexp(magnitude)[1])


def real_array(name: str, values: Any, dtype: Any, *shapes: tuple[int, ...]) -> np.ndarray:
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        raise TypeError(f"{name} has masked entries")
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or array.itemsize > 8:
        raise TypeError(f"{name} must be real numbers of at most 64 bits, not {array.dtype}")
    if shapes and array.shape not in shapes:
        raise ValueError(f"{name} has the shape {array.shape}, not {' or '.join(map(str, shapes))}")
    return array.astype(dtype, copy=False)


def _sides(shape: Any) -> tuple[int, ...]:
    sides = tuple(map(operator.index, shape)) if np.iterable(shape) else (shape,)
    if len(sides) not in (2, 3) or min(sides) < 1:
        raise ValueError(f"a grid has 2 or 3 axes, each of at least one point, not {sides}")
    return sides


def _conditions(bc: Any, count: int) -> list[tuple[str, str]]:
    each = [bc] * count if isinstance(bc, str) else bc
    if not isinstance(each, Sequence | np.ndarray) or len(each) != count:
        raise ValueError(f"bc is one condition, or an entry for each of the {count} axes")
    pairs: Any = [
        (own, own) if isinstance(own, str) or not np.iterable(own) else tuple(own) for own in each
    ]
    for axis, pair in enumerate(pairs):
        if len(pair) != 2 or any(end not in CONDITIONS for end in pair):
            raise ValueError(f"bc of axis {axis} is {each[axis]!r}, not one or two of {CONDITIONS}")
        if pair.count("periodic") == 1:
            raise ValueError(f"axis {axis} cannot be periodic at one end alone")
    return pairs


@dataclass(frozen=True)
class Box:
    """A grid and its boundary conditions. Kernels see three axes, of which the last is long."""

    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    ends: tuple[tuple[float, float], ...]  # as an Axis has them
    order: tuple[int, ...]

    @classmethod
    def of(cls, shape: Any, spacing: Any, bc: Any, grid: str) -> "Box":
        sides = _sides(shape)
        steps = real_array("spacing", spacing, float, (), (len(sides),)).tolist()
        steps = steps if isinstance(steps, list) else [steps] * len(sides)
        if not all(1e-100 < step < 1e100 for step in steps):
            raise ValueError(f"spacing must lie between 1e-100 and 1e100, not {spacing}")
        if grid not in tuple(DIRICHLET_FACE):
            raise ValueError(f"grid is 'vertex' or 'cell', not {grid!r}")
        faces = {"dirichlet": DIRICHLET_FACE[grid], "neumann": 0.0, "periodic": PERIODIC}
        ends = tuple((faces[low], faces[high]) for low, high in _conditions(bc, len(sides)))
        last = len(sides) - 1
        last = sides.index(max(sides)) if sides[-1] < min(SHORT_ROW, max(sides) // 2) else last
        return cls(sides, tuple(steps), ends, (*(k for k in range(len(sides)) if k != last), last))

    def arranged(self, each: Sequence[Any], middle: Any) -> list[Any]:
        """A value for each of the kernels' axes."""
        own = [each[k] for k in self.order]
        return own if len(own) == 3 else [own[0], middle, own[1]]

    def inward(self, array: np.ndarray) -> np.ndarray:
        """A view of the kernels' shape."""
        turned = array.transpose(self.order)
        return turned if turned.ndim == 3 else turned[:, None]

    def outward(self, array: np.ndarray) -> np.ndarray:
        turned = array if len(self.order) == 3 else array[:, 0]
        return np.ascontiguousarray(turned.transpose([*map(self.order.index, sorted(self.order))]))

    def axes(self, beta: float) -> list[Axis]:
        """An axis of one point conducts only to Dirichlet ends."""
        own = [
            Axis(beta / step**2, *ends) if n > 1 or max(ends) > 0 else Axis(0.0, PERIODIC, PERIODIC)
            for n, step, ends in zip(self.shape, self.spacing, self.ends, strict=True)
        ]
        return self.arranged(own, Axis(0.0, PERIODIC, PERIODIC))

    def add_boundary(self, f: np.ndarray, boundary: Any, edges: Mapping[Any, Any]) -> None:
        """`edges` has beta along each side."""
        if not isinstance(boundary, Mapping):
            raise TypeError("boundary maps (axis, 0 or 1) to the value or the flux there")
        for side, given in boundary.items():
            if side not in edges:
                raise ValueError(f"{side!r} is no side; these are: {', '.join(map(str, edges))}")
            axis, end = map(int, side)
            face, step, own = (
                self.ends[axis][end],
                self.spacing[axis],
                np.moveaxis(f, axis, 0)[-end],
            )
            values = real_array(f"boundary[{side}]", given, float, (), own.shape)
            if not np.isfinite(values).all():
                raise ValueError(f"boundary[{side}] holds a NaN or an infinity")
            with np.errstate(over="ignore", invalid="ignore"):
                terms = face * edges[side] / step**2 * values if face else values / step
                if not np.isfinite(terms).all():
                    raise OverflowError(f"the terms of boundary[{side}] are too large for float64")
                own += terms

    def edges(self, beta: np.ndarray) -> dict[tuple[int, int], Any]:
        return {
            (axis, end): beta.take(-end, axis) if beta.ndim else float(beta)
            for axis, ends in enumerate(self.ends)
            for end in (0, 1)
            if ends[end] != PERIODIC
        }
