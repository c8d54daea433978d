"""Poisson and Helmholtz solvers. public/layout.py and levels.py describe the grids, cycles.py has
the cycles, and solvers.py and spectral.py have what users' calls begin with."""

from .hierarchy import coarsen, discretize
from .norms import misfit, survey
from .solvers import apply, precondition, solve, solve_by
from .spectral import spectral

__all__ = [
    "apply", "coarsen", "discretize", "misfit", "precondition", "solve", "solve_by", "spectral",
    "survey",
]  # fmt: skip
