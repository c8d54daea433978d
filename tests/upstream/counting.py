"""Counts the calls that reach tunedlib, and refuses one that should have run a kernel."""

from collections import Counter
from functools import wraps

import numpy as np
from tunedlib import _core, _manifest


class Calls:
    def __init__(self):
        self._seen = []  # appended to by any thread

    def take(self):
        """How many since the last time were "native", "other", and a "fallback" that is barred."""
        seen, self._seen = self._seen, []
        return Counter(seen)

    def counted(self, function, listed, operands=1):
        """`listed` has the characters of the dtypes that only kernels may compute."""

        @wraps(function)
        def call(*arguments, **keywords):
            tallies, results = np.zeros((len(_manifest.TRACES), 4), np.int64), []
            try:
                _core.traced(lambda: results.append(function(*arguments, **keywords)), tallies)
            finally:
                given = [*arguments, *keywords.values()][:operands]
                is_due = results and all(_is_listed(x, listed) for x in given)
                is_native = tallies[:, 0].any()
                self._seen.append("native" if is_native else "fallback" if is_due else "other")
            return results[0]

        return call


def _is_listed(operand, listed):
    array = np.asanyarray(operand)
    return array.size and array.dtype.char in listed and not np.ma.isMaskedArray(array)
