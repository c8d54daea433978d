"""Four discretizations of minus the Laplacian, at a spacing of 1."""

import numpy as np


def product_stencil(difference: list[float], mean: list[float]) -> np.ndarray:
    """A second difference along each axis in turn, averaged along the other two."""
    scale = sum(mean) ** 3
    factors = ([difference if k == axis else mean for k in range(3)] for axis in range(3))
    terms = np.array([np.einsum("i,j,k", *own) for own in factors])
    return np.sort(terms, 0).sum(0).round(9) / scale  # points that are alike get the same bits


WEIGHTS = {
    7: product_stencil([-1, 2, -1], [0, 1, 0]),
    13: product_stencil([1 / 12, -4 / 3, 5 / 2, -4 / 3, 1 / 12], [0, 0, 1, 0, 0]),
    27: product_stencil([-12, 24, -12], [1, 10, 1]),  # compact, of the fourth order
    125: product_stencil([-465, -1920, 4770, -1920, -465], [23, 688, 2358, 688, 23]),  # the eighth
}
