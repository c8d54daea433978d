"""All that formulas need. docs/formulas.md describes them."""

from collections.abc import Callable
from typing import Any

from pbgen.compiler.builder import current
from pbgen.compiler.formulas.algebra import (
    Codelet,
    Computed,
    Diagonal,
    Formula,
    I,
    Matrix,
    OnPairs,
    Permute,
    Stride,
    Through,
    Twiddle,
    direct_sum,
    kron,
    root,
)
from pbgen.compiler.formulas.forest import Use
from pbgen.compiler.formulas.loops import multiply
from pbgen.compiler.formulas.rules import Linear, Member, factor_pairs, random_tree
from pbgen.compiler.types import as_dtype
from pbgen.errors import CompileError

__all__ = [
    "Codelet", "Computed", "Diagonal", "Formula", "I", "Linear", "Matrix", "OnPairs", "Permute",
    "Stride", "Through", "Twiddle", "direct_sum", "factor_pairs", "kron", "linear", "multiply",
    "nanoseconds", "random_tree", "root",
]  # fmt: skip


def linear(entry: Any = None, *, shape: Callable[..., tuple[int, int]] | None = None) -> Any:
    """Declares a linear transform by its entries: `entry(k, j, *sizes)`, for arrays of row and
    column numbers. It is square, of the sizes' product, unless `shape(*sizes)` says otherwise."""
    return Linear(entry, shape) if entry else lambda entry: Linear(entry, shape)


def nanoseconds(transform: Formula, dtype: Any) -> float:
    """How long a transform's codelet takes on a vector of columns in the first cache, as a
    compile-time number. It is measured when the library is tuned, and otherwise modelled."""
    if not isinstance(transform, Member):
        raise CompileError("nanoseconds() takes a linear transform at one size, such as DFT(8)")
    return current().host.forest.nanoseconds(Use.of(transform, as_dtype(dtype)))
