"""What the family computes. Eigenvalues rise, and a dense matrix is given by its lower triangle.

The first five transforms take a tridiagonal matrix, with diagonal `d` and `e` beside it, that has
been scaled so that no entry is much above 1.
"""

from typing import Annotated

import numpy as np

from pbgen.lang import STRIDED, In, Out, RealT, Size, T, transform

from . import training
from .public.requests import Wanted

REALS = (np.float64, np.float32)
NUMBERS = (*REALS, np.complex128, np.complex64)
n, k, r, planes, lines = Size("n"), Size("k"), Size("r"), Size("planes"), Size("lines")


@transform(dtypes=REALS, training=training.TRIDIAGONAL)
def tridiagonal(
    d: Annotated[In[T], n],
    e: Annotated[In[T], n - 1],
    w: Annotated[Out[T], n],
    z: Annotated[Out[T], n, n],
    rows: Annotated[Out[np.int64], n],
) -> None:
    """The eigenvector of w[j] is z[rows[j]], so that sorting moves no vectors."""


@transform(dtypes=REALS, training=training.TRIDIAGONAL_ENDS)
def tridiagonal_ends(
    d: Annotated[In[T], n],
    e: Annotated[In[T], n - 1],
    w: Annotated[Out[T], n],
    z: Annotated[Out[T], n, 2],
    rows: Annotated[Out[np.int64], n],
) -> None:
    """As `tridiagonal`, with only the first and the last component of each eigenvector."""


@transform(dtypes=REALS, training=training.TRIDIAGONAL_VALUES)
def tridiagonal_values(
    d: Annotated[In[T], n], e: Annotated[In[T], n - 1], w: Annotated[Out[T], n]
) -> None: ...


def share(k: int, n: int) -> int:
    """Of the spectrum, in 256ths."""
    return 256 * k // max(n, 1)


@transform(dtypes=REALS, training=training.SOME_PAIRS, size=share)
def some_pairs(
    d: Annotated[In[T], n],
    e: Annotated[In[T], n - 1],
    w: Annotated[Out[T], k],
    z: Annotated[Out[T], k, n],
    first: int,
) -> None:
    """From number `first` on, with the eigenvectors as rows."""


@transform(dtypes=REALS, training=training.SOME_VALUES, size=share)
def some_values(
    d: Annotated[In[T], n],
    e: Annotated[In[T], n - 1],
    w: Annotated[Out[T], k],
    first: int,
) -> None: ...


@transform(dtypes=REALS, training=training.ANY_TRIDIAGONAL)
def any_tridiagonal(
    d: Annotated[In[T], n],
    e: Annotated[In[T], n - 1],
    w: Annotated[Out[T], k],
    v: Annotated[Out[T], n, r],
    found: Annotated[Out[np.int64], 1],
    wanted: Wanted,
    method: int,
) -> None:
    """At any scale. The eigenvectors are the columns of `v`, which has k of them or none. `found`
    says how many of the k places were filled. A `method` other than TUNED is used alone."""


@transform(dtypes=NUMBERS, training=training.EIGENPAIRS)
def eigenpairs(
    a: Annotated[In[T], n, n, STRIDED],
    w: Annotated[Out[RealT], k],
    v: Annotated[Out[T], n, k],
    found: Annotated[Out[np.int64], 1],
    wanted: Wanted,
    conjugate: bool,
) -> None:
    """Of `a`, or of its conjugate."""


@transform(dtypes=NUMBERS, training=training.EIGENVALUES)
def eigenvalues(
    a: Annotated[In[T], n, n, STRIDED],
    w: Annotated[Out[RealT], k],
    found: Annotated[Out[np.int64], 1],
    wanted: Wanted,
) -> None: ...


@transform(dtypes=NUMBERS, training=training.STACKED_PAIRS)
def stacked_pairs(
    a: Annotated[In[T], planes, lines, n, n, STRIDED],
    w: Annotated[Out[RealT], planes, lines, n],
    v: Annotated[Out[T], planes, lines, n, n],
    conjugate: bool,
) -> None: ...


@transform(dtypes=NUMBERS, training=training.STACKED_VALUES)
def stacked_values(
    a: Annotated[In[T], planes, lines, n, n, STRIDED], w: Annotated[Out[RealT], planes, lines, n]
) -> None: ...
