"""Two rules for the same cells. Only one applies to the first; elsewhere the tuner chooses."""

from typing import Annotated

import numpy as np

from pbgen.lang import In, Out, Size, T, Training, View, transform

n = Size("n")
TRAINING = Training(reference=lambda a, b: {"b": np.cumsum(a)})


@transform(dtypes=[np.int64, np.float64], training=TRAINING)
def rolling_sum(a: Annotated[In[T], n], b: Annotated[Out[T], n]) -> None:
    """The sum of each element and all before it."""


@rolling_sum.cell
def from_left(a: View, b: View, i: int) -> None:
    b[i] = a[i] + b[i - 1]


@rolling_sum.cell
def from_scratch(a: View, b: View, i: int) -> None:
    b[i] = sum(a[: i + 1])
