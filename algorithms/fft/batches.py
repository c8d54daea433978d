"""The rules of the complex transform: which way vectors run through a batch of lines."""

from pbgen.lang import Scalar, View, function, inline, lanes, workers

from ..matmul.elements import Matrix, ceiling, has_dense_rows
from .blocks import BLOCK, PANEL, block_height, each_block, with_dense_rows
from .execution import any_columns, line
from .panels import panel_width
from .planner import LONGEST_PANEL
from .plans import Plan
from .tables import plan_for
from .transforms import dft, lines, n

LONGEST_ACROSS = 256  # of lines that have to be transposed


@inline
def are_columns(x: View) -> bool:
    """Whether the lines lie side by side, and fill most of a vector."""
    return x.strides[1] == 1 and 2 * x.shape[1] > lanes(x.dtype) and x.shape[2] > 1


@inline
def suit_panels(x: View, y: View) -> bool:
    n = x.shape[2]
    return are_columns(x) and are_columns(y) and n <= LONGEST_PANEL * ceiling(x.shape[1], 16)


@dft.rule(
    where=lambda x, y, n, lines: suit_panels(x, y) or (0 < n <= LONGEST_ACROSS and lines >= 4),
    default=True,
)
def across(x: View, y: View, sign: int, scale: Scalar) -> None:
    """One line in each lane."""
    plan, dtype = plan_for(n, sign, False, False, 0, x.dtype), x.dtype
    width = panel_width(n, lines, PANEL if suit_panels(x, y) else BLOCK, dtype)
    each_block(x, y, width, lanes(dtype), lambda x, y: any_columns(plan, 0, x.T, y.T, scale, False))


@dft.rule(where=lambda x, y: not suit_panels(x, y))
def in_cache(x: View, y: View, sign: int, scale: Scalar) -> None:
    """Each line in the fewest passes, by one thread."""
    line_by_line(x, y, sign, scale, False)


@dft.rule(where=lambda x, y: not suit_panels(x, y))
def in_panels(x: View, y: View, sign: int, scale: Scalar) -> None:
    """Each line in two passes over memory, whose panels the threads share."""
    line_by_line(x, y, sign, scale, True)


@dft.fallback
def by_length(x: View, y: View, sign: int, scale: Scalar) -> None:
    line_by_line(x, y, sign, scale, n * x.dtype.itemsize > PANEL)


@function
def line_by_line(x: Matrix, y: View, sign: int, scale: Scalar, in_panels: bool) -> None:
    n = x.shape[2]
    if n == 0:
        return
    plan, threads = plan_for(n, sign, True, in_panels, PANEL, x.dtype), in_panels and workers(n) > 1
    most = x.shape[1] if has_dense_rows(x) and has_dense_rows(y) else block_height(x, y)
    each_block(x, y, most, 1, lambda x, y: each_line(plan, x, y, scale, threads))


@function
def each_line(plan: Plan, x: Matrix, y: View, scale: Scalar, threads: bool) -> None:
    with_dense_rows(x, y, False, lambda x, y: dense_lines(plan, x, y, scale, threads))


@inline
def dense_lines(plan: Plan, x: View, y: View, scale: Scalar, threads: bool) -> None:
    for i in range(len(x)):
        line(plan, 0, x[i], y[i], scale, threads)
