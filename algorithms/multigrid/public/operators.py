"""An operator in the two forms that kernels take. Each is divided by a `unit`, a power of two, so
that its largest entries are near 1 in any precision."""

import math
from typing import Any

import numpy as np

from pbgen.binding import Kernel

from .layout import PERIODIC, Axis, Layout, allocate, finest_arrays, lay_out

_DISCRETIZE = Kernel("discretize[float64]")
_COARSEN_SINGLE, _COARSEN_DOUBLE = Kernel("coarsen[float32]"), Kernel("coarsen[float64]")
_SPECTRAL, _MISFIT = (
    {np.dtype(name): Kernel(f"{kernel}[{name}]") for name in ("float32", "float64")}
    for kernel in ("spectral", "misfit")
)


class Hierarchy:
    """For any coefficients. `axes` have the conductances for a `beta` of 1."""

    def __init__(
        self, axes: list[Axis], beta: np.ndarray, alpha: np.ndarray | None, unit: float
    ) -> None:
        self.walls = [int(axis.low != PERIODIC) for axis in axes]
        layout = lay_out(
            beta.shape, self.walls, [axis.conductance for axis in axes], alpha is not None
        )
        self._allocate(layout)
        rings = layout.levels[0, :3].tolist()
        scales = np.empty((3, max(rings) + 1))
        for own, axis, n in zip(scales, axes, rings, strict=True):
            own[:] = axis.conductance / unit
            if axis.low != PERIODIC:
                own[0] *= axis.low
                own[n - 1] *= axis.high
        sink = beta if alpha is None else alpha
        _DISCRETIZE(self.levels, beta, sink, scales, 1 / unit, self.exact, self.numbers)
        _COARSEN_SINGLE(self.levels, self.numbers)

    def _allocate(self, layout: Layout) -> None:
        self.levels, row = layout.levels, layout.levels[0, 2]
        self.exact = allocate(layout.finest, row, np.float64)
        self.numbers = allocate(layout.whole, row, np.float32)
        self._doubles: np.ndarray | None = None

    def _stored(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [own for own in finest_arrays(self.levels, numbers) if any(own.strides)]

    def __getstate__(self) -> tuple[Any, ...]:
        """The finest operator alone, without its padding: equal solvers have equal pickles."""
        layout = Layout(self.levels, len(self.exact), len(self.numbers))
        return self.walls, layout, [own.copy() for own in self._stored(self.exact)]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.walls, layout, finest = state
        self._allocate(layout)
        for numbers in (self.exact, self.numbers):
            for own, values in zip(self._stored(numbers), finest, strict=True):
                own[...] = values
        _COARSEN_SINGLE(self.levels, self.numbers)

    @property
    def doubles(self) -> np.ndarray:
        """No cached_property: before Python 3.12 that holds a lock, which a fork can leave held."""
        if self._doubles is None:
            numbers = allocate(len(self.numbers), 0, np.float64)
            numbers[: len(self.exact)] = self.exact
            _COARSEN_DOUBLE(self.levels, numbers)
            self._doubles = numbers
        return self._doubles

    def entries(self, numbering: np.ndarray) -> tuple[np.ndarray, ...]:
        """The values, rows and columns of the matrix, with repeats that are to be added."""
        *faces, sink = finest_arrays(self.levels, self.exact)
        own = np.pad(numbering, [(wall, 0) for wall in self.walls], constant_values=-1)
        found = [(sink, own, own)]
        for axis, c in enumerate(faces):
            other = np.roll(own, -1, axis)
            found += [(c, own, own), (c, other, other), (-c, own, other), (-c, other, own)]
        kept = [(rows >= 0) & (columns >= 0) & (c != 0) for c, rows, columns in found]
        return tuple(
            np.concatenate([x[mask] for x, mask in zip(parts, kept, strict=True)])
            for parts in zip(*found, strict=True)
        )


class Separable:
    """For constant coefficients."""

    def __init__(self, axes: list[Axis], alpha: float, unit: float) -> None:
        self.axes = np.array([(axis.conductance / unit, axis.low, axis.high) for axis in axes])
        self.alpha = alpha / unit
        self.diagonal = self.alpha + 2 * sum(axis.conductance for axis in axes) / unit
        self.lopsided = [k for k in (1, 2) if axes[k].low + axes[k].high == 1]

    def solve(self, f: np.ndarray, scale: float) -> np.ndarray:
        """No fast transform suits an axis with a vertex's Dirichlet end and a Neumann one, so such
        an axis is mirrored in the second."""
        axes, half = self.axes.copy(), [slice(None)] * 3
        for k in self.lopsided:
            is_first, n = axes[k, 1] == 1, f.shape[k]
            half[k], axes[k, 1:] = slice(0, n) if is_first else slice(n, None), 1
            f = np.concatenate([f, np.flip(f, k)][:: 1 if is_first else -1], k)
        _SPECTRAL[f.dtype](f, axes, self.alpha, scale, u := np.empty(f.shape, f.dtype))
        return u[tuple(half)]

    def norms(self, f: np.ndarray, scale: float, u: np.ndarray) -> tuple[Any, Any]:
        """Of the residual, and of diagonal * u."""
        _MISFIT[f.dtype](f, self.axes, self.alpha, scale, u, squares := np.empty(2))
        return math.sqrt(squares[0]), self.diagonal * math.sqrt(squares[1])
