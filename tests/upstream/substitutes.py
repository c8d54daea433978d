"""What of tunedlib stands in for each of NumPy's and SciPy's functions."""

import re
from functools import partial
from types import BuiltinMethodType, SimpleNamespace

import numpy as np
import scipy.fft
import scipy.linalg
import tunedlib
from scipy.fft import _pocketfft

_INTEGERS = np.typecodes["AllInteger"]
_KEYS, _FACTORS = f"?{_INTEGERS}efdmM", f"{_INTEGERS}fdFD"
_NUMBERS = f"?{_INTEGERS}efdFD"
_TRANSFORMS = [name for name in tunedlib.fft.__all__ if re.search("(ff|dc|ds)t[2n]?$", name)]
_EIGEN = ["eigh", "eigvalsh", "eigh_tridiagonal", "eigvalsh_tridiagonal"]
NAMES = {"sort", "argsort", "matmul", "next_fast_len", *_EIGEN, *_TRANSFORMS}


class Substitutes:
    """Called with one of theirs, it gives ours. Anything else comes back as it is."""

    __ua_domain__ = tunedlib.fft.scipy_backend.__ua_domain__

    def __init__(self, calls):
        self._calls = calls
        self._sort = calls.counted(tunedlib.sort, _KEYS)
        self._argsort = calls.counted(tunedlib.argsort, _KEYS)
        fft = {name: calls.counted(getattr(tunedlib.fft, name), _NUMBERS) for name in _TRANSFORMS}
        eigen = {name: calls.counted(getattr(tunedlib, name), _NUMBERS) for name in _EIGEN}
        private = {name: own for name, own in vars(_pocketfft).items() if name in _TRANSFORMS}
        pairs = [
            (np.sort, self._sort),
            (np.argsort, self._argsort),
            # Tests keep it in a class, where a ufunc does not become a method.
            (np.matmul, staticmethod(calls.counted(tunedlib.matmul, _FACTORS, operands=2))),
            (np.fft, SimpleNamespace(**vars(tunedlib.fft) | fft)),
            (scipy.fft.next_fast_len, calls.counted(tunedlib.fft.next_fast_len, "")),
            *((getattr(np.fft, name), fft[name]) for name in fft if hasattr(np.fft, name)),
            *((getattr(np.linalg, name), eigen[name]) for name in ("eigh", "eigvalsh")),
            *((getattr(scipy.linalg, name), eigen[name]) for name in eigen),
            # SciPy's public transforms come back to __ua_function__.
            *((own, getattr(scipy.fft, name)) for name, own in private.items()),
        ]
        self._ours = {id(theirs): ours for theirs, ours in pairs}

    def __call__(self, value):
        if isinstance(value, BuiltinMethodType) and isinstance(a := value.__self__, np.ndarray):
            methods = {"sort": self._sort_in_place, "argsort": self._argsort}
            return partial(methods[value.__name__], a) if value.__name__ in methods else value
        return self._ours.get(id(value), value)

    def _sort_in_place(self, a, *arguments, **keywords):
        self._sort(a, *arguments, **keywords, out=a)

    def __ua_function__(self, method, arguments, keywords):
        def transform(*arguments, **keywords):
            return tunedlib.fft.scipy_backend.__ua_function__(method, arguments, keywords)

        if method.__name__ in _TRANSFORMS:
            transform = self._calls.counted(transform, _NUMBERS)
        return transform(*arguments, **keywords)
