"""Each transform here becomes a function of the library."""

from typing import Annotated

import numpy as np

from pbgen.lang import Ghost, In, Out, Size, T, Training, View, transform

n = Size("n")


@transform(dtypes=[np.float64], training=Training())
def smooth(a: Annotated[In[T], n, Ghost("edge")], b: Annotated[Out[T], n]) -> None:
    """Averages each element with its neighbours."""


@smooth.cell
def average(a: View, b: View, i: int) -> None:
    b[i] = (a[i - 1] + a[i] + a[i + 1]) / 3
