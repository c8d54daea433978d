"""One pass down the columns and one along the rows. pbgen may fuse them, and never store `tall`."""

from typing import Annotated, Any

import numpy as np

from pbgen.lang import In, Out, Size, T, Training, View, transform

m, n, k = Size("m"), Size("n"), Size("k")


def arguments(pattern: str, rng: np.random.Generator, size: int, dtype: np.dtype) -> Any:
    image, weights = rng.random((size + 3, size), dtype), rng.random(rng.integers(3, 16), dtype)
    return (
        image,
        weights,
        np.empty([max(side - len(weights) + 1, 0) for side in image.shape], dtype),
    )


@transform(
    dtypes=[np.float32, np.float64],
    training=Training(arguments, sizes=(32, 2048), checked_up_to=200, weight=2),
)
def convolve(
    image: Annotated[In[T], m, n],
    weights: Annotated[In[T], k],
    result: Annotated[Out[T], m - k + 1, n - k + 1],
) -> None:
    """Convolves along both axes, wherever the weights lie wholly inside the image."""


convolve.intermediate("tall", m - k + 1, n)


@convolve.cell
def down(image: View, weights: View, tall: View, i: int, j: int) -> None:
    tall[i, j] = sum(weights[k - 1 - p] * image[i + p, j] for p in range(k))


@convolve.cell
def across(tall: View, weights: View, result: View, i: int, j: int) -> None:
    result[i, j] = sum(weights[k - 1 - p] * tall[i, j + p] for p in range(k))
