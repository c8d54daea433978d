"""What the family computes. Elements arrive as bits, with the Order that gives them meaning."""

from typing import Annotated

import numpy as np

from pbgen.lang import STRIDED, In, InOut, MayBe, Out, Scalar, Size, T, transform

from . import training
from .public.orders import Order

WIDTHS = (np.int64, np.int32, np.int16, np.int8)
n, k, planes, lines = Size("n"), Size("k"), Size("planes"), Size("lines")


@transform(dtypes=WIDTHS, training=training.SORT)
def sort(src: Annotated[In[T], n], dst: Annotated[Out[T], n, MayBe("src")], order: Order) -> None:
    """Sorts by key. However a call in place ends, the array still holds all its elements."""


@transform(dtypes=WIDTHS[:2], training=training.SORT_KEYS)
def sort_keys(
    keys: Annotated[InOut[T], n],
    spare: Annotated[InOut[T], n],
    low: Scalar,
    high: Scalar,
    to_spare: bool,
) -> None:
    """Sorts keys from `low` to `high` into `keys` or `spare`, and spoils the other. It serves
    pieces that fit in a cache, where moving between two buffers beats working in place."""


@transform(dtypes=WIDTHS, training=training.SORT_LINES)
def sort_lines(
    src: Annotated[In[T], planes, lines, n, STRIDED],
    dst: Annotated[Out[T], planes, lines, n, STRIDED, MayBe("src")],
    order: Order,
    stable: bool,
) -> None:
    """Sorts along the last axis. If `stable`, zeros and NaNs keep their order among themselves."""


@transform(dtypes=WIDTHS, training=training.ARGSORT)
def argsort(src: Annotated[In[T], n], index: Annotated[Out[np.int64], n], order: Order) -> None:
    """The permutation that sorts `src`, with ties in their first order."""


@transform(dtypes=WIDTHS, training=training.ARGSORT_LINES)
def argsort_lines(
    src: Annotated[In[T], planes, lines, n, STRIDED],
    index: Annotated[Out[np.int64], planes, lines, n, STRIDED],
    order: Order,
) -> None:
    """argsort along the last axis."""


@transform(dtypes=WIDTHS, training=training.TOP_K)
def top_k(src: Annotated[In[T], n], index: Annotated[Out[np.int64], k], order: Order) -> None:
    """The first k <= n entries of argsort."""


@transform(dtypes=WIDTHS, training=training.TOP_K_LINES)
def top_k_lines(
    src: Annotated[In[T], planes, lines, n, STRIDED],
    values: Annotated[Out[T], planes, lines, k, STRIDED],
    index: Annotated[Out[np.int64], planes, lines, k, STRIDED],
    order: Order,
) -> None:
    """top_k along the last axis, with the elements that it picks."""
