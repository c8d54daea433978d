"""What the tests of matmul share."""

import numpy as np

DTYPES = ["f8", "f4", "c16", "c8", "i8", "u8", "i4", "u4", "i2", "u2", "i1", "u1"]


def whole_numbers(rng, dtype, *shape):
    """Any integers, or floats that are small enough for every product to be exact."""
    dtype = np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    real, imag = rng.integers(-9, 10, (2, *shape))
    return np.array(real + 1j * imag if dtype.kind == "c" else real, dtype)


def assert_same_product(lib, a, b, **options):
    result, expected = lib.matmul(a, b, **options), np.matmul(a, b)
    assert type(result) is type(expected) and np.asarray(result).dtype == np.asarray(expected).dtype
    assert np.array_equal(result, expected), (a.shape, a.strides, b.shape, b.strides)
