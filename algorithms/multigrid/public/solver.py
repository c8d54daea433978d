"""The solver that users hold."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from pbgen.binding import Kernel

from .layout import DIRECT, JACOBI, SOR, Request
from .operators import Hierarchy, Separable
from .problem import Box, power_of_two, real_array, surveyed

DEFAULT_RTOL = 1e-8
ROUNDING = 8  # times eps and the norm of diagonal * u: the floor of a residual
MOST_CYCLES = 1000
MOST_BAND_BYTES = 1 << 31
_ONE_LEVEL = {"jacobi": JACOBI, "sor": SOR, "direct": DIRECT}
_SOLVE, _SOLVE_BY, _APPLY, _PRECONDITION = (
    Kernel(f"{name}[float64]") for name in ("solve", "solve_by", "apply", "precondition")
)


class SolveInfo(NamedTuple):
    """How a solve went. Both norms are relative to that of the right-hand side.

    >>> u, info = Poisson((4, 4)).solve(np.ones((4, 4)), return_info=True)
    >>> info.method, info.residual <= info.tolerance
    ('direct', True)
    """

    method: str
    iterations: int
    residual: float
    tolerance: float


class ConvergenceError(ArithmeticError):
    """The residual did not come within the tolerance. `u` is the best iterate.

    >>> try:
    ...     poisson(np.ones((9, 9)), method="jacobi", maxiter=3)
    ... except ConvergenceError as error:
    ...     print(error.u.shape, error.info.iterations)
    (9, 9) 3
    """

    u: np.ndarray
    info: SolveInfo

    def __init__(self, u: np.ndarray, info: SolveInfo) -> None:
        super().__init__(u, info)
        self.u, self.info = u, info

    def __str__(self) -> str:
        method, iterations, residual, tolerance = self.info
        return (
            f"{method} stopped at a relative residual of {residual:.3g} after {iterations} "
            f"iterations, above the tolerance of {tolerance:.3g}: either maxiter is too low, or "
            f"rounding in {self.u.dtype} allows no less"
        )


class Source(NamedTuple):
    """A right-hand side, as `unit` times values whose squares are well within range."""

    values: np.ndarray
    unit: float
    largest: float
    norm: float
    mean: float  # if the problem is singular; otherwise zero


class Poisson:
    """Solves ``alpha u - div(beta grad u) = f`` on a 2-D or 3-D box, with 5 or 7 points.

    `alpha >= 0` and `beta > 0` are numbers or arrays of `shape`, and `spacing` is one number or one
    an axis. `bc` is "dirichlet", "neumann" or "periodic", or for each axis one of these or a pair.
    A Dirichlet value lies a spacing outside a "vertex" `grid`, and half a spacing outside a "cell"
    one. A solver may be used again, and from several threads.

    >>> solver = Poisson((2, 3), bc=["dirichlet", "neumann"])
    >>> solver.solve(np.zeros((2, 3)), boundary={(0, 1): 3.0}).round(6)
    array([[1., 1., 1.],
           [2., 2., 2.]])
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    def __init__(
        self,
        shape: Sequence[int],
        *,
        spacing: ArrayLike = 1.0,
        beta: ArrayLike = 1.0,
        alpha: ArrayLike = 0.0,
        bc: Any = "dirichlet",
        grid: str = "vertex",
        dtype: DTypeLike = np.float64,
    ) -> None:
        box = self._box = Box.of(shape, spacing, bc, grid)
        self.shape = box.shape
        self.dtype = np.dtype(dtype).newbyteorder("=")
        if self.dtype not in (np.float32, np.float64):
            raise TypeError(f"dtype is float32 or float64, not {self.dtype}")
        betas, (least, greatest) = self._coefficient("beta", beta)
        alphas, (least_alpha, greatest_alpha) = self._coefficient("alpha", alpha)
        if least <= 0:
            raise ValueError(f"beta must be positive, and its least value is {least:g}")
        if least_alpha < 0:
            raise ValueError(f"alpha must not be negative, and its least value is {least_alpha:g}")
        scale = max(greatest_alpha, *(axis.conductance for axis in box.axes(greatest))) or 1.0
        weakest = least / max(box.spacing) ** 2
        if not 1e-300 < min(scale, least, weakest) <= max(scale, greatest) < 1e300:
            raise ValueError("alpha, beta and beta / spacing**2 must lie between 1e-300 and 1e300")
        self._unit, self._contrast, self._edges = (
            power_of_two(scale),
            greatest / least,
            box.edges(betas),
        )
        self._is_singular = greatest_alpha == 0 and max(map(max, box.ends)) <= 0
        self._constants, self._separable = (least, least_alpha), None
        self._built: Hierarchy | None = None
        if (least, least_alpha) == (greatest, greatest_alpha):
            self._separable = Separable(box.axes(least), least_alpha, self._unit)
        else:
            self._built = self._discretized(betas, alphas if greatest_alpha else None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None if self._separable else self._built}

    def _coefficient(self, name: str, values: ArrayLike) -> tuple[np.ndarray, tuple[float, float]]:
        array = real_array(name, values, float, (), self.shape)
        return array, surveyed(name, array)[:2]

    def _discretized(self, beta: Any, alpha: Any) -> Hierarchy:
        def spread(values: Any) -> Any:
            return None if values is None else self._box.inward(np.broadcast_to(values, self.shape))

        return Hierarchy(self._box.axes(1.0), spread(beta), spread(alpha), self._unit)

    @property
    def _hierarchy(self) -> Hierarchy:
        """Constant coefficients seldom need one."""
        if self._built is None:
            beta, alpha = self._constants
            self._built = self._discretized(beta, alpha or None)
        return self._built

    def solve(
        self,
        f: ArrayLike,
        *,
        boundary: Any = None,
        x0: ArrayLike | None = None,
        rtol: float | None = None,
        maxiter: int | None = None,
        method: Literal["direct", "jacobi", "sor", "multigrid"] | None = None,
        return_info: bool = False,
    ) -> Any:
        """Returns `u`, or with `return_info` also a SolveInfo, once the true residual is at most
        `rtol` times the norm of the right-hand side; otherwise raises ConvergenceError. The default
        is 1e-8, or the floor that rounding sets where that is higher.

        `boundary` maps (axis, 0 or 1) to the value, or the outward flux, on that side. `method` is
        "direct", "jacobi", "sor", "multigrid", or None for the quickest. A singular problem gives
        the solution of zero mean, and needs a right-hand side of zero mean.

        >>> Poisson((1, 2), bc="neumann").solve([[1, -1]]).round(6)
        array([[ 0.5, -0.5]])
        """
        if method not in (None, "multigrid", *_ONE_LEVEL):
            raise ValueError(
                f"method is 'direct', 'jacobi', 'sor', 'multigrid' or None, not {method!r}"
            )
        if rtol is not None and not 0 <= rtol < math.inf:
            raise ValueError(f"rtol must be finite and not negative, not {rtol}")
        if maxiter is not None and operator.index(maxiter) < 0:
            raise ValueError(f"maxiter must not be negative, not {maxiter}")
        source = self._source(f, boundary, rtol)
        start = None if x0 is None else self._box.inward(real_array("x0", x0, float, self.shape))
        if start is not None:
            surveyed("x0", start)
        if source.norm == 0:
            u, info = np.zeros_like(source.values, self.dtype), SolveInfo("direct", 0, 0.0, 0.0)
        elif self._separable and method in (None, "direct"):
            u, info = self._diagonalized(self._separable, source, rtol)
            if not info.residual <= info.tolerance and method is None:
                second = self._iterated(source, None, rtol, maxiter, "multigrid")
                u, info = (u, info) if info.residual < second[1].residual else second
        else:
            u, info = self._iterated(source, start, rtol, maxiter, method or "multigrid")
        if not info.residual <= info.tolerance:
            raise ConvergenceError(self._box.outward(u), info)
        return (self._box.outward(u), info) if return_info else self._box.outward(u)

    def _source(self, f: ArrayLike, boundary: Any, rtol: float | None) -> Source:
        given = np.asanyarray(f)
        is_single = given.dtype == np.float32 == self.dtype and boundary is None
        values = real_array("f", given, np.float32 if is_single else float, self.shape)
        if boundary is not None:
            values = values.copy()
            self._box.add_boundary(values, boundary, self._edges)
        values, unit = self._box.inward(values), 1.0
        survey = surveyed("f", values)
        largest = max(-survey.least, survey.greatest)
        if largest and abs(math.log2(largest)) > np.finfo(self.dtype).maxexp / 4:
            unit = power_of_two(largest)
            values, largest = values / values.dtype.type(unit), largest / unit
            survey = surveyed("f", values)
        norm, mean = math.sqrt(survey.squares), survey.total / values.size * self._is_singular
        if mean and abs(mean) * math.sqrt(values.size) > self._allowed_mean(rtol) * norm:
            raise ValueError(
                "with no Dirichlet side and no alpha, there is a solution only if f and the "
                f"boundary fluxes sum to zero, and their mean is {mean * unit:.3g}"
            )
        return Source(values, unit, largest, norm, mean)

    def _allowed_mean(self, rtol: float | None) -> float:
        if rtol is None:
            return max(DEFAULT_RTOL, ROUNDING * float(np.finfo(self.dtype).eps))
        return max(rtol, ROUNDING * math.ulp(1))

    def _require_range(self, largest: float, unit: float = 1.0) -> None:
        """Underflow in the other entries must cost no more than rounding does."""
        limits = np.finfo(self.dtype)
        least = float(limits.tiny) * math.sqrt(math.prod(self.shape))
        if largest and not least < largest * unit < float(limits.max):
            raise OverflowError(f"the solution lies outside the range of {self.dtype}")

    def _diagonalized(
        self, separable: Separable, source: Source, rtol: float | None
    ) -> tuple[np.ndarray, SolveInfo]:
        f, scale, unit = source.values.astype(self.dtype, copy=False), 1 / self._unit, source.unit
        if abs(math.log2(scale)) > np.finfo(self.dtype).maxexp / 4:
            scale, unit = 1.0, unit * scale
        if source.mean:
            f = f - self.dtype.type(source.mean)
        u = separable.solve(f, scale)
        if self._is_singular:
            u -= self.dtype.type(surveyed("the solution", u).total / u.size)
        residual, size = (norm / (scale * source.norm) for norm in separable.norms(f, scale, u))
        floor = ROUNDING * float(np.finfo(self.dtype).eps) * size
        tolerance = max(DEFAULT_RTOL, floor * (floor < math.inf)) if rtol is None else rtol
        if unit != 1:
            self._require_range(float(abs(u).max()), unit)
            u = (u * np.float64(unit)).astype(self.dtype, copy=False)
        return u, SolveInfo("direct", 1, residual, tolerance)

    def _iterated(
        self, source: Source, start: Any, rtol: float | None, maxiter: int | None, method: str
    ) -> tuple[np.ndarray, SolveInfo]:
        hierarchy, f = self._hierarchy, source.values.astype(float, copy=False)
        if method == "direct":
            _require_narrow_band(f.shape, hierarchy.walls)
        f_unit, longest = power_of_two(source.largest), max(f.shape)
        u_unit, norm = f_unit / self._unit * source.unit, source.norm / f_unit
        if not 1e-300 < u_unit < 1e300:
            raise OverflowError(f"the solution lies outside the range of {self.dtype}")
        usual = MOST_CYCLES + 40 * longest**2 * (method in ("jacobi", "sor"))
        most = usual if maxiter is None else min(maxiter, 2**53)
        goal = max(DEFAULT_RTOL, float(np.finfo(self.dtype).eps)) if rtol is None else rtol
        is_rounded = self.dtype != float
        request = Request(
            source.mean, f_unit, u_unit, goal * norm / (1 + is_rounded), 0.0, most,
            start is not None, self._is_singular, self._contrast,
        )  # fmt: skip

        def run(u: np.ndarray, request: Request, dtype: Any) -> tuple[SolveInfo, float]:
            floor = ROUNDING * float(np.finfo(dtype).eps) * (rtol is None)
            request, report = request._replace(rounding=floor), np.zeros(4)
            arguments = hierarchy.levels, hierarchy.exact, hierarchy.numbers, f, request, u, report
            if method in _ONE_LEVEL:
                _SOLVE_BY(*arguments, _ONE_LEVEL[method])
            else:
                _SOLVE(*arguments)
            count, residual, tolerance, largest = report.tolist()
            return SolveInfo(method, int(count), residual / norm, tolerance / norm), largest

        u = np.empty(f.shape) if start is None else np.array(start, order="C")
        info, largest = run(u, request, float)
        # The floor grows with the iterate, so a wild one can raise it until anything passes.
        if is_wild := info.tolerance >= 1:
            info = info._replace(tolerance=goal)
        if info.residual <= info.tolerance:
            self._require_range(largest)
        elif start is not None and info.iterations == 0 < most and not info.residual < 1:
            return self._iterated(source, None, rtol, maxiter, method)  # zero is a better start
        with np.errstate(over="ignore"):
            u = u.astype(self.dtype, copy=False)
        is_sound = info.residual <= info.tolerance or (info.residual < 1 and not is_wild)
        if is_rounded and is_sound:  # what counts is the residual of what is returned
            again = request._replace(goal=goal * norm, most=0, has_start=True)
            info = run(u.astype(float), again, self.dtype)[0]._replace(iterations=info.iterations)
        return u, info

    def _mapped(self, kernel: Kernel, numbers: np.ndarray, name: str, values: Any) -> np.ndarray:
        x = self._box.inward(real_array(name, values, float, self.shape))
        kernel(self._hierarchy.levels, numbers, x, self._unit, result := np.empty(x.shape))
        return self._box.outward(result).astype(self.dtype, copy=False)

    def apply(self, u: ArrayLike) -> np.ndarray:
        """``alpha u - div(beta grad u)``, with zero boundary values and fluxes.

        >>> Poisson((1, 3)).apply([[0, 1, 0]])
        array([[-1.,  4., -1.]])
        """
        return self._mapped(_APPLY, self._hierarchy.exact, "u", u)

    def tocsr(self) -> Any:
        """The matrix of `apply`, on unknowns in C order, as a ``scipy.sparse.csr_array``.

        >>> Poisson((1, 2)).tocsr().toarray().tolist()
        [[4.0, -1.0], [-1.0, 4.0]]
        """
        from scipy.sparse import csr_array

        size = math.prod(self.shape)
        numbering = np.arange(size, dtype=np.int32 if size < 2**31 else int).reshape(self.shape)
        values, *places = self._hierarchy.entries(self._box.inward(numbering))
        return csr_array((values * self._unit, tuple(places)), (size, size)).astype(self.dtype)

    def aspreconditioner(self) -> Any:
        """One V-cycle on flat vectors, as a ``scipy.sparse.linalg.LinearOperator``. It is fixed,
        linear, symmetric and positive definite, so it is safe inside CG.

        >>> from scipy.sparse.linalg import cg
        >>> solver = Poisson((50, 50))
        >>> u, status = cg(solver.tocsr(), np.ones(2500), M=solver.aspreconditioner(), maxiter=9)
        >>> status
        0
        """
        from scipy.sparse.linalg import LinearOperator

        size = math.prod(self.shape)
        return LinearOperator((size, size), self._cycle, self._cycle, dtype=self.dtype)

    def _cycle(self, f: np.ndarray) -> np.ndarray:
        grid = np.asarray(f).reshape(self.shape)
        return self._mapped(_PRECONDITION, self._hierarchy.doubles, "f", grid).ravel()


def _require_narrow_band(shape: tuple[int, ...], walls: list[int]) -> None:
    count, longest = math.prod(shape), shape.index(max(shape))
    if (size := 8 * count * (count // shape[longest]) * (2 - walls[longest])) > MOST_BAND_BYTES:
        raise ValueError(
            f"with variable coefficients, method='direct' would need a band of {size / 2**30:.1f} "
            f"GiB, and the limit is {MOST_BAND_BYTES >> 30}; use multigrid"
        )
