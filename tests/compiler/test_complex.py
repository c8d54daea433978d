"""Complex numbers and views of them behave as NumPy's do."""

import numpy as np
import pytest

from pbgen.lang import function, lanes, load, store, transpose
from support import TARGET, compiled


@function
def horner(a, x):
    total = a.dtype.type(0)
    for i in range(len(a)):
        total = total * x + a[i]
    return total


def arithmetic(a):
    x, y, real = a[0], a[1], a[2].real
    a[3], a[4], a[5] = x * y - x, -x.conjugate() + 2, 3 - y * real
    a[6], a[7], a[8] = real * 2j + x, complex(real, x.imag), 1j - real
    a[9] = x if x == y else y if y else 7
    a[10], a[11] = real, 1 if x != 0 else np.complex64(2j)


def parts(a):
    a.real[0], a.imag[1] = a.imag[::2][2], a[::-1].real[0]
    a.view(a.real.dtype)[5] = 9


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("kernel", [arithmetic, parts])
def test_a_kernel_is_its_own_reference(kernel, dtype):
    run, rng = compiled(kernel, dtype), np.random.default_rng(0)
    for _ in range(200):
        a = (rng.integers(-1, 2, 12) + 1j * rng.integers(-1, 2, 12)).astype(dtype)
        got = run(a)
        kernel(a)
        assert np.array_equal(got, a)


def test_complex_numbers_pass_through_loops_and_functions():
    def kernel(a):
        a[0] = horner(a, a[1])

    values = [1 + 2j, 2 - 1j, 3j, -4]
    assert compiled(kernel, complex)(values)[0] == np.polyval(values, values[1])


def test_a_real_factor_does_not_make_nan_of_an_infinite_part():
    def kernel(a):
        a[0] = 2 * a[0]

    assert compiled(kernel, complex)([complex(np.inf, 1)])[0] == complex(np.inf, 2)


def test_a_square_of_complex_numbers_is_transposed_in_pairs_of_lanes():
    def kernel(a):
        reals, width = a.view(np.float32), lanes(np.float32)
        for k, row in enumerate(transpose([load(reals, k * width) for k in range(width // 2)])):
            store(reals, k * width, row)

    side = TARGET.vector_bytes // 8
    square = np.arange(side * side).reshape(side, side) * (1 - 2j)
    assert np.array_equal(compiled(kernel, np.complex64)(square.ravel()), square.T.ravel())
