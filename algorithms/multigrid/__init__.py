"""Poisson and Helmholtz solvers. public/layout.py and levels.py describe the grids, cycles.py has
the cycles, and solvers.py and spectral.py have what users' calls begin with."""

from .hierarchy import coarsen, discretize
from .maps import apply, precondition
from .norms import misfit, survey
from .one_level import solve_by
from .solvers import solve
from .spectral import spectral

__all__ = [
    "apply", "coarsen", "discretize", "misfit", "precondition", "solve", "solve_by", "spectral",
    "survey",
]  # fmt: skip
