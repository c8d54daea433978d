"""The modules of tests to run, each with a pattern that the names of its tests must contain."""

_SORT = r"test_(\w+_)?(arg|merge)?sort(_|\[|$)"

SUITES = {
    "numpy._core.tests.test_datetime": _SORT,
    "numpy._core.tests.test_multiarray": rf"{_SORT}|TestMatmul::|::test_\w*matmul_out|matmul_axes",
    "numpy._core.tests.test_regression": _SORT,
    "numpy._core.tests.test_stringdtype": _SORT,
    "numpy.fft.tests.test_pocketfft": "",
    "numpy.linalg.tests.test_linalg": "TestEigh|TestEigvalsh",
    "numpy.linalg.tests.test_regression": "eigh",
    "numpy.matrixlib.tests.test_interaction": _SORT,
    "scipy.fft._pocketfft.tests.test_basic": "",
    "scipy.fft._pocketfft.tests.test_real_transforms": "",
    "scipy.fft.tests.test_basic": "",
    "scipy.fft.tests.test_helper": "TestNextFastLen",
    "scipy.fft.tests.test_multithreading": "",
    "scipy.fft.tests.test_real_transforms": "",
    "scipy.linalg.tests.test_batch": r"test_eigh(_|\[.*nout[012])",
    "scipy.linalg.tests.test_decomp": "TestEigh|TestEigTridiagonal",
}
